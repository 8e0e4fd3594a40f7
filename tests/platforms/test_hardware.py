"""Serial ports, sound cards and processors, as Windows and macOS present them."""

import platform
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from serial.urlhandler import protocol_loop
from support.rom_loader import RomLoader, loader_on_socket, make_app_image
from support.running import rig

from firmware_bridge import transport
from firmware_bridge.serve import serve_connection
from firmware_bridge.virtual import Build, VirtualDevice
from rig.asr.machine import holding_to
from rig.bench import ports
from rig.bench.bench import BenchSettings
from rig.bench.devices import connect_board
from rig.bench.sound_devices import SoundDevice, choose, names_to_offer
from rig.errors import RigError

REALTEK, FOCUSRITE = "Speakers (Realtek(R) Audio)", "Speakers (Focusrite USB Audio Interface {})"
OUTPUTS = [REALTEK, FOCUSRITE.format("2i2"), FOCUSRITE.format("4i4")]
LISTED = [
    *((name[:31], "MME") for name in ("Microsoft Sound Mapper - Output", *OUTPUTS)),
    *((name, "Windows DirectSound") for name in ("Primary Sound Driver", *OUTPUTS)),
    *((name, "Windows WASAPI") for name in OUTPUTS),
    *((f"Speakers {pin} (Realtek HD Audio output)", "Windows WDM-KS") for pin in (1, 2)),
]
ON_WINDOWS = [SoundDevice(index, *each) for index, each in enumerate(LISTED)]


def test_a_reset_reaches_a_driver_that_sends_rts_only_along_with_dtr(monkeypatch):
    sent = []
    monkeypatch.setattr(protocol_loop.Serial, "_update_dtr_state", lambda p: sent.append((p.dtr, p.rts)))
    port = transport.SerialTransport("loop://")
    sent.clear()
    port.reset()
    assert sent == [(False, True), (False, False)]


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("PermissionError(13, 'Zugriff verweigert', None, 5)", "Close the serial monitor"),
        ("FileNotFoundError(2, 'The system cannot find the file specified.', None, 2)", "carries data"),
    ],
)
def test_windows_words_for_a_busy_or_absent_port_get_their_remedy(monkeypatch, error, remedy):
    def refuse(*_, **__):
        raise serial.SerialException(f"could not open port 'COM7': {error}")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(RigError) as raised:
        connect_board("COM7", BenchSettings(reconnect_s=0.01))
    assert remedy in raised.value.remedy


@pytest.mark.parametrize("name", ["COM12", "com12", r"\\.\COM12"])
def test_a_com_port_is_known_by_any_of_its_names(monkeypatch, name):
    listed = SimpleNamespace(device="COM12", vid=0x303A, pid=0x8119)
    monkeypatch.setattr(transport.list_ports, "comports", lambda: [listed])
    assert ports.find_port(name, BenchSettings(reconnect_s=0.01)) == name
    assert "COM12 has USB id 303a:8119" in ports.tinyusb_advice(name)
    assert ports.tinyusb_advice("COM1") == ""


@pytest.mark.slow
def test_the_real_esptool_flashes_an_image_whose_name_is_outside_the_code_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build = Build(version="2.4", elf_sha256=bytes(range(32)))
    Path("Łódź app.bin").write_bytes(make_app_image("nurse_call", build.version, build.elf_sha256))

    def application(connection, _flash):
        serve_connection(VirtualDevice(build=build), connection)

    with loader_on_socket(RomLoader(), application) as port:
        assert "The device now runs" in rig("flash", "Łódź app.bin", "--port", port, code=0).out


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ("realtek", f"{REALTEK}, MME"),
        (REALTEK, f"{REALTEK}, MME"),
        ("focusrite 4i4", f"{OUTPUTS[2]}, Windows DirectSound"),
        ("realtek wasapi", f"{REALTEK}, Windows WASAPI"),
        ("speakers 2 wdm-ks", "Speakers 2 (Realtek HD Audio output), Windows WDM-KS"),
    ],
)
def test_a_card_that_windows_lists_several_times_is_one_card(wanted, chosen):
    assert str(choose(wanted, ON_WINDOWS)) == chosen


@pytest.mark.parametrize("wanted", ["focusrite", "speakers", "i"])
def test_a_name_that_fits_two_cards_is_refused(wanted):
    with pytest.raises(ValueError, match=r"it fits .* and "):
        choose(wanted, ON_WINDOWS)


def test_each_card_is_offered_once_by_a_name_that_chooses_it():
    assert names_to_offer(ON_WINDOWS) == OUTPUTS
    assert [choose(name, ON_WINDOWS).name for name in OUTPUTS] == OUTPUTS


def test_elsewhere_a_whole_name_wins_and_no_host_api_is_preferred():
    listed = [("default", "ALSA"), ("sysdefault", "ALSA"), ("USB (hw:1,0)", "ALSA"), ("USB", "JACK")]
    devices = [SoundDevice(index, *each) for index, each in enumerate(listed)]
    assert choose("Default", devices).index == 0
    with pytest.raises(ValueError, match="it fits"):
        choose("us", devices)
    with pytest.raises(ValueError, match="no device has that name"):
        choose("hdmi", devices)


@pytest.mark.parametrize(
    ("processor", "asked", "forced"),
    [
        ("x86_64", "avx2", "AVX2"), ("AMD64", "avx512", "AVX512"), ("x86_64", "auto", None),
        ("arm64", "avx2", None), ("aarch64", "avx", None), ("arm64", "generic", "GENERIC"),
    ],
)  # fmt: skip
def test_an_arm_processor_is_not_asked_for_an_x86_instruction_set(monkeypatch, processor, asked, forced):
    monkeypatch.setattr(platform, "machine", lambda: processor)
    assert holding_to(asked).get("CT2_FORCE_CPU_ISA") == forced
