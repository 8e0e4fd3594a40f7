"""Defects that a path has, whatever else it does to the sound, and that nobody has accepted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rig.signal import wiring
from rig.signal.comparison import compare
from rig.signal.findings import Finding
from rig.signal.measures import DEFECTS, Measures
from rig.signal.naming import name_causes
from rig.signal.summary import most_key, share_key, spread_key

NAMES = sorted({*DEFECTS.values(), "static", "frozen", *wiring.FAULTS})
# Every finding that is more than a change.
BROKEN = frozenset(
    {*NAMES, "cut_start", "cut_end", "sample_rate", "constant", "mute", "decay", "once_per_boot"}
)


def _defects_of(summary: Measures) -> Measures:
    """Its defect measures alone. One that it could not take counts as absent."""
    kept: Measures = {}
    for name in DEFECTS:
        kept |= {key: summary.get(key) or 0 for key in (name, spread_key(name))}
        kept |= {key: summary.get(key) for key in (most_key(name), share_key(name))}
    return kept


def new_defects(
    known: Mapping[str, Measures],
    candidate: Mapping[str, Sequence[Measures]],
    tolerances: Mapping[str, float],
    *,
    room: bool,
) -> list[Finding]:
    """`known` is a baseline, by clip. It may be empty, or of other clips. A defect that has grown is new."""
    before = {clip: _defects_of(known.get(clip, {})) for clip in (*known, *candidate)}
    # That a defect cannot be measured in a trial is for the whole comparison to judge.
    now = {
        clip: [trial | {name: trial.get(name) or 0 for name in DEFECTS} for trial in trials]
        for clip, trials in candidate.items()
    }
    found = compare(before, now, tolerances, room=room)
    named = {each.fault: each for each in found.findings if each.fault == DEFECTS["swapped_percent"]}
    # Each is named alone, so that accepting one never lets another in as its side effect.
    for name in (name for name in DEFECTS if found.shifts[name].exceeded):
        alone = {n: replace(shift, beyond=shift.beyond & (n == name)) for n, shift in found.shifts.items()}
        for each in name_causes(found.trials, alone):
            named.setdefault(each.fault, each)
    return list(named.values())
