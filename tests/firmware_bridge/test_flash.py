import json
import socket
import struct
import subprocess
import sys

import pytest
from support.rom_loader import (
    APP_OFFSET,
    RomLoader,
    flashed_identity,
    loader_on_pty,
    loader_on_socket,
    make_app_image,
    make_image,
)

from firmware_bridge.flash import FirmwareImage, FlashError, flash, read_firmware

SHA = bytes(range(32))
APP = make_app_image("nurse_call", "1.4.2", SHA)
BOOTLOADER = make_image(b"second stage" * 50)
NVS, FACTORY, OTA_0, OTA_1 = (1, 2), (0, 0), (0, 0x10), (0, 0x11)


def partition_table(*partitions):
    return b"".join(struct.pack("<2sBBII20x", b"\xaa\x50", *kind, at, 0x10000) for kind, at in partitions)


TABLE = partition_table((NVS, 0x9000), (FACTORY, APP_OFFSET))


def merge(parts):
    merged = b""
    for offset, data in parts.items():
        merged = merged.ljust(offset, b"\xff") + data
    return merged


MERGED = merge({0: BOOTLOADER, 0x8000: TABLE, APP_OFFSET: APP})


def write(path, data):
    path.write_bytes(data)
    return path


@pytest.fixture
def build(tmp_path):
    for name, data in {"bootloader.bin": BOOTLOADER, "table.bin": TABLE, "app.bin": APP}.items():
        write(tmp_path / name, data)
    arguments = {
        "flash_files": {"0x0": "bootloader.bin", "0x10000": "app.bin", "0x8000": "table.bin"},
        "app": {"offset": "0x10000", "file": "app.bin", "encrypted": "false"},
    }
    (tmp_path / "flasher_args.json").write_text(json.dumps(arguments))
    return tmp_path


def test_a_build_directory_gives_its_files_in_order_and_its_identity(build):
    files = ((0, build / "bootloader.bin"), (0x8000, build / "table.bin"), (0x10000, build / "app.bin"))
    assert read_firmware(build) == FirmwareImage(files, "nurse_call", "1.4.2", SHA.hex())


@pytest.mark.parametrize(("data", "offset"), [(APP, APP_OFFSET), (MERGED, 0)], ids=["application", "merged"])
def test_a_single_image_goes_where_its_kind_belongs(tmp_path, data, offset):
    path = write(tmp_path / "firmware.bin", data)
    assert read_firmware(path) == FirmwareImage(((offset, path),), "nurse_call", "1.4.2", SHA.hex())


def test_a_merged_image_is_identified_by_the_slot_that_boots(tmp_path):
    table = partition_table((NVS, 0xB000), (OTA_1, 0x20000), (OTA_0, 0x30000))
    spare = make_app_image("spare", "0", b"\1" * 32)
    merged = merge({0: BOOTLOADER, 0xA000: table, 0x20000: spare, 0x30000: APP})
    assert read_firmware(write(tmp_path / "merged.bin", merged)).project == "nurse_call"


def test_esptool_reads_the_test_image_as_we_do(build):
    command = [sys.executable, "-m", "esptool", "image-info", build / "app.bin"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.count("(valid)") == 2
    for fact in ("ESP32-S3", "Project name: nurse_call", "App version: 1.4.2", SHA.hex()):
        assert fact in output


BAD_IMAGES = {
    "is an ELF file": b"\x7fELF" + bytes(100),
    "is not an ESP32-S3 image": b"",
    "built for ESP32-C3": make_app_image("a", "1", SHA, chip_id=5),
    "is cut short": APP[:-1],
    "is damaged": APP[:5000] + bytes([APP[5000] ^ 1]) + APP[5001:],
    "do not match its checksum": APP[:-1] + bytes([APP[-1] ^ 1]),
    "cannot be told from other builds": make_app_image("a", "1", bytes(32)),
    "bootloader with no partition table": BOOTLOADER,
    "no application at 0x10000": MERGED[:APP_OFFSET],
    "no application in its partition table": merge({0: BOOTLOADER, 0x8000: partition_table((NVS, 0x9000))}),
    "no application description": merge({0: BOOTLOADER, 0x8000: TABLE, APP_OFFSET: BOOTLOADER}),
}


@pytest.mark.parametrize("cause", BAD_IMAGES)
def test_an_unusable_image_is_refused_by_name_and_cause(tmp_path, cause):
    with pytest.raises(FlashError, match=rf"firmware\.bin .*{cause}"):
        read_firmware(write(tmp_path / "firmware.bin", BAD_IMAGES[cause]))


def test_a_merged_image_cut_anywhere_is_refused(tmp_path):
    for size in [*range(60), *range(0x8000, 0x8044), *range(APP_OFFSET, len(MERGED), 199), len(MERGED) - 1]:
        with pytest.raises(FlashError):
            read_firmware(write(tmp_path / "merged.bin", MERGED[:size]))


ENCRYPTED = b'{"flash_files": {"0x10000": "app.bin"}, "app": {"offset": "0x10000", "encrypted": "true"}}'


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("flasher_args.json", None, "has no flasher_args.json"),
        ("flasher_args.json", b"{", "not as ESP-IDF writes it"),
        ("flasher_args.json", b"[]", "not as ESP-IDF writes it"),
        ("flasher_args.json", b'{"flash_files": {}, "app": {"offset": "0"}}', "not as ESP-IDF writes it"),
        ("flasher_args.json", ENCRYPTED, "flash encryption"),
        ("table.bin", None, "Cannot read .*table.bin"),
        ("table.bin", b"", "table.bin is empty"),
        ("bootloader.bin", BOOTLOADER[:99], "bootloader.bin is cut short"),
        ("app.bin", APP[:99], "app.bin is cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_build_directory_is_refused(build, name, data, cause):
    (build / name).unlink()
    if data is not None:
        write(build / name, data)
    with pytest.raises(FlashError, match=cause):
        read_firmware(build)


def test_esptool_writes_every_file_of_a_build_over_a_pty(build):
    loader, said = RomLoader(), []
    with loader_on_pty(loader) as port:
        flash(read_firmware(build), port, said.append)
    assert loader.flash.startswith(MERGED)
    assert said[-1] == "Written and verified"


def test_a_board_on_a_socket_runs_what_was_flashed(build):
    def application(connection, contents):
        connection.sendall(flashed_identity(contents)[2])

    with loader_on_socket(RomLoader(), application) as url:
        flash(read_firmware(write(build / "merged.bin", MERGED)), url, print)
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=10) as connection:
            assert connection.recv(32, socket.MSG_WAITALL) == SHA


def test_one_wrong_bit_in_flash_is_caught(build):
    with (
        loader_on_socket(RomLoader(corrupt_at=APP_OFFSET + 12_345)) as url,
        pytest.raises(FlashError, match=r"does not match data in flash!\nFlash again with another cable"),
    ):
        flash(read_firmware(build), url, print)


def test_another_kind_of_chip_is_left_untouched(build):
    loader = RomLoader(chip_id=5)
    with loader_on_socket(loader) as url, pytest.raises(FlashError, match="not a CoreS3"):
        flash(read_firmware(build), url, print)
    assert not loader.written


def test_a_missing_port_is_explained(build):
    with pytest.raises(FlashError, match="Check the cable and the port's name"):
        flash(read_firmware(build), str(build / "no-such-port"), print)


def test_a_write_that_esptool_could_not_verify_is_a_failure(build, monkeypatch):
    output = "Hash of data verified.\nCannot verify written data if encrypted or in secure download mode.\n"
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 0, output)
    )
    with pytest.raises(FlashError, match="did not verify every file"):
        flash(read_firmware(build), str(build / "port"), print)


def test_flashing_without_a_port_never_starts_esptool(build, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    with pytest.raises(FlashError, match="No port was given"):
        flash(read_firmware(build), "", print)


OTA_DATA = (1, 0)
OTA_TABLE = partition_table((OTA_DATA, 0xE000), (OTA_0, 0x20000), (OTA_1, 0x30000))
PLATFORMIO = "bootloader.bin", "partitions.bin", "firmware.bin"
ARDUINO = "call.ino.bootloader.bin", "call.ino.partitions.bin", "call.ino.bin"


def loose_build(folder, names, table=OTA_TABLE):
    for name, data in zip(names, (BOOTLOADER, table, APP), strict=True):
        write(folder / name, data)
    return folder


@pytest.mark.parametrize("names", [PLATFORMIO, ARDUINO], ids=["platformio", "arduino"])
def test_a_build_without_a_manifest_goes_where_its_partition_table_boots(tmp_path, names):
    firmware = read_firmware(loose_build(tmp_path, names))
    assert firmware.files == tuple(
        zip((0, 0x8000, 0x20000), (tmp_path / name for name in names), strict=True)
    )
    assert firmware.elf_sha256 == SHA.hex()


def test_a_board_that_was_updated_over_the_air_forgets_its_other_slot(tmp_path):
    loader = RomLoader()
    loader.flash[0xE000:0x1E000] = bytes(0x10000)
    with loader_on_socket(loader) as url:
        flash(read_firmware(loose_build(tmp_path, ARDUINO)), url, print)
    assert loader.flash.startswith(merge({0: BOOTLOADER, 0x8000: OTA_TABLE, 0x20000: APP}))


def test_platformio_with_esp_idf_keeps_a_partition_table_that_was_moved(tmp_path):
    write(tmp_path / "flasher_args.json", b'{"partition-table": {"offset": "0xa000", "file": "absent.bin"}}')
    assert [at for at, _ in read_firmware(loose_build(tmp_path, PLATFORMIO)).files] == [0, 0xA000, 0x20000]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("other.ino.bin", APP, "holds call.ino.bin and other.ino.bin"),
        ("call.ino.bootloader.bin", BOOTLOADER[:99], "bootloader.bin is cut short"),
        ("call.ino.partitions.bin", b"", "no application in its partition table"),
        ("call.ino.bin", APP + bytes(0x10000), "its partition holds 65,536"),
        ("flasher_args.json", b'{"partition-table": {"encrypted": "true"}}', "flash encryption"),
        ("flasher_args.json", b"{}", "not as ESP-IDF writes it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_build_without_a_manifest_is_refused(tmp_path, name, data, cause):
    write(loose_build(tmp_path, ARDUINO) / name, data)
    with pytest.raises(FlashError, match=cause):
        read_firmware(tmp_path)
