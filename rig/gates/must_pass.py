"""Named fixtures keep named phrases, as whole words, in every trial."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from rig.errors import did_you_mean
from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.schema import Section, Text
from rig.scoring.phrases import alternatives
from rig.scoring.required import Required
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial, by_clip


class RequiredPhrases(Section):
    fixture: Text
    phrases: Annotated[tuple[Text, ...], Field(min_length=1)]


def _missed(required: Required, suite: Suite, trial: Trial) -> str | None:
    fixture = suite.fixtures[trial.fixture]
    heard = replace(required, language=fixture.language).is_in(trial.transcript or "", fixture.text)
    return None if heard else f'"{required.words}" missed'


class MustPassGate(Gate):
    TRAITS = Traits(reads="phrases", failure="Words that have to be heard were lost", fails_early=True)
    kind: Literal["must_pass"]
    clips: Annotated[tuple[RequiredPhrases, ...], Field(min_length=1)]

    def selects(self, fixture: Fixture) -> bool:
        return any(named.fixture == fixture.id for named in self.clips) and super().selects(fixture)

    def insists_on(self, fixture: Fixture) -> bool:
        return self.selects(fixture)

    def _required(self, fixture_id: str) -> list[Required]:
        return [
            Required(" ".join(alternatives(p)), "phrase")  # only a help phrase has any
            for named in self.clips
            if named.fixture == fixture_id
            for p in named.phrases
        ]

    def missed(self, trial: Trial, suite: Suite) -> bool:
        return any(_missed(each, suite, trial) for each in self._required(trial.fixture))

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        for position, named in enumerate(self.clips):
            start = f'{where("clips", position)} names "{named.fixture}"'
            if not (fixture := suite.fixtures.get(named.fixture)):
                yield f"{start}, which is not a fixture. {did_you_mean(named.fixture, suite.fixtures)}"
            elif fixture.restricted:
                yield f"{start}, whose words are restricted. Give the fixture entities instead."
            elif not self.selects(fixture):
                yield f"{start}, which is outside the gate's slices."
            else:
                absent = (p for p in named.phrases if not fixture.says(" ".join(alternatives(p))))
                yield from (f'{start}, whose text does not hold "{phrase}".' for phrase in absent)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.transcribed)):
            return evidence.nothing_to_judge()
        wanted = [(own, phrase) for own in clips.values() for phrase in self._required(own[0].fixture)]
        phrases = count(len(wanted), "phrase")
        if missed := [
            p
            for own, phrase in wanted
            for p in evidence.problems(own, partial(_missed, phrase, evidence.suite))
        ]:
            return Outcome("fail", f"{len(missed)} of {phrases} missed", missed)
        summary = f"{phrases} heard in every run"
        if len(evidence.unwaived) < len(evidence.trials):
            return Outcome("warn", f"{summary}, and the clips that are waived were not checked")
        return Outcome("pass", summary)
