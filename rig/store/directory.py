"""One run directory: making it, locking it and clearing it. This loads quickly, for rig.cli.stale."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from rig.errors import RigError
from rig.files import HEX_NAME, keep_out_of_git, move

JOURNAL = "journal.jsonl"
KEEP, LOCK = "KEEP", ".lock"  # whatever a file named KEEP holds, `rig prune` leaves its directory
# The name of a directory that the rig made up: when it began, what it is, and a number if that was taken.
OWN_NAME = re.compile(r"(?P<began>\d{8}-\d{6})-(?P<label>[a-z]+(?:-[a-z]+)?)(?:-(?P<number>\d+))?")
BEGAN = "%Y%m%d-%H%M%S"
CAPTURES = f"captures/{HEX_NAME}.wav"
PRIVATE_REPORT, PRIVATE_COMPARISON = "report-private.html", "compare-private.html"
QUALIFICATION_PAGE, PROGRESS = "qualification.html", "qualification-progress.json"
# The private pages go first, since a withdrawal finds them by the JSON.
REPORT_FILES = (PRIVATE_REPORT, QUALIFICATION_PAGE, "report.html", "report.md", "junit.xml", "report.json")
COMPARISON, COMPARISON_PAGE = "compare.json", "compare.html"
COMPARISON_FILES = (PRIVATE_COMPARISON, COMPARISON_PAGE, COMPARISON)
SEARCH_PAGE, SEARCH_RUN = "locate-private.html", "locate-candidates"  # of a long recording
_OTHER_VERDICTS = ("soak.json", "proof.json")
# These may quote the device. Only that of a search holds transcripts, and `remove_search` takes it.
SUMMARIES = (*_OTHER_VERDICTS, "locate.json", "sweep.json")
_ALL_NAMES = (
    "captures", "previous", JOURNAL, *REPORT_FILES, *COMPARISON_FILES, *SUMMARIES, "sweep.png",
    "evidence.zip", "rehearsal.zip", PROGRESS, SEARCH_PAGE, SEARCH_RUN, LOCK, ".*.partial",
)  # fmt: skip


def create(folder: Path) -> Path:
    folder.mkdir(parents=True)
    keep_out_of_git(folder, ("*",))  # captures and transcripts are residents' voices and words
    return folder


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keeps other commands out of `folder`, which is made if need be."""
    if not folder.is_dir():
        with suppress(FileExistsError):
            create(folder)
            if OWN_NAME.fullmatch(folder.name):  # the user chose it, and nothing else would show that
                (folder / KEEP).touch()
    keep_out_of_git(folder, (f"/{name}" for name in _ALL_NAMES))  # it may hold a user's own files too
    lock = FileLock(folder / LOCK, is_singleton=True)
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
    reports = [name for name in (*REPORT_FILES, *_OTHER_VERDICTS) if (folder / name).exists()]
    whole = (folder / JOURNAL).exists() and not only_reports
    run = [name for name in ("captures", JOURNAL) if whole and (folder / name).exists()]
    number = next(number for number in count(1) if not (folder / "previous" / str(number)).exists())
    if number > 1 and not reports and not (folder / "previous" / str(number - 1) / JOURNAL).exists():
        number -= 1  # its reports went ahead of it
    for name in (*reports, *run):
        (target := folder / "previous" / str(number)).mkdir(parents=True, exist_ok=True)
        move(folder / name, target / name)


@contextmanager
def holding_afresh(folder: Path) -> Iterator[None]:
    with holding(folder):
        set_aside(folder)
        yield


def remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def remove_search(folder: Path) -> None:
    if (folder / SEARCH_RUN).exists():
        shutil.rmtree(folder / SEARCH_RUN)
    if (folder / SEARCH_PAGE).exists():
        remove(folder, ["locate.json", SEARCH_PAGE])
