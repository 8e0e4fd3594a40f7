"""What a person is told that they are accepting."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from rig.baseline.comparison import Comparison
from rig.baseline.file import Baseline
from rig.baseline.summary import ClipSummary, Summary
from rig.gates.hearing import overall_tolerance
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging import notes
from rig.recorded_run import Run
from rig.records import Clip
from rig.reports.wording import HEARS
from rig.text import count

_VARYING_SHARE = 0.15  # of all clips. A transparent device stays under it, and one with an AGC does not
_ENOUGH_FOR_VARYING = 15


def listed(lists: Mapping[str, Sequence[str]]) -> Iterator[str]:
    return (f"{title}: {', '.join(items)}" for title, items in lists.items() if items)


def _tally(clip: ClipSummary) -> str:
    return f"{clip.passed}/{clip.repetitions}"


def imperfect(suite: GatedSuite, clips: Mapping[str, ClipSummary]) -> dict[str, list[str]]:
    waived = [clip for clip in clips if (f := suite.fixtures.get(Clip.named(clip).fixture)) and f.waiver]
    tallies = {name: f"{name} {_tally(clip)}" for name, clip in clips.items()}
    short = [name for name, clip in clips.items() if clip.passed < clip.repetitions]
    hard = [name for name, clip in clips.items() if clip.hard]
    failing = [tallies[name] for name in hard if name in short]
    doubtful = [name for name in hard if name not in short]
    return {
        f"Hard, and held to no worse than this ({len(failing)})": failing,
        f"Hard too, since they pass with doubt ({len(doubtful)})": doubtful,
        "Waived failures": [tallies[name] for name in short if name in waived],
        "Marginal, and likely to raise false alarms without --accept-hard": [
            tallies[name] for name in short if name not in (*waived, *hard)
        ],
        "Waived, yet passed every run": [name for name in waived if name not in short],
    }


def _wer(summary: Summary) -> str:
    speech = [clip for clip in summary.clips.values() if clip.words]
    words = sum(clip.words * clip.repetitions for clip in speech)
    return f"{sum(sum(clip.errors) for clip in speech) / words:.1%}" if words else "not measured"


def _hearing(summary: Summary) -> str:
    means = [fmean(clip.hearing) for clip in summary.clips.values() if clip.hearing]
    return f"{fmean(means):.3f}" if means else "not measured"


def changes(
    suite: GatedSuite, old: Baseline | None, new: Baseline, run: Run, found: Comparison
) -> Iterator[str]:
    """`found` is of the run that made `new`, against `old`."""
    firmware = new.system.firmware or "no device"
    yield f"{count(len(new.clips), 'clip')}, {new.runs_merged} runs each or more, {firmware}"
    for name, figure in (("WER", _wer), ("Hearing score", _hearing)):
        yield f"{name} {figure(new)}" + (f" (was {figure(old)})" if old else "")
    yield from (*notes.of_channels(run, found.trials, None), *notes.miswired(run))
    if found.baseline and found.words.clips:
        result = found.words.compare(overall_tolerance(suite.gates)).result
        yield f"Against the last baseline: {HEARS[result]}"
        sound = found.sound(strictest_tolerances(suite.gates))
        moved = {
            "Signal": [each.detail for each in sound.findings],
            "Measures that moved": sound.trials.moved,
        }
        yield from listed(moved)
    for other in map(new.heard_by, range(1, len(new.listeners))):
        figures = f"WER {_wer(other)}, hearing score {_hearing(other)}, {count(len(other.hard), 'hard clip')}"
        yield f"Reference recogniser, {other.recogniser.model}: {figures}"
    if start := new.system.start:
        yield f"Each trial starts from {start}" + ("" if start.settles else ". The path remembers for longer")
    varying = sum(len(set(clip.errors)) > 1 for clip in new.hard.values())
    if varying > _VARYING_SHARE * len(new.clips) and new.runs_merged < _ENOUGH_FOR_VARYING:
        yield (
            f"{count(varying, 'hard clip')} came out differently from one repetition to the next. "
            f"--runs {_ENOUGH_FOR_VARYING} learns their scatter better, and raises fewer false alarms"
        )
    yield from listed(
        {
            **imperfect(suite, new.clips),
            "Not here, so not in it": list(suite.unavailable),
            "Accepted defects": list(new.accepted_defects),
            **(_differences(old, new) if old else {}),
        }
    )


def _differences(old: Baseline, new: Baseline) -> dict[str, list[str]]:
    both = [(clip, old.clips[clip], now) for clip, now in new.clips.items() if clip in old.clips]
    moves = {
        f"{c} {_tally(a)} to {_tally(b)}": b.passed / b.repetitions - a.passed / a.repetitions
        for c, a, b in both
    }
    return {
        "Worse": [move for move, by in moves.items() if by < 0],
        "Better": [move for move, by in moves.items() if by > 0],
        "Added": sorted({*new.clips} - {*old.clips}),
        "Removed": sorted({*old.clips} - {*new.clips}),
        "Expected answer revised": [c for c, a, b in both if a.answer_hash != b.answer_hash],
        "Recogniser was": [] if new.recogniser.should_agree_with(old.recogniser) else [old.recogniser.model],
        "Firmware was": [] if old.system.firmware == new.system.firmware else [str(old.system.firmware)],
    }
