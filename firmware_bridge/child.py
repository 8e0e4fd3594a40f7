"""A user's command as a child process, with pipes that never block the caller."""

import atexit
import math
import queue
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from firmware_bridge import exits, shell

if sys.platform == "win32":
    from firmware_bridge.windows_family import Family
else:
    from firmware_bridge.posix_family import Family

_CHUNK_BYTES = 65_536
_SMALL_PIPE_BYTES = 4_096  # so that a child cannot get far ahead of what has been read
_UNREAD_CHUNKS = 1_024  # then a child that floods its output waits for the reader
_KEPT_ERROR_BYTES = 4_096
_MAX_ANSWER_BYTES = 1 << 20
_WAKE_S = 0.1  # on Windows, Ctrl-C takes effect only once a wait is over

_running: dict["subprocess.Popen[bytes]", Family] = {}


def start(command: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """In the system's shell. If nobody calls `end`, the end of this program does."""

    def spawn() -> "subprocess.Popen[bytes]":
        family = Family(command, **streams)
        _running[family.process] = family
        return family.process

    with ThreadPoolExecutor(1) as aside:  # Ctrl-C strikes the main thread, and could come before it is listed
        return aside.submit(spawn).result()


def wait(process: "subprocess.Popen[bytes]", timeout_s: float = math.inf) -> int | None:
    """Its exit status, or None if it is still running."""
    deadline = time.monotonic() + timeout_s
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(max(min(deadline - time.monotonic(), _WAKE_S), 0))
        if time.monotonic() >= deadline:
            return None


def end(process: "subprocess.Popen[bytes]", grace_s: float = 0) -> None:
    """It and everything that it started. With `grace_s`, they may first tidy up for that long."""
    if family := _running.get(process):
        family.end(grace_s)
    process.wait()
    _running.pop(process, None)


@atexit.register
def _end_all() -> None:
    """A signal can come between any two lines, and a second one can cut the tidying short."""
    for process in [each for each in _running if each.returncode is None]:
        end(process)


class ChildFailed(Exception):
    """Its text says what the command did. `errors` stay out of it, since they may hold a key, or words."""

    def __init__(self, what: str, errors: bytes = b"") -> None:
        super().__init__(what)
        self.errors = errors


class Child:
    """Runs `command` in the system's shell. `close` ends it and everything that it started.

    `on_errors` is given its standard error as that comes, and how many bytes of output had come by then.
    """

    def __init__(
        self,
        command: str,
        cwd: Path | None = None,
        whole_input: bytes | None = None,
        on_errors: Callable[[bytes, int], None] | None = None,
    ) -> None:
        self.command, self._cwd, self._on_errors = command, cwd or Path(), on_errors
        pipe, size = subprocess.PIPE, _SMALL_PIPE_BYTES if on_errors else -1
        self._process = start(
            command, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, pipesize=size
        )
        self._output_bytes = 0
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
        if whole_input is not None:
            self.write(whole_input)
            self.end_input()

    def _feed(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:  # a child may stop reading whenever it likes
            while (data := self._input.get()) is not None:
                while data:
                    data = data[stdin.write(data) :]

    def _collect_output(self, stdout: IO[bytes]) -> None:
        with stdout:
            while data := stdout.read(_CHUNK_BYTES):
                with self._errors_lock:
                    if self._on_errors:
                        self._read_waiting_errors()
                    self._output_bytes += len(data)
                self._output.put(data)
        self._output.put(None)

    def _collect_errors(self, stderr: IO[bytes]) -> None:
        is_open = True
        while is_open:
            # Where a pipe can be waited for, it is read under the lock, and so in order with the output.
            early = stderr.read(_CHUNK_BYTES) if sys.platform == "win32" else None
            if early is None:
                select.select([stderr], [], [])
            with self._errors_lock:
                is_open = self._read_waiting_errors() if early is None else self._keep_errors(early)
                if not is_open:
                    stderr.close()

    def _read_waiting_errors(self) -> bool:
        """False at their end."""
        stderr = self._process.stderr
        if sys.platform == "win32" or not stderr or stderr.closed:
            return False
        return not select.select([stderr], [], [], 0)[0] or self._keep_errors(stderr.read(_CHUNK_BYTES))

    def _keep_errors(self, data: bytes) -> bool:
        self._errors = (self._errors + data)[-_KEPT_ERROR_BYTES:]
        if self._on_errors:
            self._on_errors(data, self._output_bytes)
        return bool(data)

    def write(self, data: bytes) -> None:
        self._input.put(data)

    @property
    def writes_waiting(self) -> int:
        return self._input.qsize()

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
        if (status := wait(self._process, timeout_s)) is not None:
            self._threads[2].join(1)
        return status

    def require_success(self, timeout_s: float) -> None:
        """Raises ChildFailed unless it exits with status 0 in time."""
        if (status := self.wait(timeout_s)) != 0:
            what = "did not finish" if status is None else exits.describe_exit(status)
            raise ChildFailed(what, self.take_errors())

    def answer(
        self, timeout_s: float, *, one_line: bool = False, meanwhile: Callable[[], None] = lambda: None
    ) -> bytes:
        """All that it prints before it exits with status 0, or only its next line. Raises ChildFailed."""
        reply, deadline = b"", time.monotonic() + timeout_s
        while (data := self.read(_WAKE_S)) is not None or (status := self.wait(_WAKE_S)) is None:
            reply += data or b""
            meanwhile()
            if one_line and reply.endswith(b"\n"):
                return reply
            if len(reply) > _MAX_ANSWER_BYTES:
                raise ChildFailed("flooded its output")
            if time.monotonic() > deadline:
                raise ChildFailed(f"gave no answer in {timeout_s:g} s (its timeout_s)")
        if status or one_line:
            raise ChildFailed(exits.describe_exit(status), self.take_errors())
        return reply

    def never_started(self, status: int | None) -> bool:
        """Whether that exit status is the shell's or the system's, and not the program's."""
        if sys.platform == "win32" and status == 1:  # cmd.exe's for a program that it cannot find, too
            return shell.cmd_cannot_find(self.command, self._cwd)
        return exits.never_started(status)

    def close(self) -> None:
        self.end_input()
        end(self._process)
        while self.read(0.2):  # frees the reader if the queue was full
            pass
