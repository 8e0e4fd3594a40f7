"""A help phrase is never heard where nobody said it."""

from typing import Literal

from rig.gates.gate import Evidence, GateStatus, Outcome, SafetyGate, Traits, by_clip
from rig.text import count


class FalseHelpGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        standing_why="False calls teach staff to ignore real ones.",
        about_calls=True,
        shown_problems=12,
    )
    kind: Literal["false_help"]

    def judge(self, evidence: Evidence) -> Outcome:
        fixtures = evidence.suite.fixtures
        others = [
            t for t in evidence.trials if t.transcript is not None and not fixtures[t.fixture].help_phrase
        ]
        problems = []
        for trials in by_clip(others).values():
            if false := [trial for trial in trials if trial.false_help]:
                heard = f'"{false[0].false_help}" heard'
                problems.append(evidence.problem_in(false, trials, heard, ", and nobody said it"))
        if problems:
            status: GateStatus = (
                "warn" if all(fixtures[problem.fixture].waiver for problem in problems) else "fail"
            )
            return Outcome(
                status, f"a false call for help in {count(len(problems), 'clip')}", tuple(problems)
            )
        if not evidence.suite.help_phrases:
            return Outcome("warn", "the suite has no help phrase to listen for")
        if not others:
            return Outcome("warn", "this run has no transcript of anything but calls for help")
        return Outcome("pass", f"no false call in {count(len(others), 'trial')}")
