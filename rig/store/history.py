"""The history: one line for each run, shared by any number of writers. It may be edited or joined."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock
from pydantic import ValidationError

from rig.files import write_atomically
from rig.store.history_entry import Head, HistoryEntry, Tally
from rig.suite.suite import STATE, Suite, state_dir
from rig.text import count

Choose = Callable[[Sequence[Head]], Iterable[Head]]  # the runs to read whole, out of those with clips


@dataclass(frozen=True)
class History:
    heads: list[Head]  # of every run, by date
    entries: list[HistoryEntry]  # of the runs that were chosen, by date
    warnings: list[str]


def history_path(suite: Suite) -> Path:
    if named := os.environ.get("RIG_HISTORY"):
        return Path(named)
    if suite.config.history:
        return suite.root / Path(suite.config.history).expanduser()
    return suite.root / STATE / "history.jsonl"


def append(path: Path, entry: HistoryEntry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")), path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        torn = file.read(1) not in (b"", b"\n")  # by a writer that was killed
        file.write(b"\n" * torn + entry.model_dump_json().encode() + b"\n")


def change_tallies(suite: Suite, change: Callable[[str, Tally], Tally]) -> bool:
    """`change` is given each clip of each run. Says whether it altered any."""
    if not (path := history_path(suite)).exists():
        return False

    def changed(line: bytes) -> bytes:
        with suppress(ValidationError):  # a line that was never readable
            entry = HistoryEntry.model_validate_json(line)
            if (clips := {clip: change(clip, tally) for clip, tally in entry.clips.items()}) != entry.clips:
                return entry.replaced(clips=clips).model_dump_json().encode() + b"\n"
        return line

    with FileLock(path.with_name(f"{path.name}.lock")):
        before = path.read_bytes()
        if (after := b"".join(map(changed, before.splitlines(keepends=True)))) != before:
            mode = path.stat().st_mode  # several users may share it
            write_atomically(path.resolve(), after)
            path.chmod(mode)
    return after != before


def read_history(suite: Suite, choose: Choose = list) -> History:
    """A history that cannot be read is empty, and changes no verdict."""
    try:
        if not (path := history_path(suite)).exists():
            return History([], [], [])
        with path.open("rb") as file:
            return _read(file, path, choose)
    except OSError as error:
        return _out_of_reach(error)


def add_to_history(suite: Suite, entry: HistoryEntry, choose: Choose = lambda _: ()) -> History:
    """Returns the history with the entry in it."""
    try:
        if (path := history_path(suite)).parent == suite.root / STATE:
            state_dir(suite.root)  # which keeps it out of git
        append(path, entry)
    except OSError as error:
        return _out_of_reach(error)
    return read_history(suite, choose)


def _read(file: IO[bytes], path: Path, choose: Choose) -> History:
    by_id, starts, end, unreadable = {}, {}, 0, 0  # a resumed run counts once, as it last stood
    for line in file:
        try:
            head = _head_of(line)
            by_id[head.id], starts[head.id] = head, None if b'"clips":{}' in line else end
        except ValidationError:
            unreadable += bool(line.strip())
        end += len(line)
    heads, entries = sorted(by_id.values(), key=lambda head: head.date), []
    with_clips = {head.id: start for head in heads if (start := starts[head.id]) is not None}
    chosen = {head.id for head in choose([by_id[name] for name in with_clips])}
    for name in filter(chosen.__contains__, with_clips):
        file.seek(with_clips[name])
        try:
            entries.append(HistoryEntry.model_validate_json(file.readline()))
        except ValidationError:
            unreadable += 1
    warnings = [f"{path} has {count(unreadable, 'unreadable line')}."] if unreadable else []
    return History(heads, entries, warnings)


def _head_of(line: bytes) -> Head:
    """Even to pass over the clips would double the time, so a line as the rig wrote it is cut before them."""
    if line.endswith(b"}}\n"):  # or else a writer was killed, or another program has saved it
        with suppress(ValidationError):
            return Head.model_validate_json(line.partition(b',"clips":')[0] + b"}")
    return Head.model_validate_json(line)


def _out_of_reach(error: OSError) -> History:
    return History([], [], [f"This run is not in the history: {error.filename}: {error.strerror}."])
