"""The history: one line for each run, shared by any number of writers.

It is read a block at a time. A full block's outlines are cached by its content, so that a line is parsed
once, and the file may still be edited, joined or replaced.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from filelock import FileLock
from pydantic import ConfigDict, ValidationError

from rig.files import write_atomically
from rig.schema import Record
from rig.store import outline
from rig.store.cache import Cache
from rig.store.history_entry import HistoryEntry, Tally
from rig.store.outline import Outline, outline_of
from rig.suite.suite import Suite, state_dir
from rig.text import count

BLOCK_BYTES = 1 << 19  # some 25 runs of 120 clips: what follows the last full block is parsed each time
_START_BYTES = 1024
Choose = Callable[[Sequence[Outline]], Iterable[Outline]]  # the runs to read whole, out of all by date


@dataclass(frozen=True)
class History:
    outlines: list[Outline]  # of every run, by date
    entries: list[HistoryEntry]  # of the runs that were chosen, by date
    warnings: list[str]


class _Block(Record):
    model_config = ConfigDict(ser_json_inf_nan="constants", defer_build=True)

    lines: list[tuple[int, int, Outline]]  # where each starts in the block, and its length
    unreadable: int


def history_path(suite: Suite) -> Path:
    if named := os.environ.get("RIG_HISTORY"):
        return Path(named)
    if suite.config.history:
        return suite.root / Path(suite.config.history).expanduser()
    return state_dir(suite.root) / "history.jsonl"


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
    except ValidationError:  # of a line that was readable a moment before
        return History([], [], [f"{path} was rewritten while it was read, so there is no trend."])


def add_to_history(suite: Suite, entry: HistoryEntry, choose: Choose = lambda _: ()) -> History:
    """Returns the history with the entry in it."""
    try:
        append(history_path(suite), entry)
    except OSError as error:
        return _out_of_reach(error)
    return read_history(suite, choose)


def _read(file: IO[bytes], path: Path, choose: Choose) -> History:
    by_id, places, unreadable = {}, {}, 0  # a resumed run counts once, as it last stood
    for block_start, block in _blocks(file):
        unreadable += block.unreadable
        for start, length, run in block.lines:
            by_id[run.id], places[run.id] = run, (block_start + start, length)
    outlines = sorted(by_id.values(), key=lambda run: run.date)
    chosen, entries = {run.id for run in choose(outlines)}, []
    for start, length in (places[run.id] for run in outlines if run.id in chosen):
        file.seek(start)
        entries.append(HistoryEntry.model_validate_json(file.read(length)))
    warnings = [f"{path} has {count(unreadable, 'unreadable line')}."] if unreadable else []
    return History(outlines, entries, warnings)


def _blocks(file: IO[bytes]) -> Iterator[tuple[int, _Block]]:
    """Each with where it starts. They end at the end of a line, so a later line moves none of them."""
    start = 0
    while len(content := file.read(BLOCK_BYTES) + file.readline()) > BLOCK_BYTES and content.endswith(b"\n"):
        yield start, _cached(content)
        start += len(content)
    yield start, _parsed(content)


def _cached(content: bytes) -> _Block:
    """Its start names a run, which tells it from other blocks. A CRC shows an edit, and is quick."""
    name = hashlib.sha256(content[:_START_BYTES]).hexdigest()
    variant = f"{len(content)} {zlib.crc32(content)} {_reader()}"
    stored = Cache("history", enabled=True).remember_bytes(
        name, variant, lambda: _parsed(content).model_dump_json().encode()
    )
    return _Block.model_validate_json(stored)


@cache
def _reader() -> str:
    """Another version of the rig may share the cache, and be able to read other lines."""
    return f"{outline.VERSION} {HistoryEntry.model_json_schema()}"


def _parsed(content: bytes) -> _Block:
    lines, unreadable, start = [], 0, 0
    for line in content.splitlines(keepends=True):
        try:
            lines.append((start, len(line), outline_of(HistoryEntry.model_validate_json(line))))
        except ValidationError:
            unreadable += bool(line.strip())
        start += len(line)
    return _Block(lines=lines, unreadable=unreadable)


def _out_of_reach(error: OSError) -> History:
    return History([], [], [f"This run is not in the history: {error.filename}: {error.strerror}."])
