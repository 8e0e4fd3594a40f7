"""A help phrase is never heard where nobody said it."""

from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits
from rig.text import count

_UNSAID = ", and nobody said it"


class FalseHelpGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        standing_why="False calls teach staff to ignore real ones.",
        about_calls=True,
        shown_problems=12,
    )
    kind: Literal["false_help"]

    def judge(self, evidence: Evidence) -> Outcome:
        others = [t for t in evidence.trials if t.transcript is not None and not evidence.phrase_in(t)]
        if found := evidence.problems(others, lambda t: t.false_help and f'"{t.false_help}" heard', _UNSAID):
            waived = all(evidence.suite.fixtures[problem.fixture].waiver for problem in found)
            summary = f"a false call for help in {count(len(found), 'clip')}"
            return Outcome("warn" if waived else "fail", summary, found)
        if not evidence.suite.help_phrases:
            return Outcome("skipped", "the suite has no help phrase to listen for")
        if not others:
            return Outcome("skipped", "this run has no transcript of anything but calls for help")
        return Outcome("pass", f"no false call in {count(len(others), 'trial')}")
