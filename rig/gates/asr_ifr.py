"""The change in the share of tasks that the speech path broke."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from rig import schema
from rig.baseline import budget
from rig.baseline.hearing import ALL, group_suspect
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.gates.suspects import what_would_settle
from rig.scoring.chance import Shift
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.trial import Trial


@dataclass(frozen=True)
class TaskChange:
    """From the baseline. Each clip counts once, however often it was played."""

    asr_ifr: Shift
    control: float
    wer: float
    risk: float

    def suspect(self, tolerance: float) -> Suspect | None:
        return group_suspect(
            ALL, self.asr_ifr, tolerance, self.risk, detail=f"{100 * self.asr_ifr.value:+.1f}"
        )


def _lost(trial: Trial) -> str | None:
    return "the task failed on speech" if trial.attribution == "SPEECH_ATTRIBUTABLE" else None


def task_change(evidence: Evidence) -> TaskChange | None:
    sides = evidence.words
    clips = [clip for clip in sides.clips if sides.after[clip].control_passed is not None]
    if not (shift := sides.shift("tasks", clips)) or any(
        sides.before[c].control_passed is None for c in clips
    ):
        return None
    then, now = (
        fmean((side[clip].control_passed or 0) / side[clip].repetitions for clip in clips)
        for side in (sides.before, sides.after)
    )
    wer = sides.shift("wer", clips)
    return TaskChange(
        shift, round(now - then, 9), wer.value if wer else 0, sides.shares.for_gate(budget.OTHER)
    )


class AsrIfrGate(Gate):
    TRAITS = Traits(
        reads="tasks",
        failure="Requests that work as text failed as speech",
        needs_baseline=True,
        pooled=True,
        is_rate=True,
        spends=budget.OTHER,
    )
    kind: Literal["asr_ifr"]
    tolerance: schema.Fraction = 0.02

    def selects(self, fixture: Fixture) -> bool:
        return fixture.has_task and super().selects(fixture)

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        if not suite.config.downstream:
            yield f'{where()} needs a "downstream" section.'

    def judge(self, evidence: Evidence) -> Outcome:
        if not evidence.paired:
            return evidence.nothing_to_judge()
        if (change := task_change(evidence)) is None:
            return Outcome("unmeasured", "the run or the baseline has no results from the downstream")
        figures = {"change": change.asr_ifr.value, "control_change": change.control}
        if change.control < 0:  # a task whose control fails can no longer count against speech
            summary = (
                f"control accuracy fell {-100 * change.control:.1f} points, which would hide speech failures"
            )
            return Outcome("unmeasured", f"{summary}: look at the downstream or the test", figures=figures)
        summary = f"ASR-IFR {100 * change.asr_ifr.value:+.1f} points, tolerance {100 * self.tolerance:.1f}"
        if not (suspect := change.suspect(self.tolerance)):
            return Outcome("pass", summary, figures=figures)
        pairs = evidence.words.pairs("tasks")
        problems = evidence.problems((t for t in evidence.paired if pairs[t.clip].change > 0), _lost)
        if suspect.result == "worse":
            return Outcome("fail", summary, problems, figures, suspects=[suspect])
        summary = f"can't tell: {summary}{what_would_settle([suspect])}"
        return Outcome("warn", summary, problems, figures, suspects=[suspect])
