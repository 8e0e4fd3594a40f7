"""Run directories: naming new ones, and finding those that this checkout has made."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from rig.errors import RigError
from rig.records import Run
from rig.store.directory import COMPARISON, JOURNAL, create
from rig.store.journal import read_journal
from rig.suite.suite import require_suite, state_dir

RUNS = "runs"
_KNOWN = "run-folders.txt"


def new_folder(root: Path, label: str) -> Path:
    require_suite(root)
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{label}"
    for number in count(1):
        with suppress(FileExistsError):
            return create(root / RUNS / (stem if number == 1 else f"{stem}-{number}"))
    raise AssertionError("count() has no end")


def note_run_folder(root: Path, folder: Path) -> None:
    """So that `--resume` and a withdrawal can find runs that `--out` put elsewhere."""
    with (state_dir(root) / _KNOWN).open("a", encoding="utf-8") as file:
        file.write(f"{folder.resolve()}\n")


def _known(root: Path, name: str) -> set[Path]:
    """Each file of that name in the folders that this checkout has written to."""
    known = state_dir(root) / _KNOWN
    elsewhere = map(Path, known.read_text("utf-8").splitlines() if known.exists() else ())
    return {file for place in {(root / RUNS).resolve(), *elsewhere} for file in place.rglob(name)}


def stored_runs(root: Path) -> list[Path]:
    """Every run directory that this checkout knows of, the last written first."""
    return [file.parent for file in sorted(_known(root, JOURNAL), key=lambda path: -path.stat().st_mtime_ns)]


def stored_comparisons(root: Path) -> list[Path]:
    return sorted(file.parent for file in _known(root, COMPARISON))


def ordinary_runs(root: Path) -> Iterator[tuple[Path, Run]]:
    """What `rig run` made, the last first."""
    for folder in stored_runs(root):
        with suppress(RigError):
            if (
                folder.parent.name != "previous"
                and (run := read_journal(folder)).header.options.purpose == "run"
            ):
                yield folder, run


def last_unfinished(root: Path) -> Path:
    for folder, run in ordinary_runs(root):
        if not run.is_whole:
            return folder
    raise RigError("There is no unfinished run to resume. Start one with `rig run`.")
