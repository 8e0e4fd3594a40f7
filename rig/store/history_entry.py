"""One line of the history."""

from datetime import datetime
from typing import Literal

from rig.options import Purpose
from rig.records import System
from rig.schema import AnswerHash, Record


class Tally(Record):
    passed: int
    runs: int
    stimulus: str
    answer_hash: AnswerHash
    max_wer: float
    hearing: float | None = None
    help_hearing: float | None = None
    entity_hearing: tuple[float, ...] = ()


class Head(Record):
    """What says which run a line is of. The rest, which is mostly its clips, is twenty times as long."""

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


class HistoryEntry(Head):
    clips: dict[str, Tally]
    signal: dict[str, float]  # the median of each measure over the run's trials
