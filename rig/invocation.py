"""How the user started the rig, so that the commands and paths that it prints work from where they stand."""

import os
import re
import shutil
import sys
from pathlib import Path

from firmware_bridge import shell

_ADVICE = re.compile(r"(?<=`)rig (?!init\b)")  # `rig init` is given its own directory
_directory: Path | None = None  # as it was typed after -C


def enter(directory: Path | None) -> None:
    global _directory
    _directory = directory
    if directory:
        os.chdir(directory)


def _program() -> list[str]:
    """`make run` and a virtual environment that is not active leave `rig` off the PATH."""
    started = Path(sys.argv[0])
    if started.name == "__main__.py":
        return [sys.orig_argv[0], "-m", "rig"]
    on_path = shutil.which("rig")
    return ["rig" if on_path and Path(on_path).with_suffix("") == started.with_suffix("") else sys.argv[0]]


def _prefix() -> str:
    return shell.join([*_program(), *(["-C", str(_directory)] if _directory else [])])


def as_typed(command: str) -> str:
    """Takes a command that starts with `rig` and works in the suite's directory."""
    return _prefix() + command.removeprefix("rig")


def advice(message: str) -> str:
    """The same for each command that a message quotes, if -C was given."""
    return _ADVICE.sub(lambda _: f"{_prefix()} ", message) if _directory else message


def from_here(path: Path) -> Path:
    return _directory / path if _directory else path
