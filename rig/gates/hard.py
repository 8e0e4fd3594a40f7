"""Hard clips: those that the accepted system does not always pass. Each is held to no worse than it was."""

from collections.abc import Sequence
from statistics import fmean, stdev

from rig.baseline.hearing import slid
from rig.baseline.results import scores_of
from rig.baseline.summary import ClipScores
from rig.scoring.normalise import spoken
from rig.scoring.numbers import has_two_spellings
from rig.suite.config import Quorum
from rig.suite.fixtures import Fixture
from rig.trial import Trial

DOUBTFUL = 0.5  # a word that is less likely than not may come out otherwise
_SIGMAS = 3  # how much lower than its mean a word's score could be in another repetition
_STEADY_NUMBER = 0.05  # a number's score that scatters less than this is low only for how it is written
_EVERY_TIME = 4  # trials, at the least
_FAR_ERRORS, _FAR_SHARE = 2, 0.25  # in errors, and as a share of the words
_HEARING_FALL = 0.02  # one word in twenty, going from likely to unlikely
_FALSE_ALARMS = 0.01  # of runs, shared among all hard clips


def _doubtful_words(trials: Sequence[Trial], fixture: Fixture) -> list[int]:
    by_word, found = zip(*(trial.word_hearing for trial in trials), strict=False), []
    for position, (word, scores) in enumerate(zip(spoken(fixture.text), by_word, strict=False)):
        scatter = stdev(scores) if len(scores) > 1 else 0
        is_spelling = has_two_spellings(word) and scatter < _STEADY_NUMBER
        if fmean(scores) - _SIGMAS * scatter < DOUBTFUL and not is_spelling:
            found.append(position)
    return found


def is_hard(trials: Sequence[Trial], fixture: Fixture) -> bool:
    """It fails a repetition, or passes with so much doubt that another could fail.

    Doubt alone never eases a call for help, which also has more repetitions in which to fail.
    """
    doubtful = [] if fixture.help_phrase else _doubtful_words(trials, fixture)
    return (
        any(trial.outcome == "fail" for trial in trials)
        or any(start <= position < end for start, end in fixture.spans("entity") for position in doubtful)
        or len(doubtful) > fixture.max_wer * trials[0].words + 1e-9
    )


def how_worse(
    trials: Sequence[Trial], before: ClipScores, quorum: Quorum, *, among: int, same_listener: bool
) -> str | None:
    """For one of `among` hard clips that has missed the quorum, from the trials that gave a transcript.

    Five counts against five can differ by chance in one clip of 250, and a suite may have a hundred hard
    clips. So a small loss counts only where the baseline never varied, or the hearing score bears it out.
    """
    if not trials:
        return None
    now = scores_of(trials)
    confidence = 1 - 2 * _FALSE_ALARMS / among  # only one end of the interval can raise an alarm
    return (
        _far_worse(before, now, quorum)
        or _worse_every_time(before, now)
        or (_less_sure(before, now, confidence) if same_listener else None)
    )


def _far_worse(before: ClipScores, now: ClipScores, quorum: Quorum) -> str | None:
    worst = max(before.errors)
    far = worst + 2 * (worst - min(before.errors)) + max(_FAR_ERRORS, _FAR_SHARE * before.words)
    times = sum(errors > far for errors in now.errors)
    if times > now.repetitions - quorum.needed_of(now.repetitions):
        return f"up to {max(now.errors)} word errors in {times} runs, against {worst} at most"
    return None


def _worse_every_time(before: ClipScores, now: ClipScores) -> str | None:
    if now.repetitions < _EVERY_TIME:
        return None
    if min(before.errors) == max(before.errors) < min(now.errors):
        return f"{min(now.errors)} word errors or more in every run, against {before.errors[0]}"
    if min(lost := before.entities_lost or [0]) == max(lost) < min(now.entities_lost):
        return "every run lost more of its entities than the baseline's did"
    if before.negation_changed == 0 and now.negation_changed == now.repetitions:
        return "every run added or lost a negation, and none of the baseline's did"
    return None


def _less_sure(before: ClipScores, now: ClipScores, confidence: float) -> str | None:
    scores = []
    if fmean(now.entities_lost) > fmean(before.entities_lost or [0]):
        by_entity = zip(before.entity_hearing, now.entity_hearing, strict=False)
        scores += [("an entity is lost more often, and its", *sides) for sides in by_entity]
    if fmean(now.errors) > fmean(before.errors):
        scores.append(("it has more word errors, and its", before.hearing, now.hearing))
    for what, then, since in scores:
        if slid(then, since, _HEARING_FALL, confidence) < 0:
            return f"{what} hearing fell from {fmean(then):.2f} to {fmean(since):.2f}"
    return None
