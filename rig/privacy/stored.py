"""Baselines and runs under today's restrictions. A fixture may have been public when they were made."""

from collections.abc import Callable
from dataclasses import replace

from rig.baseline.file import Baseline, load_baseline
from rig.baseline.recounting import recounted
from rig.baseline.summary import ClipSummary
from rig.privacy.quotes import without_quote
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Canaries, Clip, Entry, Stop, System, Unbroken
from rig.suite.suite import Suite, fingerprint_of


def _keying(suite: Suite, fixture_id: str) -> Callable[[str], str]:
    return suite.fixtures[fixture_id].keyed if fixture_id in suite.fixtures else str


def _fingerprint(stored: str, suite: Suite) -> str:
    """One that was made from plain hashes is itself a plain hash of the restricted words."""
    plain = fingerprint_of((f.id, f.sha256, f.plain_answer_hash) for f in suite.fixtures.values())
    return suite.fingerprint if stored == plain else stored


def _canaries(stored: Canaries, suite: Suite) -> Canaries:
    return stored.changed(lambda name, canary: canary.keyed(_keying(suite, name)))


def _clip(name: str, clip: ClipSummary, suite: Suite) -> ClipSummary:
    fixture_id = Clip.named(name).fixture
    heard = {text for each in clip.listeners for text in each.transcripts}
    restricted = fixture_id in suite.fixtures and suite.fixtures[fixture_id].restricted
    if restricted or any(map(suite.holds_private_phrase, heard)):
        clip = clip.with_listeners([each.replaced(transcripts=()) for each in clip.listeners])
    key = _keying(suite, fixture_id)
    return clip.replaced(answer_hash=key(clip.answer_hash), hearing_hash=key(clip.hearing_hash))


def guarded_baseline(baseline: Baseline, suite: Suite) -> Baseline:
    """With no transcript of restricted words, and no hash of them against which a guess could be checked."""
    if not any(fixture.restricted for fixture in suite.fixtures.values()):
        return baseline
    clips = {name: _clip(name, clip, suite) for name, clip in baseline.clips.items()}
    guarded = baseline.replaced(clips=clips, canaries=_canaries(baseline.canaries, suite))
    if guarded == baseline:
        return baseline
    still_true = _fingerprint(baseline.suite_fingerprint, suite) == suite.fingerprint
    return guarded.replaced(suite_fingerprint=suite.fingerprint if still_true else "")


def load_guarded(suite: Suite, system: System) -> Baseline | None:
    baseline = load_baseline(suite.root, system)
    return baseline and guarded_baseline(recounted(baseline, suite), suite)


def without_quotes(entry: Entry) -> Entry:
    """A journal's record, whose messages no longer quote the device."""
    match entry:
        case Unbroken():
            steps = (
                replace(step, problem=step.problem and without_quote(step.problem)) for step in entry.steps
            )
            return entry.replaced(steps=tuple(steps))
        case Attempt():
            return replace(entry, problem=entry.problem and without_quote(entry.problem))
        case Stop():
            return entry.replaced(reason=without_quote(entry.reason))
    return entry


def guarded_run(run: Run, suite: Suite) -> Run:
    """So that it still fits the suite, and whatever is made from it may be shared."""
    restricted = {name for name, fixture in suite.fixtures.items() if fixture.restricted}
    if not restricted:
        return run
    heard_them = not restricted.isdisjoint(run.header.fixtures)
    guarded = Run(run.header.replaced(suite_fingerprint=_fingerprint(run.header.suite_fingerprint, suite)))
    for entry in run.entries()[1:]:
        if isinstance(entry, Canaries):
            entry = _canaries(entry, suite)
        elif isinstance(entry, Analysis):
            entry = entry.replaced(answer_hash=_keying(suite, entry.key.fixture)(entry.answer_hash))
        guarded.add(without_quotes(entry) if heard_them else entry)
    return guarded
