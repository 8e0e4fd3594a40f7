"""The one test for "beyond chance": how far repetition alone could have moved a mean.

If two systems are alike, any of a clip's trials could as well have come from either. So every way of dealing
each clip's trials between the two sides is equally likely, and counting those ways gives the chance. It is a
permutation test, worked out exactly. It draws nothing at random, and assumes no shape of scatter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb, log
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from rig.scoring.statistics import Estimate

# Values are rounded to steps, and the test is exact for the rounded values. The widest clip has this many, or
# more if a typical one would have fewer than that. Otherwise one wild trial would round all else away.
_STEPS, _STEPS_OF_A_TYPICAL_CLIP = 32, 4
_MOST_STEPS, _MOST_WORK = 1_000, 1e8  # across all clips together; sums to count for one clip
_NEGLIGIBLE = 1e-18
_UNKNOWN = 1  # an interval that reaches this far either side of zero says nothing, and JSON has no infinity

Chances = tuple[int, NDArray[np.float64]]  # the lowest sum, and the chance of each sum from there up


@dataclass(frozen=True)
class Pair:
    """One clip's value in each trial, before and after."""

    before: Sequence[float]
    after: Sequence[float]
    weight: float = 1

    @classmethod
    def counted(cls, before: tuple[int, int], after: tuple[int, int]) -> "Pair":
        """Takes how often something happened on each side, and in how many trials."""
        then, now = ([1] * times + [0] * (trials - times) for times, trials in (before, after))
        return cls(then, now)

    @cached_property
    def means(self) -> tuple[float, float]:
        return fmean(self.before), fmean(self.after)

    @property
    def change(self) -> float:
        return self.means[1] - self.means[0]

    @property
    def varies(self) -> bool:
        return len({*self.before, *self.after}) > 1

    @property
    def ways(self) -> int:
        """To deal its trials between the sides. No chance can be smaller than one in this many."""
        return comb(len(self.before) + len(self.after), len(self.after))

    def ranked(self) -> "Pair":
        """By their order alone, so that one wild trial weighs no more than another bad one."""
        values = np.array([*self.before, *self.after])
        ranks = sum(np.searchsorted(np.sort(values), values, side) for side in ("left", "right"))
        return Pair(*(side.tolist() for side in np.split(ranks, [len(self.before)])))


@lru_cache(maxsize=4096)
def _sums(values: tuple[int, ...], drawn: int) -> Chances:
    """Of `drawn` of the values, taken at random. They are sorted, and none is negative."""
    if 2 * drawn > len(values):  # fewer are left behind, and those are quicker to count
        lowest, chances = _sums(values, len(values) - drawn)
        return sum(values) - lowest - len(chances) + 1, chances[::-1]
    # By number taken and by sum. Each value is taken on the toss of a biased coin, so nothing overflows.
    table, taken = np.zeros((drawn + 1, sum(values[-drawn:]) + 1)), drawn / len(values)
    table[0, 0] = 1
    for value in values:
        with_it = taken * table[:-1, : table.shape[1] - value]
        table *= 1 - taken
        table[1:, value:] += with_it
    return 0, table[drawn] / table[drawn].sum()


def _added(parts: Sequence[Chances]) -> Chances:
    if len(parts) < 2:
        return parts[0] if parts else (0, np.ones(1))
    (low, first), (other_low, second) = _added(parts[::2]), _added(parts[1::2])
    chances = np.convolve(first, second)
    kept = np.flatnonzero(chances > _NEGLIGIBLE)
    return low + other_low + int(kept[0]), chances[kept[0] : kept[-1] + 1]


@dataclass(frozen=True)
class Shift:
    """The change in the weighted mean over some clips, with each clip as its own control.

    >>> round(1 / Shift([Pair([0] * 5, [1] * 5)]).chance_of_rise)
    252
    """

    pairs: Sequence[Pair]

    @cached_property
    def before(self) -> float:
        return fmean([pair.means[0] for pair in self.pairs], [pair.weight for pair in self.pairs])

    @cached_property
    def value(self) -> float:
        """Rounded, so that a change of exactly a tolerance is not over it."""
        change = fmean([pair.change for pair in self.pairs], [pair.weight for pair in self.pairs])
        return round(change, 9) + 0.0

    @cached_property
    def _dealt(self) -> tuple[NDArray[np.float64], int, float]:
        """The chance of each result of a deal, the index of the real result, and what one index is worth."""
        total = sum(pair.weight for pair in self.pairs)
        if not (varying := [pair for pair in self.pairs if pair.varies]):
            return np.ones(1), 0, 0
        scaled = [  # to what each value adds to the shift by being on the later side
            (values - values.min()) * pair.weight / total * (1 / len(pair.before) + 1 / len(pair.after))
            for pair in varying
            for values in [np.array([*pair.before, *pair.after], float)]
        ]
        work = max(min(len(p.before), len(p.after)) ** 2 * (len(p.before) + len(p.after)) for p in varying)
        widths = np.array([values.max() for values in scaled])
        step = max(
            min(widths.max() / _STEPS, float(np.median(widths)) / _STEPS_OF_A_TYPICAL_CLIP),
            float(np.linalg.norm(widths)) / _MOST_STEPS,
            widths.max() / max(_MOST_WORK // work, 1),
        )
        rounded = [np.rint(values / step).astype(int) for values in scaled]
        common = int(np.gcd.reduce(np.concatenate(rounded)))
        clips = [(values // common, len(pair.after)) for values, pair in zip(rounded, varying, strict=True)]
        lowest, chances = _added([_sums(tuple(sorted(values.tolist())), after) for values, after in clips])
        return chances, sum(int(values[-after:].sum()) for values, after in clips) - lowest, step * common

    @property
    def chance_of_rise(self) -> float:
        """That a deal gives as high a shift as this one."""
        chances, real, _ = self._dealt
        return float(chances[max(real, 0) :].sum())

    @property
    def chance_of_fall(self) -> float:
        chances, real, _ = self._dealt
        return float(chances[: max(real + 1, 0)].sum())

    @property
    def chance(self) -> float:
        """Of a shift as far as this one, in its own direction."""
        return self.chance_of_rise if self.value > 0 else self.chance_of_fall

    def interval(self, risk: float) -> Estimate:
        """It excludes zero on one side just when the chance of that side is at most `risk`."""
        if sum(log(pair.ways) for pair in self.pairs) < -log(risk):  # too few trials to show anything
            reach = _UNKNOWN + abs(self.value)
            return Estimate(self.value, self.value - reach, self.value + reach)
        chances, real, step = self._dealt
        least = int(np.argmax(np.cumsum(chances) > risk))
        most = len(chances) - 1 - int(np.argmax(np.cumsum(chances[::-1]) > risk))
        low, high = min((real - most) * step, self.value), max((real - least) * step, self.value)
        return Estimate(*(round(float(each), 6) + 0.0 for each in (self.value, low, high)))


def says_nothing(change: Estimate) -> bool:
    return change.high - change.low >= 2 * _UNKNOWN


def chance_of_failures(failures: int, trials: int, share: float) -> float:
    """Of so many failures or more, if `share` of all trials fail. For a clip that has no earlier trials."""
    from scipy.special import bdtrc

    return float(bdtrc(failures - 1, trials, share))
