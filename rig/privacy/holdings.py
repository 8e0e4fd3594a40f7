"""Every place in which the rig may keep a resident's voice or words. A withdrawal goes by this alone.

Whatever writes audio, a transcript or a device's log has to write it to one of these.
tests/privacy/test_planted.py plants a word and a sound, runs every command on them, and looks everywhere.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from rig.audio.samples import read_wav, sample_hash
from rig.errors import RigError, describe
from rig.files import PARTIAL, write_atomically
from rig.store import directory
from rig.store.cache import Cache
from rig.store.folders import RUNS, known_folders, stored_runs
from rig.suite.fixtures import GATES, INDEX, RESTRICTED, Fixture, Index, Tombstone, restricted_folder
from rig.suite.suite import LAST_RECORDING, STAGING, STATE


@dataclass
class Cleaning:
    """What a withdrawal or a restriction did."""

    changed: list[str] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)
    not_cleaned: list[str] = field(default_factory=list)

    def clean(self, change: Callable[[Path], list[str]], places: Iterable[Path]) -> None:
        """One place that cannot be cleaned does not spare the others."""
        for place in places:
            try:
                self.changed += change(place)
            except (RigError, OSError) as error:
                if (problem := f"{place}: {describe(error)}") not in self.not_cleaned:
                    self.not_cleaned.append(problem)


@dataclass(frozen=True)
class Marks:
    """Empty files that say which recordings a checkout or a cache has been cleaned of."""

    folder: Path

    def _file(self, known: Fixture | Tombstone) -> Path:
        """One that is absent has a mark of its own, since more can be done once it is here."""
        lacking = " absent" * (isinstance(known, Fixture) and known.absent)
        return self.folder / hashlib.sha256(f"{known.id} {known.sha256}{lacking}".encode()).hexdigest()[:32]

    def has(self, known: Fixture | Tombstone) -> bool:
        return self._file(known).exists()

    def set(self, every: Iterable[Fixture | Tombstone], *, cleaned: bool) -> None:
        with suppress(OSError):  # where it cannot be noted, the next command looks again
            for file in map(self._file, every):
                if cleaned:
                    write_atomically(file, b"", durable=False)
                else:
                    file.unlink(missing_ok=True)


def _fixture_folders(root: Path) -> list[Path]:
    return list(dict.fromkeys([root / INDEX.parent, root / RESTRICTED, restricted_folder(root)]))


def sha256_of(audio: Path) -> str | None:
    with suppress(RigError):
        return sample_hash(read_wav(audio))
    return None


def own_files(root: Path, gone: Collection[Tombstone]) -> list[Path]:
    """The audio and words that are still there under their own ids."""
    files = []
    for stone in gone:
        files.append(root / INDEX.parent / f"{stone.id}.wav")
        for folder in _fixture_folders(root)[1:]:
            audio = folder / f"{stone.id}.wav"
            # Outside the suite, another suite may have given that id to another recording.
            if folder == root / RESTRICTED or sha256_of(audio) in (None, stone.sha256):
                files += [audio, folder / f"{stone.id}.yaml"]
    return [file for file in files if file.exists()]


def strays(root: Path, index: Index) -> Iterator[Path]:
    """What a killed import or a failed recording left, and may be of a fixture that was withdrawn."""
    hashes, state = {stone.sha256 for stone in index.withdrawn}, root / STATE
    ids = index.by_id
    for folder in _fixture_folders(root):
        for audio in (file for file in folder.glob("*.wav") if file.stem not in ids):
            if sha256_of(audio) in hashes:
                yield from (file for file in (audio.with_suffix(".yaml"), audio) if file.exists())
    for folder in (*_fixture_folders(root), root / "baseline", state):
        yield from folder.glob(PARTIAL)
    yield from state.glob(f"{STAGING}*/")
    for recording in state.glob(LAST_RECORDING):  # a fixture may be any part of it
        if date.fromtimestamp(recording.stat().st_mtime) <= max(stone.withdrawn for stone in index.withdrawn):
            yield recording


def beyond_reach(root: Path, ids: Collection[str]) -> Iterator[str]:
    yield "git history, and other clones, if its audio or words were ever committed"
    bundles = sorted({str(path) for run in stored_runs(root) for path in run.parent.glob("*.zip")})
    yield "sealed bundles" + (f", such as {', '.join(bundles)}" if bundles else "")
    yield "the original recording, backups, reports that were sent, CI artifacts and logs, and other machines"
    yield "captures of other clips, if it was ever their noise or a soak's background"
    in_gates = re.findall(r"(?i)fixture\W+([\w.-]+)", (root / GATES).read_text("utf-8-sig"))
    if named := [name for name in ids if name in in_gates]:
        yield f"{GATES}, which names {', '.join(named)}"


def transcripts() -> Cache:
    return Cache("transcripts", enabled=True)


def result_folders(root: Path) -> list[Path]:
    """Those that this checkout wrote to, and any in the suite, however they came there."""
    signs = {
        directory.JOURNAL,
        "captures",
        *directory.REPORT_FILES,
        directory.COMPARISON,
        directory.SEARCH_PAGE,
        *directory.SUMMARIES,
    }
    found, runs = set(), root.resolve() / RUNS
    for top in {root.resolve(), *known_folders(root)}:
        for folder, folders, files in os.walk(top):
            ours = Path(folder) == top or Path(folder).is_relative_to(runs)  # whatever was copied into it
            if not ours and not {GATES, "pyvenv.cfg"}.isdisjoint(files):  # another suite, or none
                folders.clear()
                continue
            folders[:] = [name for name in folders if name != ".git"]
            if not signs.isdisjoint([*files, *folders]):
                found.add(Path(folder))
    return sorted(found)
