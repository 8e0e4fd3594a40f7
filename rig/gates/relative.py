"""The change in WER, with each clip paired with its own baseline result."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rig.baseline.hearing import WER_TOLERANCE
from rig.gates.gate import CHANCE_SIGMAS, Evidence, Gate, GateStatus, Outcome, Traits
from rig.schema import Fraction
from rig.scoring.paired import Pair
from rig.scoring.statistics import Estimate, pooled_ratio
from rig.suite.fixtures import Fixture
from rig.text import count, names
from rig.trial import Trial, by_clip

MIN_SPEAKERS = 5  # a bootstrap over fewer has too few distinct resamples to give a 95% interval


def wer_change(speakers: Sequence[str], extra_errors: ArrayLike, words: ArrayLike) -> Estimate:
    """Takes one item for each clip. Resamples speakers, or clips when the speakers are too few."""
    names, group = np.unique(speakers, return_inverse=True)
    if len(names) < MIN_SPEAKERS:
        return pooled_ratio(extra_errors, words)
    return pooled_ratio(*(np.bincount(group, np.asarray(values, float)) for values in (extra_errors, words)))


def decide(change: Estimate, tolerance: float) -> tuple[GateStatus, str]:
    if change.value > tolerance:
        return ("fail", "worse") if change.low > 0 else ("warn", "can't tell")
    if change.value > 0:
        return "pass", "worse, within tolerance" if change.low > 0 else "within tolerance"
    return "pass", "better" if change.high < 0 else "no worse"


def _by_chance(evidence: Evidence, clips: Mapping[str, Sequence[Trial]]) -> float:
    """How far hard and waived clips move WER by repetition alone. Resampling a few clips understates it."""
    pairs = (
        Pair(evidence.before(clip).errors, [trial.errors for trial in trials])
        for clip, trials in clips.items()
        if evidence.is_unsteady(clip)
    )
    words = sum(trials[0].words for trials in clips.values())
    return CHANCE_SIGMAS * sqrt(sum(pair.scatter[0] for pair in pairs)) / words


class RelativeGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        failure="More words were misheard than in the baseline",
        standing_why="A build must hear no worse than the one that was accepted.",
        where_it_can={"tolerance": WER_TOLERANCE},
        needs_baseline=True,
        pooled=True,
        is_rate=True,
    )
    kind: Literal["relative"]
    tolerance: Fraction

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def _worse_slices(self, evidence: Evidence, clips: Mapping[str, Sequence[Trial]]) -> dict[str, float]:
        """How far WER rose in each slice or condition that is worse by more than the tolerance and chance.

        The easy clips must not hide a loss in one of them. A slice with a gate of its own goes by that.
        """
        if self.slices:
            return {}
        sides = evidence.words
        worse: dict[str, float] = {}
        own_gate = evidence.suite.slices_with_gate(self.kind)
        for name, own in sides.parts.items():
            if name.casefold() not in own_gate and (wer := sides.wer_in(own)) and wer.result == "worse":
                chance = _by_chance(evidence, {clip: clips[clip] for clip in own})
                worse |= {name: wer.change.value} if wer.change.value > max(self.tolerance, chance) else {}
        return worse

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.paired)):
            return evidence.nothing_to_judge()
        # Means over repetitions, so that a clip weighs the same however often it was played.
        extra = {
            clip: fmean(trial.errors for trial in trials) - fmean(evidence.before(clip).errors)
            for clip, trials in clips.items()
        }
        speakers = [evidence.suite.fixtures[trials[0].fixture].speaker for trials in clips.values()]
        change = wer_change(speakers, list(extra.values()), [trials[0].words for trials in clips.values()])
        status, result = decide(change, self.tolerance)
        if status == "fail" and change.value <= _by_chance(evidence, clips):
            status, result = "warn", "can't tell"
        if worse := {} if status == "fail" else self._worse_slices(evidence, clips):
            status, result = "fail", "worse"
        points = f"{100 * change.value:+.1f} points ({100 * change.low:+.1f} to {100 * change.high:+.1f})"
        summary = f"{result}: WER {points}, tolerance {100 * self.tolerance:.1f}"
        if parts := [f"{name} {100 * rise:+.1f}" for name, rise in worse.items()]:
            summary += f"; worse in {names(parts, 3)}"
        if (voices := len(set(speakers))) < MIN_SPEAKERS:
            summary += f"; too few speakers ({voices}), so the interval is over {count(len(clips), 'clip')}"
        problems = tuple(
            evidence.problem(max(clips[clip], key=lambda t: t.errors), f"{more:+.1f} word errors per run")
            for clip, more in sorted(extra.items(), key=lambda item: -item[1])
            if more > 0 and status != "pass"
        )
        figures = {"change": change.value, "low": change.low, "high": change.high, "speakers": voices}
        return Outcome(status, summary, problems, {"result": result, **figures})
