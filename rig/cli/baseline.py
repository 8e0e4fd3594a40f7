"""Commands that accept results."""

from pathlib import Path

from rig.cli import flags
from rig.cli.flags import Given, group, option, switch, taking

app = group(
    "Accept the results that later runs are compared with.\n\n"
    "\b\nExample:\n  rig baseline update --reason 'release 2.4'"
)


@app.command()
@taking(*flags.ACCEPTING, *flags.PLANNING, *flags.PLAYING, flags.NO_CACHE, flags.SCHEDULER)
def update(
    given: Given,
    source: Path | None = option(
        "Accept this stored run of the full tier, and play nothing.", "RUN_DIR", "--from"
    ),
    every_clip: bool = switch("Accept this build for every clip, even if the suite has changed.", "--all"),
) -> None:
    """Accept a change to the suite or the build, and play only what that needs.

    If the suite has changed, it plays the clips that are new, on any build that passes against the baseline.
    Otherwise it accepts this build for every clip. If it is interrupted, the same command goes on from there.

    \b
    Examples:
      rig baseline update --path inject --reason 'release 2.4: new noise suppressor'
      rig baseline update --from nightly-run --accept-hard --reason 'real recordings'
    """
    from rig.workflows.update import update

    update(given.job(), given.approval(), source, every_clip=every_clip).show()


@app.command()
@taking(*flags.ACCEPTING, flags.PATH, *flags.PLAYING, flags.NO_CACHE, flags.SCHEDULER)
def extend(given: Given) -> None:
    """Like update, but only ever for a change to the suite. It never replaces the baseline.

    \b
    Example:
      rig baseline extend --reason 'room 118, from the field'
    """
    from rig.workflows.extend import extend

    extend(given.job(), given.approval()).show()
