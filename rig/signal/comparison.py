"""A candidate's measures against the baseline's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rig.signal.causes import Finding, explain_shifts
from rig.signal.measures import DEFAULT_TOLERANCES, GATED, Measures
from rig.signal.shifts import TrialColumns, find_shift
from rig.signal.unusable import explain_unmeasured, explain_unusable, find_unusable


@dataclass(frozen=True)
class Comparison:
    changes: Measures  # how far each gated measure moved
    findings: tuple[Finding, ...]  # the gate fails if there are any


def compare(
    baseline: Mapping[str, Measures],
    candidate: Mapping[str, Sequence[Measures]],
    tolerances: Mapping[str, float] = DEFAULT_TOLERANCES,
) -> Comparison:
    """Compare the clips that both have. `candidate` lists clips and trials in the order of capture.

    `tolerances` may name only those that differ from the defaults.
    """
    limits = {**DEFAULT_TOLERANCES, **tolerances}
    trials = TrialColumns(baseline, candidate)
    unusable = find_unusable(trials, limits["swapped_percent"])
    usable = ~(unusable.swapped | unusable.silent)
    shifts = {
        name: find_shift(trials, measure, limits[name], usable | (name == "swapped_percent"))
        for name, measure in GATED.items()
    }
    changes = {name: shift.change for name, shift in shifts.items()}
    causes = explain_shifts(trials, shifts)
    findings = explain_unusable(trials, unusable, causes)
    return Comparison(changes, tuple(findings or explain_unmeasured(trials)))
