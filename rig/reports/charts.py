"""The geometry of a curve against its baseline. The template draws it, in the page's colours."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rig.audio.levels import ORDINARY_DB, STEP_DB
from rig.baseline.margins import Margin
from rig.signal.figures import CurvePoint

WIDTH, HEIGHT = 400, 230
LEFT, RIGHT, TOP, BOTTOM = 48, 388, 10, 186  # of the plotted area
_MOST_TICKS = 6
_FREQUENCIES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
_AIR_DB = 1  # beyond the outermost point
_HARDLY = 0.02  # of the calls
Point = tuple[float, float]


def ticks(low: float, high: float, most: float = _MOST_TICKS) -> list[float]:
    """Round numbers within the range.

    >>> ticks(0, 6.4), ticks(-4, 4)
    ([0.0, 2.0, 4.0, 6.0], [-4.0, -2.0, 0.0, 2.0, 4.0])
    """
    least = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
    return [round(step * at, 6) for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True)
class Curves:
    """All places are in the picture's own units."""

    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    baseline: Sequence[Point]
    now: Sequence[Point]


@dataclass(frozen=True)
class Chart(Curves):
    limits: Sequence[Point]  # the outline of the band around the baseline
    furthest: CurvePoint


@dataclass(frozen=True)
class CallsHeard(Curves):
    ordinary: float  # where an ordinary voice is


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _chart(points: Sequence[CurvePoint], x_of: Callable[[float], float], labels: dict[float, str]) -> Chart:
    values = [v for p in points for v in (p.now_db, p.baseline_db - p.limit_db, p.baseline_db + p.limit_db)]
    low, high = min(values) - _AIR_DB, max(values) + _AIR_DB
    y_of = _scale(low, high, BOTTOM, TOP)
    upper, lower = ([(x_of(p.at), y_of(p.baseline_db + way * p.limit_db)) for p in points] for way in (1, -1))
    return Chart(
        x_ticks=[(x_of(at), label) for at, label in labels.items()],
        y_ticks=[(y_of(at), f"{at:g}") for at in ticks(low, high)],
        baseline=[(x_of(p.at), y_of(p.baseline_db)) for p in points],
        now=[(x_of(p.at), y_of(p.now_db)) for p in points],
        limits=[*upper, *reversed(lower)],
        furthest=max(points, key=lambda p: abs(p.now_db - p.baseline_db)),
    )


def response(points: Sequence[CurvePoint]) -> Chart:
    octaves = _scale(math.log2(_FREQUENCIES_HZ[0]), math.log2(_FREQUENCIES_HZ[-1]), LEFT, RIGHT)
    labels: dict[float, str] = {hz: f"{hz}" if hz < 1000 else f"{hz // 1000}k" for hz in _FREQUENCIES_HZ}
    return _chart(points, lambda hz: octaves(math.log2(hz)), labels)


def level_curve(points: Sequence[CurvePoint]) -> Chart:
    low, high = points[0].at - _AIR_DB, points[-1].at + _AIR_DB
    return _chart(points, _scale(low, high, LEFT, RIGHT), {at: f"{at:g}" for at in ticks(low, high)})


def calls_heard(margin: Margin) -> CallsHeard:
    """From a little below where either side hears anything."""
    heard_db = [level for level, share in (*margin.curve, *margin.baseline_curve) if share > _HARDLY]
    high = max(margin.curve[-1][0], ORDINARY_DB)
    low = max(min([*heard_db, ORDINARY_DB - 15]) - STEP_DB, margin.curve[0][0])
    x_of, y_of = _scale(low, high, LEFT, RIGHT), _scale(0, 100, BOTTOM, TOP)
    baseline, now = (
        [(x_of(level), y_of(100 * share)) for level, share in curve if level >= low]
        for curve in (margin.baseline_curve, margin.curve)
    )
    x_ticks = [(x_of(at), f"{at:g}") for at in ticks(low, high, 8)]
    return CallsHeard(x_ticks, [(y_of(at), f"{at}") for at in (0, 50, 90)], baseline, now, x_of(ORDINARY_DB))
