"""What results have to meet, and what a person has to agree to, before they enter a baseline."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from firmware_bridge.shell import quote
from rig.baseline.file import Baseline, baseline_path, write_baseline
from rig.baseline.results import summary_of
from rig.errors import RigError, did_you_mean
from rig.files import AsRead
from rig.gates.device import device_failures
from rig.gates.gate import Evidence
from rig.gates.hard import how_worse, is_hard
from rig.gates.registry import traits_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, apply_gates
from rig.judging import calls
from rig.judging.assessment import assess
from rig.judging.repeats import Repeats
from rig.recorded_run import Run
from rig.reports.screen import say, say_list
from rig.signal.defects import NAMES
from rig.signal.findings import Finding, with_time
from rig.suite.editing import suite_lock
from rig.suite.fixtures import load_index
from rig.text import count, names
from rig.trial import Trial, by_clip, heard_by


@dataclass(frozen=True)
class Accepted:
    path: Path
    changes: tuple[str, ...]  # none if the file was left as it is

    def show(self) -> None:
        if not self.changes:
            say(f"{self.path} already fits the suite.")
            return
        say_list("Accepted:", self.changes)
        say(f"Wrote {self.path}. Review its diff, and commit it.")


@dataclass(frozen=True)
class Approval:
    """What a person accepts, and why."""

    reason: str
    defects: frozenset[str] = frozenset()
    hard: bool = False

    @classmethod
    def given(cls, reason: str, defects: Sequence[str], *, hard: bool) -> "Approval":
        if os.environ.get("CI"):
            raise RigError(
                "CI is set, and a baseline is accepted by a person. Run this on a workstation or the bench."
            )
        if not reason.strip():
            raise RigError("--reason is empty. Say why these results become the baseline.")
        typed = {name.strip().lower().replace("-", "_") for each in defects for name in each.split(",")}
        for name in sorted(typed - set(NAMES)):
            raise RigError(f'--accept-defect "{name}" is not a defect. {did_you_mean(name, NAMES)}')
        return cls(reason.strip(), frozenset(typed), hard)


def store(suite: GatedSuite, baseline: Baseline, as_read: AsRead, remedy: str) -> Path:
    """Playing can take hours, in which somebody may accept another baseline, or withdraw a recording."""
    path = baseline_path(suite.root, baseline.system)
    with suite_lock(suite.root):
        now = load_index(suite.root)
        closed = {stone.id for stone in now.withdrawn}
        closed |= {each.id for each in now.fixtures if each.restricted} - {
            each.id for each in suite.fixtures.values() if each.restricted
        }
        if since := sorted(closed & suite.fixtures.keys()):
            raise refusal(
                [f"{names(since)} was withdrawn or restricted while this command ran. Run it again."]
            )
        as_read.require_unchanged(path, remedy)
        write_baseline(path, baseline)
    return path


def refusal(objections: Iterable[str]) -> RigError:
    return RigError("\n".join(["The baseline was not changed.", *objections]))


def require_whole(run: Run, trials: Sequence[Trial], folder: Path, *, resumes: bool) -> None:
    """`resumes`: the command that made the run would go on with it."""
    if failures := device_failures(run):
        why, resumes = f"The device failed: {failures[0]}", False
    elif failed := next((trial for trial in trials if trial.transcript is None), None):
        why = run.stopped or f"{failed.clip} has no result: {failed.reasons[0]}"
    elif run.sequences_due:
        broke = run.unbroken[-1].steps[-1].problem if run.unbroken else None
        why = run.stopped or f"The unbroken sequence broke: {broke or 'the run ended first'}"
    elif not run.canaries:
        why = "The canary clips were not transcribed"
    elif too_many := Repeats.of(run).problems:
        why, resumes = too_many[0], False
    else:
        return
    then = (
        "The same command goes on from here" if resumes else f"`rig judge {quote(str(folder))}` shows the run"
    )
    raise refusal([f"{why.rstrip('.')}.", f"{then}."])


def hard_clips(listeners: Sequence[Evidence], approval: Approval) -> list[set[str]]:
    """For each listener. An accepted one stays so, unless it has become worse. No waived clip is one."""

    def as_before(own: Sequence[Trial], evidence: Evidence) -> bool:
        then, quorum = evidence.hard.get(own[0].clip), evidence.suite.config.quorum
        among, same_listener = len(evidence.hard), not evidence.other_listener
        return bool(then and not how_worse(own, then, quorum, among=among, same_listener=same_listener))

    return [
        {
            clip
            for clip, own in by_clip(evidence.unwaived).items()
            if is_hard(own, evidence.suite.fixtures[own[0].fixture])
            and (approval.hard or as_before(own, evidence))
        }
        for evidence in listeners
    ]


def make_baseline(
    suite: GatedSuite, run: Run, trials: Sequence[Trial], approval: Approval, old: Baseline | None = None
) -> Baseline:
    """`old` is the one that it replaces, whose hard clips need no new approval."""
    listeners = Evidence.each_listener(suite, run, trials, old)
    summary = summary_of(suite, run, trials, hard_clips(listeners, approval))
    defects = replace(listeners[0], stored=None).defects(strictest_tolerances(suite.gates))
    return Baseline(
        **dict(summary),
        reason=approval.reason,
        accepted=date.today(),
        accepted_defects=tuple(sorted({each.fault for each in defects})),
        suite_fingerprint=suite.fingerprint,
        runs_merged=min(clip.repetitions for clip in summary.clips.values()),
    )


def against_defects(found: Sequence[Finding], approval: Approval) -> Iterator[str]:
    new = [each for each in found if each.fault not in approval.defects]
    yield from (f"It has a new defect, {each.fault}: {with_time(each).detail}." for each in new)
    if new:
        flags = " ".join(f"--accept-defect {each.fault}" for each in new)
        yield f"Mend the system, or accept {'it' if len(new) == 1 else 'them'} by name: {flags}"


def evidence_of(suite: GatedSuite, trials: Sequence[Trial], baseline: Baseline) -> list[Evidence]:
    """Against a baseline that they have just made."""
    listeners = range(len(baseline.listeners))
    return [Evidence(suite, heard_by(number, trials), baseline.heard_by(number)) for number in listeners]


def against_own_gates(
    suite: GatedSuite, run: Run, trials: Sequence[Trial], baseline: Baseline
) -> Iterator[str]:
    """It has to pass its gates on all repetitions together, and on each alone."""
    options, whole = run.header.options, assess(suite, run, baseline, trials)
    no_call = calls.problems(suite, options)  # every run will say so, until the suite has one
    yield from (problem for problem in whole.problems if problem not in no_call)
    failed = {gate.name: ("", gate) for gate in whole.gates if gate.status == "fail"}
    for number in range(1, baseline.runs_merged + 1):
        for tier in ("full", "smoke"):
            own = [t for t in trials if t.run == number and suite.fixtures[t.fixture].in_tier(tier)]
            for gate in apply_gates(suite, evidence_of(suite, own, baseline), options.replaced(tier=tier)):
                if gate.status == "fail" and not traits_of(gate.kind).needs_all_repetitions:
                    failed.setdefault(gate.name, (f" in run {number} of the {tier} tier", gate))
    yield from against_failed_gates(list(failed.values()))


def against_failed_gates(failed: Sequence[tuple[str, GateResult]]) -> Iterator[str]:
    """Takes each gate after where it failed. Ends with what a person can do about them."""
    yield from (f'It fails its own gate "{gate.name}"{where}: {gate.summary}.' for where, gate in failed)
    gates = [(traits_of(gate.kind), problem) for _, gate in failed for problem in gate.problems]
    missed = sorted({problem.fixture for traits, problem in gates if traits.suggests_waiver})
    hard = sorted({p.clip for traits, p in gates if traits.suggests_hard and p.fixture not in missed})
    if hard:
        yield (
            f"Mend the system, or hold {count(len(hard), 'hard clip')} to no worse than this with "
            f"--accept-hard: {names(hard, 12)}"
        )
    if missed:
        yield (
            "A missed call for help is never accepted in bulk. Mend the system, or waive it by name, which "
            f"every verdict will then say: rig fixtures waive {' '.join(missed)} --why TEXT"
        )
