"""The change in the share of tasks that the speech path broke."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from rig import schema
from rig.gates.gate import Evidence, Gate, Outcome, Traits, Trial, by_clip
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite


@dataclass(frozen=True)
class Shift:
    """From the baseline, in exact fractions, so that a change of exactly the limit is not over it."""

    asr_ifr: Fraction
    control: Fraction
    wer: Fraction
    by_clip: dict[str, Fraction]  # extra speech-attributable trials


def _lost(trial: Trial) -> str | None:
    return "the task failed on speech" if trial.attribution == "SPEECH_ATTRIBUTABLE" else None


def shift(evidence: Evidence) -> Shift | None:
    """The baseline's rates are weighted as this run's trials are."""
    clips = by_clip(trial for trial in evidence.transcribed if trial.task)
    extra, control, errors, words = {}, Fraction(), Fraction(), 0
    for clip, trials in clips.items():
        before = evidence.before(clip)
        if before.control_passed is None or before.speech_attributable is None:
            return None
        scale = Fraction(len(trials), before.repetitions)
        extra[clip] = sum(1 for trial in trials if _lost(trial)) - scale * before.speech_attributable
        control += sum(t.task.control_passed for t in trials if t.task) - scale * before.control_passed
        if before.words:
            errors += sum(trial.errors for trial in trials) - scale * sum(before.errors)
            words += before.words * len(trials)
    if not (total := sum(map(len, clips.values()))):
        return None
    return Shift(sum(extra.values(), Fraction()) / total, control / total, errors / max(words, 1), extra)


class AsrIfrGate(Gate):
    TRAITS = Traits(reads="tasks", needs_baseline=True, pooled=True, is_rate=True)
    kind: Literal["asr_ifr"]
    tolerance: schema.Fraction = 0.02

    def selects(self, fixture: Fixture) -> bool:
        return fixture.has_task and super().selects(fixture)

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        if not suite.config.downstream:
            yield f'{where()} needs a "downstream" section.'

    def judge(self, evidence: Evidence) -> Outcome:
        if not evidence.transcribed:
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
        worse = (trial for trial in evidence.transcribed if change.by_clip.get(trial.clip, 0) > 0)
        return Outcome("fail", summary, evidence.problems(worse, _lost), figures)
