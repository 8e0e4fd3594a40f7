"""Images for the real esptool, and the ROM loader on a port."""

import contextlib
import functools
import hashlib
import operator
import os
import select
import socket
import struct
import threading

from firmware_bridge import rom_loader

ESP32_S3 = 9
APP_OFFSET = 0x10000


def make_image(segment, chip_id=ESP32_S3):
    """A bootloader or application with one segment, a checksum and a digest."""
    segment += bytes(-len(segment) % 4)
    header = struct.pack("<BBBBIB3xHBHH4xB", 0xE9, 1, 2, 0x4F, 0x40375000, 0xEE, chip_id, 0, 0, 99, 1)
    image = header + struct.pack("<II", 0x3C000020, len(segment)) + segment
    image += bytes(15 - len(image) % 16) + bytes([functools.reduce(operator.xor, segment, 0xEF)])
    return image + hashlib.sha256(image).digest()


def make_app_image(project, version, elf_sha256, *, chip_id=ESP32_S3, text=b""):
    """`elf_sha256` is 32 bytes, or their hex."""
    digest = bytes.fromhex(elf_sha256) if isinstance(elf_sha256, str) else elf_sha256
    description = struct.pack("<I12x32s32s64x32s80x", 0xABCD5432, version.encode(), project.encode(), digest)
    return make_image(description + text + hashlib.shake_128(digest).digest(20_000 - len(text)), chip_id)


def flashed_identity(flash, offset=APP_OFFSET):
    """(project, version, elf_sha256 as bytes), as the application in `flash` would report them."""
    version, project, digest = struct.unpack_from("<32s32s64x32s", flash, offset + 0x30)
    return project.rstrip(b"\0").decode(), version.rstrip(b"\0").decode(), digest


class RomLoader(rom_loader.RomLoader):
    """`corrupt_at` is a flash address whose lowest bit is written wrong."""

    def __init__(self, *, chip_id=ESP32_S3, corrupt_at=None):
        super().__init__(chip_id)
        self._corrupt_at = corrupt_at

    def write(self, address, data):
        super().write(address, data)
        if self._corrupt_at is not None and address <= self._corrupt_at < address + len(data):
            self.flash[self._corrupt_at] ^= 1


@contextlib.contextmanager
def _serving(serve):
    """Run serve(readable) in a thread. readable(file) waits, and is false once the block has ended."""
    stop = threading.Event()

    def readable(file):
        while not stop.is_set():
            if select.select([file], [], [], 0.02)[0]:
                return True
        return False

    thread = threading.Thread(target=serve, args=(readable,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)


@contextlib.contextmanager
def loader_on_pty(loader):
    """Yields the port's name."""
    import tty  # which Windows lacks

    master, slave = os.openpty()
    tty.setraw(slave)

    def serve(readable):
        while readable(master):
            os.write(master, loader.feed(os.read(master, 65536)))

    try:
        with _serving(serve):
            yield os.ttyname(slave)
    finally:
        os.close(master)
        os.close(slave)


@contextlib.contextmanager
def loader_on_socket(loader, application=None):
    """Yields a socket:// URL on 127.0.0.1, which serves one connection at a time.

    Once a connection that wrote flash has closed, each later one goes to
    `application(connection, flash)`, and is closed when that returns.
    """

    def serve(readable):
        while readable(server):
            with server.accept()[0] as connection, contextlib.suppress(ConnectionError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if application and loader.written:
                    application(connection, bytes(loader.flash))
                    continue
                while readable(connection) and (data := connection.recv(65536)):
                    connection.sendall(loader.feed(data))

    with socket.create_server(("127.0.0.1", 0)) as server, _serving(serve):
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"
