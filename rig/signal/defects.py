"""Defects that a path has, whatever else it does to the sound, and that nobody has accepted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from rig.signal import wiring
from rig.signal.comparison import compare
from rig.signal.findings import Finding
from rig.signal.measures import DEFAULT_TOLERANCES, DEFECTS, Measures
from rig.signal.naming import name_causes
from rig.signal.summary import most_key, share_key, spread_key

NAMES = sorted({*DEFECTS.values(), "static", "frozen", *wiring.FAULTS})
# Every finding that is more than a change.
BROKEN = frozenset(
    {*NAMES, "cut_start", "cut_end", "sample_rate", "constant", "mute", "decay", "once_per_boot"}
)


def _defects_of(summary: Measures) -> Measures:
    """An older baseline did not keep the largest of each defect, so its median and scatter stand in."""
    kept: Measures = {}
    for name in DEFECTS:
        usual, spread = summary.get(name) or 0, summary.get(spread_key(name)) or 0
        shown = usual + 3 * spread if usual + 3 * spread > DEFAULT_TOLERANCES[name] else None
        kept |= {name: usual, spread_key(name): spread, most_key(name): summary.get(most_key(name), shown)}
        kept[share_key(name)] = summary.get(share_key(name))
    return kept


def largest_accepted(known: Iterable[Measures]) -> dict[str, float]:
    """By measure: the most of each defect that a baseline has in any trial."""
    largest: dict[str, float] = {}
    for summary in map(_defects_of, known):
        for name in DEFECTS:
            if size := summary[most_key(name)]:
                largest[name] = max(size, largest.get(name, 0))
    return largest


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
