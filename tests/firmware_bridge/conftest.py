import ctypes
import os
import sys
from contextlib import ExitStack, closing
from functools import cache, partial

import pytest
from released.bridge import unpack
from support.arduino import build_sketch
from support.esp_idf import build_app, build_shared_app, build_uart_app, once_started
from support.native import build_native
from support.needs import need_program
from support.peer import C_DIR, Peer, Program, compile_with_core

from firmware_bridge.board import Board
from firmware_bridge.transport import ProcessTransport, SerialTransport

PORTS = {"app": build_app, "shared": build_shared_app, "uart": build_uart_app, "arduino": build_sketch}


def _build(kind, out):
    """The command that starts it."""
    pipeline = C_DIR / "rechunk_pipeline.c"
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
    if kind in PORTS:
        return (PORTS[kind](out),)
    qemu = need_program("qemu-xtensa")
    flags = ["-Os", "-ffreestanding", "-nostdlib", "-static", C_DIR / "xtensa_main.c", pipeline]
    compile_with_core(out / "xtensa", *flags, compiler="xtensa-lx106-elf-gcc", libraries=["-lc", "-lgcc"])
    return qemu, "-cpu", "lx106", out / "xtensa"


@pytest.fixture(scope="session")
def command(made_once):
    """command(kind) starts a device whose DSP changes no sample."""

    @cache
    def command(kind):
        def build(out):
            (out / "command").write_text("\n".join(map(str, _build(kind, out))))

        return tuple((made_once(f"device-{kind}", build) / "command").read_text().splitlines())

    return command


@pytest.fixture(scope="session")
def connect(command):
    """connect(kind) gives a Peer of a new device of that kind."""

    def connect(kind):
        if kind == "board":
            port = os.environ.get("RIG_TEST_PORT") or pytest.skip("RIG_TEST_PORT is not set")
            return Peer(SerialTransport(port))
        program = Program(*command(kind))
        return Peer(once_started(program) if kind == "shared" else program)

    return connect


@pytest.fixture
def board_of():
    """board_of(command) gives the rig's own end of the link to that program."""
    with ExitStack() as stack:
        yield lambda command: stack.enter_context(closing(Board(partial(ProcessTransport, str(command)))))


@pytest.fixture(scope="session")
def probe_library(made_once):
    def build(out):
        compile_with_core(out / "probe.so", "-O1", "-shared", "-fPIC", C_DIR / "probe.c")

    return ctypes.CDLL(str(made_once("probe", build) / "probe.so"))
