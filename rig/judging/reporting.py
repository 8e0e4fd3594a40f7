"""From an assessment to the one Report. All that it needs is read by the caller."""

from pathlib import Path

from rig.gates.comparison import Comparison, Sides
from rig.gates.gate import Evidence, by_clip
from rig.gates.hearing import overall_tolerance
from rig.gates.suite import GatedSuite
from rig.gates.verdict import findings_of
from rig.judging import calls, listeners, notes
from rig.judging.assessment import Assessment
from rig.judging.audits import Material, audit_run
from rig.judging.metrics import clip_result, metrics_by, metrics_of
from rig.judging.repeats import Repeats
from rig.judging.report import Report
from rig.judging.route import route
from rig.judging.sensitivity import sensitivity
from rig.judging.trend import entry_of, trend_up_to
from rig.options import PlanOptions
from rig.recorded_run import Run
from rig.store.history import History
from rig.suite.baseline import baseline_path


def _comparison(suite: GatedSuite, evidence: Evidence, options: PlanOptions) -> Comparison | None:
    """A shard has too little to say, and an older baseline too little to be held against."""
    if not (evidence.baseline and evidence.baseline.counts_waived and evidence.paired) or options.shard:
        return None
    return Sides.against_baseline(evidence).compare(overall_tolerance(suite.gates))


def make_report(
    suite: GatedSuite, run: Run, found: Assessment, history: History, material: Material
) -> Report:
    header, options, trials = run.header, run.header.options, found.trials
    trend = trend_up_to(history, entry_of(run, trials, found.verdict, suite))
    audit = audit_run(suite, run, trials, history.outlines, material)
    early = run.is_cut_short  # what it left out has not failed, and what it made is no fair sample
    scored = [trial for trial in trials if trial.outcome != "invalid" or not early]
    conditions = metrics_by(scored, lambda trial: trial.condition or "untreated")
    file = baseline_path(Path(), header.system).as_posix()
    baseline = found.evidence.baseline
    repeats = Repeats.of(run)
    warnings = [*repeats.warnings, *calls.warnings(suite, baseline), *notes.warnings(suite, audit)]
    warnings += [
        *notes.miswired(run),
        *notes.too_slow(trials, found.gates),
        *listeners.warnings(run, trials, baseline),
    ]
    of_reference = _comparison(suite, theirs, options) if (theirs := found.evidence.reference) else None
    return Report(
        verdict=found.verdict,
        tier=options.tier,
        path=options.path,
        options=options,
        problems=found.problems,
        notes=(*notes.notes(header, baseline, found.gates, audit), *notes.of_channels(run, trials, baseline)),
        warnings=(*warnings, *(trend.warnings if trend else ()), *history.warnings),
        sensitivity="" if early else sensitivity(suite, trials, found.gates, options, baseline),
        started=header.started,
        system=header.system,
        recogniser=header.recogniser,
        baseline=baseline and f"{file}, {baseline.accepted}: {baseline.reason}",
        metrics=metrics_of(scored),
        slices=metrics_by(scored, lambda trial: suite.fixtures[trial.fixture].slice),
        conditions=conditions if list(conditions) != ["untreated"] else {},
        comparison=None if early else _comparison(suite, found.evidence, options),
        clip_moves=None if early else listeners.clip_moves(run, found.evidence),
        reference=None
        if early
        else listeners.reference_result(run, found.gates, found.evidence, of_reference),
        route=None if early else route(suite, trials, baseline),
        gates=tuple(found.gates),
        findings=tuple(findings_of(found.gates)),
        audit=audit,
        trend=trend,
        waived_calls=suite.waived_calls,
        repeated_attempts=repeats.reasons.total(),
        stopped_early=early,
        not_run=suite.unavailable,
        clips=tuple(clip_result(own, found.evidence) for own in by_clip(trials).values()),
        trials=tuple(trials),
    )
