"""A negation that is added or lost turns the meaning round, at the cost of a single word."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rig.scoring.align import align
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import normalise
from rig.scoring.phrases import alternatives, has_phrase
from rig.scoring.readings import read_as

# Each is one word. Where a letter is a word, its neighbours may show that it denies nothing.
_NEGATIONS = {
    ENGLISH: r"no|not|never|none|nobody|nothing|nowhere|neither|nor|unable|without|dunno|\S*n't",
    "de": r"nicht|nichts|nie|niemals|niemand(e[mn])?|kein(e[mnrs]?)?|ohne|weder",
    "es": r"no|nunca|nadie|nada|sin|ningún|ningun[oa]",
    "fr": r"pas|jamais|personne|rien|sans|aucune?",
    "it": r"non|mai|nessun[oa]?|niente|senza",
    "nl": r"niet|niets|geen|nooit|niemand|zonder",
    "pl": r"nie|nigdy|nikt|nic|bez",
    "pt": r"não|nunca|ninguém|nada|sem|nenhuma?",
    "ja": r"(?<![危少ぶ] )[な無](?= い| く| か っ)|(?<=ま )(?<!す [みい] ま )せ(?= ん)",
    "zh": r"(?<!对 )不|没|唔|冇|(?<![特分区告性] )别(?! 人| 的)",
}
# A "no" that is a cry, an answer or short for "number" denies nothing. Not every recogniser punctuates.
_AFTER_A_CRY = "no|oh|please|thanks?|help me|i|you|s?he|it|we|they|my|do"
_CRY = re.compile(rf"(?<=\boh )no\b|\bno(?=\s*([,.!?;:]|$)| ({_AFTER_A_CRY})\b)", re.IGNORECASE)
_SOUND_ALIKE = {"know": "no", "knot": "not", "nun": "none"}
_REACH_WORDS = 4  # before a phrase, as in "not that I think I need help"
_REACH_BEFORE = {"ja": 8, "zh": 8}  # their words are letters
_REACH_AFTER = {"de": 1, "fr": 1, "nl": 1, "ja": 4}  # for one that is added, as in "helfen Sie mir nicht"


def _without_cries(text: str) -> str:
    """Each becomes a word that sounds the same, and is no negation."""
    return _CRY.sub("know", text)


def _is_stutter(words: Sequence[str], part: range) -> bool:
    own, size = words[part.start : part.stop], len(part)
    return own in (words[part.stop : part.stop + size], words[max(part.start - size, 0) : part.start])


def _denials(words: Sequence[str], language: str) -> set[int]:
    """Their places."""
    text = " ".join(words)
    found = re.finditer(rf"(?<!\S)(?:{_NEGATIONS[language]})(?!\S)", text)
    return {text.count(" ", 0, each.start()) for each in found}


def _changes(expected: str, transcript: str, language: str) -> Iterator[tuple[int, int, bool]]:
    """The span of the transcript's words for each negation that was added or lost, and whether added."""
    if language not in _NEGATIONS:
        return
    edits = align(_without_cries(expected), _without_cries(transcript), language).edits
    said, heard = (" ".join(side).split() for side in ([e.expected for e in edits], [e.heard for e in edits]))
    said_at = heard_at = 0
    denials = _denials(said, language), _denials(heard, language)
    for same, run in groupby(edits, lambda edit: edit.same):
        stretch = list(run)
        then = range(said_at, said_at := said_at + sum(len(edit.expected.split()) for edit in stretch))
        now = range(heard_at, heard_at := heard_at + sum(len(edit.heard.split()) for edit in stretch))
        alike = [[_SOUND_ALIKE.get(w[at], w[at]) for at in part] for w, part in ((said, then), (heard, now))]
        negations = [len(own.intersection(part)) for own, part in zip(denials, (then, now), strict=True)]
        stutter = (not now and _is_stutter(said, then)) or (not then and _is_stutter(heard, now))
        if not (same or stutter) and alike[0] != alike[1] and negations[0] != negations[1]:
            yield now.start, now.stop, negations[1] > negations[0]


def changes_negation(expected: str, transcript: str, language: str = ENGLISH) -> bool:
    """
    >>> changes_negation("I cannot get up", "I can get up"), changes_negation("No one came", "Nobody came")
    (True, False)
    """
    return any(True for _ in _changes(expected, transcript, language))


def conveys(transcript: str, phrase: str, expected: str, language: str = ENGLISH) -> bool:
    """Whether `phrase` of `expected` was heard, and with no negation added or lost just before it.

    >>> conveys("I do not think I need help", "I need help", "I think I need help")
    False
    """
    return any(_conveys(transcript, each, expected, language) for each in alternatives(phrase))


def _conveys(transcript: str, phrase: str, expected: str, language: str) -> bool:
    if not has_phrase(transcript, phrase, language):
        return False
    if not (changes := list(_changes(expected, transcript, language))):
        return True
    heard = " ".join(edit.heard for edit in align(expected, transcript, language).edits).split()
    length = len(normalise(read_as(phrase, " ".join(heard), language), language))
    starts = [
        at for at in range(len(heard)) if has_phrase(" ".join(heard[at : at + length]), phrase, language)
    ]
    before, after = _REACH_BEFORE.get(language, _REACH_WORDS), _REACH_AFTER.get(language, 0)

    def is_denied(at: int) -> bool:
        return any(
            start <= at < end + before or (added and at < start < at + length + after)
            for start, end, added in changes
        )

    return not starts or not all(map(is_denied, starts))
