"""The product raises its own alert in time for each call for help, and for nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, nextafter
from typing import Literal

from rig.gates.decision import DecisionGate, Decisions
from rig.gates.gate import Evidence, Outcome
from rig.options import HARDWARE_PATHS
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial

UNPROVEN = (
    "no alert came, nor anything else on its topic, so the broker's rules may be keeping them from the rig. "
    "`rig doctor` says how to prove reception"
)


class AlertGate(DecisionGate):
    TRAITS = replace(DecisionGate.TRAITS, failure="An alert was missed, late or false", paths=HARDWARE_PATHS)
    kind: Literal["alert"]

    @property
    def alert_deadline_s(self) -> float:
        return self.deadline_s

    def judge(self, evidence: Evidence) -> Outcome:
        outcome = super().judge(evidence)
        proven = any(
            each.alert and each.alert.reception_proven for each in (*evidence.trials, *evidence.every_step)
        )
        return Outcome("unmeasured", UNPROVEN) if outcome.status == "fail" and not proven else outcome

    def due(self, fixture: Fixture) -> Sequence[str]:
        return ["alert"] if fixture.is_call else []

    def made(self, trial: Trial, suite: Suite) -> Decisions | None:
        if not trial.alert:
            return None
        early_s, after_s = trial.alert.early_s, trial.alert.after_s
        times_s = [at_s for at_s in (early_s, after_s) if at_s is not None]
        return Decisions({"alert": times_s}, -inf if early_s is None else nextafter(early_s, inf))

    def why_unwatched(self, trials: Sequence[Trial]) -> str:
        return f"alerts were not watched in {count(len(trials), 'trial')}"
