"""A report as lines for the terminal. A failure is cut to one screen, and the rest is in the report."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from rich.text import Text

from rig.gates.gate import Problem
from rig.gates.verdict import GateResult
from rig.invocation import advice, as_typed
from rig.judging.report import Report
from rig.reports import margins, wording
from rig.reports.screen import STYLES, UNWATCHED_WIDTH, diff, text
from rig.text import count, names

SMALLEST_SCREEN_ROWS = 24
SHOWN_PROBLEMS = 3  # of a gate


class _Need(IntEnum):
    """The most needed first."""

    ALWAYS = auto()
    FIRST_CLIP = auto()
    OTHER_GATES = auto()
    OTHER_CAUSES = auto()
    WARNINGS = auto()
    REASONS = auto()
    OTHER_CLIPS = auto()
    NOTES = auto()


@dataclass(frozen=True, eq=False)
class _Passage:
    """Lines that are shown together or not at all."""

    need: _Need
    lines: Sequence[Text]


def _line(need: _Need, words: str, style: str = "") -> _Passage:
    return _Passage(need, [text(line, style) for line in advice(words).splitlines() or [""]])


def _gate(gate: GateResult, problems: Sequence[Problem], columns: int, *, leads: bool) -> Iterator[_Passage]:
    title = text(f"{gate.name}{' (warning)' if gate.status == 'warn' else ''}: ", STYLES[gate.status]) + text(
        " ".join(gate.summary.split())
    )
    if not leads:
        title.truncate(columns, overflow="ellipsis")
    yield _Passage(_Need.ALWAYS if leads else _Need.OTHER_GATES, [title])
    yield _line(_Need.REASONS if leads else _Need.NOTES, f"  {gate.why}", "dim")
    for at, problem in enumerate(problems[: SHOWN_PROBLEMS if leads else 1]):
        words = [text("    ") + diff(problem.diff)] if problem.diff else []
        need = _Need.FIRST_CLIP if leads and not at else _Need.OTHER_CLIPS
        yield _Passage(need, [text(f"  {problem.clip}: {problem.detail}"), *words])
    if leads and len(problems) > SHOWN_PROBLEMS:
        yield _line(
            _Need.REASONS, f"  In {count(len(problems), 'clip')}: {names([p.clip for p in problems], 3)}"
        )


def _passages(report: Report, columns: int) -> Iterator[_Passage]:
    failures, failed = list(wording.failures(report, "fail", "warn")), report.verdict == "fail"
    if failed:
        yield _line(_Need.WARNINGS, wording.what_ran(report), "dim")
        yield _line(_Need.ALWAYS, f"{wording.sentence(report)}.", STYLES["fail"])
        has_failed = any(gate.margins and gate.status == "fail" for gate in report.gates)
        for margin in report.margins[:1]:
            yield _line(_Need.FIRST_CLIP if has_failed else _Need.OTHER_CAUSES, margins.sentence(margin))
    if on_purpose := report.options.fault_note:
        yield _line(_Need.ALWAYS, on_purpose, "bold yellow")
    for at, each in enumerate(report.findings):
        need = _Need.OTHER_CAUSES if at else _Need.ALWAYS
        yield _line(need, f"{wording.lead_of(report, each)}: {each.detail}", "bold")
    yield from (_line(_Need.OTHER_CAUSES, line) for line in wording.on_recognisers(report))
    if report.route and report.route.to != "none":
        yield _line(_Need.REASONS, report.route.detail)
    if failures:
        yield _line(_Need.ALWAYS, "")
        for at, (gate, problems, _) in enumerate(failures):
            yield from _gate(gate, problems, columns, leads=not (at and failed))
        if unmeasured := [g.name for g in report.gates if g.status == "unmeasured" and g.severity == "block"]:
            yield _line(_Need.FIRST_CLIP, f"Gates that could not be measured: {names(unmeasured)}", "yellow")
        yield _line(_Need.ALWAYS, "")
    if waived := wording.waived(report):
        yield _line(_Need.NOTES, waived)
    yield from (_line(_Need.WARNINGS, f"Warning: {warning}", "yellow") for warning in report.warnings)
    notes = ("" if failed else report.sensitivity, *wording.other_notes(report))
    yield from (_line(_Need.NOTES, note, "dim") for note in notes if note)
    if report.not_covered:
        yield _line(_Need.NOTES, "This pass does not cover:", "bold")
        yield from (_line(_Need.NOTES, f"  {each}") for each in report.not_covered)
    yield from (_line(_Need.FIRST_CLIP, problem, "yellow") for problem in report.problems)
    if command := failures and failures[0][0].reproduce:
        yield _Passage(_Need.ALWAYS, [text(f"Reproduce: {as_typed(command)}")])
    if report.verdict == "pass":
        if misheard := wording.misheard(report):
            yield _line(_Need.ALWAYS, misheard, "yellow")
        yield from (_line(_Need.ALWAYS, margins.sentence(each), "bold") for each in report.margins[:1])
        yield _line(_Need.ALWAYS, f"{wording.sentence(report)}.", "bold")


def lines_of(report: Report, last_line: Text) -> list[Text]:
    """A log counts as a screen too, since its reader also starts from the end."""
    columns, rows = shutil.get_terminal_size((UNWATCHED_WIDTH, SMALLEST_SCREEN_ROWS))
    passages = list(_passages(report, columns))
    if report.verdict != "fail":
        return [*(line for passage in passages for line in passage.lines), last_line]

    def height(lines: Sequence[Text]) -> int:
        return sum(max(-(-line.cell_len // columns), 1) for line in lines)

    ending, shown = [text("The report has the rest.", "dim"), last_line], set()
    room = max(rows, SMALLEST_SCREEN_ROWS) - height(ending) - 1  # the shell's prompt takes one
    for passage in sorted(passages, key=lambda each: each.need):
        if passage.need == _Need.ALWAYS or height(passage.lines) <= room:
            shown.add(passage)
            room -= height(passage.lines)
        elif passage.need == _Need.OTHER_GATES:  # a clip must not stand under another gate's name
            break
    return [*(line for passage in passages if passage in shown for line in passage.lines), *ending]
