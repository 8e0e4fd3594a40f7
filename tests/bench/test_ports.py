"""What each command says of a port that it cannot use, and the speed at which it opens one."""

import os
import termios
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.rom_loader import make_app_image
from support.running import rig

from benchmarks.real_suite import as_a_board
from firmware_bridge import flash, transport
from rig.bench import ports
from rig.bench.bench import load_bench
from rig.bench.devices import connect_board
from rig.errors import RigError

COMMANDS = [("doctor",), ("run", "--path", "inject"), ("flash", "app.bin")]


@pytest.fixture
def attach(plain_suite, monkeypatch):
    Path("bench.yaml").write_text("timeout_s: 0.1\nreconnect_s: 0.1\n")
    Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", bytes(range(32))))

    def refuse(*_):
        raise flash.FlashError("Flashing failed.")

    monkeypatch.setattr(flash, "flash", refuse)

    def attach(device, vid, pid):
        port = SimpleNamespace(device=device, vid=vid, pid=pid, serial_number="123456")
        monkeypatch.setattr(transport.list_ports, "comports", lambda: [port])

    return attach


@pytest.fixture
def silent_port():
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def said(*arguments):
    return " ".join(rig(*arguments, code=2).text.split())


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("named", [None, "link", "gone"])
def test_a_board_with_tinyusb_firmware_is_told_how_to_enter_download_mode(
    attach, silent_port, command, named
):
    attach(silent_port, 0x303A, 0x8119)
    Path("link").symlink_to(silent_port)
    text = said(*command, *(("--port", named) if named else ()))
    assert f"{silent_port} has USB id 303a:8119" in text
    assert "hold RST for 3 s" in text
    assert "cable" not in text


def test_another_makers_device_or_another_port_is_not_taken_for_tinyusb(attach, silent_port):
    attach(silent_port, 0x10C4, 0xEA60)
    assert "TinyUSB" not in said("doctor")
    attach("another-port", 0x303A, 0x8119)
    assert "TinyUSB" not in said("doctor", "--port", silent_port)


@pytest.mark.parametrize("command", [COMMANDS[0], COMMANDS[2]], ids=lambda command: command[0])
def test_a_port_that_may_not_be_used_needs_the_rule_and_the_group(attach, silent_port, monkeypatch, command):
    attach(silent_port, *transport.USB_ID)
    monkeypatch.setattr(ports.os, "access", lambda path, *_, **__: path != silent_port)  # root may use any
    text = said(*command)
    assert "Do both: install 70-cores3-rig.rules" in text
    assert "and join the dialout group" in text


def test_the_port_is_opened_at_the_benchs_baud_rate(tmp_path, native_device):
    speeds = []
    with as_a_board(native_device) as port, Path(port).open("rb", 0) as line:
        for setting in ("name: ward", "baud: 921,600"):
            (tmp_path / "bench.yaml").write_text(setting)
            with closing(connect_board(port, load_bench(tmp_path).settings)):
                speeds.append(termios.tcgetattr(line)[5])
    assert speeds == [termios.B115200, termios.B921600]


def test_silence_on_a_named_port_mentions_the_baud_rate(attach, silent_port):
    assert "baud in bench.yaml (115200)" in said("doctor", "--port", silent_port)


@pytest.mark.parametrize("baud", ["0", "921.6", "115k", "9216000"])
def test_a_baud_rate_that_no_uart_has_is_refused_with_its_line(tmp_path, baud):
    (tmp_path / "bench.yaml").write_text(f"name: ward\nbaud: {baud}\n")
    with pytest.raises(RigError, match=r"bench.yaml:2: baud is"):
        load_bench(tmp_path)
