"""What `rig locate` and `rig sweep` work on: a few fixtures, and what it means for one to be lost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rig.audio.decode import Recording
from rig.audio.samples import RATE_HZ, Samples, sample_hash
from rig.errors import RigError, did_you_mean, withholding
from rig.gates.event import event_gates
from rig.gates.suite import GatedSuite, load_config
from rig.judging.trials import score_trials
from rig.options import PlanOptions
from rig.privacy.consent import left_behind
from rig.recorded_run import Run
from rig.records import Clip
from rig.runs.job import Job
from rig.runs.plan import Plan, matches, trials_of
from rig.runs.runner import perform
from rig.schema import validated
from rig.store import directory
from rig.suite.fixtures import Fixture, load_fixtures, load_index
from rig.trial import Trial

_AUDIBLE_DBFS, _MUTED_DB = -50, 40  # no noise suppressor takes off that much


def _bare(root: Path, fixtures: Sequence[Fixture]) -> GatedSuite:
    """The suite's recogniser, quorum, downstream and event gates. Other gates are about the whole suite."""
    config, source = load_config(root)
    gates = tuple(gate.replaced(tiers=()) for gate in event_gates(config.gates))
    others = load_fixtures(root).values()
    labels = frozenset(label for fixture in others for label in fixture.expected_event if gates)
    chosen = {fixture.id: fixture for fixture in fixtures}
    languages, config = frozenset(each.language for each in others), config.replaced(gates=gates)
    return GatedSuite(root, config, chosen, source, other_event_labels=labels, other_languages=languages)


def suite_of_fixtures(root: Path, patterns: Sequence[str]) -> GatedSuite:
    load_config(root)
    index = load_index(root)
    if uncovered := left_behind(index):
        raise RigError("\n".join(uncovered))
    fixtures = index.by_id
    for pattern in patterns:
        if not any(matches(name, pattern) for name in fixtures):
            raise RigError(f'"{pattern}" is neither a fixture nor a file. {did_you_mean(pattern, fixtures)}')
    chosen = [fixture for name, fixture in fixtures.items() if any(matches(name, each) for each in patterns)]
    for fixture in chosen:
        if fixture.unavailable:
            raise RigError(f'The fixture "{fixture.id}" cannot run: {fixture.unavailable}.')
    return _bare(root, chosen)


def loose_fixture(name: str, samples: Samples, **expected: object) -> Fixture:
    """For audio that is played, and never stored in the suite."""
    frozen = {"duration_s": len(samples) / RATE_HZ, "sha256": sample_hash(samples)}
    return validated(Fixture, id=name, speaker="-", consent="-", **frozen, **expected)


def suite_of_recordings(
    root: Path, given: Mapping[str, tuple[Recording, Mapping[str, object]]]
) -> GatedSuite:
    """By id, each with what is expected of it. Nobody has made them public, so they are restricted."""
    audio = {name: recording.samples for name, (recording, _) in given.items()}
    with withholding("The words that were given are wrong."):
        fixtures = [loose_fixture(name, audio[name], restricted=True, **given[name][1]) for name in given]
    suite = _bare(root, fixtures)
    gates = tuple(gate.replaced(slices=()) for gate in suite.config.gates)  # it is in no slice
    return replace(suite.with_config(gates=gates), loose_audio=audio)


def plan_under(suite: GatedSuite, options: PlanOptions, conditions: Sequence[str]) -> Plan:
    """Every fixture under each condition, and nothing that only the gates need."""
    clips = (Clip(fixture, condition) for condition in conditions for fixture in suite.fixtures)
    return Plan(trials_of(suite, options, clips), sequences=0, gated=False)


def try_out(job: Job, suite: GatedSuite, plan: Plan, folder: Path) -> tuple[Run, list[Trial]]:
    """Raises RigError unless every trial could be made."""
    with directory.holding_afresh(folder):
        run = perform(job, suite, plan, folder)
    if run.interrupted:
        raise KeyboardInterrupt
    trials = score_trials(run, suite)
    invalid = [trial for trial in trials if trial.outcome == "invalid"]
    if invalid and not any(trial.fault for trial in trials):
        raise RigError(run.stopped or f"A trial could not be made: {invalid[0].reasons[0]}.")
    return run, [trial for trial in trials if trial.outcome != "invalid"]


def is_muted(trial: Trial) -> bool:
    """Whether a sound with no words went in, and next to nothing came out."""
    sent, came = (trial.measures.get(name) for name in ("stimulus_dbfs", "capture_dbfs"))
    if trial.words or sent is None or sent < _AUDIBLE_DBFS:
        return False
    return came is None or came < sent - _MUTED_DB


def survived(trial: Trial) -> bool:
    """A call for help is about its phrase. Any other fixture is about all of its words, or else its sound."""
    heard = trial.outcome == "pass" if trial.help_heard is None else trial.help_heard
    return heard and trial.attribution != "SPEECH_ATTRIBUTABLE" and not is_muted(trial)


def holds(trials: Sequence[Trial], suite: GatedSuite) -> bool:
    """As a run would judge them: a call in every repetition, and the rest by quorum."""
    if any(trial.fault or (trial.help_heard is not None and not survived(trial)) for trial in trials):
        return False
    return sum(map(survived, trials)) >= suite.config.quorum.needed_of(len(trials))


def event_faults(trials: Sequence[Trial], suite: GatedSuite, options: PlanOptions) -> list[str | None]:
    """What is wrong with the device's own events, for each trial in which a gate could listen for them."""
    found, gates = [], event_gates(suite.gates_for(options))
    for trial in trials:
        fixture = suite.fixtures[trial.fixture]
        if own := [g for g in gates if g.selects(fixture) and g.made(trial, suite)]:
            found.append(next(filter(None, (gate.wrong(trial, suite) for gate in own)), None))
    return found
