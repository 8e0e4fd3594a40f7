"""Greedy decoding in batches, with the result that each capture would have had alone.

Each step reads all of the decoder's weights, and a batch shares that. But it also adds its numbers in another
order, which moves their last bits. So a capture with a close call in it is decoded again alone.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rig.asr.turns import Turns
from rig.asr.windows import Encoded, as_batch

MAX_TOKENS = 224
BATCH = 12  # a larger one saves little more
_BATCH_POSITIONS = 4_800  # in all, which bounds a batch's memory
CLOSE_CALL = 0.003  # between two logits, or a score and its limit. A batch moves one by about 0.0001
NO_SPEECH_PROBABILITY, NO_SPEECH_LOGPROB = 0.6, -1.0  # Whisper's own rule for "nobody spoke"
_MAYBE_NO_SPEECH_PROBABILITY, _FEW_WORDS = 0.3, 3  # with either, a doubtful text may be made of noise
# A short window lowers the no-speech probability. There, noise comes out as one doubtful filler word.
_FILLERS, _FILLER_LOGPROB = frozenset({"you", "the", "i", "oh", "so", "and", "a", "uh"}), -0.5
# Batches grow by one after this many captures, so that a run's first transcripts come soon.
_GROWTH_CAPTURES = 3
_UNREPEATED_TOKENS = 6  # to end a loop, no row of so many may come twice
_STUCK = re.compile(r"(\D{1,30}?)\1{7}")


@dataclass(frozen=True)
class Decoded:
    text: str
    logprob: float
    no_speech_probability: float
    ended: bool  # false if it looped until its limit on tokens. Below MAX_TOKENS, the rest is then of no use

    @property
    def ran_away(self) -> bool:
        """Whether it never ended, or wrote something eight times running. Whisper cannot count that far."""
        return not self.ended or bool(_STUCK.search(self.text))

    @property
    def is_filler(self) -> bool:
        return self.text.lower() in _FILLERS and self.logprob < _FILLER_LOGPROB

    @property
    def may_be_noise(self) -> bool:
        few = len(self.text.split()) <= _FEW_WORDS
        like_noise = few or self.no_speech_probability > _MAYBE_NO_SPEECH_PROBABILITY
        return bool(self.text) and self.logprob <= NO_SPEECH_LOGPROB and like_noise

    @property
    def is_near_a_limit(self) -> bool:
        """Every limit that its scores are held to, here or in the decoder, is in this list."""
        distances = (
            self.logprob - NO_SPEECH_LOGPROB,
            self.logprob - _FILLER_LOGPROB,
            self.no_speech_probability - NO_SPEECH_PROBABILITY,
            self.no_speech_probability - _MAYBE_NO_SPEECH_PROBABILITY,
        )
        return min(map(abs, distances)) < CLOSE_CALL


class _Request(NamedTuple):
    encoded: Encoded
    most_tokens: int


def narrowest_lead(steps: Sequence[Any]) -> float:
    """Of the chosen token over the next best, in any step's logits."""
    best_two = (np.partition(np.asarray(logits).ravel(), -2)[-2:] for logits in steps)
    return min(float(best - second) for second, best in best_two)


class Greedy:
    def __init__(self, model: Any, tokenizer: Any, turns: Turns) -> None:
        from faster_whisper.transcribe import get_suppressed_tokens

        self._model, self._tokenizer, self._turns = model, tokenizer, turns
        self._start = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        self._suppressed = list(get_suppressed_tokens(tokenizer, [-1]))
        self._captures = itertools.count()

    def decode(self, encoded: Encoded, most_tokens: int) -> Decoded:
        """In a turn."""
        request = _Request(encoded, min(most_tokens, MAX_TOKENS))
        size = min(BATCH, _BATCH_POSITIONS // len(encoded), 1 + next(self._captures) // _GROWTH_CAPTURES)
        shared = size > 1 and self._turns.in_batch((self, len(encoded)), request, self._together, size)
        return shared or self._alone(request)

    def without_loops(self, encoded: Encoded, most_tokens: int) -> Decoded:
        """Each repeat makes the next more likely. Refusing one makes Whisper listen for what comes after."""
        request = _Request(encoded, min(most_tokens, MAX_TOKENS))
        (result,) = self.generate([encoded], request.most_tokens, logits=False, unrepeated=_UNREPEATED_TOKENS)
        return self._read(result, request)

    def _alone(self, request: _Request) -> Decoded:
        (result,) = self.generate([request.encoded], request.most_tokens, logits=False)
        return self._read(result, request)

    def _together(self, requests: Sequence[_Request]) -> Sequence[Decoded | None]:
        """None for each that has to be decoded alone."""
        if len(requests) == 1:
            return [self._alone(requests[0])]
        encodings, limits = zip(*requests, strict=True)
        found = []
        for request, result in zip(requests, self.generate(encodings, max(limits), logits=True), strict=True):
            decoded, logits = self._read(result, request), result.logits[0][: request.most_tokens]
            sure = not decoded.is_near_a_limit and narrowest_lead(logits) >= CLOSE_CALL
            found.append(decoded if sure else None)
        return found

    def generate(
        self, encodings: Sequence[Encoded], most_tokens: int, *, logits: bool, unrepeated: int = 0
    ) -> Sequence[Any]:
        """CTranslate2's own results."""
        results: Sequence[Any] = self._model.generate(
            as_batch(*encodings),
            [self._start] * len(encodings),
            beam_size=1,
            max_length=2 * most_tokens,  # CTranslate2 generates at most half of this
            no_repeat_ngram_size=unrepeated,
            return_scores=True,
            return_logits_vocab=logits,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )
        return results

    def _read(self, result: Any, request: _Request) -> Decoded:
        ids = result.sequences_ids[0]
        logprob = result.scores[0] * len(ids) / (len(ids) + 1)
        silent = result.no_speech_prob > NO_SPEECH_PROBABILITY and logprob <= NO_SPEECH_LOGPROB
        text = "" if silent else self._tokenizer.decode(ids).strip()
        return Decoded(text, logprob, result.no_speech_prob, len(ids) < request.most_tokens)
