"""`rig keep`: marks runs that `rig prune` has to leave."""

from collections.abc import Sequence
from pathlib import Path

from rig.errors import RigError
from rig.store import folders
from rig.store.directory import JOURNAL, KEEP, OWN_NAME


def keep(run_folders: Sequence[Path], *, undo: bool = False) -> None:
    """Marks all of them, or none."""
    for folder in run_folders:
        if not folder.is_dir():
            raise RigError(f"{folder} is not a directory. Name a run's, as in {folders.RUNS}/DATE-TIME-PATH.")
        if not (OWN_NAME.fullmatch(folder.resolve().name) or (folder / JOURNAL).exists()):
            raise RigError(
                f"{folder} is not a run directory. `rig prune` removes only those that the rig named itself."
            )
    for folder in run_folders:
        if undo:
            (folder / KEEP).unlink(missing_ok=True)
        else:
            (folder / KEEP).touch()
