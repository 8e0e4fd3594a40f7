"""Whether a measure has moved: over many clips, in one clip, or in a single trial. This decides the gate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rig.signal.columns import TrialColumns, Values
from rig.signal.frames import Flags
from rig.signal.measures import DEFAULT_TOLERANCES, Measure
from rig.signal.summary import most_key, share_key, spread_key

# Standard deviations of the baseline's own scatter that are allowed on top of the tolerance. Household
# noise has long tails and five repetitions give a rough estimate, so one trial alone must be far out.
_GROUP_SIGMAS = 3.0
_CLIP_SIGMAS = 6.0
_TRIAL_SIGMAS = 10.0
_PART_OF_GROUP = 0.25  # of its trials, that are enough if each is _GROUP_SIGMAS out
_UNSTEADY_DB = 3.0
# Five quiet trials say nothing of the plate that is dropped during a sixth.
_PASSING_SOUND_DB = 10.0
_ROOM_DISTORTION_DB = -12.0  # a path that explains less of its capture than this may have a room in it
# An adaptive path makes choices, such as where speech begins. Now and then one falls the other way, and the
# trial lands far from all five of the baseline's. So it takes several to agree, or one that is further still.
_SEVERAL = 4
_OTHER_CHOICE, _OTHER_CHOICE_TOLERANCES = 12.0, 5
# Pauses that a suppressor leaves this faint are a step or two high. In some trials they round to silence.
_NEAR_ROUNDING_DBFS = -80.0
_LONGEST_PAUSE_MS = 1_000.0  # at an end: a stimulus's padding, and the recording's own
ACCEPTED_TIMES = 2  # an accepted defect may be this many times the largest that the baseline saw
_MORE_OFTEN_SIGMAS = 4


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
        return middle(self.changes[self.beyond if self.exceeded else ~np.isnan(self.changes)])


def middle(values: Values) -> float | None:
    """A value that some trial really had: the mean of a rise and a fall would read as none."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else None


def find_shift(trials: TrialColumns, measure: Measure, tolerance: float, changes: Values) -> Shift:
    """`changes` is NaN for the trials that are no evidence."""
    taken, beyond = ~np.isnan(changes), np.zeros(len(changes), bool)
    if not taken.any():
        return Shift(changes, beyond)
    for direction in (1, -1) if measure.either_way else (1,):
        excess = direction * changes - tolerance
        if not (excess > 0).any():  # as for most measures of most runs. Only such a trial can be beyond
            continue
        spread, passing = _spread(trials, measure, taken), _passing_sound(trials, measure, direction)
        # A clip on the very threshold of a product's noise gate comes back at any level and any tone.
        steady = ~(trials.before(spread_key("level_db")) > _UNSTEADY_DB) | (measure.unit != "dB")
        over = excess > np.maximum(
            _TRIAL_SIGMAS * spread, np.maximum(passing, _rare(trials, measure, tolerance))
        )
        if not (measure.defect and measure.ambient and trials.room):
            over |= _in_its_clip(trials, measure, excess - _CLIP_SIGMAS * spread)
        over &= steady
        for group in (taken, *(taken & each for each in trials.by_loudness.values())):
            if over[group].all():  # a group can only add to them
                continue
            clips = len(np.unique(trials.clip_of[group]))
            may_be_few = not (trials.adaptive or trials.steps) and np.array_equal(group, taken)
            if clips >= _SEVERAL or (may_be_few and (clips > 1 or steady[group].all())):
                over[group] |= _in_group(trials, measure, group, excess, spread, passing)
        beyond |= over & (excess > 0)
    if measure.defect:
        beyond |= _more_often(trials, measure, tolerance, taken)
    return Shift(changes, beyond)


def _spread(trials: TrialColumns, measure: Measure, taken: Flags) -> Values:
    """A clip's five trials can agree by luck, so none is trusted to be steadier than most of the others."""
    own = np.nan_to_num(trials.before(spread_key(measure.name)))
    if trials.steps:  # the quiet ones scatter most, and say nothing of the others
        for group in trials.by_loudness.values():
            own[group] = np.maximum(own[group], own[group].mean())
        return own
    others = trials.in_like_clips(spread_key(measure.name)) if trials.adaptive else own[taken]
    spread: Values = np.maximum(own, np.quantile(others, 0.75))
    return spread


def _passing_sound(trials: TrialColumns, measure: Measure, direction: int) -> Values:
    """How far a sound in the room can move one trial."""
    if (measure.defect or measure.all_or_none) and measure.ambient and trials.room:
        return np.full(len(trials.clip_of), np.inf)
    if measure.defect:
        return np.zeros(len(trials.clip_of))
    in_room = ~(trials.before("distortion_db") < _ROOM_DISTORTION_DB) & (trials.room or not trials.steps)
    either = measure.optional  # these are one part of a clip against another, and the sound may be in either
    return np.where(in_room & measure.ambient & (direction > 0 or either), _PASSING_SOUND_DB, 0)


def _rare(trials: TrialColumns, measure: Measure, tolerance: float) -> Values | float:
    """How far a trial may go for a reason that five repetitions of its clip need not have shown."""
    if measure.defect:
        return ACCEPTED_TIMES * float(trials.in_whole_baseline(most_key(measure.name)).max())
    other_choice = max(_OTHER_CHOICE, _OTHER_CHOICE_TOLERANCES * tolerance) * measure.adapts
    chooses: Flags | bool = trials.adaptive
    if trials.steps:
        # In clean, unbroken speech a choice matters only where it is quiet, and not to its level.
        chooses = trials.by_loudness.get("quiet", False) & (measure.name != "level_db")
    rounds = measure.from_rounding and trials.before("noise_dbfs") < _NEAR_ROUNDING_DBFS
    if measure.name == "cut_start_ms":  # a suppressor may fade the last word out, but the first has to come
        gated = trials.now("gated_percent") - trials.before("gated_percent")
        rounds = rounds & ~(gated > DEFAULT_TOLERANCES["gated_percent"])
    return np.where(rounds, _LONGEST_PAUSE_MS if measure.unit == "ms" else np.inf, other_choice * chooses)


def _in_its_clip(trials: TrialColumns, measure: Measure, excess: Values) -> Flags:
    """Whether the trial's clip is over: most of three, or on an adaptive path all of four."""
    made = np.bincount(trials.clip_of, ~np.isnan(excess))
    over = np.bincount(trials.clip_of, excess > (_rare(trials, measure, 0) if measure.defect else 0))
    wholly = trials.adaptive and measure.adapts
    clips: NDArray[np.bool_] = (
        (made >= _SEVERAL) & (over == made) if wholly else (made > 2) & (over > made / 2)
    )
    return clips[trials.clip_of]


def _in_group(
    trials: TrialColumns, measure: Measure, group: Flags, excess: Values, spread: Values, passing: Values
) -> Flags:
    """For each of its trials: whether the middle of the group is over, or a good part of it is well over."""
    excess, spread, clip_of = excess[group], spread[group], trials.clip_of[group]
    clips = len(np.unique(clip_of))
    error = float(np.median(spread)) * np.sqrt(1 / len(excess) + 0.3 / clips)
    by_chance = max(_GROUP_SIGMAS * error * (1 + 2 / clips), passing[group].max() if len(excess) <= 2 else 0)
    if np.quantile(excess, 0.5, method="lower" if trials.adaptive else "linear") > by_chance:
        return np.ones(len(excess), bool)
    well_over: Flags = excess > np.maximum(_GROUP_SIGMAS * spread, passing[group] * trials.room)
    enough = well_over.mean() >= _PART_OF_GROUP and len(np.unique(clip_of[well_over])) >= _SEVERAL
    return well_over & (enough and trials.adaptive and not measure.defect)


def _more_often(trials: TrialColumns, measure: Measure, tolerance: float, taken: Flags) -> Flags:
    """The trials with an accepted defect, if it has become more common than chance allows."""
    overall = float(trials.in_whole_baseline(share_key(measure.name)).mean())
    chances = np.maximum(np.nan_to_num(trials.before(share_key(measure.name))), overall)[taken]
    found: Flags = taken & (trials.now(measure.name) > tolerance)
    allowed = chances.sum() + _MORE_OFTEN_SIGMAS * (np.sqrt(np.sum(chances * (1 - chances))) + 0.5)
    return found & (overall > 0 and not (measure.ambient and trials.room) and found.sum() > allowed)
