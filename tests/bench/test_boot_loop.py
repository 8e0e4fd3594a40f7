"""Firmware that crashes before it answers, through each command that meets it."""

import json
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support.panics import BOOT, ERROR_CHECK, aborting, board_on_socket, print_for_ever
from support.rom_loader import RomLoader, loader_on_socket, make_app_image
from support.running import append, files_holding, rig, run
from support.stand_in import STARTER

from firmware_bridge import protocol as wire
from firmware_bridge.board import Board, BoardLost
from firmware_bridge.link import DeviceFault, LinkDamage
from firmware_bridge.serve import serve_stream
from firmware_bridge.stage import DeviceCrash
from firmware_bridge.transport import LoopbackTransport, PortLost
from firmware_bridge.virtual import VirtualDevice

REASON = "no codec at 0x40"
LOOP = BOOT + aborting(REASON)


@pytest.fixture(autouse=True)
def _impatient(plain_suite):
    Path("bench.yaml").write_text("timeout_s: 1\nreconnect_s: 0.5\n")


def quotes_the_reason(error):
    return REASON in error.words


def looping(text=LOOP, drops=False):
    return board_on_socket(partial(print_for_ever, text=text, drops=drops))


def serve(connection, device=None):
    serve_stream(device or VirtualDevice(), connection.fileno(), connection.fileno())


@pytest.mark.parametrize("drops", [False, True])
def test_a_boot_loop_fails_the_doctor_and_a_run_in_the_devices_own_words(drops):
    with looping(drops=drops) as port:
        checked = rig("doctor", "--port", port, code=1)
        done = run("--path", "inject", "--port", port, code=1)
    for text in (checked.out, done.out, Path("out/report.md").read_text(), Path("out/junit.xml").read_text()):
        assert REASON in text
        assert "rig bridge" not in text
    assert (done.report["verdict"], done.gate("device")["status"]) == ("fail", "fail")


def flashed_into(text, *command):
    def application(connection, _flash):
        connection.recv(65_536)  # opening a port discards what has come so far
        connection.sendall(text.encode())
        while connection.recv(65_536):  # it has halted
            pass

    Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", bytes(range(32))))
    with loader_on_socket(RomLoader(), application) as port:
        return rig(*command, "app.bin", "--port", port, code=1)


def test_one_crash_after_flashing_is_the_new_firmwares():
    said = flashed_into(BOOT + ERROR_CHECK.replace("Rebooting...", "CPU halted."), "flash").err
    assert "written and verified" in said
    assert "ESP_ERR_NOT_FOUND" in said
    assert "expression: probe(bus, 0x40)" in said


@pytest.mark.slow
def test_firmware_that_crashes_as_it_starts_is_not_qualified_and_its_bundle_says_so():
    add_restricted_fixture()
    said = flashed_into(BOOT + aborting("assert failed: Ashby"), "qualify", "--rehearsal", "--out", "q").text
    assert "assert failed: ..." in said
    assert b"Ashby" not in zipfile.ZipFile("q/rehearsal.zip").read("qualification.json")
    assert json.loads(Path("q/report.json").read_text())["verdict"] == "fail"
    assert "Its verdict: fail" in rig("verify", "q/rehearsal.zip").text


@pytest.mark.slow
def test_it_fails_a_soak_and_a_pytest_session_too(whisper_models):
    append("gates.yaml", "recogniser: {model: openai/whisper-tiny.en}\n")  # which loads soonest
    with looping() as port:
        rig("soak", "--hours", 0.001, "--path", "inject", "--port", port, "--out", "soak", code=1)
        words = ["-m", "pytest", "-q", "gates.yaml", "--rig-path", "inject", "--rig-port", port]
        session = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    assert json.loads(Path("soak/report.json").read_text())["verdict"] == "fail"
    assert REASON in session.stdout
    assert "1 failed" in session.stdout
    assert "KeyError" not in session.stdout


def add_restricted_fixture():
    words = ["--id", "private", "--text", "Good morning", "--speaker", "s", "--consent", "c", "--restricted"]
    rig("fixtures", "add", STARTER / "everyday-01.wav", *words, code=0)


def test_a_run_with_a_restricted_fixture_keeps_the_devices_words_to_itself():
    add_restricted_fixture()
    with looping(BOOT + aborting("assert failed: heard Ashby")) as port:
        done = run("--path", "inject", "--port", port, "--only", "private", code=1)
    assert "assert failed: ..." in done.out
    assert "Ashby" not in done.text
    assert not files_holding("Ashby", "out")


def test_old_crash_text_does_not_blame_firmware_that_answers():
    def slow_to_answer(connection):
        connection.recv(65_536)
        connection.sendall(3 * LOOP.encode())
        time.sleep(0.4)
        serve(connection)

    Path("bench.yaml").unlink()
    with board_on_socket(slow_to_answer) as port:
        assert (
            "codec" not in run("--path", "inject", "--port", port, "--only", "hum", "--runs", 1, code=0).text
        )


class Scripted(LoopbackTransport):
    """Gives `waiting` at the first read. Then it repeats `text`, if there is any, in place of the device."""

    def __init__(self, waiting="", text=None, after_reset=None):
        super().__init__(VirtualDevice())
        self.waiting, self.text, self.after_reset = waiting.encode(), text, after_reset

    def read(self, timeout_s):
        data, self.waiting = self.waiting, b""
        if data or self.text is None:
            return data or super().read(timeout_s)
        time.sleep(0.01)
        if isinstance(self.text, Exception):
            raise self.text
        return self.text.encode()

    def reset(self):
        self.text = self.after_reset
        super().reset()


def connect(transport):
    return Board(lambda _: transport, timeout_s=0.4, reconnect_s=0.1)


def inject(board):
    return board.run(lambda link: link.inject(np.zeros(600, np.int16)))


def test_a_board_that_is_silent_after_old_crash_text_is_judged_by_a_new_boot():
    assert connect(Scripted(2 * LOOP, "", after_reset=None)).hello.board == "virtual"
    for after_reset, obstacle in ((LOOP, "crashing"), ("", "crashed_earlier")):
        with pytest.raises(BoardLost, check=quotes_the_reason) as lost:
            connect(Scripted(2 * LOOP, "", after_reset))
        assert lost.value.obstacle == obstacle
    with pytest.raises(BoardLost) as lost:
        connect(Scripted(2 * LOOP, "", after_reset="rst:0x15 (USB_UART_CHIP_RESET)\r\n"))
    assert lost.value.obstacle == "silent"


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        (BOOT + "E (90) psram: no chip\r\n", 1, 'keeps rebooting, saying "E (90) psram: no chip rst:0xc'),
        (BOOT + "E (50) boot: No bootable app partitions in the partition table\r\n", 2, "whole build"),
        (BOOT + "E BOD: Brownout detector was triggered\r\n", 2, "supply"),
        ("I (123) wifi: retrying\r\n", 2, "rig bridge"),
    ],
)
def test_only_a_loop_that_is_the_firmwares_doing_is_blamed_on_it(text, code, said):
    Path("bench.yaml").write_text("timeout_s: 0.1\n")
    with looping(text) as port:
        assert said in " ".join(rig("doctor", "--port", port, code=code).out.split())


def test_a_port_that_comes_and_goes_in_silence_could_be_either():
    with looping("", drops=True) as port:
        assert "keeps going away" in rig("doctor", "--port", port, code=2).out


def test_a_port_that_is_away_at_the_first_look_is_waited_for():
    looks = iter([None, None, Scripted(text=LOOP, after_reset=LOOP)])

    def open_port(_):
        if not (transport := next(looks)):
            raise PortLost("no board is attached")
        return transport

    with pytest.raises(BoardLost, check=quotes_the_reason):
        Board(open_port, timeout_s=0.4, absent_s=60)


@pytest.mark.parametrize(
    ("program", "code", "said"),
    [
        ("kill -SEGV $$", 1, "signal 11"),
        ("echo 'dsp.c:3: init: Assertion failed' >&2; kill -ABRT $$", 1, "dsp.c:3"),
        ("echo usage: dsp FILE >&2; exit 1", 2, "usage: dsp FILE"),
        ("kill -KILL $$", 2, "signal 9"),
    ],
)
def test_a_device_program_that_crashes_at_once_fails_and_one_that_only_exits_does_not(program, code, said):
    assert said in run("--device", program, "--only", "hum", "--runs", 1, code=code).out


class Doomed(VirtualDevice):
    """It crashes after so many streams, and from then on at every boot."""

    def __init__(self, streams):
        self.streams, self.broken = streams, False
        super().__init__(microphone=lambda: np.zeros(0, np.int16))

    def _start(self, start):
        if self._streams_since_boot == self.streams:
            self.broken = True
            raise DeviceCrash(aborting("flash is full"))
        super()._start(start)

    def boot(self, reason):
        super().boot(reason)
        self._hung = self.broken

    def transmit(self):
        return super().transmit() + LOOP.encode() * self.broken


def test_a_boot_loop_that_begins_under_the_doctor_is_still_the_firmwares():
    with board_on_socket(lambda connection: serve(connection, Doomed(0))) as port:
        said = rig("doctor", "--port", port, code=1).out
    assert "flash is full" in said
    assert "does not come back" in said


def test_a_boot_loop_that_begins_in_mid_run_is_quoted_and_not_called_a_lost_cable():
    with board_on_socket(lambda connection: serve(connection, Doomed(7))) as port:  # 6 are no trials
        done = run("--path", "inject", "--port", port, "--runs", 1, code=1)
    assert 'saying "flash is full"' in done.gate("device")["problems"][0]["detail"]
    assert REASON in " ".join(done.report["problems"])
    assert "Reconnect" not in done.out


def test_a_board_that_comes_back_late_and_in_a_boot_loop_fails_one_trial():
    board = connect(transport := Scripted(after_reset=LOOP))
    transport.text = PortLost("gone")
    with pytest.raises(LinkDamage):
        inject(board)
    transport.text = LOOP
    with pytest.raises(DeviceFault, check=quotes_the_reason):
        inject(board)
    with pytest.raises(BoardLost, check=quotes_the_reason):
        inject(board)


def test_a_panic_inside_a_frame_is_quoted_though_the_port_then_drops():
    board = connect(transport := Scripted())
    transport.waiting = wire.encode(wire.AudioOut(1, 0, bytes(200)))[:50] + aborting(REASON).encode()
    transport.text = PortLost("gone")
    with pytest.raises(DeviceFault, check=quotes_the_reason):
        inject(board)
