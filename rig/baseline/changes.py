"""What a person is told that they are accepting."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from rig.baseline.comparison import Comparison
from rig.baseline.file import Baseline
from rig.baseline.margins import Margin
from rig.baseline.summary import ClipSummary, Summary
from rig.baseline.suspects import CLIP_SCREEN
from rig.gates.hearing import overall_tolerance
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging import notes
from rig.recorded_run import Run
from rig.records import Clip
from rig.reports.margins import sentence
from rig.reports.wording import HEARS
from rig.scoring.chance import Pair, Shift
from rig.signal.defects import flaws
from rig.text import count


def listed(lists: Mapping[str, Sequence[str]]) -> Iterator[str]:
    return (f"{title}: {', '.join(items)}" for title, items in lists.items() if items)


def _tally(clip: ClipSummary) -> str:
    return f"{clip.passed}/{clip.repetitions}"


def imperfect(suite: GatedSuite, clips: Mapping[str, ClipSummary]) -> dict[str, list[str]]:
    waived = [clip for clip in clips if (f := suite.fixtures.get(Clip.named(clip).fixture)) and f.waiver]
    tallies = {name: f"{name} {_tally(clip)}" for name, clip in clips.items()}
    short = [name for name, clip in clips.items() if clip.passed < clip.repetitions]
    hard = [tallies[name] for name, clip in clips.items() if clip.hard]
    calls = {name: clip for name, clip in clips.items() if clip.call_missed}
    steady = [
        clip.repetitions
        for name, clip in clips.items()
        if name not in (*calls, *waived)
        and (f := suite.fixtures.get(Clip.named(name).fixture))
        and f.help_phrase
    ]
    return {
        f"Hard, and held to no worse than this ({len(hard)})": hard,
        "Calls that are held to their own rate": [
            f"{name} missed in {clip.call_missed} of {clip.repetitions}" for name, clip in calls.items()
        ],
        f"Calls that were always heard, so that one miss blocks ({len(steady)})": [
            f"each was played {min(steady, default=0)} times or more"
        ]
        * bool(steady),
        "Waived failures": [tallies[name] for name in short if name in waived],
        "Failed now and then, and met the quorum": [
            tallies[name] for name in short if name not in waived and not clips[name].hard
        ],
        "Waived, yet passed every run": [name for name in waived if name not in short],
    }


def never_missed(named: Collection[str], clips: Mapping[str, ClipSummary]) -> Iterator[str]:
    for name in sorted(named):
        if not any(each.call_missed for each in clips[name].listeners):
            yield f"{name} was heard in all {clips[name].repetitions} trials, so one miss of it still blocks"


def _wer(summary: Summary) -> str:
    speech = [clip for clip in summary.clips.values() if clip.words]
    errors = sum(fmean(clip.planned(clip.errors)) for clip in speech)
    return f"{errors / sum(clip.words for clip in speech):.1%}" if speech else "not measured"


def _hearing(summary: Summary) -> str:
    means = [fmean(clip.planned(clip.hearing)) for clip in summary.clips.values() if clip.hearing]
    return f"{fmean(means):.3f}" if means else "not measured"


def changes(
    suite: GatedSuite,
    old: Baseline | None,
    new: Baseline,
    run: Run,
    found: Comparison,
    margins: Sequence[Margin],
) -> Iterator[str]:
    """`found` is of the run that made `new`, against `old`."""
    firmware = new.system.firmware or "no device"
    yield f"{count(len(new.clips), 'clip')}, {new.runs_merged} runs each or more, {firmware}"
    for name, figure in (("WER", _wer), ("Hearing score", _hearing)):
        yield f"{name} {figure(new)}" + (f" (was {figure(old)})" if old else "")
    yield from map(sentence, margins)
    yield from (*notes.of_channels(run, found.trials, None), *notes.miswired(run))
    if found.baseline and found.words.clips:
        result = found.words.compare(overall_tolerance(suite.gates), margins).result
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
    if new.system.firmware:
        yield from (f"Already wrong with the audio: {each}" for each in flaws(new.signals))
    if start := new.system.start:
        yield f"Each trial starts from {start}" + ("" if start.settles else ". The path remembers for longer")
    if run.header.options.purpose == "run":
        yield "It has a run's repetitions alone. One that `rig baseline update` plays has more, and sees more"
    yield from listed(
        {
            **imperfect(suite, new.clips),
            "Not here, so not in it": list(suite.unavailable),
            "Accepted defects": list(new.accepted_defects),
            **(_differences(old, new) if old else {}),
        }
    )


def _passes_moved(then: ClipSummary, now: ClipSummary) -> float:
    """0 unless it would make a suspect, since a clip that varies never gives the same tally twice."""
    shift = Shift([Pair.counted((then.passed, then.repetitions), (now.passed, now.repetitions))])
    return shift.value if shift.chance <= CLIP_SCREEN else 0


def _differences(old: Baseline, new: Baseline) -> dict[str, list[str]]:
    both = [(clip, old.clips[clip], now) for clip, now in new.clips.items() if clip in old.clips]
    moves = {f"{c} {_tally(a)} to {_tally(b)}": _passes_moved(a, b) for c, a, b in both}
    return {
        "Worse": [move for move, by in moves.items() if by < 0],
        "Better": [move for move, by in moves.items() if by > 0],
        "Added": sorted({*new.clips} - {*old.clips}),
        "Removed": sorted({*old.clips} - {*new.clips}),
        "Expected answer revised": [c for c, a, b in both if a.answer_hash != b.answer_hash],
        "Recogniser was": [] if new.recogniser.should_agree_with(old.recogniser) else [old.recogniser.model],
        "Firmware was": [] if old.system.firmware == new.system.firmware else [str(old.system.firmware)],
    }
