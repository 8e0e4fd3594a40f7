import shutil

import pytest
from released.bridge import PINNED, RELEASES


@pytest.fixture(params=RELEASES)
def release(request):
    """The folder of a pinned release. Nothing in it may change."""
    return PINNED / request.param


@pytest.fixture
def stored(release, tmp_path, monkeypatch):
    """The current directory is a copy of the suite that the release left, with its runs and history."""
    shutil.copytree(release / "suite", tmp_path / "suite")
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "suite")
    return tmp_path / "suite"
