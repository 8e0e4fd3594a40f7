"""`rig doctor`: the bench's self-test, for the suite that is here, if there is one."""

from collections.abc import Iterator

from rig.bench.bench import Bench
from rig.bench.doctor import Check, examine
from rig.errors import RigError
from rig.gates.suite import load_suite
from rig.runs.job import Job


def self_test(job: Job, bench: Bench, path: str | None) -> Iterator[Check]:
    gated = bool(bench.settings.mqtt) and _has_alert_gate(job)
    return examine(bench, job.options.port, path, job.progress.say, alerts_gated=gated)


def _has_alert_gate(job: Job) -> bool:
    try:
        return any(gate.alert_deadline_s for gate in load_suite(job.root).gates)
    except RigError:  # a bench can be checked without a suite, and a run says what is wrong with one
        return False
