"""ESP-IDF's binary formats, with no I/O: images, their identity, and the partition table."""

import hashlib
import struct
from dataclasses import dataclass

import numpy as np

from firmware_bridge.protocol import c_string

BRIDGE_MARKER = b"cores3-rig bridge: for the bench only"  # in rig_bridge_init
BRIDGE_WARNING = b"for the bench only"  # also in the log message of a bridge from before the marker

APP_OFFSET = 0x10000  # in all of ESP-IDF's stock partition tables
_IMAGE_MAGIC = b"\xe9"
_HEADER = struct.Struct("<xB10xH9x?")  # segment count, chip id, whether a SHA-256 is appended
_SEGMENT_HEADER_BYTES = 8
_CHECKSUM_SEED = 0xEF
ESP32_S3 = 9
_OTHER_CHIPS = {0: "ESP32", 2: "ESP32-S2", 5: "ESP32-C3", 12: "ESP32-C2", 13: "ESP32-C6", 16: "ESP32-H2"}

_DESCRIPTION_AT = _HEADER.size + _SEGMENT_HEADER_BYTES
_DESCRIPTION_MAGIC = bytes.fromhex("3254cdab")
_DESCRIPTION = struct.Struct("<16x32s32s64x32s")  # version, project, SHA-256 of the ELF

_SECTOR_BYTES = 0x1000
_TABLE_OFFSETS = range(0x8000, 0x20000, _SECTOR_BYTES)  # a large bootloader moves the table up
_PARTITION_MAGIC = b"\xaa\x50"
_PARTITION = struct.Struct("<2sBBII20x")  # magic, type, subtype, offset, size
_APP_TYPE, _TEST_SUBTYPE = 0, 0x20
_OTA_DATA = 1, 0  # the type and subtype of the partition that says which slot boots

_REBUILD = "Build or copy it again."


class ImageError(Exception):
    """Its text continues a sentence that starts with the file's name."""


@dataclass(frozen=True)
class Identity:
    project: str
    version: str
    elf_sha256: str


@dataclass(frozen=True)
class Partition:
    offset: int
    size_bytes: int


def check_image(data: bytes) -> None:
    """Raise unless `data` starts with a whole, undamaged ESP32-S3 bootloader or application."""
    if data.startswith(b"\x7fELF"):
        raise ImageError("is an ELF file. Give the build directory, or the .bin file beside it.")
    if not data.startswith(_IMAGE_MAGIC) or len(data) < _HEADER.size:
        raise ImageError(
            "is not an ESP32-S3 image. Give a build directory, an application .bin, "
            "or a merged .bin that starts at address 0."
        )
    segments, chip, has_digest = _HEADER.unpack_from(data)
    if chip != ESP32_S3:
        raise ImageError(
            f"was built for {_OTHER_CHIPS.get(chip, f'chip id {chip}')}, but the CoreS3 has an ESP32-S3. "
            "Run `idf.py set-target esp32s3` and build again."
        )

    end, checksum = _HEADER.size, _CHECKSUM_SEED
    for _ in range(segments):
        start = end + _SEGMENT_HEADER_BYTES
        end = start + int.from_bytes(data[start - 4 : start], "little")
        checksum ^= int(np.bitwise_xor.reduce(np.frombuffer(data[start:end], np.uint8)))
    end = (end | 15) + 1  # padding makes the checksum the last byte of a 16-byte block
    digest = hashlib.sha256(data[:end]).digest() if has_digest else b""
    if len(data) < end + len(digest):
        raise ImageError(f"is cut short. {_REBUILD}")
    if data[end - 1] != checksum or not data.startswith(digest, end):
        raise ImageError(f"is damaged: its contents do not match its checksum. {_REBUILD}")


def is_application(data: bytes) -> bool:
    return data.startswith(_DESCRIPTION_MAGIC, _DESCRIPTION_AT)


def application_identity(data: bytes) -> Identity:
    """What the application at the start of `data` will report in its Hello."""
    check_image(data)
    if not is_application(data) or len(data) < _DESCRIPTION_AT + _DESCRIPTION.size:
        raise ImageError("is not an ESP-IDF application: it has no application description.")
    version, project, elf_sha256 = _DESCRIPTION.unpack_from(data, _DESCRIPTION_AT)
    if not any(elf_sha256):
        raise ImageError(
            "does not hold its ELF's SHA-256, so it cannot be told from other builds. Build it with "
            "idf.py, or give `esptool elf2image` the option --elf-sha256-offset 0xb0."
        )
    return Identity(c_string(project), c_string(version), elf_sha256.hex())


def merged_identity(data: bytes) -> Identity:
    """The identity of the application that a merged image boots while it has no OTA history."""
    check_image(data)
    table = next((at for at in _TABLE_OFFSETS if data.startswith(_PARTITION_MAGIC, at)), None)
    if table is None:
        raise ImageError("is a bootloader with no partition table after it. Give the build directory.")
    offset = boot_partition(data[table:]).offset
    if not data.startswith(_IMAGE_MAGIC, offset):
        raise ImageError(f"has no application at {offset:#x}, where its partition table boots. {_REBUILD}")
    return application_identity(data[offset:])


def boot_partition(table: bytes) -> Partition:
    """Where a partition table boots while it has no OTA history."""
    found = _partitions(table)
    applications = [key for key in found if key[0] == _APP_TYPE and key[1] < _TEST_SUBTYPE]
    if not applications:
        raise ImageError(f"has no application in its partition table. {_REBUILD}")
    return found[min(applications)]  # factory is subtype 0, and the OTA slots follow in order


def ota_history(table: bytes) -> Partition | None:
    return _partitions(table).get(_OTA_DATA)


def _partitions(table: bytes) -> dict[tuple[int, int], Partition]:
    """The first of each type and subtype."""
    found: dict[tuple[int, int], Partition] = {}
    for at in range(0, len(table) - _PARTITION.size + 1, _PARTITION.size):
        magic, kind, subtype, offset, size_bytes = _PARTITION.unpack_from(table, at)
        if magic != _PARTITION_MAGIC:
            break
        found.setdefault((kind, subtype), Partition(offset, size_bytes))
    return found
