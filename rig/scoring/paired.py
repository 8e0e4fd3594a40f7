"""The change in a score between two systems that played the same clips, with an interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import fmean

import numpy as np

from rig.scoring.statistics import Estimate

# With fewer, Student's t is so wide that clips say more than speakers do, and repetitions more than clips.
MIN_SPEAKERS, MIN_CLIPS = 8, 5
_FEWEST_CLIPS = 3  # in a slice, or with no repetitions to go by. Two can move alike by chance
_UNKNOWN = 1  # an interval that reaches this far either side of zero says nothing, and JSON has no infinity


@dataclass(frozen=True)
class Pair:
    """One clip's score in each repetition, before and after."""

    before: Sequence[float]
    after: Sequence[float]
    speaker: str = ""
    weight: float = 1
    same_stimuli: bool = False  # each repetition was the same audio on both sides

    @cached_property
    def means(self) -> tuple[float, float]:
        return fmean(self.before), fmean(self.after)

    @property
    def change(self) -> float:
        return self.means[1] - self.means[0]

    @cached_property
    def scatter(self) -> tuple[float, int]:
        """The variance of `change` that repetition alone gives, and its degrees of freedom."""
        if self.same_stimuli and len(self.before) == len(self.after) > 1:
            changes = np.subtract(self.after, self.before)
            return float(changes.var(ddof=1)) / len(changes), len(changes) - 1
        sides = self.before, self.after
        freedom = sum(map(len, sides)) - 2
        squares = sum(float(np.var(side)) * len(side) for side in sides)
        return squares / max(freedom, 1) * sum(1 / len(side) for side in sides), freedom


def _margin(variance: float, freedom: float, confidence: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + confidence) / 2)) * sqrt(variance)


def _shares(pairs: Sequence[Pair]) -> list[float]:
    total = sum(pair.weight for pair in pairs)
    return [pair.weight / total for pair in pairs]


def _over_repetitions(pairs: Sequence[Pair], confidence: float) -> float | None:
    """None if a clip was played only once on each side. The freedom is Welch's."""
    if not all(pair.scatter[1] for pair in pairs):
        return None
    parts = [(share**2 * p.scatter[0], p.scatter[1]) for share, p in zip(_shares(pairs), pairs, strict=True)]
    if (variance := sum(part for part, _ in parts)) < 1e-18:
        return 0
    return _margin(variance, variance**2 / sum(part**2 / freedom for part, freedom in parts), confidence)


def _over_clips(pairs: Sequence[Pair], mean: float, confidence: float) -> float:
    """Clips of one speaker move together, so they count as one where the speakers are enough."""
    speakers, group = np.unique([pair.speaker for pair in pairs], return_inverse=True)
    errors = np.multiply(_shares(pairs), [pair.change - mean for pair in pairs])
    errors = np.bincount(group, errors) if len(speakers) >= MIN_SPEAKERS else errors
    groups = len(errors)
    return _margin(float(errors @ errors) * groups / (groups - 1), groups - 1, confidence)


def mean_change(pairs: Sequence[Pair], confidence: float, others: Sequence[Pair] = ()) -> Estimate:
    """The interval comes from how differently the clips have moved.

    A small slice says little about that. So it may go by `others`, the clips outside it, but is then never
    surer than its own repetitions allow. Under five clips with no others go by their repetitions alone.
    """
    shares, margins = _shares(pairs), []
    mean = sum(share * pair.change for share, pair in zip(shares, pairs, strict=True))
    repeated = _over_repetitions(pairs, confidence)
    if len(pairs) >= (_FEWEST_CLIPS if repeated is None or others else MIN_CLIPS):
        margins.append(_over_clips(pairs, mean, confidence))
    if repeated is not None and len(others) >= MIN_CLIPS:
        variance = float(np.var([pair.change for pair in others], ddof=1)) * sum(s**2 for s in shares)
        margins.append(max(repeated, _margin(variance, len(others) - 1, confidence)))
    elif repeated is not None and len(pairs) < MIN_CLIPS:
        margins.append(repeated)
    margin = min([*margins, _UNKNOWN + abs(mean)])
    return Estimate(*(round(value, 6) + 0.0 for value in (mean, mean - margin, mean + margin)))


def says_nothing(change: Estimate) -> bool:
    return change.high - change.low >= 2 * _UNKNOWN
