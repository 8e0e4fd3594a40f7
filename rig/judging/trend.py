"""Accepted builds and labelled releases in order, on the clips that they share."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean, median
from typing import TypeVar

from rig.audio.levels import ORDINARY_DB
from rig.errors import RigError
from rig.judging.drift import creeping, drift, shared, sliding_clips
from rig.judging.history_entries import mean_score
from rig.judging.report import Release, Trend
from rig.records import Clip
from rig.runs.plan import matches
from rig.store.history_entry import Head, HistoryEntry
from rig.suite.suite import Suite
from rig.text import names

SHOWN = 12
HeadT = TypeVar("HeadT", bound=Head)


def series_of(head: Head) -> Hashable | None:
    """The same for results that may be compared. None for those with a fault that was put in on purpose."""
    system, firmware = head.system, head.system.firmware
    if head.fault or (firmware and firmware.virtual and "fault:" in firmware.version):
        return None
    where = system.path, system.bench, system.virtual, system.has_dsp, system.speech_db_spl
    return *where, head.recogniser, *head.versions.values()


def _grouped(heads: Iterable[HeadT]) -> list[list[HeadT]]:
    groups = defaultdict(list)
    for head in sorted(heads, key=lambda head: head.date):
        if (key := series_of(head)) is not None and head.purpose != "rehearsal":
            groups[key].append(head)
    return list(groups.values())


def before(now: Head, heads: Iterable[HeadT]) -> list[HeadT]:
    """Those that a run's own trend shows. Its baseline may have been accepted after it was made."""
    same = (h for h in heads if h.counts and h.id != now.id and series_of(h) == series_of(now))
    earlier = _grouped(h for h in same if h.date <= now.date or h.purpose == "baseline")
    return earlier[0][-SHOWN:] if earlier else []


def narrowed(entries: Iterable[HistoryEntry], pattern: str) -> list[HistoryEntry]:
    """With some fixtures alone."""
    return [
        entry.replaced(
            clips={c: t for c, t in entry.clips.items() if matches(Clip.named(c).fixture, pattern)},
            margins={},
        )
        for entry in entries
    ]


def _start(series: Sequence[HistoryEntry], since: str) -> int | None:
    """The last with just that label or firmware version, or else the only one whose label holds it."""
    wanted = " ".join(since.casefold().split())
    labels = [" ".join(entry.label.casefold().split()) for entry in series]
    versions = [entry.system.firmware.version.casefold() if entry.system.firmware else "" for entry in series]
    if exact := [at for at, own in enumerate(zip(labels, versions, strict=True)) if wanted in own]:
        return exact[-1]
    found = {label: at for at, label in enumerate(labels) if wanted in label}
    if len(found) > 1:
        raise RigError(
            f'--since "{since}" fits {names([series[at].label for at in found.values()])}. Name one.'
        )
    return next(iter(found.values()), None)


def trends(
    entries: Iterable[HistoryEntry], suite: Suite, since: str | None = None, *, every_run: bool = False
) -> list[Trend]:
    found, labels = [], []
    for series in _grouped(entry for entry in entries if entry.clips):
        counted = [entry for entry in series if entry.counts]
        labels += [entry.label for entry in reversed(counted)]
        start = max(len(counted) - SHOWN, 0) if since is None else _start(counted, since)
        if start is not None and (counted or every_run):
            trend = trend_of(counted[start:] or series[-1:], suite)
            if every_run:
                trend = trend.replaced(releases=tuple(_release(each, list(each.clips)) for each in series))
            found.append(trend)
    if since is not None and not found:
        raise RigError(f'--since "{since}" is not in the trend, which has {names(labels) or "nothing yet"}.')
    return found


def trend_of(series: Sequence[HistoryEntry], suite: Suite, *, compared: bool = True) -> Trend:
    """Of the last against the first. One that has only a few clips, or only counts, narrows no other."""
    whole = [entry for entry in series if entry.results]
    last = (whole or series)[-1]
    system, earlier = (
        last.system,
        [entry for entry in series if entry is not last and (entry.results or entry.date <= last.date)],
    )
    common = set(whole[-1].clips) if whole else set()
    for entry in reversed(whole):
        common = common.intersection(shared(entry, whole[-1])) or common
    rows = (_release(e, [c for c in e.clips if c in common and e.results] or list(e.clips)) for e in series)
    title = system.path + (f' on bench "{system.bench}"' if system.bench else "")
    title += ", virtual device" * bool(system.bench and system.virtual)
    title += ", with no DSP" * bool(system.firmware and not system.has_dsp)
    trend = Trend(title=f"{title}, recogniser {last.recogniser[:8]}", releases=tuple(rows))
    if not compared:
        return trend
    moved = next(filter(None, (drift(then, last, suite) for then in earlier)), None)
    losses = (
        [f"Since {moved.since}, {loss}" for loss in (*moved.losses, *creeping(whole, moved))] if moved else []
    )
    return trend.replaced(drift=moved, warnings=(*losses, *sliding_clips(earlier, last, suite)))


def _release(entry: HistoryEntry, clips: Sequence[str]) -> Release:
    tallies, edges_db = [entry.clips[clip] for clip in clips], defaultdict(list)
    results = [entry.results[clip] for clip in clips if clip in entry.results]
    for scene, ladder in (each for clip in results for each in clip.edges.items()):
        edges_db[scene].append(ladder.edge_db)
    gain_db = (entry.system.speech_db_spl or ORDINARY_DB) - ORDINARY_DB
    margins = {scene: round(ORDINARY_DB - gain_db - median(own), 1) for scene, own in edges_db.items()}
    levels_db = [level for clip in results if (level := clip.signal.get("level_db")) is not None]
    return Release(
        firmware=str(entry.system.firmware or "no device"),
        date=entry.date,
        clips=len(clips),
        passed=sum(tally.passed for tally in tallies),
        trials=sum(tally.runs for tally in tallies),
        passed_share=fmean(tally.passed / tally.runs for tally in tallies),
        level_db=median(levels_db) if levels_db else entry.signal.get("level_db"),
        verdict="accepted" if entry.purpose == "baseline" else entry.verdict,
        decision=entry.decision,
        by=entry.by,
        hearing=mean_score(tally.hearing for tally in tallies),
        help_hearing=min((t.help_hearing for t in tallies if t.help_hearing is not None), default=None),
        margins=margins or entry.margins,
    )
