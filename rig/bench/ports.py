"""Finding the board's port, and what to do about whatever is in the way."""

import os
import time
from pathlib import Path

from firmware_bridge.transport import Obstacle, PortLost, find_board, is_com_port, other_usb_firmware
from rig.bench.bench import BenchSettings

ABSENT_S = 1.5  # a board in a boot loop is off the bus for part of the time

_ENTER_DOWNLOAD_MODE = "hold RST for 3 s, until the LED is green, run `rig flash`, then press RST once"
REMEDIES: dict[Obstacle, str] = {
    "no_permission": (
        "Do both: install 70-cores3-rig.rules (`rig export host DIR`), and join the dialout group "
        "(`sudo usermod -aG dialout $USER`). Then log in again, and plug the board in again."
    ),
    "in_use": "Close the serial monitor, or whatever else has the port open.",
    "download_mode": "The chip is in download mode: press RST, or run `rig flash`.",
    "other_usb": (
        "Firmware that uses TinyUSB, such as UiFlow2, hides the port that the rig needs. "
        f"Enter download mode: {_ENTER_DOWNLOAD_MODE}."
    ),
    "absent": (
        "Use a cable that carries data, or give --port. If the board is on and has no port, its firmware "
        f"may have taken the USB pins: {_ENTER_DOWNLOAD_MODE}. `rig device` stands in for a board."
    ),
    "several": "Set serial_number in bench.yaml, or give --port.",
    "silent": "Check that its firmware has the rig bridge compiled in, or run `rig flash`.",
    "dropping": "It could be the cable, the supply, or firmware that reboots in silence. Try another cable.",
    "no_firmware": "Run `rig flash` with the whole build directory.",
    "brownout": "Check the supply: use a short cable, and a powered hub or none.",
    "crashing": "Mend the firmware. Its console has the rest: `idf.py monitor` decodes a board's backtrace.",
    "crashed_earlier": "That text may be old. Press RST and try again, or run `rig flash`.",
    "unknown": "Check the cable and the port (--port, or bench.yaml). `rig doctor` checks each step.",
}


def absent_s(bench: BenchSettings) -> float:
    return min(ABSENT_S, bench.reconnect_s)


def is_file(port: str) -> bool:
    """Whether it has permissions to check, which a URL and a COM port have not."""
    return not is_com_port(port) and Path(port).exists()


def _is_missing(port: str) -> bool:
    return not ("://" in port or is_com_port(port) or is_file(port))


def may_use(port: str) -> bool:
    return not is_file(port) or os.access(port, os.R_OK | os.W_OK)


def find_port(port: str | None, bench: BenchSettings) -> str:
    """The one given, the bench's, or else the board's by its USB id. Raises PortLost."""
    deadline = time.monotonic() + absent_s(bench)
    while True:
        try:
            found = port or bench.port or find_board(bench.serial_number)
            if _is_missing(found):
                raise PortLost(f"{found} does not exist", "absent")
            return found
        except PortLost:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.1)


def tinyusb_advice(port: str | None) -> str:
    """For a named port that did not work. Empty unless it, or a board in its place, has another USB id."""
    found = port and other_usb_firmware(None if _is_missing(port) else port)
    return f"{found}. {REMEDIES['other_usb']}" if found else ""


def remedy(obstacle: Obstacle, port: str | None, bench: BenchSettings) -> str:
    """`port` is the one that was named, if any."""
    port = port or bench.port
    if obstacle in ("absent", "silent", "unknown") and (advice := tinyusb_advice(port)):
        return advice
    if obstacle == "silent" and port:  # a board that was found by its USB id has no baud rate
        return f"{REMEDIES[obstacle]} On a UART, baud in bench.yaml ({bench.baud}) has to be the firmware's."
    return REMEDIES[obstacle]
