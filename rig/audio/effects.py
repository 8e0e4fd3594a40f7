"""The level of speech, and changes to speech that need no second signal."""

import numpy as np

from rig.audio.samples import RATE_HZ, Wave, level_dbfs

LEVEL_FRAME = RATE_HZ // 50
ACTIVE_MARGIN_DB = 15.9  # the margin of ITU-T P.56
TEMPO_FRAME = 512  # two periods of a low voice
TEMPO_SEARCH = 128  # either way, so the search spans one such period


def active_level_dbfs(wave: Wave) -> float:
    """RMS level while someone speaks: pauses do not lower it. Digital silence reads -200."""
    if len(wave) < LEVEL_FRAME or not wave.any():
        return level_dbfs(wave)
    frames = np.pad(wave, (0, -len(wave) % LEVEL_FRAME)).reshape(-1, LEVEL_FRAME)
    return float(10 * np.log10(max(active_power(np.mean(frames**2, axis=1)), 1e-20)))


def active_power(frame_powers: Wave) -> float:
    """The mean of the loudest frames, taken until the next is 15.9 dB below their mean."""
    powers = np.sort(frame_powers)[::-1]
    means = np.cumsum(powers) / np.arange(1, len(powers) + 1)
    # The last frame within the margin, not the first outside it: one click must not stand for the speech.
    return float(means[np.flatnonzero(powers >= means * 10 ** (-ACTIVE_MARGIN_DB / 10))[-1]])


def change_speed(wave: Wave, factor: float) -> Wave:
    """The same pitch at `factor` times the tempo: 0.5 takes twice as long.

    Overlap-add of frames, each shifted to where it best continues the one before (WSOLA).
    """
    if not 0 < factor < np.inf:
        raise ValueError(f"A speed factor must be above 0, not {factor}.")
    if factor == 1 or not len(wave):
        return wave.copy()
    hop, length = TEMPO_FRAME // 2, round(len(wave) / factor)
    window = np.hanning(TEMPO_FRAME + 1)[:-1]
    starts = TEMPO_SEARCH + np.rint(np.arange(length // hop + 2) * hop * factor).astype(int)
    padded = np.pad(wave, (hop + TEMPO_SEARCH, max(starts[-1] - len(wave), 0) + 2 * TEMPO_FRAME))
    out = np.zeros((len(starts) + 1) * hop)
    taken = TEMPO_SEARCH
    for index, nominal in enumerate(starts):
        if index:
            continuation = padded[taken + hop : taken + hop + TEMPO_FRAME]
            region = padded[nominal - TEMPO_SEARCH : nominal + TEMPO_SEARCH + TEMPO_FRAME]
            energy = np.correlate(region**2, np.ones(TEMPO_FRAME))
            likeness = np.correlate(region, continuation) / np.sqrt(energy + 1e-20)
            taken = nominal - TEMPO_SEARCH + int(np.argmax(likeness))
        out[index * hop : index * hop + TEMPO_FRAME] += window * padded[taken : taken + TEMPO_FRAME]
    return out[hop : hop + length]


def band_pass(wave: Wave, low_hz: float, high_hz: float, order: int = 8) -> Wave:
    """A Butterworth response with no delay, 3 dB down at each edge."""
    size = 1 << (len(wave) + RATE_HZ // 10).bit_length()  # room for the ringing, which would wrap round
    hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE_HZ), 1e-3)
    response = ((1 + (low_hz / hz) ** (2 * order)) * (1 + (hz / high_hz) ** (2 * order))) ** -0.5
    return np.fft.irfft(np.fft.rfft(wave, size) * response, size)[: len(wave)]


def telephone(wave: Wave) -> Wave:
    """Only 300 to 3400 Hz."""
    return band_pass(wave, 300, 3400, order=20)


def faded(wave: Wave) -> Wave:
    """In and out over 20 ms, so that neither end clicks."""
    result, places = wave.astype(np.float64), np.arange(min(LEVEL_FRAME, len(wave) // 2 + len(wave) % 2))
    for edge in (places, len(wave) - 1 - places):
        result[edge] = wave[edge] * (places / LEVEL_FRAME)
    return result
