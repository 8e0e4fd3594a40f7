"""microWakeWord and Whisper on the same real recordings of "Alexa", behind speexdsp.

RIG_TEST_DATA=DIR python -m benchmarks.wake_word RECORDINGS [--parts PART...]

RECORDINGS is audio/alexa of Picovoice's wake-word-benchmark.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile

import firmware_bridge
from benchmarks.dealt_margins import Play, baseline_of, run_against
from benchmarks.front_ends import Deaf
from benchmarks.real_suite import as_pipeline, build_front_end, half_of, read_wave
from firmware_bridge import shell
from rig.audio.effects import active_level_dbfs
from rig.audio.noise import noise_at_snr
from rig.audio.samples import Wave, gain, to_samples
from rig.gates.decision import late_trials
from rig.gates.event import EventGate
from rig.gates.margin import MarginGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.trials import score_every_trial
from rig.options import Options
from rig.probing import loose_fixture
from rig.recorded_run import Run
from rig.records import Key, Rung
from rig.runs.job import Job
from rig.runs.plan import Plan
from rig.runs.runner import perform
from rig.scoring.phrases import has_phrase
from rig.trial import Trial
from rig.yamlfile import Source

WORD, WHY = "alexa", "It is what is measured here."
GATE = EventGate(name="wake", kind="event", label=WORD, deadline_s=1, why=WHY)
MIXED, CALLS, STREAMS, SEED = 60, 10, 20, 9_000
CHANGES = ((), ("SUPPRESS=0",), ("OPUS_BPS=16000",), ("OPUS_BPS=9000",), ("OPUS_BPS=6000",))
EXAMPLE = Path(firmware_bridge.__file__).with_name("device") / "front_ends" / "micro_wake_word.py"


def recordings(folder: Path) -> Iterator[Wave]:
    """In a seeded order, at -26 dBFS. A few of that set's files are damaged."""
    files = sorted(folder.glob("*.flac"))
    for index in np.random.default_rng(SEED).permutation(len(files)):
        with suppress(soundfile.LibsndfileError):
            wave = read_wave(files[index])
            yield wave * gain(-26 - active_level_dbfs(wave))


@dataclass(frozen=True)
class Bench:
    root: Path
    waves: list[Wave]
    noises: list[Path]

    def suite(self, waves: list[Wave], *more: MarginGate) -> GatedSuite:
        audio = {f"call-{number}": to_samples(wave) for number, wave in enumerate(waves)}
        fixtures = {n: loose_fixture(n, own, text=WORD, expected_event=[WORD]) for n, own in audio.items()}
        return GatedSuite(self.root, GatesFile(gates=(GATE, *more)), fixtures, Source(self.root), audio)

    def pipeline(self, *settings: str) -> str:
        program = build_front_end("speex", Path(tempfile.mkdtemp(dir=self.root)), *as_pipeline(), *settings)
        return f"{program} | {shell.join([sys.executable, str(EXAMPLE), WORD])}"

    def play(self, suite: GatedSuite, plan: Plan, pipeline: str, seed: int, *, words: bool = False) -> Run:
        job = Job(self.root, Options(tier="full", pipeline=pipeline, seed=SEED + seed))
        with tempfile.TemporaryDirectory() as out:
            run = perform(job if words else replace(job, make_recogniser=Deaf), suite, plan, Path(out))
        assert run.is_whole, run.stopped
        return run

    def events(self) -> Iterator[str]:
        """Half are at -40 dBFS. Each is in a recorded noise at 10 to 20 dB SNR."""
        rng, mixed = np.random.default_rng(SEED), []
        for number, wave in enumerate(self.waves[CALLS:]):
            noise, own = (
                read_wave(self.noises[rng.integers(len(self.noises))]),
                wave * gain(-14 * (number % 2)),
            )
            mixed.append(own + noise_at_snr(own, noise, rng.uniform(10, 20), len(own), rng))
        suite, before = self.suite(mixed), None
        plan = Plan(tuple(Key(name, "", 1) for name in suite.fixtures), sequences=0, gated=False)
        for settings in CHANGES:
            trials = score_every_trial(self.play(suite, plan, self.pipeline(*settings), 0, words=True), suite)
            heard = np.array(
                [(has_phrase(t.transcript or "", WORD), not GATE.wrong(t, suite)) for t in trials]
            )
            before = heard if before is None else before
            unseen, overruled = before.all(axis=1) & heard[:, 0] & ~heard[:, 1], heard[:, 1] & ~heard[:, 0]
            whisper, spotter = heard.sum(axis=0)
            yield (
                f"{settings or 'unchanged'}: Whisper {whisper}, spotter {spotter} of {len(heard)}, "
                f"lost to the spotter alone {unseen.sum()}, raised and misheard {overruled.sum()}"
            )

    def streams(self) -> Iterator[str]:
        """A sound spotter on a late call, against the same spotter from a fresh start."""
        suite = self.suite(self.waves[:CALLS])
        plan = Plan(tuple(Key(name, "", 1 + n) for name in suite.fixtures for n in range(10)), STREAMS)
        run = self.play(suite, plan, self.pipeline(), 1)
        late = late_trials(run.steps, suite)
        fresh = [t for t in score_every_trial(run, suite) if t.fixture in run.header.late_calls]
        for what, trials in (("fresh", fresh), ("late", late)):
            wrong = [f"{t.fixture}: {why}" for t in trials if (why := GATE.wrong(t, suite))]
            yield f"{what}: {len(wrong)} of {len(trials)} wrong {sorted(wrong)}"

    def player(self, suite: GatedSuite, pipeline: str, seed: int, softer_db: int = 0) -> Play:
        def softer(key: Key) -> Key:
            assert key.rung
            return key._replace(condition=Rung(key.rung.scene, key.rung.level_db - softer_db).name)

        def play(keys: list[Key]) -> list[Trial]:
            plan = Plan(tuple(map(softer, keys)), sequences=0, gated=False)
            trials = score_every_trial(self.play(suite, plan, pipeline, seed), suite)
            return [replace(trial, condition=key.condition) for key, trial in zip(keys, trials, strict=True)]

        return play

    def margins(self) -> Iterator[str]:
        sound, opus = self.pipeline(), self.pipeline("OPUS_BPS=9000")
        for scene in ("quiet", "television"):
            suite = self.suite(
                self.waves[:CALLS], MarginGate(name="m", kind="margin", why=WHY, scenes=(scene,))
            )
            baseline = baseline_of(suite, self.player(suite, sound, 2))
            runs = {
                "unchanged": (sound, 3, 0),
                "calls 3 dB softer": (sound, 4, 3),
                "Opus at 9 kbit/s": (opus, 5, 0),
            }
            for name, how in runs.items():
                outcome = run_against(suite, Options(tier="full"), self.player(suite, *how), baseline)
                (found,) = outcome.margins
                yield (
                    f"{scene}, {name}: threshold {found.threshold_db}, change {found.change_db} "
                    f"{found.change_interval} in {found.trials} trials, {outcome.status}"
                )


def main() -> None:
    parts = ("events", "streams", "margins")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds noise/")
    waves = [wave for wave, _ in zip(recordings(given.recordings), range(CALLS + MIXED), strict=False)]
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).joinpath("gates.yaml").touch()
        bench = Bench(root, waves, half_of(Path(os.environ["RIG_TEST_DATA"]), held_out=True)[1])
        for part in given.parts:
            for line in getattr(bench, part)():
                print(line, flush=True)


if __name__ == "__main__":
    main()
