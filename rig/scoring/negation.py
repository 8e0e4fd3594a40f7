"""A negation that is added or lost turns the meaning round, at the cost of a single word."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rig.scoring.align import align
from rig.scoring.normalise import normalise
from rig.scoring.phrases import has_phrase

_NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nobody", "nothing", "nowhere", "neither", "nor", "unable", "without"}
)
# Before one of these, "no" is a cry or an answer, and denies nothing: "No, no, I need help".
_AFTER_A_CRY = frozenset({"no", "oh", "please", "i", "you", "he", "she", "it", "we", "they", "my", "do"})
_SOUND_ALIKE = {"know": "no", "knot": "not", "nun": "none"}
_REACH_WORDS = 4  # before a phrase, as in "not that I think I need help"


def _denies(words: Sequence[str], at: int) -> bool:
    if words[at] == "no":
        return at + 1 < len(words) and words[at + 1] not in _AFTER_A_CRY
    return words[at] in _NEGATIONS or words[at].endswith("n't")


def _changes(text: str, transcript: str) -> Iterator[tuple[int, int]]:
    """The span of the transcript's words that stands for each negation which was added or lost."""
    edits = align(text, transcript).edits
    said, heard = (
        " ".join(side).split() for side in ([e.reference for e in edits], [e.heard for e in edits])
    )
    said_at = heard_at = 0
    for same, run in groupby(edits, lambda edit: edit.kind == "same"):
        stretch = list(run)
        then = range(said_at, said_at := said_at + sum(len(edit.reference.split()) for edit in stretch))
        now = range(heard_at, heard_at := heard_at + sum(len(edit.heard.split()) for edit in stretch))
        alike = [[_SOUND_ALIKE.get(w[at], w[at]) for at in part] for w, part in ((said, then), (heard, now))]
        negations = [sum(_denies(w, at) for at in part) for w, part in ((said, then), (heard, now))]
        if not same and alike[0] != alike[1] and negations[0] != negations[1]:
            yield now.start, now.stop


def changes_negation(text: str, transcript: str) -> bool:
    """
    >>> changes_negation("I cannot get up", "I can get up"), changes_negation("No one came", "Nobody came")
    (True, False)
    """
    return any(True for _ in _changes(text, transcript))


def conveys(transcript: str, phrase: str, text: str) -> bool:
    """Whether `phrase` of `text` was heard, and with no negation added or lost just before it.

    >>> conveys("I do not think I need help", "I need help", "I think I need help")
    False
    """
    if not has_phrase(transcript, phrase):
        return False
    if not (ends := [end for _, end in _changes(text, transcript)]):
        return True
    heard = " ".join(edit.heard for edit in align(text, transcript).edits).split()
    length = len(normalise(phrase))
    starts = [at for at in range(len(heard)) if has_phrase(" ".join(heard[at : at + length]), phrase)]
    return not starts or any(all(not 0 <= at - end < _REACH_WORDS for end in ends) for at in starts)
