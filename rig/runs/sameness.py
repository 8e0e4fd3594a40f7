"""Whether a software device is still the same one. Its name cannot say: it may read any file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rig.audio.noise import pink
from rig.audio.samples import RATE_HZ, gain, read_wav
from rig.audio.wordless import talk
from rig.capture import ATTEMPTS, Capture, Stimulus
from rig.options import PathOptions
from rig.paths.memory import Mishap
from rig.paths.state import OpenPath
from rig.recorded_run import Run
from rig.records import Attempt, Observation, System, capture_name
from rig.runs.sequence import STEPS, step_stimulus
from rig.runs.stimulus import FLOOR_DBFS, Stimuli
from rig.signal.outline import Outline, are_alike, distance_db, outline

_PROBE_DBFS = (-26, -46, -20, -56, -36)  # so that a threshold or a ceiling anywhere among them shows
_PROBE_S = 2  # at each level
_SAME_MOMENT_S = 0.1  # for an event
_TRIES = 2  # of each clip's events and frame times, since a busy machine can disturb one
_FAR_SLOWER, _SHORT_SHARE = 2, 0.05  # frame times scatter, and short ones most

Passage = list[tuple[Stimulus, Outline]]  # streams with no fresh start between them, and what each gave


def needs_check(options: PathOptions, system: System) -> bool:
    """A board is known by the hash of its image, and the bare virtual device cannot change."""
    return bool(options.pipeline or options.device) or (system.path == "inject" and system.virtual)


def _play(path: OpenPath, stimulus: Stimulus, *, from_start: bool, watched: bool = False) -> Capture:
    for _ in range(ATTEMPTS):
        capture = path.capture(stimulus, from_start=from_start, watched=watched)
        if capture.status != "invalid":
            break
    if capture.samples is None:
        raise Mishap(capture)
    return capture


def _sound(path: OpenPath, stimulus: Stimulus, *, from_start: bool) -> Outline:
    samples = _play(path, stimulus, from_start=from_start).samples
    assert samples is not None
    return outline(samples)


def probe(path: OpenPath) -> tuple[Outline, Outline]:
    """What it makes of one fixed sound, twice over, for shards to compare. Raises Mishap."""
    assert path.device
    rng, method = np.random.default_rng(0), path.offered()
    speech = [talk(_PROBE_S, dbfs, _PROBE_S * index) for index, dbfs in enumerate(_PROBE_DBFS)]
    wave = np.concatenate([*speech, np.zeros(RATE_HZ), pink(RATE_HZ, rng)])
    stimulus = Stimulus(wave + rng.normal(0, gain(FLOOR_DBFS[0]), len(wave)))
    outlines = []
    for _ in range(2):
        outlines.append(_sound(path, stimulus, from_start=False))
        path.device.start_afresh(method)
    return outlines[0], outlines[1]


def _one_of_each_clip(earlier: Run) -> list[Attempt]:
    attempts = filter(None, map(earlier.valid_attempt, earlier.header.plan))
    first: dict[str, Attempt] = {}
    for attempt in attempts:
        if attempt.capture:
            first.setdefault(attempt.key.clip, attempt)
    return list(first.values())


def _passages(earlier: Run, stimuli: Stimuli, folder: Path) -> Iterator[Passage]:
    """One capture of each clip, the unbroken sequence, and each step of the channel check."""

    def stored(sha256: str) -> Outline:
        return outline(read_wav(folder / capture_name(sha256)))

    for attempt in _one_of_each_clip(earlier):
        yield [(stimuli.make(attempt.key), stored(str(attempt.capture)))]
    seed = earlier.header.options.seed
    steps = next((played.steps for played in earlier.unbroken if played.valid), ())
    played = {
        step.name: (step_stimulus(step.name, seed, 1, earlier.header.system), stored(step.capture))
        for step in steps
        if step.capture
    }
    yield [each for name, each in played.items() if name in STEPS]
    yield from ([each] for name, each in played.items() if name not in STEPS)


def sounds_as_before(path: OpenPath, earlier: Run, stimuli: Stimuli, folder: Path) -> bool:
    """Plays again what `earlier` has captured into `folder`. Raises Mishap."""

    def play(passage: Passage) -> list[Outline]:
        return [_sound(path, each, from_start=not at) for at, (each, _) in enumerate(passage)]

    distances, scatter_db = [], 0.0
    for passage in _passages(earlier, stimuli, folder):
        before, now = [then for _, then in passage], play(passage)
        if all(are_alike([distance_db(*pair)], 0) for pair in zip(before, now, strict=True)):
            continue
        for then, first, second in zip(before, now, play(passage), strict=True):
            distances.append([distance_db(then, first), distance_db(then, second)])
            scatter_db = max(scatter_db, distance_db(first, second))
    return all(are_alike(each, scatter_db) for each in distances)


def _same_events(then: Observation, now: Observation) -> bool:
    """As far as both listened."""
    if not (then.events and now.events):
        return True
    both = then.events, now.events
    labels = set(then.events.labels) & set(now.events.labels)
    until_s = min(each.listened_s for each in both)
    before, after = ([e for e in each.raised if e.label in labels and e.after_s <= until_s] for each in both)
    return len(before) == len(after) and all(
        a.label == b.label and abs(a.after_s - b.after_s) <= _SAME_MOMENT_S
        for a, b in zip(before, after, strict=True)
    )


def _as_quick(then: Observation, now: Observation) -> bool:
    if not (then.frame_times and now.frame_times):
        return True
    before, after = (each.busy_s / each.audio_s for each in (then.frame_times, now.frame_times))
    return after <= _FAR_SLOWER * before + _SHORT_SHARE


def reports_as_before(path: OpenPath, earlier: Run, stimuli: Stimuli) -> bool:
    """A spotter's model can change and leave the audio alone. Raises Mishap."""

    def agrees(then: Attempt) -> bool:
        now = _play(path, stimuli.make(then.key), from_start=True, watched=True)
        return _same_events(then, now) and _as_quick(then, now)

    reported = (each for each in _one_of_each_clip(earlier) if each.events or each.frame_times)
    return all(any(agrees(each) for _ in range(_TRIES)) for each in reported)
