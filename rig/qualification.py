"""What a qualification's bundle holds, and the verdict that follows from it alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from rig.bench import doctor
from rig.gates.suite import GatedSuite, GatesFile
from rig.gates.verdict import Verdict
from rig.judging.accepted import accepted_calls
from rig.judging.assessment import Assessment
from rig.judging.report import AcceptedCall
from rig.options import HARDWARE_PATHS
from rig.privacy.redaction import redacted_trial, without_logs
from rig.privacy.text import HIDDEN
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Clip, Firmware, Unbroken, capture_name
from rig.reports.margins import sentence
from rig.reports.wording import HEADLINES
from rig.schema import Record
from rig.scoring import normalise
from rig.store.directory import JOURNAL
from rig.store.journal import journal_bytes
from rig.suite.fixtures import GATES, Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial

RECORD, SUITE = "qualification.json", "suite.json"
BASELINE, WITHHELD = "baseline.json", "restricted-trials.json"
_STAND_IN_WORDS = "withheld words"
TRIAL_LIST = TypeAdapter(list[Trial])
ByPath = Mapping[str, tuple[Run, Assessment]]
Files = dict[str, bytes | Path]  # by their names in the bundle


class Shipped(Record):
    """The image for residents. It has no bridge, so the rig cannot run it."""

    name: str  # project and version
    elf_sha256: str
    files: dict[str, str]  # offset and name: SHA-256


class Qualification(Record):
    format: Literal[1] = 1
    rehearsal: bool
    verdict: Verdict = "could_not_measure"
    reasons: tuple[str, ...] = ()  # for any other verdict than a pass
    margins: tuple[str, ...] = ()  # in words. Each path's report.json has the figures
    started: datetime
    rig_version: str
    rules: str = ""  # the code that judged it, as `migration.rules` names it
    normaliser_version: int = normalise.VERSION
    bench: str
    image: str  # the project and version of the one that was tested, which has the bridge
    image_elf_sha256: str
    image_files: dict[str, str]  # offset and name: SHA-256
    ships: Shipped | None = None
    firmware: Firmware | None = None  # as the device reported itself
    gates_sha256: str
    references: dict[str, str]  # the hash of each fixture's expected answer
    waivers: dict[str, str]
    waived_calls: tuple[str, ...] = ()
    model_sha256: str | None = None
    self_tests: tuple[tuple[doctor.Check, ...], ...] = ()  # before and after
    stopped: str | None = None
    crashed: str | None = None  # as it started, so that nothing could be run

    def images(self) -> Iterator[str]:
        yield (
            f"The bench image is {self.image} ({self.image_elf_sha256[:9]}). Only that is tested. "
            "It has the bridge on, and MUST NOT SHIP."
        )
        yield (
            f"The image for residents is {self.ships.name} ({self.ships.elf_sha256[:9]}). "
            "It has no bridge, and its hashes are sealed."
            if self.ships
            else "No image for residents was checked."
        )


class StoredSuite(Record):
    config: GatesFile
    fixtures: tuple[Fixture, ...]


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reasons: tuple[str, ...]
    rehearsal: bool
    remarks: tuple[str, ...] = ()  # each path's accepted calls
    margins: tuple[str, ...] = ()  # a sentence for each path and scene

    def __str__(self) -> str:
        said = {"pass": "QUALIFIED", "fail": "NOT QUALIFIED"}.get(self.verdict, HEADLINES[self.verdict])
        if self.rehearsal:
            said = f"REHEARSAL, qualifies nothing. Its verdict: {self.verdict.replace('_', ' ')}"
        return said + (f" ({'; '.join(self.remarks)})" if self.remarks else "")


def conclude(record: Qualification, suite: Suite, results: ByPath) -> Conclusion:
    # A bench that broke on the way may be what the acoustic run heard.
    bench_broke = len(record.self_tests) == 2 and doctor.exit_code(record.self_tests[1]) == 2
    failures = [
        f"{path}: {gate.name}: {gate.summary}"
        for path, (_, found) in results.items()
        if not (bench_broke and path == "acoustic")
        for gate in found.gates
        if gate.status == "fail" and found.verdict == "fail"
    ]
    failures += [
        f"The call for help {name} is waived, so nothing shows that it is heard. Lift the waiver."
        for name in record.waived_calls
    ]
    failures += [record.crashed] if record.crashed else []
    doubts = [record.stopped] if record.stopped else []
    for when, checks in zip(("before", "after"), record.self_tests, strict=False):
        failed = [f"self-test {when}: {c.name}: {c.detail}. {c.remedy}" for c in checks if c.status == "fail"]
        (failures if doctor.exit_code(checks) == 1 else doubts).extend(failed)
    accepted = {
        path: AcceptedCall.listed(accepted_calls(found.listeners)) for path, (_, found) in results.items()
    }
    remarks = tuple(f"over {path}, {calls}" for path, calls in accepted.items() if calls)
    margins = tuple(
        f"Over {path}: {said}"
        for path, (_, found) in results.items()
        for said in [*map(sentence, found.margins)] or ["No margin was measured."]
    )
    if failures:
        return Conclusion("fail", tuple(failures), record.rehearsal, remarks, margins)
    doubts = doubts or list(_gaps(record, suite, results))
    return Conclusion(
        "could_not_measure" if doubts else "pass", tuple(doubts), record.rehearsal, remarks, margins
    )


def _gaps(record: Qualification, suite: Suite, results: ByPath) -> Iterator[str]:
    if len(record.self_tests) != 2 or set(results) != set(HARDWARE_PATHS):
        yield "The procedure did not reach its end."
    for path, (run, found) in results.items():
        firmware, options = run.header.system.firmware, run.header.options
        yield from (f"{path}: {problem}" for problem in found.problems)
        runs_image = firmware and firmware.elf_sha256 == record.image_elf_sha256
        if not runs_image or (run.header.system.virtual and not record.rehearsal):
            yield f"{path}: the run was on {firmware}, not on a board with the image."
        if options.path != path or options.tier != "full" or options.only or options.shard or options.cache:
            yield f"{path}: the run was not of the whole suite, uncached."
        shown = next((g.figures["reliability"] for g in found.gates if "reliability" in g.figures), None)
        needed = suite.config.qualification.reliability
        if found.verdict == "pass" and not (isinstance(shown, float) and shown >= needed):
            missed = sum(
                suite.call_heard(trial) is False for trial in found.trials if trial.help_heard is not None
            )
            why = f"with {count(missed, 'missed call')}, there are too few" if missed else "too few"
            yield f"{path}: {why} distinct captures to show {needed:.1%} reliability."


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
