"""New suites, and the other files that the package carries for its users."""

import shutil
from pathlib import Path

import firmware_bridge
import rig
from rig.errors import RigError
from rig.suite.editing import ignore_restricted
from rig.suite.fixtures import GATES, INDEX

_STARTER = (GATES, "intents.yaml", "fixtures", "baseline")
_EMPTY_GATES = """\
# Listed or not, a run blocks on a crash, a missed or false call, a misheard clip and damaged audio. Once
# there is a baseline, it also blocks on any change in the sound, and on hearing worse.
format: 1

# Your DSP, which every loopback run then tests. Without it, the audio goes through no processing.
# under_test: {build: make device, device: build/rig-device}

# What the residents speak, such as de or ja. A fixture may have its own. The recogniser follows from these.
language: en

quorum: {runs: 5, need: 4, help_runs: 10}

gates:
  - name: wer_ceiling
    kind: ceiling
    max_wer: 10%
    severity: block
    why: Small accepted steps must not add up to a device that hears badly.

  - name: margin
    kind: margin
    scenes: [quiet, television, day_room]
    tolerance_db: 1
    severity: block
    why: A loss shows first in the quiet call, from across the room, with the television on.
"""


def _carried() -> Path:
    """A wheel holds in rig/carried what a checkout holds at its top."""
    package = Path(rig.__file__).parent
    return package / "carried" if (package / "carried").is_dir() else package.parent


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(
            source,
            target,
            ignore=shutil.ignore_patterns("restricted", "build", ".pio", "__pycache__"),
            dirs_exist_ok=True,
        )
    else:
        shutil.copyfile(source, target)


def create_suite(root: Path, *, empty: bool) -> None:
    """The directory may hold other things, such as a firmware project. Nothing in it is overwritten."""
    if taken := [name for name in _STARTER if (root / name).exists()]:
        raise RigError(f"{root} already has {', '.join(taken)}. Name another directory.")
    root.mkdir(parents=True, exist_ok=True)
    if empty:
        (root / "baseline").mkdir()
        ignore_restricted(root)
        (root / INDEX).write_bytes(b"format: 1\nfixtures:\n")
        (root / GATES).write_bytes(_EMPTY_GATES.encode())
    else:
        for name in reversed(_STARTER):  # gates.yaml last: it makes the directory a suite
            _copy(_carried() / name, root / name)


def export(what: str, target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise RigError(f"{target} is in use. Name a new or empty directory.")
    _copy(
        Path(firmware_bridge.__file__).with_name("device") if what == "firmware" else _carried() / "host",
        target,
    )
