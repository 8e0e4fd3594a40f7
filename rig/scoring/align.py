"""Word errors between an expected text and a transcript."""

import re
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from rig.scoring.language import CHARACTER, ENGLISH
from rig.scoring.normalise import Words, normalise, plain
from rig.scoring.readings import read_as

# Joined to a neighbour these mean something else: "not able", "now here", "help less".
_NEVER_JOINED = frozenset({"no", "not", "now", "never", "less", "un", "in", "help"})
_SAFE_JOINS = frozenset({"nobody", "nothing", "into", "inside", "indeed", "indoors", "instead", "within"})
_BETWEEN_CHARACTERS = re.compile(rf"({CHARACTER}) (?={CHARACTER})")


@dataclass(frozen=True)
class Edit:
    same: bool
    expected: str
    heard: str


@dataclass(frozen=True)
class Alignment:
    errors: int
    words: int  # in the expected text
    edits: tuple[Edit, ...]

    @property
    def wer(self) -> float:
        """With no expected text, the number of words invented."""
        return self.errors / max(self.words, 1)

    def diff(self) -> str:
        """In the style of `git diff --word-diff`: i need [-help-]{+health+}."""
        spaced = " ".join(
            edit.heard
            if edit.same
            else (f"[-{edit.expected}-]" if edit.expected else "")
            + (f"{{+{edit.heard}+}}" if edit.heard else "")
            for edit in self.edits
        )
        return _BETWEEN_CHARACTERS.sub(r"\1", spaced)


def joins(parts: Words) -> bool:
    """Whether these words may be written as one, like "to day". Numbers never may."""
    joined = "".join(parts)
    return joined.replace("'", "").isalpha() and (_NEVER_JOINED.isdisjoint(parts) or joined in _SAFE_JOINS)


def _distance(first: Words, second: Words) -> int:
    return Levenshtein.distance(*_numbered(first, second))


def _numbered(first: Words, second: Words) -> tuple[list[int], list[int]]:
    # rapidfuzz would compare words by their hashes.
    numbers = {word: number for number, word in enumerate((*first, *second))}
    return [numbers[word] for word in first], [numbers[word] for word in second]


def _join_split_words(words: Words, other: Words) -> Words:
    """Close up each split word that `other` has whole, where that removes errors."""
    whole, start = set(other), 0
    while start < len(words):
        for length in (3, 2):
            parts = words[start : start + length]
            if len(parts) == length and "".join(parts) in whole and joins(parts):
                closed = (*words[:start], "".join(parts), *words[start + length :])
                if _distance(closed, other) <= _distance(words, other) - length:
                    words = closed
        start += 1
    return words


@lru_cache(maxsize=16_384)
def align(expected: str, transcript: str, language: str = ENGLISH, *, plain_text: bool = False) -> Alignment:
    """`plain_text` folds only case and punctuation.

    >>> align("has she called today", "Has he called to day?").diff()
    'has [-she-]{+he+} called today'
    """
    if plain_text:
        said, heard = plain(expected), plain(transcript)
        words = len(said)
    else:
        said = normalise(read_as(expected, transcript, language), language)
        heard = normalise(read_as(transcript, expected, language), language)
        words = len(normalise(expected, language))
        heard = _join_split_words(heard, said)
        said = _join_split_words(said, heard)
    operations = Levenshtein.editops(*_numbered(said, heard))
    edits = tuple(
        Edit(
            op.tag == "equal",
            " ".join(said[op.src_start : op.src_end]),
            " ".join(heard[op.dest_start : op.dest_end]),
        )
        for op in operations.as_opcodes()
    )
    return Alignment(len(operations), words, edits)
