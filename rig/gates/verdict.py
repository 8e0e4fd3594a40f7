"""Every gate over its own trials, and the three results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import Field

from rig.baseline.margins import Margin
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Problem, Traits
from rig.gates.registry import traits_of
from rig.gates.suite import GatedSuite
from rig.options import Options, PlanOptions
from rig.signal import defects, wiring
from rig.signal.findings import Finding
from rig.trial import Trial

Verdict = Literal["pass", "fail", "could_not_measure"]
Unfit = Literal["records", "listening"]  # the suite or the baseline; the machine or the loudspeaker
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "could_not_measure": 2}
UNDECIDED = "the run stopped before it could decide"


@dataclass(frozen=True)
class GateResult:
    name: str
    kind: str
    severity: str
    status: GateStatus
    why: str
    summary: str
    problems: tuple[Problem, ...] = ()
    figures: dict[str, float | int | str | list[str] | None] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    reproduce: str = ""
    of_reference: bool = False  # it was applied to the reference recogniser's words
    failure: str = ""  # what its failure means, in plain words. Empty unless it failed, at either severity
    suspects: tuple[Suspect, ...] = ()
    requirement: str | None = None
    margins: Annotated[tuple[Margin, ...], Field(exclude=True)] = ()  # report.json has them at its top

    @property
    def was_applied(self) -> bool:
        return self.status not in ("skipped", "unmeasured")


def _gates_of(listener: int, suite: GatedSuite) -> dict[str, Gate]:
    """By the names of their results. The first listener has every gate, and the others those on words."""
    if listener:
        return {f"{gate.name} (reference)": gate for gate in suite.gates if gate.TRAITS.reads_words}
    # A team's own recogniser gives no hearing score. Another listener's then stands for it.
    first, *others = suite.config.recogniser.listeners
    by_another = others and not first.is_whisper
    return {gate.name: gate for gate in suite.gates if not (by_another and gate.TRAITS.reads == "hearing")}


def result_names(suite: GatedSuite, options: PlanOptions) -> list[str]:
    """Of all the results that a run of this suite may have."""
    return [
        name
        for listener in range(len(suite.config.recogniser.listeners))
        for name, gate in _gates_of(listener, suite).items()
        if not (suite.is_optional(gate) and (gate.why_not_applied(options) or gate.TRAITS.during == "soaks"))
    ]


def apply_gates(
    suite: GatedSuite,
    listeners: Sequence[Evidence],
    options: Options,
    *,
    early: bool = False,
    only: Callable[[Traits], bool] = lambda _: True,
) -> list[GateResult]:
    """Each gate gets its own part of each listener's evidence. One that cannot apply says why.

    With `early`, trials are still missing, and every gate is skipped whose failure is not yet certain.
    """
    return [
        replace(result, name=name, of_reference=listener > 0, requirement=gate.requirement)
        for listener, evidence in enumerate(listeners)
        for name, gate in _gates_of(listener, suite).items()
        if only(gate.TRAITS)
        if (result := apply_gate(gate, evidence, options, early=early)).was_applied
        or not suite.is_optional(gate)
    ]


def asks_only_if_heard(options: PlanOptions, evidence: Evidence) -> bool:
    """A field recording may have other words misheard at every commit, and be in no baseline."""
    return options.bisect and bool(options.only) and all(map(evidence.phrase_in, evidence.trials))


def apply_gate(gate: Gate, evidence: Evidence, options: Options, *, early: bool = False) -> GateResult:
    selected = {name for name, fixture in evidence.suite.fixtures.items() if gate.selects(fixture)}
    own = [trial for trial in evidence.trials if trial.fixture in selected]
    if (why_not := gate.why_not_applied(options)) or not own:
        return _skipped(gate, why_not or "none of its fixtures is in this run")
    if asks_only_if_heard(options, evidence) and not (
        gate.TRAITS.is_the_answer or gate.TRAITS.reads == "device"
    ):
        return _skipped(gate, "--bisect on a call asks only whether it is heard")
    evidence = replace(evidence, trials=own, is_part=evidence.is_part or early or bool(options.shard))
    if not early:
        return _apply(gate, evidence, options)
    result = _apply(gate, evidence, options) if gate.TRAITS.fails_early else None
    certain = result and result.status == "fail" and gate.stays_failed(evidence)
    return result if result and certain else _skipped(gate, UNDECIDED)


def _skipped(gate: Gate, why: str) -> GateResult:
    return GateResult(gate.name, gate.kind, gate.severity, "skipped", gate.why, why)


def _if_whole(failure: Outcome, gate: Gate, evidence: Evidence, options: PlanOptions) -> Outcome:
    """A limit on a rate over many clips says nothing of a few of them."""
    if any(trial.outcome == "invalid" for trial in evidence.unwaived):
        return replace(failure, status="unmeasured", summary=f"{failure.summary}, but trials are missing")
    tier = {f.id for f in evidence.suite.fixtures.values() if f.in_tier(options.tier) and gate.selects(f)}
    if options.only and tier - {trial.fixture for trial in evidence.trials}:
        return replace(failure, status="warn", summary=f"{failure.summary}, on only part of its clips")
    return failure


def _apply(gate: Gate, evidence: Evidence, options: Options) -> GateResult:
    lacks_baseline = gate.TRAITS.needs_baseline and not evidence.baseline
    outcome = gate.without_baseline(evidence) if lacks_baseline else gate.judge(evidence)
    if outcome.status == "fail" and gate.TRAITS.is_rate:
        outcome = _if_whole(outcome, gate, evidence, options)

    def reproduce(problem: Problem | None) -> str:
        """A gate that judges its clips together may need all of them to fail again."""
        return options.command(problem.fixture if problem and not gate.TRAITS.pooled else None)

    return GateResult(
        gate.name,
        gate.kind,
        gate.severity,
        "warn" if outcome.status == "fail" and gate.severity == "warn" else outcome.status,
        gate.why,
        outcome.summary,
        tuple(replace(problem, reproduce=reproduce(problem)) for problem in outcome.problems),
        dict(outcome.figures),
        tuple(outcome.findings),
        reproduce(next(iter(outcome.problems), None)),
        failure=(outcome.failure or gate.TRAITS.failure) if outcome.status == "fail" else "",
        suspects=tuple(outcome.suspects),
        margins=tuple(outcome.margins),
    )


def decide(results: Sequence[GateResult], trials: Sequence[Trial], *, unfit: Unfit | None) -> Verdict:
    """A failure that the valid trials show stands, even where others are missing.

    Where something is `unfit`, only a failure stands that could not have come from it. A crash needs no
    baseline and no recogniser. A missed call, or a defect in the audio, needs no baseline.
    """
    failed = [result for result in results if result.status == "fail"]
    if unfit:
        alone = [
            traits_of(result.kind)
            for result in failed
            if traits_of(result.kind).stands_alone or any(f.fault in defects.NAMES for f in result.findings)
        ]
        stands = any(unfit == "records" or traits.reads == "device" for traits in alone)
        return "fail" if stands else "could_not_measure"
    if failed:
        return "fail"
    unmeasured = any(result.status == "unmeasured" and result.severity == "block" for result in results)
    if unmeasured or not trials or any(trial.outcome == "invalid" for trial in trials):
        return "could_not_measure"
    return "pass"


def findings_of(gates: Sequence[GateResult]) -> list[Finding]:
    """The main cause first. A miswired canceller learns to remove speech, which other gates see as wear."""
    found = dict.fromkeys(finding for gate in gates for finding in gate.findings)
    return sorted(found, key=lambda finding: finding.fault not in wiring.FAULTS)
