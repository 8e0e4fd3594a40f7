"""Defects that a path has, whatever else it does to the sound, and that nobody has accepted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import median

from rig.signal import wiring
from rig.signal.comparison import compare
from rig.signal.findings import UNNAMED, Finding
from rig.signal.measures import DEFAULT_TOLERANCES, DEFECTS, GATED, TRACES, Measures
from rig.signal.naming import name_causes
from rig.signal.summary import most_key, share_key, spread_key
from rig.signal.unusable import SCRAMBLED

NAMES = sorted({*DEFECTS.values(), "static", "frozen", SCRAMBLED, *wiring.FAULTS})
# Every finding that is more than a change.
BROKEN = frozenset(
    {*NAMES, "cut_start", "cut_end", "sample_rate", "constant", "mute", "decay", "once_per_boot"}
)
_OF_A_CLEAN_PATH = {"hum_dbfs": -70, "whine_dbfs": -70} | dict.fromkeys(
    (
        "silenced_percent",
        "gated_percent",
        "clipped_percent",
        *TRACES,
        "dc_percent",
        "unused_bits",
        "rate_ppm",
        "cut_start_ms",
        "cut_end_ms",
    ),
    0,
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
    named = {
        each.fault: each for each in found.findings if each.fault in (DEFECTS["swapped_percent"], SCRAMBLED)
    }
    # Each is named alone, so that accepting one never lets another in as its side effect.
    for name in (name for name in DEFECTS if found.shifts[name].exceeded):
        alone = {n: replace(shift, beyond=shift.beyond & (n == name)) for n, shift in found.shifts.items()}
        for each in name_causes(found.trials, alone):
            fault = DEFECTS[name] if each.fault == UNNAMED else each.fault  # a person accepts it by its name
            named.setdefault(fault, replace(each, fault=fault))
    return list(named.values())


def flaws(signals: Mapping[str, Measures]) -> Iterator[str]:
    """What is wrong with a baseline's audio, short of a defect. No later run will be blocked for it."""
    for name, clean in _OF_A_CLEAN_PATH.items():
        values = (each.get(name) for each in signals.values())
        measure, limit = GATED[name], DEFAULT_TOLERANCES[name]
        if beyond := [value for value in values if value is not None and abs(value - clean) > limit]:
            size = f"{median(beyond):.3g}{'' if measure.unit.startswith('%') else ' '}{measure.unit}"
            meaning = re.split("[;.] ", measure.meaning)[0]
            yield f"{name} is {size} in {len(beyond)} of {len(signals)} clips ({meaning})"
