"""What `rig score` found, on the terminal."""

from collections.abc import Sequence
from typing import Any

from rig.reports.screen import diff, say, table
from rig.reports.wording import percent
from rig.scoring.pairs import ScoredRow

_SHOWN_ROWS = 20


def show_pairs(rows: Sequence[ScoredRow], summary: dict[str, Any]) -> None:
    wrong = [row for row in rows if row.alignment.errors or row.help_heard is False or row.entities_missing]
    wrong.sort(key=lambda each: (each.help_heard is not False, not each.entities_missing))
    for each in wrong[:_SHOWN_ROWS]:
        lost = ("the help phrase",) * (each.help_heard is False) + each.entities_missing
        say(diff(f"{each.id}: {each.alignment.diff()}" + (f"  (lost {', '.join(lost)})" if lost else "")))
    if len(wrong) > _SHOWN_ROWS:
        say(f"and {len(wrong) - _SHOWN_ROWS:,} more rows with errors; --json lists all")
    rates = {"wer": "WER", "mean_wer": "mean WER"}
    if "asr_ifr" in summary:
        rates |= {"asr_ifr": "ASR-IFR", "text_control_accuracy": "control", "ceer": "CEER", "cier": "CIER"}

    def cells(name: str, totals: dict[str, Any]) -> list[str]:
        counts = f"{totals['errors']:,}", f"{totals['words']:,}"
        return [name, *counts, *(percent(totals[rate]) for rate in rates)]

    groups = [*(item for item in summary.get("conditions", {}).items() if item[0]), ("all", summary)]
    table(("", "errors", "words", *rates.values()), (cells(*each) for each in groups), range(1, 9))
