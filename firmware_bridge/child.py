"""A user's command as a child process, with pipes that never block the caller."""

import atexit
import os
import queue
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_CHUNK_BYTES = 65_536
_UNREAD_CHUNKS = 1_024  # then a child that floods its output waits for the reader
_KEPT_ERROR_BYTES = 4_096

_running: set["subprocess.Popen[bytes]"] = set()


def start(command: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """In the system's shell. If nobody calls `end`, the end of this program does."""

    def spawn() -> "subprocess.Popen[bytes]":
        _running.add(process := subprocess.Popen(command, shell=True, start_new_session=True, **streams))
        return process

    with ThreadPoolExecutor(1) as aside:  # Ctrl-C strikes the main thread, and could come before it is listed
        return aside.submit(spawn).result()


def end(process: "subprocess.Popen[bytes]", grace_s: float = 0) -> None:
    """It and everything that it started. With `grace_s`, they may first tidy up for that long."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            if grace_s:
                os.killpg(process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(grace_s)
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    _running.discard(process)


@atexit.register
def _end_all() -> None:
    """A signal can come between any two lines, and a second one can cut the tidying short."""
    for process in [each for each in _running if each.returncode is None]:
        end(process)


class Child:
    """Runs `command` in the system's shell. `close` ends it and everything that it started."""

    def __init__(self, command: str, cwd: Path | None = None) -> None:
        self.command = command
        pipe = subprocess.PIPE
        self._process = start(command, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.Queue[bytes | None] = queue.Queue(_UNREAD_CHUNKS)
        self._errors = b""
        self._errors_lock = threading.Lock()
        self._output_ended = False
        self._threads = [
            threading.Thread(target=work, args=(stream,), daemon=True)
            for work, stream in (
                (self._feed, self._process.stdin),
                (self._collect_output, self._process.stdout),
                (self._collect_errors, self._process.stderr),
            )
        ]
        for thread in self._threads:
            thread.start()

    def _feed(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:  # a child may stop reading whenever it likes
            while (data := self._input.get()) is not None:
                while data:
                    data = data[stdin.write(data) :]

    def _collect_output(self, stdout: IO[bytes]) -> None:
        with stdout:
            while data := stdout.read(_CHUNK_BYTES):
                self._output.put(data)
        self._output.put(None)

    def _collect_errors(self, stderr: IO[bytes]) -> None:
        with stderr:
            while data := stderr.read(_CHUNK_BYTES):
                with self._errors_lock:
                    self._errors = (self._errors + data)[-_KEPT_ERROR_BYTES:]

    def write(self, data: bytes) -> None:
        self._input.put(data)

    def end_input(self) -> None:
        self._input.put(None)

    def read(self, timeout_s: float) -> bytes | None:
        """The next output; empty when none came in time, and None once it has ended."""
        if self._output_ended:
            return None
        try:
            data = self._output.get(timeout=timeout_s)
        except queue.Empty:
            return b""
        self._output_ended = data is None
        return data

    def take_errors(self) -> bytes:
        """The end of what it has written to standard error since the last call."""
        with self._errors_lock:
            errors, self._errors = self._errors, b""
        return errors

    def wait(self, timeout_s: float) -> int | None:
        """Its exit status, or None if it is still running."""
        try:
            status = self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return None
        self._threads[2].join(1)
        return status

    def close(self) -> None:
        self.end_input()
        end(self._process)
        while self.read(0.2):  # frees the reader if the queue was full
            pass


def never_started(status: int | None) -> bool:
    """Whether the shell could not find or execute the command."""
    return status in (126, 127, 9009)


def describe_exit(status: int | None) -> str:
    if status is None:
        return "closed its output without exiting"
    number = -status if status < 0 else status - 128  # as Python and as a shell report a signal
    if number in signal.valid_signals():
        return f"was killed by signal {number} ({signal.strsignal(number)})"
    return f"exited with status {status}"
