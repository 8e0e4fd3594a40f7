"""Changing a suite's fixtures. Each change is all or nothing: the index is replaced last, in one step."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from rig import yamlfile
from rig.audio.decode import Recording
from rig.audio.samples import RATE_HZ, read_wav, sample_hash, write_wav
from rig.errors import RigError, did_you_mean
from rig.files import keep_out_of_git, write_atomically
from rig.schema import says_no
from rig.suite.fixtures import (
    INDEX,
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
from rig.suite.merging import place_for
from rig.suite.suite import STAGING, state_dir

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9¹²³])\.", re.IGNORECASE)


@dataclass(frozen=True)
class Added:
    fixture: Fixture
    warnings: tuple[str, ...]


def fixtures_lock(root: Path) -> FileLock:
    return FileLock(state_dir(root) / "fixtures.lock")


@contextmanager
def editing(root: Path) -> Iterator[tuple[Index, Any]]:
    """The index, and its document, which is saved if the block ends well."""
    with fixtures_lock(root):
        index, document = load_index(root), yamlfile.open_for_editing(root / INDEX)
        yield index, document
        yamlfile.save(root / INDEX, document)


def _key(mapping: Any, name: str) -> str:
    return next((key for key in mapping if yamlfile.normal_key(key) == name), name)


def entries(document: Any, name: str) -> list[Any]:
    key = _key(document, name)
    found: list[Any] = document.get(key) or []
    document[key] = found
    return found


class Batch:
    """New fixtures, whose audio waits outside fixtures/ until all of them are known to be good."""

    def __init__(self, root: Path, index: Index, staging: Path) -> None:
        fixtures = {fixture.id: fixture for fixture in index.fixtures}
        self._withdrawn = {key: each for each in index.withdrawn for key in (each.id.casefold(), each.sha256)}
        self.added: list[Added] = []
        self._root, self._staging = root, staging
        self._ids = {fixture_id.casefold() for fixture_id in fixtures}
        self._id_by_hash = {fixture.sha256: fixture.id for fixture in fixtures.values()}
        self._in_slice = Counter(f.slice for f in fixtures.values() if not f.help_phrase)
        self._in_smoke = Counter(f.slice for f in fixtures.values() if f.smoke and not f.help_phrase)
        self._slices = {fixture.slice.casefold(): fixture.slice for fixture in fixtures.values()}

    def add(self, expected: Expectation, recording: Recording, source: str) -> None:
        sha256, path = sample_hash(recording.samples), audio_path(self._root, expected)
        if gone := self._withdrawn.get(sha256) or self._withdrawn.get(expected.id.casefold()):
            what = "these samples were" if gone.sha256 == sha256 else "this id was"
            raise RigError(f'{what} withdrawn on {gone.withdrawn} as "{gone.id}": {gone.why}')
        if expected.id.casefold() in self._ids:
            raise RigError(f'the id "{expected.id}" is taken. Samples never change: give new audio a new id.')
        reserved = f"Windows can have no file named {path.name}, since that names a device there"
        if _DEVICE_NAME.match(path.name) and sys.platform == "win32":
            raise RigError(f"{reserved}. Choose another id.")
        if path.exists() and sample_hash(read_wav(path)) != sha256:
            raise RigError(f"{path} is in the way: it is no fixture, and holds other audio. Move it.")
        self._ids.add(expected.id.casefold())
        warnings = recording.warnings + ((reserved,) if _DEVICE_NAME.match(path.name) else ())
        if (twin := self._id_by_hash.setdefault(sha256, expected.id)) != expected.id:
            warnings += (f'it has the same samples as "{twin}"',)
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
        write_wav(self._staging / path.name, recording.samples)
        self.added.append(Added(fixture, warnings))

    def _joins_smoke(self, slice_name: str) -> bool:
        """Decided once and stored, so that the tier holds a third of each slice and never reshuffles."""
        self._in_slice[slice_name] += 1
        joins = 3 * self._in_smoke[slice_name] < self._in_slice[slice_name]
        self._in_smoke[slice_name] += joins
        return joins


def add_all(root: Path, fill: Callable[[Batch], None]) -> list[Added]:
    with (
        editing(root) as (index, document),
        TemporaryDirectory(prefix=STAGING, dir=state_dir(root)) as staging,
    ):
        batch = Batch(root, index, Path(staging))
        fill(batch)
        first = place_for(batch.added[0].fixture.id, len(index.fixtures) + 1) if batch.added else 0
        for place, fixture in enumerate((added.fixture for added in batch.added), first):
            entry = {name: getattr(fixture, name) for name in ("id", "text", "speaker", "slice")}
            entry |= fixture.model_dump(mode="json", exclude_defaults=True)
            if fixture.restricted:
                keep_out_of_git(restricted_folder(root), ("*",))
            write_atomically(audio_path(root, fixture), Path(staging, f"{fixture.id}.wav").read_bytes())
            if fixture.restricted:  # after the audio, by which a withdrawal finds what a killed import left
                _set_words_apart(root, fixture, entry)
            entries(document, "fixtures").insert(place, entry)
    return batch.added


def _set_words_apart(root: Path, fixture: Fixture, entry: dict[str, Any]) -> None:
    words = {name: entry.pop(name) for name in Words.model_fields if name in entry}
    source = entry.get("provenance", {}).pop("source", "")
    yamlfile.save(words_path(root, fixture), {"format": 1, **words, "source": source})


def add_fixture(root: Path, expected: Expectation, recording: Recording, source: str) -> Added:
    return add_all(root, lambda batch: batch.add(expected, recording, source))[0]


def waive(root: Path, ids: Sequence[str], why: str | None) -> list[Fixture]:
    """Mark known failures. With no reason, lift their waivers."""
    if says_no(why):
        what = f'"{why}", which is no reason' if why and why.strip() else "empty"
        raise RigError(f"--why is {what}. Say why this failure is accepted, or undo a waiver with --lift.")
    with editing(root) as (index, document):
        fixtures = [fixture.id for fixture in index.fixtures]
        for fixture_id in ids:
            if fixture_id not in fixtures:
                raise RigError(f'There is no fixture "{fixture_id}". {did_you_mean(fixture_id, fixtures)}')
        for fixture_id, entry in zip(fixtures, entries(document, "fixtures"), strict=True):
            if fixture_id in ids and why:
                entry[_key(entry, "waiver")] = why.strip()
            elif fixture_id in ids:
                entry.pop(_key(entry, "waiver"), None)
    return [fixture for fixture in index.fixtures if fixture.id in ids]
