import ctypes
import functools
import os
import sys

import pytest
from released.bridge import unpack
from support.esp_idf import build_app
from support.native import build_native
from support.needs import need_program
from support.peer import C_DIR, Peer, Program, compile_with_core

from firmware_bridge.transport import SerialTransport


@pytest.fixture(scope="session")
def connect(tmp_path_factory):
    """connect(kind) gives a Peer of a new device whose audio path changes no sample."""
    out, pipeline = tmp_path_factory.mktemp("devices"), C_DIR / "rechunk_pipeline.c"

    @functools.cache
    def command(kind):
        if kind == "python":
            return sys.executable, "-m", "firmware_bridge"
        if kind == "native":
            return (build_native(out, sanitize=True, pipeline=pipeline),)
        if kind.startswith("released"):
            _, release, form = kind.split("-")
            sources = unpack(release, out / kind)
            if form == "python":
                return "env", "-C", sources, sys.executable, "-m", "firmware_bridge"
            return (build_native(sources, pipeline=pipeline, sources=sources / "firmware_bridge/device"),)
        if kind == "app":
            return (build_app(out),)
        qemu = need_program("qemu-xtensa")
        flags = ["-Os", "-ffreestanding", "-nostdlib", "-static", C_DIR / "xtensa_main.c", pipeline]
        compile_with_core(out / "xtensa", *flags, compiler="xtensa-lx106-elf-gcc", libraries=["-lc", "-lgcc"])
        return qemu, "-cpu", "lx106", out / "xtensa"

    def connect(kind):
        if kind == "board":
            port = os.environ.get("RIG_TEST_PORT") or pytest.skip("RIG_TEST_PORT is not set")
            return Peer(SerialTransport(port))
        return Peer(Program(*command(kind)))

    return connect


@pytest.fixture(scope="session")
def probe_library(tmp_path_factory):
    out = tmp_path_factory.mktemp("probe") / "probe.so"
    return ctypes.CDLL(str(compile_with_core(out, "-O1", "-shared", "-fPIC", C_DIR / "probe.c")))
