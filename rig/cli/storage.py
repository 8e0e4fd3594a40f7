"""Commands that decide what stays on the disk."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli.flags import HERE, group, option, switch

app = group()


@app.command()
def prune(
    max_age: str | None = option("Remove runs older than this, such as 12h, 30d or 8w.", "AGE"),
    max_runs: int | None = option("Remove all but the newest N.", "N"),
    max_size: str | None = option("Remove the oldest until the rest fit in this, such as 20GB.", "SIZE"),
    dry_run: bool = switch("Say what would go, and remove nothing.", "--dry-run"),
) -> None:
    """Remove old runs from runs/. A run goes if it is beyond any limit that is given.

    These stay, and count towards no limit: runs marked by `rig keep`, directories that you named or put
    files in, qualifications, a baseline's captures, and runs that are under way or next to be resumed.

    \b
    Example:
      rig prune --max-age 30d --max-size 20GB --dry-run
    """
    from rig.reports.pruning import show_pruning
    from rig.reports.screen import warn
    from rig.workflows.prune import Limits, prune

    done = prune(HERE, Limits.given(max_age, max_runs, max_size), dry_run=dry_run)
    show_pruning(done.removed, done.within_limits, done.kept, dry_run=dry_run)
    warn(done.problems, stderr=True)
    raise typer.Exit(2 if done.problems else 0)


@app.command()
def keep(
    folders: Annotated[list[Path], typer.Argument(metavar="RUN_DIR...")],
    undo: bool = switch("Take the mark off again.", "--undo"),
) -> None:
    """Mark runs, so that `rig prune` never removes them. A withdrawal still cleans them.

    \b
    Example:
      rig keep runs/20270114-093012-acoustic
    """
    from rig.reports.screen import say
    from rig.workflows.keep import keep

    keep(folders, undo=undo)
    for folder in folders:
        say(f"{folder} is {'no longer ' if undo else ''}marked as kept.")
