"""Rooms, as impulse responses at 16 kHz."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rig.audio.samples import RATE_HZ, Wave

VOLUME_M3 = 45  # a resident's bedroom
DISTANCE_M = 1.0
TALKER_DIRECTIVITY = 2
FIRST_REFLECTION_S = 0.004
TREBLE_HZ = 3_000
TREBLE_DECAY = 1.3  # furnishings absorb treble sooner
DIRECT_SOUND_SHARE = 0.5  # of the largest peak, which far from the talker may be a reflection
_KEPT_SPECTRA = 24  # of one room: a suite's clips come in about this many sizes of transform


def simulated_room(rt60_s: float, rng: np.random.Generator) -> Wave:
    """A talker a metre away in a bedroom where sound dies by 60 dB in `rt60_s`.

    The direct sound is the first sample. The tail is decaying noise, as strong as Sabine's
    diffuse field, so a longer `rt60_s` is a louder tail too.
    """
    if not 0 <= rt60_s < np.inf:
        raise ValueError(f"A reverberation time must be 0 s or more, not {rt60_s}.")
    if rt60_s <= 2 * FIRST_REFLECTION_S:
        return np.ones(1)
    time_s = np.arange(round(rt60_s * RATE_HZ)) / RATE_HZ
    noise = rng.standard_normal(len(time_s))
    is_low = np.fft.rfftfreq(len(noise), 1 / RATE_HZ) < TREBLE_HZ
    low = np.fft.irfft(np.fft.rfft(noise) * is_low, len(noise))
    decay = 10 ** (-3 * time_s / rt60_s)
    response: Wave = (low * decay + (noise - low) * decay**TREBLE_DECAY) * (time_s >= FIRST_REFLECTION_S)
    critical_distance_m = 0.057 * np.sqrt(TALKER_DIRECTIVITY * VOLUME_M3 / rt60_s)
    response *= DISTANCE_M / critical_distance_m / np.linalg.norm(response)
    response[0] = 1
    return response


class Room:
    """An impulse response, with what can be worked out once for all the clips that are heard through it."""

    def __init__(self, impulse_response: Wave) -> None:
        size = np.abs(impulse_response)
        if not size.any():
            raise ValueError("The impulse response is silent.")
        # A measured response starts with the sound's flight and the recorder's latency.
        onset = int(np.argmax(size >= DIRECT_SOUND_SHARE * size.max()))
        self._direct = onset + int(np.argmax(size[onset : onset + RATE_HZ // 1000]))
        self._response = impulse_response
        self._spectrum = lru_cache(_KEPT_SPECTRA)(self._transform)

    def _transform(self, points: int) -> NDArray[np.complex128]:
        from scipy import fft

        spectrum: NDArray[np.complex128] = fft.rfft(self._response, points)
        return spectrum

    def _convolve(self, wave: Wave) -> Wave:
        """To the bit what scipy.signal's `fftconvolve` gives, which takes a second to import."""
        from scipy import fft

        if 1 in (len(wave), len(self._response)):
            return wave * self._response
        points = fft.next_fast_len(len(wave) + len(self._response) - 1, real=True)
        spectrum = fft.rfft(wave, points)
        spectrum *= self._spectrum(points)
        heard: Wave = fft.irfft(spectrum, points)
        return heard

    def reverberate(self, wave: Wave) -> Wave:
        """`wave` as heard in the room, with the same length, timing and RMS level.

        The tail is cut where `wave` ends; pad it with silence first to keep more.
        """
        if not wave.any():
            return wave.copy()
        heard = self._convolve(wave)[self._direct : self._direct + len(wave)]
        return heard * float(np.sqrt(np.sum(wave**2) / np.sum(heard**2)))


def reverberate(wave: Wave, impulse_response: Wave) -> Wave:
    """`Room.reverberate`, for a room that is used once."""
    return Room(impulse_response).reverberate(wave)
