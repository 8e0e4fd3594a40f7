"""A candidate's measures against the baseline's: first whether anything moved, and only then why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rig.signal.columns import TrialColumns
from rig.signal.double_talk import DoubleTalk, compare_double_talk
from rig.signal.findings import Finding, what_moved
from rig.signal.measures import DEFAULT_TOLERANCES, DEFECTS, GATED, Measures
from rig.signal.naming import name_causes
from rig.signal.shifts import Shift, find_shift
from rig.signal.unusable import Unusable, explain_unmeasured, explain_unusable, find_unusable

_MISSING = ("cut_start_ms", "cut_end_ms", "rate_ppm")


@dataclass(frozen=True)
class SignalChanges:
    trials: TrialColumns
    shifts: Mapping[str, Shift]
    unusable: Unusable
    double_talk: DoubleTalk

    @property
    def all_shifts(self) -> dict[str, Shift]:
        return {**self.shifts, **self.double_talk.shifts}

    @property
    def blocks(self) -> bool:
        return self.unusable.any() or any(shift.exceeded for shift in self.all_shifts.values())

    @property
    def broken(self) -> bool:
        """Whether audio is damaged or missing, and has not merely changed."""
        return self.unusable.any() or any(self.shifts[name].exceeded for name in (*DEFECTS, *_MISSING))

    @property
    def changes(self) -> Measures:
        """How far each gated measure moved."""
        return {name: shift.change for name, shift in self.all_shifts.items()}

    @property
    def moved(self) -> list[str]:
        """Each measure that moved, in plain words, whatever the cause."""
        return [
            what_moved(name, shift, shift.beyond) for name, shift in self.all_shifts.items() if shift.exceeded
        ]

    def lessened(self, tolerances: Mapping[str, float]) -> list[str]:
        """Each measure that only a rise can fail, and that has fallen as far, in plain words."""
        found, limits = [], {**DEFAULT_TOLERANCES, **tolerances}
        for name, shift in self.shifts.items():
            if not (GATED[name].either_way or GATED[name].defect):
                fall = find_shift(self.trials, GATED[name], limits[name], -shift.changes)
                found += [what_moved(name, shift, fall.beyond)] if fall.exceeded else []
        return found

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """There is at least one if it blocks, and none if not."""
        findings = explain_unusable(self.trials, self.unusable, name_causes(self.trials, self.shifts))
        return (*(findings or explain_unmeasured(self.trials, self.unusable)), *self.double_talk.findings())


def compare(
    baseline: Mapping[str, Measures],
    candidate: Mapping[str, Sequence[Measures]],
    tolerances: Mapping[str, float] = DEFAULT_TOLERANCES,
    *,
    room: bool = False,
    steps: bool = False,
) -> SignalChanges:
    """Compare the clips that both have. `candidate` lists clips and trials in the order of capture.

    Give all of the baseline's clips: together they show how much the path scatters. `tolerances` may name
    only those that differ from the defaults. TrialColumns explains the last two.
    """
    limits = {**DEFAULT_TOLERANCES, **tolerances}
    trials = TrialColumns(baseline, candidate, room, steps)
    unusable = find_unusable(trials, limits["swapped_percent"])
    usable = ~(unusable.swapped | unusable.silent)
    shifts = {
        name: find_shift(
            trials,
            measure,
            limits[name],
            np.where(usable | (name == "swapped_percent"), trials.changes(name), np.nan),
        )
        for name, measure in GATED.items()
    }
    return SignalChanges(
        trials, shifts, unusable, compare_double_talk(baseline, candidate, tolerances, room=room)
    )
