"""Keeps the cache of results under its limit, by removing the entries that were used longest ago.

Measuring the cache takes a look at every file. So writers only keep a count of what they add, and the one
that brings it to a tenth of the limit makes room for the next tenth.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from rig.files import HEX_NAME
from rig.store.sizes import BLOCK_BYTES, on_disk, parse_size

LIMIT_VARIABLE = "RIG_CACHE_LIMIT"
DEFAULT_LIMIT = "250MB"  # the transcripts and measures of some 30,000 captures
_HEADROOM = 0.1  # of the limit
_ADDED = "added"  # a byte for each block since room was last made: any number of writers can append to it
_ENTRY = re.compile(rf".+-[0-9a-f]{{24}}|\.{HEX_NAME}\.partial")


def cache_limit() -> int:
    """In bytes."""
    return parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT, LIMIT_VARIABLE)


def note_use(entry: Path) -> None:
    with suppress(OSError):  # another user's entry is still worth reading
        os.utime(entry)  # access times would not do: many disks keep none


def note_added(results: Path, size_bytes: int, limit_bytes: int) -> None:
    """Raises OSError if the cache cannot be written to, or another writer is making room."""
    counter = results / _ADDED
    never_measured = not counter.exists()
    with counter.open("ab") as file:
        file.write(b"." * (on_disk(size_bytes) // BLOCK_BYTES))
        added_bytes = file.tell() * BLOCK_BYTES
    if never_measured or added_bytes > _HEADROOM * limit_bytes:
        with FileLock(results / f"{_ADDED}.lock", timeout=0):
            counter.write_bytes(b"")
            _shrink(results, (1 - _HEADROOM) * limit_bytes)


def _shrink(results: Path, to_bytes: float) -> None:
    total_bytes = 0
    for _, size_bytes, path in sorted(_entries(results), reverse=True):
        total_bytes += size_bytes
        if total_bytes > to_bytes:
            with suppress(OSError):
                Path(path).unlink()


def _entries(results: Path) -> Iterator[tuple[int, int, str]]:
    """When each was last used, its size and its path. No link is followed."""
    for folder, _, names in os.walk(results):
        for name in filter(_ENTRY.fullmatch, names):
            with suppress(OSError):  # a withdrawal has just removed it
                status = os.lstat(path := f"{folder}{os.sep}{name}")
                yield status.st_mtime_ns, on_disk(status.st_size), path
