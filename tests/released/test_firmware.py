"""Firmware that was written against a release. The conformance suite runs each release's devices too."""

import subprocess
import sys
from pathlib import Path

import pytest
from released.bridge import unpack
from support.esp_idf import COMPONENT, build_app
from support.native import DEVICE, WARNINGS, build_native, run_tool
from support.peer import C_DIR, CORE, Peer, Program, compile_with_core, noise
from support.running import run

from firmware_bridge.protocol import Source

OLD_HOST = """
import sys
import numpy as np
from firmware_bridge.board import Board
from firmware_bridge.transport import ProcessTransport

board = Board(lambda console: ProcessTransport(sys.argv[1], console))
sent = np.arange(1, 9001, dtype=np.int16)
print(sent.tobytes() in board.run(lambda link: link.inject(np.pad(sent, (0, 2048)))).tobytes())
board.close()
"""


@pytest.fixture
def sources(release, tmp_path):
    return unpack(release.name, tmp_path) / "firmware_bridge" / "device"


def carries_audio(program):
    device, pcm = Peer(Program(program)), noise(3000)
    audio, _ = device.play(Source.INJECT, pcm + bytes(4096))
    device.transport.close()
    return pcm in audio


@pytest.mark.parametrize("switch", [0, 1])
def test_every_released_name_in_the_headers_keeps_its_type(tmp_path, switch):
    (tmp_path / "esp_err.h").write_text("typedef int esp_err_t;\n#define ESP_OK 0\n")
    (tmp_path / "sdkconfig.h").write_text(f"#define CONFIG_RIG_BRIDGE {switch}\n")
    headers = [f"-I{folder}" for folder in (tmp_path, CORE, COMPONENT, DEVICE / "native")]
    program = Path(__file__).with_name("every_name.c")
    assert run_tool("cc", "-std=c11", *WARNINGS, "-fsyntax-only", *headers, program) == ""


def test_a_released_port_runs_on_todays_core(sources, tmp_path):
    (port := tmp_path / "main.c").write_bytes(
        (sources / "native/main.c").read_bytes()
    )  # away from its headers
    names = ["-DRIG_BUILD_SHA256=1", '-DRIG_PROJECT="old"', '-DRIG_VERSION="1"']
    assert carries_audio(compile_with_core(tmp_path / "port", *names, port, C_DIR / "rechunk_pipeline.c"))


def test_a_released_app_runs_on_todays_component(sources, tmp_path):
    assert carries_audio(build_app(tmp_path, main=sources / "cores3/main/main.c"))


def test_a_released_pipeline_builds_into_todays_native_device(sources, suite, tmp_path):
    (pipeline := tmp_path / "dsp.c").write_bytes((sources / "native/example_pipeline.c").read_bytes())
    run("--device", build_native(tmp_path / "build", pipeline=pipeline), "--only", "call", code=0)


def test_a_released_device_passes_todays_run(sources, suite, tmp_path):
    done = run("--device", build_native(tmp_path / "build", sources=sources), code=0)
    assert done.gate("signal")["status"] == "pass"


def test_a_released_host_can_use_todays_device(sources, tmp_path):
    program = build_native(tmp_path / "build", pipeline=C_DIR / "rechunk_pipeline.c")
    printed = subprocess.check_output(
        [sys.executable, "-c", OLD_HOST, program], cwd=sources.parents[1], text=True
    )
    assert printed == "True\n"
