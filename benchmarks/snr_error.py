"""The error of the blind SNR and speaking-rate estimates.

RIG_TEST_DATA=DIR python benchmarks/snr_error.py
"""

import csv
import os
import re
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

from rig.audio.difficulty import estimate_snr_db, speaking_rate_hz
from rig.audio.effects import change_speed
from rig.audio.noise import noise_at_snr
from rig.audio.samples import RATE_HZ, Wave

SNRS_DB = (0, 5, 10, 15, 20, 30)
CLIPS_PER_NOISE = 12
STEADY_DB = 6  # a steady noise's mean power is within this of its quiet moments


def read(path: Path) -> Wave:
    wave: Wave = soundfile.read(path)[0]
    return wave


def is_steady(noise: Wave) -> bool:
    powers = np.mean(noise[: len(noise) // 512 * 512].reshape(-1, 512) ** 2, axis=1)
    return bool(10 * np.log10(powers.mean() / (np.quantile(powers, 0.1) + 1e-20)) < STEADY_DB)


def error_cell(speech: list[Wave], noises: list[Wave], snr_db: int) -> str:
    rng = np.random.default_rng(snr_db)
    estimates = [
        estimate_snr_db(speech[i] + noise_at_snr(speech[i], noise, snr_db, len(speech[i]), rng))
        for noise in noises
        for i in rng.permutation(len(speech))[:CLIPS_PER_NOISE]
    ]
    errors = np.array([estimate - snr_db for estimate in estimates if estimate is not None])
    missing = f" ({len(estimates) - len(errors)} unmeasured)" if len(errors) < len(estimates) else ""
    size = np.abs(errors)
    return f"{np.median(errors):+.1f} / {size.mean():.1f} / {np.quantile(size, 0.9):.1f}{missing}"


def syllables(text: str) -> int:
    """Groups of vowel letters, without a silent final e."""
    words = (re.sub(r"(?<=[^aeiouyltd])e[ds]?$", "", word) for word in text.lower().split())
    return sum(max(len(re.findall("[aeiouy]+", word)), 1) for word in words)


def print_speaking_rate(speech: list[Wave], texts: list[str]) -> None:
    rates = np.array([speaking_rate_hz(wave) for wave in speech], float)
    written = np.array([syllables(t) * RATE_HZ / len(w) for t, w in zip(texts, speech, strict=True)])
    taken = ~np.isnan(rates)
    print(
        f"Speaking rate: median {np.median(rates[taken]):.1f} Hz on {taken.sum()} of {len(rates)} clips; "
        f"correlation {np.corrcoef(rates[taken], written[taken])[0, 1]:.2f} with the transcripts' "
        f"syllables per second of clip (median {np.median(written):.1f})"
    )
    for factor in (0.7, 1.3):
        changed = np.array([speaking_rate_hz(change_speed(wave, factor)) for wave in speech[::4]], float)
        print(f"At {factor} times the tempo it reads {np.nanmedian(changed / rates[::4]):.2f} times the rate")


def main() -> None:
    data = Path(os.environ.get("RIG_TEST_DATA") or sys.exit("Set RIG_TEST_DATA to the data folder."))
    with (data / "speech" / "manifest.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    speech = [read(data / "speech" / row["audio"]) for row in rows]
    clean = [wave for wave, row in zip(speech, rows, strict=True) if row["id"].startswith("ls-")]
    noises = [read(path) for path in sorted((data / "noise").glob("*.flac"))]
    steady, bursty = ([noise for noise in noises if is_steady(noise) == kind] for kind in (True, False))

    print("Median error / mean size / 90th percentile of size, in dB\n")
    print(f"| True SNR | {len(steady)} steady noises | {len(bursty)} noises in bursts |\n|---|---|---|")
    for snr_db in SNRS_DB:
        print(f"| {snr_db} dB | {error_cell(clean, steady, snr_db)} | {error_cell(clean, bursty, snr_db)} |")
    print()
    print_speaking_rate(speech, [row["reference"] for row in rows])
    started = time.process_time()
    for wave in speech:
        estimate_snr_db(wave)
    per_second_ms = 1000 * (time.process_time() - started) * RATE_HZ / sum(map(len, speech))
    print(f"SNR estimate: {4 * per_second_ms:.1f} ms of CPU for 4 s of audio")


if __name__ == "__main__":
    main()
