"""Repeats, stammers and other languages, against plain faster-whisper with the same model.

RIG_TEST_DATA=DIR python -m benchmarks.spoken [repeats | MODEL]...

Plain faster-whisper takes over ten minutes on the repeats.
"""

import csv
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.real_suite import read_wave, real_calls
from rig.asr import coverage
from rig.asr.greedy import Decoded
from rig.asr.machine import cores
from rig.asr.models import find_model
from rig.asr.settings import MULTILINGUAL_MODEL, RecogniserSettings
from rig.asr.whisper import Whisper
from rig.audio.noise import noise_at_snr
from rig.audio.samples import RATE_HZ, Samples, gain, to_samples, to_wave
from rig.scoring.align import align
from rig.scoring.language import ENGLISH, code_of
from rig.scoring.normalise import spoken
from rig.scoring.phrases import has_phrase

LANGUAGES = ("de", "ja", "zh")
SNR_DB = 10


@dataclass(frozen=True)
class Case:
    text: str
    samples: Samples
    language: str = ENGLISH
    phrase: str = ""


def stammered(data: Path, which: str) -> Iterator[Case]:
    """Real calls, whose first syllable or first word is said 4 to 8 times before they begin."""
    rng = np.random.default_rng(30)
    for fixture, samples in real_calls(data, which):
        wave = to_wave(samples)[round(coverage.utterances(samples)[0].start_s * RATE_HZ) :]
        for length_s, gap_s in ((0.16, 0.06), (0.35, 0.15)):
            length = round(length_s * RATE_HZ)
            start = np.pad(wave[:length] * np.hanning(length) ** 0.2, (0, round(gap_s * RATE_HZ)))
            repeats = [start * gain(rng.uniform(-2, 2)) for _ in range(rng.integers(4, 9))]
            whole = np.pad(np.concatenate([*repeats, wave]), RATE_HZ // 3)
            whole += rng.normal(0, gain(-69), len(whole))
            yield Case(fixture.text, to_samples(whole), phrase=str(fixture.help_phrase))


def in_languages(data: Path) -> Iterator[Case]:
    """Each clip as it is, and in a restaurant."""
    rng, noise = np.random.default_rng(30), read_wave(data / "noise/restaurant.flac")
    with (data / "voices/manifest.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["language"].removesuffix("-CN") in LANGUAGES]
    for row in rows:
        wave = np.pad(read_wave(data / "voices" / row["audio"]), RATE_HZ // 3) / 2
        for each in (wave, wave + noise_at_snr(wave, noise, SNR_DB, len(wave), rng)):
            yield Case(row["reference"], to_samples(each), code_of(row["language"]))


def _timed(hear: Callable[[Case], str], cases: Sequence[Case], threads: int) -> tuple[list[str], float]:
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(hear, cases)), time.perf_counter() - began


def compare(settings: RecogniserSettings, cases: Sequence[Case]) -> Iterator[str]:
    whisper, scores = Whisper(settings, cores(), print), defaultdict(list)
    whisper.load()
    from faster_whisper import WhisperModel

    folder = str(find_model(settings, print, check=False).folder)
    model = WhisperModel(folder, device="cpu", compute_type="float32", cpu_threads=1, num_workers=cores())

    def by_the_rig(case: Case) -> str:
        heard = whisper.transcribe(case.samples, spoken(case.text, case.language), case.language)
        scores[case.language].append(fmean(heard.hearing))
        return heard.text

    def plainly(case: Case) -> str:
        segments, _ = model.transcribe(to_wave(case.samples).astype(np.float32), language=case.language)
        return "".join(segment.text for segment in segments)

    for name, hear, threads in (("the rig", by_the_rig, whisper.workers), ("plain", plainly, cores())):
        texts, seconds = _timed(hear, cases, threads)
        yield f"{settings.model}, {name}: {seconds:.0f} s"
        for language in dict.fromkeys(case.language for case in cases):
            own = [(case, text) for case, text in zip(cases, texts, strict=True) if case.language == language]
            found = [align(case.text, text, language) for case, text in own]
            yield (
                f"  {language}: {len(own)} clips, {sum(each.errors for each in found)} errors in "
                f"{sum(each.words for each in found)}, "
                f"{sum(Decoded(text, 0, 0, True).ran_away for _, text in own)} loops, "
                f"{sum(has_phrase(text, case.phrase) for case, text in own)} phrases heard"
            )
    yield f"  mean hearing scores: { {language: round(fmean(own), 2) for language, own in scores.items()} }"


def main() -> None:
    data = Path(os.environ["RIG_TEST_DATA"])
    for part in sys.argv[1:] or ("repeats", "openai/whisper-base", MULTILINGUAL_MODEL):
        if part == "repeats":
            lines = compare(RecogniserSettings(), list(stammered(data, "older")))
        else:
            lines = compare(RecogniserSettings(model=part), list(in_languages(data)))
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
