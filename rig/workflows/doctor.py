"""`rig doctor` and `rig flash`, for the suite that is here, if there is one."""

from collections.abc import Iterator
from pathlib import Path

from rig.bench.bench import Bench
from rig.bench.doctor import Check, examine
from rig.bench.flashing import flash_and_confirm, read_image
from rig.errors import RigError, revealing
from rig.gates.suite import load_suite
from rig.privacy.consent import has_restricted
from rig.privacy.text import terminal_is_private
from rig.records import Firmware
from rig.runs.job import Job


def self_test(job: Job, bench: Bench, path: str | None) -> Iterator[Check]:
    gated = bool(bench.settings.mqtt) and _has_alert_gate(job)
    return examine(bench, job.options.port, path, job.progress.say, alerts_gated=gated)


def _has_alert_gate(job: Job) -> bool:
    try:
        return any(gate.alert_deadline_s for gate in load_suite(job.root).gates)
    except RigError:  # a bench can be checked without a suite, and a run says what is wrong with one
        return False


def _may_quote_device(job: Job) -> bool:
    """Its port may still hold what it printed in the last run."""
    return terminal_is_private() or not has_restricted(job.root)


def doctor(job: Job, path: str | None) -> Iterator[Check]:
    allowed = _may_quote_device(job)
    return (check.as_shown(allowed=allowed) for check in self_test(job, job.load_bench(), path))


def flash(job: Job, firmware: Path) -> Firmware:
    with revealing(when=_may_quote_device(job)):
        return flash_and_confirm(read_image(firmware), job.load_bench(), job.options.port, job.progress.say)
