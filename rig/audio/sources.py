"""Open any audio file as blocks of float64 frames, at its own rate and with all its channels."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
from numpy.typing import NDArray

from rig.errors import RigError

if TYPE_CHECKING:
    from av.container import InputContainer

Block = NDArray[np.float64]  # frames by channels; full scale is 1.0

BLOCK_FRAMES = 4096
RAW_SUFFIXES = (".raw", ".pcm", ".s16", ".s16le")
# A program that writes to a pipe cannot go back to fill in the size, so it claims about 2 or 4 GB.
STREAMING_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)
# Lossy decoders need the packets before a seek point to settle.
PRE_ROLL_S = 1.0
SHORTEST_GAP_S = 0.1  # timestamps that jump by less are only imprecise
_GAPS = (
    "The file holds no audio for some stretches, as when a phone leaves out pauses. They are silence here."
)


class DamagedAudio(Exception):
    """The decoder gave up part of the way through. The blocks before this are good."""


@dataclass(frozen=True)
class Source:
    encoding: str
    rate_hz: int
    channels: int
    claimed_s: float | None  # from the header, which may be an estimate or wrong
    blocks_from: Callable[[int], Iterator[Block]]
    warnings: Sequence[str] = ()  # reading may add to them


@contextmanager
def open_source(path: Path, raw_rate_hz: int | None, raw_channels: int) -> Iterator[Source]:
    with ExitStack() as stack:
        if raw_rate_hz is not None:
            yield _open_raw(path, raw_rate_hz, raw_channels, stack)
        elif path.suffix.lower() in RAW_SUFFIXES:
            raise RigError(f"{path} is raw PCM, which does not state its rate. Give it with --raw-rate.")
        else:
            yield _open_with_libsndfile(path, stack) or _open_with_ffmpeg(path, stack)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(36)


def _open_raw(path: Path, rate_hz: int, channels: int, stack: ExitStack) -> Source:
    if _first_bytes(path)[:4] in (b"RIFF", b"RIFX", b"RF64", b"FORM", b"fLaC", b"OggS"):
        raise RigError(f"{path} has a header, so it is not raw PCM. Leave out --raw-rate.")
    file = stack.enter_context(
        soundfile.SoundFile(
            path, samplerate=rate_hz, channels=channels, format="RAW", subtype="PCM_16", endian="LITTLE"
        )
    )
    odd = (f"The file ends in half a sample: it is truncated, or not {channels} channel(s) of 16-bit PCM.",)
    warnings = odd if path.stat().st_size % (2 * channels) else ()
    return Source(
        "raw s16le",
        rate_hz,
        channels,
        file.frames / rate_hz,
        partial(_sndfile_blocks, file, file.frames),
        warnings,
    )


def _open_with_libsndfile(path: Path, stack: ExitStack) -> Source | None:
    """None for what FFmpeg reads better."""
    start = _first_bytes(path)
    # libsndfile guesses an MP3's length and stops there, and its decoder complains on stderr.
    if start.startswith((b"ID3", b"\xff")):
        return None
    try:
        file = stack.enter_context(soundfile.SoundFile(path))
    except soundfile.LibsndfileError:
        return None
    # No frames: a WAV whose sizes were never filled in. Absurdly many: a stream of unknown length.
    if not 0 < file.frames < 2**48:
        return None
    # libsndfile decodes the byte that pads a GSM file as one more block. Its log has the true length.
    stated = re.search(r"^ *frames +: ([1-9]\d*)", file.extra_info, re.MULTILINE)
    frames = min(file.frames, int(stated[1])) if stated and file.subtype == "GSM610" else file.frames
    return Source(
        f"{file.format} {file.subtype}",
        file.samplerate,
        file.channels,
        frames / file.samplerate,
        partial(_sndfile_blocks, file, frames),
        tuple(_header_warnings(file.extra_info, start, path.stat().st_size)),
    )


def _header_warnings(log: str, start: bytes, file_bytes: int) -> Iterator[str]:
    """libsndfile mends a wrong size in silence, and says so only in its log."""
    if start.startswith(b"RF64") and start[12:16] == b"ds64":
        if (claimed := int.from_bytes(start[28:36], "little")) > file_bytes:
            yield f"The file is truncated: it is {file_bytes:,} bytes long and claims {claimed:,} of audio."
    elif sizes := re.search(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", log, re.MULTILINE):
        claimed, found = int(sizes[1]), int(sizes[2])
        if claimed > found + 1 and claimed not in STREAMING_SIZES:
            yield f"The file is truncated: it holds {found:,} of the {claimed:,} bytes of audio it claims."
    elif re.search(r"lacks an end-of-stream|ended unexpectedly", log):
        yield "The file is truncated: its stream has no end mark."
    if start.startswith(b"RIFF"):
        beyond = file_bytes - 8 - int.from_bytes(start[4:8], "little")
        if beyond > 4096:
            yield (
                f"{beyond:,} bytes lie beyond the size in the header and were not read. "
                "If the recorder was interrupted, the end of the recording is missing."
            )


def _sndfile_blocks(file: soundfile.SoundFile, frames: int, first_frame: int) -> Iterator[Block]:
    if first_frame >= frames:
        return
    try:
        if file.seekable():
            file.seek(first_frame)
        else:  # GSM, for one
            for done in range(0, first_frame, BLOCK_FRAMES):
                file.read(min(BLOCK_FRAMES, first_frame - done))
        left = frames - first_frame
        while len(block := file.read(min(BLOCK_FRAMES, left), dtype="float64", always_2d=True)):
            left -= len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise DamagedAudio(error.error_string) from None


def _open_with_ffmpeg(path: Path, stack: ExitStack) -> Source:
    import av

    remedy = "Export it as WAV or FLAC; if it is raw PCM, give its rate with --raw-rate."
    try:
        # The whitelist keeps a playlist from making FFmpeg fetch anything.
        container = av.open(
            str(path.resolve()), mode="r", options={"protocol_whitelist": "file"}, metadata_errors="replace"
        )
    except av.FFmpegError:
        raise RigError(f"{path} is not audio in a known format, or is damaged. {remedy}") from None
    stack.enter_context(container)
    codec = container.streams.audio[0].codec_context if container.streams.audio else None
    if codec is None or not codec.sample_rate or not codec.channels:
        raise RigError(f"{path} has no audio track that can be read. {remedy}")
    stream = container.streams.audio[0]
    claimed_s = container.duration / av.time_base if container.duration else None
    if stream.duration and stream.time_base:  # a video's own length may differ from its sound's
        claimed_s = float(stream.duration * stream.time_base)
    unfinished = ("The header gives no length, as when a recorder is interrupted. Check the ending.",)
    warnings = list(unfinished if _first_bytes(path).startswith(b"RIFF\0\0\0\0") else ())
    return Source(
        f"{container.format.name.split(',')[0].upper()} {codec.name}",
        codec.sample_rate,
        codec.channels,
        None if container.format.name == "amr" else claimed_s,  # a guess from its size, and silence is small
        partial(_ffmpeg_blocks, container, codec.sample_rate, warnings),
        warnings,
    )


def _decoded(container: "InputContainer", rate_hz: int) -> Iterator[tuple[int | None, Block]]:
    """Each block with the frame at which the file says that it starts. A pause may have no block."""
    import av

    stream = container.streams.audio[0]
    origin, tick_s = stream.start_time or 0, stream.time_base
    to_float64 = av.AudioResampler(format="dbl")  # packed: PyAV mishandles eight planes or more

    def place(ticks: int | None) -> int | None:
        return None if ticks is None or tick_s is None else round((ticks - origin) * tick_s * rate_hz)

    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            # A phone sends no audio in a pause, and FFmpeg cannot decode the frames that say so.
            if not (
                stream.codec_context.name.startswith("amr") and packet.pts is not None and packet.duration
            ):
                raise
            yield place(packet.pts + packet.duration), np.zeros((0, 1))
            continue
        for frame in frames:
            if frame.sample_rate != rate_hz:
                raise DamagedAudio(f"the rate changes to {frame.sample_rate} Hz")
            for converted in to_float64.resample(frame):
                block = np.asarray(converted.to_ndarray(), np.float64).reshape(converted.samples, -1)
                yield place(frame.pts), block


def _ffmpeg_blocks(
    container: "InputContainer", rate_hz: int, warnings: list[str], first_frame: int
) -> Iterator[Block]:
    import av

    stream = container.streams.audio[0]
    position: int | None = 0
    try:
        if stream.time_base and (seek_s := first_frame / rate_hz - PRE_ROLL_S) > 0:
            container.seek((stream.start_time or 0) + int(seek_s / stream.time_base), stream=stream)
            position = None
        for stated, block in _decoded(container, rate_hz):
            if (position := stated if position is None else position) is None:
                raise DamagedAudio("it has no timestamps to find the start by")
            if stated is not None and (not len(block) or stated - position > SHORTEST_GAP_S * rate_hz):
                for start in range(max(position, first_frame), stated, BLOCK_FRAMES):
                    warnings += [_GAPS] if _GAPS not in warnings else []
                    yield np.zeros((min(BLOCK_FRAMES, stated - start), block.shape[1]))
                position = max(position, stated)
            if len(block) and position + len(block) > first_frame:
                yield block[max(first_frame - position, 0) :]
            position += len(block)
    except (av.FFmpegError, ValueError) as error:  # ValueError: the channels change
        raise DamagedAudio(getattr(error, "strerror", None) or str(error)) from None
