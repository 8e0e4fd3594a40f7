"""Output into a file or a pipe, made to behave on Windows as it does elsewhere."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows says that the reader has stopped
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def _evened_out(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    # Python would take the code page of the system's language, which JSON cannot be in.
    encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
    raw = _Pipe(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)


def even_out_streams() -> None:
    """For the command only. A program that imports the rig keeps its own."""
    if sys.platform == "win32":
        sys.stdout, sys.stderr = _evened_out(sys.stdout), _evened_out(sys.stderr)
