from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

from firmware_bridge.faults import parse_fault
from rig.audio.samples import gain, read_wav, to_samples, to_wave
from rig.signal.comparison import compare
from rig.signal.examination import measure
from rig.signal.summary import summarise

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
CLIPS = ("everyday-01", "medicines-01", "quiet_help-02", "whistle-04", "non_speech-01")


class Bench:
    """Clips on one path, with a baseline of five runs. Damage is a `--fault` or a function of samples."""

    def __init__(self, clips, path=lambda samples, rng: samples):
        self.clips, self.path, self._runs = clips, path, {}

    def trial(self, clip, seed, damage=None, stream=0):
        rng = np.random.default_rng([seed, stream])
        wave = np.pad(self.clips[clip] * gain(rng.uniform(-1.5, 1.5)), (rng.integers(4800, 8000), 4800))
        stimulus = to_samples(wave + rng.normal(0, gain(rng.uniform(-72, -66)), len(wave)))
        capture = self.path(np.pad(stimulus, (0, 3200)), rng)
        if isinstance(damage, str):
            stage = parse_fault(damage).stage(stream)
            capture = np.concatenate([stage.push(capture), stage.finish()])
        elif damage:
            capture = damage(capture)
        return stimulus, capture[: len(stimulus) + len(np.trim_zeros(capture[len(stimulus) :], "b"))]

    def run(self, seed, damage=None):
        """Measured once, since many tests look at the same fault."""
        if (seed, damage) not in self._runs:
            trials = (self.trial(clip, seed, damage, n) for n, clip in enumerate(self.clips))
            self._runs[seed, damage] = [measure(*trial) for trial in trials]
        return {clip: [dict(each)] for clip, each in zip(self.clips, self._runs[seed, damage], strict=True)}

    @cached_property
    def baseline(self):
        runs = [self.run(seed) for seed in range(5)]
        return {clip: summarise([run[clip][0] for run in runs]) for clip in self.clips}

    def findings(self, damage=None, seed=100):
        return compare(self.baseline, self.run(seed, damage)).findings

    def faults(self, damage=None, seed=100):
        return [finding.fault for finding in self.findings(damage, seed)]


@pytest.fixture(scope="session")
def make_bench():
    return Bench


@pytest.fixture(scope="session")
def starter():
    return Bench({clip: to_wave(read_wav(FIXTURES / f"{clip}.wav")) for clip in CLIPS})
