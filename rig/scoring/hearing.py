"""The hearing score: how sure the recogniser is of the expected words, from 0 to 1.

The recogniser gives a probability for each word of `spoken(text)`. This module makes scores of them.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words, normalise, spoken
from rig.scoring.phrases import alternatives, has_phrase
from rig.scoring.readings import read_as

# Raise it when a change here, in `spoken` or in the decoder's scoring can alter a score.
VERSION = 1
DIGITS = 4


def overall(by_word: Sequence[float]) -> float:
    return round(fmean(by_word), DIGITS)


@lru_cache(maxsize=4096)
def span_of(phrase: str, text: str, language: str = ENGLISH) -> tuple[int, int]:
    """The words of `spoken(text)` that make up the phrase, which the text may spell in its own way.

    Of several alternatives, it is the first that the text has.

    >>> span_of("cannot get up", "Help, I can't get up now"), span_of("cocodamol", "my co-codamol please")
    ((2, 5), (1, 3))
    """
    said = next((each for each in alternatives(phrase) if has_phrase(text, each, language)), phrase)
    if language == ENGLISH:
        words, own = spoken(text), spoken(said)
    else:
        words = tuple("".join(normalise(word, language)) for word in spoken(text, language))
        own = normalise(read_as(said, text, language), language)
    wanted, longest = "".join(own), 2 * len(own) + 1
    spans = (
        (start, end)
        for start in range(len(words))
        for end in range(start + 1, min(start + longest, len(words)) + 1)
    )
    return min(spans, key=lambda span: Levenshtein.distance("".join(words[slice(*span)]), wanted))


def of_span(by_word: Sequence[float], span: tuple[int, int]) -> float:
    """The probability of all of its words together, since a phrase has to be heard verbatim."""
    return round(prod(by_word[slice(*span)]), DIGITS)


def deal_out(expected: Words, heard: Sequence[str], language: str = ENGLISH) -> list[Words]:
    """The expected words of each piece of a long capture, going by what was heard in each.

    >>> deal_out(("a", "b", "c", "d"), ["A, b.", "x d"])
    [('a', 'b'), ('c', 'd')]
    """
    pieces = [spoken(text, language) for text in heard]
    blocks = Levenshtein.opcodes(expected, [word for piece in pieces for word in piece])

    def in_expected(position: int) -> int:
        for block in blocks:
            if block.dest_start <= position < block.dest_end:
                return min(block.src_start + position - block.dest_start, block.src_end)
        return len(expected)

    cuts = [0, *map(in_expected, accumulate(map(len, pieces[:-1]))), len(expected)]
    return [expected[start:end] for start, end in pairwise(cuts)]
