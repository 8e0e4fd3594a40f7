"""A report and the audits on the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.gates.verdict import EXIT_CODES, Verdict
from rig.invocation import from_here
from rig.judging.report import Audit, Report
from rig.privacy.redaction import private_fixtures, redacted
from rig.privacy.text import terminal_is_private
from rig.reports import margins, wording
from rig.reports.brief import lines_of
from rig.reports.files import add_to_step_summary
from rig.reports.screen import STYLES, say, say_each, status, table, text
from rig.store.directory import PRIVATE_REPORT


def show_report(report: Report, folder: Path | None, *, show_restricted: bool) -> None:
    private = terminal_is_private(show_restricted)
    page = PRIVATE_REPORT if private_fixtures(report) and terminal_is_private() else None
    report = report if private else redacted(report)
    where = f"  Report: {from_here(folder / 'report.html')}" if folder else ""
    where += f", or {page} with the restricted voices" if folder and page else ""
    verdict = text(wording.headline(report), f"bold {STYLES[report.verdict]}")
    last_line = verdict + text(f" (exit {report.exit_code}){where}")
    say("")
    if report.verdict != "fail" and wording.groups(report):
        _tables(report)
    for line in lines_of(report, last_line):
        say(line)
    if folder:
        add_to_step_summary(folder)


def _tables(report: Report) -> None:
    say(wording.what_ran(report), "bold")
    header, rows = wording.figures(report)
    table(header, rows, numbers=range(1, len(header) - bool(report.comparison)))
    say(wording.key_to_rates(report), "dim")
    say_each(filter(None, [wording.of_calls(report)]))
    say("")
    if report.margins:
        table(margins.COLUMNS, map(margins.row, report.margins), numbers=range(1, len(margins.COLUMNS)))
        say_each([*margins.without_a_number(report.margins), *margins.worst_served(report.margins[0])])
        say(margins.basis(report), "dim")
        say("")
    gates, undecided = wording.decided(report)
    table(("", "", ""), ((status(wording.standing(report, gate)), gate.name, gate.summary) for gate in gates))
    say_each(filter(None, [undecided]), "dim")
    say("")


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
