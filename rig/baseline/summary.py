"""The summary of a run's results. A baseline is one of these, and an approval."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat

from rig.migration import VersionedCounts
from rig.records import Canaries, Setup
from rig.schema import AnswerHash, Probability, Record
from rig.signal.measures import Measures


class ClipScores(Record):
    """One clip, as one listener heard it. The tuples have an item for each repetition."""

    hard: bool = False  # accepted although it does not always pass
    call_missed: int = 0  # in how many its phrase, event or alert was, if the call was accepted all the same
    added: int = 0  # how many of the last were played because of how the others came out
    words: int
    errors: tuple[int, ...]
    passed: int
    invented_text: int = 0
    non_english: int = 0
    help_missed: int = 0
    false_help: int = 0
    entities_lost: tuple[int, ...] = ()  # how many
    entity_missed: tuple[int, ...] = ()  # by entity, in how many
    negation_changed: int | None = None  # in how many. A file holds it only for a clip that can fail
    hearing: tuple[Probability, ...] = ()
    help_hearing: tuple[Probability, ...] = ()
    entity_hearing: tuple[tuple[Probability, ...], ...] = ()  # by entity, then by repetition
    transcripts: tuple[str, ...] = ()  # none for a restricted fixture
    control_passed: int | None = None
    speech_attributable: int | None = None
    task_lost: tuple[int, ...] = ()  # 1 where it was speech-attributable, if repetitions were added
    # Of an accepted call: how long after it the device raised each event or alert, if it did.
    # Its late calls follow its repetitions.
    answers_s: dict[str, tuple[FiniteFloat | None, ...]] = Field(default_factory=dict)

    @property
    def repetitions(self) -> int:
        return len(self.errors)

    @property
    def wer(self) -> list[float]:
        return [errors / self.words for errors in self.errors if self.words]

    @property
    def tasks(self) -> Sequence[int]:
        """1 for each repetition whose task failed only as speech."""
        lost = self.speech_attributable or 0
        return self.task_lost or [1] * lost + [0] * (self.repetitions - lost)

    def planned(self, values: Sequence[float]) -> Sequence[float]:
        """Without the added repetitions, which would bias a mean."""
        return values[: self.repetitions - self.added]

    @property
    def required_hearing(self) -> list[tuple[float, ...]]:
        """The scores of the fixture's `required` words, in that order."""
        return [*filter(None, [self.help_hearing]), *self.entity_hearing]


class Ladder(Record):
    """One call in one scene. Each rung is a level in dB, and has an item for each trial at it."""

    stimulus: str
    edge_db: FiniteFloat = 0  # where it is heard half of the time. Outside the rungs if never, or always
    heard: dict[int, Annotated[tuple[Literal[0, 1], ...], Field(min_length=1)]]
    scores: dict[int, Annotated[tuple[Probability, ...], Field(min_length=1)]] = Field(default_factory=dict)

    @property
    def trials(self) -> int:
        return sum(map(len, self.heard.values()))


class Extension(Record):
    """On a clip that was added or scored again since the baseline was recorded."""

    accepted: date
    by: str = ""
    reason: str
    of: str  # the `identity` of the baseline then. A merge in git can bring the clip into another one


class _MadeFrom(Record):
    """A base of its own puts these first in the file."""

    stimulus: str
    answer_hash: AnswerHash
    extension: Extension | None = None


class ClipSummary(ClipScores, _MadeFrom):
    hearing_hash: str = ""  # the fixture's, when its hearing scores were taken
    captures: tuple[str, ...] = ()  # their files in a run directory, for when the expected answer is revised
    signal: Measures
    edges: dict[str, Ladder] = Field(default_factory=dict)  # of an untreated call, by scene
    reference: ClipScores | None = None

    @property
    def listeners(self) -> list[ClipScores]:
        return [self, *filter(None, [self.reference])]

    def with_listeners(self, scores: Sequence[ClipScores]) -> Self:
        first, *others = scores
        return self.replaced(**dict(first) | {"reference": next(iter(others), None)})


class Summary(VersionedCounts, Setup):
    canaries: Canaries
    reference_level_db: float | None = None  # of the loudspeaker, at the reference microphone
    seed: int
    unbroken: dict[str, Measures] = Field(default_factory=dict)  # by step of the unbroken sequence
    channel_check: dict[str, FiniteFloat] = Field(
        default_factory=dict
    )  # by step, if the firmware has channels
    clips: dict[str, ClipSummary]

    @property
    def hard(self) -> dict[str, ClipSummary]:
        return {name: clip for name, clip in self.clips.items() if clip.hard}

    @property
    def accepted_calls(self) -> dict[str, ClipSummary]:
        return {name: clip for name, clip in self.clips.items() if clip.call_missed}

    @property
    def signals(self) -> dict[str, Measures]:
        return {name: clip.signal for name, clip in self.clips.items()}

    def heard_by(self, listener: int) -> Self:
        """As if no other had listened. A reference recogniser is held to its only listener, if it has one."""
        if len(self.listeners) == 1:
            return self
        return self.replaced(
            recogniser=self.listeners[listener],
            reference=None,
            canaries=Canaries.of(self.canaries.machine, self.canaries.listeners[listener:][:1] or [{}]),
            clips={
                name: clip.with_listeners([clip.listeners[listener]]) for name, clip in self.clips.items()
            },
        )
