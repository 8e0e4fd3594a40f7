"""Where in one capture the findings lie, so that a picture shows what the diagnosis says and nothing else."""

from collections.abc import Iterable
from typing import NamedTuple

from rig.audio.samples import RATE_HZ, Samples
from rig.signal.examination import damage_spans

# By finding: the labels of `damage_spans` that show it. Any other finding is about the whole clip.
_SHOWN_BY = {
    "dropout": ("dropout",),
    "stuck": ("stuck",),
    "lost": ("lost",),
    "repeated": ("repeated",),
    "frozen": ("repeated",),
    "overflow": ("wrap",),
    "clicks": ("click",),
    "static": ("click",),
    "pop": ("pop",),
    "clipping": ("clipped",),
    "swapped_bytes": ("swapped",),
    "swapped_samples": ("reordered",),
    "doubled_samples": ("doubled",),
    "cut_start": ("cut",),
    "cut_end": ("cut",),
    "gated": ("gated", "dropout", "cut"),  # last, since it takes only what no other finding does
}


class Mark(NamedTuple):
    start_s: float
    end_s: float
    fault: str


def marks(faults: Iterable[str], stimulus: Samples, capture: Samples) -> list[Mark]:
    """`faults` are the names of the findings in this clip."""
    wanted = set(faults)
    if not (placed := [fault for fault in _SHOWN_BY if fault in wanted]):
        return []
    found = []
    for start_s, end_s, label in damage_spans(stimulus, capture):
        other_end = "cut_end" if start_s + end_s < len(capture) / RATE_HZ else "cut_start"
        shown = (fault for fault in placed if label in _SHOWN_BY[fault] and fault != other_end)
        if fault := next(shown, None):
            found.append(Mark(start_s, end_s, fault))
    return found
