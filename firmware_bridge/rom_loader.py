"""An ESP32-S3's ROM loader and flasher stub in software, so that the real esptool can flash a stand-in."""

import hashlib
import struct
import zlib
from contextlib import suppress
from dataclasses import replace

from firmware_bridge import image
from firmware_bridge import protocol as wire
from firmware_bridge.serve import Served

_FLASH_BEGIN, _FLASH_DATA, _MEM_END, _SYNC, _READ_REG = 0x02, 0x03, 0x06, 0x08, 0x0A
_DEFLATE_BEGIN, _DEFLATE_DATA, _MD5, _SECURITY_INFO = 0x10, 0x11, 0x13, 0x14
_REGISTERS = {0x60002058: 0x184020}  # the id of a 16 MB flash chip. The rest read as zero
_FLASH_BYTES = 16 << 20
_END = b"\xc0"  # of a SLIP packet, and its start
_SYNC_PAYLOAD = b"\x07\x07\x12\x20" + b"\x55" * 32
_SYNC_PACKET = _END + struct.pack("<BBHI", 0, _SYNC, len(_SYNC_PAYLOAD), 0) + _SYNC_PAYLOAD + _END


def _slip(packet: bytes) -> bytes:
    return _END + packet.replace(b"\xdb", b"\xdb\xdd").replace(_END, b"\xdb\xdc") + _END


class RomLoader:
    """Bytes in, bytes out."""

    def __init__(self, chip_id: int = image.ESP32_S3) -> None:
        self.flash, self.written = bytearray(b"\xff" * _FLASH_BYTES), False
        self._chip_id, self._pending, self._stub = chip_id, b"", False
        self._address, self._inflate = 0, zlib.decompressobj()

    def feed(self, data: bytes) -> bytes:
        *packets, self._pending = (self._pending + data).split(_END)
        replies = []
        for packet in (each.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", b"\xdb") for each in packets):
            with suppress(struct.error, zlib.error):  # esptool times out on a damaged one, and says so
                if len(packet) >= 8 and packet[0] == 0:
                    replies.append(self._answer(packet[1], packet[8:]))
        return b"".join(replies)

    def _answer(self, command: int, data: bytes) -> bytes:
        if command == _SYNC:
            self._stub = False  # esptool has just reset the chip
            return self._reply(command, value=0x20120707) * 8
        if command == _SECURITY_INFO:
            return self._reply(command, struct.pack("<12xI4x", self._chip_id))
        if command == _READ_REG:
            return self._reply(command, value=_REGISTERS.get(int.from_bytes(data, "little"), 0))
        if command == _MD5:
            address, size = struct.unpack_from("<II", data)
            digest = hashlib.md5(self.flash[address : address + size], usedforsecurity=False)
            return self._reply(command, digest.digest() if self._stub else digest.hexdigest().encode())
        if command == _MEM_END:
            reply, self._stub = self._reply(command), True
            return reply + _slip(b"OHAI")
        if command in (_FLASH_BEGIN, _DEFLATE_BEGIN):
            self._address, self._inflate = struct.unpack_from("<12xI", data)[0], zlib.decompressobj()
        elif command in (_FLASH_DATA, _DEFLATE_DATA):
            block = data[16:] if command == _FLASH_DATA else self._inflate.decompress(data[16:], _FLASH_BYTES)
            self.write(self._address, block[: max(_FLASH_BYTES - self._address, 0)])
            self._address += len(block)
        return self._reply(command)

    def _reply(self, command: int, payload: bytes = b"", value: int = 0) -> bytes:
        payload += bytes(2 if self._stub else 4)  # the status, which is success
        return _slip(struct.pack("<BBHI", 1, command, len(payload), value) + payload)

    def write(self, address: int, data: bytes) -> None:
        self.flash[address : address + len(data)], self.written = data, True

    def identity(self) -> image.Identity | None:
        """Of the application that would boot."""
        with suppress(image.ImageError):
            if self.flash[0] == 0xFF:  # no bootloader was written
                return image.application_identity(bytes(self.flash[image.APP_OFFSET :]))
            return image.merged_identity(bytes(self.flash))
        return None


class Flashable:
    """A device that takes the flashed image's name. It runs none of the image, and says that it is virtual.

    A socket or a pty has no reset line. So esptool's first packet starts the loader, and whatever is not a
    packet starts the application again.
    """

    def __init__(self, device: Served) -> None:
        self._device, self._loader, self._parser = device, RomLoader(), wire.Parser()
        self._identity: image.Identity | None = None
        self._is_loading, self._ends, self._replies = False, 0, b""

    def receive(self, data: bytes) -> None:
        if _SYNC_PACKET in data:
            self._is_loading, self._ends, data = True, 0, data[data.index(_SYNC_PACKET) :]
        elif self._is_loading and self._ends % 2 == 0 and not data.startswith(_END):
            self._is_loading, self._identity = False, self._loader.identity()
        if self._is_loading:
            self._ends += data.count(_END)
            self._replies += self._loader.feed(data)
        else:
            self._device.receive(data)

    def transmit(self) -> bytes:
        sent, replies, self._replies = self._device.transmit(), self._replies, b""
        if self._is_loading:
            return replies
        return b"".join(map(self._as_flashed, self._parser.feed(sent))) if self._identity else sent

    def _as_flashed(self, event: wire.Event) -> bytes:
        if isinstance(event, wire.Hello) and (own := self._identity):
            elf_sha256, flags = bytes.fromhex(own.elf_sha256), event.flags | wire.Flags.VIRTUAL
            event = replace(
                event, project=own.project, version=own.version, elf_sha256=elf_sha256, flags=flags
            )
        if isinstance(event, wire.Text):
            return event.data
        if isinstance(event, wire.Damaged):
            return b"\0" + event.data + b"\0"
        return b"" if isinstance(event, wire.Foreign) else wire.encode(event)

    def close(self) -> None:
        self._device.close()
