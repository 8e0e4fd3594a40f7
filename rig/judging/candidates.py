"""Which speech in a long recording is most likely a call for help."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz.distance import Indel

from rig.scoring.normalise import normalise
from rig.scoring.phrases import has_phrase

MOST = 10
_CLOSE = 0.75  # the share of letters in common
_PLAINLY_UNDER_DB, _FEW_WORDS = 12, 3
_SURE_LOGPROB, _MADE_UP_LOGPROB = -0.6, -1.6
_ONE_BREATH_S = 1.5  # a slow speaker's phrase may have a pause of this length in it
# The phrase outweighs all else, and a voice of its own outweighs words that are only like it.
_FOR_THE_PHRASE, _FOR_STANDING_APART = 3, 2


@dataclass(frozen=True)
class Heard:
    start_s: float
    end_s: float
    text: str
    logprob: float
    under_db: float
    alone: bool


@dataclass(frozen=True)
class Lead:
    heard: Heard
    phrase: str | None  # that it holds
    why: str
    weight: float


def _likeness(text: str, phrase: str, language: str) -> float:
    words, wanted = normalise(text, language), normalise(phrase, language)
    lengths = range(max(len(wanted) - 1, 1), len(wanted) + 2)
    spans = ("".join(words[at : at + length]) for length in lengths for at in range(len(words)))
    return max((Indel.normalized_similarity(span, "".join(wanted)) for span in spans), default=0)


def _share(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0), 1)


def _lead(heard: Heard, phrases: Sequence[str], language: str) -> Lead:
    why, weight = [], 0.0
    if phrase := next((each for each in phrases if has_phrase(heard.text, each, language)), None):
        why, weight = ["a help phrase"], _FOR_THE_PHRASE
    elif (likeness := max((_likeness(heard.text, each, language) for each in phrases), default=0)) >= _CLOSE:
        why, weight = ["close to a help phrase"], likeness
    if apart := max(_share(heard.under_db, 0, _PLAINLY_UNDER_DB), heard.alone):
        why.append(
            "speech in a quiet room" if heard.alone else f"{heard.under_db:.0f} dB under the sound around it"
        )
        # The faint end of a sentence on the television is a word or two, of which Whisper is unsure.
        words = _share(len(normalise(heard.text, language)), 0, _FEW_WORDS)
        weight += _FOR_STANDING_APART * apart * words * _share(heard.logprob, _MADE_UP_LOGPROB, _SURE_LOGPROB)
    return Lead(heard, phrase, ", ".join(why), weight)


def _across_pauses(every: Sequence[Heard], phrases: Sequence[str], language: str) -> Iterator[Heard]:
    """Neighbours that hold a phrase only together."""
    for first, second in pairwise(every):
        if second.start_s - first.end_s < _ONE_BREATH_S:
            texts = (first.text, second.text, text := f"{first.text} {second.text}")
            if any(
                [has_phrase(t, each, language) for t in texts] == [False, False, True] for each in phrases
            ):
                under_db, alone = min(first.under_db, second.under_db), first.alone and second.alone
                yield Heard(first.start_s, second.end_s, text, first.logprob, under_db, alone)


def best_first(every: Iterable[Heard], phrases: Sequence[str], language: str) -> list[Lead]:
    """Of two that overlap, only the better."""
    with_words = sorted((each for each in every if normalise(each.text, language)), key=lambda h: h.start_s)
    leads = [
        _lead(each, phrases, language)
        for each in (*with_words, *_across_pauses(with_words, phrases, language))
    ]
    kept: list[Lead] = []
    for lead in sorted((each for each in leads if each.weight), key=lambda each: -each.weight):
        if all(lead.heard.start_s >= k.heard.end_s or lead.heard.end_s <= k.heard.start_s for k in kept):
            kept.append(lead)
        if len(kept) == MOST:
            break
    return kept
