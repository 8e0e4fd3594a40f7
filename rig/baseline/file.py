"""Baselines: accepted results, one file per path and bench."""

import hashlib
import json
from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, FiniteFloat, ValidationError

from rig.asr.settings import RecogniserIdentity
from rig.baseline.contradictions import contradictions
from rig.errors import RigError
from rig.files import refuse_git_leftovers, write_atomically
from rig.records import Canaries, System
from rig.schema import AnswerHash, Probability, Record, explain
from rig.signal import measures
from rig.signal.measures import Measures
from rig.yamlfile import MERGE_ADVICE


class ClipScores(Record):
    """One fixture under one condition. The tuples have an item for each repetition."""

    words: int
    errors: tuple[int, ...]
    passed: int
    invented_text: int = 0
    non_english: int = 0
    help_missed: int = 0
    false_help: int = 0
    entities_lost: tuple[int, ...] = ()  # how many
    negation_changed: int | None = None  # in how many. A file holds it only for a hard clip
    hearing: tuple[Probability, ...] = ()
    help_hearing: tuple[Probability, ...] = ()
    entity_hearing: tuple[tuple[Probability, ...], ...] = ()  # by entity, then by repetition

    @property
    def repetitions(self) -> int:
        return len(self.errors)

    @property
    def wer(self) -> list[float]:
        return [errors / self.words for errors in self.errors if self.words]


class Extension(Record):
    """On a clip that `rig baseline extend` added or scored again."""

    accepted: date
    reason: str
    of: str  # the `identity` of the baseline then. A merge in git can bring the clip into another one


class _MadeFrom(Record):
    """A base of its own puts these first in the file."""

    stimulus: str
    answer_hash: AnswerHash
    hard: bool = False  # accepted although it does not always pass
    extension: Extension | None = None


class ReferenceScores(ClipScores):
    """What a `BaselineClip` holds of the recogniser, for the reference."""

    hard: bool = False
    transcripts: tuple[str, ...]
    control_passed: int | None = None
    speech_attributable: int | None = None


class BaselineClip(ClipScores, _MadeFrom):
    transcripts: tuple[str, ...]  # none for a restricted fixture
    hearing_hash: str = ""  # the fixture's, when its hearing scores were taken
    captures: tuple[
        str, ...
    ] = ()  # their files in a run directory, if a revised answer has to be heard again
    control_passed: int | None = None
    speech_attributable: int | None = None
    signal: Measures
    reference: ReferenceScores | None = None


# Most clips have no use for these, and a diff reads better without them.
_LEFT_OUT_WHEN_EMPTY = (
    "hard", "extension", "help_missed", "false_help", "hearing", "help_hearing", "entity_hearing",
    "reference",
)  # fmt: skip


class Baseline(Record):
    format: Literal[1] = 1
    reason: str
    accepted: date
    system: System
    suite_fingerprint: str
    normaliser_version: int
    signal_version: int
    hearing_version: int = 0  # 0 is from before there was a hearing score
    recogniser: RecogniserIdentity
    reference: RecogniserIdentity | None = None
    downstream: str | None
    canaries: Canaries
    reference_level_db: float | None = None
    seed: int
    runs_merged: int
    accepted_defects: tuple[str, ...] = ()
    unbroken: dict[str, Measures] = Field(default_factory=dict)  # by step of the unbroken sequence
    channel_check: dict[str, FiniteFloat] = Field(
        default_factory=dict
    )  # by step, if the firmware has channels
    clips: dict[str, BaselineClip]

    @property
    def identity(self) -> str:
        """Of all that has to be the same for two results to belong in one baseline."""
        versions = self.normaliser_version, self.signal_version, self.hearing_version
        facts = self.system.model_dump(exclude_defaults=True), self.recogniser.weights_sha256, self.accepted
        return hashlib.sha256(json.dumps([facts, versions, self.reason], default=str).encode()).hexdigest()[
            :16
        ]

    @property
    def hard(self) -> dict[str, BaselineClip]:
        return {name: clip for name, clip in self.clips.items() if clip.hard}

    def of_reference(self) -> Self | None:
        """What a reference recogniser is held to. One that Whisper alone made serves as it is."""
        if not self.reference:
            return self if self.recogniser.is_pinned else None
        clips = {
            name: clip.replaced(**dict(clip.reference or ()), reference=None)
            for name, clip in self.clips.items()
        }
        return self.replaced(
            recogniser=self.reference, reference=None, canaries=self.canaries.of_reference(), clips=clips
        )

    @property
    def counts_waived(self) -> bool:
        """Jobs on an older baseline have not had their waived clips in the paired gates, and stay so."""
        return self.hearing_version > 0

    @property
    def signals(self) -> dict[str, Measures]:
        return {name: clip.signal for name, clip in self.clips.items()}

    @property
    def newer_measures(self) -> list[str]:
        """The gated measures that the rig has gained since this was recorded."""
        if self.signal_version >= measures.VERSION:
            return []
        return [name for name in measures.GATED if not any(name in c.signal for c in self.clips.values())]


class RescoredBaseline(Baseline):
    """One from older scoring, counted again as far as it can be. It is never stored."""

    stale_words: frozenset[str]  # clips whose errors are still as the older rules counted them
    stale_tasks: frozenset[str]  # clips whose tasks may come out otherwise under today's


def baseline_path(root: Path, system: System) -> Path:
    return root / "baseline" / f"{system.path}{f'-{system.bench}' if system.bench else ''}.json"


def baseline_files(root: Path) -> list[Path]:
    return sorted((root / "baseline").glob("*.json"))


def load_baseline(root: Path, system: System) -> Baseline | None:
    path = baseline_path(root, system)
    if not path.exists():
        return None
    baseline = read_baseline(path)
    if wrong := next(contradictions(baseline), None):
        raise RigError(f"{path} contradicts itself: {wrong}. Restore it from version control.")
    return baseline


def read_baseline(path: Path) -> Baseline:
    try:
        return Baseline.model_validate_json(content := path.read_bytes())
    except ValidationError as invalid:
        refuse_git_leftovers(path, content, f"So it is not a readable baseline. {MERGE_ADVICE}")
        error = invalid.errors()[0]
        what = error["msg"] + "." if error["type"] == "json_invalid" else explain(error)
        raise RigError(
            f"{path} is not a readable baseline: {what} Restore it from version control."
        ) from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    """One line for each field of each clip, so that a diff shows what is being accepted."""

    def render(value: object, depth: int) -> str:
        if not isinstance(value, dict) or not value or depth == 3:
            return json.dumps(value, ensure_ascii=False)
        lines = (
            f"{' ' * (depth + 1)}{json.dumps(key)}: {render(item, depth + 1)}" for key, item in value.items()
        )
        return "{\n" + ",\n".join(lines) + f"\n{' ' * depth}}}"

    content = baseline.model_dump(mode="json")
    if not baseline.channel_check:
        del content["channel_check"]
    if not baseline.reference:
        del content["reference"], content["canaries"]["reference"]
    for name, clip in content["clips"].items():
        unused = [key for key in _LEFT_OUT_WHEN_EMPTY if not clip[key]]
        unused += [] if any(clip["entities_lost"]) else ["entities_lost"]
        unused += [] if clip["hard"] else ["negation_changed"]
        content["clips"][name] = {key: value for key, value in clip.items() if key not in unused}
    write_atomically(path, (render(content, 0) + "\n").encode())
