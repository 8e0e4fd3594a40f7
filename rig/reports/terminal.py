"""A report, a trend and the audits on the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.gates.gate import Problem
from rig.gates.registry import traits_of
from rig.gates.verdict import EXIT_CODES, UNDECIDED, GateResult, Verdict
from rig.judging.report import Audit, Report, Trend
from rig.reports.files import add_to_step_summary
from rig.reports.privacy import hides_restricted, redacted
from rig.reports.screen import STYLES, diff, say, say_each, status, table, text, warn
from rig.reports.wording import (
    failures,
    figures,
    headline,
    lead_of,
    on_recognisers,
    passes,
    percent,
    score,
    what_ran,
)
from rig.text import count, names


def show_report(report: Report, folder: Path | None, *, show_restricted: bool) -> None:
    report = redacted(report) if hides_restricted(show_restricted) else report
    if report.trials:
        say("")
        say(what_ran(report), "bold")
        if report.metrics.trials:
            table(*figures(report), numbers=range(1, 4 if report.metrics.asr_ifr is None else 8))
        say("")
        decided = [gate for gate in report.gates if gate.summary != UNDECIDED]
        table(("", "", ""), ((status(gate.status), gate.name, gate.summary) for gate in decided))
        if undecided := len(report.gates) - len(decided):
            say(f"{count(undecided, 'other gate')} had not decided.", "dim")
        _remarks(report)
    for failure in failures(report, "fail", "warn"):
        _failure(*failure)
    say("")
    say_each((f"{lead_of(report, each)}: {each.detail}" for each in report.findings), "bold")
    if report.route and report.route.to != "none":
        say(report.route.detail)
    say_each(on_recognisers(report))
    say_each(report.problems, "yellow")
    where = f"  Report: {folder / 'report.html'}" if folder else ""
    say(text(headline(report), f"bold {STYLES[report.verdict]}") + text(f" (exit {report.exit_code}){where}"))
    if folder:
        add_to_step_summary(folder)


def _remarks(report: Report) -> None:
    say("")
    if waived := [clip.clip + passes(report, clip) for clip in report.clips if clip.waiver]:
        say(f"Waived: {', '.join(waived)}")
    warn(report.warnings)
    say_each(filter(None, (report.sensitivity, *report.notes)), "dim")


def _failure(gate: GateResult, problems: Sequence[Problem], repeated: Sequence[str]) -> None:
    say("")
    say(text(f"{gate.name}: ", STYLES[gate.status]) + text(gate.why))
    most = traits_of(gate.kind).shown_problems
    for problem in problems[:most]:
        say(f"  {problem.clip}: {problem.detail}")
        if problem.diff:
            say(text("    ") + diff(problem.diff))
    if rest := [problem.clip for problem in problems[most:]]:
        say(f"  and {count(len(rest), 'more clip')}: {names(rest)}")
    if repeated:
        say(f"  As above: {names(repeated, 3)}")
    say(f"  Reproduce: {gate.reproduce}")


def show_trends(trends: Sequence[Trend], warnings: Sequence[str]) -> None:
    for trend in trends:
        _show_trend(trend)
        say("")
    warn(warnings)


def _show_trend(trend: Trend) -> None:
    say(trend.title, "bold")
    rows = (
        (
            f"{release.date:%Y-%m-%d}",
            release.firmware,
            release.runs,
            release.clips,
            percent(release.passed / release.trials),
            score(release.hearing),
            score(release.help_hearing),
            "-" if release.level_db is None else f"{release.level_db:+.1f} dB",
            status(release.verdict),
            release.decision or "",
        )
        for release in trend.releases
    )
    table(
        (
            "date",
            "firmware",
            "runs",
            "clips",
            "passed",
            "hearing",
            "weakest call",
            "level",
            "verdict",
            "decision",
        ),
        rows,
        range(2, 8),
    )
    warn(trend.warnings)


def show_audit(audits: Mapping[str, Audit]) -> None:
    table(("", "", ""), ((status(audit.status), name, audit.summary) for name, audit in audits.items()))
    details = audits["distribution"].details
    rows = [
        [f"{name}: {side}", *(f"{value:.1f}" for value in values.values())]
        for name in ("snr_db", "duration_s", "rate_hz")
        for side, values in details.get(name, {}).items()
        if values
    ]
    if rows:
        say("")
        table(("percentile", "10", "25", "50", "75", "90"), rows, numbers=range(1, 6))


def show_conclusion(
    reasons: Sequence[str], verdict: Verdict, words: str, *, digest: str = "", after: str = ""
) -> int:
    """For a qualification or a soak, which has a verdict of its own. Returns the exit code."""
    say_each(reasons, "yellow")
    if digest:
        say(f"Digest: sha256:{digest}")
    say(f"{words} (exit {EXIT_CODES[verdict]}){after}", "bold")
    return EXIT_CODES[verdict]
