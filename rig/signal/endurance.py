"""What the unbroken sequence shows: a path that works at first, and then does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.signal.comparison import SignalChanges, compare
from rig.signal.findings import Finding
from rig.signal.measures import DEFAULT_TOLERANCES, Measures

PREFIX = "in the unbroken sequence, "
_WORN_OUT_DB = 20  # no AGC has this much less gain for the same speech once it has settled
_DRIFT_DB = 3  # twice the tolerance on level, since it is the difference of two


def worn_out(steps: Mapping[str, Sequence[Measures]]) -> Finding | None:
    """With no baseline to go by. The first step and the last are the same speech."""
    for first, last in zip(steps.get("first", ()), steps.get("last", ()), strict=False):
        began_db, ended_db = first.get("level_db"), last.get("level_db")
        if began_db is None or first.get("match_db") is None:
            continue
        if ended_db is None:
            return Finding("once_per_boot", f"{PREFIX}the first stream has sound and the last has none", ())
        if began_db - ended_db > _WORN_OUT_DB:
            return Finding(
                "decay", f"{PREFIX}the last stream is {began_db - ended_db:.0f} dB under the first", ()
            )
    for long in steps.get("long", ()):
        if (fade_db := long.get("fade_db") or 0) < -_WORN_OUT_DB:
            return Finding("decay", f"{PREFIX}the gain falls by {-fade_db:.0f} dB within a long stream", ())
    return None


def compare_steps(
    baseline: Mapping[str, Measures],
    steps: Mapping[str, Sequence[Measures]],
    tolerances: Mapping[str, float],
    *,
    room: bool,
) -> SignalChanges:
    """Each playing of the sequence alone, and the worst of them. Shards each play the very same one."""
    playings = (
        {name: own[number : number + 1] for name, own in steps.items()}
        for number in range(max(map(len, steps.values()), default=1))
    )
    found = (compare(baseline, each, tolerances, room=room, steps=True) for each in playings)
    return max(found, key=lambda each: (each.broken, each.blocks))


def drifts(steps: SignalChanges) -> bool:
    """Whether the gain has changed over time, and not by the same amount throughout."""
    moved_db = dict(zip(steps.trials.clips, steps.shifts["level_db"].changes, strict=True))
    apart_db = abs(moved_db.get("last", 0) - moved_db.get("first", 0))
    return bool(apart_db > _DRIFT_DB) or "long" in steps.trials.clips_of(steps.shifts["fade_db"].beyond)


def goes_beyond(steps: SignalChanges, trials: SignalChanges) -> bool:
    """Whether a step has changed in a way that no trial has, or by much more."""
    for name, shift in steps.shifts.items():
        if shift.exceeded:
            seen, slack = np.append(np.nan_to_num(trials.shifts[name].changes), 0), DEFAULT_TOLERANCES[name]
            moved = shift.changes[shift.beyond]
            if moved.min() < seen.min() - slack or moved.max() > seen.max() + slack:
                return True
    return False


def of_sequence(found: Finding) -> Finding:
    """One that was made as if the steps were clips."""
    return replace(found, detail=PREFIX + found.detail.replace(" trials", " streams"), clips=())


def late_findings(steps: SignalChanges, known: Sequence[Finding]) -> list[Finding]:
    """What only the sequence shows. `known` are the findings of the trials."""
    found = []
    for each in steps.findings:
        fell = each.fault == "level" and (steps.changes["level_db"] or 0) < 0
        late = fell and "last" in each.clips and "first" not in each.clips
        where = f"step {each.clips[0]}" if len(each.clips) == 1 else f"steps {', '.join(each.clips)}"
        named = replace(each, fault="decay" if late else each.fault, detail=f"{each.detail} ({where})")
        found.append(of_sequence(named))
    if known:  # any fault upsets this other speech in other ways, so only another defect is news
        found = [
            each for each in found if each.at_s is not None and each.fault not in {k.fault for k in known}
        ]
    return found
