"""What is left of a fault after a DSP has smoothed it over. Each is told against the stimulus, in step."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.audio.samples import Samples
from rig.signal.frames import BIN_HZ, Reals, decibels, excerpt, power, spectra, to_reals

_STEP = 32  # samples: 2 ms
_HOLE, _GAP, _SIDE = 3, 6, 10  # steps: in a hole, from its middle to each side, and in a side
_DEEP = 10 ** (-13 / 10)
_LOUD = 10 ** (-18 / 10)  # of the loudest tenth
_BAND = slice(round(300 / BIN_HZ), round(7000 / BIN_HZ))
_PEAK_SHARE = 0.5
_LEAST_DISTURBANCE_DB = -25.0  # dither and rounding stay under it
_FEWEST_FRAMES = 8  # with a peak in them


def _step_power(wave: Reals) -> Reals:
    """Of 300 Hz to 1.5 kHz: a high-pass filter rings below that, and a suppressor carves up what is above."""
    smooth = np.convolve(wave, np.ones(4, np.float32), "same")
    band = smooth[8:] - smooth[:-8]
    steps: Reals = np.square(band[: len(band) // _STEP * _STEP]).reshape(-1, _STEP).mean(axis=1)
    return steps


def holes(expected: Reals, heard: Reals) -> float:
    """The share of the loud sound in which the gain drops away for a few milliseconds.

    A suppressor turns zeros into something that is merely faint. Its own gain never moves so fast.
    """
    sent, got = _step_power(expected), _step_power(heard)
    reach = _GAP + _SIDE
    if len(sent) <= 2 * reach:
        return 0
    middle = slice(reach - _HOLE // 2, reach + _HOLE // 2 + 1)
    (sent_in, *sent_sides), (got_in, *got_sides) = (
        [around[:, part].mean(axis=1) for part in (middle, slice(_SIDE), slice(-_SIDE, None))]
        for around in (sliding_window_view(each, 2 * reach + 1) for each in (sent, got))
    )
    least = _LOUD * np.quantile(sent, 0.9)
    loud = (np.minimum.reduce([sent_in, *sent_sides]) > least) & (3 * sent_in > np.maximum(*sent_sides))
    gain = np.minimum(*(g / (s + 1e-20) for g, s in zip(got_sides, sent_sides, strict=True)))
    found = loud & (got_in < _DEEP * gain * sent_in)
    return np.count_nonzero(found) / max(int(np.count_nonzero(loud)), 100)


def in_phase(expected: Reals, heard: Reals) -> dict[str, float]:
    """The measures that go by phase alone, which a suppressor and an AGC leave as it is."""
    ceiling = _PEAK_SHARE * np.quantile(np.abs(expected), 0.999)
    waves = expected, heard, np.clip(expected, -ceiling, ceiling) - expected
    sent, got, cut = (spectra(wave)[:, _BAND] for wave in waves)
    cross, sizes = got * sent.conj(), np.abs(sent)
    turned = np.angle(cross * cross.sum(axis=0).conj())  # without the path's own phase
    # Most weight goes to what came back although little was sent.
    weights = power(got) / (sizes + np.median(sizes) + 1e-9)
    scatter = float((weights * (1 - np.cos(turned))).sum() / (weights.sum() + 1e-20))
    found = {"disturbance_db": max(decibels(scatter), _LEAST_DISTURBANCE_DB)}
    if np.count_nonzero(peaks := power(cut).sum(axis=1) > 0) >= _FEWEST_FRAMES:
        would_turn = np.angle((sent + cut)[peaks] * sent[peaks].conj())
        weights = sizes[peaks] * would_turn
        share = (weights * turned[peaks]).sum() / ((weights * would_turn).sum() + 1e-20)
        found["flattened_percent"] = 100 * float(share)
    return found


def left_db(captures: Iterable[tuple[Samples, Samples]]) -> float:
    """How much of a fault gets through a DSP, from the same trials without it and with it.

    It is the power of their difference, but for a change of gain, in the clip that a quarter are worse than.
    """
    shares = []
    for pair in captures:
        clean, faulty = (excerpt(to_reals(each), 0, max(map(len, pair))) for each in pair)
        alike = float(clean @ faulty) ** 2 / (float(clean @ clean) * float(faulty @ faulty) + 1e-20)
        shares.append(0 if np.array_equal(*pair) else 1 - alike)
    return round(decibels(float(np.quantile(shares, 0.75))), 1)
