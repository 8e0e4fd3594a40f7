"""One line of the history."""

from datetime import datetime

from pydantic import Field

from rig.baseline.summary import ClipSummary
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

    def is_like(self, other: "Tally") -> bool:
        return (self.stimulus, self.answer_hash) == (other.stimulus, other.answer_hash)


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
    decision: str | None  # of an accepted build, the reason
    by: str = ""  # who accepted or qualified it
    samples: tuple[str, ...]  # the start of each fixture's hash

    @property
    def is_release(self) -> bool:
        """A qualification, or a run that somebody labelled. Any other run may be a step in tuning."""
        labelled = self.purpose == "run" and bool(self.decision)
        return labelled or self.purpose in ("qualification", "rehearsal")

    @property
    def counts(self) -> bool:
        """Whether the trend has it."""
        return self.purpose == "baseline" or self.is_release

    @property
    def label(self) -> str:
        return self.decision or str(self.system.firmware or "no device")


class HistoryEntry(Head):
    clips: dict[str, Tally]
    signal: dict[str, float]  # the median of each measure over the run's trials
    margins: dict[str, float] = Field(default_factory=dict)  # in dB, by scene
    results: dict[str, ClipSummary] = Field(default_factory=dict)  # of a release or an accepted build
    gates: dict[str, str] = Field(default_factory=dict)  # of a release: a hash of each one's keys
