"""Run directories: naming new ones, and finding those that this checkout has made."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from rig.errors import RigError
from rig.files import cache_dir
from rig.recorded_run import Run
from rig.store.directory import BEGAN, JOURNAL, PROGRESS, create
from rig.store.journal import read_journal
from rig.suite.suite import STATE, require_suite, state_dir

RUNS = "runs"
_KNOWN = "run-folders.txt"


def new_folder(root: Path, label: str) -> Path:
    require_suite(root)
    stem = f"{datetime.now():{BEGAN}}-{label}"
    for number in count(1):
        with suppress(FileExistsError):
            return create(root / RUNS / (stem if number == 1 else f"{stem}-{number}"))
    raise AssertionError("count() has no end")


def _lists(root: Path) -> tuple[Path, Path]:
    """Of the folders that this checkout has written to. The second is for when it cannot be written to."""
    name = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
    return root / STATE / _KNOWN, cache_dir() / "run-folders" / name


def note_run_folder(root: Path, folder: Path) -> None:
    """So that `--resume` and a withdrawal can find runs that `--out` put elsewhere.

    Also as seen from the suite, which holds if the two are moved together, even to another system.
    """
    if folder.resolve().is_relative_to(root.resolve() / RUNS):  # all of which is searched anyway
        return
    names = [str(folder.resolve())]
    with suppress(ValueError):  # on another drive
        names.append(Path(os.path.relpath(folder.resolve(), root.resolve())).as_posix())
    if _listed(root).issuperset(names):
        return
    own, spare = _lists(root)
    try:
        state_dir(root)
        file = own.open("a", encoding="utf-8")
    except OSError:
        spare.parent.mkdir(parents=True, exist_ok=True)
        file = spare.open("a", encoding="utf-8")
    with file:
        file.writelines(f"{name}\n" for name in names)


def _listed(root: Path) -> set[str]:
    return {line for file in _lists(root) if file.is_file() for line in file.read_text("utf-8").splitlines()}


def known_folders(root: Path) -> set[Path]:
    return {(root / name).resolve() for name in (RUNS, *_listed(root))}


def stored_runs(root: Path) -> list[Path]:
    """Every run directory that this checkout knows of, the last written first."""
    journals = {file for place in known_folders(root) for file in place.rglob(JOURNAL)}
    return [file.parent for file in sorted(journals, key=lambda path: -path.stat().st_mtime_ns)]


def ordinary_runs(root: Path) -> Iterator[tuple[Path, Run]]:
    """What `rig run` made, the last first."""
    for folder in stored_runs(root):
        with suppress(RigError):
            if (
                folder.parent.name != "previous"
                and (run := read_journal(folder)).header.options.purpose == "run"
            ):
                yield folder, run


def _last_false_start(root: Path) -> Path | None:
    """The report of the last `rig run` that ended before it had a journal, as after a failed build."""
    reports = {file for place in known_folders(root) for file in place.rglob("report.json")}
    alone = (r for r in reports if not (r.with_name(JOURNAL).exists() or r.parent.parent.name == "previous"))
    for file in sorted(alone, key=lambda file: -file.stat().st_mtime_ns):
        with suppress(ValueError, LookupError, TypeError):  # somebody else's file of that name
            if json.loads(file.read_bytes())["options"]["purpose"] == "run":
                return file
    return None


def last_unfinished(root: Path, is_done: Callable[[Run], bool] = lambda run: run.is_whole) -> Path:
    """Only if it is the last run of all. An older one may be of another build, and pass where this failed."""
    if any((last.parent / PROGRESS).exists() for last in stored_runs(root)[:1]):
        raise RigError("The last run is part of a qualification, which `rig qualify --resume` carries on.")
    if not (found := next(ordinary_runs(root), None)):
        raise RigError("There is no unfinished run to resume. Start one with `rig run`.")
    (folder, run), later = found, _last_false_start(root)
    if later and later.stat().st_mtime_ns > (folder / JOURNAL).stat().st_mtime_ns:
        last = f"the last one, in {later.parent}, never reached a trial"
    elif is_done(run):
        last = f"the last one, in {folder}, is finished"
    else:
        return folder
    raise RigError(
        f"There is no unfinished run to resume: {last}. To resume an older one, name it with --out."
    )
