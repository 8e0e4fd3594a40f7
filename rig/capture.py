"""What every path takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from firmware_bridge.protocol import DeviceEvent
from rig.audio.samples import RATE_HZ, Samples, Wave, to_samples
from rig.records import AttemptStatus, Observation

ATTEMPTS = 3  # at a capture that comes out invalid


@dataclass(frozen=True)
class EventWatch:
    """Which of the device's events a trial listens for, and for how long after its speech."""

    labels: tuple[str, ...]
    listen_s: float


@dataclass(frozen=True)
class Stimulus:
    """Background noise is kept apart, so that a second loudspeaker can play it."""

    speech: Wave
    noise: Wave | None = None
    calls_for_help: bool = False
    before: Wave = field(default_factory=lambda: np.zeros(0))  # played first, and cut from the capture
    tail_samples: int = 0  # of `speech`, after the recording has fallen silent
    head_samples: int = 0  # of `speech`, before the recording begins
    watch: EventWatch | None = None

    def further_samples(self, lag_s: float) -> int:
        """How much longer than its usual `lag_s` a path has to listen, for the device's events."""
        wanted_s = self.watch.listen_s if self.watch else 0
        return max(round((wanted_s - lag_s) * RATE_HZ) - self.tail_samples, 0)

    @property
    def samples(self) -> Samples:
        return to_samples(self.speech if self.noise is None else self.speech + self.noise)


@dataclass(frozen=True)
class Capture(Observation):
    status: AttemptStatus
    samples: Samples | None = None
    problem: str | None = None
    spoken_at: float | None = None  # time.monotonic() when the device had been given all but the tail
    reported: Sequence[DeviceEvent] | None = None  # None from a device that cannot report any
