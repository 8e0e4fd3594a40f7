"""What every path takes and gives."""

from dataclasses import dataclass

from rig.audio.samples import Samples, Wave, to_samples
from rig.records import AttemptStatus, Observation


@dataclass(frozen=True)
class Stimulus:
    """Background noise is kept apart, so that a second loudspeaker can play it."""

    speech: Wave
    noise: Wave | None = None
    calls_for_help: bool = False

    @property
    def samples(self) -> Samples:
        return to_samples(self.speech if self.noise is None else self.speech + self.noise)


@dataclass(frozen=True)
class Capture(Observation):
    status: AttemptStatus
    samples: Samples | None = None
    problem: str | None = None
