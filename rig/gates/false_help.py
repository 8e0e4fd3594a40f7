"""A help phrase is never heard where nobody said it."""

from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits
from rig.signal.measures import has_playback
from rig.text import count
from rig.trial import Trial

_UNSAID = ", and nobody said it"


def _false_call(trial: Trial) -> str | None:
    when = " during the device's own playback" if has_playback(trial.measures) or trial.prompt_check else ""
    return trial.false_help and f'"{trial.false_help}" heard{when}'


class FalseHelpGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        during="both",
        failure="A call for help was heard where nobody called",
        standing_why="False calls teach staff to ignore real ones.",
        about_calls=True,
        fails_early=True,
    )
    kind: Literal["false_help"]

    def judge(self, evidence: Evidence) -> Outcome:
        transcribed = (trial for trial in evidence.trials if trial.transcript is not None)
        others = [trial for trial in transcribed if trial.prompt_check or not evidence.phrase_in(trial)]
        if found := evidence.problems(others, _false_call, _UNSAID):
            waived = all(evidence.suite.fixtures[problem.fixture].waiver for problem in found)
            summary = f"a false call for help in {count(len(found), 'clip')}"
            return Outcome("warn" if waived else "fail", summary, found)
        if not evidence.suite.help_phrases:
            return Outcome("skipped", "the suite has no help phrase to listen for")
        if not others:
            return Outcome("skipped", "this run has no transcript of anything but calls for help")
        return Outcome("pass", f"no false call in {count(len(others), 'trial')}")
