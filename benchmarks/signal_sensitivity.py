"""What the signal gate catches, and how often it cries wolf.

RIG_TEST_DATA=DIR python benchmarks/signal_sensitivity.py [--only SETTING...] [--parts PART...]

Needs sox. Every miss, wrong name and false block is listed on stderr.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from firmware_bridge.faults import FAULTS, HARMLESS, Fault
from rig.audio.rooms import reverberate
from rig.audio.samples import RATE_HZ, Samples, Wave, gain, level_dbfs, to_samples, to_wave
from rig.gates.suite import load_suite
from rig.runs.stimulus import FLOOR_DBFS, GAIN_DB, LEAD_S, OFFSET_S, TAIL_S
from rig.signal.comparison import compare
from rig.signal.examination import measure
from rig.signal.findings import UNNAMED, Finding
from rig.signal.measures import Measures
from rig.signal.summary import summarise
from rig.suite.fixtures import read_samples

Random = np.random.Generator
AudioPath = Callable[[Samples, Random], Samples]
Damage = Fault | AudioPath | None
Results = dict[str, list[Measures]]

ROOT = Path(__file__).resolve().parents[1]
BASELINE_RUNS = 5
FLUSH = RATE_HZ // 5
ROOM_NOISE_DBFS = -41  # 15 dB below normal speech
HOME_NOISES = ("computer-fan", "dishes", "restaurant", "dog-indoors", "music-cold-day", "washing-machine")

# From the default size downwards. The smallest size caught is the last before the first miss.
SIZES: dict[str, Sequence[float]] = {
    "level": (-6, -3, -2, -1.6, -1),
    "clipping": (-16, -12, -9, -6),
    "dc": (2, 1, 0.6, 0.3),
    **dict.fromkeys(("noise", "hum"), (-40, -45, -50, -55, -60, -65, -70)),
    "bandwidth": (5000, 6000, 6500, 7000, 7500),
    **dict.fromkeys(("lost", "repeated", "stuck", "dropout"), (5, 2, 1, 0.5)),
    "sample_rate": (0.5, 0.1, 0.06, 0.03),
    "delay": (100, 60, 45, 30),
    **dict.fromkeys(("cut_start", "cut_end"), (300, 100, 50, 30)),
    "gated": (-45, -50, -55, -60, -65, -70),
    "bit_depth": (10, 12, 13),
    "notch": (),
    "whine": (-40, -45, -50, -55, -60),
    "overflow": (-12, -9, -6),
    "static": (-35, -40, -45, -50),
    "clicks": (-18, -24, -30, -36),
    "pop": (-18, -24, -30),
    **dict.fromkeys(("swapped_bytes", "swapped_samples", "doubled_samples", "frozen"), ()),
    **dict.fromkeys(("mute", "constant", "once_per_boot"), ()),
}


def read(path: Path) -> Wave:
    wave: Wave = soundfile.read(path)[0]
    return wave


def stimulus_for(fixture: Wave, random: Random) -> Samples:
    headroom = min(1.0, 0.99 / gain(GAIN_DB) / float(np.abs(fixture).max()))
    silence = (round((LEAD_S + random.uniform(0, OFFSET_S)) * RATE_HZ), round(TAIL_S * RATE_HZ))
    wave = np.pad(fixture * headroom * gain(random.uniform(-GAIN_DB, GAIN_DB)), silence)
    return to_samples(wave + random.normal(0, gain(random.uniform(*FLOOR_DBFS)), len(wave)))


def noise_at(noise: Wave, dbfs: float, length: int, random: Random) -> Wave:
    """A random stretch. The level is the whole recording's, so one stretch is louder than another."""
    stretch = noise.take(np.arange(length) + random.integers(len(noise)), mode="wrap")
    return stretch * gain(dbfs - level_dbfs(noise))


def transparent(samples: Samples, _: Random) -> Samples:
    return samples


def through_room(room: Wave, noise: Wave) -> AudioPath:
    """With up to 100 ppm between the two clocks, and 10 ms of flight."""
    room = room[max(int(np.abs(room).argmax()) - 160, 0) :]
    room = room / np.sqrt(np.mean(np.abs(np.fft.rfft(room, 2 * RATE_HZ)[400:2000]) ** 2))

    def path(samples: Samples, random: Random) -> Samples:
        wave = soxr.resample(to_wave(samples), RATE_HZ, RATE_HZ * (1 + random.uniform(-1e-4, 1e-4)))
        heard = signal.fftconvolve(wave, room[: len(wave)])[: len(wave)]
        return to_samples(heard + noise_at(noise, ROOM_NOISE_DBFS, len(wave), random))

    return path


def sox(effects: str) -> AudioPath:
    raw = f"-t raw -r {RATE_HZ} -e signed -b 16 -c 1 -"
    command = f"sox -R -V0 {raw} {raw} {effects}".split()
    return lambda samples, _: np.frombuffer(subprocess.check_output(command, input=samples.tobytes()), "<i2")


def suppressor(samples: Samples, random: Random) -> Samples:
    """Microphone hiss, a 150 Hz to 7 kHz filter, and a Wiener noise suppressor."""
    band = signal.butter(2, (150, 7000), "bandpass", fs=RATE_HZ, output="sos")
    wave = signal.sosfilt(band, to_wave(samples) + random.normal(0, gain(-65), len(samples)))
    cells = signal.stft(wave, nperseg=256)[2]
    strength = signal.lfilter([0.5], [1, -0.5], np.abs(cells) ** 2)
    floor = 3 * np.quantile(strength, 0.35, axis=1, keepdims=True)
    return to_samples(signal.istft(cells * np.maximum(1 - floor / (strength + 1e-20), 0.15))[1][: len(wave)])


def rechunked(samples: Samples, _: Random) -> Samples:
    """One block of 512 late, and an unfinished block is never sent."""
    return np.pad(samples, (512, 0))[: len(samples) // 512 * 512]


def at_random(change: Callable[[Samples, np.typing.NDArray[np.bool_]], Samples]) -> AudioPath:
    """Strikes 3% of 20 ms frames."""

    def path(samples: Samples, random: Random) -> Samples:
        return change(samples, np.repeat(random.random(len(samples) // 320 + 1) < 0.03, 320)[: len(samples)])

    return path


PIPELINES: dict[str, AudioPath] = {
    "filters": sox("highpass 120 lowpass 7000 equalizer 2500 1q 4 gain -3"),
    "AGC": sox("compand 0.02,0.3 6:-70,-64,-45,-33,-20,-18,0,-10 -2 -60 0.02"),
    "suppressor": suppressor,
    "rechunking": rechunked,
}

# Faults written without the catalogue, and the name that each should get.
FOREIGN: dict[str, tuple[str, AudioPath]] = {
    "3% of frames dropped": ("lost", at_random(lambda samples, hit: samples[~hit])),
    "3% of frames zeroed": ("dropout", at_random(lambda samples, hit: samples * ~hit)),
    "3% of frames stale": ("repeated", at_random(lambda s, hit: np.where(hit, np.roll(s, 320), s))),
    "sox gain -30": ("level", sox("gain -30")),
    "sox gain 20": ("clipping", sox("gain 20")),
    "sox rate 8k": ("bandwidth", sox("rate 8k rate 16k")),
    "sox highpass 600": ("bandwidth", sox("highpass 600")),
    "sox speed 1.01": ("sample_rate", sox("speed 1.01 rate 16k")),
    "sox compand as a gate": ("gated", sox("compand 0.005,0.05 -35.1,-inf,-35,-35 0 -90 0.005")),
}


@dataclass(frozen=True)
class Bench:
    """Fixtures on one path."""

    name: str
    fixtures: dict[str, Wave]
    path: AudioPath
    room: bool = False

    def capture(self, stimulus: Samples, random: Random, damage: Damage, stream: int) -> Samples:
        capture = self.path(np.pad(stimulus, (0, FLUSH)), random)
        if isinstance(damage, Fault):
            stage = damage.stage(stream)
            capture = np.concatenate([stage.push(capture), stage.finish()])
        elif damage:
            capture = damage(capture, random)
        return capture[: len(stimulus) + len(np.trim_zeros(capture[len(stimulus) :], "b"))]

    def run(self, seed: int, runs: int, damage: Damage = None) -> Results:
        results: Results = {clip: [] for clip in self.fixtures}
        for stream, clip in enumerate(list(self.fixtures) * runs):
            random = np.random.default_rng([seed, stream])
            stimulus = stimulus_for(self.fixtures[clip], random)
            results[clip].append(measure(stimulus, self.capture(stimulus, random, damage, stream)))
        return results

    @cached_property
    def baseline(self) -> dict[str, Measures]:
        return {clip: summarise(runs) for clip, runs in self.run(0, BASELINE_RUNS).items()}

    def judge(self, what: str, results: Results, due: str | None) -> list[str]:
        """The faults named, or else "changed". Anything but `due` alone is reported."""
        findings: Sequence[Finding] = compare(self.baseline, results, room=self.room).findings
        named = [each.fault for each in findings if each.fault != UNNAMED or each is findings[0]]
        if named != ([due] if due else []):
            found = "; ".join(f"{finding.fault}: {finding.detail}" for finding in findings)
            print(f"  {self.name}, {what}: {found or 'passed'}", file=sys.stderr)
        return named


def starter_smoke_tier() -> dict[str, Wave]:
    suite = load_suite(ROOT)
    chosen = (fixture for fixture in suite.fixtures.values() if fixture.in_tier("smoke"))
    return {fixture.id: to_wave(read_samples(ROOT, fixture)) for fixture in chosen}


def settings(data: Path, clips: int, seed: int) -> dict[str, list[Bench]]:
    random = np.random.default_rng(seed)
    speech = sorted((data / "speech").glob("*.flac"))
    rooms, noises = ({p.stem: read(p) for p in sorted((data / d).glob("*.flac"))} for d in ("rir", "noise"))

    def choose(count: int, treat: Callable[[Wave], Wave] = np.copy) -> dict[str, Wave]:
        return {speech[i].stem: treat(read(speech[i])) for i in random.permutation(len(speech))[:count]}

    def mixed(wave: Wave) -> Wave:
        room, noise = (list(pool.values())[random.integers(len(pool))] for pool in (rooms, noises))
        wave = reverberate(wave, room)
        return wave + noise_at(noise, level_dbfs(wave) - random.uniform(5, 25), len(wave), random)

    starter = starter_smoke_tier()
    homes = zip(rooms, HOME_NOISES, strict=True)
    return {
        "starter": [Bench("starter", starter, transparent)],
        "real": [Bench("real", choose(2 * clips, mixed), transparent)],
        "room": [
            Bench(f"{r} + {n}", choose(clips), through_room(rooms[r], noises[n]), True) for r, n in homes
        ],
        "starter-room": [
            Bench("starter-room", starter, through_room(rooms["living-room-far"], noises["oven"]), True)
        ],
        "pipeline": [Bench(name, choose(clips, mixed), path) for name, path in PIPELINES.items()],
    }


def false_blocks(benches: list[Bench], runs: int, plan: Sequence[Fault | None], seed: int) -> str:
    """Of whole runs, and of each clip's trials judged alone: its first, its first two, and all."""
    whole: list[bool] = []
    alone: list[bool] = []
    for bench in benches:
        for index, fault in enumerate(plan):
            what, results = fault.name if fault else f"A/A {index}", bench.run(seed + index, runs, fault)
            whole.append(bool(bench.judge(what, results, None)))
            for count in sorted({1, min(2, runs), runs}):
                alone += [
                    bool(bench.judge(f"{what}, {count} of {clip}", {clip: trials[:count]}, None))
                    for clip, trials in results.items()
                ]
    return f"{sum(whole)} of {len(whole)}; one fixture: {sum(alone)} of {len(alone)}"


def naming(benches: list[Bench], runs: int, what: str, due: str, damage: Damage) -> str:
    """Whether the fault blocks on every bench, as the only finding and under the right name."""
    named = [bench.judge(what, bench.run(300, runs, damage), due) for bench in benches]
    if all(faults == [due] for faults in named):
        return "yes"
    first, alone = sum(faults[:1] == [due] for faults in named), named.count([due])
    return f"blocked {sum(map(bool, named))}, first {first}, alone {alone} of {len(benches)}"


def smallest(benches: list[Bench], runs: int, name: str) -> str:
    """The smallest size that every bench blocks."""
    size = "default"
    for smaller in SIZES[name]:
        if not all(
            compare(b.baseline, b.run(400, runs, Fault(name, smaller)), room=b.room).blocks for b in benches
        ):
            break
        size = f"{smaller:g} {FAULTS[name].unit}"
    return size


def speed(benches: list[Bench]) -> str:
    random = np.random.default_rng(0)
    times = []
    for bench in benches:
        for fixture in bench.fixtures.values():
            stimulus = stimulus_for(fixture, random)
            capture = bench.capture(stimulus, random, None, 0)
            started = time.process_time()
            measure(stimulus, capture)
            times.append((time.process_time() - started) * 4 * RATE_HZ / len(stimulus))
    return f"{1000 * np.median(times):.0f} ms"


def main() -> None:
    parts = ("speed", "false-blocks", "naming", "foreign", "smallest")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="SETTING")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--clips", type=int, default=10, help="real recordings in each room or pipeline")
    parser.add_argument("--runs", type=int, default=1, help="trials of each fixture in a comparison")
    parser.add_argument("--repeats", type=int, default=20, help="A/A comparisons on each bench")
    parser.add_argument("--seed", type=int, default=0, help="chooses the real recordings")
    options = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds speech/, noise/ and rir/")
    chosen = settings(Path(os.environ["RIG_TEST_DATA"]), options.clips, options.seed)
    if unknown := set(options.only or ()) - set(chosen):
        parser.error(f"no setting {unknown.pop()}; choose from {', '.join(chosen)}")
    chosen = {name: chosen[name] for name in options.only or chosen}

    def row(part: str, label: str, cell: Callable[..., str], *arguments: object) -> None:
        if part in options.parts:
            print(f"| {label} | {' | '.join(cell(b, *arguments) for b in chosen.values())} |", flush=True)

    print(f"| | {' | '.join(chosen)} |\n|{'---|' * (len(chosen) + 1)}")
    row("speed", "CPU time for 4 s", speed)
    row("false-blocks", "A/A blocked", false_blocks, options.runs, [None] * options.repeats, 1000)
    row("false-blocks", "Harmless blocked", false_blocks, options.runs, list(HARMLESS.values()), 200)
    for name in SIZES:
        row("naming", f"`{name}` named", naming, options.runs, name, name, Fault(name, FAULTS[name].default))
    for what, (due, path) in FOREIGN.items():
        row("foreign", f"{what} named `{due}`", naming, options.runs, what, due, path)
    for name in filter(SIZES.get, SIZES):
        row("smallest", f"Smallest `{name}`", smallest, options.runs, name)


if __name__ == "__main__":
    main()
