"""Failures that WER cannot see, clip by clip. A fixed clip never pays for a new one."""

from collections.abc import Mapping, Sequence
from typing import Literal

from rig.baseline import budget
from rig.baseline.hearing import ALL, WORTH_NAMING, group_suspect
from rig.baseline.losses import Loss
from rig.baseline.suspects import CLIP_SCREEN, Suspect, in_looks
from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Traits
from rig.gates.suspects import with_suspects
from rig.scoring.chance import Pair, Shift
from rig.suite.fixtures import Fixture
from rig.text import count
from rig.trial import Trial, by_clip


class NoNewFailuresGate(Gate):
    TRAITS = Traits(
        reads="phrases",
        failure="Words came back that nobody said",
        needs_baseline=True,
        fails_early=True,
        spends=budget.OTHER,
        confirms=True,
    )
    kind: Literal["no_new_failures"]
    check: Literal["invented_text", "non_english"]

    def selects(self, fixture: Fixture) -> bool:
        return (self.check == "non_english" or not fixture.is_speech) and super().selects(fixture)

    @property
    def _what(self) -> str:
        return "invented text" if self.check == "invented_text" else "non-English output"

    def _times(self, trials: Sequence[Trial]) -> int:
        return sum(getattr(trial, self.check) for trial in trials)

    def _suspect(self, trials: Sequence[Trial], evidence: Evidence) -> Suspect | None:
        """One such trial makes a suspect of a clip that had none."""
        before = evidence.before(trials[0].clip)
        then = getattr(before, self.check), before.repetitions
        return in_looks(
            trials,
            lambda own: [Loss(self._what, Pair.counted(then, (self._times(own), len(own))))],
            evidence.suite.budget.for_clip(budget.OTHER) / 2,
            CLIP_SCREEN,
            lambda own: not then[0] and self._times(own) > 0,
        )

    def _together(self, clips: Mapping[str, Sequence[Trial]], evidence: Evidence) -> Suspect | None:
        """Many clips may each begin to fail now and then."""
        planned = {clip: [trial for trial in own if not trial.is_added] for clip, own in clips.items()}
        pairs = [
            # All of the baseline's failures count as planned ones, since it played on where it saw any.
            Pair.counted((min(getattr(then, self.check), runs), runs), (self._times(own), len(own)))
            for clip, own in planned.items()
            for then in [evidence.before(clip)]
            for runs in [then.repetitions - then.added]
            if own
        ]
        if len(pairs) < 2 or evidence.is_part:
            return None
        shift, risk = Shift(pairs), evidence.suite.budget.for_gate(budget.OTHER) / 2
        detail = f"{self._what} in {shift.before + shift.value:.0%} of trials, against {shift.before:.0%}"
        return group_suspect(ALL, shift, 0, risk, detail=detail, bar=WORTH_NAMING)

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.paired)):
            return evidence.nothing_to_judge()
        failing = [clip for clip, own in clips.items() if self._times(own)]
        before = [clip for clip in clips if getattr(evidence.before(clip), self.check)]
        known, fixed = [c for c in before if c in failing], [c for c in before if c not in failing]
        new, counted = [clip for clip in failing if clip not in before], by_clip(evidence.unwaived)
        summary = f"{self._what}: {len(new) or 'none'} new in {count(len(clips), 'clip')}"
        summary += f", {len(known)} known" if known else ""
        summary += f"; fixed: {', '.join(fixed)}" if fixed else ""
        waived = (trial for clip in new if clip not in counted for trial in clips[clip])
        problems = evidence.problems(waived, lambda trial: self._what if self._times([trial]) else None)
        status: GateStatus = "warn" if problems else "pass"
        outcome = Outcome(status, summary, problems, {"new": new, "fixed": fixed, "known": known})
        suspects = [found for c in failing if c in counted and (found := self._suspect(counted[c], evidence))]
        suspects += filter(None, [self._together({c: counted[c] for c in clips if c in counted}, evidence)])
        failure = "Words came back in another language" if self.check == "non_english" else ""
        return with_suspects(outcome, suspects, clips, evidence, failure)
