"""Whisper, decoded so that the text depends on the samples alone."""

import json
import math
import os
import re
import time
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.asr import coverage
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity
from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples
from rig.scoring import hearing
from rig.scoring.normalise import Words, spoken

# Raise it when a change here can alter a transcript. Keep the older way, for the baselines that it made.
VERSION = 2  # 2 decodes again the speech that a transcript leaves out

FRAMES_PER_S = 100
_ALIGNED_STEP_S = 0.02
FULL_WINDOW_S = 30
SHORTEST_WINDOW_S = 15  # below this, the model loops on noisy speech
WINDOW_MARGIN_S = 2
NO_SPEECH_PROBABILITY, NO_SPEECH_LOGPROB = 0.6, -1.0  # Whisper's own rule for "nobody spoke"
MAX_TOKENS = 224
# A short window lowers the no-speech probability. There, noise comes out as one doubtful filler word.
FILLERS, FILLER_LOGPROB = frozenset({"you", "the", "i", "oh", "so", "and", "a", "uh"}), -0.5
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
    encoded: Any = None  # None where there is no sound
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
    """Safe to call from `workers` threads at once. They share the weights, and compute on one core each."""

    def __init__(self, folder: Path, identity: RecogniserIdentity, workers: int) -> None:
        if identity.instruction_set != "auto":  # the libraries read these once, on first use
            os.environ["CT2_FORCE_CPU_ISA"] = isa = identity.instruction_set.upper()
            os.environ["MKL_ENABLE_INSTRUCTIONS"] = "SSE4_2" if isa == "GENERIC" else isa
            os.environ["ONEDNN_MAX_CPU_ISA"] = {"GENERIC": "SSE41", "AVX512": "AVX512_CORE"}.get(isa, isa)
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer
        from faster_whisper.transcribe import get_suppressed_tokens

        self._whisper = WhisperModel(
            str(folder), device="cpu", compute_type="float32", cpu_threads=1, num_workers=workers
        )
        self._tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, "transcribe", "en"
        )
        self._start = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))
        self._short, self._checks_coverage = identity.window == "short", not identity.skips_speech
        self._manner = [
            self._tokenizer.sot_prev,
            *self._tokenizer.encode(MANNER),
            *self._tokenizer.sot_sequence,
        ]
        # CTranslate2 gives a known text's probabilities only along with its timing, which needs these heads.
        self._scores = bool(json.loads((folder / "config.json").read_bytes()).get("alignment_heads"))

    def transcribe(self, samples: Samples, golden: Words = ()) -> Transcript:
        began = time.perf_counter()
        pieces = [self._covered(piece) for piece in split_at_pauses(samples)]
        text = " ".join(piece.text for piece in pieces if piece.text)
        logprob = sum(piece.logprob for piece in pieces) / len(pieces)
        decode_s = time.perf_counter() - began  # a product would not score, so that is no part of the latency
        dealt = hearing.deal_out(golden if self._scores else (), [piece.text for piece in pieces])
        by_word = [
            each for piece, words in zip(pieces, dealt, strict=True) for each in self._hear(piece, words)
        ]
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
        aligned = self._whisper.model.align(piece.encoded, self._manner, [tokens], 4, median_filter_width=1)
        probabilities = iter(aligned[0].text_token_probs)
        found = [round(math.prod(islice(probabilities, len(ids))), hearing.DIGITS) for ids in fitting]
        return found + [0.0] * (len(words) - len(found))

    def _covered(self, samples: Samples) -> _Piece:
        """Where speech is left out, each side of the longest pause is decoded alone, and so on down.

        The same goes for a word that is said again and again, which can set Whisper looping without end.
        """
        whole = self._piece(samples)
        if not self._checks_coverage or whole.encoded is None:
            return whole
        said = coverage.utterances(samples)
        if len(said) < 2:
            return whole
        starts_s = self._word_starts_s(whole, len(samples)) if whole.ended else []
        covered = coverage.covers(starts_s, said)
        if covered and not coverage.is_thin(starts_s, said):
            return whole
        sides = [self._covered(side) for side in np.split(samples, [coverage.longest_pause(said)])]
        # Given a cough alone, Whisper makes up words, and is unsure of them.
        sure = [side for side in sides if side.text and side.logprob > NO_SPEECH_LOGPROB]
        text = " ".join(side.text for side in sure)
        gained = len(spoken(text)) - (len(spoken(whole.text)) if whole.ended else 0)
        if gained < (2 if covered else 1):  # slow speech, cut into single words, often gains a wrong one
            return whole
        return replace(whole, text=text, logprob=fmean(side.logprob for side in sure))

    def _word_starts_s(self, piece: _Piece, length: int) -> list[float]:
        """None from a model that gives no timing, so that all of its pauses are tried."""
        if not (self._scores and piece.text):
            return []
        by_word = [self._tokenizer.encode(f" {word}") for word in piece.text.split()]
        tokens = [token for ids in by_word for token in ids][:MAX_TOKENS]
        frames = length * FRAMES_PER_S // RATE_HZ
        aligned = self._whisper.model.align(piece.encoded, self._tokenizer.sot_sequence, [tokens], frames)
        first_step = dict(reversed(aligned[0].alignments))  # by token
        firsts = accumulate(map(len, by_word[:-1]), initial=0)
        return [first_step[token] * _ALIGNED_STEP_S for token in firsts if token in first_step]

    def _piece(self, samples: Samples) -> _Piece:
        if len(samples) < RATE_HZ // 20 or samples.min() == samples.max():  # no room for a word, or no sound
            return _Piece("", 0.0)
        features = self._whisper.feature_extractor(samples.astype(np.float32) / FULL_SCALE)[:, :-1]
        duration_s = math.ceil(len(samples) / RATE_HZ)
        window_s = max(SHORTEST_WINDOW_S, duration_s + WINDOW_MARGIN_S)
        if not self._short or window_s >= FULL_WINDOW_S:
            encoded = self._encode(features, FULL_WINDOW_S)
            text, logprob, ended = self._decode(encoded, MAX_TOKENS)
            return _Piece(text, logprob, encoded, ended)
        encoded = self._encode(features, window_s)
        # Nobody speaks 8 tokens a second, so the limit ends a loop early.
        text, logprob, ended = self._decode(encoded, 8 * duration_s + 16)
        if text.lower() in FILLERS and logprob < FILLER_LOGPROB:
            text = ""
        elif not ended or loops(text):  # the score stays with the short window, so that it does not jump
            text, logprob, ended = self._decode(self._encode(features, FULL_WINDOW_S), MAX_TOKENS)
        return _Piece(text, logprob, encoded, ended)

    def _encode(self, features: NDArray[np.float32], window_s: int) -> Any:
        return self._whisper.encode(
            np.pad(features, ((0, 0), (0, window_s * FRAMES_PER_S - features.shape[1])))
        )

    def _decode(self, encoded: Any, tokens: int) -> tuple[str, float, bool]:
        tokens = min(tokens, MAX_TOKENS)
        result = self._whisper.model.generate(
            encoded,
            [self._start],
            beam_size=1,
            max_length=2 * tokens,  # CTranslate2 generates at most half of this
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )[0]
        ids = result.sequences_ids[0]
        logprob = result.scores[0] * len(ids) / (len(ids) + 1)
        silent = result.no_speech_prob > NO_SPEECH_PROBABILITY and logprob <= NO_SPEECH_LOGPROB
        return "" if silent else self._tokenizer.decode(ids).strip(), logprob, len(ids) < tokens
