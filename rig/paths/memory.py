"""How long a DSP remembers: the same speech after two unlike pasts, until both come out alike."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from rig.audio.noise import pink
from rig.audio.samples import RATE_HZ, Wave, gain, to_wave
from rig.audio.wordless import talk
from rig.capture import Capture, Stimulus, retried
from rig.paths.path import AudioPath
from rig.signal.alignment import find_lag

PROBES_S = (3, 16, 48)  # a path with no memory needs only the first
_FRAME = RATE_HZ // 10
_ALIKE_DB = 1.0  # under the tolerance on level. What is left shows as scatter in the baseline
_ALIKE_FOR_S = 3
_MARGIN = 1.25  # a trial's past may be further from the lead-in than these two are
_SILENCE = 10 ** (-75 / 10)
_FLOOR_DBFS = -69


class NoCapture(Exception):
    """The device failed, or the link kept failing."""

    def __init__(self, capture: Capture) -> None:
        super().__init__(capture.problem)
        self.capture = capture


def _on_floor(wave: Wave) -> Stimulus:
    return Stimulus(wave + np.random.default_rng(0).normal(0, gain(_FLOOR_DBFS), len(wave)))


@cache
def lead_in(seconds: float) -> Stimulus:
    """Speech, because an AGC holds its gain through silence."""
    return _on_floor(talk(seconds))


def _pasts() -> tuple[Stimulus, Stimulus]:
    """One drives an AGC's gain down and a noise estimate up. The other does the reverse."""
    loud = talk(5, -16, from_s=-5)
    return Stimulus(loud + pink(len(loud), np.random.default_rng(0))), _on_floor(talk(7, -46, from_s=-7))


def _levels_db(path: AudioPath, past: Stimulus, afresh: Callable[[], None], probe: Stimulus) -> Wave | None:
    """Of each frame of the probe's capture, with a row for each second. None if the probe is not in it."""

    def after_past() -> Capture:
        if (capture := path.capture(past)).status != "captured":
            return capture
        afresh()
        return path.capture(probe)

    if (capture := retried(after_past)).samples is None:
        raise NoCapture(capture)
    if (lag := find_lag(probe.samples, capture.samples)) is None:
        return None
    heard = np.pad(to_wave(capture.samples), (max(-lag, 0), len(probe.speech)))[max(lag, 0) :]
    frames = heard[: len(probe.speech)].reshape(-1, RATE_HZ // _FRAME, _FRAME)
    levels: Wave = 10 * np.log10(frames.var(axis=2) + _SILENCE)
    return levels


def measure_memory(path: AudioPath, afresh: Callable[[], None]) -> tuple[float, bool]:
    """The seconds of lead-in that it needs, and whether they are enough. `afresh` comes before each probe."""
    for length_s in PROBES_S:
        one, other = (_levels_db(path, past, afresh, lead_in(length_s)) for past in _pasts())
        if one is None or other is None:
            return 0, True  # no lead-in would help a path that loses its audio, and the trials will show that
        unlike = np.flatnonzero(np.quantile(np.abs(one - other), 0.75, axis=1) > _ALIKE_DB)
        memory_s = int(unlike[-1]) + 1 if len(unlike) else 0
        if memory_s + _ALIKE_FOR_S <= length_s:
            return math.ceil(_MARGIN * memory_s), True
    return PROBES_S[-1], False
