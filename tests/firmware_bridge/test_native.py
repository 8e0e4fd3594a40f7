import subprocess

import numpy as np
import pytest
from support.native import build_native
from support.peer import Peer, Program

from firmware_bridge.protocol import Source

PIPELINE = """
#include "rig_pipeline.h"
size_t rig_pipeline_init(void) { return %d; }
void rig_pipeline_process(int16_t *samples, size_t count) { rig_pipeline_emit(samples, count); }
"""


@pytest.fixture(autouse=True)
def _unoptimised_for_speed(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")


def build(directory, source):
    (directory / "dsp.c").write_text(source)
    return build_native(directory / "out dir", pipeline=directory / "dsp.c")


def hello(program):
    device = Peer(Program(program))
    device.transport.close()
    return device.hello


def test_the_example_pipeline_removes_an_offset_and_keeps_a_tone_128_samples_late(native_device):
    tone = 8000 * np.sin(2 * np.pi * 1010 * np.arange(8000) / 16_000)
    device = Peer(Program(native_device))
    audio, _ = device.play(Source.INJECT, (tone + 5000).astype("<i2").tobytes())
    device.transport.close()
    assert np.abs(np.frombuffer(audio, "<i2")[4128:7128] - tone[4000:7000]).max() < 120


def test_the_identity_changes_only_with_the_code_and_a_failed_build_leaves_no_older_program(tmp_path):
    first, again = (hello(build(tmp_path, PIPELINE % 256)) for _ in range(2))
    other = hello(program := build(tmp_path, PIPELINE % 160))
    assert first.project == "dsp"
    assert first.elf_sha256 == again.elf_sha256 != other.elf_sha256
    with pytest.raises(AssertionError, match=r"dsp\.c"):
        build(tmp_path, "this is not C")
    assert not program.exists()


def test_an_impossible_chunk_size_is_explained(tmp_path):
    done = subprocess.run(build(tmp_path, PIPELINE % 0), input="", capture_output=True, text=True)
    assert done.returncode == 1
    assert "Return a chunk size from 1 to 2048" in done.stderr


def test_a_pipeline_in_cpp_links(tmp_path):
    source = "#include <vector>\nstatic std::vector<int> size{256};\n" + PIPELINE.replace("%d", "size[0]")
    (tmp_path / "dsp.cpp").write_text(source)
    assert hello(build_native(tmp_path / "out dir", pipeline=tmp_path / "dsp.cpp")).project == "dsp"
