"""The interface of a path, and the path that has no device in it."""

from typing import Protocol

from rig.capture import Capture, Stimulus


class AudioPath(Protocol):
    def capture(self, stimulus: Stimulus) -> Capture:
        """The capture may be unfinished. Raises RigError when no further trial can be made either."""


class DirectPath:
    """The control: the recogniser gets the stimulus itself."""

    def capture(self, stimulus: Stimulus) -> Capture:
        return Capture("captured", stimulus.samples)
