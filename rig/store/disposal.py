"""Telling what the rig wrote in a run directory from anything else there, and removing only that."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from filelock import Timeout, lock_descriptor, unlock_descriptor

from rig.files import PARTIAL, is_link
from rig.options import DEVICE_PATHS
from rig.store.directory import CAPTURES, COMPARISON_FILES, JOURNAL, LOCK, PROGRESS, REPORT_FILES, SEARCH_PAGE
from rig.store.sizes import on_disk

_IGNORE = ".gitignore"
_ANYWHERE = (PARTIAL, ".DS_Store", "Thumbs.db")  # a file browser leaves the last two wherever it looks
_OF_A_RUN = (_IGNORE, LOCK, JOURNAL, *REPORT_FILES)
_PATHS = ("direct", *DEVICE_PATHS)
FOR_A_BASELINE = tuple(f"{purpose}-{path}" for purpose in ("baseline", "extension") for path in _PATHS)
# By the label in a directory's name: what it holds beside the files of a run.
_MORE_FILES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*_PATHS, *FOR_A_BASELINE, "merged"), ()),
    "compare": COMPARISON_FILES,
    "soak": ("soak.json",),
    "proof": ("proof.json",),
    "locate": ("locate.json", SEARCH_PAGE),
    "sweep": ("sweep.json", "sweep.png"),
    "rehearsal": ("rehearsal.zip", PROGRESS),
}
LABELS = frozenset(_MORE_FILES)
_WITH_RUNS_INSIDE = ("proof", "locate", "sweep", "rehearsal")


@dataclass
class Contents:
    folders: list[Path] = field(default_factory=list)  # each before those inside it
    files: list[Path] = field(default_factory=list)
    foreign: list[Path] = field(default_factory=list)  # links, and all that the rig did not write
    size_bytes: int = 0

    def add(self, folder: Path, patterns: tuple[str, ...]) -> list[Path]:
        """Sorts its files by `patterns`, and returns the folders in it."""
        self.folders.append(folder)
        inner, patterns = [], (*patterns, *_ANYWHERE)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not is_link(Path(entry)):
                    inner.append(Path(entry))
                elif entry.is_file(follow_symlinks=False) and any(
                    fnmatchcase(entry.name, p) for p in patterns
                ):
                    self.files.append(Path(entry))
                    self.size_bytes += on_disk(entry.stat().st_size)
                else:
                    self.foreign.append(Path(entry))
        return inner


def made_by_the_rig(folder: Path) -> bool:
    """Only then does git ignore all of it. A removal that was cut short may have left next to nothing."""
    if (ignore := folder / _IGNORE).is_file():
        return ignore.read_bytes().split() == [b"*"]
    return all(path.name == LOCK for path in folder.iterdir())


def contents_of(folder: Path, label: str) -> Contents:
    found = Contents()
    _add_run(found, folder, _MORE_FILES[label], with_runs_inside=label in _WITH_RUNS_INSIDE)
    return found


def _add_run(found: Contents, folder: Path, more: tuple[str, ...], *, with_runs_inside: bool) -> None:
    for inner in found.add(folder, (*_OF_A_RUN, *more)):
        if inner.name == "captures":
            found.foreign += found.add(inner, (Path(CAPTURES).name,))
        elif inner.name == "previous":  # reports alone: a whole run gets here only by --out
            for earlier in found.add(inner, ()):
                found.foreign += found.add(earlier, (_IGNORE, LOCK, *REPORT_FILES))
        elif with_runs_inside and made_by_the_rig(inner):
            _add_run(found, inner, (), with_runs_inside=True)
        else:
            found.foreign.append(inner)


@contextmanager
def _locked(contents: Contents) -> Iterator[None]:
    """Raises filelock.Timeout if a command is at work in any part of it.

    A FileLock would empty or delete the lock's file, and a dry run changes nothing.
    """
    with ExitStack() as held:
        for path in (path for path in contents.files if path.name == LOCK):
            with suppress(FileNotFoundError):  # on Windows, it goes when its command ends
                descriptor = held.enter_context(path.open("r+b")).fileno()
                if not lock_descriptor(descriptor, blocking=False):
                    raise Timeout(str(path))
                held.callback(unlock_descriptor, descriptor)
        yield


def require_idle(contents: Contents) -> None:
    with _locked(contents):
        return


def remove(contents: Contents) -> None:
    """By name, so that a file which someone has added since is left, with its folder.

    If this is cut short, a withdrawal can still clean the rest, and the next pruning removes it.
    """
    marks = [file for file in contents.files if file.name in (_IGNORE, LOCK)]
    with _locked(contents):
        # A withdrawal finds a page by the JSON beside it, and all else by the journal.
        for file in sorted(contents.files, key=lambda file: (file.name == JOURNAL, file.suffix == ".json")):
            if file not in marks:
                file.unlink(missing_ok=True)
    for folder in reversed(contents.folders):
        if all(path in marks for path in folder.iterdir()):  # or else git has to go on ignoring it
            for name in (LOCK, _IGNORE):
                (folder / name).unlink(missing_ok=True)
        folder.rmdir()
