"""The hearing score against WER, on real speech behind the reference front ends.

RIG_TEST_DATA=DIR python -m benchmarks.hearing [--parts PART...] [--seed N] [--tuning]

Transcripts are cached, so a run that was cut short soon catches up.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from benchmarks.real_suite import build_front_end, real_utterances
from rig.asr.settings import RecogniserSettings
from rig.audio.samples import Samples
from rig.baseline.hearing import Sides
from rig.baseline.results import scores_by_clip
from rig.gates.hearing import HearingGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.trials import score_trials
from rig.options import Options
from rig.probing import plan_under
from rig.recorded_run import Run
from rig.runs.job import Job
from rig.runs.runner import perform
from rig.suite.fixtures import Fixture
from rig.suite.marking import with_transcript
from rig.trial import Trial
from rig.yamlfile import Source

UTTERANCES, MIXES = 40, 3
HELD_OUT_SEED = 5_000
CODEC = "OPUS_BPS=12000"
SECOND_OPINION = RecogniserSettings(model="openai/whisper-small")
GATE = HearingGate(name="hearing", kind="hearing", why="It is what is measured here.")
CLEAR_T = 2  # a change of fewer standard errors has no direction to speak of

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Build:
    front_end: str
    change: str
    settings: tuple[str, ...] = (CODEC,)
    fault: str | None = None


BUILDS = (
    Build("speex", ""),
    Build("speex", "no codec", ()),
    Build("speex", "no noise suppressor", (CODEC, "SUPPRESS=0")),
    Build("speex", "Opus at 9 kbit/s", ("OPUS_BPS=9000",)),
    Build("speex", "low-pass at 3.4 kHz", fault="bandwidth:3400"),
    Build("speex", "2% of the audio zeroed", fault="dropout:10"),
    Build("speex", "a noise gate at -52 dBFS", fault="gated:-52"),
    Build("webrtc", ""),
    Build("webrtc", "no codec", ()),
    Build("webrtc", "no noise suppressor", (CODEC, "SUPPRESS=0")),
    Build("webrtc", "clipped at -20 dBFS", fault="clipping:-20"),
    Build("webrtc", "white noise at -45 dBFS", fault="noise:-45"),
    Build("webrtc", "3% of the audio lost", fault="lost:15"),
    Build("webrtc", "a notch from 1.5 to 3.2 kHz", fault="notch:1500"),
)


def suite_of(root: Path, clips: Sequence[tuple[Fixture, Samples]]) -> GatedSuite:
    fixtures, audio = {f.id: f for f, _ in clips}, {f.id: samples for f, samples in clips}
    return GatedSuite(root, GatesFile(gates=(GATE,)), fixtures, Source(root), audio)


def play(suite: GatedSuite, build: Build, seed: int, runs: int = 1) -> Run:
    """As a sweep, which has no unbroken sequence."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as folder:
        device = str(build_front_end(build.front_end, Path(out), *build.settings))
        options = Options(tier="full", runs=runs, seed=seed, device=device, fault=build.fault)
        run = perform(Job(suite.root, options), suite, plan_under(suite, options, [""]), Path(folder))
    assert run.is_whole, run.stopped
    return run


def by_second_opinion(suite: GatedSuite, build: Build, seed: int) -> list[Trial]:
    """It is given no expected words, so that it spends no time on a hearing score."""
    wordless = {name: fixture.replaced(text="") for name, fixture in suite.fixtures.items()}
    run = play(replace(suite.with_config(recogniser=SECOND_OPINION), fixtures=wordless), build, seed)
    trials = (Trial(*key, "invalid") for key in run.header.plan)
    return [with_transcript(trial, run.analyses[trial.key].transcript, suite) for trial in trials]


def t_of(changes: Values) -> float:
    return float(changes.mean() / changes.std(ddof=1) * np.sqrt(len(changes)))


def wer_gains(before: Sequence[Trial], after: Sequence[Trial]) -> Values:
    """Their mean is the fall in pooled WER, so that up is better, as with the hearing score."""
    fewer = np.array([a.errors - b.errors for a, b in zip(before, after, strict=True)], float)
    gains: Values = fewer / np.mean([trial.words for trial in before])
    return gains


def changes(suite: GatedSuite, seed: int, *, second_opinion: bool) -> Iterator[str]:
    """Each build against the first of its front end, and on a seed of its own, as on a bench."""
    ratios = []
    for number, build in enumerate(BUILDS, seed):
        now = [score_trials(play(suite, build, number), suite)]
        now += [by_second_opinion(suite, build, number)] if second_opinion else []
        if not build.change:
            before = now
            rates = (sum(t.errors for t in own) / sum(t.words for t in own) for own in now)
            score = np.mean([trial.hearing or 0 for trial in now[0]])
            yield f"{build.front_end}: hearing {score:.3f}, WER {', '.join(f'{rate:.1%}' for rate in rates)}"
            continue
        heard = np.array(
            [(b.hearing or 0) - (a.hearing or 0) for a, b in zip(before[0], now[0], strict=True)]
        )
        wers = [wer_gains(*sides) for sides in zip(before, now, strict=True)]
        tenths = np.array([part.mean() for part in np.array_split(heard, 10)])
        sides = (scores_by_clip(each[0], suite) for each in (before, now))
        result = Sides(suite.fixtures, next(sides), next(sides), True, suite.budget).compare().result
        line = f"  {build.change}: {result}; hearing {heard.mean():+.3f} (t {t_of(heard):+.1f})"
        for gains in wers:
            agree = np.count_nonzero(np.sign(tenths) == np.sign(gains.mean()))
            line += f"; WER {-100 * gains.mean():+.1f} (t {-t_of(gains):+.1f}), {agree} of 10 tenths agree"
        if max(abs(t_of(heard)), abs(t_of(wers[0]))) >= CLEAR_T:
            ratios.append((t_of(heard) / t_of(wers[0])) ** 2)
            line += f"; WER needs {ratios[-1]:.1f} times the trials"
        yield line
    yield f"The median of those {len(ratios)} changes: WER needs {median(ratios):.1f} times the trials"


def main() -> None:
    parts = ("changes", "small")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="small adds to changes")
    parser.add_argument("--seed", type=int, default=HELD_OUT_SEED, help="the first. Runs take the next ones")
    parser.add_argument("--tuning", action="store_true", help="use the clips on which the method was chosen")
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds speech/, noise/ and rir/")
    clips = real_utterances(Path(os.environ["RIG_TEST_DATA"]), UTTERANCES, MIXES, held_out=not given.tuning)
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).joinpath("gates.yaml").touch()
        for line in changes(suite_of(root, clips), given.seed, second_opinion="small" in given.parts):
            print(line, flush=True)


if __name__ == "__main__":
    main()
