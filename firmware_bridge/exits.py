"""What a program's exit status says of how it ended."""

import signal
import sys

_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE)
# Windows has no such signals. A program that it ends has one of these as its status.
_WINDOWS_CRASHES = {
    0xC000_0005: "an access violation",
    0xC000_001D: "an illegal instruction",
    0xC000_0094: "a division by zero",
    0xC000_00FD: "a stack overflow",
    0xC000_0374: "a corrupt heap",
    0xC000_0409: "an abort or an overrun buffer",
}
_WINDOWS_REFUSALS = {
    0xC000_007B: "it or one of its DLLs is for another kind of processor",
    0xC000_0135: "a DLL that it needs is missing",
    0xC000_0139: "a DLL that it needs is of another version",
}
_NOT_FOUND = (126, 127, 9009)  # from sh, and from a batch file


def never_started(status: int | None) -> bool:
    """Whether the shell could not find the command, or the system could not load it."""
    return status in _NOT_FOUND or status in _WINDOWS_REFUSALS


def crashed(status: int | None) -> bool:
    """Of its own fault. Another signal may come from outside, and blames no firmware."""
    return status in _WINDOWS_CRASHES or (status is not None and _signal_of(status) in _CRASH_SIGNALS)


def _signal_of(status: int) -> int | None:
    number = -status if status < 0 else status - 128  # as Python and as a shell report a signal
    return number if sys.platform != "win32" and number in signal.valid_signals() else None


def describe_exit(status: int | None) -> str:
    if status is None:
        return "closed its output without exiting"
    if status in _WINDOWS_CRASHES:
        return f"crashed with {_WINDOWS_CRASHES[status]} ({status:#x})"
    if status in _WINDOWS_REFUSALS:
        return f"could not be loaded, since {_WINDOWS_REFUSALS[status]} ({status:#x})"
    if number := _signal_of(status):
        return f"was killed by signal {number} ({signal.strsignal(number)})"
    return f"exited with status {status}"
