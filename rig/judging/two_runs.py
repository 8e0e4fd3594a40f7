"""One run against another, with no baseline and no gates. compare.json is `TwoRuns`, field for field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from rig.asr.settings import RecogniserIdentity
from rig.baseline import fit
from rig.baseline.hearing import Group, Result, Sides, Slide, combined
from rig.baseline.results import scores_by_clip
from rig.errors import RigError
from rig.gates.hearing import overall_tolerance
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging.repeats import Repeats
from rig.judging.trials import score_trials
from rig.options import WITHOUT_GATES
from rig.recorded_run import Run, measures_by_step
from rig.records import MIN_REPETITIONS, Clip, Key, System
from rig.schema import Record
from rig.signal import endurance
from rig.signal.comparison import compare
from rig.signal.figures import SignalFigures, figures_of
from rig.signal.findings import Finding, with_time
from rig.signal.summary import summarise
from rig.signal.wiring import compare_wiring
from rig.text import count, names
from rig.trial import Trial, by_clip


class Side(Record):
    folder: str
    command: str
    started: datetime
    system: System
    recogniser: RecogniserIdentity
    device_faults: int


@dataclass(frozen=True)
class ClipChange:
    """Each pair is A's mean, then B's."""

    clip: str
    errors: tuple[float, float]
    hearing: tuple[float, float] | None
    calls_missed: tuple[int, int]


class TwoRuns(Record):
    format: Literal[1] = 1
    result: Result  # how B hears against A
    a: Side
    b: Side
    trials: int  # that were paired
    problems: tuple[str, ...]  # trials that a run planned and lacks
    notes: tuple[str, ...]
    groups: tuple[Group, ...]
    slides: tuple[Slide, ...]
    findings: tuple[Finding, ...]  # what changed in the signal
    measures: dict[str, float | None]  # how far each signal measure moved
    moved: tuple[str, ...]  # those that are beyond their tolerance
    clips: tuple[ClipChange, ...]  # those that moved most first
    signal: SignalFigures | None = None  # with A as the baseline

    @property
    def exit_code(self) -> int:
        """As with a verdict, a loss or a crash stands even where trials are missing."""
        return 1 if self.result in ("worse", "mixed") or self.b.device_faults else 2 if self.problems else 0


@dataclass(frozen=True)
class Paired:
    """The valid trials of the clips that both runs played from the same audio."""

    a: Sequence[Trial]
    b: Sequence[Trial]

    @cached_property
    def pairs(self) -> list[tuple[Trial, Trial]]:
        """One run may have more repetitions. Those have no partner here, and still count in its scores."""
        after = {trial.key: trial for trial in self.b}
        return [(trial, after[trial.key]) for trial in self.a if trial.key in after]


def pair_trials(suite: GatedSuite, a: Run, b: Run) -> Paired:
    def is_current(trial: Trial) -> bool:
        made = a.header.stimuli[trial.clip]
        now = made if trial.condition else suite.fixtures[trial.fixture].sha256[:16]
        return made == now == b.header.stimuli.get(trial.clip)

    before, after = ([t for t in score_trials(run, suite) if t.outcome != "invalid"] for run in (a, b))
    shared = {trial.clip for trial in before if is_current(trial)} & {trial.clip for trial in after}
    return Paired([t for t in before if t.clip in shared], [t for t in after if t.clip in shared])


def _refusals(a: Run, b: Run, paired: Paired) -> Iterator[str]:
    for name, run in (("A", a), ("B", b)):
        if (purpose := run.header.options.purpose) in WITHOUT_GATES:
            yield f"Run {name} was made by `rig {purpose}`. Compare two that `rig run` made."
    if not paired.a:
        yield "The two runs have no valid trial of this suite in common. Run both on the same fixtures."
    first, second = a.header.recogniser, b.header.recogniser
    if first.has_name_of(second) and first.weights_sha256 != second.weights_sha256:
        yield f"{first.model} had other weights in A than in B. Make both runs with the same ones."
    if a.header.recogniser.is_pinned and a.header.recogniser.should_agree_with(b.header.recogniser):
        for ours, theirs in ((ours, theirs) for ours in a.canaries for theirs in b.canaries):
            if any(
                not ours.clips[name].agrees_with(theirs.clips[name])
                for name in ours.clips.keys() & theirs.clips
            ):
                yield (
                    f"{ours.machine} and {theirs.machine} do not transcribe the canary clips alike, so a "
                    "difference could be theirs. Make both runs on one machine."
                )
                return


def _problems(a: Run, b: Run, paired: Paired) -> Iterator[str]:
    both, lacking = a.header.stimuli.keys() & b.header.stimuli.keys(), set[Key]()
    for run, trials in ((a, paired.a), (b, paired.b)):
        lacking |= {key for key in run.header.plan if key.clip in both} - {trial.key for trial in trials}
    if lacking:
        yield (
            f"{count(len(lacking), 'planned trial')} could not be compared, in "
            f"{names(sorted({key.clip for key in lacking}))}. "
            "A run is unfinished, or the fixture has changed."
        )
    for name, run in (("A", a), ("B", b)):
        yield from (f"In {name}, {problem}" for problem in Repeats.of(run).problems)


def _notes(a: Run, b: Run, sides: Sides) -> Iterator[str]:
    for name, run, other in (("A", a, b), ("B", b, a)):
        if alone := sorted(run.header.stimuli.keys() - other.header.stimuli):
            yield f"Only {name} played {count(len(alone), 'clip')}, left out here: {names(alone)}."
        if fault := run.header.options.fault:
            yield f'{name} has the fault "{fault}", which was put in on purpose.'
        yield from (f"In {name}, {warning}" for warning in Repeats.of(run).warnings)
    if why := fit.other_listener(a.header, b.header):
        yield f"It goes by WER and missed calls alone, since {why}."
    elif sides.pairs("wer").keys() - sides.pairs("hearing"):
        yield "A run has clips with no hearing score, and those go by WER alone."
    if not any(sides.fixture(clip).help_phrase for clip in sides.clips):
        yield "No call for help was compared."
    if any(scores.repetitions < MIN_REPETITIONS for scores in sides.before.values()):
        yield f"A has under {MIN_REPETITIONS} repetitions, so a small change in the signal may be scatter."


def _clip_changes(sides: Sides) -> list[ClipChange]:
    def change(clip: str) -> ClipChange:
        then, now, pair = sides.before[clip], sides.after[clip], sides.pairs("hearing").get(clip)
        errors = [round(sum(side.errors) / side.repetitions, 2) for side in (then, now)]
        hearing = (round(pair.means[0], 4), round(pair.means[1], 4)) if pair else None
        return ClipChange(clip, (errors[0], errors[1]), hearing, (then.help_missed, now.help_missed))

    def size(each: ClipChange) -> tuple[int, float]:
        in_words = abs(each.errors[1] - each.errors[0]) / max(sides.after[each.clip].words, 1)
        missed = abs(each.calls_missed[1] - each.calls_missed[0])
        return missed, abs(each.hearing[1] - each.hearing[0]) if each.hearing else min(in_words, 1)

    return sorted(map(change, sides.clips), key=size, reverse=True)


def _side(folder: str, run: Run, trials: Sequence[Trial]) -> Side:
    header = run.header
    return Side(
        folder=folder,
        command=header.options.command(),
        started=header.started,
        system=header.system,
        recogniser=header.recogniser,
        device_faults=sum(bool(each.fault) for each in (*trials, *run.steps))
        + bool(endurance.worn_out(measures_by_step(run.steps))),
    )


def compare_runs(suite: GatedSuite, a: Run, b: Run, folders: tuple[str, str], paired: Paired) -> TwoRuns:
    if refusals := list(_refusals(a, b, paired)):
        raise RigError("\n".join(refusals))
    same_stimuli = a.header.options.seed == b.header.options.seed and not any(
        t.fault for t in (*paired.a, *paired.b)
    )
    listener = not fit.other_listener(a.header, b.header)
    sides = Sides(suite.fixtures, scores_by_clip(paired.a), scores_by_clip(paired.b), same_stimuli, listener)
    found, problems = sides.compare(overall_tolerance(suite.gates)), tuple(_problems(a, b, paired))
    first, second = (
        _side(name, run, score_trials(run, suite)) for name, run in zip(folders, (a, b), strict=True)
    )
    # A device that fails hears nobody, and one that fails in both runs has not been shown to be the same.
    faults: Result = "worse" if second.device_faults else "better"
    results = (
        [found.result] if bool(first.device_faults) == bool(second.device_faults) else [found.result, faults]
    )
    result = combined(results, found.result)
    if (problems or second.device_faults) and result in ("same", "better"):
        result = "cannot_tell"

    tolerances, room = strictest_tolerances(suite.gates), a.header.system.room or b.header.system.room
    then, now = (
        {c: [t.measures for t in own] for c, own in by_clip(t for t in side if t.measures).items()}
        for side in (paired.a, paired.b)
    )
    signal = compare({clip: summarise(own) for clip, own in then.items()}, now, tolerances, room=room)
    steps = {name: summarise(own) for name, own in measures_by_step(a.steps).items()}
    unbroken = endurance.compare_steps(
        steps, measures_by_step(b.steps_played(spare=False)), tolerances, room=room
    )
    miswired = compare_wiring(a.channel_check, b.channel_check)
    return TwoRuns(
        result=result,
        a=first,
        b=second,
        trials=len(paired.pairs),
        problems=problems,
        notes=tuple(_notes(a, b, sides)),
        groups=found.groups,
        slides=found.slides,
        findings=tuple(
            map(with_time, (*miswired, *signal.findings, *endurance.late_findings(unbroken, signal.findings)))
        ),
        measures=signal.changes,
        moved=tuple(name for name, shift in signal.all_shifts.items() if shift.exceeded),
        clips=tuple(_clip_changes(sides)),
        signal=figures_of(
            signal, tolerances, {clip for clip in now if suite.fixtures[Clip.named(clip).fixture].is_speech}
        ),
    )
