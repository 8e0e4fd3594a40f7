"""The edge of hearing: the level at which a call is heard half of the time.

Each call's chance of being heard is taken to rise with the level along a logistic curve. The calls share its
steepness, and each has its own edge. Every possible edge on a fine grid is weighed by how well it explains
the trials, so any trials will do, wherever and in whatever order they were played.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rig.scoring.statistics import CONFIDENCE, Estimate

Results = Mapping[float, Sequence[float]]  # by level: each trial's result. For heard or not, 1 or 0
Values = NDArray[np.float64]

_POINTS, _BEYOND = 341, 0.2  # of the grid, which reaches past both ends by this share of the range
_SPREADS = (0.5, 1, 1.5, 2, 3, 4.5, 7)  # in units: how far from its edge a call is heard 73% of the time
_USUAL_SPREAD = 2  # which a few trials do not overrule
_LAPSE, _FLUKE = 0.02, 0.005  # a call is missed however loud, or heard however quiet
_STRAYS = 0.03  # the share of calls whose edge is nowhere near where it was expected
_DRAWS = 400
_TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)


def _chance_heard(above_edge: Values, spread: float) -> Values:
    logistic: Values = (1 + np.tanh(above_edge / spread / 2)) / 2
    return _FLUKE + (1 - _FLUKE - _LAPSE) * logistic


def _grid(lowest: float, highest: float) -> Values:
    beyond = _BEYOND * (highest - lowest)
    return np.linspace(lowest - beyond, highest + beyond, _POINTS)


@lru_cache(maxsize=1024)
def _logs(level: float, spread: float, lowest: float, highest: float) -> tuple[Values, Values]:
    """Of the chances that a trial at this level is heard, and missed, for each edge of the grid."""
    chance = _chance_heard(level - _grid(lowest, highest), spread)
    return np.log(chance), np.log1p(-chance)


@dataclass(frozen=True)
class Edges:
    """Of some calls, among the levels from `lowest` to `highest`.

    >>> edges = Edges({"a": {42: [0, 0, 0], 45: [0, 1], 48: [1, 1, 1]}}, 6, 69)
    >>> round(edges.of("a").value), round(edges.level_for(0.5))
    (45, 45)
    """

    heard: Mapping[str, Results]
    lowest: float
    highest: float
    unit: float = 1  # of level that matters about as much as 1 dB does
    expected: Mapping[str, NormalDist] = field(default_factory=dict)  # where other trials have put an edge
    shared_error: float = 0  # the standard deviation by which all of `expected` may be off together
    known_spread: float | None = None  # likewise from other trials

    @cached_property
    def _grid(self) -> Values:
        return _grid(self.lowest, self.highest)

    def _weights(self, call: str, spread: float) -> Values:
        """For each edge of the grid: how likely it was beforehand, times how likely it makes the trials."""
        weights = np.full(_POINTS, 1 / _POINTS)
        if near := self.expected.get(call):
            bell = np.exp(-(((self._grid - near.mean) / near.stdev) ** 2) / 2)
            weights = _STRAYS * weights + (1 - _STRAYS) * bell / max(bell.sum(), 1e-9)
        logs: Values = np.log(weights)
        for level, results in self.heard[call].items():
            (heard, missed), times = _logs(level, spread, self.lowest, self.highest), sum(results)
            logs += times * heard + (len(results) - times) * missed
        return logs

    @cached_property
    def spread(self) -> float:
        def support(units: float) -> float:
            logs = (np.logaddexp.reduce(self._weights(call, units * self.unit)) for call in self.heard)
            return float(sum(logs) - 2 * np.log(units / _USUAL_SPREAD) ** 2)

        return self.known_spread or max(_SPREADS, key=support) * self.unit

    @cached_property
    def _cumulative(self) -> dict[str, Values]:
        logs = {call: self._weights(call, self.spread) for call in self.heard}
        weights = {call: np.exp(own - np.logaddexp.reduce(own)) for call, own in logs.items()}
        return {call: np.cumsum(own) - own / 2 for call, own in weights.items()}

    def _quantiles(self, call: str, shares: Sequence[float] | Values) -> Values:
        return np.asarray(np.interp(shares, self._cumulative[call], self._grid))

    def of(self, call: str) -> Estimate:
        """It lies outside the range for a call that is never heard, or always."""
        return Estimate(*map(float, self._quantiles(call, (0.5, *_TAILS))))

    def share_heard(self, levels: Sequence[float] | Values, calls: Collection[str] = ()) -> Values:
        """Of all calls, or of these."""
        edges = np.array([self.of(call).value for call in calls or self.heard])
        shares: Values = _chance_heard(np.asarray(levels) - edges[:, None], self.spread).mean(axis=0)
        return shares

    def level_for(self, share: float, calls: Collection[str] = ()) -> float | None:
        """At which that share of the calls is heard. None if that is at no level of the range, or at all."""
        level = float(np.interp(share, self.share_heard(self._grid, calls), self._grid))
        return level if self.lowest <= level <= self.highest else None

    def threshold(self, calls: Collection[str] = ()) -> Estimate | None:
        """The level for half of the calls. Its interval is for these recordings, and not for other voices."""
        if (level := self.level_for(0.5, calls)) is None:
            return None
        rng = np.random.RandomState(0)  # numpy promises that its stream never changes
        edges = np.array([self._quantiles(call, rng.random(_DRAWS)) for call in calls or self.heard])
        drawn, step = np.median(edges, axis=0), (self.highest - self.lowest) / 2
        while len(edges) > 1 and (step := step / 2) > self.unit / 50:  # a bisection, for all draws at once
            drawn -= step * np.sign(_chance_heard(drawn - edges, self.spread).mean(axis=0) - 0.5)
        low, high = np.quantile(drawn + rng.normal(0, self.shared_error, _DRAWS), _TAILS)
        return Estimate(level, min(float(low), level), max(float(high), level))
