"""A baseline and its runs with no audio. The plans, the acceptance and the gates are the rig's own."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rig.baseline.acceptance import Approval
from rig.baseline.excusing import excused
from rig.baseline.file import Baseline
from rig.baseline.recording import for_a_baseline
from rig.baseline.results import scores_by_clip
from rig.baseline.summary import ClipSummary
from rig.gates.gate import Evidence, Traits
from rig.gates.suite import GatedSuite, GatesFile
from rig.gates.verdict import GateResult, apply_gates
from rig.judging.confirming import trials_wanted
from rig.judging.deepening import Depths
from rig.judging.trials import with_hearing
from rig.options import Options
from rig.records import Key
from rig.runs.job import Job
from rig.runs.plan import baseline_plan, make_plan
from rig.suite.fixtures import Fixture
from rig.suite.marking import with_transcript
from rig.trial import Trial, by_clip
from rig.yamlfile import Source

Listener = Callable[[Key], Trial]
FULL = Options(tier="full")
_TWELVE = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima"
_WORDS = _TWELVE.split()
PHRASE, ENTITY = "i need help", "warfarin"


def _on_words(traits: Traits) -> bool:
    return traits.reads_words or traits.reads == "decisions"


def accepted(suite: GatedSuite, listener: Listener, options: Options = FULL) -> Baseline:
    """As a person who accepts the hard clips, and each call that the refusal names."""
    options = for_a_baseline(Job(Path(), options), suite).options
    trials, depths = list(map(listener, baseline_plan(suite, options).trials)), Depths(suite, options)
    while keys := depths.next_trials(by_clip(trials)):
        trials += map(listener, keys)
    clips = {
        name: ClipSummary(stimulus="", answer_hash="", signal={}, **dict(scores))
        for name, scores in scores_by_clip(trials, suite).items()
    }
    excuses = Approval("", hard=True, calls=frozenset(clips)).excuses(
        suite, [Evidence(suite, trials, None)], options
    )
    fields: dict[str, Any] = {"clips": excused(clips, excuses)}  # the gates on words read no other
    return Baseline.model_construct(**fields)


@dataclass(frozen=True)
class Judged:
    gates: Sequence[GateResult]
    trials: Sequence[Trial]

    @property
    def blocked_by(self) -> list[str]:
        return [gate.name for gate in self.gates if gate.status == "fail"]


def run(suite: GatedSuite, baseline: Baseline | None, listener: Listener, options: Options = FULL) -> Judged:
    trials = list(map(listener, make_plan(suite, options).trials))
    while True:
        evidence = [Evidence(suite, trials, baseline)]
        gates = apply_gates(suite, evidence, options, only=lambda traits: traits.confirms)
        if not (keys := trials_wanted(gates, by_clip(trials))):
            others = apply_gates(suite, evidence, options, only=lambda t: _on_words(t) and not t.confirms)
            return Judged([*gates, *others], trials)
        trials = [*trials, *map(listener, keys)]


@dataclass(frozen=True)
class Rates:
    """Of one clip, in each trial."""

    errs: float = 0  # a word is misheard, and with the square of this, a second
    misses: float = 0  # its help phrase
    loses_entity: float = 0
    silent: float = 0  # nothing at all is heard


def made_up_suite(clips: int, **settings: object) -> GatedSuite:
    """In four slices. One clip in twelve is a call, and one in three has an entity."""

    def fixture(number: int) -> Fixture:
        is_call, has_entity = number % 12 == 0, number % 3 == 1
        return Fixture(
            id=f"clip-{number:04}",
            text=" ".join(_WORDS[: 5 + number % 7] + [PHRASE] * is_call + [ENTITY] * has_entity),
            help_phrase=PHRASE if is_call else None,
            entities=(ENTITY,) * has_entity,
            slice=f"slice-{number // 3 % 4}",
            speaker=f"speaker-{number % 12}",
            consent="-",
            duration_s=1,
            sha256="",
        )

    fixtures = {each.id: each for each in map(fixture, range(clips))}
    return GatedSuite(Path(), GatesFile.model_validate(settings), fixtures, Source(Path()))


def usual_rates(suite: GatedSuite, rng: random.Random) -> dict[str, Rates]:
    """Of the clips, 40% are never misheard, 20% seldom, 30% often and 10% always.

    One call in three is missed, in 10 to 40% of its trials. One entity in five is lost, in up to 50%.
    """
    return {
        name: Rates(
            errs=rng.choices([0, rng.uniform(0, 0.1), rng.uniform(0.1, 0.9), 1], [4, 2, 3, 1])[0],
            misses=rng.uniform(0.1, 0.4) if rng.random() < 1 / 3 else 0,
            loses_entity=rng.uniform(0, 0.5) if rng.random() < 1 / 5 else 0,
        )
        for name in suite.fixtures
    }


def listener_of(
    suite: GatedSuite, rng: random.Random, *, scored: bool
) -> Callable[[Mapping[str, Rates]], Listener]:
    """A word that is heard scores about 0.9, and one that is not about 0.3. The score knows no more."""

    @cache
    def scoring(name: str, transcript: str) -> Trial:
        return with_transcript(Trial(name, "", 1, "invalid"), transcript, suite)

    def hear(rates: Rates, key: Key) -> Trial:
        fixture, chance = suite.fixtures[key.fixture], rng.random()
        lost = {*_WORDS[: (chance < rates.errs) + (chance < rates.errs**2 / 2)]}
        lost |= {
            word
            for word, rate in (("help", rates.misses), (ENTITY, rates.loses_entity))
            if rng.random() < rate
        }
        words = fixture.text.split()
        lost = set(words) if rng.random() < rates.silent else lost
        heard = scoring(key.fixture, " ".join(word for word in words if word not in lost))
        trial = replace(heard, run=key.repetition, capture=str(rng.random()))
        slip = rng.gauss(0, 0.02)
        by_word = [min((0.3 if word in lost else 0.9) + slip, 1) for word in words] if scored else []
        return with_hearing(trial, by_word, fixture)

    return lambda rates: lambda key: hear(rates[key.fixture], key)
