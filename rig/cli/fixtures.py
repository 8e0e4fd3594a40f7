"""Commands that change and show a suite's fixtures."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli import flags
from rig.cli.flags import HERE, Given, group, option, switch, taking
from rig.errors import RigError

app = group("Add, list, check, waive, restrict and withdraw recordings.\n\n\b\nExample:\n  rig fixtures list")


@app.command()
@taking(*flags.EXPECTATION, *flags.PART)
def add(
    given: Given,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    synthetic: bool = switch("The speech is synthetic.", "--synthetic"),
) -> None:
    """Convert a recording once, and freeze it as a fixture. Unless --public or --synthetic, it is restricted.

    \b
    Example:
      rig fixtures add night.m4a --start 2:14:05 --end 2:14:11 --id room-118 --speaker r-07 \\
        --consent form-2231 --text 'I think I need help' --help-phrase 'I need help'
    """
    from rig.reports.fixtures import show_added
    from rig.workflows.add import add_recording, what_stops_a_run

    expected = given.pick(flags.EXPECTATION) | {"synthetic": synthetic}
    added = add_recording(given.job(), given.part().read(file), file.name, expected)
    show_added(HERE, added, what_stops_a_run(HERE))


@app.command()
@taking(*flags.EXPECTATION, flags.PORT, flags.BENCH)
def record(
    given: Given, seconds: float = option("How long to record. Default: 5.", "S", min=0.2, max=120, default=5)
) -> None:
    """Record a fixture with the device's own microphone.

    \b
    Example:
      rig fixtures record --seconds 6 --id bed-far --speaker staff-2 --consent form-17 --text 'I need help'
    """
    from rig.reports.fixtures import show_added
    from rig.workflows.add import record_fixture, what_stops_a_run

    show_added(
        HERE, record_fixture(given.job(), seconds, given.pick(flags.EXPECTATION)), what_stops_a_run(HERE)
    )


@app.command("import")
@taking(flags.CONSENT, *flags.SHARING)
def import_(given: Given, manifest: Annotated[Path, typer.Argument(metavar="MANIFEST.csv")]) -> None:
    """Add every row of a table, or none. It needs id, audio, reference and speaker.

    \b
    Example:
      rig fixtures import recordings/manifest.csv --consent study-12
    """
    from rig.privacy.consent import Sharing
    from rig.reports.fixtures import show_gaps, show_imported
    from rig.workflows.add import what_stops_a_run
    from rig.workflows.audit import what_it_lacks
    from rig.workflows.import_fixtures import import_fixtures

    sharing = Sharing.of_flags(**given.pick(flags.SHARING))
    added, warnings = import_fixtures(HERE, manifest, given.flags[flags.CONSENT], sharing)
    show_imported(HERE, added, [*warnings, *what_stops_a_run(HERE)])
    show_gaps(what_it_lacks(HERE))


@app.command("list")
@taking(flags.SHOW_RESTRICTED)
def list_(given: Given) -> None:
    """Show every fixture, and those that were withdrawn.

    \b
    Example:
      rig fixtures list
    """
    from rig.privacy.text import terminal_is_private
    from rig.reports.fixtures import show_fixtures
    from rig.suite.fixtures import load_index
    from rig.suite.suite import require_suite

    require_suite(HERE)
    show_fixtures(load_index(HERE), hide_restricted=not terminal_is_private(**given.flags))


@app.command()
def verify() -> None:
    """Check gates.yaml, and that no fixture's samples have changed.

    \b
    Example:
      rig fixtures verify
    """
    from rig.gates.suite import load_suite
    from rig.reports.fixtures import show_verified

    suite = load_suite(HERE)
    suite.verify()
    show_verified(suite)


@app.command()
def waive(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    why: str | None = option("Why this failure is accepted.", "TEXT"),
    lift: bool = switch("Take the waivers away.", "--lift"),
) -> None:
    """Mark known failures. They still run and show, and block only by getting worse.

    \b
    Example:
      rig fixtures waive tv-03 --why 'The recogniser follows the television'
    """
    from rig.reports.fixtures import show_waived
    from rig.suite import editing

    if lift == (why is not None):
        raise RigError("Give --why TEXT to waive, or --lift to take a waiver away.")
    show_waived(editing.waive(HERE, ids, why), lifted=lift)


@app.command()
def merge() -> None:
    """Mend a git conflict between two branches that each added fixtures, in the index and the baselines.

    \b
    Example:
      rig fixtures merge
    """
    from rig.reports.screen import say
    from rig.suite.merging import merge_conflicts
    from rig.suite.suite import require_suite

    require_suite(HERE)
    mended = False
    for said in merge_conflicts(HERE):
        say(said)
        mended = True
    say("Now `git add` them, and commit." if mended else "No file of the suite has a conflict.")


@app.command()
def restrict(ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None) -> None:
    """Take fixtures' audio and words out of git and shared output.

    With no id, it only makes git stop tracking the restricted files that it has.

    \b
    Example:
      rig fixtures restrict room-118
    """
    from rig.reports.fixtures import show_cleaning
    from rig.workflows.restrict import restrict

    show_cleaning("Taken out of what is shared:", restrict(HERE, ids or []))


@app.command()
def withdraw(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    speaker: str | None = option("Every fixture of this speaker.", "CODE"),
    consent: str | None = option("Every fixture under this consent.", "REF"),
    why: str = option("Kept in the tombstone, so name nobody.", "TEXT", default=...),
) -> None:
    """Remove fixtures, and all that was made from them, for good.

    \b
    Examples:
      rig fixtures withdraw room-118 --why 'Consent withdrawn, form 2231'
      rig fixtures withdraw --speaker r-07 --why 'She has asked us to'
    """
    from rig.reports.fixtures import show_cleaning
    from rig.workflows.withdraw import withdraw

    show_cleaning("Removed:", withdraw(HERE, ids or [], speaker, consent, why))
