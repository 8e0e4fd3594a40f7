"""The pinned releases, and both ends of the link as each of them shipped it."""

import tarfile
from pathlib import Path

import pytest

PINNED = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in PINNED.glob("*/surface.txt"))


def unpack(release, folder):
    """Returns `folder`, which then holds that release's firmware_bridge/."""
    with tarfile.open(PINNED / release / "firmware_bridge.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


FIRST = "ad07036"  # its baselines open, and can no longer be compared
STILL_GATING = pytest.mark.parametrize("release", sorted(set(RELEASES) - {FIRST}), indirect=True)
