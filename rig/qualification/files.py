"""The suite and the runs as a bundle holds them, without what is restricted."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.assessment import Assessment
from rig.privacy.redaction import redacted_trial, without_logs
from rig.privacy.text import HIDDEN
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Clip, Unbroken, capture_name
from rig.schema import Record
from rig.store.directory import JOURNAL
from rig.store.journal import journal_bytes
from rig.suite.fixtures import GATES, Fixture
from rig.suite.suite import Suite
from rig.trial import Trial

RECORD, SUITE = "qualification.json", "suite.json"
BASELINE, WITHHELD = "baseline.json", "restricted-trials.json"
_STAND_IN_WORDS = "withheld words"
TRIAL_LIST = TypeAdapter(list[Trial])
Files = dict[str, bytes | Path]  # by their names in the bundle


class StoredSuite(Record):
    config: GatesFile
    fixtures: tuple[Fixture, ...]


def _pseudonymous(fixture: Fixture) -> Fixture:
    """With other words, that keep the fixture under the same gates."""
    entities = tuple(f"entity{number:04}" for number in range(len(fixture.entities)))
    words = {
        "text": " ".join([_STAND_IN_WORDS, *entities]) * fixture.is_speech,
        "help_phrase": fixture.help_phrase and _STAND_IN_WORDS,
        "entities": entities,
        "tags": (),
    }
    return Fixture(**fixture.model_dump() | words)


def _withheld(suite: Suite, show_restricted: bool) -> dict[str, Fixture]:
    return {f.id: _pseudonymous(f) for f in suite.fixtures.values() if f.restricted and not show_restricted}


def _sealed_trial(trial: Trial, fixture: Fixture, as_sealed: Fixture) -> Trial:
    """With no words, but for which of the sealed fixture's entities it lost."""
    renamed = dict(zip(sorted(fixture.entities), sorted(as_sealed.entities), strict=True))
    return replace(
        redacted_trial(trial),
        entities_missing=tuple(renamed[entity] for entity in trial.entities_missing),
        reference=trial.reference and _sealed_trial(trial.reference, fixture, as_sealed),
    )


def suite_files(suite: GatedSuite, *, show_restricted: bool) -> Files:
    fixtures = suite.fixtures | _withheld(suite, show_restricted)
    stored = StoredSuite(config=suite.config, fixtures=tuple(fixtures.values()))
    return {SUITE: stored.model_dump_json(indent=1).encode(), GATES: (suite.root / GATES).read_bytes()}


def _without_words(analysis: Analysis) -> Analysis:
    hidden = [
        each.replaced(transcript=HIDDEN, prompt_transcript=each.prompt_transcript and HIDDEN, audio=None)
        for each in analysis.listeners
    ]
    return analysis.with_listeners(hidden).replaced(control=None)


def run_files(suite: Suite, run: Run, found: Assessment, folder: Path, *, show_restricted: bool) -> Files:
    """A restricted fixture leaves its scores, and neither its words nor its captures."""
    hashes = {name: fixture.answer_hash for name, fixture in _withheld(suite, show_restricted).items()}
    trials = [*found.trials, *found.evidence.on_rungs]
    quoting = set() if show_restricted else {t.key for t in trials if t.private_phrase}
    # `rig verify` has no restricted audio, and so no key. Words that are shown have nothing left to hide.
    shown = {f.id: f.plain_answer_hash for f in suite.fixtures.values() if f.restricted and show_restricted}
    public, files = Run(run.header), Files()
    for entry in run.entries()[1:]:
        if isinstance(entry, Analysis) and entry.key.fixture in hashes:
            entry = _without_words(entry).replaced(answer_hash=hashes[entry.key.fixture])
        elif isinstance(entry, Analysis) and entry.key.fixture in shown:
            entry = entry.replaced(answer_hash=shown[entry.key.fixture])
        elif isinstance(entry, Analysis) and entry.key in quoting:
            entry = _without_words(entry)
        elif isinstance(entry, Attempt) and entry.key.fixture not in hashes:
            files |= {name: folder / name for name in map(capture_name, entry.captures)}
        elif isinstance(entry, Unbroken):
            names = [capture_name(step.capture) for step in entry.steps if step.capture]
            files |= {name: folder / name for name in names}
        public.add(without_logs(entry) if hashes else entry)
    files[JOURNAL] = journal_bytes(public)
    sealed = suite.fixtures | _withheld(suite, show_restricted)
    withheld = [
        _sealed_trial(t, suite.fixtures[t.fixture], sealed[t.fixture])
        for t in trials
        if t.fixture in hashes or t.key in quoting
    ]
    files[WITHHELD] = TRIAL_LIST.dump_json(withheld)
    if baseline := found.baseline:
        clips = {
            name: clip.replaced(answer_hash=stand_in, hearing_hash="")
            if (stand_in := (hashes | shown).get(Clip.named(name).fixture))
            else clip
            for name, clip in baseline.clips.items()
        }
        files[BASELINE] = baseline.replaced(clips=clips).model_dump_json().encode()
    return files
