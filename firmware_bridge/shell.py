"""Command lines for the system's shell, which is cmd.exe on Windows and sh elsewhere."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

_SAFE_IN_CMD = re.compile(r"[\w+:./\\-]+")  # and in PowerShell, where a line may be pasted too
_CMD_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')  # to cmd.exe, an apostrophe is a letter
_SH_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"']+)""")
_CMD_PROGRAM = re.compile(r'[\s@(]*(?:"([^"]*)"|([^\s"&|<>]*))')
# What a command line may well begin with, and is no file.
_CMD_BUILT_IN = frozenset(
    {"call", "cd", "chdir", "copy", "del", "echo", "exit", "for", "if", "pushd", "set", "start", "type"}
)


def quote_for_cmd(word: str) -> str:
    """As one argument, through both cmd.exe and the program's own splitting of its command line."""
    if _SAFE_IN_CMD.fullmatch(word):
        return word
    # Backslashes are doubled only before a quote, which they would otherwise escape.
    inner = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # cmd.exe expands %NAME% even between quotes. It leaves %"NAME"% alone, and the program drops the quotes.
    return '"' + re.sub(r"(?<=%)(\w+)(?=%)", r'"\1"', inner) + '"'


def quote(word: str) -> str:
    return quote_for_cmd(word) if sys.platform == "win32" else shlex.quote(word)


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def fill(command: str, values: Mapping[str, str]) -> str:
    """Each `{name}` of `values` becomes one argument, whether or not the user put quotes around it."""
    names = "|".join(map(re.escape, values))
    return re.sub(rf"""(["']?)\{{({names})\}}\1""", lambda found: quote(values[found[2]]), command)


def words_of(command: str) -> list[str]:
    """Near enough to find the files that it names."""
    pattern = _CMD_WORD if sys.platform == "win32" else _SH_WORD
    return ["".join(groups) for groups in pattern.findall(command)]


def _file_for_cmd(word: str, folder: Path) -> Path | None:
    """cmd.exe looks in its own folder before PATH, and tries each ending of PATHEXT, such as .exe."""
    on_path = [] if Path(word).name != word else list(map(Path, os.get_exec_path()))
    endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    names = [word] * bool(Path(word).suffix) + [word + ending for ending in endings]
    files = (place / name for place in (folder, *on_path) for name in names)
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113 (it never raises)


def file_named(word: str, folder: Path) -> Path | None:
    """The file or program that a word means to a shell that runs in `folder`."""
    if (folder / word).is_file():
        return folder / word
    if sys.platform == "win32":
        return _file_for_cmd(word, folder)
    return Path(found) if (found := shutil.which(word)) else None


def cmd_cannot_find(command: str, folder: Path) -> bool:
    """Whether the command begins with no program that cmd.exe would find from `folder`."""
    found = _CMD_PROGRAM.match(os.path.expandvars(command))
    assert found  # every part of the pattern may be empty
    quoted, bare = found.groups()
    # A bare name ends at a slash, which begins an option: ./dsp asks for the program ".".
    program = quoted or (bare if re.match("[A-Za-z]:", bare or "") else (bare or "").partition("/")[0])
    return program.lower() not in _CMD_BUILT_IN and not _file_for_cmd(program, folder)
