"""A comparison as the numbers that a page lists and plots. None of this decides anything."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rig.signal.columns import TrialColumns, Values
from rig.signal.comparison import SignalChanges
from rig.signal.frames import Flags
from rig.signal.measures import BANDS_HZ, COMPARED
from rig.signal.shifts import Shift

_LEVEL_STEP_DB = 4  # trials whose input is this close make one point of the level curve
_SOFT_UNDER_DB = 13  # the middle of the sound that `soft_db` is taken on, under a clip's loudest sixth
_DIGITS = 2


@dataclass(frozen=True)
class MeasureRow:
    """Of one trial: the middle one of those that moved, or else the nearest to the limit."""

    name: str
    status: Literal["moved", "within limit", "within scatter", "not measured"]
    limit: float
    baseline: float | None = None
    now: float | None = None
    change: float | None = None
    margin: float | None = None  # how much further it could move. Below zero, how far it is past the limit
    moved_trials: int = 0
    trials: int = 0  # in which it could be taken
    clip: str | None = None  # of the trial whose values these are


@dataclass(frozen=True)
class CurvePoint:
    """Medians over trials."""

    at: float  # hertz on the response, and the input's dBFS on the level curve
    baseline_db: float
    now_db: float
    limit_db: float


@dataclass(frozen=True)
class SignalFigures:
    measures: tuple[MeasureRow, ...]
    response: tuple[CurvePoint, ...]
    level_curve: tuple[CurvePoint, ...]


def _rounded(value: float) -> float:
    return round(float(value), _DIGITS) + 0.0


def _row(name: str, trials: TrialColumns, shift: Shift, limit: float) -> MeasureRow:
    now = trials.now(name)
    taken = ~np.isnan(shift.changes)
    if not taken.any():
        return MeasureRow(name, "not measured", limit)
    margins = limit - (np.abs(shift.changes) if COMPARED[name].either_way else shift.changes)
    # One trial can fail the gate, so a margin that is the median's would promise too much.
    chosen = np.flatnonzero(taken & shift.beyond if shift.exceeded else margins == np.nanmin(margins))
    middle = chosen[np.lexsort((now[chosen], shift.changes[chosen]))[len(chosen) // 2]]
    change, margin = float(shift.changes[middle]), float(margins[middle])
    return MeasureRow(
        name,
        "moved" if shift.exceeded else "within limit" if margin >= 0 else "within scatter",
        limit,
        baseline=_rounded(now[middle] - change),
        now=_rounded(now[middle]),
        change=_rounded(change),
        margin=_rounded(margin),
        moved_trials=int(shift.beyond.sum()),
        trials=int(taken.sum()),
        clip=trials.clips[trials.clip_of[middle]],
    )


def _point(at: float, now: Values, changes: Values, which: Flags, limit: float) -> Iterator[CurvePoint]:
    """Nothing, if none of those trials has the measure."""
    if (which := which & ~np.isnan(changes)).any():
        before, after = np.median((now - changes)[which]), np.median(now[which])
        yield CurvePoint(_rounded(at), _rounded(before), _rounded(after), limit)


def _by_level(inputs_dbfs: Values, gains: Values, changes: Values, limit: float) -> Iterator[CurvePoint]:
    steps = np.round(inputs_dbfs / _LEVEL_STEP_DB)
    for step in np.unique(steps[~np.isnan(steps)]):
        yield from _point(np.median(inputs_dbfs[steps == step]), gains, changes, steps == step, limit)


def figures_of(
    found: SignalChanges, tolerances: Mapping[str, float], speech: Collection[str]
) -> SignalFigures:
    """The curves are of the clips in `speech`, since a noise suppressor treats the rest otherwise."""
    limits = {name: tolerances.get(name, each.tolerance or 0) for name, each in COMPARED.items()}
    trials, shifts = found.trials, found.shifts
    rows = [
        _row(name, own.trials, shift, limits[name])
        for own in (found, found.double_talk)
        for name, shift in own.shifts.items()
    ]
    spoken = np.array([clip in speech for clip in trials.clips], bool)[trials.clip_of]
    response = [
        point
        for name, (low, high) in BANDS_HZ.items()
        for point in _point((low * high) ** 0.5, trials.now(name), shifts[name].changes, spoken, limits[name])
    ]
    inputs = np.where(spoken, trials.now("speech_dbfs"), np.nan)
    gains, changes = trials.now("level_db"), shifts["level_db"].changes
    loud = list(_by_level(inputs, gains, changes, limits["level_db"]))
    # A noise gate leaves the loud part of every clip alone. The soft parts carry the curve down to it.
    gains, changes = gains + trials.now("soft_db"), changes + shifts["soft_db"].changes
    soft = _by_level(inputs - _SOFT_UNDER_DB, gains, changes, limits["soft_db"])
    quieter = [point for point in soft if point.at < loud[0].at - _LEVEL_STEP_DB / 2] if loud else []
    return SignalFigures(tuple(rows), tuple(response), (*quieter, *loud))
