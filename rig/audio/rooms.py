"""Rooms, as impulse responses at 16 kHz."""

import numpy as np

from rig.audio.samples import RATE_HZ, Wave

VOLUME_M3 = 45  # a resident's bedroom
DISTANCE_M = 1.0
TALKER_DIRECTIVITY = 2
FIRST_REFLECTION_S = 0.004
TREBLE_HZ = 3_000
TREBLE_DECAY = 1.3  # furnishings absorb treble sooner
DIRECT_SOUND_SHARE = 0.5  # of the largest peak, which far from the talker may be a reflection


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


def _convolved(wave: Wave, response: Wave) -> Wave:
    """To the bit what `fftconvolve` gives, without the second that scipy.signal takes to import."""
    from scipy import fft

    if 1 in (len(wave), len(response)):
        return wave * response
    points = fft.next_fast_len(len(wave) + len(response) - 1, real=True)
    both = np.zeros((2, points))  # two rows are transformed nearly as fast as one
    both[0, : len(wave)], both[1, : len(response)] = wave, response
    spectra = fft.rfft(both)
    heard: Wave = fft.irfft(spectra[0] * spectra[1], points)
    return heard


def reverberate(wave: Wave, impulse_response: Wave) -> Wave:
    """`wave` as heard in the room, with the same length, timing and RMS level.

    The tail is cut where `wave` ends; pad it with silence first to keep more.
    """
    size = np.abs(impulse_response)
    if not size.any():
        raise ValueError("The impulse response is silent.")
    if not wave.any():
        return wave.copy()
    # A measured response starts with the sound's flight and the recorder's latency.
    onset = int(np.argmax(size >= DIRECT_SOUND_SHARE * size.max()))
    direct = onset + int(np.argmax(size[onset : onset + RATE_HZ // 1000]))
    heard = _convolved(wave, impulse_response)[direct : direct + len(wave)]
    return heard * float(np.sqrt(np.sum(wave**2) / np.sum(heard**2)))
