"""The files that a user names for an audit."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rig.errors import RigError
from rig.store.cache import Cache

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".aiff", ".aif", ".aac", ".amr"}
)
T = TypeVar("T")


def files_at(root: Path, name: str) -> list[Path]:
    place = root / Path(name).expanduser()
    if not place.exists():
        raise RigError(f"{name} does not exist. Check the audit section of gates.yaml.")
    found = sorted(place.rglob("*")) if place.is_dir() else [place]
    return [path for path in found if path.is_file() and not path.name.startswith(".")]


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def once_per_file(path: Path, what: str, compute: Callable[[], T]) -> T:
    """Every run is audited, and the material seldom changes."""
    stat = path.stat()
    key = hashlib.sha256(repr((path.resolve(), stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()
    return Cache("audits", enabled=True).remember(key, what, compute)
