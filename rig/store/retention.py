"""What `rig prune` has to leave in runs/, and why."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rig.baseline.file import baseline_files, read_baseline
from rig.errors import RigError
from rig.files import is_link
from rig.store import disposal, folders
from rig.store.directory import BEGAN, JOURNAL, KEEP, OWN_NAME
from rig.store.journal import read_journal

_QUALIFICATION = "qualification"
_NAMED = "you named it"


@dataclass(frozen=True)
class Stored:
    """A directory in runs/ that holds nothing but what the rig wrote."""

    folder: Path
    label: str
    began: datetime  # by its name, in local time: a copy or a withdrawal changes the times of its files
    number: int  # among those that began in the same second
    contents: disposal.Contents


def survey(root: Path) -> tuple[list[Stored], dict[Path, str]]:
    """What may be removed, the newest first, and what may not, each with the reason."""
    runs = root / folders.RUNS
    if is_link(runs):
        raise RigError(f"{runs} is a link to {runs.resolve()}, and `rig prune` follows no link.")
    stored, kept = [], {}
    for path in sorted(runs.iterdir()) if runs.is_dir() else ():
        if path.is_dir() or path.is_symlink():
            if isinstance(found := _examine(path), Stored):
                stored.append(found)
            else:
                kept[path] = found
    stored.sort(key=lambda run: (run.began, run.number), reverse=True)
    kept |= dict(_resumable(root, stored))
    kept |= dict(_behind_baselines(root, stored))
    return [run for run in stored if run.folder not in kept], kept


def _examine(folder: Path) -> Stored | str:
    """Or else why it stays."""
    if is_link(folder):
        return "it is a link"
    try:
        if (folder / KEEP).exists():
            return "it is marked as kept"
        if not (name := OWN_NAME.fullmatch(folder.name)):
            return _NAMED
        if name["label"] == _QUALIFICATION:
            return "it is the evidence of a qualification"
        if name["label"] not in disposal.LABELS or not disposal.made_by_the_rig(folder):
            return _NAMED
        began = datetime.strptime(name["began"], BEGAN)
        contents = disposal.contents_of(folder, name["label"])
    except ValueError:  # its digits are no date
        return _NAMED
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
    if contents.foreign:
        return f"you put {min(contents.foreign).relative_to(folder).as_posix()} in it"
    return Stored(folder, name["label"], began, int(name["number"] or 1), contents)


def _resumable(root: Path, stored: Sequence[Stored]) -> Iterator[tuple[Path, str]]:
    with suppress(RigError):  # there is none
        unfinished = folders.last_unfinished(root)
        for run in stored:
            if unfinished.is_relative_to(run.folder.resolve()):
                yield run.folder, "`rig run --resume` would go on from it"
    for label in disposal.FOR_A_BASELINE:
        journals = (run for run in stored if run.label == label and (run.folder / JOURNAL).exists())
        with suppress(RigError):  # nothing can go on from a damaged journal
            if (last := next(journals, None)) and not read_journal(last.folder).is_whole:
                yield last.folder, "`rig baseline` may go on from it"


def _behind_baselines(root: Path, stored: Sequence[Stored]) -> Iterator[tuple[Path, str]]:
    """`rig baseline update` hears their captures again. Where runs have the same captures, one will do."""
    for file in baseline_files(root):
        needed = {name for clip in read_baseline(file).clips.values() for name in clip.captures}
        held = [(run, needed.intersection(path.stem for path in run.contents.files)) for run in stored]
        held.sort(key=lambda each: (len(each[1]), each[0].label in disposal.FOR_A_BASELINE), reverse=True)
        for run, captures in held:
            if captures & needed:
                needed -= captures
                yield run.folder, f"it has the captures of baseline/{file.name}"
