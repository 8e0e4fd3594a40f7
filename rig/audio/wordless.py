"""Speech with no words in it. An AGC or a noise suppressor takes it for a talker, and it wakes no product."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from rig.audio.effects import faded
from rig.audio.noise import NOISE_LEVEL_DBFS, NOISES, Noise, music
from rig.audio.samples import RATE_HZ, Wave, gain

FILE = Path(__file__).with_suffix(".flac")  # frozen: baselines are made from it
ORDINARY_DBFS = -26.0  # its active level
_MUSIC_UNDER_DB = 12


@cache
def recording(file: Path) -> Wave:
    wave: Wave = soundfile.read(file)[0]
    return wave


def talk(seconds: float, dbfs: float = ORDINARY_DBFS, from_s: float = 0) -> Wave:
    """It starts again when it has run out. A negative `from_s` counts from its end."""
    places = np.arange(round(seconds * RATE_HZ)) + round(from_s * RATE_HZ)
    return faded(recording(FILE).take(places, mode="wrap")) * gain(dbfs - ORDINARY_DBFS)


def speech(length: int, rng: np.random.Generator) -> Wave:
    """As the noises are made, from a random place."""
    return talk(length / RATE_HZ, NOISE_LEVEL_DBFS, rng.uniform(0, len(recording(FILE)) / RATE_HZ))


def television(length: int, rng: np.random.Generator) -> Wave:
    return speech(length, rng) + music(length, rng) * gain(-_MUSIC_UNDER_DB)


SOUNDS: dict[str, Noise] = {"television": television, "speech": speech, **NOISES}  # that a clip can follow
