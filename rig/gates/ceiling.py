"""An absolute limit on WER, so that accepted steps cannot add up."""

from dataclasses import replace
from statistics import fmean
from typing import Literal

from rig.baseline import budget
from rig.baseline.hearing import ALL, group_suspect
from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.gates.suspects import what_would_settle
from rig.schema import Fraction
from rig.suite.fixtures import Fixture
from rig.trial import by_clip


class CeilingGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        failure="Too many words were misheard",
        pooled=True,
        is_rate=True,
        spends=budget.OTHER,
    )
    kind: Literal["ceiling"]
    max_wer: Fraction = 0.10

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        """A clip weighs by its words, however often it was played."""
        if not (clips := by_clip(trial for trial in evidence.transcribed if not trial.is_added)):
            return evidence.nothing_to_judge()
        errors = sum(fmean(trial.errors for trial in own) for own in clips.values())
        wer = round(errors / sum(own[0].words for own in clips.values()), 9)
        aside = " without the waived clips" if len(evidence.unwaived) < len(evidence.trials) else ""
        if wer <= self.max_wer:
            return Outcome("pass", f"WER {wer:.1%}{aside}, limit {self.max_wer:.1%}", figures={"wer": wer})
        worst = sorted((max(own, key=lambda t: t.errors) for own in clips.values()), key=lambda t: -t.errors)
        found = [evidence.problem(t, f"{t.errors} of {t.words} words wrong") for t in worst if t.errors]
        over = Outcome(
            "fail", f"WER {wer:.1%}{aside} is over the limit of {self.max_wer:.1%}", found, {"wer": wer}
        )
        # A build that was accepted just under the limit goes over it now and then by chance alone.
        shift = evidence.words.shift("wer", clips) if evidence.baseline else None
        if not shift or round(shift.before, 9) > self.max_wer:
            return over
        risk = evidence.suite.budget.for_gate(budget.OTHER)
        suspect = group_suspect(ALL, shift, 0, risk, detail=f"{wer:.1%}, against {shift.before:.1%}")
        if not suspect or suspect.result == "worse":
            return over
        summary = f"can't tell: {over.summary}, but within chance of the baseline's {shift.before:.1%}"
        return replace(
            over, status="warn", summary=summary + what_would_settle([suspect]), suspects=[suspect]
        )
