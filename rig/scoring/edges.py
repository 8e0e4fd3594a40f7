"""The edge of hearing: the level at which a call is heard half of the time.

A call's chance of being heard is taken to rise with the level along a logistic curve, of its own steepness
and up to its own ceiling. Every such curve on a grid is weighed by how well it explains the call's trials. So
any trials will do, wherever and in whatever order they were played.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from rig.scoring.statistics import CONFIDENCE, Estimate

Results = Mapping[float, Sequence[float]]  # by level: each trial's result. For heard or not, 1 or 0
Values = NDArray[np.float64]

_POINTS, _BEYOND = 177, 0.2  # of the grid of edges, which reaches past both ends by this share of the range
# Shapes of curve, each with how common it is. A spread is the units of level from 50% heard to 73%.
_SPREADS = {0.4: 0.04, 1: 0.18, 1.7: 0.3, 2.8: 0.28, 4.5: 0.14, 7: 0.06}
_CEILINGS = {0.99: 0.9, 0.8: 0.05, 0.55: 0.05}
_SPREAD, _CEILING = (each.ravel() for each in np.meshgrid(list(_SPREADS), list(_CEILINGS)))
_COMMON = np.outer(list(_CEILINGS.values()), list(_SPREADS.values())).ravel()
_FLUKE = 0.005  # a call is heard however quiet
_OWN_MOVE = 1.2  # in units: by how much one call's change usually differs from that of them all
_STRAYS = 0.03  # the share of calls whose edge goes somewhere else altogether
_DRAWS = 400
_TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)


def _chance_heard(above_edge: Values, spread: Values, ceiling: Values) -> Values:
    logistic = (1 + np.tanh((above_edge / spread - np.log(2 * ceiling - 1)) / 2)) / 2
    chance: Values = np.maximum(ceiling * logistic, _FLUKE)
    return chance


def _grid(lowest: float, highest: float) -> Values:
    beyond = _BEYOND * (highest - lowest)
    return np.linspace(lowest - beyond, highest + beyond, _POINTS)


@lru_cache(maxsize=512)
def _logs(level: float, lowest: float, highest: float, unit: float) -> tuple[Values, Values]:
    """Of the chances that a trial here is heard, and missed. A row is a shape, and a column an edge."""
    chance = _chance_heard((level - _grid(lowest, highest)) / unit, _SPREAD[:, None], _CEILING[:, None])
    return np.log(chance), np.log1p(-chance)


@dataclass(frozen=True)
class Edges:
    """Of some calls, among the levels from `lowest` to `highest`.

    >>> edges = Edges({"a": {42: [0] * 9, 45: [0, 1], 48: [1] * 9}}, 6, 69)
    >>> round(edges.of("a").value), round(edges.level_for(0.5))
    (45, 45)
    """

    heard: Mapping[str, Results]
    lowest: float
    highest: float
    unit: float = 1  # of level that matters about as much as 1 dB does
    expected: Mapping[str, Values] = field(default_factory=dict)  # the weights that other trials have given
    shared_error: float = 0  # the standard deviation by which all of `expected` may be off together

    @cached_property
    def _grid(self) -> Values:
        return _grid(self.lowest, self.highest)

    @cached_property
    def _weights(self) -> dict[str, Values]:
        """By call, for each shape and edge: how likely it was, times how likely it makes the trials."""
        found, anywhere = {}, np.repeat(_COMMON[:, None] / _POINTS, _POINTS, axis=1)
        for call, own in self.heard.items():
            logs = np.log(_STRAYS * anywhere + (1 - _STRAYS) * self.expected.get(call, anywhere))
            for level, results in own.items():
                heard, missed = _logs(level, self.lowest, self.highest, self.unit)
                logs += sum(results) * heard + (len(results) - sum(results)) * missed
            weights = np.exp(logs - logs.max())
            found[call] = weights / weights.sum()
        return found

    def then(self, heard: Mapping[str, Results], moved_by: float, error: float) -> "Edges":
        """From a few later trials of each call, whose edges are known to have moved about so far together."""
        targets = np.clip(self._grid + moved_by, self._grid[0], self._grid[-1])
        moves = np.exp(-(((self._grid - targets[:, None]) / (_OWN_MOVE * self.unit)) ** 2) / 2)
        moves /= moves.sum(axis=1, keepdims=True)
        expected = {call: weights @ moves for call, weights in self._weights.items()}
        every = {call: heard.get(call, {}) for call in self.heard}
        return Edges(every, self.lowest, self.highest, self.unit, expected, error)

    def of(self, call: str) -> Estimate:
        """It lies outside the range for a call that is never heard, or always."""
        weights = self._weights[call].sum(axis=0)
        return Estimate(*np.interp((0.5, *_TAILS), np.cumsum(weights) - weights / 2, self._grid).tolist())

    @cached_property
    def _curves(self) -> dict[str, Values]:
        """By call, its chance of being heard at each level of the grid."""
        spacing = (self._grid[1] - self._grid[0]) / self.unit
        above = np.arange(1 - _POINTS, _POINTS) * spacing
        shapes = _chance_heard(above, _SPREAD[:, None], _CEILING[:, None])
        return {
            call: np.sum([np.convolve(*each, "valid") for each in zip(shapes, weights, strict=True)], axis=0)
            for call, weights in self._weights.items()
        }

    def share_heard(self, levels: Sequence[float] | Values, calls: Collection[str] = ()) -> Values:
        """Of all calls, or of these."""
        curve = np.mean([self._curves[call] for call in calls or self.heard], axis=0)
        return np.asarray(np.interp(levels, self._grid, curve))

    def level_for(self, share: float, calls: Collection[str] = ()) -> float | None:
        """At which that share of the calls is heard. None if that is at no level of the range, or at all."""
        level = float(np.interp(share, self.share_heard(self._grid, calls), self._grid))
        return level if self.lowest <= level <= self.highest else None

    def threshold(self, calls: Collection[str] = ()) -> Estimate | None:
        """The level for half of the calls. Its interval is for these recordings, and not for other voices."""
        if (level := self.level_for(0.5, calls)) is None:
            return None
        rng = np.random.RandomState(0)  # numpy promises that its stream never changes
        totals = (np.cumsum(self._weights[call]) for call in calls or self.heard)
        shapes, places = np.divmod(
            [np.searchsorted(own, rng.random(_DRAWS) * own[-1]) for own in totals], _POINTS
        )
        edges, spreads, ceilings = self._grid[places], _SPREAD[shapes] * self.unit, _CEILING[shapes]
        drawn, step = np.median(edges, axis=0), (self.highest - self.lowest) / 2
        while len(edges) > 1 and (step := step / 2) > self.unit / 50:  # a bisection, for all draws at once
            drawn -= step * np.sign(_chance_heard(drawn - edges, spreads, ceilings).mean(axis=0) - 0.5)
        low, high = np.quantile(drawn + rng.normal(0, self.shared_error, _DRAWS), _TAILS)
        return Estimate(level, min(float(low), level), max(float(high), level))
