"""Measures for when the device's own playback is in the capture: the echo left, and the speech lost."""

import numpy as np

from rig.audio.samples import RATE_HZ, Samples, gain
from rig.signal.alignment import align
from rig.signal.frames import BIN_HZ, Reals, decibels, power, spectra, to_reals
from rig.signal.measures import FAINTEST_ECHO_DBFS, NO_TALK_DB, Measures

_VOICE = slice(round(125 / BIN_HZ), round(3500 / BIN_HZ))
_SETTLE_SAMPLES = RATE_HZ // 4  # for what was still in the path when the capture began
_SYLLABLE_FRAMES = 5  # 80 ms
_SPOKEN_DB = 15  # under the loudest syllable
_BEST_SHARE = 0.2  # of the syllables: the gain that they get is what the others have lost
_LOST_DB = 10
# What echo cannot be mistaken for, by the first word of each measure. Any other would describe the echo.
_STILL_TRUE = (
    "stimulus", "speech", "capture", "peak", "constant", "unused",
    "stuck", "dropout", "replayed", "swapped", "reordered", "doubled",
)  # fmt: skip


def in_double_talk(usual: Measures, stimulus: Samples, capture: Samples, alone_samples: int) -> Measures:
    """The measures of a trial with playback, given those that any other trial would have."""
    kept = {name: value if name.partition("_")[0] in _STILL_TRUE else None for name, value in usual.items()}
    return kept | measure_echo(capture, alone_samples) | measure_talk(stimulus, capture)


def measure_echo(capture: Samples, alone_samples: int) -> Measures:
    """Nobody speaks for the capture's first `alone_samples`."""
    alone = to_reals(capture[_SETTLE_SAMPLES:alone_samples])
    level_dbfs = decibels(float(alone.var())) if len(alone) else FAINTEST_ECHO_DBFS
    return {"echo_dbfs": round(max(level_dbfs, FAINTEST_ECHO_DBFS), 2)}


def measure_talk(stimulus: Samples, capture: Samples) -> Measures:
    """Only what is in phase with the stimulus counts, so that echo cannot stand in for lost speech."""
    heard = to_reals(capture)
    if not (alignment := align(to_reals(stimulus), heard)).found:
        return {"talk_db": NO_TALK_DB, "talk_lost_percent": 100.0}
    sent, got = (spectra(wave)[:, _VOICE] for wave in (alignment.expected(len(heard)), heard))
    both = got * sent.conj()
    in_phase = (both * np.exp(-1j * np.angle(both.sum(axis=0)))).real
    kept, said = _by_syllable(in_phase), _by_syllable(power(sent))
    spoken = said > said.max() * 10 ** (-_SPOKEN_DB / 10)
    gains = kept[spoken] / said[spoken]
    # An AGC that comes down from a high gain as the resident begins has lost nothing.
    best = min(float(np.quantile(gains, 1 - _BEST_SHARE)), 1)
    lost = gains < max(best * gain(-_LOST_DB), gain(NO_TALK_DB))
    return {
        "talk_db": round(max(decibels(float(kept.sum() / said.sum()) ** 2), NO_TALK_DB), 2),
        "talk_lost_percent": round(100 * float(lost.mean()), 2),
    }


def _by_syllable(cells: Reals) -> Reals:
    sums: Reals = np.convolve(cells.sum(axis=1), np.ones(_SYLLABLE_FRAMES, np.float32), "same")
    return sums
