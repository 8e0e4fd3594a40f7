from contextlib import closing

import numpy as np
from support.esp_idf import APP, build_app
from support.native import run_tool

from firmware_bridge.board import Board
from firmware_bridge.protocol import Flags
from firmware_bridge.transport import ProcessTransport


def test_the_app_reports_its_build_its_mac_and_its_microphone(connect):
    device = connect("app")
    device.transport.close()
    hello = device.hello
    assert (hello.project, hello.version, hello.elf_sha256[0]) == ("cores3_rig", "1.0", 0xAB)
    assert hello.board == "48:27:E2:00:0A:FF"
    assert (hello.flags, hello.mic_mask, hello.mic_gain_centi_db) == (
        Flags.MICROPHONE | Flags.REPORTS,
        1,
        3000,
    )


def test_with_the_switch_off_the_app_links_without_the_component(tmp_path):
    assert " T rig_bridge_esp" not in run_tool("nm", build_app(tmp_path, bridge=False))


def test_an_app_that_offers_a_reset_gets_it_before_the_trials_audio(tmp_path):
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
    program = str(build_app(tmp_path, main=main))
    with closing(Board(lambda console: ProcessTransport(program, console))) as board:
        assert board.hello.flags & Flags.RESET
        captures = []
        for _ in range(3):
            board.start_afresh("reset")
            captures.append(board.run(lambda link: link.inject(np.full(4000, 7, np.int16))).tolist())
    assert captures[0] == captures[1] == captures[2]
    assert captures[0][:2] == [0, 7]
