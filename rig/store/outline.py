"""The little that a trend and an audit need of every run in the history.

A line of the history is mostly its clips, and only a few recent lines are needed whole.
"""

import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from rig.store.history_entry import HistoryEntry

VERSION = 1  # outlines are cached, so raise this with any change to what `outline_of` gives


@dataclass(slots=True)
class Outline:
    id: str
    date: datetime
    verdict: str
    decision: str | None
    samples: str  # the start of each fixture's hash, with spaces between
    series: str | None  # the same for runs that may be compared. None if it says nothing about drift
    firmware: str
    selection: str  # the same for runs that played the same stimuli
    quantities: str  # a mark for each thing that it measured and that can slide, with spaces between
    clips: int
    passed: int
    trials: int
    level_db: float | None
    hearing: tuple[float, ...]  # of each clip that has a score
    help_hearing: dict[str, float]  # by clip

    def __post_init__(self) -> None:
        """These are long, and alike in most runs, which can share one copy."""
        self.samples, self.quantities = sys.intern(self.samples), sys.intern(self.quantities)


def outline_of(entry: HistoryEntry) -> Outline:
    clips, tallies = entry.clips, entry.clips.values()
    selection = _mark(*sorted((clip, tally.stimulus) for clip, tally in clips.items()))
    return Outline(
        id=entry.id,
        date=entry.date,
        verdict=entry.verdict,
        decision=entry.decision,
        samples=" ".join(entry.samples),
        series=_series(entry),
        firmware=str(entry.system.firmware or "no device"),
        selection=selection,
        quantities=" ".join([selection, *_clip_quantities(entry)]),  # signal measures go by the selection
        clips=len(clips),
        passed=sum(tally.passed for tally in tallies),
        trials=sum(tally.runs for tally in tallies),
        level_db=entry.signal.get("level_db"),
        hearing=tuple(tally.hearing for tally in tallies if tally.hearing is not None),
        help_hearing={clip: t.help_hearing for clip, t in clips.items() if t.help_hearing is not None},
    )


def _series(entry: HistoryEntry) -> str | None:
    """A planted fault says nothing about drift. `rig device --fault` shows in the firmware's version."""
    system, firmware = entry.system, entry.system.firmware
    planted = entry.fault or (firmware and firmware.virtual and "fault:" in firmware.version)
    if planted or not entry.clips or entry.purpose not in ("run", "baseline", "qualification"):
        return None
    # A signal measure keeps its meaning, so its version parts no series.
    return _mark(system.path, system.bench, system.virtual, entry.recogniser, entry.normaliser_version)


def _clip_quantities(entry: HistoryEntry) -> Iterator[str]:
    """Two runs share a mark just where rig.judging.trend compares their pass counts or hearing scores."""
    for clip, tally in entry.clips.items():
        yield _clip_mark("passes", clip, tally.stimulus, tally.answer_hash, tally.max_wer)
        if tally.hearing is not None:
            yield _clip_mark("hearing", clip, tally.stimulus, tally.answer_hash, entry.hearing_version)


def _mark(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=6).hexdigest()


_clip_mark = lru_cache(maxsize=4096)(_mark)
