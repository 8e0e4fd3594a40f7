"""Open any audio file as blocks of float64 frames, at its own rate and with all its channels."""

import io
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

from rig.audio import raw
from rig.audio.chained import chunks_of, has_several_ogg_tracks
from rig.errors import RigError
from rig.text import count

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

Block = NDArray[np.float64]  # frames by channels; full scale is 1.0

BLOCK_FRAMES = 4096
_UNKNOWN_FRAMES = 2**48
RAW_SUFFIXES = (".raw", ".pcm", ".s16", ".s16le", ".s32", ".f32")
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


@dataclass(frozen=True)
class Layout:
    """What a user says of a file that does not say it itself."""

    track: int | None = None  # from 1
    raw_rate_hz: int | None = None
    raw_channels: int | None = None
    raw_format: str | None = None


@contextmanager
def open_source(path: Path, layout: Layout) -> Iterator[Source]:
    with ExitStack() as stack:
        if layout.raw_rate_hz is not None:
            yield _open_raw(path, layout.raw_rate_hz, layout, stack)
        elif path.suffix.lower() in RAW_SUFFIXES:
            raise RigError(f"{path} is raw PCM, which does not state its rate. Give it with --raw-rate.")
        else:
            of_one_track = (
                _open_chunks(path) or _open_with_libsndfile(path, stack)
                if layout.track in (None, 1)
                else None
            )
            yield of_one_track or _open_with_ffmpeg(path, layout.track, stack)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(36)


def _open_raw(path: Path, rate_hz: int, layout: Layout, stack: ExitStack) -> Source:
    if _first_bytes(path)[:4] in (b"RIFF", b"RIFX", b"RF64", b"FORM", b"fLaC", b"OggS"):
        raise RigError(f"{path} has a header, so it is not raw PCM. Leave out --raw-rate.")
    if not layout.raw_format:
        raw.refuse_other_formats(path, layout.raw_channels)
    name, channels = layout.raw_format or raw.USUAL_FORMAT, layout.raw_channels or 1
    file, (size, *_, kind) = (
        stack.enter_context(raw.open_raw(path, name, rate_hz, channels)),
        raw.FORMATS[name],
    )
    odd = (f"The file ends in half a sample: it is truncated, or not {channels} channel(s) of {kind} PCM.",)
    warnings = odd if path.stat().st_size % (size * channels) else ()
    return Source(
        f"raw {name}",
        rate_hz,
        channels,
        file.frames / rate_hz,
        partial(_sndfile_blocks, file, file.frames),
        warnings,
    )


def _chunk(path: Path, first_byte: int, length: int) -> soundfile.SoundFile:
    with path.open("rb") as file:
        file.seek(first_byte)
        content = bytearray(file.read(length))
    if (
        content.startswith(b"RIFF")
        and (at := content.find(b"data") + 4) > 4
        and not any(content[at : at + 4])
    ):
        content[4:8] = content[at : at + 4] = b"\xff" * 4  # a stream knows no size
    return soundfile.SoundFile(io.BytesIO(content))


def _open_chunks(path: Path) -> Source | None:
    if not (chunks := chunks_of(path, _first_bytes(path))):
        return None
    kinds, lengths, warnings = set(), [], list[str]()
    try:
        for chunk in chunks:
            with _chunk(path, *chunk) as file:
                kinds.add(
                    (f"{len(chunks)} {file.format} {file.subtype} files", file.samplerate, file.channels)
                )
                lengths.append(file.frames)
                warnings += _header_warnings(file.extra_info, b"", chunk[1])
    except soundfile.LibsndfileError:
        kinds.clear()
    if len(kinds) != 1 or max(lengths) >= _UNKNOWN_FRAMES:
        raise RigError(
            f"{path} is several files end to end, which differ, are damaged or state no length. Split it."
        )

    def blocks_from(first_frame: int) -> Iterator[Block]:
        for chunk, frames in zip(chunks, lengths, strict=True):
            if first_frame < frames:
                with _chunk(path, *chunk) as file:
                    yield from _sndfile_blocks(file, frames, max(first_frame, 0))
            first_frame -= frames

    ((encoding, rate_hz, channels),) = kinds
    return Source(encoding, rate_hz, channels, sum(lengths) / rate_hz, blocks_from, warnings[:1])


def _open_with_libsndfile(path: Path, stack: ExitStack) -> Source | None:
    """None for what FFmpeg reads better."""
    start = _first_bytes(path)
    # libsndfile guesses an MP3's length and stops there, and its decoder complains on stderr.
    if start.startswith((b"ID3", b"\xff")) or has_several_ogg_tracks(path):
        return None
    try:
        file = stack.enter_context(soundfile.SoundFile(path))
    except soundfile.LibsndfileError:
        return None
    # No frames: a WAV whose sizes were never filled in. Absurdly many: a stream of unknown length.
    if not 0 < file.frames < _UNKNOWN_FRAMES:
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


def _open_with_ffmpeg(path: Path, track: int | None, stack: ExitStack) -> Source:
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
    tracks = container.streams.audio
    if tracks and not (1 <= track <= len(tracks) if track is not None else len(tracks) == 1):
        raise RigError(
            f"{path} has {count(len(tracks), 'audio track')}. Choose one with --track, counting from 1, "
            "or in a manifest's column track."
        )
    stream = tracks[(track or 1) - 1] if tracks else None
    if not stream or not (codec := stream.codec_context) or not codec.sample_rate or not codec.channels:
        raise RigError(f"{path} has no audio track that can be read. {remedy}")
    claimed_s = container.duration / av.time_base if container.duration else None
    if stream.duration and stream.time_base:  # a video's own length may differ from its sound's
        claimed_s = float(stream.duration * stream.time_base)
    unfinished = ("The header gives no length, as when a recorder is interrupted. Check the ending.",)
    warnings = list(unfinished if _first_bytes(path).startswith(b"RIFF\0\0\0\0") else ())
    return Source(
        f"{container.format.name.split(',')[0].upper()} {codec.name}" + f", track {track}" * bool(track),
        codec.sample_rate,
        codec.channels,
        None if container.format.name == "amr" else claimed_s,  # a guess from its size, and silence is small
        partial(_ffmpeg_blocks, container, stream, codec.sample_rate, warnings),
        warnings,
    )


def _decoded(
    container: "InputContainer", stream: "AudioStream", rate_hz: int
) -> Iterator[tuple[int | None, Block]]:
    """Each block with the frame at which the file says that it starts. A pause may have no block."""
    import av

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
    container: "InputContainer", stream: "AudioStream", rate_hz: int, warnings: list[str], first_frame: int
) -> Iterator[Block]:
    import av

    position: int | None = 0
    try:
        if stream.time_base and (seek_s := first_frame / rate_hz - PRE_ROLL_S) > 0:
            container.seek((stream.start_time or 0) + int(seek_s / stream.time_base), stream=stream)
            position = None
        for stated, block in _decoded(container, stream, rate_hz):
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
