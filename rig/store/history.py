"""The history: one line for each run, shared by any number of writers."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from rig.options import Purpose
from rig.records import System
from rig.schema import Record
from rig.suite.suite import Suite, state_dir
from rig.text import count


class Tally(Record):
    passed: int
    runs: int
    stimulus: str
    reference_hash: str
    max_wer: float
    hearing: float | None = None
    help_hearing: float | None = None
    entity_hearing: tuple[float, ...] = ()


class HistoryEntry(Record):
    format: Literal[1] = 1
    id: str
    date: datetime
    system: System
    tier: str
    purpose: Purpose
    fault: str | None
    recogniser: str
    normaliser_version: int
    signal_version: int
    hearing_version: int = 0
    verdict: str
    decision: str | None
    samples: tuple[str, ...]  # the start of each fixture's hash
    clips: dict[str, Tally]
    signal: dict[str, float]  # the median of each measure over the run's trials


@dataclass(frozen=True)
class History:
    entries: list[HistoryEntry]  # by date
    warnings: list[str]


def history_path(suite: Suite) -> Path:
    if named := os.environ.get("RIG_HISTORY"):
        return Path(named)
    if suite.config.history:
        return suite.root / Path(suite.config.history).expanduser()
    return state_dir(suite.root) / "history.jsonl"


def append(path: Path, entry: HistoryEntry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")), path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        torn = file.read(1) not in (b"", b"\n")  # by a writer that was killed
        file.write(b"\n" * torn + entry.model_dump_json().encode() + b"\n")


def read_history(suite: Suite) -> History:
    """A history that cannot be read is empty, and changes no verdict."""
    by_id, unreadable = {}, 0  # a resumed run counts once, as it last stood
    try:
        path = history_path(suite)
        lines = path.read_bytes().splitlines() if path.exists() else []
    except OSError as error:
        return _out_of_reach(error)
    for line in lines:
        try:
            entry = HistoryEntry.model_validate_json(line)
            by_id[entry.id] = entry
        except ValidationError:
            unreadable += bool(line.strip())
    warnings = [f"{path} has {count(unreadable, 'unreadable line')}."] if unreadable else []
    return History(sorted(by_id.values(), key=lambda entry: entry.date), warnings)


def add_to_history(suite: Suite, entry: HistoryEntry) -> History:
    """Returns the history with the entry in it."""
    try:
        append(history_path(suite), entry)
    except OSError as error:
        return _out_of_reach(error)
    return read_history(suite)


def _out_of_reach(error: OSError) -> History:
    return History([], [f"This run is not in the history: {error.filename}: {error.strerror}."])
