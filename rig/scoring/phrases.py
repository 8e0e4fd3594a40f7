"""Finding the help phrase and entities in a transcript."""

import re
from functools import lru_cache

from rig.scoring.align import joins
from rig.scoring.language import CHARACTER, ENGLISH
from rig.scoring.normalise import Words, normalise, word_by_word
from rig.scoring.readings import number_words, read_as


def alternatives(phrase: str | None) -> list[str]:
    """
    >>> alternatives("help me | nurse"), alternatives(None)
    (['help me', 'nurse'], [])
    """
    parts = re.split("[|\N{FULLWIDTH VERTICAL LINE}]", phrase or "")
    return list(filter(None, map(str.strip, parts)))


def _holds(words: Words, wanted: Words, language: str) -> bool:
    """Not as a part of a larger number: "cinq mg" is not in "vingt-cinq mg". English has them in digits."""
    if not wanted:
        return False
    numbers, padded = frozenset[str]() if language == ENGLISH else number_words(language), ("", *words, "")
    return any(
        words[at : at + len(wanted)] == wanted
        and not numbers >= {padded[at], wanted[0]}
        and not numbers >= {wanted[-1], padded[at + len(wanted) + 1]}
        for at in range(len(words))
    )


@lru_cache(maxsize=16_384)  # every trial asks about each of the suite's phrases
def has_phrase(text: str, phrase: str, language: str = ENGLISH) -> bool:
    """Whether `phrase`, or one of its alternatives, is there as whole words, in order, with nothing between.

    >>> has_phrase("Oh, I need (help)!", "I need help"), has_phrase("I need helpful", "help")
    (True, False)
    """
    return any(
        _holds(words(whole, language), words(part, language), language)
        for each in alternatives(phrase)
        for whole, part in ((text, each), (read_as(text, each, language), read_as(each, text, language)))
        for words in (normalise, word_by_word)
    )


def has_entity(text: str, entity: str, language: str = ENGLISH) -> bool:
    """As a phrase, except that a name may be written as one word or as several: "co codamol"."""
    if has_phrase(text, " ".join(alternatives(entity)), language):  # an entity has none
        return True
    words, wanted = normalise(text, language), normalise(entity, language)
    if re.search(CHARACTER, entity):  # its letters are words, so there is nothing to join
        return False
    spans = (words[start : start + length] for start in range(len(words)) for length in (1, 2, 3))
    return joins(wanted) and any("".join(span) == "".join(wanted) and joins(span) for span in spans)
