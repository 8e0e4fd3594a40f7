"""The device's console: kept with each trial, and read for signs of a crash."""

import re
from dataclasses import dataclass
from typing import Literal

_KEPT_BYTES = 16_384  # of each end; a device that babbles loses its middle
Failure = Literal["crash", "hang", "reboot", "overrun", "flood"]

# The virtual device prints these for a pipeline. Its console is all that protocol version 1 can tell them by.
PIPELINE_FAILED = "Pipeline failed:"
PIPELINE_HUNG = f"{PIPELINE_FAILED} it hung:"

_CRASH_SIGNS = (
    "Guru Meditation Error", "abort() was called", "assert failed:", "Backtrace:", "Rebooting...",
    "A stack overflow in task", "Stack canary watchpoint", "CORRUPT HEAP", "Interrupt wdt timeout",
    "Task watchdog got triggered", "Brownout detector was triggered", PIPELINE_FAILED,
    "ERROR: AddressSanitizer", "runtime error:",
)  # fmt: skip
_SIGNS: dict[str, Failure] = {PIPELINE_HUNG: "hang", **dict.fromkeys(_CRASH_SIGNS, "crash")}
_ANY_SIGN = re.compile("|".join(map(re.escape, _SIGNS)).encode())
_REST = " (the rest is in its log)"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PRINTABLE_RUN = re.compile(rb"[ -~\r\n\t]{24,}")

RESET_REASONS = (
    "unknown", "power-on", "external pin", "software restart", "panic", "interrupt watchdog",
    "task watchdog", "watchdog", "deep sleep", "brownout", "SDIO", "USB", "JTAG", "eFuse error",
    "power glitch", "CPU lock-up",
)  # fmt: skip


def reset_reason_name(code: int) -> str:
    return RESET_REASONS[code] if code < len(RESET_REASONS) else f"reason {code}"


def saying(words: str) -> str:
    """The one way in which a message quotes the device, so that `unquoted` can undo it."""
    return f', saying "{" ".join(words.split())}"' if words.strip() else ""


def unquoted(message: str) -> str:
    """For where the device may have printed what it heard. Only the sign of a crash is left of its words.

    >>> unquoted('it rebooted, saying "assert failed: heard Ashby"')
    'it rebooted, saying "assert failed: ..." (the rest is in its log)'
    """

    def sign_alone(quote: re.Match[str]) -> str:
        if quote[1].startswith(PIPELINE_FAILED):  # the virtual device's own words
            return quote[0]
        sign = _ANY_SIGN.search(quote[1].encode())
        return saying(f"{sign[0].decode() if sign else ''} ...") + _REST

    return re.sub(rf', saying "(.*)"(?:{re.escape(_REST)})?', sign_alone, message)


def _text(data: bytes) -> str:
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r", "")


@dataclass(frozen=True)
class Complaint:
    kind: Failure
    words: str  # the device's own


class Console:
    def __init__(self) -> None:
        self._head = self._tail = b""
        self._cut = False
        self._complaint: bytes | None = None

    def add(self, data: bytes) -> None:
        if self._complaint is None:
            recent = (self._head + self._tail)[-200:] + data
            if found := _ANY_SIGN.search(recent):
                line_start = max(recent.rfind(b"\n", 0, found.start()) + 1, found.start() - 80)
                self._complaint = recent[line_start:][:300]
        else:
            self._complaint = (self._complaint + data)[:300]  # the rest of the line may come later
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
        """The first line that tells of a failure."""
        if not (sign := _ANY_SIGN.search(self._complaint or b"")):
            return None
        return Complaint(_SIGNS[sign[0].decode()], _text(sign.string).splitlines()[0].strip())

    @property
    def in_download_mode(self) -> bool:
        return "waiting for download" in self.text[-300:]

    @property
    def text(self) -> str:
        return _text(self._head + (b"\n[...]\n" if self._cut else b"") + self._tail)
