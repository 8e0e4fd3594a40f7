"""Changing a suite's fixtures. Each change is all or nothing: the index is replaced last, in one step."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from rig import yamlfile
from rig.audio.decode import Recording
from rig.audio.samples import RATE_HZ, read_wav, sample_hash, write_wav
from rig.baseline.file import Baseline, read_baseline, write_baseline
from rig.errors import RigError, did_you_mean
from rig.files import AsRead, keep_out_of_git, write_atomically
from rig.privacy.text import Private
from rig.schema import says_no
from rig.suite.fixtures import (
    INDEX,
    RESTRICTED,
    Expectation,
    Fixture,
    Index,
    Provenance,
    Words,
    audio_path,
    load_index,
    restricted_folder,
    words_path,
)
from rig.suite.suite import STAGING, state_dir

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9¹²³])\.", re.IGNORECASE)


Admit = Callable[[Fixture, Recording], Fixture]  # raises RigError to refuse one


@dataclass(frozen=True)
class Added:
    fixture: Fixture
    warnings: tuple[str, ...]
    original: Path | None


@dataclass(frozen=True)
class Rules:
    """What new fixtures are held to, from the layers above this one."""

    help_phrases: Sequence[str]  # of gates.yaml
    admission: Callable[[Index], Admit]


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


class Batch:
    """New fixtures, whose audio waits outside fixtures/ until all of them are known to be good."""

    def __init__(self, root: Path, index: Index, staging: Path, rules: Rules) -> None:
        fixtures = {fixture.id: fixture for fixture in index.fixtures}
        self.added: list[Added] = []
        self.help_phrases = {*rules.help_phrases, *(f.help_phrase for f in index.fixtures if f.help_phrase)}
        self._root, self._staging, self._admit = root, staging, rules.admission(index)
        self._ids = {fixture_id.casefold() for fixture_id in fixtures}
        self._id_by_hash = {fixture.sha256: fixture.id for fixture in fixtures.values()}
        self._in_slice = Counter(f.slice for f in fixtures.values() if not f.help_phrase)
        self._in_smoke = Counter(f.slice for f in fixtures.values() if f.smoke and not f.help_phrase)
        self._slices = {fixture.slice.casefold(): fixture.slice for fixture in fixtures.values()}

    def add(self, expected: Expectation, recording: Recording, source: str) -> None:
        sha256, path = sample_hash(recording.samples), audio_path(self._root, expected)
        if expected.id.casefold() in self._ids:
            raise RigError(f'the id "{expected.id}" is taken. Samples never change: give new audio a new id.')
        reserved = f"Windows can have no file named {path.name}, since that names a device there"
        if _DEVICE_NAME.match(path.name) and sys.platform == "win32":
            raise RigError(f"{reserved}. Choose another id.")
        if path.exists() and sample_hash(read_wav(path)) != sha256:
            raise RigError(f"{path} is in the way: it is no fixture, and holds other audio. Move it.")
        slice_name = self._slices.setdefault(expected.slice.casefold(), expected.slice)
        fixture = Fixture(
            **expected.model_dump() | {"slice": slice_name},
            smoke=not expected.help_phrase and self._joins_smoke(slice_name),
            duration_s=round(len(recording.samples) / RATE_HZ, 3),
            sha256=sha256,
            provenance=Provenance(
                source=source, original_sha256=recording.original_sha256, steps=recording.steps
            ),
        )
        fixture = self._admit(fixture, recording)
        if phrase := expected.unclaimed_phrase(self.help_phrases):
            raise RigError(
                Private("its text holds one of the suite's help phrases", f'its text holds "{phrase}"'),
                "If it is a call, give its help phrase. If it is not, mark it with --near-miss, "
                "or in a manifest's column near_miss.",
            )
        self._ids.add(expected.id.casefold())
        warnings = recording.warnings + ((reserved,) if _DEVICE_NAME.match(path.name) else ())
        if (twin := self._id_by_hash.setdefault(sha256, expected.id)) != expected.id:
            warnings += (f'it has the same samples as "{twin}"',)
        write_wav(self._staging / path.name, recording.samples)
        self.added.append(Added(fixture, warnings, recording.file))

    def _joins_smoke(self, slice_name: str) -> bool:
        """Decided once and stored, so that the tier holds a third of each slice and never reshuffles."""
        self._in_slice[slice_name] += 1
        joins = 3 * self._in_smoke[slice_name] < self._in_slice[slice_name]
        self._in_smoke[slice_name] += joins
        return joins


def add_all(root: Path, rules: Rules, fill: Callable[[Batch], None]) -> list[Added]:
    with (
        editing(root) as (index, document),
        TemporaryDirectory(prefix=STAGING, dir=state_dir(root)) as staging,
    ):
        batch, as_read = Batch(root, index, Path(staging), rules), AsRead([root / INDEX])
        fill(batch)
        as_read.require_unchanged(root / INDEX)  # before any audio is in place
        first = place_for(batch.added[0].fixture.id, len(index.fixtures) + 1) if batch.added else 0
        for place, fixture in enumerate((added.fixture for added in batch.added), first):
            entry = {name: getattr(fixture, name) for name in ("id", "text", "speaker", "slice")}
            entry |= fixture.model_dump(mode="json", exclude_defaults=True)
            audio = Path(staging, f"{fixture.id}.wav").read_bytes()
            if fixture.restricted:
                set_apart(root, fixture, entry, audio)
            else:
                write_atomically(audio_path(root, fixture), audio)
            entries(document, "fixtures").insert(place, entry)
    return batch.added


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
