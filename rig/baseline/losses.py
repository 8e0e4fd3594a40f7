"""The ways in which one clip can do worse than it did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rig.baseline.summary import ClipScores
from rig.scoring.chance import Pair, Shift
from rig.suite.fixtures import Fixture

HEARING_FALL = 0.02  # in one clip: one word in twenty, going from likely to unlikely
SLIDE = 0.1  # in one phrase, whose score is the product of its words' and moves several times as far


@dataclass(frozen=True)
class Loss:
    """A value in each trial, of which more is worse."""

    what: str  # it quotes nobody's words
    pair: Pair
    tolerance: float = 0
    form: str = ""  # of its two means. Empty for one that either happens or does not
    entity: int | None = None  # its place among the fixture's sorted entities

    @classmethod
    def of_score(cls, what: str, before: Sequence[float], after: Sequence[float], tolerance: float) -> "Loss":
        return cls(what, Pair([-score for score in before], [-score for score in after]), tolerance, ".2f")

    @cached_property
    def chance(self) -> float:
        """That an unchanged build does this badly. 1 if it is within the tolerance."""
        is_past = round(self.pair.change, 9) > self.tolerance
        return Shift([self.pair.ranked()]).chance_of_rise if is_past else 1

    @property
    def is_plain(self) -> bool:
        """Whether a count that never varied is now higher in every trial."""
        before, after = self.pair.before, self.pair.after
        return not self.tolerance and min(before) == max(before) < min(after)

    @property
    def is_now_certain(self) -> bool:
        """Whether it has happened in every trial since, and did not always before."""
        return not self.form and all(self.pair.after) and not all(self.pair.before)

    def __str__(self) -> str:
        if self.form:
            before, after = (f"{abs(mean):{self.form}}" for mean in self.pair.means)
            return f"{self.what} {after} over {len(self.pair.after)} runs, against {before}"
        before, after = (f"{sum(side):g} of {len(side)}" for side in (self.pair.before, self.pair.after))
        return f"{self.what} in {after} runs, against {before}"


def entity_misses(scores: ClipScores, fixture: Fixture) -> Sequence[int]:
    """For each entity. Where only their number was kept, the transcripts tell which, if there are any."""
    entities = [each for each in fixture.required if each.what == "entity"]
    if len(scores.entity_missed) == len(entities):
        return scores.entity_missed
    if scores.transcripts:
        return [sum(not each.is_in(text, fixture.text) for text in scores.transcripts) for each in entities]
    return [sum(map(bool, scores.entities_lost))] * len(entities)


def of_words(before: ClipScores, after: ClipScores, fixture: Fixture, *, scored: bool) -> Iterator[Loss]:
    """`scored`: the two sides' hearing scores mean the same."""
    then, now = before.repetitions, after.repetitions
    misses = zip(entity_misses(before, fixture), entity_misses(after, fixture), strict=True)
    counts = [
        Loss("an entity lost", Pair.counted((was, then), (lost, now)), entity=entity)
        for entity, (was, lost) in enumerate(misses)
    ]
    negations = then - before.passed if before.negation_changed is None else before.negation_changed
    counts += [
        Loss("a negation added or lost", Pair.counted((negations, then), (after.negation_changed or 0, now))),
        Loss("word errors", Pair(before.errors, after.errors), form=".1f"),
    ]
    if any(before.entities_lost) and not (before.entity_missed or before.transcripts):  # which, nobody knows
        counts.append(Loss("entities lost", Pair(before.entities_lost, after.entities_lost), form=".1f"))
    yield from counts
    # The score shows a loss in fewer trials. Alone it blocks no single clip, whose words still come through.
    if scored and before.hearing and after.hearing and any(each.pair.change > 0 for each in counts):
        yield Loss.of_score(
            "more misheard, with a hearing score of", before.hearing, after.hearing, HEARING_FALL
        )


def of_call(before: ClipScores, after: ClipScores, *, scored: bool) -> Iterator[Loss]:
    then, now = ((each.help_missed, each.repetitions) for each in (before, after))
    yield Loss("the help phrase missed", Pair.counted(then, now))
    if scored and before.help_hearing and after.help_hearing:
        yield Loss.of_score("the help phrase's hearing score", before.help_hearing, after.help_hearing, SLIDE)
