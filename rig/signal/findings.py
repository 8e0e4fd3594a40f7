"""What a comparison tells its reader."""

from dataclasses import dataclass, replace

import numpy as np

from rig.signal.columns import TrialColumns
from rig.signal.frames import Flags
from rig.signal.measures import COMPARED
from rig.signal.shifts import Shift, middle

UNNAMED = "changed"  # in place of a fault's name, when no cause accounts for what moved


@dataclass(frozen=True)
class Finding:
    fault: str
    detail: str
    clips: tuple[str, ...]
    at_s: float | None = None  # of a defect: where it first comes, in a capture of the first of `clips`


def finding(
    trials: TrialColumns, fault: str, detail: str, which: Flags, at_s: float | None = None
) -> Finding:
    detail += "" if which.all() else f", in {np.count_nonzero(which)} of {len(which)} trials"
    return Finding(fault, detail, trials.clips_of(which), at_s)


def with_time(found: Finding) -> Finding:
    if found.at_s is None:
        return found
    where = f" of {found.clips[0]}" if found.clips else ""
    return replace(found, detail=f"{found.detail}, first at {found.at_s:.2f} s{where}")


def what_moved(name: str, shift: Shift, which: Flags) -> str:
    change, unit = middle(shift.changes[which]) or 0, COMPARED[name].unit.removesuffix("FS")
    size = f"{abs(change):.3g}{'' if unit.startswith('%') else ' '}{unit}"
    said = (
        f"{name} {'up' if change > 0 else 'down'} {size} in {np.count_nonzero(which)} of {len(which)} trials"
    )
    return f"{like} ({said})" if (like := COMPARED[name].like) and change > 0 else said
