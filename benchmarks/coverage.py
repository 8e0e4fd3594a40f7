"""What the second look finds and costs.

RIG_TEST_DATA=DIR python -m benchmarks.coverage
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.real_suite import half_of, read_wave, real_utterances
from rig.asr.machine import cores
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserSettings
from rig.asr.whisper import Whisper
from rig.audio.effects import active_level_dbfs
from rig.audio.noise import noise_at_snr
from rig.audio.samples import RATE_HZ, Samples, gain, to_samples
from rig.scoring.align import align

CAPTURES = 30  # of each kind
PAUSE_S = (0.4, 1.5)


@dataclass(frozen=True)
class Case:
    text: str
    samples: Samples


def sentences(data: Path, *, repeated: bool, seed: int = 5) -> Iterator[Case]:
    """One sentence 2 to 4 times, or 3 to 6 sentences. Half are in a noise at 10 to 20 dB SNR."""
    rng = np.random.default_rng([seed, repeated])
    rows, noises, _ = half_of(data, held_out=True)
    said = [
        (row["reference"], read_wave(data / "speech" / row["audio"]))
        for row in rows
        if row["id"][:3] != "so-"
    ]
    said = [(text, wave) for text, wave in said if len(wave) <= 6 * RATE_HZ]
    for number in range(CAPTURES):
        order = rng.permutation(len(said))
        picks = [
            said[at]
            for at in ([order[0]] * int(rng.integers(2, 5)) if repeated else order[: rng.integers(3, 7)])
        ]
        parts = (
            np.pad(
                wave * gain(rng.uniform(-32, -26) - active_level_dbfs(wave)),
                (round(rng.uniform(*PAUSE_S) * RATE_HZ), 0),
            )
            for _, wave in picks
        )
        whole = np.pad(np.concatenate(list(parts)), (0, RATE_HZ // 3))
        whole += rng.normal(0, gain(-69), len(whole))
        if number % 2:
            noise = read_wave(noises[rng.integers(len(noises))])
            whole += noise_at_snr(whole, noise, rng.uniform(10, 20), len(whole), rng)
        yield Case(" ".join(text for text, _ in picks), to_samples(whole))


def compare(name: str, cases: Sequence[Case], whisper: Whisper) -> str:
    def hear_all() -> list[Transcript]:
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(lambda case: whisper.transcribe(case.samples), cases))

    with mock.patch("rig.asr.coverage.utterances", return_value=[]):  # so there is no pause to look behind
        without = hear_all()
    heard = list(zip(without, hear_all(), strict=True))
    errors = np.array(
        [[align(case.text, each.text).errors for each in own] for case, own in zip(cases, heard, strict=True)]
    )
    words, (before, after) = sum(align(case.text, "").words for case in cases), errors.T
    before_s, after_s = np.sum([[each.decode_s for each in own] for own in heard], axis=0)
    return (
        f"{name}: {len(cases)} captures, {words} words; errors {before.sum()} -> {after.sum()}; "
        f"{(after < before).sum()} better, {(after > before).sum()} worse; "
        f"{after_s / before_s:.2f} times the time"
    )


def main() -> None:
    data = Path(os.environ["RIG_TEST_DATA"])
    whisper = Whisper(RecogniserSettings(), cores(), print)
    kinds = {
        "one sentence, repeated": list(sentences(data, repeated=True)),
        "several sentences": list(sentences(data, repeated=False)),
        "one sentence in noise": [
            Case(f.text, samples) for f, samples in real_utterances(data, 40, 2, held_out=True)
        ],
        "noise alone": [Case("", to_samples(read_wave(file))) for file in sorted(data.glob("noise/*.flac"))],
    }
    for name, cases in kinds.items():
        print(compare(name, cases, whisper), flush=True)


if __name__ == "__main__":
    main()
