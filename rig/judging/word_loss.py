"""Regressions of known size, simulated on a run's or a baseline's clips and put to the real gates.

No model is called. A word that is lost is lost in every repetition of its clip, as with a real regression.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import compress, cycle, islice

import numpy as np

from rig.baseline.file import Baseline
from rig.gates.gate import Evidence, Gate
from rig.records import Clip
from rig.schema import MAX_REPETITIONS
from rig.suite.marking import with_transcript
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip

SIZES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
REPEATS, MISSES_ALLOWED = 20, 2
_POOL = 20  # of a clip's trials. A call may have hundreds

Failures = Iterator[tuple[Gate, str | None]]  # each with its clip, unless the gate judges them all together
# One clip's trials, after the loss of about that share of its words.
Damage = Callable[[list[Trial], float, np.random.Generator], list[Trial]]


@dataclass(frozen=True)
class Simulation:
    """Each clip's trials come round again, for as many as are planned or as its confirmation needs."""

    suite: Suite
    gates: Sequence[Gate]
    clips: Sequence[list[Trial]]
    planned: Mapping[str, int]  # by clip
    baseline: Baseline | None
    _alone: dict[object, bool] = field(default_factory=dict, init=False)

    @cached_property
    def _selections(self) -> list[tuple[Gate, set[str]]]:
        """The gates on single clips come first, since their answers are remembered."""
        gates = sorted(self.gates, key=lambda gate: gate.TRAITS.pooled)
        return [(gate, {f.id for f in self.suite.fixtures.values() if gate.selects(f)}) for gate in gates]

    def _played(self, trials: Sequence[Trial], total: int = 0) -> list[Trial]:
        planned = self.planned[trials[0].clip]
        added = (
            replace(trial, run=MAX_REPETITIONS + number)
            for number, trial in enumerate(islice(cycle(trials), planned, max(total, planned)), 1)
        )
        return [*islice(cycle(trials), planned), *added]

    def _fails_alone(self, gate: Gate, trials: Sequence[Trial], total: int = 0) -> bool:
        outcome = gate.judge(Evidence(self.suite, self._played(trials, total), self.baseline))
        wanted = max((each.wanted for each in outcome.suspects), default=0)
        return outcome.status == "fail" or (wanted > total and self._fails_alone(gate, trials, wanted))

    def failures(self, clips: Sequence[list[Trial]]) -> Failures:
        """A gate is asked only when the caller gets that far."""
        for gate, selected in self._selections:
            own = [trials for trials in clips if trials[0].fixture in selected]
            for trials in () if gate.TRAITS.pooled else own:
                key = gate.name, trials[0].clip, tuple((trial.errors, trial.transcript) for trial in trials)
                if key not in self._alone:
                    self._alone[key] = self._fails_alone(gate, trials)
                if self._alone[key]:
                    yield gate, trials[0].clip
            if gate.TRAITS.pooled and own:
                played = [trial for trials in own for trial in self._played(trials)]
                if gate.judge(Evidence(self.suite, played, self.baseline)).status == "fail":
                    yield gate, None

    def after(self, damage: Damage, size: float, rng: np.random.Generator) -> Failures:
        return self.failures([damage(trials, size, rng) for trials in self.clips])


def with_errors(trial: Trial, errors: int, suite: Suite) -> Trial:
    """It has nothing else to go by, so it has no score."""
    within = errors <= suite.fixtures[trial.fixture].max_wer * trial.words + 1e-9
    return Trial(*trial.key, "pass" if within else "fail", transcript="", errors=errors, words=trial.words)


def stored_trials(baseline: Baseline, clip: Clip, suite: Suite) -> list[Trial]:
    """The baseline's transcripts of a clip, scored again. It has none of a restricted fixture."""
    return [
        with_transcript(Trial(*clip, 1, "invalid"), transcript, suite)
        for transcript in baseline.clips[clip.name].transcripts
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

    Each clip starts from its errors in the baseline, if there is one.
    """
    clips, pools = by_clip(t for t in trials if t.words and not t.is_added), []
    for clip, own in clips.items():
        errors = baseline.clips[clip].errors if baseline else [trial.errors for trial in own]
        made = {each: with_errors(own[0], each, suite) for each in set(errors)}
        pools.append([made[each] for each in errors[:_POOL]])
    planned = {clip: len(own) for clip, own in clips.items()}
    simulation = Simulation(
        suite, [g for g in gates if g.TRAITS.reads == "word_errors"], pools, planned, baseline
    )
    # What fails without the loss shows nothing about it.
    anyway = {(gate.name, clip) for gate, clip in simulation.failures(pools)}
    damage, rng = counting_errors(suite), np.random.default_rng(0)
    for size in SIZES:
        repeats = (simulation.after(damage, size, rng) for _ in range(REPEATS))
        misses = (each for each in repeats if all((gate.name, clip) in anyway for gate, clip in each))
        if next(islice(misses, MISSES_ALLOWED, None), None) is None:
            return size
    return None
