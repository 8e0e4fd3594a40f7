"""Suites, trials and baselines made without audio, for tests of the gates."""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from rig.baseline.file import Baseline
from rig.baseline.results import scores_of
from rig.baseline.summary import ClipSummary
from rig.gates.gate import Evidence
from rig.gates.suite import GatedSuite, GatesFile
from rig.gates.verdict import apply_gates
from rig.judging.confirming import trials_wanted
from rig.judging.trials import with_hearing
from rig.options import Options
from rig.records import System
from rig.scoring.normalise import spoken
from rig.signal import measures
from rig.suite.fixtures import Fixture
from rig.suite.marking import with_transcript
from rig.trial import Trial, by_clip
from rig.yamlfile import Source


def fixture(name, text, **more):
    return Fixture(
        **{"id": name, "text": text, "speaker": name, "consent": "-", "duration_s": 1, "sha256": name} | more
    )


TEN = "alpha bravo charlie delta echo foxtrot golf hotel india juliet"
HUNDRED = " ".join([TEN] * 10)
CALL = fixture("call", f"{TEN} I need help {TEN}", help_phrase="I need help", max_wer=0.5)
RELATIVE = {"kind": "relative", "tolerance": "1%"}
# The measures of a trial with nothing wrong.
SOUND = dict.fromkeys(measures.GATED, 0.0) | {
    "distortion_db": -40, "capture_dbfs": -30, "speech_dbfs": -20, "match_db": 40, "rate_match_db": 40
}  # fmt: skip


def without(words, text=HUNDRED):
    return " ".join(text.split()[words:])


def speakers(number):
    return [fixture(f"s{index}", HUNDRED, max_wer=0.9) for index in range(number)]


def suite_of(fixtures, *gates, **settings):
    config = GatesFile(gates=[{"name": "it", "why": "because", **gate} for gate in gates], **settings)
    return GatedSuite(Path(), config, {each.id: each for each in fixtures}, Source(Path()))


def heard(suite, **transcripts):
    """Each fixture's own text unless another, or a list with one for each run, is given. None is invalid."""
    trials = []
    for name, each in suite.fixtures.items():
        texts = transcripts.get(name, each.text)
        for run, text in enumerate(texts if isinstance(texts, list) else [texts], 1):
            trial = Trial(name, "", run, "invalid", reasons=("lost",))
            trials.append(
                trial
                if text is None
                else with_transcript(replace(trial, capture=f"{name}{run}"), text, suite)
            )
    return trials


def scored(suite, score=0.9, *, seed=0, words=None, **by_fixture):
    """Five trials of each fixture, heard rightly. A word has its own score, its fixture's, or `score`."""
    rng, trials = np.random.default_rng(seed), []
    for trial in heard(suite, **{name: [each.text] * 5 for name, each in suite.fixtures.items()}):
        each, slip = suite.fixtures[trial.fixture], rng.normal(0, 0.002)
        by_word = [
            (words or {}).get(word, by_fixture.get(each.id, score)) + slip for word in spoken(each.text)
        ]
        trials.append(with_hearing(trial, by_word, each))
    return trials


def baseline_of(trials, hard=(), suite=None):
    def scores(runs):
        return scores_of(runs, suite.fixtures[runs[0].fixture].entities if suite else ())

    clips = {
        clip: ClipSummary(
            stimulus="",
            answer_hash="",
            signal=runs[0].measures,
            **dict(scores(runs)) | {"hard": clip in hard},
        )
        for clip, runs in by_clip(trials).items()
    }
    return Baseline.model_construct(clips=clips, system=System(path="loopback"))


def confirmed(suite, trials, baseline, **options):
    """The gates by name, and all trials. A suspect's added ones come out as its planned ones did."""
    again = {clip: cycle(own) for clip, own in by_clip(trials).items()}
    while True:
        found = apply_gates(suite, [Evidence(suite, trials, baseline)], Options(**options))
        if not (keys := trials_wanted(found, by_clip(trials))):
            return {gate.name: gate for gate in found}, trials
        trials = [*trials, *(replace(next(again[key.clip]), run=key.repetition) for key in keys)]


def results(suite, trials, before=None, hard=(), **options):
    return confirmed(suite, trials, baseline_of(before, hard, suite) if before else None, **options)[0]
