"""The Arduino library and its sketch. The conformance suite runs them too."""

import json
import subprocess
import time
import tomllib

import numpy as np
import pytest
from support.arduino import LIBRARY, SKETCH, build_sketch
from support.native import run_tool
from support.peer import Peer, Program, noise
from support.running import REPOSITORY, edit, rig

from firmware_bridge.image import BRIDGE_MARKER, BRIDGE_WARNING
from firmware_bridge.link import DeviceFault
from firmware_bridge.protocol import AudioOut, Source, Start


@pytest.fixture(scope="module")
def exported(made_once):
    """A user's build: the exported library in another place, and a sketch that logs before it starts."""

    def make(folder):
        rig("export", "firmware", folder / "out", code=0)
        library = (folder / "out" / "rig_bridge").rename(folder / "RigBridge")
        sketch = library / SKETCH.relative_to(LIBRARY)
        edit(sketch, "RIG_BRIDGE 0", "RIG_BRIDGE 1")
        edit(sketch, "    rig_bridge_arduino_start", "Serial.begin(0); rig_bridge_arduino_start")
        edit(sketch, "M5.begin();", 'for (int i = 0; i < 2000; i++) Serial.println("a line of the log");')
        build_sketch(folder, sketch=sketch, library=library, switch=())

    return made_once("exported-sketch", make)


def test_the_sketch_names_itself_and_gives_both_microphones_without_a_gap(command, board_of):
    board = board_of(*command("arduino"))
    hello = board.hello
    assert (hello.project, hello.version, hello.elf_sha256[0]) == ("cores3_sketch", "1.0", 0xAB)
    assert (hello.channels, hello.mic_mask, hello.mic_gain_centi_db) == ("MM", 0b11, 3300)
    raw = board.run(lambda link: link.listen_raw([0, 1], lambda samples: samples >= 4000))
    assert set(np.diff(raw[:, 0])) == {1}
    assert np.array_equal(raw[:, 1], ~raw[:, 0])


def test_a_microphone_that_had_no_buffer_is_an_overrun(command, board_of):
    board = board_of(f"MIC_RUNS_DRY=1 {command('arduino')[0]}")
    with pytest.raises(DeviceFault, match="lost microphone audio"):
        board.run(lambda link: link.listen(lambda samples: samples >= 4000))


def test_a_host_that_stops_reading_loses_whole_frames_and_can_tell(connect):
    device = connect("arduino")
    device.send(Start(1, Source.RAW, raw_channels=0b11))
    positions = []
    for _ in range(10):  # a busy machine may need several turns to fill the pipe
        if len(set(np.diff(positions))) < 2:
            time.sleep(1)
            for _ in range(350):  # more than the pipe and the ring hold. Peer refuses a damaged frame
                positions.append(device.until(lambda reply: isinstance(reply, AudioOut))[-1].first_sample)
    device.transport.close()
    assert np.diff(positions).max() > np.diff(positions).min() == 128


def test_it_starts_after_serial_has_begun_and_filled_with_the_cable_out(exported, board_of):
    board = board_of(f"CABLE_OUT=1 {exported / 'sketch'}")
    sent = np.frombuffer(noise(2 * 5120), "<i2").reshape(-1, 2)
    assert np.array_equal(board.run(lambda link: link.inject(sent)), sent[:, 0])


def test_a_frame_that_was_written_as_the_cable_seemed_out_needs_no_poll_to_arrive(command):
    device = Peer(Program("env", "CABLE_GLITCHES=1", *command("arduino")))
    assert device.play(Source.ECHO, noise(100))[0] == noise(100)
    device.transport.close()


@pytest.mark.parametrize(
    "switch", [(), ("-DRIG_BRIDGE=0",)]
)  # without it, the library is compiled all the same
def test_the_example_as_it_comes_holds_nothing_of_the_bridge(tmp_path, switch):
    program = build_sketch(tmp_path, switch=switch)
    assert "rig_bridge" not in run_tool("nm", "--extern-only", program)
    assert BRIDGE_WARNING not in program.read_bytes()
    assert "default_envs = residents" in SKETCH.with_name("platformio.ini").read_text()


def test_one_edit_in_the_sketch_turns_the_bridge_on(exported):
    assert BRIDGE_MARKER in (exported / "sketch").read_bytes()


UNCOMPILABLE = {
    "Define RIG_BRIDGE as 1 for the bench": ["-include", LIBRARY / "src" / "RigBridge.h"],
    "ON. was not declared": ["-DRIG_BRIDGE=ON"],
    "Serial is not the USB Serial/JTAG port": ["-DRIG_BRIDGE=1", "-UARDUINO_USB_CDC_ON_BOOT"],
    "would compile to nothing": ["-include", LIBRARY / "esp_idf" / "rig_bridge_esp.h"],
}


@pytest.mark.parametrize("message", UNCOMPILABLE)
def test_a_build_that_would_silently_lack_the_bridge_does_not_compile(tmp_path, message):
    with pytest.raises(AssertionError, match=f"error: .*{message}"):
        build_sketch(tmp_path, *UNCOMPILABLE[message], switch=())


def test_a_build_without_its_hash_aborts_with_the_remedy(command):
    done = subprocess.run(command("arduino"), env={"NO_ELF_HASH": "1"}, capture_output=True, timeout=30)
    assert done.returncode == 1
    assert b"--elf-sha256-offset 0xb0" in done.stdout


def test_the_exported_folder_is_a_whole_library_wherever_it_is_put(exported, board_of):
    library = exported / "RigBridge"
    assert board_of(exported / "sketch").hello.project == "cores3_sketch"
    assert (library / SKETCH.relative_to(LIBRARY)).with_name("platformio.ini").is_file()

    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    assert f"version={version}\n" in (library / "library.properties").read_text()
    assert json.loads((library / "library.json").read_text())["version"] == version
