"""Trials with playback against their baseline: is more echo left, or more of the resident's speech lost?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rig.signal.columns import TrialColumns
from rig.signal.findings import Finding, finding
from rig.signal.measures import PLAYBACK_MEASURES, PLAYBACK_TOLERANCES, Measures, has_playback
from rig.signal.shifts import Shift, find_shift, middle

# By measure: the finding's name, and its words from the direction, the size and the new value.
_FINDINGS = {
    "echo_dbfs": ("echo", "the echo that is left is {} {:.0f} dB, to {:.0f} dBFS"),
    "talk_db": ("double_talk", "during playback the resident's speech is {} {:.1f} dB"),
    "talk_lost_percent": ("double_talk", "speech lost during playback is {} {:.0f} points, to {:.0f}%"),
}


@dataclass(frozen=True)
class DoubleTalk:
    trials: TrialColumns
    shifts: Mapping[str, Shift]  # empty if no clip has playback

    def findings(self) -> Iterator[Finding]:
        for name, shift in self.shifts.items():
            if shift.exceeded:
                (fault, words), change = _FINDINGS[name], shift.change or 0
                now = middle(self.trials.now(name)[shift.beyond])
                detail = words.format("up" if change > 0 else "down", abs(change), now)
                yield finding(self.trials, fault, detail, shift.beyond)


def compare_double_talk(
    baseline: Mapping[str, Measures],
    candidate: Mapping[str, Sequence[Measures]],
    tolerances: Mapping[str, float],
    *,
    room: bool,
) -> DoubleTalk:
    trials = TrialColumns({c: known for c, known in baseline.items() if has_playback(known)}, candidate, room)
    limits = {**PLAYBACK_TOLERANCES, **tolerances}
    shifts = {
        each.name: find_shift(trials, each, limits[each.name], trials.changes(each.name))
        for each in (PLAYBACK_MEASURES if trials.clips else ())
    }
    return DoubleTalk(trials, shifts)


def describe(trials: Sequence[Measures]) -> str:
    """Of trials with one kind of playback."""
    echo, talk, lost = (np.median([each[name] or 0 for each in trials]) for name in PLAYBACK_TOLERANCES)
    return (
        f"the echo that is left is at {echo:.0f} dBFS, the resident's speech has a gain of {talk:+z.1f} dB, "
        f"and {lost:.0f}% of it is lost"
    )
