"""Argument parsing and nothing else. Commands import when they run, so that --help is quick."""

import io
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.core import TyperGroup

from rig import invocation
from rig.cli import baseline, bench, field, fixtures, release, results, running, storage
from rig.cli.flags import AsTyped, group
from rig.cli.stale import clear_out
from rig.errors import FirmwareCrash, RigError, describe, printable
from rig.privacy.text import shown, terminal_is_private
from rig.stopping import interruptible

if TYPE_CHECKING:
    from rig.asr.recogniser import MakeRecogniser

# The sections of `rig --help`, each in the order in which its users meet the commands.
COMMANDS_BY_USER = {
    "For everyone": ("init", "fixtures", "run", "baseline", "export"),
    "For DSP work and CI, with no board": ("compare", "judge", "prove", "score"),
    "For whoever keeps a bench": ("flash", "doctor", "calibrate", "device", "prune", "keep"),
    "For whoever qualifies a release": ("qualify", "verify", "soak", "trend", "audit"),
    "For field engineers": ("locate", "sweep"),
}

# While git tracks a restricted file, only the first two run. The others leave a report that says so.
_MEND_GIT = (["fixtures", "restrict"], ["fixtures", "withdraw"])
_CHECK_GIT_THEMSELVES = ("run", "judge")
# These leave a withdrawal or a restriction unfinished, and say so. Any other command finishes it first.
_ONLY_READ = (
    ["fixtures", "list"], ["fixtures", "verify"], ["trend"], ["audit"], ["score"], ["verify"], ["doctor"],
)  # fmt: skip


class _GroupedByUser(AsTyped):
    """Typer's own help panels would load Rich, which takes longer than all the rest of --help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:  # Typer keeps both types private
        width = max(map(len, self.commands))  # so that the sections line up
        for users, names in COMMANDS_BY_USER.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize)) for name in names
            ]
            with formatter.section(users):
                formatter.write_dl(rows)


app = group(
    """Will this firmware still hear a resident ask for help?

    The rig plays recordings of speech through a device or its DSP, and checks what comes back.

    Exit 0: pass. Exit 1: the system under test is worse. Exit 2: could not measure.

    \b
    Example:
      rig init demo && rig -C demo run --only 'quiet_help-*' --runs 1
    """,
    add_completion=True,
)
for _module in (running, results, bench, release, field, storage):
    app.add_typer(_module.app)
app.add_typer(fixtures.app, name="fixtures")
app.add_typer(baseline.app, name="baseline")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cores3-rig {version('cores3-rig')}")
        raise typer.Exit


@app.callback(cls=_GroupedByUser)
def _start(
    context: typer.Context,
    directory: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Work as if started in DIR.")
    ] = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if directory and not directory.is_dir():
        raise RigError(f"{directory} is not a directory. Make a suite there with `rig init {directory}`.")
    invocation.enter(directory)
    if _may_hold_residents() and not {"-h", "--help"} & set(sys.argv):
        from rig.privacy.git import require_untracked
        from rig.privacy.settling import settle, unsettled
        from rig.reports.screen import warn

        words = sys.argv[sys.argv.index(context.invoked_subcommand or "") :]
        only_reads = (words[0] == "prune" and "--dry-run" in words) or any(
            words[: len(each)] == each for each in _ONLY_READ
        )
        warn(unsettled(Path()) if only_reads else settle(Path()), stderr=True)
        if words[:2] not in _MEND_GIT and words[0] not in _CHECK_GIT_THEMSELVES:
            require_untracked(Path())


def _may_hold_residents() -> bool:
    """A glance, so that only such a suite pays for the imports."""
    with suppress(OSError):
        index = Path("fixtures/fixtures.yaml").read_bytes().lower()
        return b"withdrawn" in index or b"restricted" in index or Path("fixtures/restricted").exists()
    return False


@cache
def _command() -> TyperGroup:
    """Typer would build every command again on each call of `app`."""
    return cast(TyperGroup, typer.main.get_command(app))


def main(make_recogniser: "MakeRecogniser | None" = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a transcript may hold what the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    bisecting = "--bisect" in sys.argv
    try:
        clear_out(_command(), sys.argv[1:])
        with interruptible():
            _command()(prog_name="rig", obj=make_recogniser)
    except KeyboardInterrupt as interrupt:
        print(describe(interrupt), file=sys.stderr)
        sys.exit(130 if bisecting else 2)
    except SystemExit as ending:
        if ending.code == 130 and not bisecting:  # how Typer reports Ctrl-C
            print(describe(KeyboardInterrupt()), file=sys.stderr)
            sys.exit(2)
        if ending.code == 2 and bisecting:  # a wrong option, which git would read as a bad commit
            sys.exit(128)
        raise
    except Exception as error:
        message = error.message if isinstance(error, RigError) else describe(error)
        print(printable(invocation.advice(shown(message, allowed=terminal_is_private()))), file=sys.stderr)
        sys.exit(1 if isinstance(error, FirmwareCrash) else 125 if bisecting else 2)
