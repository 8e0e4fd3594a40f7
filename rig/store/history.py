"""The history: one line for each run, shared by any number of writers. It may be edited or joined.

Accepted builds and releases also have a file each beside the baselines, which git keeps for every runner.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError
from pydantic_core import to_json

from rig.files import write_atomically
from rig.store.history_entry import Head, HistoryEntry, Tally
from rig.suite.suite import STATE, Suite, state_dir
from rig.text import count

KEPT = Path("baseline/history")
Choose = Callable[[Sequence[Head]], Iterable[Head]]  # the runs to read whole, out of those with clips


@dataclass(frozen=True)
class History:
    heads: list[Head] = field(default_factory=list)  # of every run, by date
    entries: list[HistoryEntry] = field(default_factory=list)  # of the runs that were chosen, by date
    warnings: list[str] = field(default_factory=list)


def history_path(suite: Suite) -> Path:
    if named := os.environ.get("RIG_HISTORY"):
        return Path(named)
    if suite.config.history:
        return suite.root / Path(suite.config.history).expanduser()
    return suite.root / STATE / "history.jsonl"


def _files(suite: Suite) -> list[Path]:
    """Of two lines with one id, the later counts."""
    return [*filter(Path.exists, [history_path(suite)]), *sorted((suite.root / KEPT).glob("*.jsonl"))]


def line_of(entry: HistoryEntry) -> bytes:
    """Its results leave out what is at its default, which is most of them."""
    results = {
        name: clip.model_dump(mode="json", exclude_defaults=True) for name, clip in entry.results.items()
    }
    return to_json(entry.model_dump(mode="json", exclude={"results"}) | {"results": results}) + b"\n"


def append(path: Path, entry: HistoryEntry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")), path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        torn = file.read(1) not in (b"", b"\n")  # by a writer that was killed
        file.write(b"\n" * torn + line_of(entry))


def name_of(entry: HistoryEntry) -> str:
    """Of its own file. It follows from the content, so that two branches never conflict over it."""
    where = "-".join(filter(None, (entry.system.path, entry.system.bench)))
    return f"{entry.date:%Y-%m-%d}-{where}-{hashlib.sha256(line_of(entry)).hexdigest()[:6]}.jsonl"


def keep(root: Path, entry: HistoryEntry) -> Path:
    write_atomically(file := root / KEPT / name_of(entry), line_of(entry))
    return file


def change_tallies(suite: Suite, change: Callable[[str, Tally], Tally]) -> bool:
    """`change` is given each clip of each run. Says whether it altered any.

    A clip that it leaves with no expected answer loses its results too.
    """

    def changed(line: bytes) -> bytes:
        with suppress(ValidationError):  # a line that was never readable
            entry = HistoryEntry.model_validate_json(line)
            if (clips := {clip: change(clip, tally) for clip, tally in entry.clips.items()}) != entry.clips:
                results = {c: own for c, own in entry.results.items() if c in clips and clips[c].answer_hash}
                return line_of(entry.replaced(clips=clips, results=results))
        return line

    altered = False
    for path in _files(suite):
        is_shared = path == history_path(suite)  # by several writers, and perhaps by several users
        with FileLock(path.with_name(f"{path.name}.lock")) if is_shared else nullcontext():
            before = path.read_bytes()
            if (after := b"".join(map(changed, before.splitlines(keepends=True)))) != before:
                mode, altered = path.stat().st_mode, True
                write_atomically(path.resolve(), after)
                path.chmod(mode)
    return altered


def read_history(suite: Suite, choose: Choose = list) -> History:
    """A history that cannot be read is empty, and changes no verdict."""
    try:
        return _read(_files(suite), choose)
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


def _read(files: Sequence[Path], choose: Choose) -> History:
    by_id, places, unreadable = {}, {}, Counter[Path]()  # a resumed run counts once, as it last stood
    for path in files:
        with path.open("rb") as file:
            end = 0
            for line in file:
                try:
                    head = _head_of(line)
                    by_id[head.id], places[head.id] = head, None if b'"clips":{}' in line else (path, end)
                except ValidationError:
                    unreadable[path] += bool(line.strip())
                end += len(line)
    heads, entries = sorted(by_id.values(), key=lambda head: head.date), []
    with_clips = {head.id: place for head in heads if (place := places[head.id])}
    chosen = {head.id for head in choose([by_id[name] for name in with_clips])}
    for path, start in (place for name, place in with_clips.items() if name in chosen):
        with path.open("rb") as file:
            file.seek(start)
            try:
                entries.append(HistoryEntry.model_validate_json(file.readline()))
            except ValidationError:
                unreadable[path] += 1
    warnings = [
        f"{path} has {count(lines, 'unreadable line')}." for path, lines in unreadable.items() if lines
    ]
    return History(heads, entries, warnings)


def _head_of(line: bytes) -> Head:
    """Even to pass over the clips would double the time, so a line as the rig wrote it is cut before them."""
    if line.endswith(b"}}\n"):  # or else a writer was killed, or another program has saved it
        with suppress(ValidationError):
            return Head.model_validate_json(line.partition(b',"clips":')[0] + b"}")
    return Head.model_validate_json(line)


def _out_of_reach(error: OSError) -> History:
    return History([], [], [f"This run is not in the history: {error.filename}: {error.strerror}."])
