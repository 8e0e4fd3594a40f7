"""Commands that read results, and play nothing."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rig.cli import flags
from rig.cli.flags import HERE, Given, group, option, switch, taking

app = group()


@app.command()
@taking(flags.OUT)
def compare(
    given: Given,
    first: Annotated[Path, typer.Argument(metavar="RUN_A")],
    second: Annotated[Path, typer.Argument(metavar="RUN_B")],
    more: Annotated[list[Path] | None, typer.Argument(metavar="[RUN_C]...")] = None,
    label: list[str] | None = option(
        "A run's name in the ranking, once for each. Default: its directory.", "TEXT"
    ),
) -> None:
    """Say whether run B hears better or worse than run A, or rank several runs. It plays nothing.

    Exits 1 for worse or mixed, or if B's device failed. Exits 0 for better, same or cannot tell.
    Of several runs, B is the best after A.

    \b
    Examples:
      rig compare runs/before runs/after --out comparison
      rig compare shipped gain-10 gain-15 gain-20
    """
    from rig.reports.comparison import show_comparison
    from rig.workflows.compare import compare

    raise typer.Exit(show_comparison(*compare(given.job(), [first, second, *(more or [])], label or [])))


@app.command()
def score(
    file: Annotated[Path, typer.Argument(metavar="PAIRS.csv")],
    plain: bool = switch("Fold only case and punctuation.", "--plain"),
    as_json: bool = switch("Print JSON.", "--json"),
) -> None:
    """Count the word errors in transcripts made elsewhere.

    It takes a table with id, reference (the expected text) and hypothesis, or a CAFA-IVR trial table.

    \b
    Example:
      rig score pairs.csv --json
    """
    from rig.reports.pairs import show_pairs
    from rig.reports.screen import warn
    from rig.scoring.pairs import score_pairs, summarise

    pairs, warnings = score_pairs(file, plain=plain)
    warn(warnings, stderr=True)
    summary = summarise(pairs, plain=plain)
    if as_json:
        print(json.dumps(summary, indent=1))
    else:
        show_pairs(pairs, summary)


@app.command()
def trend(
    since: str | None = option("Give the drift since this label or firmware version.", "RELEASE"),
    fixture: str | None = option("These fixtures alone.", "GLOB", "--only"),
    every_run: bool = switch("List every run in the history too.", "--all"),
    as_json: bool = switch("Print JSON.", "--json"),
) -> None:
    """Show accepted builds and labelled releases, and how far the last has drifted.

    \b
    Example:
      rig trend --since 'release 2.3'
    """
    from pydantic_core import to_json

    from rig.reports.screen import say
    from rig.reports.trend import show_trends
    from rig.workflows.trend import read_trends

    found, warnings = read_trends(HERE, since, fixture, every_run=every_run)
    if as_json:
        print(to_json({"format": 1, "trends": found, "warnings": warnings}, indent=1).decode())
        return
    show_trends(found, warnings)
    if not found:
        say(f"No accepted build or labelled release{f' has {fixture}' if fixture else ' is on record'} yet.")


@app.command()
def audit(
    folder: Annotated[Path | None, typer.Argument(metavar="[RUN_DIR]", help="Default: the last run.")] = None,
    training: list[Path] | None = option("Tuning or training material. May be repeated.", "PATH"),
    field_audio: Path | None = option("A folder of recordings from the field.", "DIR"),
    as_json: bool = switch("Print JSON.", "--json"),
) -> None:
    """Check whether a run's score can be trusted, and say what the suite lacks.

    \b
    Example:
      rig audit --training tuning/ --field-audio recordings/
    """
    from pydantic_core import to_json

    from rig.reports.fixtures import show_gaps
    from rig.reports.terminal import show_audit
    from rig.workflows.audit import audit_stored, what_it_lacks

    audits = audit_stored(HERE, folder, training or [], field_audio)
    if as_json:
        audits["distribution"].details["gaps"] = what_it_lacks(HERE)
        print(to_json({"format": 1, **audits}, indent=1).decode())
    else:
        show_audit(audits)
        show_gaps(what_it_lacks(HERE))
    raise typer.Exit(2 if audits["reference_hash"].status == "found" else 0)
