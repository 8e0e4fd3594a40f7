"""The loopback and inject paths: PCM over the wire protocol into the audio path, and back."""

from dataclasses import replace

import numpy as np

from firmware_bridge.board import Board
from rig.audio.samples import RATE_HZ
from rig.bench.devices import capture_stream
from rig.capture import Capture, Stimulus
from rig.records import System


class InjectionPath:
    """An audio path has no flush, so `lag_s` of silence follows each stimulus to push its end out."""

    def __init__(self, board: Board, system: System, lag_s: float) -> None:
        self.system, self._board = system, board
        self._silence = np.zeros(round(lag_s * RATE_HZ), np.int16)

    def capture(self, stimulus: Stimulus) -> Capture:
        sent = stimulus.samples
        capture = capture_stream(self._board, lambda link: link.inject(np.concatenate([sent, self._silence])))
        if capture.samples is None:
            return capture
        # Silence that came straight back is dropped, so a transparent device returns the stimulus exactly.
        end = len(sent) + len(np.trim_zeros(capture.samples[len(sent) :], "b"))
        return replace(capture, samples=capture.samples[:end])

    def close(self) -> None:
        self._board.close()
