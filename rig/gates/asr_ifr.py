"""The change in the share of tasks that the speech path broke."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import sqrt
from typing import Literal

from rig import schema
from rig.gates.gate import CHANCE_SIGMAS, Evidence, Gate, Outcome, Traits
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip


@dataclass(frozen=True)
class Shift:
    """From the baseline, in exact fractions, so that a change of exactly the limit is not over it."""

    asr_ifr: Fraction
    control: Fraction
    wer: Fraction
    by_clip: dict[str, Fraction]  # extra speech-attributable trials
    chance: float  # how far hard and waived clips, which fail only some of the time, could move ASR-IFR


def _lost(trial: Trial) -> str | None:
    return "the task failed on speech" if trial.attribution == "SPEECH_ATTRIBUTABLE" else None


def _variance(then: int, of_then: int, now: int, of_now: int) -> float:
    """Of a clip's extra failures, if nothing has changed: its failures are dealt among both sides' trials."""
    share, trials = (then + now) / (of_then + of_now), of_then + of_now
    return share * (1 - share) * of_now / of_then * trials**2 / (trials - 1)


def shift(evidence: Evidence) -> Shift | None:
    """The baseline's rates are weighted as this run's trials are."""
    clips = by_clip(trial for trial in evidence.paired if trial.task)
    extra, control, errors, words, variance = {}, Fraction(), Fraction(), 0, 0.0
    for clip, trials in clips.items():
        before = evidence.before(clip)
        if before.control_passed is None or before.speech_attributable is None:
            return None
        scale = Fraction(len(trials), before.repetitions)
        lost = sum(1 for trial in trials if _lost(trial))
        extra[clip] = lost - scale * before.speech_attributable
        if evidence.is_unsteady(clip):
            variance += _variance(before.speech_attributable, before.repetitions, lost, len(trials))
        control += sum(t.task.control_passed for t in trials if t.task) - scale * before.control_passed
        if before.words:
            errors += sum(trial.errors for trial in trials) - scale * sum(before.errors)
            words += before.words * len(trials)
    if not (total := sum(map(len, clips.values()))):
        return None
    asr_ifr, chance = sum(extra.values(), Fraction()) / total, CHANCE_SIGMAS * sqrt(variance) / total
    return Shift(asr_ifr, control / total, errors / max(words, 1), extra, chance)


class AsrIfrGate(Gate):
    TRAITS = Traits(
        reads="tasks",
        failure="Requests that work as text failed as speech",
        needs_baseline=True,
        pooled=True,
        is_rate=True,
    )
    kind: Literal["asr_ifr"]
    tolerance: schema.Fraction = 0.02

    def selects(self, fixture: Fixture) -> bool:
        return fixture.has_task and super().selects(fixture)

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        if not suite.config.downstream:
            yield f'{where()} needs a "downstream" section.'

    def judge(self, evidence: Evidence) -> Outcome:
        if not evidence.paired:
            return evidence.nothing_to_judge()
        if (change := shift(evidence)) is None:
            return Outcome("unmeasured", "the run or the baseline has no results from the downstream")
        figures = {"change": float(change.asr_ifr), "control_change": float(change.control)}
        if change.control < 0:  # a task whose control fails can no longer count against speech
            fell = f"control accuracy fell {float(-100 * change.control):.1f} points"
            summary = f"{fell}, which would hide speech failures"
            return Outcome("unmeasured", f"{summary}: look at the downstream or the test", figures=figures)
        summary = f"ASR-IFR {float(100 * change.asr_ifr):+.1f} points, tolerance {100 * self.tolerance:.1f}"
        if change.asr_ifr <= Fraction(str(self.tolerance)):
            return Outcome("pass", summary, figures=figures)
        worse = (trial for trial in evidence.paired if change.by_clip.get(trial.clip, 0) > 0)
        if change.asr_ifr <= change.chance:
            summary = f"can't tell: {summary}, and hard clips can move it {100 * change.chance:.1f} by chance"
            return Outcome("warn", summary, evidence.problems(worse, _lost), figures)
        return Outcome("fail", summary, evidence.problems(worse, _lost), figures)
