"""Short-time spectra, and the small array helpers that every measure shares."""

from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples

# Single precision halves the time, and its error lies far below 16-bit quantisation.
Reals = NDArray[np.float32]
Complexes = NDArray[np.complex64]
Number = TypeVar("Number", np.float32, np.complex64)
Flags = NDArray[np.bool_]
Span = tuple[int, int]  # first sample, and one past the last

FRAME = 512
HOP = FRAME // 2
BIN_HZ = RATE_HZ / FRAME
WINDOW: Reals = np.hanning(FRAME + 1)[:-1].astype(np.float32)
# Scaled so that the squared magnitudes of a frame's bins add up to its mean square.
_SCALED_WINDOW: Reals = (WINDOW * FRAME / np.sqrt(HOP * np.sum(WINDOW**2))).astype(np.float32)


def to_reals(samples: Samples) -> Reals:
    return samples.astype(np.float32) / np.float32(FULL_SCALE)


def spectra(wave: Reals) -> Complexes:
    """One row per frame; row `n` is centred on sample `n * HOP`."""
    padded = np.pad(wave, (HOP, HOP + -len(wave) % HOP))
    frames = sliding_window_view(padded, FRAME)[::HOP] * _SCALED_WINDOW
    return np.fft.rfft(frames, norm="forward").astype(np.complex64, copy=False)


def power(values: Complexes) -> Reals:
    return np.square(np.abs(values))


def decibels(power_ratio: float) -> float:
    return float(10 * np.log10(max(power_ratio, 1e-20)))


def milliseconds(samples: float) -> float:
    return 1000 * samples / RATE_HZ


def fft_size(at_least: int) -> int:
    """The next size made of small factors."""
    return min(odd << max(-(-at_least // odd) - 1, 1).bit_length() for odd in (1, 3, 5, 9, 15, 25))


def excerpt(wave: NDArray[Number], start: int, stop: int) -> NDArray[Number]:
    """`wave[start:stop]`, with silence wherever that lies outside it."""
    result = np.zeros(stop - start, wave.dtype)
    first, last = max(start, 0), min(stop, len(wave))
    if first < last:
        result[first - start : last - start] = wave[first:last]
    return result


def runs(flags: Flags, at_least: int = 1) -> list[Span]:
    """The unbroken stretches of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges[edges[:, 1] - edges[:, 0] >= at_least].tolist()]
