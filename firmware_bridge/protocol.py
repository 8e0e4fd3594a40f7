"""The wire protocol, with no I/O: messages to bytes, and bytes to events. docs/protocol.md specifies it."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag
from typing import ClassVar, Self

from cobs import cobs

VERSION = 1
RATE_HZ = 16_000
MAX_FRAME_SAMPLES = 512
MAX_LABEL_BYTES = 32
MAX_CHANNELS = 8
MARKER = b"\xf5"  # never part of UTF-8, so console text cannot open a frame
MAX_SEGMENT_BYTES = 1_048  # the marker and the COBS form of the longest body, with a little room

_HEADER = struct.Struct("<BBH")  # version, type, stream
_AUDIO_HEADER = struct.Struct("<BBHI")  # and the first sample
_CRC_BYTES = 4
_FULL_AUDIO_BYTES = _AUDIO_HEADER.size + 2 * MAX_FRAME_SAMPLES + _CRC_BYTES
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes followed by their own
_OPENING = b"\0" + MARKER


class Source(IntEnum):
    MICROPHONE = 0
    INJECT = 1
    ECHO = 2  # injected samples come straight back, past the DSP
    RAW = 3  # chosen input channels, as the firmware read them and before its DSP


class State(IntEnum):
    IDLE = 0
    RUNNING = 1
    DONE = 2  # every AudioOut of the stream has been sent
    BROKEN = 3  # injected audio had a gap, or exceeded its credit
    REFUSED = 4  # the device has no such source


class Flags(IntFlag):
    VIRTUAL = 1
    MICROPHONE = 2
    RESET = 4  # its DSP can be put as it is at boot
    REPORTS = 8  # it passes on the firmware's events and frame times


def is_layout(channels: str) -> bool:
    """Whether it has a letter for each input channel: M a microphone, R the echo reference, N unused.

    >>> is_layout("MRMN"), is_layout("MRR"), is_layout("R")
    (True, False, False)
    """
    letters = re.fullmatch(f"[MRN]{{1,{MAX_CHANNELS}}}", channels)
    return bool(letters) and "M" in channels and channels.count("R") <= 1


def c_string(field: bytes) -> str:
    return field.split(b"\0")[0].decode(errors="replace")


@dataclass(frozen=True)
class Message:
    """`stream` travels in the header; the other fields are the payload, packed in order by LAYOUT."""

    TYPE: ClassVar[int]
    LAYOUT: ClassVar[str]
    stream: int

    def payload(self) -> bytes:
        _, *values = vars(self).values()
        return struct.pack(self.LAYOUT, *(v.encode() if isinstance(v, str) else v for v in values))

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        # Bytes past the known fields are ignored, so that a later revision can append some.
        values = zip(fields(cls)[1:], struct.unpack_from(cls.LAYOUT, payload), strict=True)
        return cls(stream, *(c_string(value) if field.type is str else value for field, value in values))


@dataclass(frozen=True)
class _Audio(Message):
    first_sample: int
    pcm: bytes

    def payload(self) -> bytes:
        return struct.pack("<I", self.first_sample) + self.pcm

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        pcm = payload[4:]
        if not 0 < len(pcm) <= 2 * MAX_FRAME_SAMPLES or len(pcm) % 2:
            raise struct.error("not 1 to 512 whole samples")
        return cls(stream, int.from_bytes(payload[:4], "little"), pcm)


@dataclass(frozen=True)
class HelloRequest(Message):
    TYPE, LAYOUT = 0x01, "<I"
    token: int


@dataclass(frozen=True)
class Start(Message):
    TYPE, LAYOUT = 0x02, "<BBB"
    source: int
    reset: bool = False  # of the DSP, before the stream's first sample
    reports: bool = False  # events and frame times
    interleaved: bool = False  # injected audio has every M and R channel, and is not mono
    raw_channels: int = 0  # a bit for each channel that a RAW stream is to carry

    def payload(self) -> bytes:
        flags = self.reset | self.reports << 1 | self.interleaved << 2
        whole = struct.pack(self.LAYOUT, self.source, flags, self.raw_channels)
        return whole[:1] + whole[1:].rstrip(b"\0")

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        source, flags, raw_channels = struct.unpack_from(cls.LAYOUT, payload + bytes(2))
        return cls(stream, source, bool(flags & 1), bool(flags & 2), bool(flags & 4), raw_channels)


@dataclass(frozen=True)
class AudioIn(_Audio):
    TYPE = 0x03


@dataclass(frozen=True)
class End(Message):
    """No more injected audio follows."""

    TYPE, LAYOUT = 0x04, "<I"
    total_samples: int


@dataclass(frozen=True)
class Stop(Message):
    TYPE, LAYOUT = 0x05, "<"


@dataclass(frozen=True)
class Poll(Message):
    TYPE, LAYOUT = 0x06, "<I"
    token: int


@dataclass(frozen=True)
class Hello(Message):
    TYPE, LAYOUT = 0x81, f"<IIIIBBhB32s32s32s32s{MAX_CHANNELS}s"
    token: int
    boot_id: int
    rate_hz: int
    window_samples: int
    flags: int
    reset_reason: int  # esp_reset_reason_t
    mic_gain_centi_db: int
    mic_mask: int
    elf_sha256: bytes
    project: str
    version: str
    board: str
    channels: str = ""  # their layout. Empty from firmware that declares none, which is mono

    def payload(self) -> bytes:
        return super().payload()[: None if self.channels else -MAX_CHANNELS]

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        return super().parse(stream, payload + bytes(MAX_CHANNELS))

    @property
    def injected_channels(self) -> str:
        """The roles of the channels that an interleaved stream carries, in order."""
        return self.channels.replace("N", "") or "M"


@dataclass(frozen=True)
class Status(Message):
    """Counters run from the stream's Start. `token` answers a Poll, and is 0 otherwise."""

    TYPE, LAYOUT = 0x82, "<IIB7I"
    token: int
    boot_id: int
    state: int
    received: int  # injected samples accepted
    consumed: int  # samples handed to the DSP; the host may send up to this plus the window
    produced: int  # samples taken from the DSP, whether or not their frame could be written
    bad_frames: int
    overruns: int
    free_heap_bytes: int
    reports: int = 0  # DeviceEvent and FrameTimes messages, whether or not they could be written

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        return super().parse(stream, payload + bytes(4))  # older firmware ends before `reports`


@dataclass(frozen=True)
class AudioOut(_Audio):
    TYPE = 0x83


@dataclass(frozen=True)
class DeviceEvent(Message):
    """A decision of the firmware's. `position` is `consumed` in an injected stream, and else `produced`."""

    TYPE, LAYOUT = 0x84, f"<I{MAX_LABEL_BYTES}s"
    position: int
    label: str


@dataclass(frozen=True)
class FrameTimes(Message):
    TYPE, LAYOUT = 0x85, "<IH"
    frames: tuple[tuple[int, int], ...]  # the microseconds that each took, and its samples

    def payload(self) -> bytes:
        return b"".join(struct.pack(self.LAYOUT, *frame) for frame in self.frames)

    @classmethod
    def parse(cls, stream: int, payload: bytes) -> Self:
        frames = tuple(struct.iter_unpack(cls.LAYOUT, payload))
        if not frames or not all(samples for _, samples in frames):
            raise struct.error("a frame with no samples")
        return cls(stream, frames)


@dataclass(frozen=True)
class Text:
    """Console output from between frames."""

    data: bytes


@dataclass(frozen=True)
class Damaged:
    """Something that opened as a frame and was not one. A panic's text may be inside it."""

    data: bytes


@dataclass(frozen=True)
class Foreign:
    """A sound frame of another protocol version, or of a type that this version lacks."""

    version: int
    type: int


Event = Message | Text | Damaged | Foreign

_KINDS: tuple[type[Message], ...] = (
    HelloRequest, Start, AudioIn, End, Stop, Poll, Hello, Status, AudioOut, DeviceEvent, FrameTimes,
)  # fmt: skip
_BY_TYPE = {kind.TYPE: kind for kind in _KINDS}


def _frame(body: bytes) -> bytes:
    stuffed: bytes = cobs.encode(body + zlib.crc32(body).to_bytes(_CRC_BYTES, "little"))
    return _OPENING + stuffed + b"\0"


def encode(message: Message, version: int = VERSION) -> bytes:
    return _frame(_HEADER.pack(version, message.TYPE, message.stream) + message.payload())


def encode_audio(kind: type[AudioIn | AudioOut], stream: int, first_sample: int, pcm: bytes) -> bytes:
    """As many frames as `pcm` needs, with no message made for each: an hour of audio has 100,000."""
    frames, size = [], 2 * MAX_FRAME_SAMPLES
    for at in range(0, len(pcm), size):
        header = _AUDIO_HEADER.pack(VERSION, kind.TYPE, stream, first_sample + at // 2)
        frames.append(_frame(header + pcm[at : at + size]))
    return b"".join(frames)


def _checked(segment: bytes) -> bytes | None:
    """The body and its CRC, if the segment is a sound frame."""
    if len(segment) > MAX_SEGMENT_BYTES:
        return None
    try:
        framed: bytes = cobs.decode(segment[1:])
    except cobs.DecodeError:
        return None
    return framed if len(framed) >= _HEADER.size + _CRC_BYTES and zlib.crc32(framed) == _CRC_RESIDUE else None


def _event(segment: bytes, framed: bytes | None) -> Event:
    if framed is None:
        return Damaged(segment)
    version, kind, stream = _HEADER.unpack_from(framed)
    if version != VERSION or kind not in _BY_TYPE:
        return Foreign(version, kind)
    try:
        return _BY_TYPE[kind].parse(stream, framed[_HEADER.size : -_CRC_BYTES])
    except struct.error:
        return Damaged(segment)


def _following(audio: _Audio, frames: list[bytes | None]) -> list[bytes]:
    """The PCM of as many of `frames` as are full, and carry on from `audio` with no gap."""
    pcm, position = [], audio.first_sample + len(audio.pcm) // 2
    for framed in frames:
        if not framed or len(framed) != _FULL_AUDIO_BYTES:
            break
        if _AUDIO_HEADER.unpack_from(framed) != (VERSION, audio.TYPE, audio.stream, position):
            break
        pcm.append(framed[_AUDIO_HEADER.size : -_CRC_BYTES])
        position += MAX_FRAME_SAMPLES
    return pcm


class Parser:
    """Bytes in, events out, holding at most one frame. Any zero byte resynchronises it.

    Full audio frames that follow on from one another in one `feed` may come out as one message, of up to
    `joined_samples`. That saves most of the time that a long stream takes.
    """

    def __init__(self, joined_samples: int = MAX_FRAME_SAMPLES) -> None:
        self._joined_frames = max(joined_samples // MAX_FRAME_SAMPLES, 1)
        self._frame = b""
        self._after_zero = False

    def feed(self, data: bytes) -> list[Event]:
        events: list[Event] = []
        first, *rest = data.split(b"\0")
        self._take(first, events)
        if rest:
            if self._frame:
                events.append(_event(self._frame, _checked(self._frame)))
            events += self._whole([piece for piece in rest[:-1] if piece])
            self._frame, self._after_zero = b"", True
            self._take(rest[-1], events)
        return events

    def _whole(self, pieces: list[bytes]) -> Iterator[Event]:
        """Pieces that had a zero on both sides."""
        frames = [_checked(piece) if piece.startswith(MARKER) else None for piece in pieces]
        at = 0
        while at < len(pieces):
            piece, framed = pieces[at], frames[at]
            event = _event(piece, framed) if piece.startswith(MARKER) else Text(piece)
            at += 1
            if isinstance(event, _Audio):
                more = _following(event, frames[at : at + self._joined_frames - 1])
                event = type(event)(event.stream, event.first_sample, b"".join([event.pcm, *more]))
                at += len(more)
            yield event

    def _take(self, piece: bytes, events: list[Event]) -> None:
        """Bytes with no zero in them, at either end of what was read."""
        if not piece:
            return
        if self._frame or (self._after_zero and piece.startswith(MARKER)):
            self._frame += piece
            if len(self._frame) > MAX_SEGMENT_BYTES:
                events += self.abandon()
        else:
            events.append(Text(piece))
        self._after_zero = False

    def abandon(self) -> list[Event]:
        """Give up on a frame that was opened and never closed."""
        frame, self._frame = self._frame, b""
        return [Damaged(frame)] if frame else []
