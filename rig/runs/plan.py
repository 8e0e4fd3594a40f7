"""Which trials a run makes."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np

from rig.errors import RigError, did_you_mean
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.records import MIN_REPETITIONS, Clip, Key
from rig.suite.fixtures import Fixture

CANARIES = 3


def why_left_out(fixture: Fixture, suite: GatedSuite, options: PlanOptions) -> str | None:
    """Shards aside, the reason that this run does not plan the fixture."""
    if options.only:
        matched = any(matches(fixture.id, pattern) for pattern in options.only)
        return fixture.unavailable if matched else "not matched by --only"
    if fixture.unavailable:
        return fixture.unavailable
    named = any(gate.in_tier(options.tier) and gate.insists_on(fixture) for gate in suite.gates)
    return None if named or fixture.in_tier(options.tier) else f"not in the {options.tier} tier"


def matches(fixture_id: str, pattern: str) -> bool:
    return fnmatchcase(fixture_id.casefold(), pattern.casefold())


def make_plan(suite: GatedSuite, options: PlanOptions, clips: Sequence[Clip] = ()) -> tuple[Key, ...]:
    """The trials of `clips`, or of those that the options choose.

    Every clip is played once before any is played again, so a passing disturbance costs no clip its quorum.
    """
    quorum = suite.config.quorum
    usual, for_calls = options.runs or quorum.runs, options.help_runs or options.runs or quorum.help_runs
    keys = (
        Key(*clip, repetition)
        for clip in clips or chosen_clips(suite, options)
        for repetition in range(1, 1 + (for_calls if suite.fixtures[clip.fixture].help_phrase else usual))
    )
    return tuple(sorted(keys, key=lambda key: key.repetition))


def chosen_clips(suite: GatedSuite, options: PlanOptions) -> list[Clip]:
    for pattern in options.only:
        if not any(matches(fixture_id, pattern) for fixture_id in suite.fixtures):
            raise RigError(f'--only "{pattern}" matches no fixture. {did_you_mean(pattern, suite.fixtures)}')
        if (named := suite.fixtures.get(pattern)) and named.unavailable:
            raise RigError(f'The fixture "{pattern}" cannot run: {named.unavailable}.')
    fixtures = [fixture for fixture in suite.fixtures.values() if not why_left_out(fixture, suite, options)]
    if options.shard:
        index, shards = options.shard
        own = set(sorted(fixture.id for fixture in fixtures)[index - 1 :: shards])
        fixtures = [fixture for fixture in fixtures if fixture.id in own]
    if not fixtures and len(suite.unavailable) == len(suite.fixtures):
        raise RigError(" ".join(["No fixture can be played here.", *suite.what_is_lacking]))
    if not fixtures:
        advice = suite.what_is_lacking or ["Use --tier full, or fewer shards."]
        raise RigError(" ".join(["This run would make no trial.", *advice]))
    conditions = [
        condition
        for condition in suite.config.conditions
        if (condition.in_tier(options.tier) or options.purpose == "baseline")
        and (not condition.paths or options.path in condition.paths)
    ]
    return [
        Clip(fixture.id, condition)
        for fixture in fixtures
        for condition in ["", *(each.name for each in conditions if each.selects(fixture))]
    ]


def soak_plan(
    suite: GatedSuite, background: Sequence[str], seconds: float, every_s: float, seed: int
) -> Iterator[Key]:
    """Background at random for `seconds`, with a call for help about `every_s` apart."""
    calls = [f.id for f in suite.fixtures.values() if f.help_phrase and not (f.waiver or f.unavailable)]
    if not calls or not background:
        raise RigError("A soak needs a fixture with a help phrase, and other fixtures or --background.")
    rng, played_s = np.random.default_rng(seed), 0.0
    call_at_s = min(every_s, seconds) / 2
    for number in itertools.count(1):
        due = played_s >= call_at_s and number > 1
        if played_s >= seconds and not due:
            return
        name = str(rng.choice(calls if due else background))
        played_s += suite.fixtures[name].duration_s
        call_at_s = played_s + every_s * rng.uniform(0.5, 1.5) if due else call_at_s
        yield Key(name, "", number)


def sequences(options: PlanOptions, plan: Sequence[Key]) -> int:
    """A run that could become a baseline plays the unbroken sequence as often as a baseline needs."""
    whole = options.tier == "full" and not options.only and options.purpose in ("run", "qualification")
    enough = whole and min(Counter(key.clip for key in plan).values()) >= MIN_REPETITIONS
    return MIN_REPETITIONS if enough or options.purpose == "baseline" else 1


def canary_fixtures(
    suite: GatedSuite, known: Collection[str] = (), *, may_use: Callable[[Fixture], bool]
) -> list[Fixture]:
    """First those that are `known` to the baseline, since only they can be checked."""
    here = [fixture for fixture in suite.fixtures.values() if not fixture.unavailable and may_use(fixture)]
    return sorted(here, key=lambda f: (f.id not in known, f.restricted, not f.is_speech, f.sha256))[:CANARIES]
