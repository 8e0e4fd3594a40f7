"""How well `rig locate` finds a call in an hour of television.

RIG_TEST_DATA=DIR python -m benchmarks.long_recording [--calls SET] [--minutes N]

Many calls are hidden in one recording. Each is ranked as if it were the only one.
"""

import argparse
import csv
import os
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.real_suite import CALLS, read_wave, real_calls
from rig import probing
from rig.audio.effects import active_level_dbfs
from rig.audio.samples import RATE_HZ, Wave, gain, level_dbfs, to_samples, to_wave
from rig.judging.candidates import Heard, best_first
from rig.runs.job import Job
from rig.scoring.language import ENGLISH
from rig.suite.creating import create_suite
from rig.workflows.add import Part
from rig.workflows.search import Wanted, scan

PROGRAMME_DBFS, ROOM_DBFS, MUSIC_DBFS = -26, -56, -41
KINDS = (
    ("in a pause", -15),
    ("over the programme", -15),
    ("over the programme", 0),
    ("over the programme", 6),
)
ROOM_NOISES = ("room-tone-indoors", "fridge-looped", "clock-tick", "distant-traffic", "dishes")
FIRST = 5


@dataclass(frozen=True)
class Hidden:
    kind: tuple[str, int]
    phrase: str
    start_s: float
    end_s: float

    def is_in(self, heard: Heard) -> bool:
        return min(heard.end_s, self.end_s) - max(heard.start_s, self.start_s) > 0.3


def _at(wave: Wave, dbfs: float) -> Wave:
    return wave * gain(dbfs - active_level_dbfs(wave))


def _programme(data: Path, left_out: Sequence[str], rng: np.random.Generator) -> Iterator[Wave]:
    """Real sentences in random order, at levels 6 dB apart at most. A third have music under them."""
    with (data / "speech/manifest.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["id"] not in left_out]
    music = read_wave(data / "noise/music-cold-day.flac")
    while True:
        wave = read_wave(data / "speech" / rows[rng.integers(len(rows))]["audio"])
        wave = np.pad(
            _at(wave, PROGRAMME_DBFS + rng.uniform(-3, 3)), (0, int(rng.exponential(0.4) * RATE_HZ))
        )
        yield wave + (rng.random() < 1 / 3) * _at(np.resize(music, len(wave)), MUSIC_DBFS)


def write_night(data: Path, which: str, minutes: float, file: Path, kinds: int = len(KINDS)) -> list[Hidden]:
    rng, calls = np.random.default_rng(list(which.encode())), real_calls(data, which)
    programme = _programme(data, [fixture.id for fixture, _ in calls], rng)
    noises = [read_wave(data / f"noise/{name}.flac") for name in ROOM_NOISES]
    wanted, hidden, written = [(call, kind) for call in calls for kind in KINDS[:kinds]], [], 0
    with soundfile.SoundFile(file, "w", RATE_HZ, 1, "PCM_16") as out:
        for number, ((fixture, samples), kind) in enumerate(wanted, 1):
            call, before = _at(to_wave(samples), PROGRAMME_DBFS + kind[1]), [next(programme)]
            while (
                written + sum(map(len, before)) + len(call)
                < number * minutes * 60 * RATE_HZ / len(wanted) - 8 * RATE_HZ
            ):
                before.append(next(programme))
            under = np.concatenate([next(programme) for _ in range(8)])[: len(call)]
            start_s = (written + sum(map(len, before))) / RATE_HZ
            hidden.append(Hidden(kind, str(fixture.help_phrase), start_s, start_s + len(call) / RATE_HZ))
            wave = np.concatenate([*before, call + (kind[0] != "in a pause") * under, next(programme)])
            room = np.resize(noises[number % len(noises)], len(wave))
            out.write(to_samples(wave + room * gain(ROOM_DBFS - level_dbfs(room))))
            written += len(wave)
    return hidden


def _rank(call: Hidden, hidden: Sequence[Hidden], heard: Sequence[Heard], phrase: str) -> int | None:
    own = [each for each in heard if call.is_in(each) or not any(other.is_in(each) for other in hidden)]
    leads = best_first(own, [phrase], ENGLISH)
    return next((place for place, lead in enumerate(leads, 1) if call.is_in(lead.heard)), None)


def tallies(hidden: Sequence[Hidden], heard: Sequence[Heard]) -> Iterator[str]:
    ranks = defaultdict(list)
    for call in hidden:
        ranks[call.kind, "by its phrase"].append(_rank(call, hidden, heard, call.phrase))
        ranks[call.kind, "with a phrase that it lacks"].append(_rank(call, hidden, heard, "fetch the matron"))
    for ((where, db), how), own in ranks.items():
        found = sum(rank is not None and rank <= FIRST for rank in own)
        yield f"{db:+} dB {where}, {how}: {found} of {len(own)} in the first {FIRST}; ranks {own}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", choices=CALLS, default="older")
    parser.add_argument("--minutes", type=float, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        create_suite(root := Path(folder), empty=True)
        file = root / "night.flac"
        hidden = write_night(Path(os.environ["RIG_TEST_DATA"]), given.calls, given.minutes, file)
        began, suite = time.perf_counter(), probing.suite_of_recordings(root, {})
        heard, searched_s = scan(Job(root), suite, Wanted(file, Part(), None, None), ENGLISH, [])
        speed = searched_s / (time.perf_counter() - began)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{searched_s / 60:.0f} minutes at {speed:.1f} times real time, in {peak_mb} MB")
    print(*tallies(hidden, heard), sep="\n")


if __name__ == "__main__":
    main()
