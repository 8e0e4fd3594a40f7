"""Hard clips: those that the accepted system does not always pass. Each is held to no worse than it was."""

from collections.abc import Sequence
from statistics import fmean

from rig.gates.comparison import slid
from rig.gates.gate import Trial
from rig.gates.scores import scores_of
from rig.scoring.normalise import spoken
from rig.scoring.numbers import has_two_spellings
from rig.suite.baseline import ClipScores
from rig.suite.config import Quorum
from rig.suite.fixtures import Fixture

DOUBTFUL = 0.5  # a word that is less likely than not may come out otherwise in the next repetition
# The next trial has a fair chance of being worse than all five before it, so a small loss has to be in all.
_EVERY_TIME = 4  # trials, at the least
_FAR_ERRORS, _FAR_SHARE = 2, 0.25  # over the worst and its scatter, in errors and as a share of the words
_HEARING_FALL = 0.02  # one word in twenty, going from likely to unlikely


def is_hard(trials: Sequence[Trial], fixture: Fixture) -> bool:
    """It fails a repetition, or passes with so much doubt that another could fail."""

    def is_marginal(trial: Trial) -> bool:
        scores = enumerate(zip(spoken(fixture.text), trial.word_hearing, strict=False))
        # The doubt about a number may be only about how to write it.
        doubtful = [at for at, (word, score) in scores if score < DOUBTFUL and not has_two_spellings(word)]
        in_entity = any(start <= at < end for start, end in fixture.entity_spans for at in doubtful)
        return in_entity or len(doubtful) > fixture.max_wer * trial.words + 1e-9

    return any(trial.outcome == "fail" or is_marginal(trial) for trial in trials)


def how_worse(
    trials: Sequence[Trial], before: ClipScores, quorum: Quorum, *, same_listener: bool
) -> str | None:
    """For a hard clip that has missed the quorum, from the trials that gave a transcript."""
    if not trials:
        return None
    now, worst, most_lost = scores_of(trials), max(before.errors), max(before.entities_lost, default=0)
    were = f"and the baseline's worst was {worst}"
    far = 2 * worst - min(before.errors) + max(_FAR_ERRORS, _FAR_SHARE * before.words)
    too_many = len(trials) - quorum.needed_of(len(trials)) + 1
    if (times := sum(errors > far for errors in now.errors)) >= too_many:
        return f"up to {max(now.errors)} word errors in {times} of {len(trials)} runs, {were}"
    if len(trials) >= _EVERY_TIME and min(now.errors) > worst:
        return f"{min(now.errors)} word errors or more in every run, {were}"
    if len(trials) >= _EVERY_TIME and min(now.entities_lost) > most_lost:
        return "every run lost more of its entities than any of the baseline's"
    if (
        len(trials) >= _EVERY_TIME
        and not now.passed
        and before.passed >= quorum.needed_of(before.repetitions)
    ):
        return f"no run passed, and {before.passed} of the baseline's {before.repetitions} did"
    return _less_sure(before, now) if same_listener else None


def _less_sure(before: ClipScores, now: ClipScores) -> str | None:
    """Counts of five are weak evidence alone, and enough where the hearing score bears them out."""
    lost_more = fmean(now.entities_lost) > fmean(before.entities_lost or [0])
    for then, since in zip(before.entity_hearing, now.entity_hearing, strict=False):
        if lost_more and slid(then, since, _HEARING_FALL) < 0:
            return f"it loses an entity more, whose hearing fell from {fmean(then):.2f} to {fmean(since):.2f}"
    if fmean(now.errors) > fmean(before.errors) and slid(before.hearing, now.hearing, _HEARING_FALL) < 0:
        return (
            f"more word errors, and hearing fell from {fmean(before.hearing):.2f} to {fmean(now.hearing):.2f}"
        )
    return None
