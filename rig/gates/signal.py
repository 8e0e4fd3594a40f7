"""The signal against the baseline's. A waiver is about words, so waived clips count here."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from rig.baseline.comparison import SoundComparison
from rig.baseline.hearing import ALL, CALLS, CALLS_TOLERANCE, HEARING_TOLERANCE
from rig.errors import did_you_mean
from rig.gates.gate import Evidence, Gate, Outcome, Problem, Traits
from rig.records import Clip
from rig.signal import endurance
from rig.signal.defects import BROKEN
from rig.signal.findings import Finding, with_time
from rig.signal.measures import COMPARED, DEFAULT_TOLERANCES, DEFECTS, PLAYBACK_TOLERANCES, SINCE_0_2
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial, by_clip

ENOUGH_TO_NAME = 6  # trials. One can fail the gate, but the cause is named by how several differ
_DAMAGED = "The audio comes back damaged"


class SignalGate(Gate):
    TRAITS = Traits(
        reads="signal",
        during="both",
        failure="The sound has changed from the baseline",
        standing_why="Words still come through firmware that has lost 30 dB of gain or 3% of its frames.",
        where_it_can={},
        needs_baseline=True,
        fails_early=True,
        pooled=True,
    )
    kind: Literal["signal"]
    tolerances: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    changes: Literal["block", "allow_if_no_worse"] = "block"

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        for name in self.tolerances:
            if name not in COMPARED:
                yield f'{where("tolerances", name)} has no tolerance "{name}". {did_you_mean(name, COMPARED)}'

    def without_baseline(self, evidence: Evidence) -> Outcome:
        """A change needs something to have changed from. A defect does not."""
        if not (findings := list(map(with_time, evidence.defects(self.tolerances)))):
            return super().without_baseline(evidence)
        summary = "; ".join(each.detail for each in findings)
        return Outcome("fail", summary, _problems(findings), findings=findings, failure=_DAMAGED)

    def stays_failed(self, evidence: Evidence) -> bool:
        """It has to fail even if each missing trial has no defect, and is just as the baseline was."""
        missing = [trial for trial in evidence.trials if trial.outcome == "invalid" and not trial.measures]
        made = [trial for trial in evidence.trials if trial.measures]
        if missing and len(made) < ENOUGH_TO_NAME:
            return False

        signals = evidence.baseline.signals if evidence.baseline else {}

        def flawless(trial: Trial) -> Trial:
            usual = signals.get(trial.clip, {}) if evidence.baseline else made[0].measures
            return replace(trial, measures=usual | dict.fromkeys(DEFECTS, 0.0))

        at_best = replace(evidence, trials=[*made, *map(flawless, missing)])
        if not evidence.baseline:
            return bool(at_best.defects(self.tolerances))
        sound = at_best.sound(self.tolerances)
        # A change that may be let through has to wait for all of the transcripts.
        return sound.blocks if self.changes == "block" else sound.broken

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(trial for trial in evidence.trials if trial.measures)):
            return Outcome("unmeasured", "none of its trials gave a capture")
        sound = evidence.sound(self.tolerances)
        changes, findings = sound.trials.changes, sound.findings
        if sound.blocks:
            problems, summary = _problems(findings), "; ".join(each.detail for each in findings)
            failure = _DAMAGED if any(each.fault in BROKEN for each in findings) else ""
            if self.changes == "block":
                return Outcome("fail", summary, problems, changes, findings, failure)
            if objection := _against_signal(sound) or _against_words(evidence):
                summary += f"; not let through, since {objection}"
                return Outcome("fail", summary, problems, changes, findings, failure)
            return Outcome(
                "warn", f"let through, since it hears no worse: {summary}", problems, changes, findings
            )
        if not sound.trials.trials.clips:
            return Outcome("pass", f"no defect in {count(len(clips), 'clip')}")
        unmeasured = [
            measure for measure, change in changes.items() if change is None and measure not in SINCE_0_2
        ]
        if all(change is None for change in changes.values()):
            return Outcome("unmeasured", "no measure could be taken on these clips", figures=changes)
        if lessened := sound.trials.lessened(self.tolerances):
            advice = "Update the baseline, or a build that brings it back will pass"
            return Outcome(
                "warn", f"cleaner than the baseline: {'; '.join(lessened)}. {advice}", figures=changes
            )
        compared = count(sum(change is not None for change in changes.values()), "measure")
        summary = f"{compared} within tolerance on {count(len(clips), 'clip')}"
        summary += f"; unmeasured: {', '.join(unmeasured)}" if unmeasured else ""
        return Outcome("pass", summary, figures=changes)


def _problems(findings: Iterable[Finding]) -> list[Problem]:
    return [Problem(Clip.named(f.clips[0]).fixture, f.clips[0], f.detail) for f in findings if f.clips]


def _against_signal(sound: SoundComparison) -> str | None:
    """The hearing score speaks for the trials alone, and not for what only the wordless sequence shows."""
    if sound.broken or sound.worn_out:
        return "it is a defect"
    trials, sequence = sound.trials, sound.sequence
    if not trials.blocks or endurance.drifts(sequence) or endurance.goes_beyond(sequence, trials):
        return "the unbroken sequence shows a change that no transcript covers"
    return None


def _has_newly_missed(evidence: Evidence) -> bool:
    return any(t.help_heard is False and not evidence.before(t.clip).help_missed for t in evidence.paired)


def _against_words(evidence: Evidence) -> str | None:
    found = evidence.words.compare()
    if not ((whole := found.group(ALL)) and whole.hearing):
        return "the run and the baseline have no hearing scores to compare"
    if found.result in ("worse", "mixed"):
        return "it hears worse"
    if any(slide.what == "help phrase" for slide in found.falling):
        return "a help phrase is sliding"
    calls = found.group(CALLS)
    calls_in_doubt = calls and calls.hearing and calls.hearing.change.value < -CALLS_TOLERANCE
    if whole.hearing.change.low < -HEARING_TOLERANCE or calls_in_doubt or _has_newly_missed(evidence):
        return "this run cannot show that it hears no worse"
    return None


def strictest_tolerances(gates: Iterable[Gate]) -> dict[str, float]:
    """Of any signal gate among these, or else the defaults."""
    defaults = DEFAULT_TOLERANCES | PLAYBACK_TOLERANCES
    limits = [defaults | gate.tolerances for gate in gates if isinstance(gate, SignalGate)]
    return {name: min((each[name] for each in limits), default=usual) for name, usual in defaults.items()}
