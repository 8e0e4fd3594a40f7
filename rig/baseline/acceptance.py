"""What results have to meet, and what a person has to agree to, before they enter a baseline."""

import getpass
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from firmware_bridge.shell import quote
from rig.baseline.excusing import Excuses, excused, named_calls, times_missed
from rig.baseline.file import Baseline, baseline_path, write_baseline
from rig.baseline.results import summary_of
from rig.errors import RigError, did_you_mean
from rig.files import AsRead
from rig.gates.decision import late_trials
from rig.gates.device import device_failures
from rig.gates.gate import Evidence, Traits
from rig.gates.quorum import meets_when_heard
from rig.gates.registry import traits_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, apply_gates
from rig.judging import calls
from rig.judging.assessment import assess
from rig.judging.climbing import with_edges
from rig.judging.repeats import Repeats
from rig.options import Options
from rig.recorded_run import Run
from rig.records import Clip, Step
from rig.runs.plan import chosen_clips
from rig.signal.defects import NAMES
from rig.signal.findings import Finding, with_time
from rig.suite.editing import suite_lock
from rig.suite.fixtures import load_index
from rig.text import count, names
from rig.trial import Trial, by_clip, heard_by


def _user() -> str:
    """As their commits will name them."""
    with suppress(OSError):  # no git
        asked = subprocess.run(["git", "config", "user.name"], capture_output=True, check=False)
        if name := asked.stdout.decode(errors="replace").strip():
            return name
    return getpass.getuser()


@dataclass(frozen=True)
class Approval:
    """What a person accepts, and why."""

    reason: str
    defects: frozenset[str] = frozenset()
    hard: bool = False
    calls: frozenset[str] = frozenset()
    by: str = ""

    @classmethod
    def given(
        cls, reason: str, by: str, defects: Sequence[str], calls: Sequence[str], *, hard: bool
    ) -> "Approval":
        if os.environ.get("CI"):
            raise RigError(
                "CI is set, and a baseline is accepted by a person. Run this on a workstation or the bench."
            )
        if not reason.strip():
            raise RigError("--reason is empty. Say why these results become the baseline.")
        typed = {name.strip().lower().replace("-", "_") for each in defects for name in each.split(",")}
        for name in sorted(typed - set(NAMES)):
            raise RigError(f'--accept-defect "{name}" is not a defect. {did_you_mean(name, NAMES)}')
        named = frozenset(name.strip() for name in calls)
        return cls(reason.strip(), frozenset(typed), hard, named, by.strip() or _user())

    def in_suite(self, suite: GatedSuite, options: Options) -> "Approval":
        return replace(self, calls=named_calls(self.calls, suite, options))

    def excuses(self, suite: GatedSuite, listeners: Sequence[Evidence], options: Options) -> list[Excuses]:
        return [Excuses(suite, each, options, self.hard, self.calls) for each in listeners]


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


def make_baseline(
    suite: GatedSuite, run: Run, trials: Sequence[Trial], approval: Approval, old: Baseline | None = None
) -> Baseline:
    """`old` is the one that it replaces, whose hard clips and accepted calls need no new approval."""
    listeners = Evidence.each_listener(suite, run, trials, old)
    summary = summary_of(suite, run, trials)
    clips = excused(
        with_edges(summary.clips, suite, run), approval.excuses(suite, listeners, run.header.options)
    )
    defects = replace(listeners[0], stored=None).defects(strictest_tolerances(suite.gates))
    return Baseline(
        **dict(summary.replaced(clips=clips)),
        reason=approval.reason,
        accepted=date.today(),
        accepted_at=datetime.now(UTC),
        accepted_by=approval.by,
        accepted_defects=tuple(sorted({each.fault for each in defects})),
        suite_fingerprint=suite.fingerprint,
        runs_merged=min(clip.repetitions - clip.added for clip in summary.clips.values()),
    )


def against_defects(found: Sequence[Finding], approval: Approval) -> Iterator[str]:
    new = [each for each in found if each.fault not in approval.defects]
    yield from (f"It has a new defect, {each.fault}: {with_time(each).detail}." for each in new)
    if new:
        flags = " ".join(f"--accept-defect {each.fault}" for each in new)
        yield f"Mend the system, or accept {'it' if len(new) == 1 else 'them'} by name: {flags}"


def failed_gates(
    suite: GatedSuite,
    baseline: Baseline,
    trials: Sequence[Trial],
    options: Options,
    only: Callable[[Traits], bool],
    steps: Sequence[Step] = (),
) -> list[tuple[str, GateResult]]:
    """Those that a baseline's own trials fail, as each tier would play them, each after where it failed.

    Only what a person has accepted is held to its own record. The rest has to meet the gates outright.
    """
    failed: dict[str, tuple[str, GateResult]] = {}
    for tier in ("full", "smoke"):
        in_tier, own = options.replaced(tier=tier), list[Trial]()
        with suppress(RigError):  # the tier has no clip
            clips = {clip.name for clip in chosen_clips(suite, in_tier)}
            own = [trial for trial in trials if trial.clip in clips]
        listeners = [
            Evidence(
                suite,
                heard_by(number, own),
                heard,
                steps,
                still_known=heard.hard | heard.accepted_calls,
                grows=False,
            )
            for number, heard in enumerate(map(baseline.heard_by, range(len(baseline.listeners))))
        ]
        for gate in apply_gates(suite, listeners, in_tier, only=only):
            if gate.status == "fail":
                failed.setdefault(gate.name, (f" in the {tier} tier" * traits_of(gate.kind).pooled, gate))
    return list(failed.values())


def against_own_gates(
    suite: GatedSuite, run: Run, trials: Sequence[Trial], baseline: Baseline, worse: Mapping[str, str]
) -> Iterator[str]:
    options, whole = run.header.options, assess(suite, run, baseline)
    no_call = calls.problems(suite, options)  # every run will say so, until the suite has one
    # Its suspects are settled below, with no more trials.
    unsettled = [gate.summary for gate in whole.gates if gate.suspects]
    yield from (
        each for each in whole.problems if each not in no_call and not any(s in each for s in unsettled)
    )
    of_sound = [
        ("", gate) for gate in whole.gates if gate.status == "fail" and not _on_trials(traits_of(gate.kind))
    ]
    failed = [*of_sound, *failed_gates(suite, baseline, trials, options, _on_trials, run.steps)]
    yield from against_failed_gates(suite, failed, by_clip([*trials, *late_trials(run.steps, suite)]), worse)


def _on_trials(traits: Traits) -> bool:
    return traits.reads not in ("signal", "device", "margin")


def against_failed_gates(
    suite: GatedSuite,
    failed: Sequence[tuple[str, GateResult]],
    clips: Mapping[str, Sequence[Trial]],
    worse: Mapping[str, str],
) -> Iterator[str]:
    """Takes each gate after where it failed. Ends with what a person can do about them.

    `worse` says how each clip that was accepted before has become worse.
    """
    yield from (f'It fails its own gate "{gate.name}"{where}: {gate.summary}.' for where, gate in failed)
    listeners = range(len(suite.config.recogniser.listeners))
    found = [(traits_of(gate.kind), problem) for _, gate in failed for problem in gate.problems]
    blamed = dict.fromkeys(problem.clip for traits, problem in found if traits.is_the_answer)
    missed = {
        c: times
        for c in blamed
        if (times := max(times_missed(heard_by(n, clips[c]), suite) for n in listeners))
    }
    hard = sorted(
        {
            p.clip
            for traits, p in found
            if traits.suggests_hard
            and not (p.clip in missed and meets_when_heard(clips[p.clip], suite.config.quorum))
        }
    )
    yield from (
        f"{clip} was accepted, and has become worse: {worse[clip]}."
        for clip in dict.fromkeys([*hard, *missed])
        if clip in worse
    )
    if hard:
        yield (
            f"Mend the system, or hold {count(len(hard), 'hard clip')} to no worse than this with "
            f"--accept-hard: {names(hard, 12)}"
        )
    if sometimes := sorted(clip for clip, trials in missed.items() if trials < len(clips[clip])):
        rates = [f"{clip} in {missed[clip]} of {len(clips[clip])} trials" for clip in sometimes]
        yield f"Calls that were sometimes missed: {', '.join(rates)}."
        yield (
            "A missed call is never accepted in bulk. Mend the system, or hold each to its own rate, "
            f"which every verdict will then state: {' '.join(f'--accept-call {clip}' for clip in sometimes)}"
        )
    if never := sorted({Clip.named(clip).fixture for clip in missed if clip not in sometimes}):
        yield (
            "A call that is never heard cannot be accepted. Mend the system, or waive it by name, which "
            f"every verdict will then say: rig fixtures waive {' '.join(never)} --why TEXT"
        )
