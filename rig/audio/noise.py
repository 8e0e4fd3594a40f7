"""Synthetic background noise, and the mixing of any noise at a known SNR."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rig.audio.effects import active_level_dbfs
from rig.audio.samples import RATE_HZ, Wave, gain, level_dbfs

NOISE_LEVEL_DBFS = -30
LOOP_FADE = RATE_HZ // 50

Noise = Callable[[int, np.random.Generator], Wave]


def white(length: int, rng: np.random.Generator) -> Wave:
    return _levelled(rng.standard_normal(length))


def pink(length: int, rng: np.random.Generator) -> Wave:
    return _sloped(length, rng, db_per_octave=-3, corner_hz=50)


def room_tone(length: int, rng: np.random.Generator) -> Wave:
    """Ventilation rumble, a little hiss, and 50 Hz mains hum."""
    time_s = np.arange(length) / RATE_HZ
    hum = np.zeros(length)
    for hz, size in ((50, 0.5), (100, 1.0), (150, 0.3), (200, 0.2)):
        hum += size * np.sin(2 * np.pi * (hz * time_s + rng.random()))
    rumble = _sloped(length, rng, db_per_octave=-6, corner_hz=120)
    return _levelled(rumble + 0.3 * pink(length, rng) + 0.25 * _levelled(hum))


def clatter(length: int, rng: np.random.Generator) -> Wave:
    """Crockery and cutlery: about five ringing knocks a second, over faint room tone."""
    wave = np.zeros(length)
    time_s = np.arange(RATE_HZ // 2) / RATE_HZ
    for _ in range(1 + 5 * length // RATE_HZ):
        knock = rng.standard_normal(len(time_s)) * np.exp(-time_s / 0.006)
        for hz in rng.uniform(700, 6_500, 5):
            ring = np.sin(2 * np.pi * hz * time_s) * np.exp(-time_s / rng.uniform(0.015, 0.07))
            knock += rng.uniform(0.2, 1) * ring
        _add(wave, knock * gain(rng.uniform(-12, 0)), int(rng.random() * length))
    return _levelled(_levelled(wave) + 0.05 * room_tone(length, rng))


def music(length: int, rng: np.random.Generator) -> Wave:
    """A piano-like tune over four chords, in a random key and tempo."""
    wave = np.zeros(length)
    beat = round(RATE_HZ * 60 / rng.uniform(100, 170))
    key_hz = 196 * 2 ** (int(rng.integers(7)) / 12)
    chords = ((0, 4, 7), (-3, 0, 4), (-7, -3, 0), (-5, -1, 2))  # semitones: I, vi, IV, V
    note = cache(_note)
    for count, start in enumerate(range(0, length, beat)):
        chord = chords[count // 4 % len(chords)]
        if count % 2 == 0:
            for semitones in (chord[0] - 12, *chord):
                _add(wave, 0.5 * note(key_hz * 2 ** (semitones / 12), 3 * beat), start)
        _add(wave, note(key_hz * 2 ** (1 + int(rng.choice(chord)) / 12), 2 * beat), start)
    return _levelled(wave)


# Each gives `length` samples at NOISE_LEVEL_DBFS.
NOISES: dict[str, Noise] = {
    "white": white,
    "pink": pink,
    "room_tone": room_tone,
    "clatter": clatter,
    "music": music,
}


def noise_at_snr(speech: Wave, noise: Wave, snr_db: float, length: int, rng: np.random.Generator) -> Wave:
    """`length` samples from a random place in `noise`, `snr_db` below the speech's active level.

    Only the noise is returned. Silent `speech` has no level, so it gets silence.
    """
    if not noise.any():
        raise ValueError("The noise is silent, so it cannot be set to an SNR.")
    stretch = stretch_of(noise, length, rng)
    return stretch * gain(active_level_dbfs(speech) - snr_db - level_dbfs(stretch))


def stretch_of(noise: Wave, length: int, rng: np.random.Generator) -> Wave:
    """From a random place. A noise that is too short is looped."""
    if len(noise) >= length:
        start = int(rng.integers(len(noise) - length + 1))
        stretch = noise[start : start + length]
        if length and not stretch.any():  # a gap in the noise must not pass for a noisy trial
            start = min(int(rng.choice(np.flatnonzero(noise))), len(noise) - length)
            stretch = noise[start : start + length]
    else:
        loop = _loop(noise)
        stretch = np.resize(np.roll(loop, int(rng.integers(len(loop)))), length)
    return stretch


def _loop(noise: Wave) -> Wave:
    """The end faded into the start, so that repeating it makes no click."""
    fade = min(LOOP_FADE, len(noise) // 4)
    angle = (np.arange(fade) + 0.5) / max(fade, 1) * np.pi / 2
    loop = noise[: len(noise) - fade].copy()
    loop[:fade] = noise[:fade] * np.sin(angle) + noise[len(loop) :] * np.cos(angle)
    return loop


def _levelled(wave: Wave) -> Wave:
    return wave * gain(NOISE_LEVEL_DBFS - level_dbfs(wave))


def _sloped(length: int, rng: np.random.Generator, db_per_octave: float, corner_hz: float) -> Wave:
    """Flat below the corner: power that nobody hears would otherwise count towards the SNR."""
    points = 1 << max(length, 256).bit_length()
    octaves = np.log2(np.maximum(np.fft.rfftfreq(points, 1 / RATE_HZ) / corner_hz, 1))
    spectrum = np.fft.rfft(rng.standard_normal(points)) * 10 ** (db_per_octave * octaves / 20)
    return _levelled(np.fft.irfft(spectrum)[:length])


def _note(hz: float, length: int) -> Wave:
    time_s = np.arange(length) / RATE_HZ
    note = np.zeros(length)
    for harmonic in range(1, 7):  # the highest note's sixth harmonic is still below 8 kHz
        note += np.sin(2 * np.pi * hz * harmonic * time_s) * np.exp(-(2 + harmonic) * time_s) / harmonic
    edges: Wave = np.minimum(1, np.minimum(time_s / 0.005, time_s[::-1] / 0.05))
    return note * edges


def _add(wave: Wave, sound: Wave, start: int) -> None:
    wave[start : start + len(sound)] += sound[: len(wave) - start]
