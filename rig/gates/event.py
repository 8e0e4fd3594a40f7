"""The firmware reports its own decision, such as a wake word, in time where it is due, and nowhere else."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from rig.capture import EventWatch
from rig.gates.decision import DecisionGate, Decisions
from rig.gates.gate import Evidence, Gate, OnPaths, Outcome
from rig.options import DEVICE_PATHS
from rig.schema import Label
from rig.scoring.phrases import alternatives, has_phrase
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial

_PAST_DEADLINE_S = 1  # so that a late event reads as late, and stays out of the next trial
CANNOT_REPORT = (
    "the device reports no events: use a pipeline, or a native build or board with this rig's bridge"
)


def _name(label: str) -> str:
    return f'event "{label}"'


class EventGate(DecisionGate, OnPaths):
    TRAITS = replace(DecisionGate.TRAITS, failure="An event was missed, late or false", paths=DEVICE_PATHS)
    kind: Literal["event"]
    label: Label

    def labels(self, suite: Suite) -> set[str]:
        return {self.label, *suite.event_labels}

    def due(self, fixture: Fixture) -> Sequence[str]:
        return list(map(_name, fixture.expected_event or [self.label] * bool(fixture.help_phrase)))

    def decides(self, fixture: Fixture) -> bool:
        """Whether the event is the whole answer to the fixture, so that no recogniser may overrule it.

        After a wake word, a help phrase still has to reach a recogniser. So the event stands for the phrase
        only if that is all that is said, or has the event's label in it.
        """
        if not (self.severity == "block" and self.selects(fixture) and self.due(fixture)):
            return False
        labels, language = fixture.expected_event or [self.label], fixture.language
        return not fixture.help_phrase or any(
            has_phrase(phrase, words.replace("_", " "), language)
            for phrase in alternatives(fixture.help_phrase)
            for words in (fixture.text, *labels)
        )

    def insists_on(self, fixture: Fixture) -> bool:
        return self.selects(fixture) and self.label in fixture.expected_event

    def made(self, trial: Trial, suite: Suite) -> Decisions | None:
        events, labels = trial.events, self.labels(suite)
        if not events or events.listened_s < self.deadline_s or not labels.issubset(events.labels):
            return None
        times_s = {
            _name(label): [e.after_s for e in events.raised if e.label == label] for label in sorted(labels)
        }
        return Decisions(times_s, -events.speech_s)

    def why_unwatched(self, trials: Sequence[Trial]) -> str:
        if any(trial.events for trial in trials):
            return "the run did not listen for these labels, or not up to this deadline. Run again"
        if any(trial.capture for trial in trials):
            return f"{CANNOT_REPORT}, and run with the gate in place"
        return f"{count(len(trials), 'trial')} gave no capture"

    def judge(self, evidence: Evidence) -> Outcome:
        outcome = super().judge(evidence)
        own = filter(self.selects, evidence.suite.fixtures.values())
        if outcome.status != "pass" or any(_name(self.label) in self.due(fixture) for fixture in own):
            return outcome
        summary = f'{outcome.summary}; none of its fixtures has to raise "{self.label}": that is untested'
        return replace(outcome, status="warn", summary=summary)

    def hint(self, trials: Sequence[Trial]) -> str:
        watched = [trial.events for trial in trials if trial.events]
        if any(each.after_s == events.listened_s for events in watched for each in events.raised):
            return "; a pipeline that reads all of its input first has to write `rig-event LABEL SAMPLE`"
        others = sum(events.others for events in watched)
        return f"; {count(others, 'event')} had another label: see the device's log" if others else ""


def event_gates(gates: Iterable[Gate]) -> list[EventGate]:
    return [gate for gate in gates if isinstance(gate, EventGate)]


def event_watch(gates: Iterable[Gate], suite: Suite) -> EventWatch | None:
    if not (own := event_gates(gates)):
        return None
    labels = sorted({label for gate in own for label in gate.labels(suite)})
    return EventWatch(tuple(labels), max(gate.deadline_s for gate in own) + _PAST_DEADLINE_S)
