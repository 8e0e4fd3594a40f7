"""Which way the results are drifting, among runs that may be compared."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import TypeVar

from rig.baseline.margins import Margin, name_of
from rig.judging.report import Release, Trend
from rig.recorded_run import Run
from rig.records import Clip, Header
from rig.runs.plan import matches
from rig.signal.measures import DEFAULT_TOLERANCES
from rig.store.history import History
from rig.store.history_entry import Head, HistoryEntry, Tally
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip

RECENT_RUNS = 20
SHOWN_RELEASES = 12
# A slide is at least two steps one way with none back. For a signal measure, as shares of its tolerance:
CREEP_STEP, CREEP_TOTAL = 0.05, 0.25
PHRASE_STEP, PHRASE_TOTAL = 0.02, 0.1  # the same for the hearing score of a help phrase or an entity
HeadT = TypeVar("HeadT", bound=Head)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 3) if known else None


def _tally(trials: Sequence[Trial], header: Header, suite: Suite) -> Tally:
    fixture, scored = suite.fixtures[trials[0].fixture], [t for t in trials if t.hearing is not None]
    by_entity = zip(*(trial.entity_hearing for trial in scored), strict=True)
    return Tally(
        passed=sum(trial.outcome == "pass" for trial in trials),
        runs=len(trials),
        stimulus=header.stimuli[trials[0].clip],
        answer_hash=fixture.answer_hash,
        max_wer=fixture.max_wer,
        hearing=_mean(trial.hearing for trial in scored),
        help_hearing=_mean(trial.help_hearing for trial in scored),
        entity_hearing=tuple(round(fmean(scores), 3) for scores in by_entity),
    )


def history_entry(
    header: Header, trials: Sequence[Trial], verdict: str, suite: Suite, margins: Iterable[Margin] = ()
) -> HistoryEntry:
    clips = by_clip(trial for trial in trials if trial.outcome != "invalid" and not trial.is_added)
    played = header.fixtures
    values = {
        name: [v for t in trials if (v := t.measures.get(name)) is not None] for name in DEFAULT_TOLERANCES
    }
    return HistoryEntry(
        id=header.id,
        date=header.started,
        system=header.system,
        tier=header.options.tier,
        purpose=header.options.purpose,
        fault=header.options.fault,
        recogniser=header.recogniser.fingerprint,
        verdict=verdict,
        decision=header.options.decision,
        samples=tuple(sorted({f.sha256[:8] for f in suite.fixtures.values() if f.id in played})),
        **header.versions,
        clips={clip: _tally(own, header, suite) for clip, own in clips.items()},
        signal={name: round(median(found), 2) for name, found in values.items() if found},
        margins={name_of(m.scene, m.listener): m.margin_db for m in margins if m.margin_db is not None},
    )


def entry_of(
    run: Run, trials: Sequence[Trial], verdict: str, suite: Suite, margins: Iterable[Margin] = ()
) -> HistoryEntry:
    """A run that stopped at its failure is no fair sample, so it adds no counts to the trend."""
    return history_entry(run.header, [] if run.is_cut_short else trials, verdict, suite, margins)


def needed_for_trends(heads: Sequence[Head]) -> list[Head]:
    """The runs that `trends` needs whole."""
    return [head for series in _grouped(heads, _series_of) for head in _recent(series)]


def needed_up_to(entry: HistoryEntry, heads: Sequence[Head]) -> list[Head]:
    """The runs that `trend_up_to` needs whole."""
    return needed_for_trends([*_before(entry, heads), entry])


def trends(history: History) -> list[Trend]:
    return list(map(_trend, _grouped([entry for entry in history.entries if entry.clips], _series_of)))


def narrowed(history: History, pattern: str) -> History:
    """The history of some fixtures alone."""
    entries = [
        entry.replaced(
            clips={c: t for c, t in entry.clips.items() if matches(Clip.named(c).fixture, pattern)},
            margins={},
        )
        for entry in history.entries
    ]
    return replace(history, entries=entries)


def trend_up_to(history: History, entry: HistoryEntry) -> Trend | None:
    if not (entry.clips and _series_of(entry)):
        return None
    return _trend([*(each for each in _before(entry, history.entries) if each.clips), entry])


def _series_of(head: Head) -> Hashable | None:
    """The same for runs that may be compared. None for one that says nothing about drift."""
    system, firmware = head.system, head.system.firmware
    # `rig device --fault` shows in the firmware's version.
    planted = head.fault or (firmware and firmware.virtual and "fault:" in firmware.version)
    if planted or head.purpose not in ("run", "baseline", "qualification"):
        return None
    return system.path, system.bench, system.virtual, head.recogniser, *head.versions.values()


def _grouped(runs: Iterable[HeadT], key_of: Callable[[Head], Hashable | None]) -> list[list[HeadT]]:
    """Without those that have no key."""
    groups = defaultdict(list)
    for run in runs:
        if (key := key_of(run)) is not None:
            groups[key].append(run)
    return list(groups.values())


def _before(entry: HistoryEntry, runs: Iterable[HeadT]) -> list[HeadT]:
    """The earlier runs of its series."""
    series = _series_of(entry)
    return [
        run for run in runs if run.id != entry.id and run.date <= entry.date and _series_of(run) == series
    ]


def _recent(series: Sequence[Head]) -> Iterator[Head]:
    """Counted apart, so that neither smoke runs nor runs of a few clips crowd out the others."""
    for of_one_tier in _grouped(series, lambda run: run.tier):
        yield from of_one_tier[-RECENT_RUNS:]
    yield from [run for run in series if run.samples == series[-1].samples][-RECENT_RUNS:]
    yield from [list(runs)[-1] for _, runs in groupby(series, _firmware)][-SHOWN_RELEASES:]


def _firmware(head: Head) -> str:
    return str(head.system.firmware or "no device")


def _trend(entries: Sequence[HistoryEntry]) -> Trend:
    releases = [list(runs) for _, runs in groupby(entries, lambda run: (_firmware(run), _selection(run)))]
    system = entries[-1].system
    title = system.path + (f' on bench "{system.bench}"' if system.bench else "")
    title += ", virtual device" if system.bench and system.virtual else ""
    warnings = (*_sliding_clips(entries), *_sliding_phrases(entries), *_creeping_measures(entries))
    title += f", recogniser {entries[-1].recogniser[:8]}"
    return Trend(title, tuple(map(_release, releases[-SHOWN_RELEASES:])), warnings)


def _release(runs: Sequence[HistoryEntry]) -> Release:
    last, tallies = runs[-1], [tally for run in runs for tally in run.clips.values()]
    phrases = (_mean(run.clips[clip].help_hearing for run in runs) for clip in last.clips)
    return Release(
        firmware=_firmware(last),
        date=last.date,
        runs=len(runs),
        clips=len(last.clips),
        passed=sum(tally.passed for tally in tallies),
        trials=sum(tally.runs for tally in tallies),
        level_db=last.signal.get("level_db"),
        verdict=last.verdict,
        decision=last.decision,
        hearing=_mean(tally.hearing for tally in tallies),
        help_hearing=min((score for score in phrases if score is not None), default=None),
        margins={
            scene: round(fmean(run.margins[scene] for run in runs if scene in run.margins), 1)
            for scene in last.margins
        },
    )


def _selection(entry: HistoryEntry) -> frozenset[tuple[str, str]]:
    return frozenset((clip, tally.stimulus) for clip, tally in entry.clips.items())


def _slide(values: Sequence[float], step: float) -> list[int]:
    """The positions of two or more steps down that lead to the last value, with the one before them."""
    start = len(values) - 1
    while start and values[start] <= values[start - 1] + step:
        start -= 1
    kept = [max(range(start, len(values)), key=lambda index: (values[index], index))]
    for index in range(kept[0] + 1, len(values)):
        if values[index] < values[kept[-1]] - step:
            kept.append(index)
    return kept if len(kept) > 2 else []


def _sliding_clips(entries: Sequence[HistoryEntry]) -> Iterator[str]:
    for clip, now in entries[-1].clips.items():
        same = (now.stimulus, now.answer_hash, now.max_wer)
        found = (entry.clips[clip] for entry in entries if clip in entry.clips)
        tallies = [tally for tally in found if (tally.stimulus, tally.answer_hash, tally.max_wer) == same]
        tallies = tallies[-RECENT_RUNS:]
        if steps := _slide([tally.passed / tally.runs for tally in tallies], 0):
            yield f"{clip} is sliding: " + ", ".join(f"{tallies[i].passed}/{tallies[i].runs}" for i in steps)


def _sliding_phrases(entries: Sequence[HistoryEntry]) -> Iterator[str]:
    """The history holds no words, so an entity goes by its place among the fixture's, by name."""
    for clip, now in entries[-1].clips.items():
        if now.help_hearing is None and not now.entity_hearing:
            continue
        found = (entry.clips[clip] for entry in entries if clip in entry.clips)
        same = [t for t in found if (t.stimulus, t.answer_hash) == (now.stimulus, now.answer_hash)]
        tallies = [tally for tally in same if tally.hearing is not None][-RECENT_RUNS:]
        series = {"the help phrase": [t.help_hearing for t in tallies if t.help_hearing is not None]}
        by_entity = zip(*(tally.entity_hearing for tally in tallies), strict=False)
        series |= {f"entity {number}": list(scores) for number, scores in enumerate(by_entity, 1)}
        for what, values in series.items():
            steps = [values[index] for index in _slide(values, PHRASE_STEP)] if values else []
            if steps and steps[0] - steps[-1] >= PHRASE_TOTAL:
                yield f"{clip}: {what} is sliding: hearing " + ", ".join(f"{value:.2f}" for value in steps)


def _creeping_measures(entries: Sequence[HistoryEntry]) -> Iterator[str]:
    selection = _selection(entries[-1])  # a median over other clips is another quantity
    alike = [entry for entry in entries if _selection(entry) == selection][-RECENT_RUNS:]
    for name in entries[-1].signal:
        values = [entry.signal[name] for entry in alike if name in entry.signal]
        tolerance = DEFAULT_TOLERANCES[name]
        for direction, sign in (("down", 1), ("up", -1)):
            steps = [values[i] for i in _slide([sign * value for value in values], CREEP_STEP * tolerance)]
            if sum(abs(b - a) for a, b in pairwise(steps)) >= CREEP_TOTAL * tolerance:
                yield f"{name} is creeping {direction}: " + ", ".join(f"{value:g}" for value in steps)
