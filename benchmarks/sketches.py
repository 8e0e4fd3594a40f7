"""How far a recording's sketch is from its own edited copies, and from other recordings.

    python -m benchmarks.sketches DATA [--half first|second]

DATA is the folder of public recordings that docs/development.md lists. The limit was set on the first half.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from rig.audio.decode import read_recording
from rig.audio.effects import active_level_dbfs, telephone
from rig.audio.samples import RATE_HZ, Samples, gain, to_samples, to_wave
from rig.privacy.sketches import DIFFERING_BITS, distance, moments, sketch


def _encoded(samples: Samples, codec: str, suffix: str, bits_per_s: int) -> Samples:
    with tempfile.TemporaryDirectory() as folder:
        with av.open(str(file := Path(folder, f"copy.{suffix}")), "w") as container:
            stream = container.add_stream(codec, rate=RATE_HZ, layout="mono", bit_rate=bits_per_s)
            assert isinstance(stream, av.AudioStream)
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate = RATE_HZ
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return read_recording(file).samples


def _resampled(samples: Samples) -> Samples:
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(
            file := Path(folder, "copy.wav"), soxr.resample(to_wave(samples), RATE_HZ, 44_100), 44_100
        )
        return read_recording(file, start_s=0.1237).samples


def _noisy(samples: Samples, snr_db: float) -> Samples:
    wave = to_wave(samples)
    return to_samples(
        wave + np.random.default_rng(0).normal(0, gain(active_level_dbfs(wave) - snr_db), len(wave))
    )


COPIES: dict[str, Callable[[Samples], Samples]] = {
    "cut 0.1 s earlier": lambda samples: np.pad(samples, (1_600, 0))[:-1_600],
    "its middle half": lambda samples: samples[len(samples) // 4 : -len(samples) // 4],
    "20 dB quieter": lambda samples: to_samples(to_wave(samples)[64:] / 10),
    "at 44.1 kHz, and cut": _resampled,
    "MP3 at 32 kbit/s": lambda samples: _encoded(samples[37:], "libmp3lame", "mp3", 32_000),
    "Opus at 16 kbit/s": lambda samples: _encoded(samples[37:], "libopus", "ogg", 16_000),
    "telephone band": lambda samples: to_samples(telephone(to_wave(samples[37:]))),
    "white noise 20 dB under it": lambda samples: _noisy(samples[37:], 20),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("first", "second"), default="second")
    given = parser.parse_args()
    files = [
        file for part in ("speech", "voices", "cries", "noise") for file in given.data.glob(f"{part}/*.flac")
    ]
    recordings = [read_recording(file).samples for file in sorted(files)[given.half == "second" :: 2]]
    sketches, hashes = list(map(sketch, recordings)), list(map(moments, recordings))
    found = defaultdict(list)
    for samples, own in zip(recordings, sketches, strict=True):
        for name, copy in COPIES.items():
            found[name].append(distance(own, moments(copy(samples))))
    found["another recording"] = [
        distance(own, other) for a, own in enumerate(sketches) for b, other in enumerate(hashes) if a != b
    ]
    print(f"{len(recordings)} recordings, {sketches.count('')} with no sketch. Limit: {DIFFERING_BITS} bits.")
    for name, distances in found.items():
        same, (least, middle, most) = (
            sum(d <= DIFFERING_BITS for d in distances),
            np.quantile(distances, (0, 0.5, 1)),
        )
        print(
            f"{name:28}{same:6} of {len(distances):<6} bits: {least:.0f} to {most:.0f}, median {middle:.0f}"
        )


if __name__ == "__main__":
    main()
