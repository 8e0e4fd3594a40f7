"""Commands that accept results."""

from pathlib import Path

from rig.cli import flags
from rig.cli.flags import Given, group, option, taking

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
) -> None:
    """Play the full tier as often as each clip needs, and accept it if it meets its own gates.

    If it is interrupted, the same command goes on from there.

    \b
    Examples:
      rig baseline update --path inject --reason 'release 2.4: new noise suppressor'
      rig baseline update --from nightly-run --accept-hard --reason 'real recordings'
    """
    from rig.workflows.update import update

    update(given.job(), given.approval(), source).show()


@app.command()
@taking(*flags.ACCEPTING, flags.PATH, *flags.PLAYING, flags.NO_CACHE, flags.SCHEDULER)
def extend(given: Given) -> None:
    """Play only the clips that are new, drop removed ones, and score revised answers again.

    It needs the baseline's own firmware.

    \b
    Example:
      rig baseline extend --reason 'room 118, from the field'
    """
    from rig.workflows.extend import extend

    extend(given.job(), given.approval()).show()
