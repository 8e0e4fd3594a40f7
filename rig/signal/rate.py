"""Sample-rate error, from how far the fine structure of the spectrum has moved.

A wrong clock scales every frequency. A lag, a room or lost frames do not, so this needs no alignment
and does not mistake them for a wrong rate.
"""

import numpy as np

from rig.audio.samples import RATE_HZ
from rig.signal.fingerprint import STEP
from rig.signal.frames import Complexes, Reals, fft_size

_LOW_HZ, _HIGH_HZ = 300, 2400
_WIDEST_RATIO = 3.2  # 48 kHz taken for 16 kHz, or the reverse


def find_stretch(sent_spectrum: Complexes, heard_spectrum: Complexes) -> tuple[float, float]:
    """Samples of capture per sample of stimulus, and that answer's power over chance."""
    bins_per_hz = len(sent_spectrum) * STEP / RATE_HZ
    log_step = 1.5 / (_HIGH_HZ * bins_per_hz)
    count = int(np.log(_HIGH_HZ / _LOW_HZ) / log_step)
    reach = int(np.log(_WIDEST_RATIO) / log_step)
    positions = _LOW_HZ * bins_per_hz * np.exp(np.arange(count) * log_step)
    size = fft_size(count + reach)
    sent, heard = (
        np.fft.rfft(_ripple(spectrum, positions), size, norm="ortho")
        for spectrum in (sent_spectrum, heard_spectrum)
    )
    fit = np.roll(np.fft.irfft(sent * heard.conj(), size), reach)[: 2 * reach + 1]
    peak = int(np.argmax(fit[1:-1])) + 1
    before, top, after = (float(value) for value in fit[peak - 1 : peak + 2])
    if top <= 0 or before + after >= 2 * top:
        return 1.0, 0.0
    offset = (before - after) / (2 * (before + after - 2 * top))
    around = fit[max(peak - 1500, 0) : peak + 1500]
    chance = max(float(np.median(np.abs(around))) / 0.6745, top * 1e-3)
    return float(np.exp((peak + offset - reach) * log_step)), (top / chance) ** 2


def _ripple(spectrum: Complexes, positions: np.ndarray[tuple[int, ...], np.dtype[np.float64]]) -> Reals:
    """The spectrum over its own local mean, which takes out the resonances of rooms and tones."""
    size = np.abs(spectrum)
    local = np.convolve(size, np.full(15, 1 / 15, np.float32), "same")
    ripple = (size - local) / (local + np.float32(1e-9))
    below = positions.astype(np.intp)
    part = (positions - below).astype(np.float32)
    return np.asarray(ripple[below] * (1 - part) + ripple[below + 1] * part, np.float32)
