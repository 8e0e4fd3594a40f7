"""gates.yaml: the quorum, the recogniser, the conditions. rig.gates.suite adds the gates themselves."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rig.asr.settings import RecogniserSettings
from rig.audio.backgrounds import BACKGROUNDS
from rig.audio.levels import ORDINARY_DB
from rig.audio.microphones import NOISE_DEGREES, SPACING_M, TALKER_DEGREES
from rig.audio.prompt import PLAYBACKS
from rig.audio.wordless import SOUNDS
from rig.downstream.contract import DownstreamSettings
from rig.schema import FilePath, Fraction, Name, PathName, Repetitions, Section, Text, Tier
from rig.scoring.language import ENGLISH, Language
from rig.suite.fixtures import Fixture

_AFTER_DBFS, _AFTER_S = -16, 10  # 10 dB over ordinary speech, for long enough to pull an AGC down
PLAYBACK_DBFS = -20  # 6 dB over ordinary speech
Degrees = Annotated[float, Field(ge=-90, le=90)]


class Selection(Section):
    """An empty list selects everything."""

    slices: tuple[str, ...] = ()
    tiers: tuple[Tier, ...] = ()

    def in_tier(self, tier: str) -> bool:
        return not self.tiers or tier in self.tiers

    def selects(self, fixture: Fixture) -> bool:
        return not self.slices or fixture.slice.casefold() in map(str.casefold, self.slices)


class Quorum(Section):
    runs: Repetitions = 5
    need: Repetitions = 4
    help_runs: Repetitions = 10

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.need > self.runs:
            raise ValueError(f"the quorum needs {self.need} passes out of only {self.runs} runs.")
        return self

    def needed_of(self, repetitions: int) -> int:
        """The same share of any other number of repetitions, rounded up."""
        return -(-repetitions * self.need // self.runs)


class Condition(Selection):
    """A treatment of the stimulus. Its fixtures are played under it as well as untreated."""

    name: Name
    paths: tuple[PathName, ...] = ()
    level_db: Annotated[float, Field(ge=-90, le=30)] = 0
    noise: FilePath | None = None  # a built-in noise, or an audio file
    snr_db: Annotated[float, Field(ge=-40, le=90)] | None = None
    rt60_s: Annotated[float, Field(gt=0, le=3)] | None = None
    impulse_response: FilePath | None = None
    speed: Annotated[float, Field(ge=0.5, le=2)] = 1
    telephone: bool = False
    after: FilePath | None = None  # what the device hears first: a built-in sound, or an audio file
    after_dbfs: Annotated[float, Field(ge=-90, le=0)] = _AFTER_DBFS
    after_s: Annotated[float, Field(ge=0.1, le=600)] = _AFTER_S
    pause_s: Annotated[float, Field(ge=0, le=600)] = 0  # of near silence, just before the clip
    playback: FilePath | None = None  # what the device plays meanwhile: a built-in sound, or an audio file
    playback_dbfs: Annotated[float, Field(ge=-70, le=-6)] = PLAYBACK_DBFS
    talker_degrees: Degrees = TALKER_DEGREES
    noise_degrees: Degrees = NOISE_DEGREES

    @field_validator("noise", "after", "playback")
    @classmethod
    def _in_any_case(cls, name: str | None, info: ValidationInfo) -> str | None:
        built_in = {"noise": BACKGROUNDS, "after": SOUNDS}.get(info.field_name or "", PLAYBACKS)
        return name.lower() if name and name.lower() in built_in else name

    @property
    def background_db(self) -> float | None:
        """The level of its noise, as a scene."""
        return None if self.snr_db is None else ORDINARY_DB + self.level_db - self.snr_db

    @property
    def noise_file(self) -> str | None:
        return None if self.noise in BACKGROUNDS else self.noise

    @property
    def after_file(self) -> str | None:
        return None if self.after in SOUNDS else self.after

    @property
    def playback_file(self) -> str | None:
        return None if self.playback in PLAYBACKS else self.playback

    @property
    def sound_files(self) -> list[str]:
        return [name for name in (self.noise_file, self.after_file, self.playback_file) if name]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.noise is None) != (self.snr_db is None):
            raise ValueError('"noise" and "snr_db" go together.')
        if not self.after and (self.after_dbfs, self.after_s) != (_AFTER_DBFS, _AFTER_S):
            raise ValueError('"after_dbfs" and "after_s" describe a sound. Name it with "after".')
        if not self.playback and self.playback_dbfs != PLAYBACK_DBFS:
            raise ValueError('"playback_dbfs" is the level of a sound. Name it with "playback".')
        if self.rt60_s and self.impulse_response:
            raise ValueError('give one room: "rt60_s" or "impulse_response".')
        return self


# Their backgrounds are at 30, 45 and 50 dB. Frozen: baselines are made from them.
SCENES = (
    Condition(name="quiet", noise="room_tone", snr_db=30),
    Condition(name="television", noise="television", snr_db=15),
    Condition(name="day_room", noise="day_room", snr_db=10),
)


class AuditSettings(Section):
    training: tuple[FilePath, ...] = ()
    field_audio: FilePath | None = None
    locked: bool = False
    budget: Annotated[int, Field(ge=1)] = 10


class QualificationSettings(Section):
    """What the help trials of each path have to show."""

    reliability: Annotated[Fraction, Field(gt=0, le=0.999)] = 0.95


class UnderTest(Section):
    """The team's DSP, for the loopback path. Each is a command that runs in the suite's directory."""

    build: Text | None = None
    device: Text | None = None
    pipeline: Text | None = None

    @model_validator(mode="after")
    def _is_one_program(self) -> Self:
        if bool(self.device) == bool(self.pipeline):
            raise ValueError('under_test takes either a "device" or a "pipeline", and may have a "build".')
        return self


class Config(Section):
    format: Literal[1] = 1
    language: Language = ENGLISH  # of the fixtures that name none
    under_test: UnderTest | None = None
    recogniser: RecogniserSettings = RecogniserSettings()
    quorum: Quorum = Quorum()
    false_blocks: Annotated[Fraction, Field(ge=0.0001, le=0.2)] = 0.01  # of an unchanged build's runs
    help_phrases: tuple[Text, ...] = ()  # beside those of the fixtures
    calls_for_help: Literal["expected", "none"] = "expected"
    conditions: tuple[Condition, ...] = ()
    scenes: tuple[Condition, ...] = ()  # conditions that only a margin gate plays
    microphone_spacing_m: Annotated[float, Field(ge=0.005, le=0.3)] = SPACING_M
    downstream: DownstreamSettings | None = None
    audit: AuditSettings = AuditSettings()
    qualification: QualificationSettings = QualificationSettings()
    history: FilePath | None = None

    @property
    def all_scenes(self) -> dict[str, Condition]:
        """All that a margin gate may name, in lower case. A suite's own take the place of a built-in one."""
        return {each.name.casefold(): each for each in (*SCENES, *self.conditions, *self.scenes)}
