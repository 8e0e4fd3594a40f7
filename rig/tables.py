"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from rapidfuzz import fuzz, process

from rig.errors import RigError
from rig.files import read_text, refuse_git_leftovers

MAX_BYTES = 64 << 20
MAX_ROWS = 200_000
_TITLE_ROWS = 20
_ALIKE_PERCENT = 80  # a wrong letter in five
_SHORTEST_START = 4  # letters of a name that stand for it, as "help" does for help_phrase


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # has each known column of the header
    problem: str | None


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    lookalikes: Mapping[str, str] = field(default_factory=dict)  # a pattern for other words that may mean it
    only_with: Mapping[str, str] = field(default_factory=dict)  # without that other column, it is not used
    incidental: Sequence[str] = ()  # optional too, and no harm comes of missing one, so none is guessed at

    def name_of(self, cell: str) -> str:
        name = re.sub(r"[\s-]+", "_", cell.strip().lower())
        return self.aliases.get(name, name)

    def known_in(self, header: Sequence[str]) -> list[str]:
        every = (*self.required, *self.optional, *self.incidental)
        return [name for name in every if name not in self.only_with or self.only_with[name] in header]

    def resembling(self, name: str, absent: Sequence[str]) -> str | None:
        """The one that it misspells or cuts short, or else has other words for."""
        bare = self.name_of(re.sub(r"\(.*?\)|\[.*?\]|[?*:]", " ", name).strip("_ "))
        length = None if "_" in bare else max(len(bare), _SHORTEST_START)  # one word may be a name's start
        starts = {each: each[:length] for each in absent}
        if near := process.extractOne(bare, starts, scorer=fuzz.ratio, score_cutoff=_ALIKE_PERCENT):
            return near[2]
        return next(
            (each for each, words in self.lookalikes.items() if each in absent and re.search(words, bare)),
            None,
        )


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    warnings: list[str]


def read_table(path: Path, columns: Columns) -> Table:
    """The rows under the first line that names every required column, whatever separates them."""
    text, required = read_text(path, MAX_BYTES), set(columns.required)
    refuse_git_leftovers(path, text.encode())
    csv.field_size_limit(MAX_BYTES)
    nearest: list[str] = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            for titles in islice(reader, _TITLE_ROWS):
                header = list(map(columns.name_of, titles))
                if required <= set(header):
                    known = columns.known_in(header)
                    unused = _unused(f"{path}:{reader.line_num}", titles, columns)
                    filled = (cells for cells in reader if any(map(str.strip, cells)))
                    body = (cells for cells in filled if list(map(columns.name_of, cells)) != header)
                    rows = [
                        _row(reader.line_num, cells, header, known, separator)
                        for cells in islice(body, MAX_ROWS + 1)
                    ]
                    if len(rows) > MAX_ROWS:
                        raise RigError(f"{path} has over {MAX_ROWS:,} rows. Split it.")
                    if not rows:
                        raise RigError(f"{path} has a header and no rows.")
                    return Table(
                        rows, [f"These columns were not used: {', '.join(unused)}."] if unused else []
                    )
                nearest = max(nearest, header, key=lambda names: len(set(names) & required))
        except csv.Error as error:
            raise RigError(
                f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed."
            ) from None
    missing = ", ".join(name for name in columns.required if name not in nearest)
    raise RigError(f"{path} has no column {missing}. Its header needs {', '.join(columns.required)}.")


def _unused(where: str, titles: Sequence[str], columns: Columns) -> list[str]:
    """Refuses one that looks like a column that is wanted, since what it says would be lost."""
    header = list(map(columns.name_of, titles))
    known = columns.known_in(header)
    if twice := next((name for name in known if header.count(name) > 1), None):
        raise RigError(f'{where}: the column "{twice}" is there twice.')
    absent = [name for name in known if name not in (*header, *columns.incidental)]
    unused = {
        f'"{title.strip()}"': name
        for title, name in zip(titles, header, strict=True)
        if name not in ("", *known)
    }
    near = {title: meant for title, name in unused.items() if (meant := columns.resembling(name, absent))}
    if near:
        lines = (
            f'{where}: the column {title} is not known. Did you mean "{meant}"?'
            for title, meant in near.items()
        )
        raise RigError("\n".join([*lines, "Give each that name, or one unlike it if it is something else."]))
    return list(unused)


def _row(line: int, cells: list[str], header: list[str], known: list[str], separator: str) -> Row:
    named = max(index for index, name in enumerate(header) if name) + 1
    problem = None
    if any(map(str.strip, cells[named:])):
        problem = f'it has more cells than the header. Put quotes around text that holds "{separator}".'
    elif len(cells) == 1 < named:
        problem = f'it has one cell, and no "{separator}".'
    elif any("\n" in cell and cell.count(separator) >= named - 1 for cell in cells):
        problem = "a quote is not closed, so one cell has swallowed the rows below."
    padded = [*cells, *[""] * len(header)]
    own = {name: cell.strip() for name, cell in zip(header, padded, strict=False) if name in known}
    return Row(line, own, problem)


def split_cell(cell: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell.split("|") if part.strip())


def refuse_rows(path: Path, problems: Sequence[tuple[int, str]], outcome: str) -> None:
    if problems:
        lines = [f"{path}:{line}: {problem}" for line, problem in sorted(problems)]
        raise RigError("\n".join([*lines, outcome]), lines=sorted(line for line, _ in problems))
