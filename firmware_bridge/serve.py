"""A device in software behind a socket, a pty or standard input and output."""

import os
import queue
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn, Protocol

_TICK_S = 0.005
_WAKE_S = 0.1  # on Windows, Ctrl-C takes effect only once a wait is over
_READ_BYTES = 65_536
_UNSENT_BYTES = 8 << 20


class Served(Protocol):
    def receive(self, data: bytes) -> None: ...

    def transmit(self) -> bytes: ...

    def close(self) -> None: ...


def _serve(
    device: Served,
    read_fd: int,
    write_fd: int,
    read: Callable[[int], bytes],
    write: Callable[[bytearray], int],
) -> None:
    """Until the other end closes. `write` must not block."""
    unsent = bytearray()
    with suppress(OSError):
        while True:
            readable, writable, _ = select.select([read_fd], [write_fd] if unsent else [], [], _TICK_S)
            if writable:
                with suppress(BlockingIOError):
                    del unsent[: write(unsent)]
            if readable:
                with suppress(BlockingIOError):
                    if not (data := read(_READ_BYTES)):
                        return
                    device.receive(data)
            data = device.transmit()
            if len(unsent) < _UNSENT_BYTES:  # with nobody reading, a board drops frames too
                unsent += data


def serve_connection(device: Served, connection: socket.socket) -> None:
    """Until the other end closes."""
    connection.setblocking(False)
    _serve(device, connection.fileno(), connection.fileno(), connection.recv, connection.send)


def serve_socket(device: Served, host: str, port: int, announce: Callable[[str], None]) -> NoReturn:
    """One host at a time. The device keeps running between them, as a board does."""
    with socket.create_server((host, port)) as server:
        announce(f"socket://{host}:{server.getsockname()[1]}")
        while True:
            if select.select([server], [], [], _WAKE_S)[0]:
                with server.accept()[0] as connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    serve_connection(device, connection)


def serve_standard_streams(device: Served) -> None:
    """Until its input ends. A thread reads that, since Windows can wait on sockets only."""
    arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while data := os.read(sys.stdin.fileno(), _READ_BYTES):
                arrived.put(data)
        arrived.put(b"")

    threading.Thread(target=read, daemon=True).start()
    with suppress(OSError):
        while True:
            with suppress(queue.Empty):
                if not (data := arrived.get(timeout=_TICK_S)):
                    return
                device.receive(data)
            unsent = device.transmit()
            while unsent:
                unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]


if sys.platform != "win32":

    def serve_stream(device: Served, read_fd: int, write_fd: int) -> None:
        """Until the other end closes."""
        os.set_blocking(write_fd, False)
        _serve(device, read_fd, write_fd, partial(os.read, read_fd), partial(os.write, write_fd))

    def serve_pty(device: Served, announce: Callable[[str], None]) -> None:
        import tty

        device_end, host_end = os.openpty()  # host_end stays open, so that hosts can come and go
        tty.setraw(host_end)
        announce(os.ttyname(host_end))
        serve_stream(device, device_end, device_end)
