"""A step in the virtual device's DSP."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.int16]
NO_SAMPLES: Samples = np.zeros(0, np.int16)


class DeviceCrash(Exception):
    """Raised by a stage: the device prints the text on its console and reboots."""


class DeviceHang(Exception):
    """Raised by a stage: the device stops answering until it is reset."""


class Stage(Protocol):
    """Lives for one stream. Its output may lag, and may differ in length from its input."""

    def push(self, samples: Samples) -> Samples:
        """Take the next input, and return the output that is ready."""

    def finish(self) -> Samples:
        """The input has ended: return the rest."""
