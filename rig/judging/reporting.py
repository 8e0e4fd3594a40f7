"""From an assessment to the one Report. All that it needs is read by the caller."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rig.baseline.file import baseline_path
from rig.baseline.hearing import Hearing
from rig.baseline.margins import Margin
from rig.gates.gate import Evidence
from rig.gates.hearing import overall_tolerance
from rig.gates.signal import SignalGate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import findings_of
from rig.judging import listeners, notes
from rig.judging.accepted import accepted_calls, misheard
from rig.judging.assessment import Assessment
from rig.judging.audits import Material, audit_run
from rig.judging.limits import not_covered
from rig.judging.metrics import clip_result, metrics_by, metrics_of
from rig.judging.repeats import Repeats
from rig.judging.report import Report
from rig.judging.route import route
from rig.judging.sensitivity import sensitivity
from rig.judging.trend import trend_of
from rig.options import PlanOptions
from rig.recorded_run import Run
from rig.signal.figures import SignalFigures, figures_of
from rig.store.history import History
from rig.trial import by_clip


def _comparison(
    suite: GatedSuite, evidence: Evidence, options: PlanOptions, margins: Sequence[Margin]
) -> Hearing | None:
    """A shard has too little to say."""
    if not (evidence.baseline and evidence.paired) or options.shard:
        return None
    return evidence.words.compare(overall_tolerance(suite.gates), margins)


def _signals(suite: GatedSuite, found: Assessment) -> Iterator[tuple[str, SignalFigures]]:
    """Each signal gate that was applied, with what it saw in the trials."""
    applied = {result.name for result in found.gates if result.was_applied}
    speech = {trial.clip for trial in found.trials if suite.fixtures[trial.fixture].is_speech}
    for gate in suite.gates:
        if isinstance(gate, SignalGate) and gate.name in applied and found.evidence.baseline:
            own = [trial for trial in found.trials if gate.selects(suite.fixtures[trial.fixture])]
            changes = replace(found.evidence, trials=own).in_trials(gate.tolerances)
            yield gate.name, figures_of(changes, gate.tolerances, speech)


def make_report(
    suite: GatedSuite, run: Run, found: Assessment, history: History, material: Material
) -> Report:
    """The entries of `history` are those of its trend, with its own last if it is a release."""
    header, options, trials = run.header, run.header.options, found.trials
    is_release = any(entry.id == header.id for entry in history.entries)
    trend = trend_of(history.entries, suite, compared=is_release) if history.entries else None
    audit = audit_run(suite, run, trials, history, material)
    early = run.is_cut_short  # what it left out has not failed, and what it made is no fair sample
    scored = [trial for trial in trials if trial.outcome != "invalid" or not early]
    conditions = metrics_by(scored, lambda trial: trial.condition or "untreated", found.evidence)
    file = baseline_path(Path(), header.system).as_posix()
    baseline = found.baseline
    repeats = Repeats.of(run)
    warnings = [*repeats.warnings, *notes.warnings(suite, audit)]
    warnings += [
        *notes.miswired(run),
        *listeners.warnings(run, trials, baseline),
    ]
    hears = [
        None if early else _comparison(suite, each, options, found.margins if each is found.evidence else ())
        for each in found.listeners
    ]
    whole = all(trial.outcome != "invalid" for trial in trials) and not early
    return Report(
        verdict=found.verdict,
        tier=options.tier,
        path=options.path,
        options=options,
        problems=found.problems,
        notes=(*notes.notes(header, baseline, found.gates, audit), *notes.of_channels(run, trials, baseline)),
        warnings=(*warnings, *(trend.warnings if trend else ()), *history.warnings),
        sensitivity=sensitivity(suite, trials, found.gates, options, baseline) if whole else "",
        not_covered=tuple(not_covered(suite, header, found, audit)),
        started=header.started,
        system=header.system,
        recogniser=header.recogniser,
        baseline=baseline and f"{file}, {baseline.accepted}: {baseline.reason}",
        metrics=metrics_of(scored, found.evidence),
        slices=metrics_by(scored, lambda trial: suite.fixtures[trial.fixture].slice, found.evidence),
        conditions=conditions if list(conditions) != ["untreated"] else {},
        margins=tuple(found.margins),
        comparison=hears[0],
        clip_moves=None if early else listeners.clip_moves(run, found.evidence),
        reference=None if early else listeners.second_opinion(run, found, hears[-1]),
        route=None if early else route(suite, found.evidence),
        gates=tuple(found.gates),
        findings=tuple(findings_of(found.gates)),
        signal=dict(_signals(suite, found)),
        audit=audit,
        trend=trend,
        waived_calls=suite.waived_calls,
        accepted_calls=accepted_calls(found.listeners),
        misheard=misheard(suite, found.evidence.known),
        false_blocks=suite.config.false_blocks,
        repeated_attempts=repeats.reasons.total(),
        stopped_early=early,
        not_run=suite.unavailable,
        clips=tuple(clip_result(own, found.evidence) for own in by_clip(trials).values()),
        trials=tuple(trials),
    )
