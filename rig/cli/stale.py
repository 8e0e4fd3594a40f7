"""An earlier verdict leaves --out before anything else happens.

The rig takes a second to load. A signal in that second, or a mistyped option, would end the command with the
last one's PASS still there for a script to read.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from typer.core import TyperCommand, TyperGroup

from rig.errors import RigError

_WITH_A_VERDICT = ("run", "judge", "soak", "qualify", "prove", "compare")


def clear_out(rig: TyperGroup, arguments: Sequence[str]) -> None:
    # With the other flags, `--pipeline $UNSET --out DIR` would take --out as the pipeline.
    flags = [flag for flag in (*rig.params, *rig.commands["run"].params) if flag.name in ("directory", "out")]
    these = TyperCommand("rig", params=flags)
    context = these.context_class(these, resilient_parsing=True, ignore_unknown_options=True)
    given, rest, _ = these.make_parser(context).parse_args(list(arguments))  # to convert them would load more
    command = next((word for word in rest if not word.startswith("-")), None)
    if given.get("out") and command in _WITH_A_VERDICT and not {"-h", "--help"} & set(arguments):
        with suppress(RigError, OSError):  # the command itself will say what is wrong
            _clear(Path(given.get("directory") or "", given["out"]), command)


def _clear(folder: Path, command: str) -> None:
    from rig.store import directory

    if folder.is_dir():
        with directory.holding(folder):
            if command == "compare":
                directory.remove(folder, directory.COMPARISON_FILES)
            else:
                directory.set_aside(folder, only_reports=True)
