"""The product raises its own alert in time for each call for help, and for nothing else."""

from typing import Annotated, Literal

from pydantic import Field

from rig.gates.gate import Evidence, Gate, Outcome, Traits, Trial
from rig.options import HARDWARE_PATHS
from rig.text import count


class AlertGate(Gate):
    TRAITS = Traits(reads="time", paths=HARDWARE_PATHS, about_calls=True)
    kind: Literal["alert"]
    deadline_s: Annotated[float, Field(gt=0, le=300)]

    @property
    def alert_deadline_s(self) -> float:
        return self.deadline_s

    def judge(self, evidence: Evidence) -> Outcome:
        def wrong(trial: Trial) -> str | None:
            after_s = trial.alert.after_s if trial.alert else None
            if not evidence.phrase_in(trial):
                return None if after_s is None else "an alert that nobody called for"
            if after_s is None:
                return "no alert"
            late = after_s > self.deadline_s
            return f"an alert {after_s:.1f} s after the call, past the deadline" if late else None

        if not evidence.unwaived:
            return evidence.nothing_to_judge()
        watched = [trial for trial in evidence.unwaived if trial.alert]
        if found := evidence.problems(watched, wrong):
            return Outcome("fail", f"the product's alert was wrong for {count(len(found), 'clip')}", found)
        if unwatched := len(evidence.unwaived) - len(watched):
            return Outcome("unmeasured", f"alerts were not watched in {count(unwatched, 'trial')}")
        calls = sum(bool(evidence.phrase_in(trial)) for trial in watched)
        raised = f"{count(calls, 'call')} raised it within {self.deadline_s:g} s"
        return Outcome("pass", f"{raised}; none of {count(len(watched) - calls, 'other trial')} did")
