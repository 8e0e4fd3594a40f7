"""The interface of a path, and the path that has no device in it."""

from typing import Protocol

from rig.capture import Capture, Stimulus


class AudioPath(Protocol):
    def capture(self, stimulus: Stimulus) -> Capture:
        """The capture may be unfinished. Raises RigError when no further trial can be made either."""

    def close(self) -> None: ...


class DirectPath:
    """The control: the recogniser gets the stimulus itself."""

    def capture(self, stimulus: Stimulus) -> Capture:
        return Capture("captured", stimulus.samples)

    def close(self) -> None:
        """Nothing was opened."""
