"""Every built-in noise, with the two in which people talk."""

from pathlib import Path

import numpy as np

from rig.audio.noise import NOISE_LEVEL_DBFS, NOISES, Noise, clatter, stretch_of
from rig.audio.samples import Wave, gain, level_dbfs
from rig.audio.wordless import recording

PROGRAMME = Path(__file__).with_name("programme.flac")  # frozen: baselines are made from it
_TALKERS, _CLATTER_UNDER_DB = 6, 6


def television(length: int, rng: np.random.Generator) -> Wave:
    """From a random place in a programme of synthetic speech, in which nobody asks for help."""
    programme = recording(PROGRAMME)
    return stretch_of(programme, length, rng) * gain(NOISE_LEVEL_DBFS - level_dbfs(programme))


def day_room(length: int, rng: np.random.Generator) -> Wave:
    """Six people talk at once, over crockery."""
    voices: Wave = np.sum([television(length, rng) for _ in range(_TALKERS)], axis=0) / np.sqrt(_TALKERS)
    wave = voices + clatter(length, rng) * gain(-_CLATTER_UNDER_DB)
    return wave * gain(NOISE_LEVEL_DBFS - level_dbfs(wave))


BACKGROUNDS: dict[str, Noise] = {**NOISES, "television": television, "day_room": day_room}
