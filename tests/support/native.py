"""Builds of the C device core."""

import subprocess
from pathlib import Path

from support.needs import need_program

DEVICE = Path(__file__).parents[2] / "firmware_bridge" / "device"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run_tool(program, *arguments):
    done = subprocess.run([need_program(program), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_native(out_dir, *, sanitize=False, pipeline=None, sources=DEVICE):
    """Build the native device as a user does, and return the program. `pipeline` is a C file."""
    need_program("cc")
    out_dir = Path(out_dir).resolve()
    settings = [f"OUT={out_dir}"]
    if sanitize:
        settings.append(f"CFLAGS={' '.join(SANITIZERS)}")
    if pipeline:
        settings.append(f"PIPELINE={Path(pipeline).resolve()}")
    run_tool("make", "-C", sources / "native", *settings)
    return out_dir / "rig-device"
