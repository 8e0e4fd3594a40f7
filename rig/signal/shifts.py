"""Whether a measure has moved: over the whole suite, on some clips, or in single trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rig.signal.measures import Measure, Measures
from rig.signal.summary import spread_key

Values = NDArray[np.float64]  # one per trial; NaN where it could not be taken
Flags = NDArray[np.bool_]

# Standard deviations of the baseline's own scatter that are allowed on top of the tolerance. Household
# noise has long tails and five repetitions give a rough estimate, so one trial alone must be far out.
_SUITE_SIGMAS = 3.0
_CLIP_SIGMAS = 6.0
_TRIAL_SIGMAS = 10.0
_UNSTEADY_DB = 3.0
# Five quiet trials say nothing of the plate that is dropped during a sixth.
_PASSING_SOUND_DB = 10.0
_ROOM_DISTORTION_DB = -12.0  # a path that explains less of its capture than this has a room in it


class TrialColumns:
    """A candidate's trials as columns, each beside the baseline of its clip."""

    def __init__(self, baseline: Mapping[str, Measures], candidate: Mapping[str, Sequence[Measures]]) -> None:
        self.clips = [clip for clip, own in candidate.items() if own and clip in baseline]
        self._baselines = [baseline[clip] for clip in self.clips]
        self._rows = [row for clip in self.clips for row in candidate[clip]]
        counts = [len(candidate[clip]) for clip in self.clips]
        self.clip_of = np.repeat(np.arange(len(counts)), counts)
        self.repetition_of = np.array([index for count in counts for index in range(count)], int)

    def now(self, name: str) -> Values:
        return np.array([row.get(name) for row in self._rows], float)

    def before(self, name: str) -> Values:
        return np.array([summary.get(name) for summary in self._baselines], float)[self.clip_of]

    def clips_of(self, which: Flags) -> tuple[str, ...]:
        return tuple(self.clips[index] for index in np.unique(self.clip_of[which]))


@dataclass(frozen=True)
class Shift:
    changes: Values
    beyond: Flags  # the trials that exceed the tolerance

    @property
    def exceeded(self) -> bool:
        return bool(self.beyond.any())

    @property
    def change(self) -> float | None:
        """The median change of the trials that exceed the tolerance, or of all if none does."""
        values = self.changes[self.beyond if self.exceeded else ~np.isnan(self.changes)]
        # A change that some trial really had: the mean of a rise and a fall would read as none.
        return float(np.sort(values)[len(values) // 2]) if len(values) else None


def find_shift(trials: TrialColumns, measure: Measure, tolerance: float, usable: Flags) -> Shift:
    moved = (trials.now(measure.name) - trials.before(measure.name)).round(6)
    changes: Values = np.where(usable, moved, np.nan)
    taken = ~np.isnan(changes)
    beyond = np.zeros(len(changes), bool)
    if not taken.any():
        return Shift(changes, beyond)
    clip_of = trials.clip_of[taken]
    own = np.nan_to_num(trials.before(spread_key(measure.name)))[taken]
    # A clip's five trials can agree by luck, so none is trusted to be steadier than most of the suite.
    spread = np.maximum(own, np.quantile(own, 0.75))
    repetitions = np.bincount(clip_of)[clip_of]
    clips = len(np.unique(clip_of))
    suite_error = float(np.median(spread)) * np.sqrt(1 / len(clip_of) + 0.3 / clips)
    # A clip on the very threshold of a product's noise gate comes back at any level and any tone.
    unsteady = (trials.before(spread_key("level_db"))[taken] > _UNSTEADY_DB) & (measure.unit == "dB")
    in_room = ~(trials.before("distortion_db")[taken] < _ROOM_DISTORTION_DB)

    for direction in (1, -1) if measure.either_way else (1,):
        excess = direction * changes[taken] - tolerance
        passing = _PASSING_SOUND_DB * (in_room & (measure.ambient and direction > 0))
        over = excess > np.maximum(_TRIAL_SIGMAS * spread, passing)
        over |= (repetitions > 2) & (_clip_medians(excess, clip_of) > _CLIP_SIGMAS * spread)
        over &= ~unsteady
        if clips > 1 or not unsteady.any():
            by_chance = _SUITE_SIGMAS * suite_error * (1 + 2 / clips)
            over |= np.median(excess) > max(by_chance, passing.max() if len(excess) <= 2 else 0)
        beyond[taken] |= over & (excess > 0)
    return Shift(changes, beyond)


def _clip_medians(values: Values, clip_of: NDArray[np.intp]) -> Values:
    """For each trial, the lower median of its clip. TrialColumns are grouped by clip."""
    counts = np.bincount(clip_of)
    middles = np.cumsum(counts) - counts + (counts - 1) // 2
    medians: Values = values[np.lexsort((values, clip_of))][middles[clip_of]]
    return medians
