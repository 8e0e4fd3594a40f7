"""Named fixtures keep named phrases, as whole words, in every trial."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from pydantic import Field

from rig.errors import did_you_mean
from rig.gates.gate import Evidence, Gate, Outcome, Traits, by_clip
from rig.schema import Section, Text
from rig.scoring.phrases import has_phrase
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count


class RequiredPhrases(Section):
    fixture: Text
    phrases: Annotated[tuple[Text, ...], Field(min_length=1)]


class MustPassGate(Gate):
    TRAITS = Traits(reads="phrases")
    kind: Literal["must_pass"]
    clips: Annotated[tuple[RequiredPhrases, ...], Field(min_length=1)]

    def selects(self, fixture: Fixture) -> bool:
        return any(named.fixture == fixture.id for named in self.clips) and super().selects(fixture)

    def insists_on(self, fixture: Fixture) -> bool:
        return self.selects(fixture)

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
                absent = (phrase for phrase in named.phrases if not has_phrase(fixture.text, phrase))
                yield from (f'{start}, whose text does not hold "{phrase}".' for phrase in absent)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.transcribed)):
            return evidence.nothing_to_judge()
        problems, phrases = [], 0
        for trials in clips.values():
            for phrase in (
                p for named in self.clips if named.fixture == trials[0].fixture for p in named.phrases
            ):
                phrases += 1
                if missed := [trial for trial in trials if not has_phrase(trial.transcript or "", phrase)]:
                    problems.append(evidence.problem_in(missed, trials, f'"{phrase}" missed'))
        if problems:
            return Outcome("fail", f"{len(problems)} of {count(phrases, 'phrase')} missed", tuple(problems))
        summary = f"{count(phrases, 'phrase')} heard in every run"
        if len(evidence.unwaived) < len(evidence.trials):
            return Outcome("warn", f"{summary}, and the clips that are waived were not checked")
        return Outcome("pass", summary)
