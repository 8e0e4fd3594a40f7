"""A capture in outline, to tell whether two plays of one stimulus went through the same audio path."""

from collections.abc import Sequence
from itertools import zip_longest
from math import sqrt
from statistics import fmean

import numpy as np

from rig.audio.samples import RATE_HZ, Samples, to_wave

Outline = tuple[float, ...]  # dBFS in each band, block after block

_BLOCK = RATE_HZ // 4
_EDGES_HZ = np.array([0, 125, 300, 1000, 2000, 3500, 5500])
_FLOOR_DBFS = -85.0  # keeps out the last bit, in which two processors may differ
_ALIKE_DB = 0.05
_TIMES_SCATTER = 2


def outline(capture: Samples) -> Outline:
    blocks = np.pad(to_wave(capture), (0, -len(capture) % _BLOCK)).reshape(-1, _BLOCK)
    power = 2 * np.abs(np.fft.rfft(blocks, norm="forward")) ** 2
    bands = np.add.reduceat(power, _EDGES_HZ * _BLOCK // RATE_HZ, axis=1)
    return tuple(np.round(10 * np.log10(bands.ravel() + 10 ** (_FLOOR_DBFS / 10)), 2).tolist())


def distance_db(one: Outline, other: Outline) -> float:
    pairs = zip_longest(one, other, fillvalue=_FLOOR_DBFS)
    return sqrt(fmean([(a - b) ** 2 for a, b in pairs] or [0]))


def are_alike(distances_db: Sequence[float], scatter_db: float) -> bool:
    """`scatter_db` is how far two plays through one path are apart: 0 unless it dithers or adds noise."""
    return min(distances_db) <= _ALIKE_DB + _TIMES_SCATTER * scatter_db
