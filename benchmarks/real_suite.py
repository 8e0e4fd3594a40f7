"""A suite of real speech, quiet and noisy clips among it, and the reference front ends to play it through."""

import csv
import os
import subprocess
import sys
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

import firmware_bridge
from rig.audio.effects import active_level_dbfs
from rig.audio.noise import noise_at_snr
from rig.audio.rooms import reverberate
from rig.audio.samples import RATE_HZ, Samples, Wave, gain, to_samples
from rig.probing import loose_fixture
from rig.suite.fixtures import Fixture

LEVELS_DBFS = (-26, -46)
LONGEST_S = 6


def build_front_end(name: str, out: Path, *settings: str) -> Path:
    sources = Path(firmware_bridge.__file__).with_name("device") / "front_ends"
    settings = (f"OUT={out}", f"PYTHON={sys.executable}", *settings)
    subprocess.run(["make", "-s", "-C", sources, name, *settings], check=True)
    return out / "rig-device"


def with_faults(*defines: str) -> tuple[str, str]:
    """Settings for `build_front_end`. faulty_uplink.c lists the defines."""
    source = Path(__file__).with_name("faulty_uplink.c").resolve()
    return f"UPLINK={source}", f"CPPFLAGS={' '.join(f'-D{each}' for each in defines)}"


def as_pipeline() -> tuple[str, ...]:
    """Settings for `build_front_end`: a program that filters raw samples."""
    source = Path(__file__).with_name("as_pipeline.c").resolve()
    return (
        f"UPLINK=../front_ends/uplink.c {source}",
        "LDFLAGS=-Wl,--wrap=main,--wrap=rig_pipeline_emit",
        "RESET=0",
    )


def with_channels(*defines: str) -> tuple[str, ...]:
    """Settings for `build_front_end`: two microphones and a reference. faulty_input.c lists the defines."""
    source = Path(__file__).with_name("faulty_input.c").resolve()
    return (
        "CHANNELS=MRMN",
        f"UPLINK=../front_ends/uplink.c {source}",
        "LDFLAGS=-Wl,--wrap=rig_pipeline_process",
        f"CPPFLAGS={' '.join(f'-D{each}' for each in defines)}",
    )


@contextmanager
def as_a_board(program: Path) -> Iterator[str]:
    """Yields its port. Behind one, the rig cannot start it afresh."""
    device_end, host_end = os.openpty()
    tty.setraw(host_end)
    process = subprocess.Popen([program], stdin=device_end, stdout=device_end)
    try:
        yield os.ttyname(host_end)
    finally:
        process.kill()
        process.wait()
        os.close(device_end)
        os.close(host_end)


def read_wave(path: Path) -> Wave:
    wave: Wave = soundfile.read(path)[0]
    return wave


def half_of(data: Path, held_out: bool) -> tuple[list[dict[str, str]], list[Path], list[Path]]:
    """Speakers, noises and rooms are each dealt into two halves. Thresholds are set on one half alone."""
    with (data / "speech" / "manifest.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    speakers = sorted({row["speaker"] for row in rows})[held_out::2]
    noises, rooms = (sorted((data / part).glob("*.flac"))[held_out::2] for part in ("noise", "rir"))
    return [row for row in rows if row["speaker"] in speakers], noises, rooms


def real_clips(data: Path, count: int, *, held_out: bool, seed: int = 0) -> dict[str, Samples]:
    """Half are quiet. Half of each kind are in a measured room, with a recorded noise at 5 to 20 dB SNR."""
    rng = np.random.default_rng([seed, held_out])
    rows, noises, rooms = half_of(data, held_out)
    files = [data / "speech" / row["audio"] for row in rows]
    first_noise, clips = int(rng.integers(len(noises))), {}
    for number, index in enumerate(rng.permutation(len(files))[:count]):
        wave, dbfs, kind = read_wave(files[index])[: LONGEST_S * RATE_HZ], LEVELS_DBFS[number % 2], "clean"
        if number // 2 % 2:
            noise = noises[(first_noise + number // 4 * 2 + number % 2) % len(noises)]
            wave, kind = (
                reverberate(wave, read_wave(rooms[rng.integers(len(rooms))]))[: len(wave)],
                noise.stem,
            )
        wave = wave * gain(dbfs - active_level_dbfs(wave))
        if kind != "clean":
            wave = wave + noise_at_snr(wave, read_wave(noise), rng.uniform(5, 20), len(wave), rng)
        clips[f"{files[index].stem}.{-dbfs}.{kind}"] = to_samples(wave)
    return clips


def real_utterances(data: Path, count: int, mixes: int, *, held_out: bool) -> list[tuple[Fixture, Samples]]:
    """Whole utterances with their words, each mixed several times. All of the first mix come first.

    A mix is at -26 or -40 dBFS, in a recorded noise at 10 to 20 dB SNR. One in four is in a measured room.
    The learners' clips are left out, since their references are prompts and not what was said.
    """
    rng = np.random.default_rng([1, held_out])
    rows, noises, rooms = half_of(data, held_out)
    waves = {row["id"]: read_wave(data / "speech" / row["audio"]) for row in rows}
    short = [r for r in rows if not r["id"].startswith("so-") and len(waves[r["id"]]) <= LONGEST_S * RATE_HZ]
    chosen, mixed = [short[index] for index in rng.permutation(len(short))[:count]], []
    for mix in range(mixes):
        for number, row in enumerate(chosen, mix):
            wave, is_quiet = waves[row["id"]], number % 2
            if number % 4 == 0:
                wave = reverberate(wave, read_wave(rooms[rng.integers(len(rooms))]))[: len(wave)]
            wave = wave * gain((-40 if is_quiet else -26) - active_level_dbfs(wave))
            noise = read_wave(noises[rng.integers(len(noises))])
            samples = to_samples(wave + noise_at_snr(wave, noise, rng.uniform(10, 20), len(wave), rng))
            fixture = loose_fixture(f"{row['id']}.{mix}", samples, text=row["reference"])
            mixed.append(
                (fixture.replaced(speaker=row["speaker"], slice="quiet" if is_quiet else "ordinary"), samples)
            )
    return mixed


def residents(data: Path, count: int) -> list[tuple[Fixture, Samples]]:
    """All the English clips of voices/, which are mostly by older people, and then held-out ones of speech/.

    Each is in a recorded noise at 10 to 20 dB SNR. One that says "help" is a call, whose phrase is that word
    with its neighbours. In one clip of three, the longest word is an entity.
    """
    rng, (others, noises, _) = np.random.default_rng(2), half_of(data, held_out=True)
    with (data / "voices" / "manifest.csv").open(newline="", encoding="utf-8") as file:
        rows = [("voices", row) for row in csv.DictReader(file) if row["language"] == "en"]
    rows += [
        ("speech", row) for row in others if row["id"].startswith("ls-") and "HELP" not in row["reference"]
    ]
    waves = ((folder, row, read_wave(data / folder / row["audio"])) for folder, row in rows)
    kept = (each for each in waves if each[0] == "voices" or len(each[2]) <= LONGEST_S * RATE_HZ)
    clips = []
    for number, (folder, row, wave) in enumerate(islice(kept, count)):
        wave, words = wave * gain((-26, -40)[number % 2] - active_level_dbfs(wave)), row["reference"].split()
        noise = read_wave(noises[rng.integers(len(noises))])
        samples = to_samples(wave + noise_at_snr(wave, noise, rng.uniform(10, 20), len(wave), rng))
        at = words.index("help") if "help" in words else None
        fixture = loose_fixture(
            row["id"],
            samples,
            text=row["reference"],
            help_phrase=None if at is None else " ".join(words[max(at - 1, 0) : at + 2]),
            entities=[max(words, key=len).strip(".,")] * (number % 3 == 0),
        )
        clips.append((fixture.replaced(speaker=row["speaker"], slice=folder), samples))
    return clips


# Two to four ordinary words of each stand for its help phrase.
_TUNING_CALLS = {
    "ls-4992-41806-0005": "turn to help", "ls-1221-135767-0015": "may not see",
    "ls-237-134500-0005": "glad to get", "ls-5142-33396-0066": "turned to me",
    "ls-61-70968-0058": "you forgive me", "ls-7021-85628-0025": "his mother hugged him",
    "ls-1688-142285-0002": "you thought me", "ls-1998-15444-0008": "for an adult",
    "ls-3331-159605-0001": "the more credit", "ls-7902-96591-0005": "could not help it",
}  # fmt: skip
_FRESH_CALLS = {
    "ls-4970-29095-0008": "going to study", "ls-121-127105-0009": "has been dead",
    "ls-1580-141083-0019": "three students", "ls-5105-28240-0013": "more than you know",
    "ls-6930-75918-0011": "what I say", "ls-8555-284449-0010": "it will be such",
    "ls-4446-2275-0009": "ten minutes ago", "ls-533-1066-0006": "I have none",
    "ls-8455-210777-0025": "lay myself down", "ls-1995-1826-0015": "almost forgotten",
}  # fmt: skip
_OLDER_CALLS = {
    "cv1-000542": "help me find", "cv1-000694": "help me", "cv1-003207": "help me do that",
    "cv1-002208": "best I can", "cv1-002673": "around the ward", "cv-en-550974": "sat down and waited",
    "cv1-000262": "be right back", "cv1-000988": "I want them both", "cv1-001710": "had to move",
    "cv1-002676": "half an hour", "cv1-003082": "stop this", "cv1-004015": "up and down",
}  # fmt: skip


CALLS = {
    "tuning": ("speech", _TUNING_CALLS),
    "older": ("voices", _OLDER_CALLS),
    "fresh": ("speech", _FRESH_CALLS),
}


def real_calls(data: Path, which: str) -> list[tuple[Fixture, Samples]]:
    """With nothing mixed in. The three sets share no speaker. Seven of the "older" are over sixty."""
    folder, phrases = data / CALLS[which][0], CALLS[which][1]
    with (folder / "manifest.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["id"] in phrases]
    calls = []
    for row in rows:
        wave = read_wave(folder / row["audio"])
        samples = to_samples(wave * gain(LEVELS_DBFS[0] - active_level_dbfs(wave)))
        fixture = loose_fixture(row["id"], samples, text=row["reference"], help_phrase=phrases[row["id"]])
        calls.append((fixture.replaced(speaker=row["speaker"]), samples))
    return calls
