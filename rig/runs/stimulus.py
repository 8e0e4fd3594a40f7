"""A trial's audio: the fixture under its condition, varied so that no two repetitions are the same."""

import hashlib
from dataclasses import replace
from functools import cache

import numpy as np

from rig.audio.effects import active_level_dbfs, change_speed, faded, telephone
from rig.audio.noise import NOISES, noise_at_snr, stretch_of
from rig.audio.rooms import reverberate, simulated_room
from rig.audio.samples import RATE_HZ, Wave, gain, sample_hash, to_samples, to_wave
from rig.audio.wordless import SOUNDS
from rig.capture import Stimulus
from rig.errors import RigError
from rig.records import Key
from rig.suite.backdrops import read_backdrop
from rig.suite.config import Condition
from rig.suite.suite import Suite

LEAD_S, OFFSET_S, TAIL_S = 0.3, 0.2, 0.3
GAIN_DB = 1.5
FLOOR_DBFS = (-72.0, -66.0)
_FLOOR_PEAK_DBFS = -60
_HIGHEST_PEAK = 0.99
_LONGEST_NOISE_S = 1_800


def generator(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()))


def _silent_end(wave: Wave) -> int:
    """How many of its last samples are lost in the noise floor that every stimulus has."""
    audible = np.flatnonzero(np.abs(wave) > gain(_FLOOR_PEAK_DBFS))
    return len(wave) - 1 - int(audible[-1]) if len(audible) else 0


class Stimuli:
    """A stimulus depends on the seed, the fixture, the condition and the repetition, and nothing else."""

    def __init__(self, suite: Suite, seed: int) -> None:
        self._suite, self._seed = suite, seed
        self._conditions = {condition.name: condition for condition in suite.config.conditions}
        self._recording = cache(self._read)

    def _read(self, name: str) -> Wave:
        wave = to_wave(read_backdrop(self._suite.root, self._suite.root / name, _LONGEST_NOISE_S))
        if not wave.any():
            raise RigError(f"{name} is silent, so it can be neither a noise nor a room.")
        return wave

    def identity(self, key: Key) -> str:
        """Changes when anything that the clip's audio is made from does."""
        sha256 = self._suite.fixtures[key.fixture].sha256
        if condition := self._conditions.get(key.condition):
            files = filter(None, (condition.noise_file, condition.impulse_response, condition.after_file))
            treatment = condition.model_dump_json(exclude={"slices", "tiers", "paths"}, exclude_defaults=True)
            hashes = [sample_hash(to_samples(self._recording(name))) for name in files]
            sha256 = hashlib.sha256(repr((sha256, treatment, hashes)).encode()).hexdigest()
        return sha256[:16]

    def make(self, key: Key) -> Stimulus:
        rng = generator(self._seed, key.fixture, key.repetition)
        lead = round((LEAD_S + rng.uniform(0, OFFSET_S)) * RATE_HZ)
        gain_db, floor_dbfs = rng.uniform(-GAIN_DB, GAIN_DB), rng.uniform(*FLOOR_DBFS)
        wave = to_wave(self._suite.samples(key.fixture))
        # A loud fixture is turned down first, so that the rig's own variation never clips it.
        wave *= gain(gain_db) * min(
            1.0, _HIGHEST_PEAK / gain(GAIN_DB) / max(np.abs(wave).max(initial=0), 1e-9)
        )
        condition = self._conditions.get(key.condition)
        if condition and condition.speed != 1:
            wave = change_speed(wave, condition.speed)
        head_samples = lead + _silent_end(wave[::-1])
        tail_samples = round(TAIL_S * RATE_HZ) + _silent_end(wave)
        wave, noise = np.pad(wave, (lead, round(TAIL_S * RATE_HZ))), None
        if condition:
            noise_rng = generator(self._seed, key.fixture, key.repetition, "noise")
            wave, noise = self._treat(wave, condition, noise_rng)
        calls = self._suite.fixtures[key.fixture].help_phrase is not None
        stimulus = Stimulus(
            wave + rng.normal(0, gain(floor_dbfs), len(wave)),
            noise,
            calls,
            tail_samples=tail_samples,
            head_samples=head_samples,
        )
        if not condition:
            return stimulus
        before = self._history(condition, generator(self._seed, key.fixture, key.repetition, "history"))
        return replace(stimulus, before=before + rng.normal(0, gain(floor_dbfs), len(before)))

    def _history(self, condition: Condition, rng: np.random.Generator) -> Wave:
        sound = np.zeros(0)
        if name := condition.after:
            length = round(condition.after_s * RATE_HZ)
            source = SOUNDS[name](length, rng) if name in SOUNDS else self._recording(name)
            sound = faded(stretch_of(source, length, rng))
            sound *= gain(condition.after_dbfs - active_level_dbfs(sound))
        return np.pad(sound, (0, round(condition.pause_s * RATE_HZ)))

    def _treat(self, wave: Wave, condition: Condition, rng: np.random.Generator) -> tuple[Wave, Wave | None]:
        if condition.rt60_s:
            wave = reverberate(wave, simulated_room(condition.rt60_s, generator("room")))[: len(wave)]
        elif condition.impulse_response:
            wave = reverberate(wave, self._recording(condition.impulse_response))[: len(wave)]
        wave, noise = wave * gain(condition.level_db), None
        if condition.noise and condition.snr_db is not None:
            make = NOISES.get(condition.noise)
            source = make(len(wave), rng) if make else self._recording(condition.noise)
            noise = noise_at_snr(wave, source, condition.snr_db, len(wave), rng)
        if condition.telephone:
            return telephone(wave), None if noise is None else telephone(noise)
        return wave, noise
