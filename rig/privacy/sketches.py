"""Knowing a recording again once it is gone, however it has been cut, resampled or encoded since.

A sketch is a few hashes, each of half a second. A hash holds only the signs of 256 random sums over the fine
detail of the spectrum, from which the shape that carries the words has been taken out. That is too little to
bring back a voice or to check a guessed sentence, so a sketch may stay in git. Tombstones hold them, so none
of the numbers here may change.
"""

import hashlib
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rig.audio.samples import Samples

Hashes = NDArray[np.uint64]  # a row for each moment

_FRAME, _HOP = 1024, 128
_BINS = slice(16, 210)  # 250 Hz to 3.3 kHz, which a telephone keeps
_BANDS = 96
_STRIDE, _STEPS = 4, 14  # hops between two frames of a hash, and how many such steps it spans
_SPAN = _STRIDE * _STEPS
_BITS = 256
_MOST_HASHES = 12
_BLOCK = 4096  # of frames at once, so that memory does not grow with the recording
_FLOOR = 0.1  # of a frame's mean power. Codecs and noise change what is fainter
_STEADY = 0.05  # a tone or silence has less detail than this, and is like any other
DIFFERING_BITS = 60  # at the most, for the same recording. benchmarks/sketches.py measures the margins


@cache
def _sums() -> NDArray[np.float32]:
    """From a hash, since numpy does not promise to keep its random numbers."""
    bits = np.unpackbits(
        np.frombuffer(hashlib.shake_256(b"sketch").digest(_STEPS * _BANDS * _BITS // 8), "u1")
    )
    return (2 * bits.astype(np.float32) - 1).reshape(_STEPS, _BANDS, _BITS)


def _power(samples: Samples) -> NDArray[np.float32]:
    frames = sliding_window_view(samples, _FRAME)[::_HOP] * np.hanning(_FRAME).astype(np.float32)
    power: NDArray[np.float32] = np.abs(np.fft.rfft(frames, norm="forward")[:, _BINS]).astype(np.float32) ** 2
    return power[:, ::2] + power[:, 1::2]


def _detail(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """How the step from band to band changes with time. Gain, filters and faint noise leave it alone."""
    floor = _FLOOR * power.mean(axis=1, keepdims=True) + np.float32(1e-3)
    across: NDArray[np.float32] = np.diff(np.log1p(power / floor), axis=1)
    return across[_STRIDE:] - across[:-_STRIDE]


def _hashes(detail: NDArray[np.float32], starts: NDArray[np.intp]) -> Hashes:
    sums = sum(detail[starts + step * _STRIDE] @ _sums()[step] for step in range(_STEPS))
    return np.packbits(np.asarray(sums) > 0, axis=1).view(np.uint64)


def _padded(samples: Samples) -> Samples:
    return np.pad(samples, (0, max(_FRAME + _SPAN * _HOP - len(samples), 0)))


def sketch(samples: Samples) -> str:
    """The hashes of its loudest stretches, in hex. Empty for a steady sound."""
    power = _power(_padded(samples))
    detail, window = _detail(power), np.ones(_SPAN - _STRIDE + 1)
    loudness = np.convolve(power[_STRIDE:].sum(axis=1) ** 0.25, window, "valid")
    loudness[np.convolve(np.square(detail).mean(axis=1), window / len(window), "valid") < _STEADY] = 0
    starts: list[int] = []
    apart = max(_SPAN // 2, len(loudness) // (2 * _MOST_HASHES))  # so that they cover a long recording too
    while len(starts) < _MOST_HASHES and loudness.any():
        starts.append(best := int(loudness.argmax()))
        loudness[max(best - apart, 0) : best + apart] = 0
    return _hashes(detail, np.array(sorted(starts), np.intp)).tobytes().hex()


def moments(samples: Samples) -> Hashes:
    """The hash of every stretch of a recording, in which to look for sketches."""

    def blocks(whole: Samples) -> Iterator[Hashes]:
        length = _FRAME + (_BLOCK + _SPAN - 1) * _HOP
        for start in range(0, len(whole) - _FRAME - _SPAN * _HOP + 1, _BLOCK * _HOP):
            detail = _detail(_power(whole[start : start + length]))
            yield _hashes(detail, np.arange(len(detail) - _SPAN + _STRIDE))

    return np.concatenate(list(blocks(_padded(samples))))


def distance(known: str, within: Hashes) -> int:
    """The fewest bits by which any hash of a sketch differs from any moment."""
    rows = np.frombuffer(bytes.fromhex(known), np.uint64).reshape(-1, within.shape[1])
    return min((int(np.bitwise_count(within ^ row).sum(axis=1).min()) for row in rows), default=_BITS)
