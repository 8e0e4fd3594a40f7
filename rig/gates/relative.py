"""The change in WER, with each clip paired with its own baseline result."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rig.baseline import budget
from rig.baseline.hearing import ALL, WER_TOLERANCE, WORTH_NAMING, group_suspect
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Traits
from rig.gates.suspects import what_would_settle
from rig.schema import Fraction
from rig.scoring.chance import Shift
from rig.scoring.statistics import Estimate, pooled_ratio
from rig.suite.fixtures import Fixture
from rig.text import count, names
from rig.trial import by_clip

MIN_SPEAKERS = 5  # a bootstrap over fewer has too few distinct resamples to give a 95% interval


def wer_change(speakers: Sequence[str], extra_errors: ArrayLike, words: ArrayLike) -> Estimate:
    """How far the change should hold for other people. It is shown, and decides nothing.

    Takes one item for each clip. Resamples speakers, or clips when the speakers are too few.
    """
    names, group = np.unique(speakers, return_inverse=True)
    if len(names) < MIN_SPEAKERS:
        return pooled_ratio(extra_errors, words)
    return pooled_ratio(*(np.bincount(group, np.asarray(values, float)) for values in (extra_errors, words)))


class RelativeGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        failure="More words were misheard than in the baseline",
        standing_why="A build must hear no worse than the one that was accepted.",
        where_it_can={"tolerance": WER_TOLERANCE},
        needs_baseline=True,
        pooled=True,
        is_rate=True,
        spends=budget.SCORES,
    )
    kind: Literal["relative"]
    tolerance: Fraction

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def _suspects(self, evidence: Evidence, whole: Shift) -> Iterator[Suspect | None]:
        """The easy clips must not hide a loss in one slice. A slice with a gate of its own goes by that."""
        sides, own_gate = evidence.words, evidence.suite.slices_with_gate(self.kind)
        for_whole, for_part = sides.shares.for_groups(budget.SCORES, 0 if self.slices else len(sides.parts))
        yield group_suspect(ALL, whole, self.tolerance, for_whole, detail=f"{100 * whole.value:+.1f}")
        for name, clips in {} if self.slices else sides.parts.items():
            if name.casefold() not in own_gate and (part := sides.shift("wer", clips)):
                detail = f"{100 * part.value:+.1f}"
                yield group_suspect(name, part, self.tolerance, for_part, detail=detail, bar=WORTH_NAMING)

    def judge(self, evidence: Evidence) -> Outcome:
        sides = evidence.words
        if not (whole := sides.shift("wer")):
            return evidence.nothing_to_judge()
        pairs, found = sides.pairs("wer"), list(self._suspects(evidence, whole))
        suspects = [each for each in found if each]
        worse = [each for each in suspects if each.result == "worse"]
        extra = {clip: pair.change * pair.weight for clip, pair in pairs.items()}
        speakers = [sides.fixture(clip).speaker for clip in pairs]
        change = wer_change(speakers, list(extra.values()), [pair.weight for pair in pairs.values()])
        status: GateStatus = "fail" if worse else "warn" if suspects else "pass"
        result = {"fail": "worse", "warn": "can't tell"}.get(status) or _within_tolerance(
            whole, sides.wer_risks[0]
        )
        points = f"{100 * change.value:+.1f} points ({100 * change.low:+.1f} to {100 * change.high:+.1f})"
        summary = f"{result}: WER {points}, tolerance {100 * self.tolerance:.1f}"
        if worse and worse[0] is not found[0]:
            summary += f"; worse in {names([f'{each.name} {each.detail}' for each in worse], 3)}"
        if (voices := len(set(speakers))) < MIN_SPEAKERS:
            summary += f"; too few speakers ({voices}), so the interval is over {count(len(pairs), 'clip')}"
        summary += "" if worse else what_would_settle(suspects)
        clips = by_clip(evidence.paired) if suspects else {}
        problems = tuple(
            evidence.problem(max(clips[clip], key=lambda t: t.errors), f"{more:+.1f} word errors per run")
            for clip, more in sorted(extra.items(), key=lambda item: -item[1])
            if round(more, 9) > 0 and suspects
        )
        figures = {"change": change.value, "low": change.low, "high": change.high, "speakers": voices}
        return Outcome(status, summary, problems, {"result": result, **figures}, suspects=suspects)


def _within_tolerance(shift: Shift, risk: float) -> str:
    if shift.value > 0:
        return "worse, within tolerance" if shift.chance_of_rise <= risk else "within tolerance"
    return "better" if shift.chance_of_fall <= risk else "no worse"
