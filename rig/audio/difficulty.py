"""How hard a recording is, from its audio alone. benchmarks/snr_error.py measures its errors."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.audio.effects import active_power
from rig.audio.samples import RATE_HZ, Wave

SNR_RANGE_DB = (-10.0, 60.0)

_FRAME, _HOP = 512, RATE_HZ // 100
_WINDOW = np.hanning(_FRAME)
_EDGES_HZ = (0, 125, 300, 600, 1000, 1600, 2500, 4000, 6000)
_VOWEL_BANDS = slice(2, 6)
_FEWEST_FRAMES = 30
_FLOOR_QUANTILE = 0.1
_FLOOR_BIAS = 1.8  # the mean power of a noise over that quantile of it
_STEADY_DB = 4.0  # a recording whose loud moments rise less than this holds no speech
_SYLLABLE_DIP_DB = 2.0
_SYLLABLE_RANGE_DB = 25.0  # below the loudest
_PAUSE_FRAMES = 50  # between syllables; a longer gap is a pause, not slow speech


def estimate_snr_db(wave: Wave) -> float | None:
    """The active level of the speech over the level of the noise, limited to `SNR_RANGE_DB`.

    The noise is what remains in each band's quietest moments, so noise that comes in bursts is taken
    for speech and reads too clean. None for silence, steady noise, or less than 0.3 s.
    """
    if (bands := _band_powers(wave)) is None:
        return None
    noise = _FLOOR_BIAS * float(np.quantile(bands, _FLOOR_QUANTILE, axis=0).sum())
    speech = active_power(np.maximum(bands.sum(axis=1) - noise, 1e-20))
    return float(np.clip(10 * np.log10(speech / max(noise, 1e-20)), *SNR_RANGE_DB))


def speaking_rate_hz(wave: Wave) -> float | None:
    """Syllables per second of speech, pauses left out. A syllable is a peak in the vowels' band.

    None where `estimate_snr_db` is, and when no two syllables follow one another.
    """
    from scipy.signal import find_peaks

    if (bands := _band_powers(wave)) is None:
        return None
    levels_db = _vowel_levels_db(bands)
    lowest_db = max(levels_db.max() - _SYLLABLE_RANGE_DB, np.quantile(levels_db, 0.1) + _STEADY_DB)
    with_ends = np.pad(levels_db, 1, constant_values=-np.inf)  # so that a peak at either end counts
    gaps = np.diff(find_peaks(with_ends, height=lowest_db, prominence=_SYLLABLE_DIP_DB)[0])
    gaps = gaps[gaps <= _PAUSE_FRAMES]
    return float(RATE_HZ / _HOP / gaps.mean()) if len(gaps) else None


def _band_powers(wave: Wave) -> Wave | None:
    """A row for each frame and a column for each band, or None if nothing in it could be speech."""
    if len(wave) < _FRAME:
        return None
    frames = sliding_window_view(wave, _FRAME)[::_HOP]
    # Digital silence is padding or a gate, and says nothing about the noise under the speech.
    frames = frames[np.ptp(frames, axis=1) > 0]
    if len(frames) < _FEWEST_FRAMES:
        return None
    cells = np.fft.rfft((frames - wave.mean()) * _WINDOW)
    edges = [round(hz * _FRAME / RATE_HZ) for hz in _EDGES_HZ]
    bands: Wave = np.add.reduceat(cells.real**2 + cells.imag**2, edges, axis=1)
    quiet_db, loud_db = np.quantile(_vowel_levels_db(bands), (0.1, 0.99))
    return bands if loud_db - quiet_db >= _STEADY_DB else None


def _vowel_levels_db(bands: Wave) -> Wave:
    smooth = np.convolve(np.pad(bands[:, _VOWEL_BANDS].sum(axis=1), 2, "edge"), [1, 2, 3, 2, 1], "valid")
    levels_db: Wave = 10 * np.log10(smooth + 1e-20)
    return levels_db
