"""The device's console: kept with each trial, and read for signs of a crash."""

import re

from firmware_bridge.complaints import ANY_SIGN, Complaint, find_complaint
from firmware_bridge.complaints import Failure as Failure

_KEPT_BYTES = 16_384  # of each end; a device that babbles loses its middle
_BEFORE_SIGN_BYTES = 600  # the reason for an abort comes before its sign
_EXCERPT_BYTES = 8_192  # reaches the next crash of a boot loop

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PRINTABLE_RUN = re.compile(rb"[ -~\r\n\t]{24,}")

RESET_REASONS = (
    "unknown", "power-on", "external pin", "software restart", "panic", "interrupt watchdog",
    "task watchdog", "watchdog", "deep sleep", "brownout", "SDIO", "USB", "JTAG", "eFuse error",
    "power glitch", "CPU lock-up",
)  # fmt: skip


def reset_reason_name(code: int) -> str:
    return RESET_REASONS[code] if code < len(RESET_REASONS) else f"reason {code}"


class DeviceError(Exception):
    """`words` are what the device printed. They stay out of the message, since it may print what it heard."""

    def __init__(self, detail: str, words: str = "") -> None:
        super().__init__(detail)
        self.words = " ".join(words.split())


def _text(data: bytes) -> str:
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r", "")


class Console:
    def __init__(self) -> None:
        self._head = self._tail = b""
        self._cut = False
        self._excerpt = b""  # around the first sign of a crash
        self._follower: Console | None = None

    def from_now(self) -> "Console":
        """Another console, which gets all that this one does until the next call."""
        self._follower = Console()
        return self._follower

    def add(self, data: bytes) -> None:
        if self._follower:
            self._follower.add(data)
        if self._excerpt:
            self._excerpt = (self._excerpt + data)[:_EXCERPT_BYTES]
        else:
            recent = (self._head + self._tail)[-_BEFORE_SIGN_BYTES:] + data
            if found := ANY_SIGN.search(recent.decode("latin-1")):  # a character for each byte
                self._excerpt = recent[max(found.start() - _BEFORE_SIGN_BYTES, 0) :][:_EXCERPT_BYTES]
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        tail = self._tail + data[room:]
        self._cut |= len(tail) > _KEPT_BYTES
        self._tail = tail[-_KEPT_BYTES:]

    def add_damaged(self, frame: bytes) -> None:
        """A panic prints straight to the port, so its text can land inside a frame."""
        for text in _PRINTABLE_RUN.findall(frame):
            self.add(text)

    @property
    def complaint(self) -> Complaint | None:
        return find_complaint(_text(self._excerpt))

    @property
    def words_of_complaint(self) -> str:
        return self.complaint.words if self.complaint else ""

    @property
    def in_download_mode(self) -> bool:
        return "waiting for download" in self.text[-300:]

    @property
    def text(self) -> str:
        return _text(self._head + (b"\n[...]\n" if self._cut else b"") + self._tail)
