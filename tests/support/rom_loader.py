"""An ESP32-S3's ROM loader and flasher stub in software, for the real esptool, and images to give it."""

import contextlib
import functools
import hashlib
import operator
import os
import select
import socket
import struct
import threading
import zlib

ESP32_S3 = 9
APP_OFFSET = 0x10000

FLASH_BEGIN, FLASH_DATA, MEM_END, SYNC, READ_REG = 0x02, 0x03, 0x06, 0x08, 0x0A
DEFLATE_BEGIN, DEFLATE_DATA, MD5, SECURITY_INFO = 0x10, 0x11, 0x13, 0x14
REGISTERS = {0x60002058: 0x184020}  # the id of a 16 MB flash chip; the rest read as zero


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


def _slip(packet):
    return b"\xc0" + packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


class RomLoader:
    """Bytes in, bytes out. `corrupt_at` is a flash address whose lowest bit is written wrong."""

    def __init__(self, *, chip_id=ESP32_S3, corrupt_at=None):
        self.flash = bytearray(b"\xff" * 0x100000)
        self.written = False
        self._chip_id, self._corrupt_at = chip_id, corrupt_at
        self._pending, self._stub, self._address, self._inflate = b"", False, 0, None

    def feed(self, data):
        *packets, self._pending = (self._pending + data).split(b"\xc0")
        plain = (p.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb") for p in packets)
        return b"".join(self._answer(p[1], p[8:]) for p in plain if len(p) >= 8 and p[0] == 0)

    def _answer(self, op, data):
        if op == SYNC:
            self._stub = False  # esptool has just reset the chip
            return self._reply(op, value=0x20120707) * 8
        if op == SECURITY_INFO:
            return self._reply(op, struct.pack("<12xI4x", self._chip_id))
        if op == READ_REG:
            return self._reply(op, value=REGISTERS.get(int.from_bytes(data, "little"), 0))
        if op == MD5:
            address, size = struct.unpack_from("<II", data)
            digest = hashlib.md5(self.flash[address : address + size])
            return self._reply(op, digest.digest() if self._stub else digest.hexdigest().encode())
        if op == MEM_END:
            reply, self._stub = self._reply(op), True
            return reply + _slip(b"OHAI")
        if op in (FLASH_BEGIN, DEFLATE_BEGIN):
            self._address, self._inflate = struct.unpack_from("<12xI", data)[0], zlib.decompressobj()
        elif op in (FLASH_DATA, DEFLATE_DATA):
            self._write(self._inflate.decompress(data[16:]) if op == DEFLATE_DATA else data[16:])
        return self._reply(op)

    def _reply(self, op, payload=b"", value=0):
        payload += bytes(2 if self._stub else 4)
        return _slip(struct.pack("<BBHI", 1, op, len(payload), value) + payload)

    def _write(self, data):
        start, self._address = self._address, self._address + len(data)
        self.flash += b"\xff" * (self._address - len(self.flash))
        self.flash[start : self._address] = data
        if self._corrupt_at is not None and start <= self._corrupt_at < self._address:
            self.flash[self._corrupt_at] ^= 1
        self.written = True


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
