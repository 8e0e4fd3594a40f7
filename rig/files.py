"""Reading, identifying and safely replacing files, and where caches live."""

import hashlib
import os
import re
import sys
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from firmware_bridge import shell
from rig.errors import RigError

HEX_NAME = "[0-9a-f]" * 32
PARTIAL = f".{HEX_NAME}.partial"  # the pattern of what a kill leaves of a file that was being written
CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
# Windows moves no file that is open, and a virus scanner opens each new one for a moment.
HELD_OPEN_S = 2 if sys.platform == "win32" else 0


def partial_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def move(source: Path, target: Path) -> None:
    """In one step, and over any file that is there."""
    deadline = time.monotonic() + HELD_OPEN_S
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.02)
    source.replace(target)


def is_link(path: Path) -> bool:
    """A symbolic link, or a junction on Windows, which `is_symlink` takes for a plain folder."""
    return path.is_symlink() or path.resolve() != path.parent.resolve() / path.name


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step. `durable` also survives a power cut; caches do without."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(path)
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


class AsRead:
    """Files as they were before a command read them, so that it overwrites nobody's later change."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._contents = {path: self._content(path) for path in paths}

    @staticmethod
    def _content(path: Path) -> bytes | None:
        with suppress(FileNotFoundError):
            return path.read_bytes()
        return None

    def require_unchanged(self, path: Path, remedy: str = "Run it again.") -> None:
        """One that was not among them has to be absent still."""
        if self._content(path) != self._contents.get(path):
            raise RigError(f"{path} changed while this command ran, and was left as it now is", remedy)


def keep_out_of_git(folder: Path, patterns: Iterable[str], listing: str = ".gitignore") -> None:
    """Makes `folder`, and adds to its .gitignore what that lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / listing
    lines = file.read_bytes().splitlines() if file.exists() else []
    if b"*" not in lines and (new := [each for each in map(str.encode, patterns) if each not in lines]):
        with file.open("ab") as end:
            end.write(b"\n" * bool(lines) + b"\n".join(new) + b"\n")


def cache_dir() -> Path:
    return Path(os.environ.get("RIG_CACHE") or platformdirs.user_cache_dir("cores3-rig", appauthor=False))


def refuse_git_leftovers(path: object, content: bytes, advice: str = "Resolve it, and run again.") -> None:
    """What a checkout can leave in place of a file's real content. `advice` is for a conflict."""
    if content.startswith(b"version https://git-lfs."):
        raise RigError(
            f"{path} is a Git LFS pointer, not the file. Run `git lfs pull`, or check out with LFS."
        )
    if conflict := CONFLICT.search(content):
        line = content.count(b"\n", 0, conflict.start()) + 1
        raise RigError(f"{path}:{line}: git has left a conflict here. {advice}")


def read_text(path: Path, max_bytes: int) -> str:
    """A file that a person wrote."""
    try:
        if path.stat().st_size > max_bytes:
            raise RigError(f"{path} is over the limit of {max_bytes >> 20} MB. Split it.")
        return path.read_text("utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except FileNotFoundError:
        raise RigError(f"{path} does not exist.") from None
    except UnicodeDecodeError:
        raise RigError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").') from None


def command_sha256(command: str, folder: Path) -> str:
    """Identifies a command by its text and by the content of each file or program that it names."""
    digest = hashlib.sha256(command.encode())
    for word in shell.words_of(command):
        with suppress(OSError, ValueError):
            if path := shell.file_named(word, folder):
                digest.update(path.read_bytes())
    return digest.hexdigest()
