"""The product raises its own alert in time for each call for help, and for nothing else."""

from collections.abc import Sequence
from typing import Literal

from rig.gates.decision import DecisionGate, Decisions
from rig.gates.gate import Traits, Trial
from rig.options import HARDWARE_PATHS
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count


class AlertGate(DecisionGate):
    TRAITS = Traits(reads="decisions", paths=HARDWARE_PATHS, about_calls=True)
    kind: Literal["alert"]

    @property
    def alert_deadline_s(self) -> float:
        return self.deadline_s

    def due(self, fixture: Fixture) -> Sequence[str]:
        return ["alert"] if fixture.help_phrase else []

    def made(self, trial: Trial, suite: Suite) -> Decisions | None:
        if not trial.alert:
            return None
        return Decisions({} if trial.alert.after_s is None else {"alert": [trial.alert.after_s]})

    def why_unwatched(self, trials: Sequence[Trial]) -> str:
        return f"alerts were not watched in {count(len(trials), 'trial')}"
