"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from rig.errors import RigError
from rig.files import read_text

MAX_BYTES = 64 << 20
MAX_ROWS = 200_000
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # has each known column of the header
    problem: str | None


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> list[Row]:
    """The rows under the first line that names every required column, whatever separates them."""
    text, known = read_text(path, MAX_BYTES), [*required, *optional]

    def column(cell: str) -> str:
        name = re.sub(r"[\s-]+", "_", cell.strip().lower())
        return (aliases or {}).get(name, name)

    nearest: list[str] = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            for cells in islice(reader, _TITLE_ROWS):
                header = [column(cell) for cell in cells]
                if set(required) <= set(header):
                    _check_header(f"{path}:{reader.line_num}", header, known)
                    numbered = ((reader.line_num, cells) for cells in reader)
                    rows = [
                        _row(line, cells, header, known, separator)
                        for line, cells in islice(numbered, MAX_ROWS + 1)
                        if any(map(str.strip, cells)) and list(map(column, cells)) != header
                    ]
                    if next(reader, None) is not None:
                        raise RigError(f"{path} has over {MAX_ROWS:,} rows. Split it.")
                    if not rows:
                        raise RigError(f"{path} has a header and no rows.")
                    return rows
                nearest = max(nearest, header, key=lambda names: len(set(names) & set(required)))
        except csv.Error as error:
            raise RigError(
                f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed."
            ) from None
    missing = ", ".join(name for name in required if name not in nearest)
    raise RigError(f"{path} has no column {missing}. Its header needs {', '.join(required)}.")


def _check_header(where: str, header: list[str], known: list[str]) -> None:
    for name in header:
        if name in known and header.count(name) > 1:
            raise RigError(f'{where}: the column "{name}" is there twice.')
        # Other columns are ignored, so a misspelt one would lose its content in silence.
        absent = [wanted for wanted in known if wanted not in header]
        near = get_close_matches(name, absent, n=1, cutoff=0.8)
        near += [wanted for wanted in absent if len(name) > 3 and wanted.startswith(name.removesuffix("y"))]
        if name not in known and near:
            raise RigError(f'{where}: the column "{name}" is not known. Did you mean "{near[0]}"?')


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
        raise RigError("\n".join([*lines, outcome]))
