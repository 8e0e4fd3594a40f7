"""Whether a software device is still the same one. Its name cannot say: it may read any file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rig.audio.noise import pink
from rig.audio.samples import RATE_HZ, Samples, gain, read_wav
from rig.audio.wordless import talk
from rig.capture import ATTEMPTS, Stimulus
from rig.options import PathOptions
from rig.paths.memory import Mishap
from rig.paths.state import OpenPath
from rig.records import Run, System, capture_name
from rig.runs.sequence import step_stimulus
from rig.runs.stimulus import FLOOR_DBFS, Stimuli
from rig.signal.outline import Outline, are_alike, distance_db, outline

_PROBE_DBFS = (-26, -46, -20, -56, -36)  # so that a threshold or a ceiling anywhere among them shows
_PROBE_S = 2  # at each level

Passage = list[tuple[Stimulus, Outline]]  # streams with no fresh start between them, and what each gave


def needs_check(options: PathOptions, system: System) -> bool:
    """A board is known by the hash of its image, and the bare virtual device cannot change."""
    return bool(options.pipeline or options.device) or (system.path == "inject" and system.virtual)


def _play(path: OpenPath, stimulus: Stimulus, *, from_start: bool) -> Samples:
    for _ in range(ATTEMPTS):
        capture = path.capture(stimulus, from_start=from_start, watched=False)
        if capture.status != "invalid":
            break
    if capture.samples is None:
        raise Mishap(capture)
    return capture.samples


def probe(path: OpenPath) -> tuple[Outline, Outline]:
    """What it makes of one fixed sound, twice over, for shards to compare. Raises Mishap."""
    assert path.device
    rng, method = np.random.default_rng(0), path.offered()
    speech = [talk(_PROBE_S, dbfs, _PROBE_S * index) for index, dbfs in enumerate(_PROBE_DBFS)]
    wave = np.concatenate([*speech, np.zeros(RATE_HZ), pink(RATE_HZ, rng)])
    stimulus = Stimulus(wave + rng.normal(0, gain(FLOOR_DBFS[0]), len(wave)))
    outlines = []
    for _ in range(2):
        outlines.append(outline(_play(path, stimulus, from_start=False)))
        path.device.start_afresh(method)
    return outlines[0], outlines[1]


def _passages(earlier: Run, stimuli: Stimuli, folder: Path) -> Iterator[Passage]:
    """One capture of each clip, and the unbroken sequence."""

    def stored(sha256: str) -> Outline:
        return outline(read_wav(folder / capture_name(sha256)))

    seen = set()
    for key in earlier.header.plan:
        if key.clip not in seen and (attempt := earlier.valid_attempt(key)) and attempt.capture:
            seen.add(key.clip)
            yield [(stimuli.make(key), stored(attempt.capture))]
    seed = earlier.header.options.seed
    steps = next((played.steps for played in earlier.unbroken if played.valid), ())
    yield [(step_stimulus(step.name, seed, 1), stored(step.capture)) for step in steps if step.capture]


def sounds_as_before(path: OpenPath, earlier: Run, stimuli: Stimuli, folder: Path) -> bool:
    """Plays again what `earlier` has captured into `folder`. Raises Mishap."""

    def play(passage: Passage) -> list[Outline]:
        return [outline(_play(path, each, from_start=not at)) for at, (each, _) in enumerate(passage)]

    distances, scatter_db = [], 0.0
    for passage in _passages(earlier, stimuli, folder):
        before, now = [then for _, then in passage], play(passage)
        if all(are_alike([distance_db(*pair)], 0) for pair in zip(before, now, strict=True)):
            continue
        for then, first, second in zip(before, now, play(passage), strict=True):
            distances.append([distance_db(then, first), distance_db(then, second)])
            scatter_db = max(scatter_db, distance_db(first, second))
    return all(are_alike(each, scatter_db) for each in distances)
