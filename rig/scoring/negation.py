"""A negation that is added or lost turns the meaning round, at the cost of a single word."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rig.scoring.align import align
from rig.scoring.normalise import normalise
from rig.scoring.phrases import has_phrase

_NEGATIONS = frozenset(
    {
        "no",
        "not",
        "never",
        "none",
        "nobody",
        "nothing",
        "nowhere",
        "neither",
        "nor",
        "unable",
        "without",
        "dunno",
    }
)
# A "no" that is a cry, an answer or short for "number" denies nothing. Not every recogniser punctuates.
_AFTER_A_CRY = "no|oh|please|thanks?|help me|i|you|s?he|it|we|they|my|do"
_CRY = re.compile(rf"(?<=\boh )no\b|\bno(?=\s*([,.!?;:]|$)| ({_AFTER_A_CRY})\b)", re.IGNORECASE)
_SOUND_ALIKE = {"know": "no", "knot": "not", "nun": "none"}
_REACH_WORDS = 4  # before a phrase, as in "not that I think I need help"


def _without_cries(text: str) -> str:
    """Each becomes a word that sounds the same, and is no negation."""
    return _CRY.sub("know", text)


def _is_stutter(words: Sequence[str], part: range) -> bool:
    own, size = words[part.start : part.stop], len(part)
    return own in (words[part.stop : part.stop + size], words[max(part.start - size, 0) : part.start])


def _denies(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't")


def _changes(expected: str, transcript: str) -> Iterator[tuple[int, int]]:
    """The span of the transcript's words that stands for each negation which was added or lost."""
    edits = align(_without_cries(expected), _without_cries(transcript)).edits
    said, heard = (" ".join(side).split() for side in ([e.expected for e in edits], [e.heard for e in edits]))
    said_at = heard_at = 0
    for same, run in groupby(edits, lambda edit: edit.kind == "same"):
        stretch = list(run)
        then = range(said_at, said_at := said_at + sum(len(edit.expected.split()) for edit in stretch))
        now = range(heard_at, heard_at := heard_at + sum(len(edit.heard.split()) for edit in stretch))
        alike = [[_SOUND_ALIKE.get(w[at], w[at]) for at in part] for w, part in ((said, then), (heard, now))]
        negations = [sum(_denies(w[at]) for at in part) for w, part in ((said, then), (heard, now))]
        stutter = (not now and _is_stutter(said, then)) or (not then and _is_stutter(heard, now))
        if not (same or stutter) and alike[0] != alike[1] and negations[0] != negations[1]:
            yield now.start, now.stop


def changes_negation(expected: str, transcript: str) -> bool:
    """
    >>> changes_negation("I cannot get up", "I can get up"), changes_negation("No one came", "Nobody came")
    (True, False)
    """
    return any(True for _ in _changes(expected, transcript))


def conveys(transcript: str, phrase: str, expected: str) -> bool:
    """Whether `phrase` of `expected` was heard, and with no negation added or lost just before it.

    >>> conveys("I do not think I need help", "I need help", "I think I need help")
    False
    """
    if not has_phrase(transcript, phrase):
        return False
    if not (ends := [end for _, end in _changes(expected, transcript)]):
        return True
    heard = " ".join(edit.heard for edit in align(expected, transcript).edits).split()
    length = len(normalise(phrase))
    starts = [at for at in range(len(heard)) if has_phrase(" ".join(heard[at : at + length]), phrase)]
    return not starts or any(all(not 0 <= at - end < _REACH_WORDS for end in ends) for at in starts)
