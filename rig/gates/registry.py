"""Every kind of gate. The standing ones come first, in the order in which reports show them."""

from pkgutil import resolve_name
from typing import get_args

from rig.gates.gate import Gate, Traits

_CLASSES: tuple[type[Gate], ...] = tuple(
    resolve_name(f"rig.gates.{name}")
    for name in (
        "device:DeviceGate",
        "help_phrase:HelpPhraseGate",
        "false_help:FalseHelpGate",
        "quorum:QuorumGate",
        "signal:SignalGate",
        "hearing:HearingGate",
        "relative:RelativeGate",
        "frame_time:FrameTimeGate",
        "margin:MarginGate",
        "ceiling:CeilingGate",
        "no_new_failures:NoNewFailuresGate",
        "must_pass:MustPassGate",
        "latency:LatencyGate",
        "alert:AlertGate",
        "event:EventGate",
        "heap:HeapGate",
        "asr_ifr:AsrIfrGate",
    )
)
KINDS = {get_args(each.model_fields["kind"].annotation)[0]: each for each in _CLASSES}


def traits_of(kind: str) -> Traits:
    """A soak's or a qualification's verdict is shown as a gate too, and has no traits."""
    return KINDS.get(kind, Gate).TRAITS
