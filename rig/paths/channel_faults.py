"""Faults of a firmware's input channels. They act on the audio just before it is injected."""

from collections.abc import Callable

import numpy as np

from firmware_bridge.faults import CHANNEL_FAULTS, Fault
from rig.audio.samples import RATE_HZ, Samples


def why_not(fault: Fault, roles: str) -> str | None:
    """Why firmware with these injected channels cannot have it."""
    if fault.name != "dead_microphone" and "R" not in roles:
        return "declares no echo reference"
    if CHANNEL_FAULTS[fault.name].unit == "number" and int(fault.size) > roles.count("M"):
        return f"declares no microphone {int(fault.size)}"
    return None


def with_fault(channels: Samples, roles: str, fault: Fault) -> Samples:
    microphones, echo_reference = [at for at, role in enumerate(roles) if role == "M"], roles.find("R")
    changed = channels.copy()
    if fault.name == "dead_microphone":
        changed[:, microphones[int(fault.size) - 1]] = 0
    elif fault.name == "swapped_reference":
        both = [echo_reference, microphones[int(fault.size) - 1]]
        changed[:, both] = channels[:, both[::-1]]
    elif fault.name == "late_reference":
        late = np.pad(channels[:, echo_reference], (round(fault.size * RATE_HZ / 1000), 0))
        changed[:, echo_reference] = late[: len(channels)]
    else:
        changed[:, echo_reference] = 0
    return changed


def at_microphones(channels: Samples, roles: str, damaged: Callable[[Samples], Samples]) -> Samples:
    """The echo reference shares their bus, so it has a fault too if that moves audio in time."""
    columns = [damaged(own) if role == "M" else own for role, own in zip(roles, channels.T, strict=True)]
    length = len(columns[roles.index("M")])
    if length != len(channels):
        columns = [own if role == "M" else damaged(own) for role, own in zip(roles, columns, strict=True)]
    return np.stack([np.pad(own, (0, length))[:length] for own in columns], axis=1)
