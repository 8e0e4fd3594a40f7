"""The signal against the baseline's. A waiver is about words, so waived clips count here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from rig.baseline.file import Baseline
from rig.baseline.hearing import ALL, CALLS, CALLS_TOLERANCE, HEARING_TOLERANCE, Sides
from rig.errors import did_you_mean
from rig.gates.gate import Evidence, Gate, Outcome, Problem, Traits
from rig.recorded_run import measures_by_step
from rig.records import Clip
from rig.signal import endurance
from rig.signal.comparison import SignalChanges, compare
from rig.signal.defects import BROKEN, new_defects
from rig.signal.findings import Finding, with_time
from rig.signal.measures import COMPARED, DEFAULT_TOLERANCES, DEFECTS, PLAYBACK_TOLERANCES
from rig.signal.wiring import FAULTS, REFERENCE, compare_wiring, defects_of
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial, by_clip

ENOUGH_TO_NAME = 6  # trials. One can fail the gate, but the cause is named by how several differ
_DAMAGED = "The audio comes back damaged"


class SignalGate(Gate):
    TRAITS = Traits(
        reads="signal",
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

    def compare_trials(self, trials: Iterable[Trial], baseline: Baseline) -> SignalChanges:
        measured = by_clip(trial for trial in trials if trial.measures)
        candidate = {
            clip: [t.measures | {"began_s": t.began_s} for t in own] for clip, own in measured.items()
        }
        return compare(baseline.signals, candidate, self.tolerances, room=baseline.system.room)

    def _compare_unbroken(self, evidence: Evidence, baseline: Baseline) -> SignalChanges:
        unbroken, spare = (
            endurance.compare_steps(
                baseline.unbroken, measures_by_step(each), self.tolerances, room=baseline.system.room
            )
            for each in (evidence.steps, evidence.spare_steps)
        )
        return spare if spare.broken and not unbroken.broken else unbroken

    def without_baseline(self, evidence: Evidence) -> Outcome:
        """A change needs something to have changed from. A defect does not."""
        if not (findings := list(map(with_time, unaccepted_defects(evidence, self.tolerances)))):
            return super().without_baseline(evidence)
        summary = "; ".join(each.detail for each in findings)
        return Outcome("fail", summary, _problems(findings), findings=findings, failure=_DAMAGED)

    def stays_failed(self, evidence: Evidence) -> bool:
        """It has to fail even if each missing trial has no defect, and is just as the baseline was."""
        baseline = evidence.baseline
        missing = [trial for trial in evidence.trials if trial.outcome == "invalid" and not trial.measures]
        made = [trial for trial in evidence.trials if trial.measures]
        if missing and len(made) < ENOUGH_TO_NAME:
            return False
        flawless = dict.fromkeys(DEFECTS, 0.0)
        if not baseline:
            at_best = [replace(t, measures=made[0].measures | flawless) for t in missing]
            return bool(unaccepted_defects(replace(evidence, trials=[*made, *at_best]), self.tolerances))
        at_best = [replace(t, measures=baseline.signals.get(t.clip, {}) | flawless) for t in missing]
        found = self.compare_trials([*made, *at_best], baseline), self._compare_unbroken(evidence, baseline)
        miswired = compare_wiring(baseline.channel_check, evidence.channel_check)
        # A change that may be let through has to wait for all of the transcripts.
        return bool(miswired) or any(
            each.blocks if self.changes == "block" else each.broken for each in found
        )

    def judge(self, evidence: Evidence) -> Outcome:
        baseline = evidence.baseline
        assert baseline, "the verdict gives a baseline to each gate that needs one"
        if not (clips := by_clip(trial for trial in evidence.trials if trial.measures)):
            return Outcome("unmeasured", "none of its trials gave a capture")
        comparison, steps = self.compare_trials(evidence.trials, baseline), measures_by_step(evidence.steps)
        unbroken = self._compare_unbroken(evidence, baseline)
        newer = baseline.newer_measures  # a note names these, once
        changes = {name: change for name, change in comparison.changes.items() if name not in newer}
        miswired = compare_wiring(baseline.channel_check, evidence.channel_check)
        if comparison.blocks or unbroken.blocks or miswired:
            findings = [*miswired, *map(with_time, comparison.findings)]
            worn = endurance.worn_out(steps)
            findings += [worn] if worn else map(with_time, endurance.late_findings(unbroken, findings))
            problems, summary = _problems(findings), "; ".join(each.detail for each in findings)
            failure = _DAMAGED if any(each.fault in BROKEN for each in findings) else ""
            if self.changes == "block":
                return Outcome("fail", summary, problems, changes, findings, failure)
            if objection := _against_signal(comparison, unbroken, bool(worn or miswired)) or _against_words(
                evidence
            ):
                summary += f"; not let through, since {objection}"
                return Outcome("fail", summary, problems, changes, findings, failure)
            return Outcome(
                "warn", f"let through, since it hears no worse: {summary}", problems, changes, findings
            )
        unmeasured = [measure for measure, change in changes.items() if change is None]
        if len(unmeasured) == len(changes):
            return Outcome("unmeasured", "no measure could be taken on these clips", figures=changes)
        compared = count(len(changes) - len(unmeasured), "measure")
        summary = f"{compared} within tolerance on {count(len(clips), 'clip')}"
        summary += f"; unmeasured: {', '.join(unmeasured)}" if unmeasured else ""
        return Outcome("pass", summary, figures=changes)


def _problems(findings: Iterable[Finding]) -> list[Problem]:
    return [Problem(Clip.named(f.clips[0]).fixture, f.clips[0], f.detail) for f in findings if f.clips]


def unaccepted_defects(evidence: Evidence, tolerances: Mapping[str, float]) -> list[Finding]:
    """Those that the stored baseline lacks, in the channel check, the trials or the unbroken sequence."""
    old, limits = evidence.stored, DEFAULT_TOLERANCES | dict(tolerances)
    known = old.signals if old else {}
    miswired = compare_wiring(old.channel_check if old else None, evidence.channel_check)
    found = [each for each in miswired if each.fault in FAULTS]
    if not (old and REFERENCE in old.channel_check):
        found += defects_of(evidence.channel_check or {})
    clips = by_clip(trial for trial in evidence.trials if trial.measures)
    measured = {clip: [trial.measures for trial in own] for clip, own in clips.items()}
    found += new_defects(known, measured, limits, room=evidence.room) if measured else []
    known_steps = (old.unbroken or known) if old else {}
    steps = measures_by_step([*evidence.steps, *evidence.spare_steps])
    for each in new_defects(known_steps, steps, limits, room=evidence.room):
        if each.fault not in {earlier.fault for earlier in found}:
            detail = endurance.PREFIX + each.detail.replace(" trials", " streams")
            found.append(replace(each, detail=detail, clips=()))
    return found


def _against_signal(trials: SignalChanges, unbroken: SignalChanges, damaged: bool) -> str | None:
    """The hearing score speaks for the trials alone, and not for what only the wordless sequence shows."""
    if trials.broken or unbroken.broken or damaged:
        return "it is a defect"
    if not trials.blocks or endurance.drifts(unbroken) or endurance.goes_beyond(unbroken, trials):
        return "the unbroken sequence shows a change that no transcript covers"
    return None


def _against_words(evidence: Evidence) -> str | None:
    found = Sides.against_baseline(evidence).compare()
    if not ((whole := found.group(ALL)) and whole.hearing):
        return "the run and the baseline have no hearing scores to compare"
    if found.result in ("worse", "mixed"):
        return "it hears worse"
    if any(slide.what == "help phrase" for slide in found.falling):
        return "a help phrase is sliding"
    calls = found.group(CALLS)
    calls_in_doubt = calls and calls.hearing and calls.hearing.change.value < -CALLS_TOLERANCE
    if whole.hearing.change.low < -HEARING_TOLERANCE or calls_in_doubt:
        return "this run cannot show that it hears no worse"
    return None


def strictest_tolerances(gates: Iterable[Gate]) -> dict[str, float]:
    """Of any signal gate among these, or else the defaults."""
    defaults = DEFAULT_TOLERANCES | PLAYBACK_TOLERANCES
    limits = [defaults | gate.tolerances for gate in gates if isinstance(gate, SignalGate)]
    return {name: min((each[name] for each in limits), default=usual) for name, usual in defaults.items()}
