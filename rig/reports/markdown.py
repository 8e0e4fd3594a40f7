"""report.md, sized for a pull-request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rig.errors import printable
from rig.gates.gate import Problem
from rig.gates.verdict import GateResult
from rig.judging.report import Report
from rig.reports import margins, wording
from rig.reports.wording import failures, figures, on_recognisers, passes, slide, what_ran
from rig.text import count, names

MAX_CHARACTERS = 60_000  # GitHub refuses a comment over 65,536
SHOWN_PROBLEMS = 8
_LONGEST = 600
_MARKS = {
    "pass": "✅",
    "warn": "⚠️",
    "fail": "❌",
    "skipped": "⏭️",
    "unmeasured": "❔",
    "could_not_measure": "❔",
}


def _one_line(content: object) -> str:
    line = " ".join(printable(str(content)).split())
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "…"


def text(content: object) -> str:
    """GitHub makes mentions and links even of escaped text, so an invisible joiner breaks those up."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", _one_line(content))
    return re.sub(r"(?i)(@|\\#|:(?=//)|www(?=\.))", "\\1\u2060", escaped)


def code(content: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", content)), default=0))
    return f"{fence} {_one_line(content)} {fence}"


def prose(message: str) -> str:
    """One of the rig's own messages, whose commands stand in backticks."""
    parts = wording.COMMAND.split(message)
    return " ".join(code(part) if at % 2 else text(part) for at, part in enumerate(parts) if part.strip())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _failure(gate: GateResult, problems: Sequence[Problem], repeated: Sequence[str]) -> Iterator[str]:
    yield f"### {_MARKS[gate.status]} {text(wording.meaning(gate))}"
    yield f"Gate {code(gate.name)}: {prose(gate.summary)}<br>Why it matters: {text(gate.why)}"
    lines = [
        f"- {code(problem.clip)}: {text(problem.detail)}"
        + (f"<br>{code(problem.diff)}" if problem.diff else "")
        for problem in problems[:SHOWN_PROBLEMS]
    ]
    more = len(problems) - SHOWN_PROBLEMS
    yield "\n".join(lines + [f"- and {count(more, 'more clip')}"] * (more > 0))
    yield f"As above: {text(names(repeated, 3))}" if repeated else ""
    yield gate.reproduce and f"Reproduce, in the suite's directory: {code(gate.reproduce)}"


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {_MARKS[report.verdict]} {wording.HEADLINES[report.verdict]}: {text(wording.sentence(report))}"
    yield from (f"**{text(said)}**" for said in (wording.caveats(report), report.options.fault_note) if said)
    yield from (f"**{text(margins.sentence(each))}**" for each in report.margins[:1])
    yield text(wording.misheard(report)) if report.verdict == "pass" else ""
    yield f"Ran: {text(what_ran(report))}"
    yield from (f"**Not measured:** {prose(line)}" for line in "\n".join(report.problems).splitlines())
    if report.not_covered:
        yield "**This pass does not cover:**"
        yield "\n".join(f"- {prose(each)}" for each in report.not_covered)
    yield from (f"**{text(wording.lead_of(report, each))}**: {text(each.detail)}" for each in report.findings)
    if report.route and report.route.to != "none":
        yield text(report.route.detail)
    yield from map(text, on_recognisers(report))
    yield from (f"**Warning:** {text(wording.warning_of(g))}" for g in report.gates if g.status == "warn")
    for failure in failures(report, "fail"):
        yield from _failure(*failure)
    if not report.trials:
        yield from map(text, report.notes)
        return
    if report.margins:
        yield _table(margins.COLUMNS, (list(map(text, margins.row(each))) for each in report.margins))
        yield from map(
            text, [*margins.without_a_number(report.margins), *margins.worst_served(report.margins[0])]
        )
        yield text(margins.basis(report))
    gates, undecided = wording.decided(report)
    rows = (
        (f"{_MARKS[g.status]} {wording.standing(report, g)}", text(g.name), text(g.summary)) for g in gates
    )
    yield _table(("", "Gate", "Result"), rows)
    yield undecided
    header, groups = figures(report)
    yield _table(header, (list(map(text, row)) for row in groups)) if groups else ""
    yield wording.key_to_rates(report) if groups else ""
    yield wording.of_calls(report)
    falling = report.comparison.falling if report.comparison else []
    yield from (f"**Sliding:** {text(slide(each))}" for each in falling[:SHOWN_PROBLEMS])
    yield from (f"**Warning:** {prose(warning)}" for warning in report.warnings)
    for clip in report.clips:
        if clip.waiver:
            yield f"Waived: {code(clip.clip)}{passes(report, clip)}. {text(clip.waiver)}"
    yield "\n".join(f"- {prose(note)}" for note in (report.sensitivity, *wording.other_notes(report)) if note)


def render_markdown(report: Report) -> str:
    page = ""
    for block in filter(None, _blocks(report)):
        if len(page) + len(block) > MAX_CHARACTERS:
            return page + "The rest is in report.html.\n"
        page += block + "\n\n"
    return page
