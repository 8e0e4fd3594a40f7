"""An earlier verdict leaves --out before anything else happens.

The real parser and the rig take a second to load. A signal in that second, or a mistyped option, would end
the command with the last one's PASS still there for a script to read.
"""

from argparse import ArgumentError, ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rig.errors import RigError

_WITH_A_VERDICT = ("run", "judge", "soak", "qualify", "prove", "compare")


def clear_out(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-C", dest="directory", type=Path, default=Path())
    parser.add_argument("--out")
    parser.add_argument("command", nargs="?")
    with suppress(ArgumentError, RigError, OSError):  # the command itself will say what is wrong
        given, rest = parser.parse_known_args(arguments)
        if given.out and given.command in _WITH_A_VERDICT and not {"-h", "--help"} & set(rest):
            _clear(given.directory / given.out, given.command)


def _clear(folder: Path, command: str) -> None:
    from rig.store import directory

    if folder.is_dir():
        with directory.holding(folder):
            if command == "compare":
                directory.remove(folder, directory.COMPARISON_FILES)
            else:
                directory.set_aside(folder, only_reports=True)
