import subprocess

import numpy as np
import pytest
from support.esp_idf import APP, build_app, build_shared_app, once_started
from support.native import run_tool
from support.peer import Peer, Program, noise

from firmware_bridge import protocol as wire
from firmware_bridge.link import DeviceFault
from firmware_bridge.protocol import Flags

AFTER_START = "    BaseType_t created"


def test_the_app_reports_its_build_its_mac_and_its_microphone(connect):
    device = connect("app")
    device.transport.close()
    hello = device.hello
    assert (hello.project, hello.version, hello.elf_sha256[0]) == ("cores3_rig", "1.0", 0xAB)
    assert hello.board == "48:27:E2:00:0A:FF"
    assert (hello.flags, hello.mic_mask, hello.mic_gain_centi_db) == (
        Flags.MICROPHONE | Flags.REPORTS,
        0b11,
        3000,
    )


def test_with_the_switch_off_the_app_links_without_the_component(tmp_path):
    assert " T rig_bridge_esp" not in run_tool("nm", build_app(tmp_path, bridge=False))


def test_an_app_that_offers_a_reset_gets_it_before_the_trials_audio(tmp_path, board_of):
    source = (APP / "main.c").read_text()
    source = source.replace(
        "static void audio_task",
        "static int16_t seen;\nstatic void forget(void) { seen = 0; }\nstatic void audio_task",
    )
    source = source.replace("/* A product's processing goes here. */", "samples[0] = seen++;")
    source = source.replace(
        "    microphone_start();", "    rig_bridge_esp_offer_reset(forget);\n    microphone_start();"
    )
    (main := tmp_path / "main.c").write_text(source)
    assert " T rig_bridge_esp" not in run_tool("nm", build_app(tmp_path, bridge=False, main=main))
    board, captures = board_of(build_app(tmp_path, main=main)), []
    assert board.hello.flags & Flags.RESET
    for _ in range(3):
        board.start_afresh("reset")
        captures.append(board.run(lambda link: link.inject(np.full(4000, 7, np.int16))).tolist())
    assert captures[0] == captures[1] == captures[2]
    assert captures[0][:2] == [0, 7]


def test_a_queue_that_a_slow_reset_left_full_is_no_overrun_and_one_that_fills_later_is(tmp_path, board_of):
    """The queue overflows during the reset, and again before the first frame is done."""
    reset = """
        static int frames = -1, resets;
        static void forget(void) { rig_bridge_esp_overrun(); frames = 0; resets++; }
        static void audio_task"""
    frame = "if (frames >= 0 && frames++ == (resets > 5)) { rig_bridge_esp_overrun(); }"
    source = (APP / "main.c").read_text().replace("static void audio_task", reset)
    source = source.replace("/* A product's processing goes here. */", frame)
    offer = "rig_bridge_esp_offer_reset(forget); microphone_start();"
    (main := tmp_path / "main.c").write_text(source.replace("microphone_start();", offer))
    board = board_of(build_app(tmp_path, main=main))

    def listen():
        board.start_afresh("reset")
        return board.run(lambda link: link.listen(lambda samples: samples >= 1024))

    assert all(len(listen()) >= 1024 for _ in range(5))
    with pytest.raises(DeviceFault, match="lost microphone audio"):
        listen()


def test_the_app_gives_each_microphone_raw_and_the_first_as_its_output(command, board_of):
    board = board_of(*command("app"))
    assert (board.hello.channels, board.hello.window_samples) == ("MM", 2 * 2048)
    raw = board.run(lambda link: link.listen_raw([0, 1], lambda samples: samples >= 256))
    heard = board.run(lambda link: link.listen(lambda samples: samples >= 256))
    assert raw[:256, 0].tolist() == (~raw[:256, 1]).tolist() == heard[:256].tolist() == list(range(256))


def test_the_most_channels_can_arrive_a_whole_window_at_once(tmp_path, board_of):
    source = (APP / "main.c").read_text().replace('"MM"', '"MMMMMMMR"')
    (main := tmp_path / "main.c").write_text(source.replace("MICROPHONES", "8"))
    board = board_of(build_app(tmp_path, main=main))
    sent = np.frombuffer(noise(8 * 8192), "<i2").reshape(-1, 8)
    assert np.array_equal(board.run(lambda link: link.inject(sent)), sent[:, 0])
    assert board.hello.window_samples == 8 * 2048


def text_until(device, ending):
    text, parser = b"", wire.Parser()
    for _ in range(100):
        if not text.endswith(ending):
            events = parser.feed(device.transport.read(0.3) + b"\0")
            text += b"".join(event.data for event in events if isinstance(event, wire.Text))
    return text


@pytest.mark.parametrize("first", ["console", "bridge"])
def test_a_console_on_the_same_driver_gets_what_is_typed_and_no_frame(tmp_path, command, first):
    program = command("shared")[0] if first == "console" else build_shared_app(tmp_path, before=AFTER_START)
    device = Peer(once_started(Program(program)))
    device.send(b"he", wire.AudioIn(9, 0, b"frame!" * 100), b"l\xf5p!")
    assert text_until(device, b"closed") == b"HELPclosed"
    assert device.play(wire.Source.ECHO, noise(5000))[0] == noise(5000)  # though the console uninstalled it
    device.transport.close()


def refusal(program):
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        assert running.wait(30) == 1
        return running.stdout.read()


def test_more_channels_than_an_earlier_driver_holds_are_refused_with_the_remedy(tmp_path):
    assert "declare the channels before it is installed" in refusal(build_shared_app(tmp_path, layout="MMMR"))


DECLARE = 'ESP_ERROR_CHECK(rig_bridge_esp_declare_channels("MM"));'
MISTAKES = {
    "capitals M, R and N": (DECLARE, 'rig_bridge_esp_declare_channels("mm");'),  # and its result ignored
    "before the bridge starts": (AFTER_START, DECLARE + AFTER_START),
    "has started already": (AFTER_START, "ESP_ERROR_CHECK(rig_bridge_esp_start(microphone));" + AFTER_START),
    "both a read and a write": (
        "rig_bridge_esp_start(microphone)",
        "rig_bridge_esp_start_over(microphone, 0)",
    ),
}


@pytest.mark.parametrize("remedy", MISTAKES)
def test_a_wrong_start_fails_and_says_what_to_do(tmp_path, remedy):
    (main := tmp_path / "main.c").write_text((APP / "main.c").read_text().replace(*MISTAKES[remedy]))
    assert remedy in refusal(build_app(tmp_path, main=main))
