"""Taking withdrawn fixtures out of baselines and results, and leaving the rest as it is."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.files import PARTIAL, write_atomically
from rig.judging.report import Report
from rig.judging.two_runs import TwoRuns
from rig.privacy.holdings import sha256_of
from rig.privacy.quotes import without_quote
from rig.privacy.redaction import redacted, without_entities, without_logs
from rig.privacy.stored import without_quotes
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Clip, Key, Measured
from rig.reports.files import remove_reports, write_reports
from rig.scoring.phrases import has_phrase
from rig.store import directory
from rig.store.directory import CAPTURES
from rig.store.history import change_tallies
from rig.store.history_entry import Tally
from rig.store.journal import read_journal, write_journal
from rig.suite.editing import change_baseline
from rig.suite.fixtures import Tombstone
from rig.suite.suite import Suite
from rig.text import count

_REASON_REMOVED = "The reason was removed when a fixture was withdrawn."


def without_quotes_in(document: str) -> str:
    """JSON in which no string quotes the device. It is returned as it was if none did."""

    def cleaned(value: object) -> object:
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return without_quote(value) if isinstance(value, str) else value

    before = json.loads(document)
    return document if (after := cleaned(before)) == before else json.dumps(after, indent=1)


def summaries_without_quotes(folder: Path) -> list[str]:
    changed = []
    for file in (file for name in directory.SUMMARIES for file in folder.glob(name)):
        with suppress(ValueError):  # somebody else's file of that name
            if without_quotes_in(content := file.read_text("utf-8")) != content:
                with directory.holding(folder):
                    write_atomically(file, without_quotes_in(file.read_text("utf-8")).encode())
                changed.append(f"the device's own words in {file}")
    return changed


def change_report(folder: Path, change: Callable[[str], Report | None]) -> bool:
    """`change` takes report.json, and gives None to leave it. It is asked again once the folder is held."""
    if change((file := folder / "report.json").read_text("utf-8")) is None:
        return False
    with directory.holding(folder):
        if changed := change(file.read_text("utf-8")):
            write_reports(folder, changed)
    return changed is not None


def _journal(folder: Path) -> Run | None:
    """None if there is none, a kill left not one line of it, or it is some other program's."""
    if not (file := folder / directory.JOURNAL).is_file():
        return None
    with file.open("rb") as lines:
        first = lines.readline()
    ours = b"suite_fingerprint" in first or any(folder.glob(CAPTURES))
    return read_journal(folder) if ours and first.endswith(b"\n") else None


def _if_readable(folder: Path) -> Run | None:
    with suppress(RigError, OSError):  # `Eraser.run` reports it
        return _journal(folder)
    return None


@dataclass(frozen=True)
class Eraser:
    """Each method returns what it removed."""

    gone: Collection[Tombstone]
    phrases: Collection[str]  # their help phrases, where no other fixture has the same
    languages: Collection[str]  # of the suite, in any of which such a phrase may have been written

    @property
    def _ids(self) -> set[str]:
        return {stone.id for stone in self.gone}

    def _quotes_them(self, transcript: str | None) -> bool:
        return any(has_phrase(transcript or "", each, own) for each in self.phrases for own in self.languages)

    def _without_them(self, baseline: Baseline) -> Baseline:
        """Its fingerprint goes too, since a guess at their words could be checked against it."""
        ids = self._ids
        clips = {clip: kept for clip, kept in baseline.clips.items() if Clip.named(clip).fixture not in ids}
        kept = baseline.replaced(
            clips=clips, canaries=baseline.canaries.only(baseline.canaries.clips.keys() - ids)
        )
        return baseline if kept == baseline else kept.replaced(suite_fingerprint="")

    def baseline(self, root: Path, path: Path) -> list[str]:
        return [f"its results and words in {path}"] * change_baseline(root, path, self._without_them)

    def history(self, suite: Suite) -> list[str]:
        def without_hash(clip: str, tally: Tally) -> Tally:
            return tally.replaced(answer_hash="") if Clip.named(clip).fixture in ids else tally

        ids = self._ids
        return ["the hash of its words in the history"] * change_tallies(suite, without_hash)

    def _ids_in(self, run: Run | None) -> set[str]:
        """Their samples may have been played under another id, as `rig locate` does with a file."""
        hashes, stimuli = {stone.sha256[:16] for stone in self.gone}, run.header.stimuli if run else {}
        namesakes = {
            s.id for s in self.gone if stimuli.get(s.id) not in (None, s.sha256[:16])
        }  # another suite's
        return self._ids - namesakes | {clip for clip, made in stimuli.items() if made in hashes}

    def _trials_in(self, run: Run) -> set[Key]:
        """Also those of other clips that were heard as one of them."""
        ids = self._ids_in(run)
        own = {key for key in (*run.header.plan, *run.attempts) if key.fixture in ids}
        return own | {
            key for key, analysis in run.analyses.items() if any(map(self._quotes_them, analysis.transcripts))
        }

    def was_played(self, folder: Path) -> bool:
        """Whether its journal still has a trial of theirs."""
        run = _if_readable(folder)
        return run is not None and not self._trials_in(run).isdisjoint(run.attempts)

    def _run_without_them(self, folder: Path) -> tuple[Run | None, list[Path], bool]:
        """Its journal if that must change, the files to delete, and whether it may play a trial of theirs."""
        run = kept = _journal(folder)
        theirs = self._trials_in(run) if run else set()
        if run and theirs:
            kept = Run(run.header)
            for entry in run.entries()[1:]:
                if not (isinstance(entry, Attempt | Measured | Analysis) and entry.key in theirs):
                    kept.add(without_logs(without_quotes(entry)))
            kept.stopped = kept.stopped and _REASON_REMOVED  # it may quote the words
        # A kill can leave a capture that no journal names.
        loose = set(folder.glob(CAPTURES)) if theirs else set()
        if not run:  # then only its name, which is its hash, says that it is the rig's
            loose = {file for file in folder.glob(CAPTURES) if (sha256_of(file) or "").startswith(file.stem)}
        captures = loose - {folder / name for name in (kept.capture_names() if kept else ())}
        halves = [*folder.glob(PARTIAL), *folder.glob(f"captures/{PARTIAL}")]
        return (
            None if kept == run else kept,
            [*captures, *halves],
            bool(theirs or (run and run.header.fixtures & self._ids_in(run))),
        )

    def run(self, folder: Path) -> list[str]:
        """The plan keeps its trials, so a run that failed on them can never be judged a pass afterwards.

        Raises RigError for one that is under way and may yet play them, so that the next command looks again.
        """
        if not any(self._run_without_them(folder)):
            return []
        with directory.holding(folder):
            kept, files, _ = self._run_without_them(folder)
            for path in files:
                path.unlink(missing_ok=True)
            if kept:
                if not (folder / "report.json").exists():  # no other report can be made again without it
                    remove_reports(folder)
                write_journal(folder, kept)
        captures = count(sum(file.suffix == ".wav" for file in files), "capture")
        return [f"{captures}, and its words, in {folder}"] if kept or files else []

    def reports(self, folder: Path, *, any_played: bool) -> list[str]:
        """A report with no trials, such as a soak's or one of an error, cannot say whose words it quotes."""

        def without_them(content: str) -> Report | None:
            report = Report.model_validate_json(content)
            theirs = self._ids_in(_if_readable(folder))
            ids = theirs & {clip.fixture for clip in report.clips}
            ids |= {
                trial.fixture
                for trial in report.trials
                if any(self._quotes_them(each.transcript) for each in trial.listeners)
            }
            named = any(f"{name}.yaml" in problem for name in self._ids for problem in report.problems)
            if not (ids or named or (any_played and not report.clips)):
                return None if (clean := without_entities(report, theirs)) == report else clean
            clean = without_entities(Report.model_validate_json(without_quotes_in(content)), theirs)
            if ids or named:
                clean = redacted(clean, ids).replaced(problems=(_REASON_REMOVED,) * bool(report.problems))
            return None if clean == report else clean

        try:
            return [f"its words in the reports in {folder}"] * change_report(folder, without_them)
        except FileNotFoundError:
            return []
        except (ValidationError, UnicodeDecodeError):
            if not self.was_played(folder):  # somebody else's file of that name
                return []
            remove_reports(folder)
            return [f"the reports in {folder}"]

    def search(self, folder: Path) -> list[str]:
        """A search of any long recording goes, since nobody can say whose voices are in it."""
        played = folder.name == directory.SEARCH_RUN and (folder / directory.JOURNAL).exists()
        if not (played or (folder / directory.SEARCH_PAGE).exists()):
            return []
        with directory.holding(top := folder.parent if played else folder):
            directory.remove_search(top)
        return [f"the search in {top}"]

    def comparison(self, folder: Path) -> list[str]:
        """`rig compare` makes it again from the runs."""
        try:
            found = TwoRuns.model_validate_json((folder / directory.COMPARISON).read_bytes())
        except (FileNotFoundError, ValidationError):  # none, or somebody else's file of that name
            return []
        page = b"".join(file.read_bytes() for file in folder.glob("compare*.html")).lower()
        quoted = any(phrase.lower().encode() in page for phrase in self.phrases)
        if self._ids.isdisjoint(Clip.named(each.clip).fixture for each in found.clips) and not quoted:
            return []
        directory.remove(folder, directory.COMPARISON_FILES)
        return [f"the comparison in {folder}"]
