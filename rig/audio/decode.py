"""Turn whatever a recorder or a phone wrote into the rig's format, and say what was done."""

import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soxr

from rig.audio import raw
from rig.audio.samples import RATE_HZ, Samples, Wave, level_dbfs, to_samples
from rig.audio.sources import Block, DamagedAudio, Layout, Source, open_source
from rig.errors import RigError
from rig.files import refuse_git_leftovers

RAW_RATES_HZ = range(4_000, 384_001)
MAX_RAW_CHANNELS = 16
CLIPPED_ABOVE = 0.98  # mu-law, A-law and 8-bit PCM all top out just above this
CLIPPED_SHARE = 0.0005
SILENT_BELOW_DBFS = -60  # of the peak
CANCELLED_DB = 10  # unrelated channels lose nothing by this measure
LENGTH_SLACK_S = 0.25  # lossy formats count their padding in the length they claim
_HAS_NO_FULL_SCALE = re.compile(r"FLOAT|DOUBLE|f32|f64")


class TooLong(RigError):
    """More is selected than may be held at once."""


@dataclass(frozen=True)
class Recording:
    samples: Samples
    original_sha256: str
    steps: tuple[str, ...]
    warnings: tuple[str, ...]
    file: Path | None = None


@dataclass
class _Selection:
    """The chosen stretch at the file's own rate. Mixed block by block, so channels cost no memory."""

    pieces: list[Wave] = field(default_factory=list)
    frames: int = 0
    high: list[Wave] = field(default_factory=list)  # the peak of each frame that may be clipped
    unmixed_energy: float = 0  # what the mix would hold if the channels were unrelated
    damage: str | None = None

    def add(self, block: Block) -> None:
        self.pieces.append(block.mean(axis=1))
        self.high.append((peaks := np.abs(block).max(axis=1))[peaks > CLIPPED_ABOVE])
        self.unmixed_energy += float(np.sum(block**2)) / block.shape[1] ** 2


def seconds_of(name: str, text: str) -> float:
    parts = text.strip().removesuffix("s").replace(",", ".").split(":")
    try:
        return sum(float(part) * unit for part, unit in zip(parts, (3600, 60, 1)[-len(parts) :], strict=True))
    except ValueError:
        raise RigError(
            f'{name} is "{text}". Write seconds, such as 75.5, or a time, such as 1:02:03.5.'
        ) from None


def read_recording(
    path: Path,
    *,
    channel: int | None = None,
    start_s: float = 0,
    end_s: float | None = None,
    raw_rate_hz: int | None = None,
    raw_channels: int | None = None,
    raw_format: str | None = None,
    track: int | None = None,
    max_s: float = 120,
) -> Recording:
    """Read `start_s` to `end_s` of an audio file as 16 kHz mono, decoding only that part.

    `channel` counts from 1, and None mixes them all. `raw_rate_hz` says that the file is headerless.
    A file that is already 16 kHz mono 16-bit comes through bit for bit.
    """
    with _opened(path, Layout(track, raw_rate_hz, raw_channels, raw_format), start_s, end_s) as source:
        selection = _Selection()
        for block in _blocks(path, source, channel, start_s, end_s, selection):
            selection.add(block)
            # Counted, not taken from the header, which may lie in either direction.
            if selection.frames > max_s * source.rate_hz:
                raise TooLong(
                    f"More than {max_s:g} s of {path} is selected{_about(source)}. "
                    "Choose the part that matters with --start and --end."
                )
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    wave = np.concatenate(selection.pieces)
    stop_s = start_s + selection.frames / source.rate_hz
    warnings = (
        *source.warnings,
        *_length_warnings(source, selection, stop_s, end_s),
        *_signal_warnings(source, selection, wave),
        *(_channel_warnings(wave) if raw_rate_hz and raw_channels is None else ()),
    )
    steps = [f"decoded {source.encoding}, {source.rate_hz} Hz, {source.channels} channel(s)"]
    if start_s or end_s is not None:
        steps.append(f"cut {start_s:.3f} s to {stop_s:.3f} s")
    if source.channels > 1:
        steps.append(f"took channel {channel}" if channel else f"mixed {source.channels} channels")
    if source.rate_hz != RATE_HZ:
        wave = soxr.resample(wave, source.rate_hz, RATE_HZ, quality="VHQ")
        steps.append(f"resampled to {RATE_HZ} Hz (soxr VHQ, float64)")
    if not len(wave):
        raise RigError(f"The audio chosen from {path} is shorter than one sample. Choose more of it.")
    # Float files and the resampler can both pass full scale. Clipping here would add a fault of our own.
    if (peak := float(np.max(np.abs(wave)))) > 1:
        wave = wave / peak
        steps.append(f"lowered by {20 * math.log10(peak):.2f} dB to fit 16 bits")
    return Recording(to_samples(wave), sha256, tuple(steps), warnings, path)


@contextmanager
def stream_recording(
    path: Path, layout: Layout, channel: int | None, start_s: float, end_s: float | None, warnings: list[str]
) -> Iterator[tuple[float, Iterator[Wave]]]:
    """For any length: about how many seconds there are, and the audio at 16 kHz, a little at a time."""

    def waves(source: Source) -> Iterator[Wave]:
        resampler, read = soxr.ResampleStream(source.rate_hz, RATE_HZ, 1, "float64"), _Selection()
        for block in _blocks(path, source, channel, start_s, end_s, read):
            yield resampler.resample_chunk(block.mean(axis=1))
        stop_s = start_s + read.frames / source.rate_hz
        warnings.extend((*source.warnings, *_length_warnings(source, read, stop_s, end_s)))

    with _opened(path, layout, start_s, end_s) as source:
        yield (end_s or source.claimed_s or start_s) - start_s, waves(source)


@contextmanager
def _opened(path: Path, layout: Layout, start_s: float, end_s: float | None) -> Iterator[Source]:
    _check_request(start_s, end_s, layout)
    try:
        _check_file(path)
        with open_source(path, layout) as source:
            yield source
    except FileNotFoundError:
        raise RigError(f"{path} is missing. Check the path.") from None
    except OSError as error:
        raise RigError(f"{path} cannot be read: {error.strerror}. Check the path and permissions.") from None


def _check_request(start_s: float, end_s: float | None, layout: Layout) -> None:
    raw_rate_hz, raw_channels = layout.raw_rate_hz, layout.raw_channels
    if layout.raw_format is not None and (raw_rate_hz is None or layout.raw_format not in raw.FORMATS):
        raise RigError(f"--raw-format goes with --raw-rate, and is one of {', '.join(raw.FORMATS)}.")
    if not 0 <= start_s < 1e9:
        raise RigError(f"--start is {start_s:g}. Give the seconds from the beginning, 0 or more.")
    if end_s is not None and not start_s < end_s < 1e9:
        raise RigError(f"--end is {end_s:g}. Give a time in seconds after --start ({start_s:g}).")
    if raw_rate_hz is not None and raw_rate_hz not in RAW_RATES_HZ:
        raise RigError(f"--raw-rate is {raw_rate_hz}. Give it in Hz, from 4000 to 384000, such as 16000.")
    if raw_channels is not None and (raw_rate_hz is None or not 1 <= raw_channels <= MAX_RAW_CHANNELS):
        raise RigError(f"--raw-channels goes with --raw-rate, and is from 1 to {MAX_RAW_CHANNELS}.")


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise RigError(f"{path} is a directory, pipe or device. Name one audio file.")
    if not size:
        raise RigError(f"{path} is empty (0 bytes). Copy it from the recorder again.")
    with path.open("rb") as file:
        refuse_git_leftovers(path, file.read(200))


def _about(source: Source) -> str:
    return f" (it is about {source.claimed_s:.1f} s long)" if source.claimed_s else ""


def _blocks(
    path: Path,
    source: Source,
    channel: int | None,
    start_s: float,
    end_s: float | None,
    selection: _Selection,
) -> Iterator[Block]:
    """It notes their frames, and any damage, in `selection`."""
    if channel is not None and not 1 <= channel <= source.channels:
        raise RigError(
            f"{path} has {source.channels} channel(s), so there is no channel {channel}. "
            "Count --channel from 1, or leave it out to mix them."
        )
    first = round(start_s * source.rate_hz)
    wanted = None if end_s is None else round(end_s * source.rate_hz) - first
    try:
        for block in source.blocks_from(first):
            block = block[: None if wanted is None else wanted - selection.frames]
            block = block if channel is None else block[:, channel - 1 : channel]
            if not np.all(np.abs(block) < 1e12):  # also false for NaN
                raise RigError(
                    f"{path} holds samples that are NaN or infinite, so it is damaged. "
                    "Export it again, or choose a good part with --start and --end."
                )
            selection.frames += len(block)
            yield block
            if selection.frames == wanted:
                break
    except DamagedAudio as error:
        selection.damage = str(error).rstrip(".")

    if selection.frames:
        return
    if wanted == 0:
        raise RigError(f"The audio chosen from {path} is shorter than one sample. Give a later --end.")
    if start_s:
        raise RigError(f"{path} has no audio at {start_s:g} s{_about(source)}. Give an earlier --start.")
    cause = f"cannot be decoded ({selection.damage})" if selection.damage else "holds no audio"
    raise RigError(f"{path} {cause}. Copy it from the recorder again.")


def _channel_warnings(wave: Wave) -> Iterator[str]:
    """In one channel of speech, a sample is most like its neighbour. In N, it is most like the Nth.

    A loud whistle does that too, so this is no refusal.
    """
    steps = [float(np.sum((wave[lag:] - wave[:-lag]) ** 2)) for lag in range(1, 9) if lag < len(wave)]
    if channels := next((lag for lag, step in enumerate(steps, 1) if step < steps[0] / 4), None):
        yield f"It looks like {channels} interleaved channels, and was read as one. Give --raw-channels."


def _length_warnings(
    source: Source, selection: _Selection, stop_s: float, end_s: float | None
) -> Iterator[str]:
    if selection.damage:
        yield f"The file is truncated or damaged: decoding stopped at {stop_s:.2f} s ({selection.damage})."
    elif end_s is None or stop_s < end_s - 0.001:
        if source.claimed_s and stop_s < source.claimed_s - LENGTH_SLACK_S:
            yield f"The file may be truncated: it claims {source.claimed_s:.2f} s and ends at {stop_s:.2f} s."
        elif end_s is not None:
            yield f"The recording ends at {stop_s:.2f} s, before --end ({end_s:g} s)."


def _signal_warnings(source: Source, selection: _Selection, wave: Wave) -> Iterator[str]:
    high = np.concatenate(selection.high)
    if _HAS_NO_FULL_SCALE.search(source.encoding):  # so only its own flat tops show that it was clipped
        high = high[(high == 1) | (high > CLIPPED_ABOVE * high.max(initial=1))]
    # A file normalised to full scale touches it for a sample or two without being clipped.
    if len(high) > max(3, CLIPPED_SHARE * selection.frames):
        share = len(high) / selection.frames
        yield f"The audio is clipped: {share:.2%} of its samples are at full scale."
    peak_dbfs = level_dbfs(np.max(np.abs(wave), keepdims=True))
    if float(np.sum(wave**2)) * 10 ** (CANCELLED_DB / 10) < selection.unmixed_energy:
        yield "The channels cancel when mixed, as if one were inverted. Choose one with --channel."
    elif peak_dbfs < SILENT_BELOW_DBFS:
        detail = f"its peak is {peak_dbfs:.0f} dBFS" if wave.any() else "every sample is zero"
        yield f"The audio is silent: {detail}."
