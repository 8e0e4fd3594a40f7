"""PCM with no header: its formats, and telling when one is read as another."""

from pathlib import Path

import numpy as np
import soundfile

from rig.errors import RigError

# By FFmpeg's names: bytes in a sample, libsndfile's subtype and byte order, and what to call it.
FORMATS = {
    "s16le": (2, "PCM_16", "LITTLE", "16-bit"),
    "s16be": (2, "PCM_16", "BIG", "big-endian 16-bit"),
    "s24le": (3, "PCM_24", "LITTLE", "24-bit"),
    "s32le": (4, "PCM_32", "LITTLE", "32-bit"),
    "f32le": (4, "FLOAT", "LITTLE", "32-bit float"),
}
USUAL_FORMAT = "s16le"
_STRETCHES, _STRETCH_FRAMES = 50, 4_000  # that are looked at, evenly spread
_LIKE_HISS, _FAR_SMOOTHER = 0.8, 3  # white noise has a roughness of 2, and speech well under 1
_LOUDEST_FLOAT = 100


def open_raw(path: Path, name: str, rate_hz: int, channels: int) -> soundfile.SoundFile:
    _, subtype, endian, _ = FORMATS[name]
    return soundfile.SoundFile(
        path, samplerate=rate_hz, channels=channels, format="RAW", subtype=subtype, endian=endian
    )


def _roughness(path: Path, name: str, channels: int) -> float:
    """How little a sample of the roughest channel is like the one before. Misread bytes are like hiss."""
    with open_raw(path, name, 16_000, channels) as file:
        stretches = [np.zeros((0, channels))]
        for start in range(0, file.frames, max(file.frames // _STRETCHES, _STRETCH_FRAMES)):
            file.seek(start)
            stretches.append(file.read(_STRETCH_FRAMES, always_2d=True))
    block = np.concatenate(stretches)
    if len(block) < 2 or not np.all(np.abs(block) < _LOUDEST_FLOAT):
        return np.inf
    return max((float(np.diff(each).var() / each.var()) for each in block.T if each.var()), default=np.inf)


def refuse_other_formats(path: Path, channels: int | None) -> None:
    """For a file whose format nobody has stated."""
    if not _LIKE_HISS < (usual := _roughness(path, USUAL_FORMAT, channels or 1)) < np.inf:
        return
    others = ((_roughness(path, name, channels or 1), name) for name in FORMATS)
    if not (found := sorted(each for each in others if each[0] < usual / _FAR_SMOOTHER)):
        return
    # Floats read as integers are smooth too, but integers read as floats are out of all range.
    name = next((name for _, name in found if name == "f32le"), found[0][1])
    two = ", or like 2 interleaved channels" if name == "s32le" and channels is None else ""
    raise RigError(
        f"{path} looks like {FORMATS[name][3]} samples{two}",
        f"Give --raw-format {name}{two and ' or --raw-channels 2'}. "
        f"If it is plain 16-bit after all, give --raw-format {USUAL_FORMAT}.",
    )
