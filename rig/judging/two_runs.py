"""One run against another, as if that were its baseline. compare.json is `TwoRuns`, field for field."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from math import ceil
from typing import Literal

from rig.asr.settings import RecogniserIdentity
from rig.baseline import budget, fit, losses
from rig.baseline.comparison import Comparison
from rig.baseline.hearing import (
    ALL,
    CALLS,
    WER_TOLERANCE,
    WORTH_NAMING,
    Group,
    Hearing,
    Result,
    Sides,
    Slide,
    combined,
    group_suspect,
)
from rig.baseline.losses import Loss
from rig.baseline.margins import Margin
from rig.baseline.results import summary_of
from rig.baseline.summary import Summary
from rig.baseline.suspects import CLIP_SCREEN, Suspect, at_one_look
from rig.errors import RigError
from rig.gates.device import device_failures
from rig.gates.gate import Evidence
from rig.gates.hearing import overall_tolerance
from rig.gates.looks import SceneLooks
from rig.gates.margin import scenes_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging.climbing import with_edges
from rig.judging.decisions import unwatched, worse_decisions
from rig.judging.repeats import Repeats
from rig.judging.trials import score_every_trial, score_trials
from rig.recorded_run import Run
from rig.records import MIN_REPETITIONS, Key, System
from rig.schema import MAX_REPETITIONS, Record
from rig.scoring.chance import says_nothing
from rig.scoring.statistics import Estimate
from rig.signal.figures import SignalFigures, figures_of
from rig.signal.findings import Finding
from rig.text import count, names
from rig.trial import Trial

_SELDOM = 0.1


class Side(Record):
    folder: str
    command: str
    started: datetime
    system: System
    recogniser: RecogniserIdentity
    device_faults: int
    fault: str | None = None  # that --fault put in
    margins: tuple[Margin, ...] = ()  # B's have their change from A's


class Settling(Record):
    """About what would settle a "cannot tell", if the difference is as large as it seems."""

    more_trials: int  # in each run
    runs: int  # over the most that a run may have, if nothing practical would


class Place(Record):
    label: str
    folder: str
    result: Result | None  # against the first run that was named. None for that one
    device_faults: int
    margins: tuple[Margin, ...]  # in the scenes that all runs have
    change_db: float | None  # the mean over those
    hearing: float | None
    wer: float | None


class Ranking(Record):
    places: tuple[Place, ...]  # the best first
    lead: Result  # of the best against the next
    to_settle: Settling | None
    problems: tuple[str, ...]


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
    speakers: tuple[Group, ...] = ()
    slides: tuple[Slide, ...]
    suspects: tuple[
        Suspect, ...
    ] = ()  # single clips that B hears worse, or may do, and its events and alerts
    findings: tuple[Finding, ...]  # what changed in the signal
    measures: dict[str, float | None]  # how far each signal measure moved
    moved: tuple[str, ...]  # those that are beyond their tolerance
    clips: tuple[ClipChange, ...]  # those that moved most first
    signal: SignalFigures | None = None  # with A as the baseline
    to_settle: Settling | None = None
    ranking: Ranking | None = None  # of three runs or more. B is then the best of the others

    @property
    def exit_code(self) -> int:
        """As with a verdict, a loss or a crash stands even where trials are missing."""
        if self.result in ("worse", "mixed") or self.b.device_faults:
            return 1
        return 2 if self.problems or self.suspects or (self.ranking and self.ranking.problems) else 0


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
        if not run.header.gated:
            command = run.header.options.purpose
            yield f"Run {name} was made by `rig {command}`. Compare two that `rig run` made."
    if not paired.a:
        yield "The two runs have no valid trial of this suite in common. Run both on the same fixtures."


def _problems(suite: GatedSuite, a: Run, b: Run, paired: Paired) -> Iterator[str]:
    both, lacking = a.header.stimuli.keys() & b.header.stimuli.keys(), set[Key]()
    for run, trials in ((a, paired.a), (b, paired.b)):
        lacking |= {key for key in run.header.plan if key.clip in both and not key.rung} - {
            t.key for t in trials
        }
    if lacking:
        yield (
            f"{count(len(lacking), 'planned trial')} could not be compared, in "
            f"{names(sorted({key.clip for key in lacking}))}. "
            "A run is unfinished, or the fixture has changed."
        )
    for name, run in (("A", a), ("B", b)):
        yield from (f"In {name}, {problem}" for problem in Repeats.of(run).problems)
        planned = (
            each.setting.name
            for each in _scenes(suite, run, None)
            if each.was_planned and not each.is_measured
        )
        if unfinished := list(planned):
            yield f"{name} has not finished measuring its margin in {names(unfinished)}."


def _notes(a: Run, b: Run, found: Comparison, margins: Sequence[Margin]) -> Iterator[str]:
    sides = found.words
    for name, run, other in (("A", a, b), ("B", b, a)):
        if alone := sorted({k.clip for k in run.header.plan if not k.rung} - other.header.stimuli.keys()):
            yield f"Only {name} played {count(len(alone), 'clip')}, left out here: {names(alone)}."
        yield from (f"In {name}, {warning}" for warning in Repeats.of(run).warnings)
    if unlike := [each.scene for each in margins if each.result is None]:
        yield f"A has no margin of the same calls in {names(unlike)}, so none is compared there."
    if why := found.other_listener:
        yield f"It goes by WER and missed calls alone, since {why}."
    elif sides.pairs("wer").keys() - sides.pairs("hearing"):
        yield "A run has clips with no hearing score, and those go by WER alone."
    if not any(sides.fixture(clip).help_phrase for clip in sides.clips):
        yield "No call for help was compared."
    if any(scores.repetitions < MIN_REPETITIONS for scores in sides.before.values()):
        yield f"A has under {MIN_REPETITIONS} repetitions, so a small change in the signal may be scatter."


def _suspects(sides: Sides) -> Iterator[Suspect]:
    """Each clip against its own trials in A, as if those had been accepted. No more can be played."""
    risk, counts = (
        sides.shares.for_clip(budget.CLIPS),
        {"help_missed": "the help phrase missed", "false_help": "a false call"},
    )
    at_stake = {what: [c for c in sides.clips if sides.counted(what, [c]).pairs[0].varies] for what in counts}
    for clip in sides.clips:
        before, after, fixture = sides.before[clip], sides.after[clip], sides.fixture(clip)
        found = []
        for what, words in counts.items():
            if clip in at_stake[what]:
                loss = Loss(words, sides.counted(what, [clip]).pairs[0])
                then, now = loss.pair.means
                # From seldom to half of the time is in doubt, however few the trials.
                bar = 1 if then <= _SELDOM and now >= 1 / 2 else CLIP_SCREEN / len(at_stake[what])
                found.append(at_one_look(clip, [loss], risk, bar))
        if after.passed < after.repetitions:
            lost = losses.of_words(before, after, fixture, scored=sides.same_listener)
            found.append(at_one_look(clip, lost, risk, 2 * risk))
        yield from sorted(filter(None, found), key=lambda each: each.result != "worse")[:1]
    if len(at_stake["help_missed"]) > 1:
        shift, risk = sides.counted("help_missed", sides.calls), sides.shares.for_gate(budget.CALLS)
        detail = f"missed in {shift.before + shift.value:.0%} of trials, against {shift.before:.0%}"
        yield from filter(None, [group_suspect(CALLS, shift, 0, risk, detail=detail, bar=WORTH_NAMING)])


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


def _scenes(suite: GatedSuite, run: Run, before: Summary | None) -> list[SceneLooks]:
    evidence, *_ = Evidence.each_listener(suite, run, score_every_trial(run, suite), before)
    return scenes_of(suite, replace(evidence, grows=False))


def _times_the_trials(change: Estimate, tolerance: float) -> float:
    """Until its interval either excludes zero, or lies within the tolerance.

    >>> _times_the_trials(Estimate(2, -2, 6), 1), _times_the_trials(Estimate(0.5, -1, 2), 1)
    (4.0, 9.0)
    """
    size = abs(change.value)
    room = size if size > tolerance else tolerance - size
    return ((change.high - change.low) / 2 / max(room, 1e-9)) ** 2


def _settling(suite: GatedSuite, b: Run, found: Hearing, scenes: Sequence[SceneLooks]) -> Settling:
    """By whichever measure would decide first. It at least doubles the trials."""
    whole, runs = found.group(ALL), b.header.options.runs or suite.config.quorum.runs
    changes = [(whole.hearing, overall_tolerance(suite.gates)), (whole.wer, WER_TOLERANCE)] if whole else []
    undecided = [(each.change, limit) for each, limit in changes if each and each.result == "cannot_tell"]
    times = [
        MIN_REPETITIONS / runs if says_nothing(change) else _times_the_trials(change, limit)
        for change, limit in undecided[:1]
    ]
    for each in scenes:
        if each.scene.change and abs(each.scene.change.value) > each.tolerance_db:
            times.append(_times_the_trials(each.scene.whole.interval(each.risk), each.tolerance_db))
    needed = min(ceil(runs * max(min(times, default=2), 2)), MAX_REPETITIONS + 1)
    planned = sum(key.repetition <= MAX_REPETITIONS for key in b.header.plan)
    return Settling(more_trials=int(float(f"{planned * (needed / runs - 1):.2g}")), runs=needed)


def _side(folder: str, run: Run, margins: Iterable[Margin]) -> Side:
    """compare.json may be shared, so it has no tags."""
    header = run.header
    return Side(
        folder=folder,
        command=header.options.command(),
        started=header.started,
        system=header.system,
        recogniser=header.recogniser,
        device_faults=len(device_failures(run)),
        fault=header.options.fault,
        margins=tuple(each.without_tags().replaced(against="A") for each in margins),
    )


def compare_runs(suite: GatedSuite, a: Run, b: Run, folders: tuple[str, str], paired: Paired) -> TwoRuns:
    if refusals := list(_refusals(a, b, paired)):
        raise RigError("\n".join(refusals))
    before = summary_of(suite, a, paired.a)
    before = before.replaced(clips=with_edges(before.clips, suite, a))
    if doubts := list(fit.doubts(before, b, "make both runs on one machine")):
        raise RigError("\n".join(doubts))
    comparison, *_ = Comparison.each_listener(suite, b, paired.b, before)
    scenes, problems = (
        [each for each in _scenes(suite, b, before) if each.is_measured],
        tuple(_problems(suite, a, b, paired)),
    )
    first = _side(folders[0], a, (each.margin for each in _scenes(suite, a, None) if each.is_measured))
    second = _side(folders[1], b, (each.margin for each in scenes))
    found = comparison.words.compare(overall_tolerance(suite.gates), second.margins)
    # A device that fails hears nobody, and one that fails in both runs has not been shown to be the same.
    faults: Result = "worse" if second.device_faults else "better"
    results = (
        [found.result] if bool(first.device_faults) == bool(second.device_faults) else [found.result, faults]
    )
    played = (paired.a, a.steps), (paired.b, b.steps)
    suspects = (*worse_decisions(suite, *played), *_suspects(comparison.words))
    moves: list[Result] = ["worse" for each in suspects if each.result == "worse"]
    moves += ["better" for each in worse_decisions(suite, *played[::-1]) if each.result == "worse"]
    if blind := unwatched(suite, *played):
        problems += (
            f"Only one run has all of the device's own decisions, for {names(blind)}. Make both again.",
        )
    result = combined([*results, *moves], found.result)
    if (problems or suspects or second.device_faults) and result in ("same", "better"):
        result = "cannot_tell"
    sound = comparison.sound(tolerances := strictest_tolerances(suite.gates))
    speech = {trial.clip for trial in paired.b if suite.fixtures[trial.fixture].is_speech}
    return TwoRuns(
        result=result,
        a=first,
        b=second,
        trials=len(paired.pairs),
        problems=problems,
        notes=tuple(_notes(a, b, comparison, second.margins)),
        groups=found.groups,
        speakers=tuple(comparison.words.by_speaker(overall_tolerance(suite.gates))),
        suspects=suspects,
        slides=found.slides,
        findings=tuple(sound.findings),
        measures=sound.trials.changes,
        moved=tuple(name for name, shift in sound.trials.all_shifts.items() if shift.exceeded),
        clips=tuple(_clip_changes(comparison.words)),
        signal=figures_of(sound.trials, tolerances, speech),
        to_settle=_settling(suite, b, found, scenes)
        if result == "cannot_tell" and not (problems or suspects or second.device_faults)
        else None,
    )
