"""A trial's audio: the fixture under its condition, varied so that no two repetitions are the same."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rig.audio.backgrounds import BACKGROUNDS
from rig.audio.effects import active_level_dbfs, change_speed, faded, telephone
from rig.audio.levels import dbfs_of
from rig.audio.noise import Noise, noise_at_snr, stretch_of
from rig.audio.prompt import PLAYBACKS
from rig.audio.rooms import reverberate, simulated_room
from rig.audio.samples import RATE_HZ, Wave, gain, level_dbfs, sample_hash, to_samples, to_wave
from rig.audio.wordless import SOUNDS, speech
from rig.capture import Playback, Stimulus
from rig.errors import RigError
from rig.privacy.consent import read_backdrop
from rig.records import Key
from rig.suite.config import Condition
from rig.suite.suite import Suite

LEAD_S, OFFSET_S, TAIL_S = 0.3, 0.2, 0.3
LEARNING_S = 4  # of playback before the capture, for an echo canceller to find its filter
ALONE_S = 1.5  # of playback in the capture before the resident speaks, in which the echo is measured
SETTLING_S = 2  # of a scene's noise before the capture, since a noise suppressor has long got used to it
GAIN_DB = 1.5
FLOOR_DBFS = (-72.0, -66.0)
_FLOOR_PEAK_DBFS = -60
_HIGHEST_PEAK = 0.99
_HIGHEST_PEAK_IN_A_SCENE = 0.72  # a bench may turn it up by 2.5 dB
_QUIETEST_PHRASE_DB = 25  # under its sentence. Marking a pause by mistake would flatter the margin
_LONGEST_NOISE_S = 1_800
_UNTREATED = Condition(name="untreated")


def generator(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()))


def _silent_end(wave: Wave) -> int:
    """How many of its last samples are lost in the noise floor that every stimulus has."""
    for end in range(len(wave), 0, -RATE_HZ):  # a second at a time, since the first is usually enough
        part = wave[max(end - RATE_HZ, 0) : end]
        if len(audible := np.flatnonzero(np.abs(part) > gain(_FLOOR_PEAK_DBFS))):
            return len(wave) - (end - len(part)) - 1 - int(audible[-1])
    return 0


def _sent(wave: Wave, condition: Condition) -> Wave:
    return telephone(wave) if condition.telephone else wave


def _of_room(wet: Wave, dry: Wave, level_db: float, condition: Condition) -> Wave:
    return _sent((wet - dry * (wet @ dry) / max(float(dry @ dry), 1e-20)) * gain(level_db), condition)


class Stimuli:
    """A stimulus depends on the seed, the fixture, the condition and the repetition, and nothing else."""

    def __init__(self, suite: Suite, seed: int) -> None:
        self._suite, self._seed = suite, seed
        self._conditions = {condition.name: condition for condition in suite.config.conditions}
        self._scenes = suite.config.all_scenes
        self._recording = cache(self._read)
        self._recording_hash = cache(lambda name: sample_hash(to_samples(self._recording(name))))

    def _read(self, name: str) -> Wave:
        wave = to_wave(read_backdrop(self._suite.root, self._suite.root / name, _LONGEST_NOISE_S))
        if not wave.any():
            raise RigError(f"{name} is silent, so it can be no noise, playback or room.")
        return wave

    def add(self, conditions: Iterable[Condition]) -> None:
        self._conditions |= {condition.name: condition for condition in conditions}

    def condition(self, key: Key) -> Condition:
        return (
            self._scenes.get(key.rung.scene.casefold()) if key.rung else self._conditions.get(key.condition)
        ) or _UNTREATED

    def identities(self, keys: Iterable[Key]) -> dict[str, str]:
        """By clip."""
        return {clip: self.identity(key) for clip, key in {key.clip: key for key in keys}.items()}

    def identity(self, key: Key) -> str:
        """Changes when anything that the clip's audio is made from does. A scene's rungs all share one."""
        sha256 = self._suite.fixtures[key.fixture].sha256
        if (condition := self.condition(key)) is not _UNTREATED:
            files = filter(
                None,
                (
                    condition.noise_file,
                    condition.impulse_response,
                    condition.after_file,
                    condition.playback_file,
                ),
            )
            treatment = condition.model_dump_json(exclude={"slices", "tiers", "paths"}, exclude_defaults=True)
            hashes = [self._recording_hash(name) for name in files]
            if key.rung and (span := self._suite.fixtures[key.fixture].help_phrase_s):
                treatment += repr(span)
            sha256 = hashlib.sha256(repr((sha256, treatment, hashes)).encode()).hexdigest()
        return sha256[:16]

    def make(self, key: Key) -> Stimulus:
        return self._make(key, to_wave(self._suite.samples(key.fixture)))

    def call_s(self, key: Key) -> tuple[float, float] | None:
        """Where the help phrase starts and ends in the stimulus, if its fixture says."""
        fixture, speed = self._suite.fixtures[key.fixture], self.condition(key).speed
        if not (span := fixture.help_phrase_s):
            return None
        lead_s = len(self.make(key).speech) / RATE_HZ - TAIL_S - fixture.duration_s / speed
        return lead_s + span[0] / speed, lead_s + span[1] / speed

    def has_playback(self, key: Key) -> bool:
        return bool(self.condition(key).playback)

    def may_pass_for_call(self, key: Key, *, any_sound: bool) -> bool:
        """Whether the trial's playback could be taken for the resident, as a prompt or a file could."""
        fixture, name = (
            self._suite.fixtures[key.fixture],
            self.condition(key).playback,
        )
        return bool(
            name and (fixture.help_phrase or fixture.expected_event) and (any_sound or name not in SOUNDS)
        )

    def without_words(self, key: Key) -> Stimulus:
        """The trial with a wordless talker in the resident's place.

        Silence would not do: a canceller lets most echo through while somebody talks.
        """
        wave = to_wave(self._suite.samples(key.fixture))
        head, tail = _silent_end(wave[::-1]), _silent_end(wave)
        talker = speech(len(wave) - head - tail, generator(self._seed, *key, "talker"))
        talker *= gain(active_level_dbfs(wave) - active_level_dbfs(talker))
        return replace(self._make(key, np.pad(talker, (head, tail))), calls_for_help=False)

    def _make(self, key: Key, wave: Wave) -> Stimulus:
        def rng_for(*part: str) -> np.random.Generator:
            """Each rung has noise of its own, so that all of a call's trials are independent."""
            return generator(self._seed, key.fixture, key.repetition, *part, *(key.rung or ()))

        rng, condition = rng_for(), self.condition(key)
        lead = round((LEAD_S + rng.uniform(0, OFFSET_S)) * RATE_HZ)
        lead += round(ALONE_S * RATE_HZ) if condition.playback else 0
        gain_db, floor_dbfs = rng.uniform(-GAIN_DB, GAIN_DB), rng.uniform(*FLOOR_DBFS)
        # A loud fixture is turned down first, so that the rig's own variation never clips it.
        wave *= gain(gain_db) * min(
            1.0, _HIGHEST_PEAK / gain(GAIN_DB) / max(np.abs(wave).max(initial=0), 1e-9)
        )
        if condition.speed != 1:
            wave = change_speed(wave, condition.speed)
        head_samples = lead + _silent_end(wave[::-1])
        tail_samples = round(TAIL_S * RATE_HZ) + _silent_end(wave)
        dry, before = (
            np.pad(wave, (lead, round(TAIL_S * RATE_HZ))),
            self._history(condition, rng_for("history")),
        )
        if key.rung:
            call_dbfs = dbfs_of(key.rung.level_db) + gain_db + self._over_its_phrase_db(key.fixture)
            wave, room, settling, noise = self._in_scene(dry, condition, call_dbfs, rng_for("noise"))
            before = np.concatenate([before, settling])
        else:
            wave, room, noise = self._treat(dry, condition, rng_for("noise"))
        hiss, playback = rng.normal(0, gain(floor_dbfs), len(wave)), None
        if name := condition.playback:
            playback = self._playback(name, condition, len(before), len(wave), rng_for("playback"))
            before = np.pad(before, (len(playback.sound) - len(before) - len(wave), 0))
        return Stimulus(
            wave + hiss,
            noise,
            calls_for_help=self._suite.fixtures[key.fixture].is_call,
            before=before + rng.normal(0, gain(floor_dbfs), len(before)),
            tail_samples=tail_samples,
            head_samples=head_samples,
            playback=playback,
            diffuse=lambda: room() + hiss,
            talker_degrees=condition.talker_degrees,
            noise_degrees=condition.noise_degrees,
        )

    def _over_its_phrase_db(self, fixture: str) -> float:
        """How much louder a whole recording is than its help phrase, if it says where that is."""
        if not (span := self._suite.fixtures[fixture].help_phrase_s):
            return 0
        wave, (start, end) = to_wave(self._suite.samples(fixture)), (round(at * RATE_HZ) for at in span)
        if (over_db := active_level_dbfs(wave) - active_level_dbfs(wave[start:end])) > _QUIETEST_PHRASE_DB:
            raise RigError(f'Nobody speaks where the help_phrase_s of "{fixture}" says. Correct it.')
        return over_db

    def _sound(
        self, make: Noise | None, name: str, length: int, dbfs: float, rng: np.random.Generator
    ) -> Wave:
        """A built-in sound, or else the file `name`."""
        source = make(length, rng) if make else self._recording(name)
        sound = faded(stretch_of(source, length, rng))
        return sound * gain(dbfs - active_level_dbfs(sound))

    def _history(self, condition: Condition, rng: np.random.Generator) -> Wave:
        sound = np.zeros(0)
        if name := condition.after:
            sound = self._sound(
                SOUNDS.get(name), name, round(condition.after_s * RATE_HZ), condition.after_dbfs, rng
            )
        return np.pad(sound, (0, round(condition.pause_s * RATE_HZ)))

    def _playback(
        self, name: str, condition: Condition, history: int, length: int, rng: np.random.Generator
    ) -> Playback:
        """A device in a room has spoken before, so its canceller first learns from wordless speech."""
        first = self._sound(speech, "", round(LEARNING_S * RATE_HZ), condition.playback_dbfs, rng)
        sound = self._sound(PLAYBACKS.get(name), name, length, condition.playback_dbfs, rng)
        return Playback(name, np.concatenate([first, np.zeros(history), sound]), condition.rt60_s)

    def _in_room(self, dry: Wave, condition: Condition) -> Wave:
        if condition.rt60_s:
            return reverberate(dry, simulated_room(condition.rt60_s, generator("room")))
        name = condition.impulse_response
        return reverberate(dry, self._recording(name)) if name else dry

    def _noise(self, name: str, length: int, rng: np.random.Generator) -> Wave:
        make = BACKGROUNDS.get(name)
        return make(length, rng) if make else self._recording(name)

    def _treat(
        self, dry: Wave, condition: Condition, rng: np.random.Generator
    ) -> tuple[Wave, Callable[[], Wave], Wave | None]:
        """The speech, a way to work out the part of it that is the room's, and the noise."""
        wet, noise = self._in_room(dry, condition), None
        wave = wet * gain(condition.level_db)
        if condition.noise and condition.snr_db is not None:
            source = self._noise(condition.noise, len(wave), rng)
            noise = _sent(noise_at_snr(wave, source, condition.snr_db, len(wave), rng), condition)
        return _sent(wave, condition), partial(_of_room, wet, dry, condition.level_db, condition), noise

    def _in_scene(
        self, dry: Wave, scene: Condition, call_dbfs: float, rng: np.random.Generator
    ) -> tuple[Wave, Callable[[], Wave], Wave, Wave | None]:
        """As `_treat`, with the noise in two parts: before the capture, and during it.

        The noise is as loud as it would be against an ordinary voice, whatever the call's own level.
        """
        wet, settling, noise = self._in_room(dry, scene), np.zeros(0), None
        level_db, room_left = call_dbfs - active_level_dbfs(wet), np.full(len(wet), _HIGHEST_PEAK_IN_A_SCENE)
        if scene.noise and scene.background_db is not None:
            length = len(wet) + SETTLING_S * RATE_HZ
            whole = stretch_of(self._noise(scene.noise, length, rng), length, rng)
            whole = _sent(whole * gain(dbfs_of(scene.background_db) - level_dbfs(whole)), scene)
            whole = np.clip(whole, -_HIGHEST_PEAK_IN_A_SCENE, _HIGHEST_PEAK_IN_A_SCENE)
            settling, noise = np.split(whole, [SETTLING_S * RATE_HZ])
            room_left -= np.abs(noise)
        wave = np.clip(_sent(wet * gain(level_db), scene), -room_left, room_left)
        return wave, partial(_of_room, wet, dry, level_db, scene), settling, noise
