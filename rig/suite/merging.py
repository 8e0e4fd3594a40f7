"""Additions to a suite that were made on two branches."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rig import yamlfile
from rig.errors import RigError
from rig.files import read_text
from rig.records import Clip
from rig.suite.baseline import Baseline, write_baseline
from rig.suite.fixtures import INDEX, load_index

_MAX_BASELINE_BYTES = 256 << 20
# Ours, then the common ancestor's if git was set to show it, then theirs.
_CONFLICT = re.compile(
    r"^<{7} [^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


def place_for(name: str, places: int) -> int:
    """Git cannot merge two additions at one place, such as the end of a list. Each name picks its own."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % places


def _sides(path: Path, max_bytes: int) -> tuple[str, str] | None:
    text = read_text(path, max_bytes)
    if not _CONFLICT.search(text):
        return None
    return _CONFLICT.sub(lambda found: found[1], text), _CONFLICT.sub(lambda found: found[2], text)


def _require_agreement(path: Path, ours: dict[str, Any], theirs: dict[str, Any], remedy: str) -> None:
    if differing := [name for name in ours if name in theirs and ours[name] != theirs[name]]:
        raise RigError(f"{path}: both branches changed {', '.join(differing)}, in different ways. {remedy}")


def _merge_index(path: Path, sides: tuple[str, str]) -> None:
    ours, theirs = (yamlfile.parse_for_editing(side, path) for side in sides)
    for section in ("fixtures", "withdrawn"):
        own, other = (
            {str(entry.get("id")): entry for entry in side.get(section) or ()} for side in (ours, theirs)
        )
        if section == "fixtures":
            _require_agreement(path, own, other, "Choose between them in an editor, and run this again.")
        if added := [entry for name, entry in other.items() if name not in own]:
            ours[section] = ours.get(section) or []
            ours[section].extend(added)
    gone = {str(entry.get("id")) for entry in ours.get("withdrawn") or ()}
    for position, entry in reversed(list(enumerate(ours.get("fixtures") or ()))):
        if str(entry.get("id")) in gone:
            del ours["fixtures"][position]
    yamlfile.save(path, ours)


def _merge_baseline(path: Path, sides: tuple[str, str], withdrawn: Collection[str]) -> None:
    remedy = "Take one side whole, with `git checkout --ours` or `--theirs`, and run `rig baseline extend`."
    try:
        ours, theirs = (Baseline.model_validate(json.loads(side)) for side in sides)
    except ValueError:
        raise RigError(f"{path}: the two sides of its conflict are not both baselines. {remedy}") from None
    if ours.identity != theirs.identity:
        raise RigError(f"{path}: a branch recorded it again, so the two cannot be joined. {remedy}")
    _require_agreement(path, ours.clips, theirs.clips, remedy)
    clips = {
        n: clip for n, clip in (ours.clips | theirs.clips).items() if Clip.named(n).fixture not in withdrawn
    }
    defects = tuple(sorted({*ours.accepted_defects, *theirs.accepted_defects}))
    write_baseline(path, ours.replaced(clips=clips, accepted_defects=defects))


def merge_conflicts(root: Path) -> Iterator[Path]:
    """Keeps what each side of a git conflict added. Yields each file once it is mended."""
    if sides := _sides(root / INDEX, yamlfile.MAX_BYTES):
        _merge_index(root / INDEX, sides)
        yield root / INDEX
    withdrawn = {each.id for each in load_index(root).withdrawn}
    for path in sorted((root / "baseline").glob("*.json")):
        if sides := _sides(path, _MAX_BASELINE_BYTES):
            _merge_baseline(path, sides, withdrawn)
            yield path
