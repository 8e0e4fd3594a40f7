"""How much of Whisper's 30 s window is encoded for a capture. The encoder's time grows with that."""

import math
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples

Features = NDArray[np.float32]  # mel bands by frames
Encoded = NDArray[np.float32]  # positions by the model's width; a position stands for two frames

FRAMES_PER_S = 100
FULL_WINDOW_S = 30
SHORTEST_PLAIN_WINDOW_S = 15  # below this, with no positions of the empty room, the model loops in noise
_PLAIN_MARGIN_S = 2
_FITTED_MARGIN_FRAMES = 100
_FITTED_STEP_FRAMES = 20
_LEAST_EMPTY_POSITIONS = 25
_POSITIONS_STEP = 200  # only encodings of one length can share a batch, so there are few lengths
_EMPTY_ROOM_RMS = 12  # of its hiss, in sample steps


class Window(NamedTuple):
    encoded: Encoded
    most_tokens: int  # which ends a loop early
    fitted: bool


def most_tokens(duration_s: int) -> int:
    """Nobody speaks 8 tokens of English a second."""
    return 8 * duration_s + 16


def _rounded_up(value: int, step: int) -> int:
    return math.ceil(value / step) * step


class Windows:
    """A short capture first gets a window little longer than itself."""

    def __init__(self, whisper: Any) -> None:
        self._whisper = whisper
        self._empty_room: Encoded | None = None
        self._making_empty_room = threading.Lock()

    def features(self, samples: Samples) -> Features:
        features: Features = self._whisper.feature_extractor(samples.astype(np.float32) / FULL_SCALE)
        return features[:, :-1]

    def full(self, features: Features) -> Encoded:
        return self._encode(features, FULL_WINDOW_S * FRAMES_PER_S)

    def short(self, features: Features, duration_s: int, *, fitted: bool) -> Iterator[Window]:
        """Those under 30 s, the shortest first. Each is encoded only when it is asked for."""
        frames = _rounded_up(features.shape[1] + _FITTED_MARGIN_FRAMES, _FITTED_STEP_FRAMES)
        if fitted and frames < SHORTEST_PLAIN_WINDOW_S * FRAMES_PER_S:
            encoded = self._with_empty_room(self._encode(features, frames))
            # Fast speech that runs past this limit only costs the next window.
            yield Window(encoded, 5 * duration_s + 10, fitted=True)
        window_s = max(SHORTEST_PLAIN_WINDOW_S, duration_s + _PLAIN_MARGIN_S)
        if window_s < FULL_WINDOW_S:
            encoded = self._encode(features, window_s * FRAMES_PER_S)
            yield Window(encoded, most_tokens(duration_s), fitted=False)

    def empty_room(self) -> Encoded:
        """The second half of a full window in which nobody speaks. It is encoded once."""
        with self._making_empty_room:
            if self._empty_room is None:
                # RandomState's numbers are the same in every version of numpy.
                hiss = np.random.RandomState(0).normal(0, _EMPTY_ROOM_RMS, RATE_HZ).astype(np.int16)
                whole = self.full(self.features(hiss))
                self._empty_room = whole[len(whole) // 2 :]
            return self._empty_room

    def _with_empty_room(self, encoded: Encoded) -> Encoded:
        """Whisper learnt to stop when it finds padding after the speech, and loops where there is none.

        A few positions from the padding of any full window are enough, if its very last is among them.
        """
        empty = self.empty_room()
        wanted = _rounded_up(len(encoded) + _LEAST_EMPTY_POSITIONS, _POSITIONS_STEP) - len(encoded)
        return np.concatenate([encoded, empty[np.linspace(0, len(empty) - 1, wanted).round().astype(int)]])

    def _encode(self, features: Features, frames: int) -> Encoded:
        padded = np.pad(features, ((0, 0), (0, frames - features.shape[1])))
        encoded: Encoded = np.array(self._whisper.encode(padded))[0]
        return encoded


def as_batch(*encodings: Encoded) -> Any:
    """As CTranslate2 takes them."""
    from ctranslate2 import StorageView

    return StorageView.from_array(np.stack(encodings))
