"""Noticing speech that a transcript leaves out. Whisper skips sentences, and writes a repeated one once."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples

_PAUSE_MS = 300  # a shorter gap may be within a word
_SHORTEST_SPEECH_MS = 200  # about one "help"
_TIMING_ERROR_S = 0.25  # of the start of a word
_LONGEST_WORD_S = 0.8  # on average


class Utterance(NamedTuple):
    """Speech between two pauses."""

    start_s: float
    end_s: float


def utterances(samples: Samples, longest_s: float = np.inf) -> list[Utterance]:
    """By the Silero detector that comes with faster-whisper. Level alone would fail in noise."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        min_silence_duration_ms=_PAUSE_MS,
        min_speech_duration_ms=_SHORTEST_SPEECH_MS,
        speech_pad_ms=0,
        max_speech_duration_s=longest_s,
    )
    found = get_speech_timestamps(samples.astype(np.float32) / FULL_SCALE, options)
    return [Utterance(each["start"] / RATE_HZ, each["end"] / RATE_HZ) for each in found]


def _words_in(word_starts_s: Sequence[float], said: Sequence[Utterance]) -> list[int]:
    ends_s = [each.end_s for each in said[:-1]]  # Whisper may start a word in the pause before it
    counts = Counter(bisect(ends_s, start_s) for start_s in word_starts_s)
    return [counts[at] for at in range(len(said))]


def is_thin(word_starts_s: Sequence[float], said: Sequence[Utterance]) -> bool:
    """Whether an utterance has one word, or few for its length. That may be only slow speech.

    But Whisper's timing also moves the first word of the next sentence into one that it skipped.
    """
    return any(
        words < max(2, (each.end_s - each.start_s) / _LONGEST_WORD_S)
        for words, each in zip(_words_in(word_starts_s, said), said, strict=True)
    )


def covers(word_starts_s: Sequence[float], said: Sequence[Utterance]) -> bool:
    """Whether each utterance has a word, and no word is stretched over a pause to fill what was skipped.

    >>> twice = [Utterance(0.5, 2), Utterance(3, 4.5)]
    >>> [covers(starts_s, twice) for starts_s in ([0, 1.5, 2.6, 4], [0, 1.5], [0, 1.9], [0, 1, 4])]
    [True, False, False, False]
    """
    if not all(_words_in(word_starts_s, said)):
        return False
    return all(
        sum(min(end_s, each.end_s) - max(start_s, each.start_s) > _TIMING_ERROR_S for each in said) < 2
        for start_s, end_s in pairwise([*word_starts_s, said[-1].end_s])
    )


def longest_pause(said: Sequence[Utterance]) -> int:
    """The sample at its middle. Sentences are usually further apart than the words of one."""
    before, after = max(pairwise(said), key=lambda pair: pair[1].start_s - pair[0].end_s)
    return round((before.end_s + after.start_s) / 2 * RATE_HZ)
