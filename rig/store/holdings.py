"""Every place in which the rig may keep a resident's voice or words. A withdrawal goes by this alone.

Whatever writes audio, a transcript or a device's log has to write it to one of these.
tests/workflows/test_planted.py plants a word and a sound, runs commands on them, and looks everywhere.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from rig.audio.samples import read_wav, sample_hash
from rig.errors import RigError
from rig.files import HEX_NAME, PARTIAL
from rig.store import directory
from rig.store.cache import Cache
from rig.store.folders import RUNS, known_folders
from rig.suite.fixtures import INDEX, RESTRICTED, Index, Tombstone, restricted_folder
from rig.suite.suite import GATES, LAST_RECORDING, STAGING, STATE

CAPTURES = f"captures/{HEX_NAME}.wav"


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


def baselines(root: Path) -> list[Path]:
    return sorted((root / "baseline").glob("*.json"))


def transcripts() -> Cache:
    return Cache("transcripts", enabled=True)


def result_folders(root: Path) -> list[Path]:
    """Those that this checkout wrote to, and any in the suite, however they came there."""
    signs = {
        directory.JOURNAL,
        "captures",
        *directory.REPORT_FILES,
        directory.COMPARISON,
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
