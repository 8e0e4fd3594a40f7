"""Level, tone, noise and distortion: a capture's spectra against those of its aligned stimulus."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.audio.samples import RATE_HZ
from rig.signal.frames import (
    BIN_HZ,
    FRAME,
    HOP,
    Complexes,
    Flags,
    Reals,
    Span,
    decibels,
    fft_size,
    power,
    runs,
    spectra,
)
from rig.signal.measures import BANDS_HZ, MIDDLE_BANDS

_EDGES_HZ = (125, 312, 1000, 2000, 3500, 5500, 7500)
_EDGES = np.array([round(edge / BIN_HZ) for edge in _EDGES_HZ])
_VOICE, _BAND_OF = slice(0, 4), {"bass_db": 0, "treble_db": 4, "top_db": 5}
_WHITE = np.diff(_EDGES) / HOP  # each band's share of white noise

_NOMINAL_FLOOR = 10 ** (-69 / 10)  # the middle of the range of noise under a stimulus
_INAUDIBLE = 10 ** (-84 / 10)  # well above rounding and dither
_QUIET_SPEECH = 10 ** (-58 / 10)
_GATED = 10 ** (-15 / 10)
_DEEPEST_BAND_DB = -30.0
_CLEANEST_DB = -40.0
_FAINTEST_HUM_DBFS = -70.0
_FEWEST_FRAMES = 8  # for a median that holds from trial to trial
_AROUND_FRAMES = 17  # 0.27 s: a syllable
_LOWEST_WHINE = round(400 / BIN_HZ)  # under it are hum and the pitch of a voice
_WHINE_OVER = 10.0  # times the power beside it


@dataclass(frozen=True)
class Response:
    levels: dict[str, float]  # measures, by name: the level, each band and the noise
    whine: tuple[float, float]  # dBFS and Hz
    distortion_db: float
    gated_share: float
    gated: list[Span]


def response(expected: Reals, heard: Reals, saturated: Flags) -> Response | None:
    """Compare two equally long waves. None if there is no stimulus to compare with."""
    sent_cells, heard_cells = spectra(expected)[1:-2], spectra(heard)[1:-2]
    sent, got = _bands(sent_cells), _bands(heard_cells)
    playing = sent.sum(axis=1) > 1e-12
    if np.count_nonzero(playing) < 2:
        return None
    totals = sent.sum(axis=1)
    pauses = playing & (totals <= 2 * np.quantile(totals[playing], 0.05))
    sent_floor, got_floor = (np.quantile(bands[pauses], 0.3, axis=0) for bands in (sent, got))

    voice_sent, voice_got = sent[:, _VOICE].sum(axis=1), got[:, _VOICE].sum(axis=1)
    above_noise = _less_noise(voice_sent, voice_got, sent_floor[_VOICE].sum(), got_floor[_VOICE].sum())
    gain = max(_gain_where_loud(voice_sent, above_noise), 1e-10)
    floors = _INAUDIBLE * _WHITE
    tone = np.array(
        [_gain_where_loud(gain * sent[:, b] + floors[b], got[:, b] + floors[b]) for b in range(len(floors))]
    )

    # The noise under a stimulus differs from trial to trial, so put a nominal one in its place.
    passed = np.minimum(got_floor, sent_floor * gain * np.minimum(tone, 2))
    nominal = passed * np.minimum(_NOMINAL_FLOOR * _WHITE / (sent_floor + 1e-20), 4)
    noise = float(np.sum(got_floor - passed + nominal)) + _INAUDIBLE

    due = (sent * (gain * np.minimum(tone, 2))).sum(axis=1)
    due[1:] = np.minimum(due[1:], due[:-1])  # a room takes a moment to fill
    spoken = (totals > _QUIET_SPEECH) & (due > _INAUDIBLE)
    gated = spoken & (got.sum(axis=1) < _GATED * due)

    overloaded = np.zeros(len(sent) + 4, bool)
    overloaded[np.flatnonzero(saturated) // HOP] = True
    usable = playing & ~(overloaded[:-4] | overloaded[1:-3])
    loud = float(np.sort(voice_sent)[-max(len(voice_sent) // 6, 1) :].mean())
    curve = {"speech_dbfs": decibels(loud)} | _gain_by_part(voice_sent, above_noise, loud, gain)
    middle = _middle_bands(sent_cells, heard_cells, voice_sent, above_noise)
    bands = {name: max(decibels(tone[band]), _DEEPEST_BAND_DB) for name, band in _BAND_OF.items()}
    return Response(
        levels={"level_db": decibels(gain), **curve, **bands, **middle, "noise_dbfs": decibels(noise)},
        whine=_whine(sent_cells[playing], heard_cells[playing]),
        distortion_db=_distortion_db(sent_cells[usable], heard_cells[usable], np.flatnonzero(usable)),
        gated_share=np.count_nonzero(gated) / max(int(np.count_nonzero(spoken)), 30),
        gated=[(start * HOP, (stop - 1) * HOP + FRAME) for start, stop in runs(gated)],
    )


def _bands(cells: Complexes) -> Reals:
    return np.add.reduceat(power(cells[:, : _EDGES[-1]]), _EDGES[:-1], axis=1)


def _less_noise(sent: Reals, got: Reals, sent_floor: float, got_floor: float) -> Reals:
    """The capture's power without the noise that the path added."""
    added = max(got_floor - sent_floor * _gain_where_loud(sent, got), 0.0)
    less: Reals = np.maximum(got - added, got / 4)
    return less


def _gain_where_loud(sent: Reals, got: Reals) -> float:
    """The middle ratio of the loudest frames, which noise and a cough elsewhere cannot move."""
    loud = np.argsort(sent, kind="stable")[-max(len(sent) // 6, 1) :]
    ratios = np.sort(got[loud] / (sent[loud] + 1e-20))
    quarter = len(ratios) // 4
    return float(ratios[quarter : len(ratios) - quarter].mean())


def _gain_by_part(sent: Reals, got: Reals, loud: float, gain: float) -> dict[str, float]:
    """The level curve within one clip, and how the gain moves through it."""
    ratios_db = 10 * np.log10(got / (sent * gain + 1e-20) + 1e-6)
    under_db = decibels(loud) - 10 * np.log10(sent + 1e-20)
    soft, strong = ratios_db[(under_db > 8) & (under_db < 18)], ratios_db[under_db < 8]
    parts = {}
    if len(soft) >= _FEWEST_FRAMES:
        parts["soft_db"] = max(float(np.median(soft)), _DEEPEST_BAND_DB)
    if (quarter := len(strong) // 4) >= _FEWEST_FRAMES:
        parts["fade_db"] = float(np.median(strong[-quarter:]) - np.median(strong[:quarter]))
    return parts


def _middle_bands(sent: Complexes, heard: Complexes, voice_sent: Reals, voice_got: Reals) -> dict[str, float]:
    """An AGC has one gain for a vowel and another for a later hiss, which must not pass for a filter."""
    got_around, sent_around = (
        np.convolve(each, np.ones(_AROUND_FRAMES))[_AROUND_FRAMES // 2 :][: len(each)]
        for each in (voice_got, voice_sent)
    )
    gains = (got_around / (sent_around + 1e-20)).astype(np.float32)
    tones = {}
    for name in MIDDLE_BANDS:
        low, high = (round(edge / BIN_HZ) for edge in BANDS_HZ[name])
        floor = _INAUDIBLE * (high - low) / HOP
        due, got = (power(cells[:, low:high]).sum(axis=1) for cells in (sent, heard))
        tones[name] = max(decibels(_gain_where_loud(gains * due + floor, got + floor)), _DEEPEST_BAND_DB)
    return tones


def _whine(sent: Complexes, heard: Complexes) -> tuple[float, float]:
    """The strongest line that stands out of the capture's quiet moments far more than of the stimulus's."""
    bins = (np.sort(power(cells).T.copy()) for cells in (sent, heard))  # sorted rows make `quantile` quicker
    floors = (np.quantile(each, 0.2, axis=1, overwrite_input=True) + np.float32(1e-14) for each in bins)
    sent_near, got_near = (sliding_window_view(floor[_LOWEST_WHINE - 6 :], 13) for floor in floors)
    sent_around, got_around = (np.median(near, axis=1) for near in (sent_near, got_near))
    stood_out = np.maximum(sent_near[:, 4:9].max(axis=1) / sent_around, 1)
    lines = got_near[:, 6] - _WHINE_OVER * stood_out**2 * got_around
    line = int(lines.argmax())
    level = decibels(float(got_near[line, 5:8].sum())) if lines[line] > 0 else _FAINTEST_HUM_DBFS
    return max(level, _FAINTEST_HUM_DBFS), (line + _LOWEST_WHINE) * BIN_HZ


def _distortion_db(sent: Complexes, heard: Complexes, frames: np.typing.NDArray[np.intp]) -> float:
    """The share of the capture's power that no fixed filter of the stimulus explains."""
    sent, heard = (cells[:, _EDGES[0] : _EDGES[-1]] for cells in (sent, heard))
    total = float(power(heard).sum())
    if not total:
        return 0.0
    filtered = sent * ((heard * sent.conj()).sum(axis=0) / (power(sent).sum(axis=0) + np.float32(1e-20)))
    # A few parts per million of clock drift are left after alignment, and are not distortion.
    strengths = power(filtered)
    times = frames.astype(np.float32)[:, None]
    times = times - (strengths * times).sum(axis=0) / (strengths.sum(axis=0) + np.float32(1e-20))
    drift = filtered * (times * np.arange(_EDGES[0], _EDGES[-1], dtype=np.float32))
    rest = heard - filtered
    by_drift = float(np.vdot(drift, rest).imag) ** 2 / (float(power(drift).sum()) + 1e-20)
    unexplained = float(power(rest).sum()) - by_drift - _INAUDIBLE * len(heard)
    return max(decibels(unexplained / total), _CLEANEST_DB)


def hum(expected: Reals, heard: Reals) -> tuple[float, float]:
    """The level in dBFS of mains hum that the stimulus does not account for, and 50 or 60 Hz.

    `expected` is at the capture's level. Listens mostly in the pauses, where speech cannot pass for hum.
    """
    step, block = 16, 50  # down to 1 kHz, and blocks of 50 ms
    count = len(heard) // (step * block)
    if count < 2:
        return _FAINTEST_HUM_DBFS, 50.0
    mean = np.full(step, 1 / step, np.float32)
    sent, got = (wave[: count * step * block].reshape(-1, step) @ mean for wave in (expected, heard))
    activity = np.convolve(sent.reshape(count, block).var(axis=1), [1, 1, 0.5, 0.25, 0.1])[:count]
    quietness = 1 / (activity + got.reshape(count, block).var(axis=1).min() + _NOMINAL_FLOOR)
    weight = np.interp(np.arange(len(got)), (np.arange(-1, count + 1) + 0.5) * block, np.pad(quietness, 1))
    weight /= weight.sum()
    size = fft_size(4 * len(got))
    sent_lines, got_lines = (
        2 * np.abs(np.fft.rfft((wave - wave @ weight) * weight, size)) ** 2 for wave in (sent, got)
    )
    per_hz = size * step / RATE_HZ

    def level(mains_hz: float) -> float:
        total = 0.0
        for harmonic in (1, 2, 3):
            near = slice(
                int(harmonic * (mains_hz - 0.3) * per_hz), int(harmonic * (mains_hz + 0.3) * per_hz) + 2
            )
            total += max(float(got_lines[near].max() - 2 * sent_lines[near].max()), 0.0)
        return decibels(total)

    loudest, mains_hz = max((level(mains_hz), mains_hz) for mains_hz in (50.0, 60.0))
    return max(loudest, _FAINTEST_HUM_DBFS), mains_hz
