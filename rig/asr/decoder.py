"""Whisper, decoded so that the text depends on the samples alone."""

import json
import math
import os
import re
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from rig.asr import coverage
from rig.asr.greedy import MAX_TOKENS, NO_SPEECH_LOGPROB, Greedy
from rig.asr.machine import holding_to
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity
from rig.asr.turns import Turns
from rig.asr.windows import FRAMES_PER_S, FULL_WINDOW_S, Encoded, Windows, as_batch
from rig.audio.samples import RATE_HZ, Samples
from rig.scoring import hearing
from rig.scoring.normalise import Words, spoken

VERSION = 3  # raise it when a change here can alter a transcript, so that no cached one is used

_ALIGNED_STEP_S = 0.02
_REPEAT = re.compile(r"(?:^| )((?:\S+ ){2,})\1|(?:^| )(\S+ )\2{2}")
# Whisper writes in the manner of the text before. After this it expects what `spoken` gives, with no capitals
# or punctuation, so its doubt is about the sound and not about commas. Only the hearing score uses it.
MANNER = (
    " so then mr brown said that i can't take two of them on monday well no it's 25 mg and he didn't know why"
)
_CONTEXT_TOKENS = 448


@dataclass(frozen=True)
class _Piece:
    text: str
    logprob: float
    encoded: Encoded | None = None  # None where there is no sound
    ended: bool = True  # false if it looped until the limit on tokens


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Pieces of at most 30 s, each cut in the quietest half second of its last third."""
    longest, earliest, pause = FULL_WINDOW_S * RATE_HZ, 20 * RATE_HZ, RATE_HZ // 2
    cuts = [0]
    while len(samples) - cuts[-1] > longest:
        energy = np.cumsum(samples[cuts[-1] + earliest : cuts[-1] + longest].astype(np.int64) ** 2)
        cuts.append(cuts[-1] + earliest + int(np.argmin(energy[pause:] - energy[:-pause])) + pause // 2)
    return [samples[start:end] for start, end in pairwise([*cuts, len(samples)])]


def loops(text: str) -> bool:
    """Whether a phrase comes twice running, or a word three times."""
    return bool(_REPEAT.search(" ".join(re.findall(r"[\w']+", text.lower())) + " "))


class Decoder:
    """Any number of threads may call it. They share the weights, and take `turns` on its `cores`."""

    def __init__(self, folder: Path, identity: RecogniserIdentity, cores: int, turns: Turns) -> None:
        os.environ.update(holding_to(identity.instruction_set))  # the libraries read these once, on first use
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer

        self._whisper = WhisperModel(
            str(folder), device="cpu", compute_type="float32", cpu_threads=1, num_workers=cores
        )
        self._tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, "transcribe", "en"
        )
        self._short, self._windows = identity.window == "short", Windows(self._whisper)
        self._turns, self._greedy = turns, Greedy(self._whisper.model, self._tokenizer, turns)
        self._manner = [
            self._tokenizer.sot_prev,
            *self._tokenizer.encode(MANNER),
            *self._tokenizer.sot_sequence,
        ]
        # CTranslate2 gives a known text's probabilities only along with its timing, which needs these heads.
        self._scores = bool(json.loads((folder / "config.json").read_bytes()).get("alignment_heads"))

    def warm_up(self) -> None:
        """The work that is done once, and is no part of any capture's latency."""
        if self._short:
            self._windows.empty_room()

    def transcribe(self, samples: Samples, expected: Words = ()) -> Transcript:
        with self._turns.turn():
            self.warm_up()
            began_s = self._turns.worked_s
            pieces = [self._covered(piece) for piece in split_at_pauses(samples)]
            # A product would not score, so that is no part of the latency.
            decode_s = self._turns.worked_s - began_s
            dealt = hearing.deal_out(expected if self._scores else (), [piece.text for piece in pieces])
            by_word = [
                each for piece, words in zip(pieces, dealt, strict=True) for each in self._hear(piece, words)
            ]
        text = " ".join(piece.text for piece in pieces if piece.text)
        logprob = sum(piece.logprob for piece in pieces) / len(pieces)
        return Transcript(text, round(logprob, 4), round(decode_s, 3), by_word)

    def _hear(self, piece: _Piece, words: Words) -> list[float]:
        """The probability of each word, with those before it given. It is 0 past what the model can hold."""
        if piece.encoded is None or not words:
            return [0.0] * len(words)
        by_word = [self._tokenizer.encode(f" {word}") for word in words]
        room = _CONTEXT_TOKENS - len(self._manner) - 2  # CTranslate2 adds a token at each end of the text
        fitting = [
            ids for ids, total in zip(by_word, accumulate(map(len, by_word)), strict=True) if total <= room
        ]
        tokens = [token for ids in fitting for token in ids]
        # The timing is not wanted, so it is asked for a few frames only.
        aligned = self._whisper.model.align(
            as_batch(piece.encoded), self._manner, [tokens], 4, median_filter_width=1
        )
        probabilities = iter(aligned[0].text_token_probs)
        found = [round(math.prod(islice(probabilities, len(ids))), hearing.DIGITS) for ids in fitting]
        return found + [0.0] * (len(words) - len(found))

    def _covered(self, samples: Samples, *, is_side: bool = False) -> _Piece:
        """Where speech is left out, each side of the longest pause is decoded alone, and so on down.

        The same goes for a word that is said again and again, which can set Whisper looping without end.
        """
        whole = self._piece(samples, is_side=is_side)
        if whole.encoded is None:
            return whole
        said = coverage.utterances(samples)
        if len(said) < 2:
            return whole
        starts_s = self._word_starts_s(whole, len(samples)) if whole.ended else []
        covered = coverage.covers(starts_s, said)
        if covered and not coverage.is_thin(starts_s, said):
            return whole
        sides = [
            self._covered(side, is_side=True) for side in np.split(samples, [coverage.longest_pause(said)])
        ]
        # Given a cough alone, Whisper makes up words, and is unsure of them.
        sure = [side for side in sides if side.text and side.logprob > NO_SPEECH_LOGPROB]
        text = " ".join(side.text for side in sure)
        gained = len(spoken(text)) - (len(spoken(whole.text)) if whole.ended else 0)
        if gained < (2 if covered else 1):  # slow speech, cut into single words, often gains a wrong one
            return whole
        return replace(whole, text=text, logprob=fmean(side.logprob for side in sure))

    def _word_starts_s(self, piece: _Piece, length: int) -> list[float]:
        """None from a model that gives no timing, so that all of its pauses are tried."""
        if not (self._scores and piece.text) or piece.encoded is None:
            return []
        by_word = [self._tokenizer.encode(f" {word}") for word in piece.text.split()]
        tokens = [token for ids in by_word for token in ids][:MAX_TOKENS]
        frames = length * FRAMES_PER_S // RATE_HZ
        start = self._tokenizer.sot_sequence
        aligned = self._whisper.model.align(as_batch(piece.encoded), start, [tokens], frames)
        first_step = dict(reversed(aligned[0].alignments))  # by token
        firsts = accumulate(map(len, by_word[:-1]), initial=0)
        return [first_step[token] * _ALIGNED_STEP_S for token in firsts if token in first_step]

    def _piece(self, samples: Samples, *, is_side: bool) -> _Piece:
        """From the shortest window that leaves no doubt. A doubtful side is dropped in any case."""
        if len(samples) < RATE_HZ // 20 or samples.min() == samples.max():  # no room for a word, or no sound
            return _Piece("", 0.0)
        features, duration_s = self._windows.features(samples), math.ceil(len(samples) / RATE_HZ)
        # The hearing score stays with the first window, so that it does not jump.
        first = None
        for window in self._windows.short(features, duration_s) if self._short else ():
            heard = self._greedy.decode(window.encoded, window.most_tokens)
            first = window.encoded if first is None else first
            if heard.is_filler:
                return _Piece("", heard.logprob, first)
            in_doubt = window.fitted and heard.may_be_noise and not is_side
            if heard.ended and not loops(heard.text) and not in_doubt:
                return _Piece(heard.text, heard.logprob, first)
        full = self._windows.full(features)
        heard = self._greedy.decode(full, MAX_TOKENS)
        return _Piece(heard.text, heard.logprob, full if first is None else first, heard.ended)
