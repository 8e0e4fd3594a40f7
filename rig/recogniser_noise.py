"""How much a team's own recogniser varies on the very same captures, and the tolerances that this needs."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from rig.audio.samples import read_wav
from rig.gates.asr_ifr import AsrIfrGate
from rig.gates.relative import RelativeGate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.reports.proof import Needed, RecogniserNoise
from rig.runs.job import Job
from rig.runs.transcriber import Transcriber
from rig.scoring.normalise import normalise
from rig.suite.marking import with_transcript
from rig.trial import Trial, by_clip

ASKINGS = 5
_SIGMAS = 2.6  # what two askings may differ by, 99 times in 100
_STEP = 0.001  # to which a tolerance is rounded up


def _asked_again(job: Job, suite: GatedSuite, trials: Sequence[Trial], folder: Path) -> Iterator[list[Trial]]:
    transcriber = Transcriber(job.with_options(cache=False), suite, suite.recogniser)

    def ask(trial: Trial) -> Trial:
        heard = transcriber.transcribe(read_wav(folder / str(trial.capture)), suite.fixtures[trial.fixture])
        return replace(with_transcript(trial, heard.text, suite), latency_s=heard.decode_s)

    with ThreadPoolExecutor(transcriber.recogniser.workers) as pool, closing(transcriber):
        for number in range(2, ASKINGS + 1):
            job.progress.say(f"Asking about the same captures: {number} of {ASKINGS}")
            yield list(pool.map(ask, trials))


def _wer(trials: Sequence[Trial]) -> float:
    """Each clip weighs by its words however often it was played, as in a `relative` gate."""
    clips = by_clip(trial for trial in trials if trial.words).values()
    words = sum(own[0].words for own in clips)
    return sum(fmean(trial.errors for trial in own) for own in clips) / words if words else 0


def _needed(
    suite: GatedSuite, askings: Sequence[Sequence[Trial]], alike: Sequence[Sequence[GateResult]]
) -> Iterator[Needed]:
    """Enough for the difference between two askings, and for the largest rise in any A/A run."""
    for gate in suite.gates:
        rises = [
            change
            for results in alike
            for result in results
            if result.name == gate.name and isinstance(change := result.figures.get("change"), float)
        ]
        if isinstance(gate, RelativeGate):
            wers = [_wer([t for t in each if gate.selects(suite.fixtures[t.fixture])]) for each in askings]
            rises.append(_SIGMAS * math.sqrt(2) * stdev(wers))
        if rises and isinstance(gate, RelativeGate | AsrIfrGate):
            needs = round(math.ceil(round(max(0, *rises) / _STEP, 6)) * _STEP, 6)
            yield Needed(gate=gate.name, has=gate.tolerance, needs=needs)


def measure_noise(
    job: Job, suite: GatedSuite, trials: Sequence[Trial], folder: Path, alike: Sequence[Sequence[GateResult]]
) -> RecogniserNoise:
    """`trials` are those of the run in `folder`, and count as the first asking."""
    first = [trial for trial in trials if trial.transcript is not None]
    askings = [first, *_asked_again(job, suite, first, folder)]
    by_capture, wers = list(zip(*askings, strict=True)), list(map(_wer, askings))
    times_s = [trial.latency_s or 0 for asking in askings[1:] for trial in asking]
    return RecogniserNoise(
        askings=ASKINGS,
        captures=len(first),
        other_words=sum(len({normalise(t.transcript or "") for t in own}) > 1 for own in by_capture),
        other_outcome=tuple(sorted({own[0].clip for own in by_capture if len({t.outcome for t in own}) > 1})),
        other_calls=tuple(
            sorted(
                {own[0].clip for own in by_capture if len({(t.help_heard, t.false_help) for t in own}) > 1}
            )
        ),
        wer=(min(wers), max(wers)),
        p95_s=round(float(np.quantile(times_s or [0], 0.95)), 3),
        tolerances=tuple(_needed(suite, askings, alike)),
    )
