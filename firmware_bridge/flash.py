"""Read a firmware build, and write it to a board. esptool is GPL, so it runs as a subprocess."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from firmware_bridge import image

_MANIFEST = "flasher_args.json"
_TABLE_OFFSET = 0x8000  # always, in Arduino
_TIMEOUT_S = 600  # all 16 MB, at a third of the slowest speed reported for this port
# Wrapping would split its sentences.
_PLAIN_OUTPUT = {"NO_COLOR": "1", "COLUMNS": "1000", "PYTHONIOENCODING": "utf-8"}
_VERIFIED = "Hash of data verified"

_BAD_WRITE = "Flash again with another cable. If it recurs, the board's flash is worn out."
_NO_LOADER = "Hold RST for 3 s, until the LED is green, and flash again. Then press RST once."
_REMEDIES = {  # by what esptool said; the first match wins
    "MD5 of file does not match": _BAD_WRITE,
    "flash region is empty": _BAD_WRITE,
    "Wrong chip argument": "That port is not a CoreS3. Check which board is on it.",
    "Permission denied": "Give this user access to the port, usually by joining the dialout group.",
    "Could not open": "Check the cable and the port's name, and close any monitor that holds the port.",
    "Failed to connect": _NO_LOADER,
}

_T = TypeVar("_T")


class FlashError(Exception):
    """Its text gives the cause and the remedy."""


@dataclass(frozen=True)
class FirmwareImage:
    files: tuple[tuple[int, Path], ...]  # flash offset and file, in ascending order
    project: str
    version: str
    elf_sha256: str  # hex
    ota_history: image.Partition | None = None  # to be blanked, where no file does that

    def holds(self, text: bytes) -> bool:
        return any(text in file.read_bytes() for _, file in self.files)


def read_firmware(path: Path) -> FirmwareImage:
    """Check and identify a build directory of ESP-IDF, PlatformIO or Arduino, or a single image."""
    path, ota_history = Path(path).absolute(), None
    if parts := _loose_parts(path):
        files, identity, ota_history = _read_loose_parts(*parts)
    elif path.is_dir():
        files, identity = _read_build(path)
    elif _inspect(path, image.is_application):
        files, identity = {image.APP_OFFSET: path}, _inspect(path, image.application_identity)
    else:
        files, identity = {0: path}, _inspect(path, image.merged_identity)
    return FirmwareImage(
        tuple(sorted(files.items())), identity.project, identity.version, identity.elf_sha256, ota_history
    )


def flash(firmware: FirmwareImage, port: str, say: Callable[[str], None]) -> None:
    """Write every file, verify it against the chip's own MD5, and reset. Close the port first."""
    if not port:  # esptool would pick any board that it finds
        raise FlashError("No port was given. Name the board's port.")
    with tempfile.TemporaryDirectory() as folder:
        files = dict(firmware.files)
        if history := firmware.ota_history:  # or a board that was updated over the air boots its other slot
            files[history.offset] = Path(folder, "blank_ota_data.bin")
            files[history.offset].write_bytes(b"\xff" * history.size_bytes)
        arguments = []
        for offset, file in sorted(files.items()):
            say(f"Writing {file.name} at {offset:#x}")
            arguments += [hex(offset), str(file)]
        output = _esptool(port, "write-flash", *arguments)
    # esptool succeeds without verifying when the chip is encrypted or in secure download mode.
    if output.count(_VERIFIED) < len(files):
        raise FlashError(
            f"esptool wrote to {port} but did not verify every file. "
            "Use a board without flash encryption or secure download mode."
        )
    say("Written and verified")


def _inspect(path: Path, examine: Callable[[bytes], _T]) -> _T:
    try:
        return examine(path.read_bytes())
    except OSError as error:
        raise FlashError(f"Cannot read {path}: {error.strerror}. Check the path, or build again.") from error
    except image.ImageError as error:
        raise FlashError(f"{path} {error}") from error


def _loose_parts(directory: Path) -> tuple[Path, Path, Path] | None:
    """The bootloader, partition table and application, as PlatformIO or Arduino names them."""
    if (directory / "firmware.bin").is_file() and (directory / "partitions.bin").is_file():
        return directory / "bootloader.bin", directory / "partitions.bin", directory / "firmware.bin"
    sketches = sorted(directory.glob("*.ino.bin"))
    if len(sketches) > 1:
        names = " and ".join(sketch.name for sketch in sketches)
        raise FlashError(f"{directory} holds {names}. Export one sketch to a directory of its own.")
    if not sketches:
        return None
    return sketches[0].with_suffix(".bootloader.bin"), sketches[0].with_suffix(".partitions.bin"), sketches[0]


def _read_loose_parts(
    bootloader: Path, table: Path, application: Path
) -> tuple[dict[int, Path], image.Identity, image.Partition | None]:
    identity = _inspect(application, image.application_identity)
    _inspect(bootloader, image.check_image)
    slot = _inspect(table, image.boot_partition)
    if (size_bytes := _inspect(application, len)) > slot.size_bytes:
        raise FlashError(
            f"{application} has {size_bytes:,} bytes, and its partition holds {slot.size_bytes:,}. "
            "Choose a larger partition scheme."
        )
    files = {0: bootloader, _table_offset(table.parent): table, slot.offset: application}
    return files, identity, _inspect(table, image.ota_history)


def _table_offset(directory: Path) -> int:
    """PlatformIO with ESP-IDF leaves a manifest whose offsets are right, though its file names are not."""
    if not (directory / _MANIFEST).is_file():
        return _TABLE_OFFSET
    with _manifest(directory) as arguments:
        return _plain_offset(directory, arguments["partition-table"])


@contextmanager
def _manifest(directory: Path) -> Iterator[Any]:
    try:
        yield _inspect(directory / _MANIFEST, json.loads)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FlashError(
            f"{directory / _MANIFEST} is not as ESP-IDF writes it ({error!r}). Build again."
        ) from error


def _plain_offset(directory: Path, entry: dict[str, str]) -> int:
    if entry.get("encrypted") == "true":
        raise FlashError(
            f"{directory} is built for flash encryption, so a write could not be verified. "
            "Build for the bench without it."
        )
    return int(entry["offset"], 0)


def _read_build(directory: Path) -> tuple[dict[int, Path], image.Identity]:
    if not (directory / _MANIFEST).is_file():
        raise FlashError(
            f"{directory} has no {_MANIFEST}, partitions.bin or .ino.bin. Give the directory that `idf.py "
            "build` made, PlatformIO's .pio/build/ENVIRONMENT, or the one that Arduino exported binaries to."
        )
    with _manifest(directory) as arguments:
        files = {int(offset, 0): directory / name for offset, name in arguments["flash_files"].items()}
        application = files[_plain_offset(directory, arguments["app"])]

    identity = _inspect(application, image.application_identity)
    for offset, file in files.items():
        if offset == 0:  # the bootloader
            _inspect(file, image.check_image)
        elif not _inspect(file, len):
            raise FlashError(f"{file} is empty. Build again.")
    return files, identity


def _esptool(port: str, *arguments: str) -> str:
    options = ["--chip", "esp32s3", "--port", port, "--after", "hard-reset"]
    try:
        done = subprocess.run(
            [sys.executable, "-m", "esptool", *options, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _PLAIN_OUTPUT,
            timeout=_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise FlashError(f"esptool did not finish with {port} in {_TIMEOUT_S} s. {_NO_LOADER}") from error
    if done.returncode:
        raise FlashError(_explain(port, done.stdout))
    return done.stdout


def _explain(port: str, output: str) -> str:
    _, found, cause = output.rpartition("error occurred:")
    if not found:
        cause = "\n".join(output.strip().splitlines()[-5:])
    remedy = next(
        (remedy for words, remedy in _REMEDIES.items() if words in cause),
        "Check the cable and flash again: the board may hold part of the firmware.",
    )
    return f"Flashing {port} failed. esptool said: {' '.join(cause.split())}\n{remedy}"
