"""The product raises its own alert in time for each call for help, and for nothing else."""

from typing import Annotated, Literal

from pydantic import Field

from rig.gates.gate import Evidence, Gate, Outcome, Traits, Trial, by_clip
from rig.options import HARDWARE_PATHS
from rig.text import count


def _wrong(trial: Trial, is_call: bool, deadline_s: float) -> str:
    """Empty when nothing is."""
    after_s = trial.alert.after_s if trial.alert else None
    if not is_call:
        return "" if after_s is None else "an alert that nobody called for"
    if after_s is None:
        return "no alert"
    return f"an alert {after_s:.1f} s after the call, past the deadline" if after_s > deadline_s else ""


class AlertGate(Gate):
    TRAITS = Traits(reads="time", paths=HARDWARE_PATHS, about_calls=True)
    kind: Literal["alert"]
    deadline_s: Annotated[float, Field(gt=0, le=300)]

    @property
    def alert_deadline_s(self) -> float:
        return self.deadline_s

    def judge(self, evidence: Evidence) -> Outcome:
        if not evidence.unwaived:
            return evidence.nothing_to_judge()
        fixtures, watched = evidence.suite.fixtures, [trial for trial in evidence.unwaived if trial.alert]
        problems = []
        for trials in by_clip(watched).values():
            is_call = fixtures[trials[0].fixture].help_phrase is not None
            if wrong := [trial for trial in trials if _wrong(trial, is_call, self.deadline_s)]:
                problems.append(
                    evidence.problem_in(wrong, trials, _wrong(wrong[0], is_call, self.deadline_s))
                )
        if problems:
            return Outcome(
                "fail", f"the product's alert was wrong for {count(len(problems), 'clip')}", tuple(problems)
            )
        if unwatched := len(evidence.unwaived) - len(watched):
            return Outcome("unmeasured", f"alerts were not watched in {count(unwatched, 'trial')}")
        calls = sum(fixtures[trial.fixture].help_phrase is not None for trial in watched)
        others = count(len(watched) - calls, "other trial")
        return Outcome(
            "pass", f"{count(calls, 'call')} raised it within {self.deadline_s:g} s; none of {others} did"
        )
