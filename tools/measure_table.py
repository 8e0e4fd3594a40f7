"""Write the table of measures in docs/signal.md from their declarations."""

from pathlib import Path

from rig.signal.measures import MEASURES, Measure

PAGE = Path(__file__).parents[1] / "docs" / "signal.md"
_HEADER = "| Measure | Unit | Tolerance | What it is |\n|---|---|---|---|\n"


def _row(measure: Measure) -> str:
    sign = "±" if measure.either_way else ""
    tolerance = "" if measure.tolerance is None else f"{sign}{measure.tolerance:g}"
    name = f"`{measure.name}`{' *' if measure.needs_match else ''}"
    return f"| {name} | {measure.unit} | {tolerance} | {measure.meaning} |\n"


def with_table(page: str) -> str:
    before, rest = page.split(_HEADER)
    gated_first = sorted(MEASURES, key=lambda measure: measure.tolerance is None)
    return before + _HEADER + "".join(map(_row, gated_first)) + "\n" + rest.partition("\n\n")[2]


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8")), "utf-8")
