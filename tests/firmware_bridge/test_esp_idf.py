from support.esp_idf import build_app
from support.native import run_tool

from firmware_bridge.protocol import Flags


def test_the_app_reports_its_build_its_mac_and_its_microphone(connect):
    device = connect("app")
    device.transport.close()
    hello = device.hello
    assert (hello.project, hello.version, hello.elf_sha256[0]) == ("cores3_rig", "1.0", 0xAB)
    assert hello.board == "48:27:E2:00:0A:FF"
    assert (hello.flags, hello.mic_mask, hello.mic_gain_centi_db) == (Flags.MICROPHONE, 1, 3000)


def test_with_the_switch_off_the_app_links_without_the_component(tmp_path):
    assert " T rig_bridge_esp" not in run_tool("nm", build_app(tmp_path, bridge=False))
