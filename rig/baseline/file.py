"""Baselines: accepted results, one file per path and bench."""

import hashlib
import json
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rig.baseline.contradictions import contradictions
from rig.baseline.summary import Summary
from rig.errors import RigError
from rig.files import refuse_git_leftovers, write_atomically
from rig.records import System
from rig.schema import Record, explain
from rig.yamlfile import MERGE_ADVICE

# Most clips have no use for these, and a diff reads better without them.
_LEFT_OUT_WHEN_EMPTY = (
    "hard", "call_missed", "added", "extension", "help_missed", "false_help", "hearing", "help_hearing",
    "entity_hearing", "task_lost", "answers_s", "edges", "reference",
)  # fmt: skip


class _Approval(Record):
    reason: str
    accepted: date
    accepted_at: datetime | None = None  # which orders the builds of one day
    accepted_by: str = ""
    accepted_defects: tuple[str, ...] = ()
    suite_fingerprint: str
    runs_merged: int


class Baseline(Summary, _Approval):
    @property
    def when(self) -> datetime:
        return self.accepted_at or datetime.combine(self.accepted, time(), UTC)

    @property
    def identity(self) -> str:
        """Of all that has to be the same for two results to belong in one baseline."""
        when = self.accepted_at or self.accepted
        facts = self.system.model_dump(exclude_defaults=True), self.recogniser.weights_sha256, when
        text = json.dumps([facts, list(self.versions.values()), self.reason], default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def baseline_path(root: Path, system: System) -> Path:
    return root / "baseline" / f"{system.path}{f'-{system.bench}' if system.bench else ''}.json"


def baseline_files(root: Path) -> list[Path]:
    return sorted((root / "baseline").glob("*.json"))


def load_baseline(root: Path, system: System) -> Baseline | None:
    path = baseline_path(root, system)
    if not path.exists():
        return None
    baseline = read_baseline(path)
    if not baseline.other_rig and (wrong := next(contradictions(baseline, baseline.runs_merged), None)):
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

    content: dict[str, Any] = {"format": baseline.format} | baseline.model_dump(mode="json")
    if not baseline.channel_check:
        del content["channel_check"]
    if not baseline.reference:
        del content["reference"], content["canaries"]["reference"]
    for name, clip in content["clips"].items():
        unused = [key for key in _LEFT_OUT_WHEN_EMPTY if not clip[key]]
        unused += [] if any(clip["entities_lost"]) else ["entities_lost", "entity_missed"]
        unused += [] if clip["passed"] < len(clip["errors"]) else ["negation_changed"]
        content["clips"][name] = {key: value for key, value in clip.items() if key not in unused}
    write_atomically(path, (render(content, 0) + "\n").encode())
