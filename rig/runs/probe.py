"""What a software device makes of fixed audio, by which `rig.sameness` knows it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from rig.audio.noise import pink
from rig.audio.samples import RATE_HZ, Samples, gain
from rig.audio.wordless import talk
from rig.capture import Capture, Playback, Stimulus, retried
from rig.options import PathOptions
from rig.paths.memory import NoCapture
from rig.paths.state import OpenPath
from rig.records import Key, System
from rig.runs.stimulus import FLOOR_DBFS, Stimuli
from rig.signal.outline import outline

_LEVELS_DBFS = (-26, -46, -20, -56, -36)  # so that a threshold or a ceiling anywhere among them shows
_LEVEL_S = 2
_CALLS = 8


def needs_probe(options: PathOptions, system: System) -> bool:
    """A board is known by the hash of its image, and the bare virtual device cannot change."""
    return bool(options.pipeline or options.device) or (system.path == "inject" and system.virtual)


@cache
def _sound(*, with_playback: bool) -> Stimulus:
    rng = np.random.default_rng(0)
    speech = [talk(_LEVEL_S, dbfs, _LEVEL_S * index) for index, dbfs in enumerate(_LEVELS_DBFS)]
    wave = np.concatenate([*speech, np.zeros(RATE_HZ), pink(RATE_HZ, rng)])
    playback = Playback("speech", talk(len(wave) / RATE_HZ, from_s=-7)) if with_playback else None
    return Stimulus(wave + rng.normal(0, gain(FLOOR_DBFS[0]), len(wave)), playback=playback)


def _play(path: OpenPath, stimulus: Stimulus, *, watched: bool) -> tuple[Samples, Capture]:
    if (capture := retried(lambda: path.capture(stimulus, watched=watched))).samples is None:
        raise NoCapture(capture)
    return capture.samples, capture


def probe(path: OpenPath, stimuli: Stimuli, calls: Sequence[Key]) -> dict[str, Any]:
    """The header's fields. Raises NoCapture.

    The sound is played twice, which shows how far a DSP that dithers differs from itself. A spotter's model
    can change and leave the audio alone, so a few `calls` are played too if a gate listens for events.
    """
    sound = _sound(with_playback="R" in path.system.injected_channels)
    plays = [_play(path, sound, watched=False) for _ in range(2)]
    shares = [times.busy_s / times.audio_s for _, each in plays if (times := each.frame_times)]
    heard = {
        k.clip: _play(path, stimuli.make(k), watched=True)[1].events for k in calls[:_CALLS] if path.watch
    }
    path.played_s = 0
    return {
        "probe": tuple(outline(samples) for samples, _ in plays),
        "probe_share": round(min(shares, default=0), 4),
        "probe_events": {clip: tuple(e.label for e in each.raised) for clip, each in heard.items() if each},
    }
