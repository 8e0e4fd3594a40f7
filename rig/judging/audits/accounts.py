"""The audits that only count: what was left out, how often the set has run, and its expected answers."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from rig.gates.suite import GatedSuite
from rig.judging.report import Audit
from rig.privacy.quotes import without_quote
from rig.recorded_run import Run
from rig.runs.plan import why_left_out
from rig.store.history_entry import Head
from rig.text import count, names
from rig.trial import Trial


def skipped(suite: GatedSuite, run: Run, trials: Sequence[Trial]) -> Audit:
    """Clean when all that is left out was left out on request."""
    options, fixtures = run.header.options, suite.fixtures
    planned = {key.fixture for key in run.header.plan if not key.rung}
    # The device may have repeated words whose withdrawal is not finished.
    invalid = {t.fixture: without_quote(t.reasons[0]) for t in trials if t.outcome == "invalid"}
    reasons, unasked = defaultdict(list), False
    for name, fixture in fixtures.items():
        if name in invalid:
            reasons[f"a trial is invalid: {invalid[name]}"].append(name)
        elif name not in planned:
            reason = why_left_out(fixture, suite, options) or (options.shard and "in another shard")
            reasons[reason or "not in the suite or tier when the run was planned"].append(name)
            unasked |= not reason or reason == fixture.unavailable
    left_out = [fixtures[name] for group in reasons.values() for name in group]
    by_count = len(left_out) / len(fixtures)
    by_duration = sum(f.duration_s for f in left_out) / sum(f.duration_s for f in fixtures.values())
    scored = len(fixtures) - len(left_out)
    summary = f"{count(len(fixtures), 'fixture')} in the suite, {len(planned)} planned, {scored} scored."
    if left_out:
        why = "; ".join(f"{len(group)}: {reason}" for reason, group in reasons.items())
        summary += f" Left out: {by_count:.0%} by count, {by_duration:.0%} by duration ({why})."
    details = {
        "in_suite": len(fixtures),
        "planned": len(planned),
        "scored": scored,
        "share_by_count": by_count,
        "share_by_duration": by_duration,
        "reasons": dict(reasons),
    }
    return Audit(status="found" if invalid or unasked else "clean", summary=summary, details=details)


def evaluation_count(suite: GatedSuite, history: Sequence[Head]) -> Audit:
    """Any run that played one of these fixtures is a use, so adding or renaming one does not start afresh."""
    samples = {fixture.sha256[:8] for fixture in suite.fixtures.values()}
    uses = [entry for entry in history if not samples.isdisjoint(entry.samples)]
    settings = suite.config.audit
    budget = settings.budget if settings.locked else None
    details: dict[str, object] = {"runs": len(uses), "locked": settings.locked, "budget": budget}
    summary = f"This set has been run {count(len(uses), 'time')}"
    if budget is None:
        summary += ". It is not locked, so it has no budget."
        return Audit(status="not checked", summary=summary, details=details)
    details["decisions"] = [f"{entry.date:%Y-%m-%d}: {entry.decision}" for entry in uses if entry.decision]
    if len(uses) < budget:
        return Audit(status="clean", summary=f"{summary}, of a budget of {budget}.", details=details)
    summary += f": its budget of {budget} is spent. Choices now fit this set, so record a fresh one."
    return Audit(status="found", summary=summary, details=details)


def answer_hash(suite: GatedSuite, run: Run) -> Audit:
    """Joined on the fixture's id, one row for each."""
    then = {(key.fixture, analysis.answer_hash) for key, analysis in run.analyses.items()}
    if not then:
        return Audit(status="not checked", summary="Nothing was transcribed.")
    now = {(name, suite.fixtures[name].answer_hash) for name, _ in then if name in suite.fixtures}
    changed = sorted({name for name, _ in then - now})
    hashes = [hashlib.sha256(repr(sorted(rows)).encode()).hexdigest()[:16] for rows in (then, now)]
    details = {"when_transcribed": hashes[0], "when_scored": hashes[1], "changed": changed}
    summary = f"{count(len(now), 'expected answer')} unchanged since transcription."
    if changed:
        summary = f"Expected answers changed after transcription: {names(changed)}. The run is invalid."
    return Audit(status="found" if changed else "clean", summary=summary, details=details)
