"""Regressions of known size, simulated on a run's or a baseline's clips and put to the real gates.

No model is called. A word that is lost is lost in every repetition of its clip, as with a real regression.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, islice
from statistics import fmean
from typing import cast

import numpy as np

from rig.baseline.file import Baseline
from rig.gates.gate import Evidence, Gate, Outcome
from rig.judging.trials import with_transcript
from rig.records import Clip
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip

SIZES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
REPEATS, MISSES_ALLOWED = 20, 2

Failures = Iterator[tuple[Gate, Outcome]]
# One clip's trials, after the loss of about that share of its words.
Damage = Callable[[list[Trial], float, np.random.Generator], list[Trial]]


@dataclass(frozen=True)
class Simulation:
    suite: Suite
    gates: Sequence[Gate]
    clips: Sequence[list[Trial]]
    baseline: Baseline | None

    @cached_property
    def _selections(self) -> list[tuple[Gate, set[str]]]:
        return [
            (gate, {f.id for f in self.suite.fixtures.values() if gate.selects(f)}) for gate in self.gates
        ]

    def failures(self, clips: Sequence[list[Trial]]) -> Failures:
        """A gate is asked only when the caller gets that far."""
        for gate, selected in self._selections:
            if own := [trial for trials in clips if trials[0].fixture in selected for trial in trials]:
                outcome = gate.judge(Evidence(self.suite, own, self.baseline))
                if outcome.status == "fail":
                    yield gate, outcome

    def after(self, damage: Damage, size: float, rng: np.random.Generator) -> Failures:
        return self.failures([damage(trials, size, rng) for trials in self.clips])


def with_errors(trial: Trial, errors: float, suite: Suite) -> Trial:
    """`errors` may be a mean, which the gates add up as they do whole numbers."""
    within = errors <= suite.fixtures[trial.fixture].max_wer * trial.words + 1e-9
    return replace(trial, errors=cast(int, errors), outcome="pass" if within else "fail")


def stored_trials(baseline: Baseline, clip: Clip, suite: Suite) -> list[Trial]:
    """The baseline's transcripts of a clip, scored again. It has none of a restricted fixture."""
    return [
        with_transcript(Trial(*clip, repetition, "invalid"), transcript, suite)
        for repetition, transcript in enumerate(baseline.clips[clip.name].transcripts, 1)
    ]


def counting_errors(suite: Suite) -> Damage:
    """Each lost word is one more error. This needs no transcript, which a restricted fixture may lack."""
    made: dict[tuple[str, int], list[Trial]] = {}  # by clip and loss, so it serves one simulation only

    def damage(trials: list[Trial], size: float, rng: np.random.Generator) -> list[Trial]:
        if not (lost := rng.binomial(trials[0].words, size)):
            return trials
        if (key := (trials[0].clip, lost)) not in made:
            made[key] = [with_errors(trial, trial.errors + lost, suite) for trial in trials]
        return made[key]

    return damage


def dropping_words(suite: Suite, only_slice: str | None) -> Damage:
    """The transcripts are scored again, so a lost help phrase or entity counts too."""

    @cache
    def scored(clip: Clip, transcript: str) -> Trial:
        return with_transcript(Trial(*clip, 1, "invalid"), transcript, suite)

    def damage(trials: list[Trial], size: float, rng: np.random.Generator) -> list[Trial]:
        clip = Clip(trials[0].fixture, trials[0].condition)
        heard = [(trial.transcript or "").split() for trial in trials]
        kept = rng.random(max(map(len, heard))) >= size
        if kept.all() or only_slice not in (None, suite.fixtures[clip.fixture].slice):
            return trials
        return [scored(clip, " ".join(compress(words, kept))) for words in heard]

    return damage


def smallest_word_loss(
    suite: Suite, trials: Sequence[Trial], gates: Sequence[Gate], baseline: Baseline | None = None
) -> float | None:
    """The least share of words whose loss blocks nine times in ten.

    One trial stands for each clip. It has the clip's mean errors, in the baseline if there is one.
    """
    typical = []
    for clip, own in by_clip(t for t in trials if t.words).items():
        errors = baseline.clips[clip].errors if baseline else [trial.errors for trial in own]
        typical.append([with_errors(own[0], fmean(errors), suite)])
    simulation = Simulation(suite, [g for g in gates if g.TRAITS.reads == "word_errors"], typical, baseline)
    anyway, rng = _blamed(simulation.failures(typical)), np.random.default_rng(0)
    damage = counting_errors(suite)
    for size in SIZES:
        repeats = [simulation.after(damage, size, rng) for _ in range(REPEATS)]
        # What fails without the loss shows nothing about it.
        misses = (failures for failures in repeats if not any(_blamed([each]) - anyway for each in failures))
        if next(islice(misses, MISSES_ALLOWED, None), None) is None:
            return size
    return None


def _blamed(failures: Iterable[tuple[Gate, Outcome]]) -> set[tuple[str, str | None]]:
    """Each gate's name, with a clip unless it judges them all together."""
    return {
        (gate.name, clip)
        for gate, outcome in failures
        for clip in ([None] if gate.TRAITS.pooled else [problem.clip for problem in outcome.problems])
    }
