"""Writing to the terminal. Whatever users, devices and models wrote is shown as text, never obeyed."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from rig.errors import printable
from rig.runs.job import Progress

_LINE_EVERY_S = 15
UNWATCHED_WIDTH = 160
STYLES = {
    "pass": "green", "clean": "green", "kept": "green", "lost": "bold red", "not tried": "dim",
    "warn": "yellow", "found": "yellow", "fail": "bold red",
    "unmeasured": "bold yellow", "could_not_measure": "bold yellow", "not checked": "dim", "skipped": "dim",
    "better": "green", "worse": "bold red", "mixed": "bold red", "cannot_tell": "yellow",
}  # fmt: skip


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has stopped, such as `head`, must not turn the verdict into exit 1."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


def console() -> Console:
    return _Console(highlight=False, width=None if sys.stdout.isatty() else UNWATCHED_WIDTH)


def text(content: object, style: str = "") -> Text:
    return Text(printable(str(content)), style)


def status(word: str) -> Text:
    return Text(word, STYLES.get(word, ""))


def say(content: object, style: str = "") -> None:
    """Left for the terminal to wrap, so that a path or a command can be copied whole."""
    console().print(content if isinstance(content, Text) else text(content, style), soft_wrap=True)


def say_each(lines: Iterable[str], style: str = "", before: str = "") -> None:
    for line in lines:
        say(before + line, style)


def say_list(title: str, lines: Iterable[str]) -> None:
    say(title, "bold")
    say_each(lines, before="  ")


def warn(warnings: Iterable[str], *, stderr: bool = False) -> None:
    """`stderr` is for a command whose output may be JSON."""
    out = _Console(stderr=True, highlight=False) if stderr else console()
    for warning in warnings:
        out.print(text(f"Warning: {warning}", "yellow"), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], numbers: range = range(0)) -> None:
    """The columns in `numbers` are set to the right."""
    out = console()
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(header))
    for index, title in enumerate(header):
        grid.add_column(title, justify="right" if index in numbers else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    for rendered in out.render_lines(Padding(grid, (0, 0), expand=False), pad=False):
        joined = Text.assemble(*((segment.text, segment.style or "") for segment in rendered))
        joined.rstrip()
        out.print(joined, soft_wrap=True)


def diff(words: str) -> Text:
    marked = text(words)
    marked.highlight_regex(re.compile(r"\[-.*?-\]"), "red")
    marked.highlight_regex(re.compile(r"\{\+.*?\+\}"), "green")
    return marked


class Screen(Progress):
    """A bar where someone is watching, and plain lines in CI. Standard output is left to the result."""

    def __init__(self) -> None:
        self._console = _Console(stderr=True, highlight=False)
        self._bar: Bar | None = None
        self._total = self._done = 0
        self._said_at = 0.0
        self._lock = threading.Lock()

    def say(self, line: str) -> None:
        self._console.print(text(line), soft_wrap=True)

    def start(self, total: int, done: int) -> None:
        self._total, self._done, self._said_at = total, done, time.monotonic()
        if sys.stderr.isatty() and not os.environ.get("CI"):
            columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(compact=True)
            self._bar = Bar(*columns, console=self._console, transient=True, refresh_per_second=4)
            self._bar.add_task("", total=total, completed=done)
            self._bar.start()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            if self._bar:
                self._bar.advance(self._bar.task_ids[0])
            elif time.monotonic() > self._said_at + _LINE_EVERY_S:
                self._said_at = time.monotonic()
                self.say(f"{self._done} of {self._total} done")

    def finish(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
