"""What a test needs from the machine. Each skips, saying why, when it is missing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def need_data():
    return Path(os.environ.get("RIG_TEST_DATA") or pytest.skip("RIG_TEST_DATA is not set")).resolve()


def need_library(name):
    """With its headers. A later version may have a number after its name."""
    listed = subprocess.check_output([need_program("pkg-config"), "--list-package-names"], text=True).split()
    if not any(each.startswith(name) for each in listed):
        pytest.skip(f"{name} is not installed")
