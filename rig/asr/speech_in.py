"""Where somebody speaks in a long recording, and whether that stands apart from a television."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from rig.asr import coverage
from rig.audio.samples import RATE_HZ, Samples, Wave, gain, to_samples

_BLOCK_S, _CUT_WITHIN_S = 60, 10
_FRAME, _FRAMES_PER_S = RATE_HZ // 50, 50
_VOICE_BAND = signal.butter(2, (200, 4000), "bandpass", fs=RATE_HZ, output="sos")
_AROUND_S = 20  # in which a programme keeps its level
_UNDER_DB = 7  # below the programme's usual peaks. Its own syllables do not stay there for long
_SHORTEST_PAUSE_S, _FADE_S = 0.6, 0.1
_LONGEST_S, _MARGIN_S = 12, 0.3
_HEARD_AT_DBFS = -20  # for its loud frames. The detector and Whisper both do worse on faint audio
_ALONE = 0.25  # with less other speech around it than this share, no programme is on


@dataclass(frozen=True)
class Speech:
    start_s: float
    end_s: float
    samples: Samples  # brought to an ordinary level
    under_db: float  # below the sound around it, or 0 if it is about as loud
    alone: bool


def _levels_db(wave: Wave) -> Wave:
    voice = signal.sosfilt(_VOICE_BAND, wave)[: len(wave) // _FRAME * _FRAME]
    power = ndimage.uniform_filter1d(np.mean(voice.reshape(-1, _FRAME) ** 2, axis=1), 3)
    levels_db: Wave = 10 * np.log10(np.maximum(power, 1e-12))
    return levels_db


def _peaks_db(levels_db: Wave) -> float:
    return float(np.quantile(levels_db, 0.9))


def _blocks(waves: Iterable[Wave]) -> Iterator[Wave]:
    """Of about a minute, each cut in a quiet half second, so that a call is seldom split."""
    held, longest, half_s = list[Wave](), _BLOCK_S * RATE_HZ, _FRAMES_PER_S // 2
    for wave in waves:
        held.append(wave)
        while sum(map(len, held)) > longest + _CUT_WITHIN_S * RATE_HZ:
            whole, earliest = np.concatenate(held), longest - _CUT_WITHIN_S * RATE_HZ
            loudest = ndimage.maximum_filter1d(_levels_db(whole[earliest:longest]), half_s)
            cut = earliest + int(np.argmin(loudest)) * _FRAME
            yield whole[:cut]
            held = [whole[cut:]]
    if sum(map(len, held)) >= _FRAME:
        yield np.concatenate(held)


@dataclass(frozen=True)
class _Block:
    wave: Wave
    levels_db: Wave

    def part(self, first: int, last: int) -> Samples:
        """From frame to frame, at an ordinary level."""
        by_db = _HEARD_AT_DBFS - _peaks_db(self.levels_db[first:last])
        wave = self.wave[first * _FRAME : last * _FRAME]
        return to_samples(wave * min(gain(by_db), 1 / max(np.abs(wave).max(), 1e-9)))

    def utterances(self, first: int, last: int) -> list[tuple[int, int]]:
        found = coverage.utterances(self.part(first, last), _LONGEST_S)
        return [(first + int(a * _FRAMES_PER_S), first + int(b * _FRAMES_PER_S)) for a, b in found]

    def pauses(self, usual_db: Wave) -> Iterator[tuple[int, int]]:
        """Where all is well under the sound around it."""
        loud = ndimage.binary_dilation(
            self.levels_db > usual_db - _UNDER_DB, iterations=round(_FADE_S * _FRAMES_PER_S)
        )
        yield from ((a, b) for a, b in _runs(~loud) if b - a >= _SHORTEST_PAUSE_S * _FRAMES_PER_S)


def _runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    return [(each.start, each.stop) for (each,) in ndimage.find_objects(ndimage.label(marked)[0])]


def _speech(wave: Wave, began_s: float) -> list[Speech]:
    block, margin = _Block(wave, _levels_db(wave)), round(_MARGIN_S * _FRAMES_PER_S)
    frames, around = len(block.levels_db), _AROUND_S * _FRAMES_PER_S
    usual_db = ndimage.percentile_filter(block.levels_db, 90, min(around, frames))
    # Beside a loud voice, the detector and Whisper both skip a quiet one. So pauses are heard by themselves.
    spans, in_pause = list[tuple[int, int, int, int]](), np.zeros(frames, bool)
    for first, last in block.pauses(usual_db):
        for start, end in block.utterances(first, last):
            spans.append((start, end, max(start - margin, first), min(end + margin, last)))
            in_pause[start:end] = True
    spoken = np.zeros(frames, bool)
    for start, end in block.utterances(0, frames):
        spoken[start:end] = True
        if not in_pause[start:end].all():
            spans.append((start, end, max(start - margin, 0), min(end + margin, frames)))
    found = []
    for start, end, first, last in sorted(spans):
        others = np.r_[spoken[max(start - around, 0) : start], spoken[end : end + around]]
        under_db = usual_db[start] - _peaks_db(block.levels_db[start:end])
        under_db *= under_db >= _UNDER_DB
        start_s, end_s = (began_s + frame / _FRAMES_PER_S for frame in (first, last))
        alone = others.sum() <= _ALONE * len(others)
        found.append(Speech(start_s, end_s, block.part(first, last), float(under_db), bool(alone)))
    return found


def speech_in(waves: Iterable[Wave]) -> Iterator[tuple[float, list[Speech]]]:
    """About a minute at a time: the seconds that have been read, and the speech in that minute."""
    read_s = 0.0
    for wave in _blocks(waves):
        found = _speech(wave, read_s)
        read_s += len(wave) / RATE_HZ
        yield read_s, found
