"""A process and all that it starts, held in a job object: what Windows has in place of a process group."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_PROCESS_ALL_ACCESS = 0x1F_FFFF
_BASIC_ACCOUNTING, _EXTENDED_LIMITS = 1, 9  # kinds of information about a job
# A crash ends the process, where it would wait behind a dialogue box and look like a hang.
_DIE_ON_UNHANDLED_EXCEPTION = 0x400
_KILL_ON_JOB_CLOSE = 0x2000  # so that nothing outlives this program, even if it is killed
_DYING_S = 5

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of a 64-bit program."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("others", ctypes.c_int64 * 15))


class _Accounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("started", wintypes.DWORD),
        ("running", wintypes.DWORD),
        ("ended", wintypes.DWORD),
    )


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


class Family:
    """Runs `command` in cmd.exe. `settings` are those of subprocess.Popen."""

    def __init__(self, command: str, **settings: Any) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        _checked(
            _kernel.SetInformationJobObject(
                self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        # In a group of its own it gets no Ctrl-C, of which it would die as if it had crashed.
        # It is suspended until it is in the job, so that it can start nothing outside.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED
        # Text in and out is UTF-8, where a Python script would take the code page of the system's language.
        variables = {"PYTHONIOENCODING": "utf-8", **os.environ}
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            command, shell=True, creationflags=flags, env=variables, **settings
        )
        process = wintypes.HANDLE(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, self.process.pid))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            ctypes.OleDLL("ntdll").NtResumeProcess(process)  # OleDLL raises OSError for a failing status
        except OSError:
            self.process.kill()
            raise
        finally:
            _kernel.CloseHandle(process)

    def end(self, grace_s: float) -> None:
        """Waits until they have gone, since a file that one of them has open cannot be deleted."""
        if not self._handle:
            return
        # Ctrl-Break needs a console. Without one, os.kill of Python 3.11 raises SystemError.
        if grace_s and _kernel.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, self.process.pid):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace_s)
        _kernel.TerminateJobObject(self._handle, 1)
        deadline = time.monotonic() + _DYING_S
        while self._running() and time.monotonic() < deadline:
            time.sleep(0.005)
        handle, self._handle = self._handle, wintypes.HANDLE()  # its number may go to another job
        _kernel.CloseHandle(handle)

    def _running(self) -> int:
        accounts = _Accounts()
        _kernel.QueryInformationJobObject(
            self._handle, _BASIC_ACCOUNTING, ctypes.byref(accounts), ctypes.sizeof(accounts), None
        )
        return int(accounts.running)
