"""The trials that a report puts before the reader's eyes and ears: every lost call, and a few others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from rig.audio.levels import RUNGS_DB
from rig.audio.samples import gain, read_wav, to_samples, to_wave
from rig.baseline.margins import name_of
from rig.errors import RigError
from rig.gates.registry import traits_of
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.judging.climbing import settings_of
from rig.judging.report import Report
from rig.recorded_run import Run
from rig.records import capture_name
from rig.reports import wording
from rig.reports.players import Sound
from rig.runs.stimulus import Stimuli
from rig.signal.marks import marks
from rig.signal.measures import DEFECTS, time_of
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip

MOST_OTHERS = 4
WHEN_NOTHING_FAILED = 2
_AUDIBLE_PEAK = 0.1
Rungs = list[tuple[Trial, bool | None]]  # of one scene, each with whether it was heard
SENT, CAME_BACK = "Sent", "Came back"


@dataclass(frozen=True)
class Pick:
    clip: str
    caption: str
    run: int | None = None  # the repetition that shows it, where a gate has named one
    of_reference: bool = False  # the caption is about the reference recogniser's words


@dataclass(frozen=True)
class AudioExample:
    trial: Trial
    sounds: Sequence[Sound]
    margin: int | None = None  # the place among the report's of the one whose edge it is from


def _problems_of(gate: GateResult) -> list[Pick]:
    return [Pick(each.clip, each.detail, each.run, gate.of_reference) for each in gate.problems]


def _lost_calls(report: Report) -> Iterator[Pick]:
    """A call that is waived, or whose alert never came, is lost too."""
    calls = {clip.clip for clip in report.clips if clip.help_phrase or clip.by_event}
    for gate in wording.gravest_first(report.gates):
        if gate.failure and traits_of(gate.kind).judges_each_call:
            yield from (each for each in _problems_of(gate) if each.clip in calls)
    yield from (Pick(t.clip, t.reasons[0], t.run) for t in report.trials if t.help_heard is False)


def _others(report: Report) -> Iterator[Pick]:
    """Each failed gate's first clip, then each one's second."""
    failed = [_problems_of(gate) for gate in wording.gravest_first(report.gates) if gate.status == "fail"]
    yield from (each for rank in zip_longest(*failed) for each in rank if each)
    if not failed:
        measured = (clip for clip in report.clips if clip.status != "unmeasured")
        worst = sorted(measured, key=lambda c: (bool(c.waiver), c.passed / c.runs, not c.help_phrase))
        yield from (Pick(c.clip, f"{c.passed} of {c.runs} runs passed") for c in worst[:WHEN_NOTHING_FAILED])


def _how_telling(report: Report, pick: Pick, trial: Trial) -> tuple[bool, bool, bool, bool, int]:
    times = {
        each.at_s for each in report.findings if each.at_s is not None and each.clips[:1] == (trial.clip,)
    }
    is_cited = any(trial.measures.get(time_of(name)) in times for name in DEFECTS)
    return trial.run == pick.run, is_cited, trial.outcome == "fail", bool(trial.capture), trial.errors


def picks(report: Report) -> list[tuple[Trial, Pick]]:
    """One trial of each clip. A page asks again of its own report, since a caption can quote a resident."""
    played = by_clip(trial for trial in report.trials if trial.capture or trial.fault)
    chosen: dict[str, Pick] = {}
    for each in _lost_calls(report):
        chosen.setdefault(each.clip, each)
    most = len(chosen) + MOST_OTHERS
    for each in _others(report):
        if len(chosen) < most and each.clip in played:
            chosen.setdefault(each.clip, each)
    shown = (each for each in chosen.values() if each.clip in played)
    return [(max(played[each.clip], key=partial(_how_telling, report, each)), each) for each in shown]


def as_sent(stimuli: Stimuli, run: Run, trial: Trial, name: str = SENT) -> Sound:
    with suppress(RigError):
        if stimuli.identity(trial.key) == run.header.stimuli[trial.clip]:
            return Sound(name, stimuli.make(trial.key).samples, call_s=stimuli.call_s(trial.key))
    return Sound(name, why_none="the suite no longer has the audio that this run played")


def as_stored(name: str, file: Path) -> Sound:
    with suppress(RigError):
        return Sound(name, read_wav(file))
    return Sound(name, why_none="its capture is no longer in the run's directory")


def as_returned(name: str, folder: Path, trial: Trial, sent: Sound) -> Sound:
    """Its call is where it was sent, and later by the path's delay."""
    delay_s = (trial.measures.get("delay_ms") or 0) / 1000
    call_s = sent.call_s and (sent.call_s[0] + delay_s, sent.call_s[1] + delay_s)
    return replace(as_stored(name, folder / str(trial.capture)), call_s=call_s)


def _sounds(stimuli: Stimuli, run: Run, report: Report, folder: Path, trial: Trial) -> Iterator[Sound]:
    yield (sent := as_sent(stimuli, run, trial))
    if not trial.capture:
        yield Sound(CAME_BACK, why_none="there is no audio, since the device failed in this run")
        return
    back = as_returned(CAME_BACK, folder, trial, sent)
    if sent.samples is None or back.samples is None or stimuli.has_playback(trial.key):
        yield back  # an echo would be marked as damage
    else:
        faults = (finding.fault for finding in report.findings if trial.clip in finding.clips)
        yield replace(back, marks=marks(faults, sent.samples, back.samples))
    if trial.prompt_check and trial.outcome == "fail":
        name = f"{CAME_BACK} in the prompt check, where nobody spoke any words"
        yield as_stored(name, folder / capture_name(trial.prompt_check.capture))


def _turned_up(sound: Sound) -> Sound:
    """A call at its edge may be too quiet for a laptop to play."""
    peak = 0 if sound.samples is None else np.abs(to_wave(sound.samples)).max(initial=0)
    if sound.samples is None or not 0 < peak < _AUDIBLE_PEAK:
        return sound
    by_db = round(20 * np.log10(_AUDIBLE_PEAK / peak))
    return Sound(f"{sound.name}, turned up by {by_db} dB", to_samples(to_wave(sound.samples) * gain(by_db)))


def _at_edges(
    suite: Suite, report: Report, folder: Path, rungs: Mapping[str, Rungs]
) -> Iterator[AudioExample]:
    """A typical call, just heard and just missed. A public one is preferred, since all may hear it."""
    for place, margin in enumerate(report.margins):
        own = rungs[name_of(margin.scene, margin.listener)]
        calls = [
            each.name for each in margin.ranked("call") if each.name in {trial.fixture for trial, _ in own}
        ]
        calls = [call for call in calls if not suite.fixtures[call].restricted] or calls
        for call in calls[len(calls) // 2 :][:1]:
            trials = [(t.key.rung.level_db, heard, t) for t, heard in own if t.fixture == call and t.key.rung]
            gain_db, sounds = margin.curve[0][0] - RUNGS_DB[0], []
            for wanted, nearest, how in ((True, min, "heard"), (False, max, "missed")):
                if found := [(level_db, str(t.capture)) for level_db, heard, t in trials if heard == wanted]:
                    level_db, capture = nearest(found)
                    name = f"{CAME_BACK} and {how}: {call} at {level_db + gain_db:.0f} dB"
                    sounds.append(_turned_up(as_stored(name, folder / capture)))
            yield AudioExample(trials[0][2], sounds, place)


def choose_examples(
    suite: GatedSuite, run: Run, report: Report, folder: Path, on_rungs: Sequence[Trial]
) -> list[AudioExample]:
    stimuli, rungs = Stimuli(suite, run.header.options.seed), defaultdict[str, Rungs](list)
    for each in settings_of(suite, run.header.options):
        rungs[each.name] += [(trial, each.heard(trial, suite)) for trial in each.own(on_rungs)]
    of_clips = (AudioExample(t, tuple(_sounds(stimuli, run, report, folder, t))) for t, _ in picks(report))
    return [*of_clips, *_at_edges(suite, report, folder, rungs)]
