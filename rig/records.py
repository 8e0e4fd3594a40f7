"""What a run writes down. The stages of the pipeline meet in these records and nowhere else."""

from collections.abc import Container
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from firmware_bridge.console import Failure
from firmware_bridge.virtual import Build
from rig.asr.recogniser import Canary, Transcript
from rig.asr.settings import RecogniserIdentity
from rig.downstream.contract import Answer
from rig.options import PLAN_FLAGS, Options
from rig.schema import AnswerHash, PathName, Probability, Record
from rig.signal.measures import Measures
from rig.signal.outline import Outline, are_alike, distance_db

AttemptStatus = Literal["captured", "fault", "invalid"]
MIN_REPETITIONS = 5  # in a baseline, for its scatter
MEMORY_STEP = "memory"  # stands for the measuring of a path's memory, if the device fails during that
SAMENESS_STEP = "sameness"  # likewise, for the check that it is still the same device
OTHER_SOUND = "effect of the device on audio"
OTHER_WORDS = "recogniser's words for the canary clips"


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


class Key(NamedTuple):
    """One trial of a run."""

    fixture: str
    condition: str
    repetition: int  # from 1

    @property
    def clip(self) -> str:
        return Clip(self.fixture, self.condition).name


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
    """The state in which each trial finds the audio path."""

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
        how = {"restart": "a restart of the device", "reset": "a reset of the audio path"}.get(self.method)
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
    start: Start | None = None  # None with no device, and where each trial follows on from the one before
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
    def room(self) -> bool:
        return self.path == "acoustic"


class Header(Record):
    type: Literal["run"] = "run"
    format: Literal[1] = 1
    id: str
    started: datetime
    options: Options
    system: System
    recogniser: RecogniserIdentity
    reference: RecogniserIdentity | None = None  # the Whisper that hears every capture too
    downstream: str | None
    signal_version: int
    hearing_version: int = 0  # 0 is from before there was a hearing score
    suite_fingerprint: str
    stimuli: dict[str, str]  # clip: what its audio is made from
    plan: tuple[Key, ...]
    sequences: int = 1  # how often it plays the unbroken sequence, if the path has one
    probe: tuple[Outline, Outline] | None = None  # in a shard: two captures of one fixed sound

    def _sounds_unlike(self, other: "Header") -> bool:
        if not (self.probe and other.probe):
            return False
        distances = [distance_db(ours, theirs) for ours in self.probe for theirs in other.probe]
        return not are_alike(distances, max(distance_db(*self.probe), distance_db(*other.probe)))

    def differences(self, other: "Header", *, shards: bool = False) -> list[str]:
        """What stops the two from being parts of one run. Shards have their own plans and boards.

        A pipeline's hash is only of the files that its command names. A resume plays the earlier trials
        again, and has no need of it. Shards have only their short probes, so they have to agree in both.
        """
        unsaid = {"board"} if shards else {"elf_sha256"} if self.options.pipeline else set()

        def facts(header: Header) -> dict[str, object]:
            options, system, firmware = header.options, header.system, header.system.firmware
            return {
                "suite": header.suite_fingerprint,
                "recogniser": (
                    header.recogniser.fingerprint,
                    header.reference and header.reference.fingerprint,
                ),
                "firmware": firmware and firmware.model_dump(exclude=unsaid),
                "bench": (system.bench, system.calibration, system.reference_microphone),
                "spacing of the microphones": system.microphone_spacing_m,
                "start of each trial": system.start and system.start.afresh,
                "downstream": header.downstream,
                "version of the rig": (header.signal_version, header.hearing_version) if shards else None,
                "options": options.model_dump(include={*PLAN_FLAGS, "only", "fault"}),
                "plan": None if shards else (header.plan, header.stimuli),
            }

        ours, theirs = facts(self), facts(other)
        changed = [name for name in ours if ours[name] != theirs[name]]
        changed += [OTHER_SOUND] if self._sounds_unlike(other) else []
        newer = self.signal_version > other.signal_version or self.hearing_version not in (
            0,
            other.hearing_version,
        )
        changed += ["version of the rig"] if newer and not shards else []
        return [name for name in changed if name != "plan"] or changed


class Canaries(Record):
    """A few fixtures as one machine transcribed them, straight from their files."""

    type: Literal["canaries"] = "canaries"
    machine: str
    clips: dict[str, Canary]
    reference: dict[str, Canary] = Field(default_factory=dict)  # the same clips

    def mostly_differ_from(self, other: "Canaries") -> bool:
        """For a team's own recogniser, which may vary a little without having changed."""
        same = [canary == other.clips[name] for name, canary in self.clips.items() if name in other.clips]
        return same.count(False) > same.count(True)

    def only(self, fixtures: Container[str]) -> Self:
        clips, reference = (
            {n: c for n, c in each.items() if n in fixtures} for each in (self.clips, self.reference)
        )
        return self.replaced(clips=clips, reference=reference)

    def of_reference(self) -> Self:
        return self.replaced(clips=self.reference, reference={})


class Alert(Record):
    """What the product itself raised during a trial."""

    after_s: float | None = None  # from the end of the speech; None when it raised nothing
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
    """How long the audio path took over each frame, against the time that the frame lasts."""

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


class ReferenceReading(Record):
    """What the reference recogniser made of a capture."""

    transcript: str
    hearing: tuple[Probability, ...] = ()
    audio: Answer | None = None
    prompt_transcript: str | None = None


class Analysis(Record):
    """All that is worked out from one capture, short of scoring it."""

    type: Literal["reading"] = "reading"
    key: Key
    transcript: str
    decode_s: float
    hearing: tuple[Probability, ...] = ()  # of each expected word
    answer_hash: AnswerHash
    measures: Measures
    control: Answer | None = None
    audio: Answer | None = None
    retries: int = 0  # of the request to a team's own recogniser
    reference: ReferenceReading | None = None
    prompt_transcript: str | None = None  # of its prompt check

    @property
    def transcripts(self) -> list[str]:
        readings: tuple[Analysis | ReferenceReading | None, ...] = (self, self.reference)
        texts = (text for each in readings if each for text in (each.transcript, each.prompt_transcript))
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
    """One stream of wordless speech. It is measured, and not transcribed."""

    name: str
    status: AttemptStatus
    problem: str | None = None
    capture: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    measures: Measures = field(default_factory=dict)


class Unbroken(Record):
    """Steps that were played with no reset between them, and then any of the channel check.

    They end with the first that gave no capture.
    """

    type: Literal["unbroken"] = "unbroken"
    steps: tuple[Step, ...]
    spare: bool = False  # played only so that the run could become a baseline, which needs its scatter

    @property
    def valid(self) -> bool:
        return all(step.status != "invalid" for step in self.steps)


class Stop(Record):
    """The run ended before its plan did."""

    type: Literal["stop"] = "stop"
    reason: str
    early: bool = False  # on request, since its failure was certain


Entry = Header | Canaries | Attempt | Measured | Analysis | Unbroken | Stop


def capture_name(samples_sha256: str) -> str:
    return f"captures/{samples_sha256[:32]}.wav"
