"""What a person is told that they are accepting."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from rig.baseline import fit
from rig.baseline.acceptance import measured
from rig.baseline.file import Baseline, BaselineClip
from rig.baseline.hearing import Sides
from rig.gates.hearing import overall_tolerance
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging import notes
from rig.recorded_run import Run, measures_by_step
from rig.records import Clip
from rig.reports.wording import HEARS
from rig.signal import endurance
from rig.signal.comparison import compare
from rig.signal.wiring import compare_wiring
from rig.text import count
from rig.trial import Trial

_VARYING_SHARE = 0.15  # of all clips. A transparent device stays under it, and one with an AGC does not
_ENOUGH_FOR_VARYING = 15


def listed(lists: Mapping[str, Sequence[str]]) -> Iterator[str]:
    return (f"{title}: {', '.join(items)}" for title, items in lists.items() if items)


def _tally(clip: BaselineClip) -> str:
    return f"{clip.passed}/{clip.repetitions}"


def imperfect(suite: GatedSuite, clips: Mapping[str, BaselineClip]) -> dict[str, list[str]]:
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


def _wer(baseline: Baseline) -> str:
    speech = [clip for clip in baseline.clips.values() if clip.words]
    words = sum(clip.words * clip.repetitions for clip in speech)
    return f"{sum(sum(clip.errors) for clip in speech) / words:.1%}" if words else "not measured"


def _hearing(baseline: Baseline) -> str:
    means = [fmean(clip.hearing) for clip in baseline.clips.values() if clip.hearing]
    return f"{fmean(means):.3f}" if means else "not measured"


def changes(
    suite: GatedSuite, old: Baseline | None, new: Baseline, run: Run, trials: Sequence[Trial]
) -> Iterator[str]:
    firmware = new.system.firmware or "no device"
    yield f"{count(len(new.clips), 'clip')}, {new.runs_merged} runs each or more, {firmware}"
    for name, figure in (("WER", _wer), ("Hearing score", _hearing)):
        yield f"{name} {figure(new)}" + (f" (was {figure(old)})" if old else "")
    yield from (*notes.of_channels(run, trials, None), *notes.miswired(run))
    if old and (same := {c: then for c, then in old.clips.items() if _is_same(then, new.clips.get(c))}):
        sides = Sides(
            suite.fixtures, same, new.clips, old.seed == new.seed, not fit.other_listener(old, run.header)
        )
        yield f"Against the last baseline: {HEARS[sides.compare(overall_tolerance(suite.gates)).result]}"
    if new.reference and (theirs := new.of_reference()):
        figures = (
            f"WER {_wer(theirs)}, hearing score {_hearing(theirs)}, {count(len(theirs.hard), 'hard clip')}"
        )
        yield f"Reference, {new.reference.model}: {figures}"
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
            **(_signal_changes(suite, old, new, run, trials) if old else {}),
        }
    )


def _is_same(then: BaselineClip, now: BaselineClip | None) -> bool:
    return now is not None and (then.stimulus, then.answer_hash) == (now.stimulus, now.answer_hash)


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
        "Recogniser was": [] if new.recogniser.should_agree_with(old.recogniser) else [_listener(old, new)],
        "Firmware was": [] if old.system.firmware == new.system.firmware else [str(old.system.firmware)],
    }


def _signal_changes(
    suite: GatedSuite, old: Baseline, new: Baseline, run: Run, trials: Sequence[Trial]
) -> dict[str, list[str]]:
    same = {
        c: a.signal for c, a in old.clips.items() if c in new.clips and a.stimulus == new.clips[c].stimulus
    }
    if not same or old.signal_version > new.signal_version:
        return {}
    tolerances, room = strictest_tolerances(suite.gates), new.system.room
    found = compare(same, measured(trials), tolerances, room=room)
    unbroken = endurance.compare_steps(old.unbroken, measures_by_step(run.steps), tolerances, room=room)
    findings = [
        *compare_wiring(old.channel_check, run.channel_check),
        *found.findings,
        *endurance.late_findings(unbroken, found.findings),
    ]
    return {"Signal": [each.detail for each in findings], "Measures that moved": found.moved}


def _listener(old: Baseline, new: Baseline) -> str:
    older = 0 < old.recogniser.decoder < new.recogniser.decoder
    return old.recogniser.model + (", with an older decoder" if older else "")
