"""`rig verify`: a bundle's hashes, and its verdict derived again from what it holds."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import soundfile

from rig import migration
from rig.audio.samples import sample_hash
from rig.baseline.file import Baseline
from rig.baseline.recounting import recounted
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.judging.assessment import Assessment, assess
from rig.judging.trials import score_every_trial
from rig.qualification.files import BASELINE, RECORD, SUITE, TRIAL_LIST, WITHHELD, StoredSuite
from rig.qualification.record import Conclusion, Qualification, conclude
from rig.recorded_run import Run
from rig.records import capture_name
from rig.reports.wording import HEADLINES
from rig.store import bundle
from rig.store.directory import JOURNAL
from rig.store.journal import parse_journal
from rig.trial import Trial
from rig.yamlfile import Source


@dataclass(frozen=True)
class Verified:
    digest: str
    record: Qualification
    today: Conclusion  # what this rig makes of the evidence
    withheld_trials: int

    @property
    def conclusion(self) -> Conclusion:
        """The recorded one. Later rules do not undo it."""
        record = self.record
        same = self.today.verdict == record.verdict
        return (
            self.today
            if same
            else Conclusion(record.verdict, record.reasons, record.rehearsal, self.today.remarks)
        )

    def summary(self) -> Iterator[str]:
        record = self.record
        where = f' on bench "{record.bench}"' * bool(record.image_files)
        yield f"Run{where}{f' by {record.tester}' * bool(record.tester)}, {record.started:%Y-%m-%d}."
        yield from (*record.images(), *record.margins)
        if self.today.verdict == record.verdict:
            yield "Every file is as it was sealed, and the evidence gives the recorded verdict."
        else:
            yield (
                "Every file is as it was sealed. Its verdict is by other rules than this rig's, those of "
                f"cores3-rig {record.rig_version}. This rig's would be {HEADLINES[self.today.verdict]}."
            )
            yield from (f"  {reason}" for reason in self.today.reasons)
        if self.withheld_trials:
            yield (
                f"{self.withheld_trials} trials of restricted fixtures count as they were scored: "
                "their words are not in it."
            )
        if record.waivers:
            yield f"Waived: {', '.join(record.waivers)}"


def verify(path: Path, expected_digest: str | None = None) -> Verified:
    with bundle.unseal(path) as (archive, digest):
        if expected_digest is not None and expected_digest.strip().lower().removeprefix("sha256:") != digest:
            raise RigError(
                f"{path} has the digest {digest}, not the one given. It is not the bundle that was signed."
            )
        record = Qualification.model_validate_json(archive.read(RECORD))
        stored = StoredSuite.model_validate_json(archive.read(SUITE))
        # Consent that has expired since does not undo the evidence.
        fixtures = {f.id: f.replaced(consent_expires=None) for f in stored.fixtures}
        suite = GatedSuite(Path(), stored.config, fixtures, Source(Path(SUITE)))
        results, withheld = dict[str, tuple[Run, Assessment]](), 0
        for name in record.paths:
            if f"{name}/{JOURNAL}" in archive.namelist():
                given = TRIAL_LIST.validate_json(archive.read(f"{name}/{WITHHELD}"))
                results[name], withheld = _judge_stored(archive, name, suite, given), withheld + len(given)
    conclusion = conclude(record, suite, results)
    if conclusion.verdict != record.verdict and record.rules == migration.rules():
        raise RigError(
            f"{path} records the verdict {record.verdict}, but its evidence gives {conclusion.verdict}."
        )
    return Verified(digest, record, conclusion, withheld)


def _judge_stored(
    archive: ZipFile, name: str, suite: GatedSuite, withheld: Sequence[Trial]
) -> tuple[Run, Assessment]:
    run = parse_journal(archive.open(f"{name}/{JOURNAL}"), f"{name}/{JOURNAL}")
    given = {t.key: t for t in withheld if suite.fixtures[t.fixture].restricted or t.private_phrase}
    sealed = [
        each for key, own in run.attempts.items() if key not in given for a in own for each in a.captures
    ]
    for sha256 in filter(None, [*sealed, *(step.capture for step in run.steps)]):
        file = f"{name}/{capture_name(sha256)}"
        if sample_hash(soundfile.read(io.BytesIO(archive.read(file)), dtype="int16")[0]) != sha256:
            raise RigError(f"{file} is not the capture that the journal records.")
    trials = [given.get(t.key, t) for t in score_every_trial(run, suite)]
    has_baseline = f"{name}/{BASELINE}" in archive.namelist()
    baseline = Baseline.model_validate_json(archive.read(f"{name}/{BASELINE}")) if has_baseline else None
    return run, assess(suite, run, baseline and recounted(baseline, suite), trials)
