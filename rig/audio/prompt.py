"""What a device can be made to play while a resident speaks."""

from pathlib import Path

import numpy as np

from rig.audio.noise import Noise
from rig.audio.samples import Wave
from rig.audio.wordless import SOUNDS, recording

FILE = Path(__file__).with_suffix(".flac")  # frozen: baselines are made from it
TEXT = "To call a nurse, say I need help."  # in synthetic speech


def prompt(length: int, rng: np.random.Generator) -> Wave:
    """Again and again, from a random place."""
    return np.resize(np.roll(recording(FILE), int(rng.integers(len(recording(FILE))))), length)


PLAYBACKS: dict[str, Noise] = {"prompt": prompt, **SOUNDS}
