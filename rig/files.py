"""Analysis, identifying and safely replacing files, and where caches live."""

import hashlib
import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

from rig.errors import RigError


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step. `durable` also survives a power cut; caches do without."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_dir() -> Path:
    return Path(os.environ.get("RIG_CACHE") or platformdirs.user_cache_dir("cores3-rig"))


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
    for quoted in re.findall(r""""([^"]*)"|'([^']*)'|([^\s"']+)""", command):
        with suppress(OSError, ValueError):
            word = "".join(quoted)
            if (path := folder / word).is_file() or (path := Path(shutil.which(word) or "")).is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()
