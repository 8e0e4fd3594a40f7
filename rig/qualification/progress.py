"""What `rig qualify --resume` goes on from. The runs have journals of their own, and this holds no words."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.verdict import Verdict
from rig.options import Options
from rig.schema import Record
from rig.store import folders
from rig.store.directory import PROGRESS


class Request(Record):
    """The command's own arguments."""

    firmware: Path | None = None
    ships: Path | None = None
    soaks: tuple[Path, ...] = ()
    tester: str = ""
    rehearsal: bool = False


class Progress(Record):
    format: Literal[1] = 1
    request: Request
    options: Options
    made_from: dict[str, object]  # by what a person would call each. None may change
    verdict: Verdict = "could_not_measure"
    stops: tuple[str, ...] = ()  # each time that it was resumed, for the record
    broke_under: str = ""  # a path whose run does not count, since the bench was found broken after it

    def save(self, folder: Path) -> None:
        write_atomically(folder / PROGRESS, self.model_dump_json(indent=1).encode())


def unfinished(root: Path, out: Path | None) -> tuple[Path, Progress]:
    """The one in `out`, or else the last. A verdict is final, so that nobody can try until a build passes."""
    files = (
        [out / PROGRESS] if out else [f for top in folders.known_folders(root) for f in top.rglob(PROGRESS)]
    )
    if not (found := [file for file in files if file.is_file()]):
        raise RigError(f"There is no qualification to resume{f' in {out}' if out else ''}. Start one.")
    file = max(found, key=lambda file: file.stat().st_mtime_ns)
    try:
        progress = Progress.model_validate_json(file.read_bytes())
    except ValidationError:
        raise RigError(f"{file} is damaged. Start a new qualification.") from None
    if progress.verdict != "could_not_measure":
        raise RigError(
            f"The qualification in {file.parent} is finished, and its verdict stands: {progress.verdict}."
        )
    return file.parent, progress
