"""Restricted files that git tracks. A .gitignore does nothing for a file that is tracked already."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from rig.errors import RigError
from rig.files import keep_out_of_git
from rig.store import directory
from rig.store.journal import read_journal
from rig.suite.fixtures import (
    INDEX,
    RESTRICTED,
    Fixture,
    load_index,
    read_words,
    restricted_folder,
    words_path,
)
from rig.text import count, names

_OF_A_RUN = (directory.JOURNAL, "report.json")  # and its captures


def _git(folder: Path, *words: str, given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    """On a runner the checkout often has another owner, for whom git would list nothing."""
    settings = ("-c", "safe.directory=*", "-c", "core.fsmonitor=false", "--literal-pathspecs")
    return subprocess.run(
        ["git", *settings, *words], cwd=folder, input=given, capture_output=True, check=False
    )


def _tracked_in(folder: Path) -> list[Path]:
    with suppress(OSError):  # no git, or no such folder
        return [folder / name for name in _git(folder, "ls-files", "-z").stdout.decode().split("\0")[:-1]]
    return []


def played_one_of(folder: Path, restricted: Sequence[Fixture]) -> bool:
    with suppress(RigError, OSError):
        stimuli = read_journal(folder).header.stimuli
        return any(stimuli.get(fixture.id) == fixture.sha256[:16] for fixture in restricted)
    return False


def _work_tree(root: Path) -> Path | None:
    with suppress(OSError):  # no git
        if top := _git(root, "rev-parse", "--show-toplevel").stdout.decode().rstrip("\n"):
            return Path(top)
    return None


def _sources(root: Path, restricted: Sequence[Fixture]) -> list[Path]:
    """The recordings and manifests that they were added from, wherever git tracks those."""
    if not (restricted and (top := _work_tree(root))):
        return []
    by_id = {fixture.id: fixture for fixture in restricted if fixture.text}
    words = (read_words(words_path(root, fixture)) for fixture in restricted if not fixture.absent)
    originals = {each.source.partition(", ")[0] for each in words}  # less any licence
    hashes = {fixture.provenance.original_sha256 for fixture in restricted}

    def lists_one(line: str) -> bool:
        ids = by_id.keys() & set(re.findall(r"[\w.-]+", line))
        return any(by_id[each].text in line.replace('""', '"') for each in ids)

    def is_source(file: Path) -> bool:
        with suppress(OSError):  # it has been deleted
            if file.name in originals:
                with file.open("rb") as content:
                    return hashlib.file_digest(content, "sha256").hexdigest() in hashes
            if file.suffix.lower() in (".csv", ".tsv"):
                with file.open(encoding="utf-8", errors="replace") as lines:
                    return any(map(lists_one, lines))
        return False

    return list(filter(is_source, _tracked_in(top)))


def tracked(root: Path) -> list[Path]:
    """Their audio, words and sources, private pages, and the records of the runs that played them."""
    restricted: list[Fixture] = []
    with suppress(RigError):  # the command itself will say why
        restricted = [fixture for fixture in load_index(root).fixtures if fixture.restricted]
    files, apart = _tracked_in(root), restricted_folder(root)
    once_public = {root / INDEX.parent / f"{fixture.id}.wav" for fixture in restricted}
    runs = {file.parent for file in files if file.name == directory.JOURNAL and restricted}
    runs = {folder for folder in runs if played_one_of(folder, restricted)}
    found = [
        file
        for file in files
        if file.is_relative_to(root / RESTRICTED)
        or file in once_public
        or file.name in (directory.PRIVATE_REPORT, directory.PRIVATE_COMPARISON)
        or (file.parent in runs and file.name in _OF_A_RUN)
        or (file.parent.name == "captures" and file.parent.parent in runs)
    ]
    found += _tracked_in(apart) if apart.resolve() != (root / RESTRICTED).resolve() else []
    found += (root / os.path.relpath(file, root.resolve()) for file in _sources(root, restricted))
    return [file for file in dict.fromkeys(found) if file.name != ".gitignore"]


def exclude(root: Path, files: Iterable[Path]) -> None:
    """For this clone alone, since a file's name can name a resident, and a .gitignore is committed."""
    if not (top := _work_tree(root)):
        return
    inside = (file.resolve().relative_to(top) for file in files if file.resolve().is_relative_to(top))
    if patterns := ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", file.as_posix()) for file in inside]:
        listing = top / _git(top, "rev-parse", "--git-path", "info/exclude").stdout.decode().rstrip("\n")
        keep_out_of_git(listing.parent, dict.fromkeys(patterns), listing.name)


def require_untracked(root: Path) -> None:
    if files := tracked(root):
        listed = names([file.as_posix() for file in files], 3)
        raise RigError(
            f"git tracks {count(len(files), 'restricted file')}: {listed}",
            "`rig fixtures restrict` takes them out of git, and leaves them on disk. Run that, and commit.",
        )


def untrack(root: Path) -> list[str]:
    """Says what it took out of git's index."""
    files, apart = tracked(root), restricted_folder(root)
    exclude(root, (file for file in files if file.parent != root / INDEX.parent))
    set_apart = [file for file in files if file.is_relative_to(apart) and apart.is_dir()]
    for folder, own in ((apart, set_apart), (root, [file for file in files if file not in set_apart])):
        if not own:
            continue
        listed = b"".join(f"{file.relative_to(folder).as_posix()}\0".encode() for file in own)
        done = _git(folder, "update-index", "--force-remove", "-z", "--stdin", given=listed)
        if done.returncode:
            why = done.stderr.decode(errors="replace").strip()
            raise RigError(f"git could not stop tracking {own[0]}: {why}")
    return [f"{count(len(files), 'file')} that git tracked, from its index. Commit that"] * bool(files)
