"""Failures that WER cannot see, clip by clip. A fixed clip never pays for a new one."""

from typing import Literal

from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Traits
from rig.suite.fixtures import Fixture
from rig.text import count
from rig.trial import by_clip


class NoNewFailuresGate(Gate):
    TRAITS = Traits(
        reads="phrases", failure="Words came back that nobody said", needs_baseline=True, fails_early=True
    )
    kind: Literal["no_new_failures"]
    check: Literal["invented_text", "non_english"]

    def selects(self, fixture: Fixture) -> bool:
        return (self.check == "non_english" or not fixture.is_speech) and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.paired)):
            return evidence.nothing_to_judge()
        what = "invented text" if self.check == "invented_text" else "non-English output"
        failing = {clip for clip, own in clips.items() if any(getattr(trial, self.check) for trial in own)}
        before = [clip for clip in clips if getattr(evidence.before(clip), self.check)]
        known, fixed = [c for c in before if c in failing], [c for c in before if c not in failing]
        others = (trial for trial in evidence.paired if trial.clip not in before)
        new = evidence.problems(others, lambda trial: what if getattr(trial, self.check) else None)
        summary = f"{what}: {len(new) or 'none'} new in {count(len(clips), 'clip')}"
        summary += f", {len(known)} known" if known else ""
        summary += f"; fixed: {', '.join(fixed)}" if fixed else ""
        figures = {"new": [problem.clip for problem in new], "fixed": fixed, "known": known}
        # One trial is enough here, and a waived clip is known to slip in one now and then.
        waived = all(evidence.suite.fixtures[problem.fixture].waiver for problem in new)
        failure = "Words came back in another language" if self.check == "non_english" else ""
        status: GateStatus = "pass" if not new else "warn" if waived else "fail"
        return Outcome(status, summary, new, figures, failure=failure)
