"""The smallest change in level that a comparison would see, given the scatter of its baseline."""

from itertools import islice

import numpy as np

from rig.signal.columns import TrialColumns
from rig.signal.frames import Flags
from rig.signal.measures import GATED
from rig.signal.shifts import find_shift
from rig.signal.summary import spread_key

REPEATS, MISSES_ALLOWED = 40, 4
_STEPS_DB = np.concatenate([np.arange(0, 2, 0.1), np.arange(2, 6, 0.5), np.arange(6, 60, 2)])
_BASELINE_ERROR = 0.55  # of the median of five, in standard deviations


def smallest_level_change(trials: TrialColumns, tolerance: float, among: Flags | None = None) -> float | None:
    """A loss of over this many dB, in all trials or only `among` some, blocks nine times in ten.

    It puts made-up changes, which scatter as each clip did in the baseline, to the gate's own decision.
    """
    rng, count = np.random.default_rng(0), len(trials.clip_of)
    spread = np.nan_to_num(trials.before(spread_key("level_db"))) + 0 * trials.changes("level_db")
    of_clip = rng.normal(0, _BASELINE_ERROR, (REPEATS, len(trials.clips)))[:, trials.clip_of]
    scatters = spread * (rng.normal(size=(REPEATS, count)) + of_clip)
    for step in _STEPS_DB:
        loss = (tolerance + step + 0.01) * (np.ones(count) if among is None else among)
        shifts = (find_shift(trials, GATED["level_db"], tolerance, each - loss) for each in scatters)
        misses = (shift for shift in shifts if not shift.exceeded)
        if next(islice(misses, MISSES_ALLOWED, None), None) is None:
            return round(tolerance + float(step), 2)
    return None
