"""What happens before every command, so that no withdrawal or restriction is left half done."""

from pathlib import Path

from rig.errors import RigError
from rig.suite.fixtures import load_index
from rig.workflows.restrict import finish_restrictions
from rig.workflows.withdraw import finish_withdrawals


def settle(root: Path) -> list[str]:
    """Returns what a person should be told."""
    try:
        index = load_index(root)
    except RigError:  # the command itself will say why
        return []
    return [*finish_withdrawals(root, index), *finish_restrictions(root, index)]
