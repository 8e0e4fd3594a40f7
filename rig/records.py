"""What a run writes down. The stages of the pipeline meet in these records and nowhere else."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from firmware_bridge.console import Failure
from firmware_bridge.virtual import Build
from rig.asr.recogniser import Canary, Transcript
from rig.asr.settings import RecogniserIdentity
from rig.downstream.contract import Answer
from rig.migration import Versioned
from rig.options import Options
from rig.schema import AnswerHash, PathName, Probability, Record
from rig.signal.measures import Measures
from rig.signal.outline import Outline

AttemptStatus = Literal["captured", "fault", "invalid"]
MIN_REPETITIONS = 5  # in a baseline, for its scatter
MEMORY_STEP = "memory"  # stands for the measuring of a path's memory, if the device fails during that
SAMENESS_STEP = "sameness"  # likewise, for the probe by which it is known again
LATE_CALL_STEP = "late call"
UNCALIBRATED = "uncalibrated"  # how the description of such a loudspeaker's level begins


class Clip(NamedTuple):
    """One fixture under one condition. Stored files and reports know it by its name."""

    fixture: str
    condition: str = ""  # empty when untreated

    @property
    def name(self) -> str:
        return f"{self.fixture}@{self.condition}" if self.condition else self.fixture

    @classmethod
    def named(cls, name: str) -> "Clip":
        return cls(*name.split("@", 1))


class Rung(NamedTuple):
    """The condition of a trial that measures a margin: a scene, and the call's level in it."""

    scene: str
    level_db: int

    @property
    def name(self) -> str:
        return f"{self.scene}:{self.level_db}"  # no name of a user's can hold a colon

    @classmethod
    def named(cls, condition: str) -> "Rung | None":
        scene, _, level_db = condition.partition(":")
        return cls(scene, int(level_db)) if level_db.isdecimal() else None


class Key(NamedTuple):
    """One trial of a run."""

    fixture: str
    condition: str
    repetition: int  # from 1

    @property
    def clip(self) -> str:
        return Clip(self.fixture, self.condition).name

    @property
    def rung(self) -> Rung | None:
        return Rung.named(self.condition)


class Firmware(Record):
    project: str
    version: str
    elf_sha256: str
    board: str
    virtual: bool
    mic_gain_db: float
    mic_mask: int
    channels: str = ""  # as it declares them, such as MRMN. Empty is mono

    def __str__(self) -> str:
        return f"{self.project} {self.version} ({self.elf_sha256[:9]}{', virtual' if self.virtual else ''})"


class Start(Record):
    """The state in which each trial finds the DSP."""

    method: Literal["restart", "reset", "none"]  # of the device program; of the firmware's DSP
    lead_in_s: float = 0  # of wordless speech, for what that leaves in the path's memory
    settles: bool = True  # false if the path remembers for longer than any lead-in

    @property
    def afresh(self) -> bool:
        return self.method != "none"

    @property
    def forgets(self) -> bool:
        """Whether the rig makes the path forget, which could hide a fault that needs time."""
        return self.afresh or self.lead_in_s > 0

    def __str__(self) -> str:
        how = {"restart": "a restart of the device", "reset": "a reset of the DSP"}.get(self.method)
        lead_in = f"a lead-in of {self.lead_in_s:g} s" if self.lead_in_s else None
        return (
            " and ".join(filter(None, (how, lead_in))) or "no reset or lead-in, since the path has no memory"
        )


class System(Record):
    """What the audio went through."""

    path: PathName
    bench: str | None = None
    firmware: Firmware | None = None
    calibration: str | None = None  # of the loudspeaker, on the acoustic path
    speech_db_spl: float | None = None  # what the playback gain aimed at; None when none was applied
    playback_rate_hz: int | None = None  # of the sound card
    reference_microphone: bool = False
    start: Start | None = None  # None with no device
    microphone_spacing_m: float | None = None  # that the audio was rendered for, if for several microphones

    @property
    def injected_channels(self) -> str:
        """The role of each channel that the rig feeds, such as MRM. Over the air it feeds none."""
        return "" if self.room or not self.firmware else self.firmware.channels.replace("N", "")

    @property
    def virtual(self) -> bool:
        return self.firmware is None or self.firmware.virtual

    @property
    def has_dsp(self) -> bool:
        """Whether any of the team's own code had the audio. The virtual device alone has none."""
        firmware = self.firmware
        return firmware is not None and (firmware.project != Build.project or "pipeline" in firmware.version)

    @property
    def is_uncalibrated(self) -> bool:
        """Whether nobody knows how loud it was. A calibration that has expired still gives a gain."""
        return self.room and (self.calibration or UNCALIBRATED).startswith(UNCALIBRATED)

    @property
    def room(self) -> bool:
        return self.path == "acoustic"


class Setup(Versioned):
    """What made a set of results, be it a run's or a baseline's."""

    system: System
    recogniser: RecogniserIdentity
    reference: RecogniserIdentity | None = None
    downstream: str | None

    @property
    def listeners(self) -> list[RecogniserIdentity]:
        """Each recogniser that heard every capture. Every other `listeners` is in this order.

        A file holds the first one's results at its top, and the second's under `reference`.
        """
        return [self.recogniser, *filter(None, [self.reference])]


class Header(Setup):
    type: Literal["run"] = "run"
    id: str
    started: datetime
    options: Options
    suite_fingerprint: str
    stimuli: dict[str, str]  # clip: what its audio is made from
    plan: tuple[Key, ...]
    sequences: int = 1  # how often it plays the unbroken sequence, if the path has one
    late_calls: tuple[str, ...] = ()  # the fixtures that end that sequence, if the device's decisions count
    gated: bool = True  # false for the plan of a search or a soak, which a run's gates cannot judge
    probe: tuple[Outline, Outline] | None = None  # of a software device: two captures of one fixed sound
    probe_share: float = 0  # of real time, that its frames took over that sound
    probe_events: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # what a few calls made it raise
    finished_scenes: tuple[str, ...] = ()  # whose margins need no more trials

    @property
    def fixtures(self) -> set[str]:
        """All that it plays, or may come to play as its plan grows."""
        return {Clip.named(clip).fixture for clip in self.stimuli}


class Addition(Record):
    """Trials by which the plan grew while it ran."""

    type: Literal["addition"] = "addition"
    stimuli: dict[str, str]
    plan: tuple[Key, ...]
    finished_scenes: tuple[str, ...] = ()  # without this, a kill between two additions would leave no trace


class Canaries(Record):
    """A few fixtures as one machine transcribed them, straight from their files."""

    type: Literal["canaries"] = "canaries"
    machine: str
    clips: dict[str, Canary]
    reference: dict[str, Canary] = Field(default_factory=dict)

    @classmethod
    def of(cls, machine: str, listeners: Sequence[dict[str, Canary]]) -> Self:
        return cls(machine=machine, **dict(zip(("clips", "reference"), listeners, strict=False)))

    @property
    def listeners(self) -> list[dict[str, Canary]]:
        return [self.clips, *filter(None, [self.reference])]

    def changed(self, change: Callable[[str, Canary], Canary]) -> Self:
        return self.of(self.machine, [{n: change(n, c) for n, c in each.items()} for each in self.listeners])

    def only(self, fixtures: Container[str]) -> Self:
        return self.of(
            self.machine, [{n: c for n, c in each.items() if n in fixtures} for each in self.listeners]
        )


class Alert(Record):
    """What the product itself raised during a trial."""

    after_s: float | None = None  # from the end of the speech; None when it raised nothing
    early_s: float | None = None  # likewise, of one that came before a call began
    reception_proven: bool = True  # by then, something on the alert's topic had reached the rig


class Event(Record):
    label: str
    after_s: float  # from the end of the speech


class Events(Record):
    """The device's own decisions during a trial. Only `labels` were listened for."""

    labels: tuple[str, ...]
    raised: tuple[Event, ...]
    speech_s: float  # an event from earlier than this before the end is no answer to the speech
    listened_s: float  # after the end
    others: int = 0  # with other labels. Those may quote what was said, so only the log has them


class FrameTimes(Record):
    """How long the DSP took over each frame, against the time that the frame lasts."""

    # How many frames took each share of it, rounded up.
    by_percent: Annotated[dict[int, Annotated[int, Field(gt=0)]], Field(min_length=1)]
    busy_s: Annotated[float, Field(ge=0)]
    audio_s: Annotated[float, Field(gt=0)]
    behind_s: Annotated[float, Field(ge=0)] = 0  # the most microphone audio that was ever left waiting


class PromptCheck(Record):
    """A trial's twin, with the device's own playback and a wordless talker. Nothing in it is a call."""

    capture: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    events: Events | None = None
    alert: Alert | None = None


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a trial observes besides its audio.

    A capture, an attempt in the journal and a scored trial each extend this, so a new field needs no copying.
    """

    fault: Failure | None = None
    log: str = ""
    free_heap_bytes: int | None = None
    reference_level_db: float | None = None  # at the reference microphone, against the stimulus
    alert: Alert | None = None  # None when alerts were not watched
    events: Events | None = None  # None when they were not watched, or the device cannot report them
    frame_times: FrameTimes | None = None
    began_s: float = 0  # how much audio this run had played into the device by then
    prompt_check: PromptCheck | None = None


def observed(record: Observation) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(Observation)}


@dataclass(frozen=True, kw_only=True)
class _AttemptHead:
    """A base of its own puts these first on the journal's line."""

    type: Literal["attempt"] = "attempt"
    key: Key
    status: AttemptStatus


@dataclass(frozen=True, kw_only=True)
class Attempt(Observation, _AttemptHead):
    problem: str | None = None
    capture: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None  # the hash of its samples

    @property
    def captures(self) -> list[str]:
        return [
            sha256 for sha256 in (self.capture, self.prompt_check and self.prompt_check.capture) if sha256
        ]


class Reading(Record):
    """What one listener made of a capture."""

    transcript: str
    hearing: tuple[Probability, ...] = ()  # of each expected word
    audio: Answer | None = None  # the downstream's answer to the transcript
    prompt_transcript: str | None = None  # of the trial's prompt check


class Analysis(Reading):
    """All that is worked out from one capture, short of scoring it."""

    type: Literal["reading"] = "reading"
    key: Key
    decode_s: float
    answer_hash: AnswerHash
    measures: Measures
    control: Answer | None = None  # the downstream's answer to the expected text
    retries: int = 0  # of the request to a team's own recogniser
    reference: Reading | None = None

    @property
    def listeners(self) -> list[Reading]:
        return [self, *filter(None, [self.reference])]

    def with_listeners(self, readings: Sequence[Reading]) -> Self:
        first, *others = readings
        return self.replaced(**dict(first) | {"reference": next(iter(others), None)})

    @property
    def transcripts(self) -> list[str]:
        texts = (text for each in self.listeners for text in (each.transcript, each.prompt_transcript))
        return [text for text in texts if text is not None]

    @classmethod
    def of(cls, key: Key, heard: Transcript, answer_hash: str, measures: Measures) -> "Analysis":
        return cls(
            key=key,
            transcript=heard.text,
            decode_s=heard.decode_s,
            hearing=tuple(heard.hearing),
            retries=heard.retries,
            answer_hash=answer_hash,
            measures=measures,
        )


class Measured(Record):
    """The signal of a capture that a run which stopped early did not wait to transcribe."""

    type: Literal["measures"] = "measures"
    key: Key
    measures: Measures


@dataclass(frozen=True, kw_only=True)
class Step(Observation):
    """One stream of wordless speech. It is measured, and not transcribed.

    Or else a late call, of which only the device's decisions are kept.
    """

    name: str
    fixture: str | None = None  # of a late call
    status: AttemptStatus
    problem: str | None = None
    capture: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    measures: Measures = field(default_factory=dict)


class Unbroken(Record):
    """Steps that were played with no reset between them, then any of the channel check, and any late calls.

    They end with the first that failed.
    """

    type: Literal["unbroken"] = "unbroken"
    steps: tuple[Step, ...]
    spare: bool = False  # played only so that the run could become a baseline, which needs its scatter

    @property
    def status(self) -> AttemptStatus:
        return self.steps[-1].status

    @property
    def valid(self) -> bool:
        return self.status != "invalid"


class Stop(Record):
    """The run ended before its plan did."""

    type: Literal["stop"] = "stop"
    reason: str
    early: bool = False  # on request, since its failure was certain


Entry = Header | Addition | Canaries | Attempt | Measured | Analysis | Unbroken | Stop


def capture_name(samples_sha256: str) -> str:
    return f"captures/{samples_sha256[:32]}.wav"
