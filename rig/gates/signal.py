"""The signal against the baseline's. A waiver is about words, so waived clips count here."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from pydantic import Field

from rig.errors import did_you_mean
from rig.gates.gate import Evidence, Gate, Outcome, Problem, Traits, by_clip
from rig.signal.comparison import compare
from rig.signal.measures import GATED
from rig.suite.suite import Suite
from rig.text import count


class SignalGate(Gate):
    TRAITS = Traits(reads="signal", needs_baseline=True, pooled=True)
    kind: Literal["signal"]
    tolerances: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        for name in self.tolerances:
            if name not in GATED:
                yield f'{where("tolerances", name)} has no tolerance "{name}". {did_you_mean(name, GATED)}'

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(trial for trial in evidence.trials if trial.measures)):
            return Outcome("unmeasured", "none of its trials gave a capture")
        comparison = compare(
            {clip: evidence.before(clip).signal for clip in clips},
            {clip: [trial.measures for trial in trials] for clip, trials in clips.items()},
            self.tolerances,
        )
        newer = evidence.baseline.newer_measures if evidence.baseline else ()  # a note names these, once
        changes = {name: change for name, change in comparison.changes.items() if name not in newer}
        if findings := comparison.findings:
            examples = [((finding.clips or tuple(clips))[0], finding.detail) for finding in findings]
            problems = [Problem(clips[clip][0].fixture, clip, detail) for clip, detail in examples]
            return Outcome("fail", "; ".join(f.detail for f in findings), problems, changes, findings)
        unmeasured = [measure for measure, change in changes.items() if change is None]
        if len(unmeasured) == len(changes):
            return Outcome("unmeasured", "no measure could be taken on these clips", figures=changes)
        compared = count(len(changes) - len(unmeasured), "measure")
        summary = f"{compared} within tolerance on {count(len(clips), 'clip')}"
        summary += f"; unmeasured: {', '.join(unmeasured)}" if unmeasured else ""
        return Outcome("pass", summary, figures=changes)
