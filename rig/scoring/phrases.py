"""Finding the help phrase and entities in a transcript."""

from rig.scoring.align import joins
from rig.scoring.normalise import Words, normalise, word_by_word


def _count(words: Words, wanted: Words) -> int:
    if not wanted:
        return 0
    return sum(words[start : start + len(wanted)] == wanted for start in range(len(words)))


def has_phrase(text: str, phrase: str) -> bool:
    """Whether `phrase` is there as whole words, in order, with nothing between.

    >>> has_phrase("Oh, I need (help)!", "I need help"), has_phrase("I need helpful", "help")
    (True, False)
    """
    return any(_count(words(text), words(phrase)) for words in (normalise, word_by_word))


def has_entity(text: str, entity: str) -> bool:
    """As a phrase, except that a name may be written as one word or as several: "co codamol"."""
    if has_phrase(text, entity):
        return True
    words, wanted = normalise(text), normalise(entity)
    spans = (words[start : start + length] for start in range(len(words)) for length in (1, 2, 3))
    return joins(wanted) and any("".join(span) == "".join(wanted) and joins(span) for span in spans)
