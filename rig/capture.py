"""What every path takes and gives."""

from dataclasses import dataclass, field

import numpy as np

from rig.audio.samples import Samples, Wave, to_samples
from rig.records import AttemptStatus, Observation

ATTEMPTS = 3  # at a capture that comes out invalid


@dataclass(frozen=True)
class Stimulus:
    """Background noise is kept apart, so that a second loudspeaker can play it."""

    speech: Wave
    noise: Wave | None = None
    calls_for_help: bool = False
    before: Wave = field(default_factory=lambda: np.zeros(0))  # played first, and cut from the capture
    tail_samples: int = 0  # of `speech`, after the recording has fallen silent

    @property
    def samples(self) -> Samples:
        return to_samples(self.speech if self.noise is None else self.speech + self.noise)


@dataclass(frozen=True)
class Capture(Observation):
    status: AttemptStatus
    samples: Samples | None = None
    problem: str | None = None
    spoken_at: float | None = None  # time.monotonic() when the device had been given all but the tail
