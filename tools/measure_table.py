"""Write the tables of measures in docs/signal.md from their declarations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from rig.signal.measures import GATED, MEASURES, Measure

PAGE = Path(__file__).parents[1] / "docs" / "signal.md"
_GATED_HEADER = "| Measure | Unit | Tolerance | What it is |\n|---|---|---|---|\n"
_OTHERS_HEADER = "| Not gated | What it is |\n|---|---|\n"


def _name(measure: Measure) -> str:
    return f"`{measure.name}`{'*' if measure.needs_match else ''}"


def _gated_rows() -> Iterator[str]:
    for measure in GATED.values():
        tolerance = f"{'±' if measure.either_way else ''}{measure.tolerance:g}"
        yield f"| {_name(measure)} | {measure.unit} | {tolerance} | {measure.meaning} |\n"


def _other_rows() -> Iterator[str]:
    """Measures that say the same thing, each of another defect, share a row."""
    by_meaning = defaultdict(list)
    for measure in MEASURES:
        if measure.name not in GATED:
            meaning = re.sub(r"`\w+_(ms|percent|count)`", "that defect", measure.meaning)
            by_meaning[meaning].append(_name(measure))
    return (f"| {', '.join(names)} | {meaning} |\n" for meaning, names in by_meaning.items())


def _with_rows(page: str, header: str, rows: Iterable[str]) -> str:
    before, rest = page.split(header)
    return before + header + "".join(rows) + "\n" + rest.partition("\n\n")[2]


def with_table(page: str) -> str:
    return _with_rows(_with_rows(page, _GATED_HEADER, _gated_rows()), _OTHERS_HEADER, _other_rows())


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8")), "utf-8")
