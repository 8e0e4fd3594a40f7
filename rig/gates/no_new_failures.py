"""Failures that WER cannot see, clip by clip. A fixed clip never pays for a new one."""

from typing import Literal

from rig.gates.gate import Evidence, Gate, Outcome, Traits, by_clip
from rig.suite.fixtures import Fixture
from rig.text import count


class NoNewFailuresGate(Gate):
    TRAITS = Traits(reads="phrases", needs_baseline=True)
    kind: Literal["no_new_failures"]
    check: Literal["invented_text", "non_english"]

    def selects(self, fixture: Fixture) -> bool:
        return (self.check == "non_english" or not fixture.is_speech) and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.transcribed)):
            return evidence.nothing_to_judge()
        what = "invented text" if self.check == "invented_text" else "non-English output"
        problems, fixed, known = [], list[str](), list[str]()
        for clip, trials in clips.items():
            failed = [trial for trial in trials if getattr(trial, self.check)]
            if getattr(evidence.before(clip), self.check):
                (known if failed else fixed).append(clip)
            elif failed:
                problems.append(evidence.problem_in(failed, trials, what))
        summary = f"{what}: {len(problems) or 'none'} new in {count(len(clips), 'clip')}"
        summary += f", {len(known)} known" if known else ""
        summary += f"; fixed: {', '.join(fixed)}" if fixed else ""
        new = [problem.clip for problem in problems]
        return Outcome(
            "fail" if new else "pass", summary, tuple(problems), {"new": new, "fixed": fixed, "known": known}
        )
