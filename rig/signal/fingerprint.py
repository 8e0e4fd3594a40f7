"""A recording reduced to its phase, which survives gain, filters, rooms and most distortion."""

import numpy as np

from rig.signal.frames import FRAME, WINDOW, Complexes, Reals, fft_size, power, spectra

STEP = 4  # samples of audio per sample of a fingerprint
_SIZE = FRAME // STEP
_BAND = slice(4, 110)  # 125 Hz to 3.4 kHz: above hum, and inside a telephone band
_QUIET_WEIGHT = 0.2


def fingerprint(wave: Reals, *, favour_loud: bool = False) -> Complexes:
    """The analytic signal with every moment and frequency brought to one strength.

    A stimulus favours its loud parts, which stand above a room's noise. Its quiet parts keep some
    weight: on a clean path they are what tells one cycle of a steady tone from the next.
    """
    cells = spectra(wave)[:, _BAND]
    size = np.abs(cells)
    weight = 1 / (size + np.float32(1e-9))
    if favour_loud:
        typical = size.mean(axis=0)
        loud = size / (size + np.maximum(typical * 0.7, typical.mean() * 0.5) + np.float32(1e-9))
        weight *= _QUIET_WEIGHT + (1 - _QUIET_WEIGHT) * loud
    flat = np.zeros((len(cells), _SIZE), np.complex64)
    flat[:, _BAND] = cells * weight
    frames = np.fft.ifft(flat) * WINDOW[::STEP]
    return (frames[:-1, _SIZE // 2 :] + frames[1:, : _SIZE // 2]).ravel().astype(np.complex64, copy=False)


def transforms(sent: Complexes, heard: Complexes) -> tuple[Complexes, Complexes]:
    """Both spectra, long enough that correlating them does not wrap round."""
    size = fft_size(len(sent) + len(heard))
    return (
        np.fft.fft(sent, size, norm="ortho").astype(np.complex64, copy=False),
        np.fft.fft(heard, size, norm="ortho").astype(np.complex64, copy=False),
    )


def lag_fit(sent_spectrum: Complexes, heard_spectrum: Complexes) -> Reals:
    """The power of the correlation at each lag. Negative lags wrap round to the end."""
    return power(np.fft.ifft(heard_spectrum * sent_spectrum.conj()).astype(np.complex64, copy=False))


def best_lag(fit: Reals, heard_length: int) -> tuple[int, float]:
    """The one lag, in steps, that fits best, and its power over that of the lags around it."""
    peak = int(np.argmax(fit))
    around = fit.take(np.arange(peak - 2000, peak + 2000), mode="wrap")
    chance = max(float(np.median(around)) / np.log(2), float(fit[peak]) * 1e-6, 1e-30)
    return (peak if peak < heard_length else peak - len(fit)), float(fit[peak]) / chance
