"""Changing a suite's fixtures. Each change is all or nothing: the index is replaced last, in one step."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from rig import yamlfile
from rig.baseline.file import Baseline, read_baseline, write_baseline
from rig.errors import RigError, did_you_mean
from rig.files import AsRead, keep_out_of_git, write_atomically
from rig.schema import says_no
from rig.suite.fixtures import (
    INDEX,
    RESTRICTED,
    Fixture,
    Index,
    Words,
    audio_path,
    load_index,
    restricted_folder,
    words_path,
)
from rig.suite.suite import state_dir


@dataclass(frozen=True)
class Added:
    fixture: Fixture
    warnings: tuple[str, ...]
    original: Path | None


def suite_lock(root: Path) -> FileLock:
    """Held from the last look at the index or a baseline until it has been replaced."""
    return FileLock(state_dir(root) / "fixtures.lock")


@contextmanager
def editing(root: Path) -> Iterator[tuple[Index, Any]]:
    """The index, and its document, which is saved if the block ends well. An editor or git takes no lock."""
    with suite_lock(root):
        as_read = AsRead([root / INDEX])
        index, document = load_index(root), yamlfile.open_for_editing(root / INDEX)
        yield index, document
        as_read.require_unchanged(root / INDEX)
        yamlfile.save(root / INDEX, document)


def change_baseline(root: Path, path: Path, change: Callable[[Baseline], Baseline]) -> bool:
    """Whether there was anything to change. A suite that needs none may be read-only."""
    if change(baseline := read_baseline(path)) == baseline:
        return False
    with suite_lock(root):
        as_read = AsRead([path])
        changed = change(read_baseline(path))
        as_read.require_unchanged(path)
        write_baseline(path, changed)
    return True


def require_known(ids: Sequence[str], known: Collection[str]) -> None:
    for name in ids:
        if name not in known:
            raise RigError(f'There is no fixture "{name}". {did_you_mean(name, known)}')


def key_in(mapping: Any, name: str) -> str:
    """As the user spelt it."""
    return next((key for key in mapping if yamlfile.normal_key(key) == name), name)


def entries(document: Any, name: str) -> list[Any]:
    key = key_in(document, name)
    found: list[Any] = document.get(key) or []
    document[key] = found
    return found


def ignore_restricted(root: Path) -> None:
    """From the folder above, since a .gitignore that is itself ignored reaches no clone."""
    keep_out_of_git(root / INDEX.parent, (f"/{RESTRICTED.name}/",))


def set_apart(root: Path, fixture: Fixture, entry: Any, audio: bytes) -> None:
    """Puts a restricted fixture's audio and words in their folder, and takes the words out of its `entry`."""
    ignore_restricted(root)
    keep_out_of_git(restricted_folder(root), ("*",))  # for one that RIG_RESTRICTED names
    write_atomically(audio_path(root, fixture), audio)  # first: a withdrawal finds what a kill left by this
    words = fixture.model_dump(mode="json", include=set(Words.model_fields), exclude_defaults=True)
    yamlfile.save(words_path(root, fixture), {"format": 1, **words, "source": fixture.provenance.source})
    for name in Words.model_fields:
        entry.pop(key_in(entry, name), None)
    if provenance := entry.get(key_in(entry, "provenance")):
        provenance.pop(key_in(provenance, "source"), None)


def place_for(name: str, places: int) -> int:
    """Git cannot merge two additions at one place, such as the end of a list. Each name picks its own."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % places


def waive(root: Path, ids: Sequence[str], why: str | None) -> list[Fixture]:
    """Mark known failures. With no reason, lift their waivers."""
    if says_no(why):
        what = f'"{why}", which is no reason' if why and why.strip() else "empty"
        raise RigError(f"--why is {what}. Say why this failure is accepted, or undo a waiver with --lift.")
    with editing(root) as (index, document):
        require_known(ids, index.by_id)
        for fixture_id, entry in zip(index.by_id, entries(document, "fixtures"), strict=True):
            if fixture_id in ids and why:
                entry[key_in(entry, "waiver")] = why.strip()
            elif fixture_id in ids:
                entry.pop(key_in(entry, "waiver"), None)
    return [fixture for fixture in index.fixtures if fixture.id in ids]
