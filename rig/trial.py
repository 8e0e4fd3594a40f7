"""One trial, scored. Gates, baselines and reports all start from these."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from rig.records import Clip, Key, Observation
from rig.schema import MAX_REPETITIONS
from rig.scoring.attribution import Attribution, Task
from rig.signal.measures import Measures


@dataclass(frozen=True)
class _TrialHead:
    """A base of its own puts these first in report.json."""

    fixture: str
    condition: str
    run: int  # its repetition: from 1, or from 1,001 if it was added to the plan
    outcome: Literal["pass", "fail", "invalid"]


@dataclass(frozen=True, kw_only=True)
class Trial(Observation, _TrialHead):
    reasons: tuple[str, ...] = ()
    transcript: str | None = None  # None unless there was a capture to transcribe
    capture: str | None = None
    errors: int = 0
    words: int = 0
    hearing: float | None = None  # None with no expected words, or no score for them
    word_hearing: tuple[float, ...] = ()
    help_hearing: float | None = None
    help_word_hearing: float | None = None  # the mean of the phrase's words, where that is their product
    entity_hearing: tuple[float, ...] = ()  # of the fixture's entities, sorted by name
    help_heard: bool | None = None
    device_decides: bool = False  # its event answers the clip, whose words are only held to the baseline's
    false_help: str | None = None
    private_phrase: bool = False  # a public clip's transcript holds a restricted fixture's help phrase
    entities_missing: tuple[str, ...] = ()
    negation_changed: bool = False  # one was added or lost
    invented_text: bool = False
    non_english: bool = False
    attempts: int = 0
    latency_s: float | None = None
    attribution: Attribution | None = None
    task: Task | None = None
    measures: Measures = field(default_factory=dict)
    reference: "Trial | None" = None  # the same capture, scored on the reference recogniser's words
    # Gates can read these three. On disk they are in the journal, and not in report.json.
    free_heap_bytes: Annotated[int | None, Field(exclude=True)] = None
    reference_level_db: Annotated[float | None, Field(exclude=True)] = None
    began_s: Annotated[float, Field(exclude=True)] = 0

    @property
    def listeners(self) -> list["Trial"]:
        return [self, *filter(None, [self.reference])]

    @property
    def is_added(self) -> bool:
        """Whether it was played because of how earlier ones came out. A rate leaves such trials out."""
        return self.run > MAX_REPETITIONS

    @property
    def is_on_rung(self) -> bool:
        """Whether it only measures a margin. A crash in a scene is a crash like any other."""
        return self.key.rung is not None and not self.fault

    @property
    def key(self) -> Key:
        return Key(self.fixture, self.condition, self.run)

    @property
    def clip(self) -> str:
        return Clip(self.fixture, self.condition).name


def heard_by(listener: int, trials: Iterable[Trial]) -> list[Trial]:
    """A trial with no transcript, such as a crash, is the same to every listener."""
    return [trial.listeners[listener] if trial.reference else trial for trial in trials]


def by_clip(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.clip].append(trial)
    return dict(groups)
