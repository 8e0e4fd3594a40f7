"""How many decibels one system is ahead of another.

If it is 3 dB behind, its trials at each level look like the other's at 3 dB less. So one side's trials are
slid along the levels until the two match, and the one test of `chance` says which other offsets would also
fit. That assumes no shape of curve, and works on a score as well as on heard or not.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rig.scoring.chance import Pair, Shift
from rig.scoring.edges import Results
from rig.scoring.statistics import CONFIDENCE, Estimate

UNBOUNDED_DB = 99.0  # the end of an interval that the trials leave open. JSON has no infinity
_TIE = 1e-12  # an offset at which both sides agree exactly, as in never hearing, still fits


@dataclass(frozen=True)
class Offset:
    """Each side is by call. The offset is negative if `after` needs louder calls.

    >>> before = {"a": {42: [0.1, 0.1], 45: [0.4, 0.4], 48: [0.7, 0.7], 51: [0.9, 0.9]}}
    >>> Offset(before, {"a": {45: [0.1], 48: [0.4], 51: [0.7]}}).value
    -3.0
    """

    before: Mapping[str, Results]
    after: Mapping[str, Results]

    @cached_property
    def _shifts(self) -> dict[float, Shift]:
        """By offset, wherever some trials meet: how much better `after` then does. It falls steadily."""
        pairs: dict[float, list[Pair]] = {}
        for call, own in self.after.items():
            for level, now in own.items():
                for other, then in self.before.get(call, {}).items():
                    weight = 1 / (1 / len(then) + 1 / len(now))  # by how sure the two means are
                    pairs.setdefault(other - level, []).append(Pair(then, now, weight))
        return {offset: Shift(pairs[offset]) for offset in sorted(pairs)}

    def __bool__(self) -> bool:
        return bool(self._shifts)

    def _crossing(self, lead: Callable[[Shift], float], near: float) -> tuple[float, int]:
        """The first offset from `near` at which `lead` is zero, and 0.

        If the trials end first, it gives the furthest, and the way in which the crossing lies: 1 or -1.
        """
        start = min(self._shifts, key=lambda offset: abs(offset - near))
        if not (first := lead(self._shifts[start])):
            return start, 0
        onward = sorted((each for each in self._shifts if (each - start) * first >= 0), reverse=first < 0)
        for (here, a), (there, b) in pairwise((each, lead(self._shifts[each])) for each in onward):
            if a * b <= 0:
                return here + (there - here) * a / (a - b), 0
        return onward[-1], 1 if first > 0 else -1

    @cached_property
    def value(self) -> float:
        return round(self._crossing(lambda shift: shift.value, 0)[0], 6) + 0.0

    def interval(self, risk: float = (1 - CONFIDENCE) / 2) -> Estimate:
        """`risk` is for each side."""
        low, below = self._crossing(lambda shift: shift.interval(risk).low - _TIE, self.value)
        high, above = self._crossing(lambda shift: shift.interval(risk).high + _TIE, self.value)
        return Estimate(
            self.value,
            min(round(low, 6), self.value) if below >= 0 else -UNBOUNDED_DB,
            max(round(high, 6), self.value) if above <= 0 else UNBOUNDED_DB,
        )
