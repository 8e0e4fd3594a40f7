"""What every path takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

import numpy as np

from firmware_bridge.protocol import DeviceEvent
from rig.audio.microphones import NOISE_DEGREES, TALKER_DEGREES
from rig.audio.samples import RATE_HZ, Samples, Wave, to_samples
from rig.privacy.text import Message
from rig.records import AttemptStatus, Observation

ATTEMPTS = 3  # at a capture that comes out invalid


class _HasStatus(Protocol):
    @property
    def status(self) -> AttemptStatus: ...


Made = TypeVar("Made", bound=_HasStatus)


def retried(attempt: Callable[[], Made]) -> Made:
    """The first that is not invalid, or else the last. A fault of the device's is never tried again."""
    for _ in range(ATTEMPTS):
        if (made := attempt()).status != "invalid":
            break
    return made


@dataclass(frozen=True)
class EventWatch:
    """Which of the device's events a trial listens for, and for how long after its speech."""

    labels: tuple[str, ...]
    listen_s: float


@dataclass(frozen=True)
class Playback:
    """What the device itself plays, from the start of a stimulus's `before` to the end of its `speech`."""

    name: str
    sound: Wave
    rt60_s: float | None = None  # of the room, if the condition has one
    reference: Wave | None = None  # what the reference channel gets, if not `sound`


@dataclass(frozen=True)
class Stimulus:
    """Its parts are kept apart, so that each can come from its own loudspeaker, or its own direction."""

    speech: Wave
    noise: Wave | None = None
    calls_for_help: bool = False
    before: Wave = field(default_factory=lambda: np.zeros(0))  # played first, and cut from the capture
    tail_samples: int = 0  # of `speech`, after the recording has fallen silent
    head_samples: int = 0  # of `speech`, before the recording begins
    watch: EventWatch | None = None
    playback: Playback | None = None
    # Works out the part of `speech` that comes from all round: hiss, and a room's tail. Mono needs none.
    diffuse: Callable[[], Wave] | None = None
    talker_degrees: float = TALKER_DEGREES
    noise_degrees: float = NOISE_DEGREES
    only_channel: int | None = None  # the one injected channel that gets `before` and `speech`

    def further_samples(self, lag_s: float) -> int:
        """How much longer than its usual `lag_s` a path has to listen, for the device's events."""
        wanted_s = self.watch.listen_s if self.watch else 0
        return max(round((wanted_s - lag_s) * RATE_HZ) - self.tail_samples, 0)

    @property
    def samples(self) -> Samples:
        """What a perfect device would give back, and so without its own playback."""
        return to_samples(self.speech if self.noise is None else self.speech + self.noise)


@dataclass(frozen=True)
class Capture(Observation):
    status: AttemptStatus
    samples: Samples | None = None
    problem: Message | None = None
    spoken_at: float | None = None  # time.monotonic() when the device had been given all but the tail
    reported: Sequence[DeviceEvent] | None = None  # None from a device that cannot report any
    # Work that needs no hardware, such as alignment, left for while the next stimulus plays. Until it is
    # done, the samples, events and loudspeaker's level are not final. It never changes the status.
    finishing: "Callable[[Capture], Capture] | None" = None

    def finished(self) -> "Capture":
        return self.finishing(replace(self, finishing=None)) if self.finishing else self
