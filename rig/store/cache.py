"""Results of pure functions, one small file each, so that any number of runs can share them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from rig.files import cache_dir, write_atomically
from rig.store import eviction

T = TypeVar("T")


class Cache:
    """Entries are filed by the hash of the samples that they describe, then by `variant`."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self._folder, self._enabled = cache_dir() / "results-1" / name, enabled

    def remember(self, samples_sha256: str, variant: str, compute: Callable[[], T]) -> T:
        """For values that JSON keeps as they are."""
        if not self._enabled:
            return compute()
        body = self.remember_bytes(samples_sha256, variant, lambda: json.dumps(compute()).encode())
        return cast(T, json.loads(body))

    def remember_bytes(self, sha256: str, variant: str, compute: Callable[[], bytes]) -> bytes:
        """A damaged entry is a miss."""
        if not self._enabled:
            return compute()
        limit_bytes = eviction.cache_limit()
        name = f"{sha256}-{hashlib.sha256(variant.encode()).hexdigest()[:24]}"
        path = self._folder / name[:2] / name

        def sealed(body: bytes) -> bytes:
            return hashlib.sha256(name.encode() + body).hexdigest().encode() + b"\n" + body

        with suppress(OSError):
            if (content := path.read_bytes()) == sealed(body := content.partition(b"\n")[2]):
                eviction.note_use(path)
                return body
        content = sealed(body := compute())
        with suppress(OSError):  # a full or read-only cache costs time, and nothing else
            write_atomically(path, content, durable=False)
            eviction.note_added(self._folder.parent, len(content), limit_bytes)
        return body

    @property
    def scratch(self) -> Path:
        """For files that last a moment. `clear` removes any that a kill has left."""
        return self._folder / "scratch"

    def clear(self) -> int:
        """Remove every entry, and count them."""
        found = list(self._folder.glob("*/*"))
        for path in found:
            path.unlink(missing_ok=True)
        return len(found)
