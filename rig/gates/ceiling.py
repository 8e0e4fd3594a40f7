"""An absolute limit on WER, so that accepted steps cannot add up."""

from typing import Literal

from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.schema import Fraction
from rig.suite.fixtures import Fixture
from rig.trial import by_clip


class CeilingGate(Gate):
    TRAITS = Traits(reads="word_errors", failure="Too many words were misheard", pooled=True, is_rate=True)
    kind: Literal["ceiling"]
    max_wer: Fraction = 0.10

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (trials := evidence.transcribed):
            return evidence.nothing_to_judge()
        wer = round(sum(trial.errors for trial in trials) / sum(trial.words for trial in trials), 9)
        aside = " without the waived clips" if len(evidence.unwaived) < len(evidence.trials) else ""
        if wer <= self.max_wer:
            return Outcome("pass", f"WER {wer:.1%}{aside}, limit {self.max_wer:.1%}", figures={"wer": wer})
        worst = [max(own, key=lambda trial: trial.errors) for own in by_clip(trials).values()]
        worst.sort(key=lambda trial: -trial.errors)
        found = [evidence.problem(t, f"{t.errors} of {t.words} words wrong") for t in worst if t.errors]
        summary = f"WER {wer:.1%}{aside} is over the limit of {self.max_wer:.1%}"
        return Outcome("fail", summary, found, {"wer": wer})
