"""Additions to a suite that were made on two branches."""

import json
import re
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rig import yamlfile
from rig.baseline.file import Baseline, baseline_files, write_baseline
from rig.errors import RigError
from rig.files import AsRead, read_text
from rig.records import Clip
from rig.suite.editing import entries, key_in, suite_lock
from rig.suite.fixtures import INDEX, load_index

_MAX_BASELINE_BYTES = 256 << 20
# Ours, then the common ancestor's if git was set to show it, then theirs.
_CONFLICT = re.compile(
    r"^<{7} [^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


def _sides(path: Path, max_bytes: int) -> tuple[str, str] | None:
    text = read_text(path, max_bytes)
    if not _CONFLICT.search(text):
        return None
    return _CONFLICT.sub(lambda found: found[1], text), _CONFLICT.sub(lambda found: found[2], text)


def _require_agreement(path: Path, ours: dict[str, Any], theirs: dict[str, Any], remedy: str) -> None:
    if differing := [name for name in ours if name in theirs and ours[name] != theirs[name]]:
        raise RigError(f"{path}: both branches changed {', '.join(differing)}, in different ways. {remedy}")


def _id_of(entry: Any) -> str:
    return str(entry.get(key_in(entry, "id")))


def _section(document: Any, name: str) -> dict[str, Any]:
    return {_id_of(entry): entry for entry in document.get(key_in(document, name)) or ()}


def _merged_index(path: Path, sides: tuple[str, str]) -> Any:
    ours, theirs = (yamlfile.parse_for_editing(side, path) for side in sides)
    for name in ("fixtures", "withdrawn"):
        own, other = _section(ours, name), _section(theirs, name)
        if name == "fixtures":
            _require_agreement(path, own, other, "Choose between them in an editor, and run this again.")
        if added := [entry for fixture_id, entry in other.items() if fixture_id not in own]:
            entries(ours, name).extend(added)
    gone, fixtures = _section(ours, "withdrawn"), entries(ours, "fixtures")
    for position, entry in reversed(list(enumerate(fixtures))):
        if _id_of(entry) in gone:
            del fixtures[position]
    return ours


def _recorded_later(path: Path) -> Baseline | None:
    """Of git's two whole versions, if they are two recordings. The work tree's file has parts of both."""
    with suppress(OSError, ValueError):  # git no longer has them
        words = (["git", "show", f":{stage}:./{path.name}"] for stage in (2, 3))
        done = (subprocess.run(each, cwd=path.parent, capture_output=True, check=False) for each in words)
        ours, theirs = (Baseline.model_validate_json(each.stdout) for each in done)
        if ours.identity != theirs.identity:
            return max(ours, theirs, key=lambda each: each.when)
    return None


def _merged_baseline(path: Path, sides: tuple[str, str], withdrawn: Collection[str]) -> tuple[Baseline, str]:
    remedy = "Take one side whole, with `git checkout --ours` or `--theirs`, and update the baseline."
    said = f"Kept both sides of {path}."
    if later := _recorded_later(path):  # results of two recordings do not belong together
        ours = theirs = later
        said = (
            f'Kept the later recording of {path}, "{later.reason}". Once the merge is committed, '
            "`rig run` says whether the merged build and suite still fit it."
        )
    else:
        try:
            ours, theirs = (Baseline.model_validate(json.loads(side)) for side in sides)
        except ValueError:
            raise RigError(
                f"{path}: the two sides of its conflict are not both baselines. {remedy}"
            ) from None
    if ours.identity != theirs.identity:
        raise RigError(f"{path}: a branch recorded it again, so the two cannot be joined. {remedy}")
    _require_agreement(path, ours.clips, theirs.clips, remedy)
    clips = {
        n: clip for n, clip in (ours.clips | theirs.clips).items() if Clip.named(n).fixture not in withdrawn
    }
    defects = tuple(sorted({*ours.accepted_defects, *theirs.accepted_defects}))
    return ours.replaced(clips=clips, accepted_defects=defects), said


def merge_conflicts(root: Path) -> Iterator[str]:
    """Keeps what each side of a git conflict added. Says what it did to each file, once that is mended."""
    with suite_lock(root):
        as_read = AsRead([index := root / INDEX, *baseline_files(root)])
        if sides := _sides(index, yamlfile.MAX_BYTES):
            document = _merged_index(index, sides)
            as_read.require_unchanged(index)
            yamlfile.save(index, document)
            yield f"Kept both sides of {index}."
        withdrawn = {each.id for each in load_index(root).withdrawn}
        for path in baseline_files(root):
            if sides := _sides(path, _MAX_BASELINE_BYTES):
                baseline, said = _merged_baseline(path, sides, withdrawn)
                as_read.require_unchanged(path)
                write_baseline(path, baseline)
                yield said
