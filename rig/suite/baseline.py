"""Baselines: accepted results, one file per path and bench."""

import json
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from rig.asr.settings import RecogniserIdentity
from rig.errors import RigError
from rig.files import write_atomically
from rig.records import Canaries, System
from rig.schema import Record, explain
from rig.signal import measures
from rig.signal.measures import Measures


class BaselineClip(Record):
    """One fixture under one condition. The tuples have an item for each repetition."""

    stimulus: str
    reference_hash: str
    words: int
    errors: tuple[int, ...]
    passed: int
    transcripts: tuple[str, ...]  # none for a restricted fixture
    invented_text: int = 0
    non_english: int = 0
    control_passed: int | None = None
    speech_attributable: int | None = None
    signal: Measures

    @property
    def repetitions(self) -> int:
        return len(self.errors)


class Baseline(Record):
    format: Literal[1] = 1
    reason: str
    accepted: date
    system: System
    suite_fingerprint: str
    normaliser_version: int
    signal_version: int
    recogniser: RecogniserIdentity
    downstream: str | None
    canaries: Canaries
    reference_level_db: float | None = None
    seed: int
    runs_merged: int
    accepted_defects: tuple[str, ...] = ()
    unbroken: dict[str, Measures] = Field(default_factory=dict)  # by step of the unbroken sequence
    clips: dict[str, BaselineClip]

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


def load_baseline(root: Path, system: System) -> Baseline | None:
    path = baseline_path(root, system)
    return read_baseline(path) if path.exists() else None


def read_baseline(path: Path) -> Baseline:
    try:
        return Baseline.model_validate_json(path.read_bytes())
    except ValidationError as invalid:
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

    write_atomically(path, (render(baseline.model_dump(mode="json"), 0) + "\n").encode())
