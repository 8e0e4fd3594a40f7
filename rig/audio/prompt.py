"""What a device can be made to play while a resident speaks."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from rig.audio.noise import Noise
from rig.audio.samples import Wave
from rig.audio.wordless import SOUNDS

FILE = Path(__file__).with_suffix(".flac")  # frozen: baselines are made from it
TEXT = "To call a nurse, say I need help."  # in synthetic speech


@cache
def _recording() -> Wave:
    wave: Wave = soundfile.read(FILE)[0]
    return wave


def prompt(length: int, rng: np.random.Generator) -> Wave:
    """Again and again, from a random place."""
    return np.resize(np.roll(_recording(), int(rng.integers(len(_recording())))), length)


PLAYBACKS: dict[str, Noise] = {"prompt": prompt, **SOUNDS}
