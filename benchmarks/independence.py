"""Whether a transcript depends on its neighbours, the order or the number of workers.

RIG_TEST_DATA=DIR python -m benchmarks.independence [CAPTURES]
"""

import csv
import os
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.real_suite import LONGEST_S, read_wave
from rig.asr.greedy import CLOSE_CALL, Greedy
from rig.asr.machine import cores
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserSettings
from rig.asr.whisper import Whisper
from rig.asr.windows import Encoded
from rig.audio.noise import noise_at_snr
from rig.audio.rooms import reverberate
from rig.audio.samples import RATE_HZ, Samples, gain, to_samples
from rig.scoring.normalise import Words, spoken

Case = tuple[Samples, Words]
_COMPARED_BATCHES = 10  # whose logits are held against those of each capture alone


def make_cases(data: Path, count: int) -> list[Case]:
    """Real utterances. Three in four are in a recorded noise at 0 to 20 dB SNR, and one in a room too."""
    rng = np.random.default_rng(0)
    with (data / "speech/manifest.csv").open(encoding="utf-8") as file:
        said = [(read_wave(data / "speech" / row["audio"]), row["reference"]) for row in csv.DictReader(file)]
    said = [(wave, text) for wave, text in said if len(wave) <= LONGEST_S * RATE_HZ]
    noises, rooms = ([read_wave(f) for f in sorted(data.glob(f"{part}/*.flac"))] for part in ("noise", "rir"))
    cases = []
    for number in range(count):
        wave, text = said[rng.integers(len(said))]
        wave = np.pad(wave, (int(rng.integers(RATE_HZ // 2)), RATE_HZ // 4)) * gain(rng.uniform(-20, 0))
        if number % 4 == 3:
            wave = reverberate(wave, rooms[rng.integers(len(rooms))])
        if number % 4:
            wave += noise_at_snr(wave, noises[rng.integers(len(noises))], rng.uniform(0, 20), len(wave), rng)
        cases.append((to_samples(wave + rng.normal(0, gain(-69), len(wave))), spoken(text)))
    return cases


def hear(cases: Sequence[Case], whisper: Whisper, threads: int) -> list[Transcript]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda case: whisper.transcribe(*case), cases))


def main() -> None:
    cases = make_cases(Path(os.environ["RIG_TEST_DATA"]), int(sys.argv[1]) if sys.argv[1:] else 2_000)
    order, generate = np.random.default_rng(1).permutation(len(cases)), Greedy.generate
    sizes, moved = Counter[int](), list[float]()

    def watched(greedy: Greedy, encodings: Sequence[Encoded], most: int, *, logits: bool) -> Sequence[Any]:
        results = generate(greedy, encodings, most, logits=logits)
        sizes[len(encodings)] += len(encodings)
        if len(encodings) > 4 and len(moved) < _COMPARED_BATCHES * len(encodings):
            for encoded, result in zip(encodings, results, strict=True):
                (alone,) = generate(greedy, [encoded], most, logits=True)
                steps = zip(alone.logits[0], result.logits[0], strict=False)
                moved.append(max(float(np.abs(np.asarray(a) - np.asarray(b)).max()) for a, b in steps))
        return results

    with threadpool_limits(1):
        # With no more threads than cores, nobody ever waits, and so no batch forms.
        alone = hear(cases, Whisper(RecogniserSettings(), cores(), print), cores())
        with mock.patch.object(Greedy, "generate", watched):
            whisper = Whisper(RecogniserSettings(), cores() + 1, print)
            together = hear([cases[at] for at in order], whisper, whisper.workers)
    pairs = [(alone[at], heard) for at, heard in zip(order, together, strict=True)]
    print(
        f"{len(cases):,} captures: alone on {cores()} workers, then shuffled and in batches on {cores() + 1}"
    )
    print(f"Other text: {sum(a.text != b.text for a, b in pairs)}")
    print(f"Another hearing score: {sum(a.hearing != b.hearing for a, b in pairs)}")
    print(f"Mean log probability moved by at most {max(abs(a.logprob - b.logprob) for a, b in pairs):.4f}")
    print(f"Decodings by the size of their batch: {dict(sorted(sizes.items()))}")
    print(
        f"In {len(moved)} of them a logit moved by at most {max(moved, default=0):.1e}, against {CLOSE_CALL}"
    )


if __name__ == "__main__":
    main()
