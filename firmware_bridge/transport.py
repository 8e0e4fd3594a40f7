"""Byte streams to a device: a serial port, a child process, or the virtual device in this process."""

import errno
import os
import re
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Protocol

import serial
from serial.tools import list_ports
from serial.urlhandler import protocol_socket

from firmware_bridge.child import Child
from firmware_bridge.exits import crashed, describe_exit
from firmware_bridge.virtual import RESET_USB, VirtualDevice

USB_ID = (0x303A, 0x1001)  # the ESP32-S3's USB Serial/JTAG
DEFAULT_BAUD = 115_200  # only a UART takes any notice
_READ_TIMEOUT_S = 0.02
_READ_BYTES = 65_536
_COM_PORT = re.compile(r"(?:\\\\\.\\)?(COM\d+)", re.IGNORECASE)  # COM12, or \\.\COM12
_WINDOWS_BUFFER_BYTES = 1 << 20  # pyserial asks for 4 kB, an eighth of a second of audio

Obstacle = Literal[
    "absent", "several", "other_usb", "no_permission", "in_use", "download_mode", "silent", "dropping",
    "no_firmware", "brownout", "crashing", "crashed_earlier", "unknown",
]  # fmt: skip
_OBSTACLES: dict[int, Obstacle] = {
    errno.EACCES: "no_permission",
    errno.EAGAIN: "in_use",
    errno.EBUSY: "in_use",
}


class PortLost(Exception):
    """The port would not open, or went away. The cause may be the cable or the device."""

    def __init__(self, detail: str, obstacle: Obstacle = "unknown") -> None:
        super().__init__(detail)
        self.obstacle = obstacle


class DeviceExited(Exception):
    """A device that runs as a process has died."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.crashed = crashed(status)


class Transport(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Whatever has arrived, as soon as anything has; empty after the timeout."""

    def reset(self) -> None:
        """Reboot the device, where this kind of connection can."""

    def close(self) -> None: ...


def find_board(serial_number: str | None = None) -> str:
    """The port of the one attached board, or of the one with this USB serial number (its MAC)."""
    boards = [port for port in list_ports.comports() if (port.vid, port.pid) == USB_ID]
    wanted = [
        b for b in boards if not serial_number or (b.serial_number or "").lower() == serial_number.lower()
    ]
    if len(wanted) == 1:
        return wanted[0].device
    seen = ", ".join(f"{board.serial_number} on {board.device}" for board in boards)
    if wanted:
        raise PortLost(f"several boards are attached ({seen})", "several")
    which = f"with serial number {serial_number}" if serial_number else "with USB id 303a:1001"
    missing = f"no board {which} is attached" + (f" (found {seen})" if seen else "")
    if other := other_usb_firmware():
        raise PortLost(f"{missing}, but {other}", "other_usb")
    raise PortLost(missing, "absent")


def other_usb_firmware(port: str | None = None) -> str:
    """Describes the Espressif devices with another product id, or only `port` if it is one. Else empty.

    Firmware that uses TinyUSB takes the USB pins from the Serial/JTAG port.
    """
    return ", ".join(
        f"{each.device} has USB id {each.vid:04x}:{each.pid:04x}"
        for each in list_ports.comports()
        if each.vid == USB_ID[0]
        and each.pid != USB_ID[1]
        and (not port or _usual_name(port) == _usual_name(each.device))
    )


def is_com_port(port: str) -> bool:
    """Such a port is never looked at as a file: on Windows that opens it, which can reset the chip."""
    return bool(_COM_PORT.fullmatch(port))


def _usual_name(port: str) -> str:
    return found[1].upper() if (found := _COM_PORT.fullmatch(port)) else os.path.realpath(port)


def _obstacle(error: Exception) -> Obstacle:
    # On Windows, pyserial gives no errno, but quotes the error. A port is denied while another has it open.
    if refusal := re.match(r"could not open port '.*': (PermissionError|FileNotFoundError)\(", str(error)):
        return "in_use" if refusal[1] == "PermissionError" else "absent"
    return _OBSTACLES.get(getattr(error, "errno", 0), "unknown")


@contextmanager
def _port_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:  # SerialException is an OSError; a bad URL is a ValueError
        raise PortLost(str(error), _obstacle(error)) from None


class SerialTransport:
    """Any port or URL that pyserial takes. Opening it does not reset the chip."""

    def __init__(self, url: str, baud: int = DEFAULT_BAUD) -> None:
        with _port_errors():
            self._port = serial.serial_for_url(url, baudrate=baud, timeout=_READ_TIMEOUT_S, do_not_open=True)
            self._port.exclusive = True
            if isinstance(self._port, protocol_socket.Serial):
                self._port.timeout = 0
            if not url.startswith("rfc2217:"):  # which refuses a write timeout
                self._port.write_timeout = 2
            if sys.platform == "win32":  # Windows applies both lines together as it opens
                self._port.rts = self._port.dtr = False
            self._port.open()
            if sys.platform == "win32" and isinstance(self._port, serial.Serial):
                self._port.set_buffer_size(_WINDOWS_BUFFER_BYTES)
        with suppress(OSError):  # a pty has no lines
            self._set_lines(rts=False)

    def _set_lines(self, *, rts: bool) -> None:
        self._port.rts = rts  # RTS first: DTR low with RTS high resets the chip.
        self._port.dtr = False  # every time: Windows' usbser.sys sends a change of RTS only along with DTR

    def write(self, data: bytes) -> None:
        # If the device has stopped taking bytes, the polls that go unanswered next tell a hang from a hiccup.
        with _port_errors(), suppress(serial.SerialTimeoutException):
            self._port.write(data)

    def read(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        with _port_errors():
            # A socket's in_waiting is only 0 or 1, and byte by byte a slow host cannot keep up with audio.
            if isinstance(self._port, protocol_socket.Serial):
                select.select([self._port], [], [], timeout_s)
                return self._port.read(_READ_BYTES)
            while not (first := self._port.read(1)) and time.monotonic() < deadline:
                pass
        data = bytearray(first)
        # A loss shows again at the next read; what came before it may be a panic's text.
        with suppress(OSError):
            while len(data) < _READ_BYTES and (waiting := self._port.in_waiting):
                data += self._port.read(waiting)
        return bytes(data)

    def reset(self) -> None:
        with suppress(OSError):
            self._set_lines(rts=True)
            time.sleep(0.2)
            self._set_lines(rts=False)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()


class ProcessTransport:
    """A program that speaks the protocol on stdin and stdout. Its stderr is the device's console."""

    def __init__(self, command: str, console: Callable[[bytes], None], cwd: Path | None = None) -> None:
        self._child, self._console, self._cwd = Child(command, cwd), console, cwd

    def write(self, data: bytes) -> None:
        self._child.write(data)

    def read(self, timeout_s: float) -> bytes:
        data = self._child.read(timeout_s)
        status = self._child.wait(2) if data is None else None
        errors = self._child.take_errors()
        self._console(errors)
        if self._child.never_started(status):
            raise PortLost(errors.decode(errors="replace").strip() or f"it {describe_exit(status)}")
        if data is None:
            raise DeviceExited(f"the device program {describe_exit(status)}", status)
        return data

    def reset(self) -> None:
        self._child.close()
        self._child = Child(self._child.command, self._cwd)

    def close(self) -> None:
        self._child.close()


class LoopbackTransport:
    def __init__(self, device: VirtualDevice) -> None:
        self._device = device

    def write(self, data: bytes) -> None:
        self._device.receive(data)

    def read(self, timeout_s: float) -> bytes:
        if not (data := self._device.transmit()):
            time.sleep(min(timeout_s, _READ_TIMEOUT_S))
        return data

    def reset(self) -> None:
        self._device.boot(RESET_USB)

    def close(self) -> None:
        self._device.close()
