"""The rig's one audio format, 16 kHz mono 16-bit, and conversions to and from it."""

import hashlib
import io
import struct
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from rig.errors import RigError
from rig.files import refuse_git_leftovers, write_atomically

RATE_HZ = 16_000
FULL_SCALE = 32_768
_WAV_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")

Samples = NDArray[np.int16]
Wave = NDArray[np.float64]  # full scale is 1.0


def to_wave(samples: Samples) -> Wave:
    return np.multiply(samples, 1 / FULL_SCALE, dtype=np.float64)  # exact, since that is a power of two


def to_samples(wave: Wave) -> Samples:
    steps = np.rint(wave * FULL_SCALE)
    return np.clip(steps, -FULL_SCALE, FULL_SCALE - 1, out=steps).astype(np.int16)


def gain(db: float) -> float:
    return float(10 ** (db / 20))


def level_dbfs(wave: Wave) -> float:
    """RMS level; digital silence reads -200."""
    return float(10 * np.log10(max(float(np.mean(wave**2)) if len(wave) else 0.0, 1e-20)))


def sample_hash(samples: Samples) -> str:
    """SHA-256 of the decoded samples, so that a rewritten header changes nothing."""
    return hashlib.sha256(np.ascontiguousarray(samples, "<i2").data).hexdigest()


def _wav_header(length: int) -> bytes:
    """The plain one of 44 bytes, for that many samples."""
    size, pcm_mono = 2 * length, (1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16)
    return _WAV_HEADER.pack(b"RIFF", _WAV_HEADER.size - 8 + size, b"WAVEfmt ", 16, *pcm_mono, b"data", size)


def read_wav(path: Path) -> Samples:
    """Read a WAV that is already in the rig's format."""
    try:
        content = path.read_bytes()
        length = max(len(content) - _WAV_HEADER.size, 0) // 2
        if content.startswith(_wav_header(length)):  # as the rig writes them, thousands of times in a run
            return np.frombuffer(content, "<i2", length, _WAV_HEADER.size).astype(np.int16)
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            if (file.samplerate, file.channels, file.subtype) != (RATE_HZ, 1, "PCM_16"):
                found = f"{file.samplerate} Hz, {file.channels} channel(s), {file.subtype}"
                raise RigError(f"{path} is {found}, not 16 kHz mono 16-bit.")
            samples: Samples = file.read(dtype="int16")
    except FileNotFoundError:
        raise RigError(f"{path} is missing.") from None
    except soundfile.LibsndfileError as error:
        refuse_git_leftovers(path, content[:200])
        raise RigError(f"{path} is not a readable WAV: {error.error_string}") from None
    return samples


def wav_bytes(samples: Samples) -> bytes:
    return _wav_header(len(samples)) + samples.astype("<i2", casting="safe", copy=False).tobytes()


def write_wav(path: Path, samples: Samples, *, durable: bool = True) -> None:
    write_atomically(path, wav_bytes(samples), durable=durable)
