"""Results of pure functions, in one SQLite file for each kind. Any number of threads and runs share them."""

import hashlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar, cast

from rig.files import cache_dir
from rig.store.sizes import parse_size

LIMIT_VARIABLE = "RIG_CACHE_LIMIT"
DEFAULT_LIMIT = "250MB"
_BUSY_S = 2  # others hold a file for one statement, so a longer wait means that one of them has stopped
_FOLDER, _EARLIER_FOLDER = "results-2", "results-1"  # earlier releases kept a file for each result
_SET_UP = """
    PRAGMA journal_mode = MEMORY;  -- so that no other file holds a transcript
    PRAGMA synchronous = OFF;  -- a power cut may damage it, which costs only time
"""
_CREATE = """
    PRAGMA auto_vacuum = FULL;  -- the file shrinks as results go
    CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, used_ns INTEGER, seal BLOB, body BLOB);
"""
_DROP_OLDEST_TENTH = """
    DELETE FROM results WHERE key IN
        (SELECT key FROM results ORDER BY used_ns LIMIT 1 + (SELECT count(*) / 10 FROM results))
"""
_TROUBLE = (OSError, sqlite3.Error, UnicodeDecodeError)  # the last, if an error quotes damaged bytes
_PASSING = tuple(f"SQLITE_{why}" for why in ("BUSY", "CANTOPEN", "FULL", "IOERR", "READONLY"))  # no damage
T = TypeVar("T")


def cache_limit() -> int:
    """In bytes."""
    return parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT, LIMIT_VARIABLE)


class Cache:
    """A cache that is damaged, full, read-only or busy costs time, and nothing else."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self._file, self._enabled = cache_dir() / _FOLDER / f"{name}.sqlite", enabled
        self._earlier = cache_dir() / _EARLIER_FOLDER / name
        self.scratch = self._file.with_suffix(".scratch")  # a folder for files that last a moment

    def remember(self, samples_sha256: str, variant: str, compute: Callable[[], T]) -> T:
        """For values that JSON keeps as they are."""
        if not self._enabled:
            return compute()
        limit_bytes = cache_limit()
        key = hashlib.sha256(f"{samples_sha256} {variant}".encode()).hexdigest()  # a variant may hold words
        if (body := self._find(key)) is None:
            self._store(key, body := json.dumps(compute()).encode(), limit_bytes)
        return cast(T, json.loads(body))

    def clear(self) -> bool:
        """Deletes the whole file, so that no free page keeps a word. Says whether there was anything."""
        found = [*self.scratch.glob("*"), *self._earlier.glob("*/*")]
        found += [self._file] if self._file.exists() else []
        for path in found:
            path.unlink(missing_ok=True)
        return bool(found)

    def _find(self, key: str) -> bytes | None:
        found = None
        with suppress(*_TROUBLE), _opened(self._file) as database:
            rows = database.execute("SELECT seal, body FROM results WHERE key = ?", [key]).fetchall()
            for seal, body in rows:
                if isinstance(body, bytes) and seal == _seal(key, body):
                    found = body
                    database.execute("UPDATE results SET used_ns = ? WHERE key = ?", [time.time_ns(), key])
        return found

    def _store(self, key: str, body: bytes, limit_bytes: int) -> None:
        with suppress(*_TROUBLE):
            with _opened(self._file) as database:
                row = key, time.time_ns(), _seal(key, body), body
                database.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", row)
            _make_room(self._file.parent, limit_bytes)


def _seal(key: str, body: bytes) -> bytes:
    """SQLite does not notice damage inside a value."""
    return hashlib.sha256(key.encode() + body).digest()


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """For a moment only, since Windows deletes no file that is open. A damaged one is deleted."""
    if not file.exists():
        shutil.rmtree(cache_dir() / _EARLIER_FOLDER, ignore_errors=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()  # SQLite would not let the umask share it with a group
    try:
        with closing(sqlite3.connect(file, _BUSY_S, isolation_level=None)) as database:
            database.executescript(_SET_UP)
            if not database.execute("PRAGMA table_info(results)").fetchall():
                database.executescript(_CREATE)
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if not getattr(error, "sqlite_errorname", "").startswith(_PASSING):
            file.unlink(missing_ok=True)
        raise


def _make_room(folder: Path, limit_bytes: int) -> None:
    """From the largest file, so that a kind with few results keeps them."""
    while sizes := {file: file.stat().st_size for file in folder.glob("*.sqlite")}:
        if sum(sizes.values()) <= limit_bytes:
            return
        with _opened(largest := max(sizes, key=sizes.__getitem__)) as database:
            dropped = database.execute(_DROP_OLDEST_TENTH).rowcount
        if not dropped:
            largest.unlink()
