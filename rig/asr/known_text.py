"""What Whisper makes of a text that it is given: how likely each word is, and when it begins."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rig.asr.greedy import MAX_TOKENS
from rig.asr.windows import FRAMES_PER_S, Encoded, as_batch
from rig.audio.samples import RATE_HZ
from rig.scoring import hearing
from rig.scoring.language import CHARACTER, ENGLISH, MARKS
from rig.scoring.normalise import Words, spoken

_ALIGNED_STEP_S = 0.02
# Whisper writes in the manner of the text before. After this it expects what `spoken` gives in English, with
# no capitals or punctuation, so its doubt is about the sound and not about commas.
MANNER = (
    " so then mr brown said that i can't take two of them on monday well no it's 25 mg and he didn't know why"
)
_CONTEXT_TOKENS = 448
_PUNCTUATION = re.compile(rf"(?<=.)[^\w{MARKS}]*$")  # after a word


def _is_joined(before: str, word: str) -> bool:
    """As in a script without spaces, "l'église" or "E-Mail"."""
    return any(re.match(CHARACTER, each) for each in (before, word)) or before.endswith(("'", "\u2019", "-"))


class KnownText:
    def __init__(self, model: Any, tokenizer: Any, language: str) -> None:
        self._model, self._tokenizer, self._language = model, tokenizer, language
        manner = [tokenizer.sot_prev, *tokenizer.encode(MANNER)] if language == ENGLISH else []
        self._prompt = [*manner, *tokenizer.sot_sequence]

    def _tokens(self, words: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """With the places of each word's own. One token may hold several characters of Japanese."""
        text, spans = "", []
        for before, word in zip(("", *words), words, strict=False):
            start = len(text)
            text += word if self._language != ENGLISH and _is_joined(before, word) else f" {word}"
            spans.append((start, len(text) - len(word) + len(_PUNCTUATION.sub("", word))))
        found = self._tokenizer.tokenizer.encode(text, add_special_tokens=False)
        offsets = list(enumerate(found.offsets))
        return found.ids, [[at for at, (a, b) in offsets if a < end and b > start] for start, end in spans]

    def probabilities(self, words: Words, encoded: Encoded | None) -> list[float]:
        """Of each word, with those before it given. It is 0 with no sound, or past what the model holds."""
        if encoded is None or not words:
            return [0.0] * len(words)
        tokens, places = self._tokens(words)
        room = _CONTEXT_TOKENS - len(self._prompt) - 2  # CTranslate2 adds a token at each end of the text
        # The timing is not wanted, so it is asked for a few frames only.
        (aligned,) = self._model.align(
            as_batch(encoded), self._prompt, [tokens[:room]], 4, median_filter_width=1
        )
        chances = [*aligned.text_token_probs, *[0.0] * len(tokens[room:])]
        sharers = Counter(at for own in places for at in own)
        return [
            round(math.prod(chances[at] ** (1 / sharers[at]) for at in own), hearing.DIGITS) for own in places
        ]

    def word_starts_s(self, transcript: str, encoded: Encoded, samples: int) -> list[float]:
        words = transcript.split() if self._language == ENGLISH else spoken(transcript, self._language)
        if not words:
            return []
        tokens, places = self._tokens(words)
        start, frames = self._tokenizer.sot_sequence, samples * FRAMES_PER_S // RATE_HZ
        (aligned,) = self._model.align(as_batch(encoded), start, [tokens[:MAX_TOKENS]], frames)
        first_step = dict(reversed(aligned.alignments))  # by token
        return [first_step[own[0]] * _ALIGNED_STEP_S for own in places if own[0] in first_step]
