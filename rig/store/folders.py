"""Run directories: making, locking and finding them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from rig.errors import RigError
from rig.records import Run
from rig.store.journal import JOURNAL, read_journal
from rig.suite.suite import require_suite, state_dir

RUNS = "runs"
REPORT_FILES = ("report.json", "report.md", "report.html", "junit.xml")
COMPARISON, COMPARISON_PAGE = "compare.json", "compare.html"
_KNOWN = "run-folders.txt"


def new_folder(root: Path, label: str) -> Path:
    require_suite(root)
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{label}"
    for number in count(1):
        with suppress(FileExistsError):
            return _create(root / RUNS / (stem if number == 1 else f"{stem}-{number}"))
    raise AssertionError("count() has no end")


def _create(folder: Path) -> Path:
    folder.mkdir(parents=True)
    (folder / ".gitignore").write_text("*\n")  # captures and transcripts are residents' voices and words
    return folder


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keeps other commands out of `folder`, which is made if need be."""
    if not folder.is_dir():
        with suppress(FileExistsError):
            _create(folder)
    lock = FileLock(folder / ".lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise RigError(
            f"Another command is writing to {folder}. Wait for it, or give another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


def set_aside(folder: Path, *, only_reports: bool = False) -> None:
    """What an earlier run left in the same directory moves to previous/N."""
    kept = list(REPORT_FILES)
    if (folder / JOURNAL).exists() and not only_reports:
        kept += ["captures", JOURNAL]
    if found := [name for name in kept if (folder / name).exists()]:
        target = next(path for number in count(1) if not (path := folder / "previous" / str(number)).exists())
        target.mkdir(parents=True)
        for name in found:
            (folder / name).replace(target / name)


@contextmanager
def holding_afresh(folder: Path) -> Iterator[None]:
    with holding(folder):
        set_aside(folder)
        yield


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


def remove_comparison(folder: Path) -> None:
    for name in (COMPARISON_PAGE, COMPARISON):
        (folder / name).unlink(missing_ok=True)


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
