"""One line of the history."""

from datetime import datetime

from pydantic import Field

from rig.migration import VersionedCounts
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


class Head(VersionedCounts):
    """What says which run a line is of. The rest, which is mostly its clips, is twenty times as long."""

    id: str
    date: datetime
    system: System
    tier: str
    purpose: Purpose
    fault: str | None
    recogniser: str
    verdict: str
    decision: str | None
    samples: tuple[str, ...]  # the start of each fixture's hash


class HistoryEntry(Head):
    clips: dict[str, Tally]
    signal: dict[str, float]  # the median of each measure over the run's trials
    margins: dict[str, float] = Field(default_factory=dict)  # in dB, by scene
