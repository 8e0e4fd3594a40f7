"""What a run plays."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rig.errors import RigError, did_you_mean
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.recorded_run import Run
from rig.records import MIN_REPETITIONS, Clip, Header, Key
from rig.schema import MAX_REPETITIONS
from rig.suite.config import Condition
from rig.suite.fixtures import Fixture
from rig.trial import Trial

CANARIES = 3


@dataclass(frozen=True)
class More:
    """One part by which a plan grows: its trials, and then any steps of the unbroken sequence."""

    trials: Sequence[Key] = ()
    steps: Sequence[str] = ()
    conditions: Sequence[Condition] = ()  # that the trials name, and the suite lacks
    finished_scenes: Sequence[str] = ()  # whose margins need no more trials
    why: str = ""  # a line for whoever is watching
    from_start: bool = True  # or else each follows on from the one before, with no reset


@dataclass(frozen=True)
class Plan:
    trials: tuple[Key, ...]
    sequences: int = 1  # playings of the unbroken sequence, if the path has one
    spare_sequences: int = 0  # further ones, so that the run could become a baseline
    gated: bool = True  # its results are for the gates, so every listener hears them
    shuffled: bool = False  # where the order matters, so that its effect shows in a baseline's scatter
    own_start: bool = False  # trials start as the DSP needs now, and not as the stored baseline's did
    # Each part is asked for once all before it has been played and analysed. After a resume it is asked anew.
    grow: Callable[[Run], Iterable[More]] = lambda _: ()
    may_add: Sequence[Clip] = ()  # what `grow` may bring in, which privacy has to know at once
    forecast: Callable[[Header], tuple[int, int]] = lambda _: (0, 0)  # the fewest and most trials for margins

    def is_done(self, run: Run) -> bool:
        """A kill can come between two parts, when the journal lacks nothing that it names."""
        return run.is_whole and not any(self.grow(run))

    @property
    def keys(self) -> list[Key]:
        """Its trials, and one of each clip that it may add."""
        return [*self.trials, *(Key(*clip, 1) for clip in self.may_add)]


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


def make_plan(suite: GatedSuite, options: PlanOptions) -> Plan:
    """That of `rig run`. One that could become a baseline plays the sequence as often as that needs."""
    trials = trials_of(suite, options, chosen_clips(suite, options))
    whole = options.tier == "full" and not options.only
    if whole and min(Counter(key.clip for key in trials).values()) >= MIN_REPETITIONS:
        return Plan(trials, spare_sequences=MIN_REPETITIONS - 1, shuffled=True)
    return Plan(trials)


def baseline_plan(suite: GatedSuite, options: PlanOptions) -> Plan:
    trials = trials_of(suite, options, baseline_clips(suite, options))
    return Plan(trials, sequences=MIN_REPETITIONS, shuffled=True, own_start=True)


def trials_of(suite: GatedSuite, options: PlanOptions, clips: Iterable[Clip]) -> tuple[Key, ...]:
    """Each clip is played once before any is played again, so a passing disturbance costs none its quorum."""
    quorum = suite.config.quorum
    usual, for_calls = options.runs or quorum.runs, options.help_runs or options.runs or quorum.help_runs
    keys = (
        Key(*clip, repetition)
        for clip in clips
        for repetition in range(1, 1 + (for_calls if suite.fixtures[clip.fixture].is_call else usual))
    )
    return tuple(sorted(keys, key=lambda key: key.repetition))


def added_trials(clips: Mapping[str, Sequence[Trial]], totals: Mapping[str, int]) -> list[Key]:
    """To bring each clip to its total. Their numbers, and so their seeds, are past any planned one's."""
    keys = (
        Key(*Clip.named(clip), last + number)
        for clip, total in totals.items()
        for last in [max(MAX_REPETITIONS, *(trial.run for trial in clips[clip]))]
        for number in range(1, total - len(clips[clip]) + 1)
    )
    return sorted(keys, key=lambda key: key.repetition)


def baseline_clips(suite: GatedSuite, options: PlanOptions) -> list[Clip]:
    """Those of every tier."""
    conditions = tuple(condition.replaced(tiers=()) for condition in suite.config.conditions)
    return chosen_clips(suite.with_config(conditions=conditions), PlanOptions(tier="full", path=options.path))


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
        if condition.in_tier(options.tier) and (not condition.paths or options.path in condition.paths)
    ]
    return [
        Clip(fixture.id, condition)
        for fixture in fixtures
        for condition in ["", *(each.name for each in conditions if each.selects(fixture))]
    ]


def canary_fixtures(
    suite: GatedSuite, known: Collection[str] = (), *, may_use: Callable[[Fixture], bool]
) -> list[Fixture]:
    """First those that are `known` to the baseline, since only they can be checked."""
    here = [fixture for fixture in suite.fixtures.values() if not fixture.unavailable and may_use(fixture)]
    return sorted(here, key=lambda f: (f.id not in known, f.restricted, not f.is_speech, f.sha256))[:CANARIES]
