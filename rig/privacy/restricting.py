"""Bringing what may be shared into line with the restricted fixtures. Each function returns what it changed.

A fixture may have been restricted since those files were made: here, or in another checkout.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from rig.files import move, write_atomically
from rig.judging.report import Report
from rig.judging.two_runs import TwoRuns
from rig.privacy.erasing import change_report, without_quotes_in
from rig.privacy.holdings import sha256_of
from rig.privacy.redaction import private_fixtures, without_entities
from rig.privacy.stored import guarded_baseline
from rig.records import Clip
from rig.reports.comparison import public, render_comparison
from rig.store import directory
from rig.store.history import change_tallies
from rig.store.history_entry import Tally
from rig.suite.editing import change_baseline
from rig.suite.fixtures import INDEX, Fixture, audio_path
from rig.suite.suite import Suite
from rig.trial import Trial


@dataclass(frozen=True)
class Restrictor:
    suite: Suite

    @property
    def fixtures(self) -> dict[str, Fixture]:
        return {name: fixture for name, fixture in self.suite.fixtures.items() if fixture.restricted}

    def public_copies(self, root: Path) -> list[str]:
        """Each goes only once its restricted copy is known to be whole."""
        removed = []
        for fixture in self.fixtures.values():
            copy = root / INDEX.parent / f"{fixture.id}.wav"
            if copy.exists() and sha256_of(copy) == fixture.sha256 == sha256_of(audio_path(root, fixture)):
                copy.unlink()
                removed.append(f"its audio, from {copy.as_posix()}")
        return removed

    def baseline(self, path: Path) -> list[str]:
        changed = change_baseline(self.suite.root, path, lambda stored: guarded_baseline(stored, self.suite))
        return [f"its words, and the plain hashes of them, from {path.as_posix()}. Commit that"] * changed

    def history(self, _: Path) -> list[str]:
        def with_key(clip: str, tally: Tally) -> Tally:
            fixture = fixtures.get(Clip.named(clip).fixture)
            return tally.replaced(answer_hash=fixture.keyed(tally.answer_hash)) if fixture else tally

        fixtures = self.fixtures
        return ["the plain hashes of its words, from the history"] * change_tallies(self.suite, with_key)

    def _marked(self, report: Report) -> Report:
        def marked(trial: Trial) -> Trial:
            heard = [each.transcript or "" for each in trial.listeners]
            quotes = any(map(self.suite.holds_private_phrase, heard))
            return replace(trial, private_phrase=True) if quotes and trial.fixture not in fixtures else trial

        fixtures = self.fixtures
        clips = (
            clip.replaced(restricted=clip.restricted or clip.fixture in fixtures) for clip in report.clips
        )
        report = without_entities(report, fixtures)
        return report.replaced(clips=tuple(clips), trials=tuple(map(marked, report.trials)))

    def reports(self, folder: Path) -> list[str]:
        """The page that has its audio becomes the private one."""
        page, private = folder / "report.html", folder / directory.PRIVATE_REPORT

        def without_them(content: str) -> Report | None:
            report = Report.model_validate_json(content)
            marked, unquoted = self._marked(report), without_quotes_in(content)
            is_done = marked == report and private.exists()
            if (
                is_done
                if private_fixtures(marked)
                else marked == report and (report.clips or unquoted == content)
            ):
                return None
            return self._marked(Report.model_validate_json(unquoted))

        with suppress(FileNotFoundError, ValidationError, UnicodeDecodeError):  # none, or somebody else's
            whole = next((each.read_bytes() for each in (private, page) if each.exists()), None)
            if change_report(folder, without_them):
                if whole and private.exists():
                    write_atomically(private, whole, durable=False)
                return [f"its voice and words, from the shared reports in {folder}"]
        return []

    def comparison(self, folder: Path) -> list[str]:
        page, private = folder / directory.COMPARISON_PAGE, folder / directory.PRIVATE_COMPARISON
        try:
            found = TwoRuns.model_validate_json((folder / directory.COMPARISON).read_bytes())
        except (FileNotFoundError, ValidationError):  # none, or somebody else's file of that name
            return []
        clips = [each.clip for each in found.clips if Clip.named(each.clip).fixture in self.fixtures]
        content, hidden = page.read_text("utf-8") if page.exists() else "", public(found, self.suite)
        quoted = any(phrase.lower() in content.lower() for phrase in self.suite.private_phrases)
        played = any(f'id="listen-{clip}"' in content for clip in clips)
        if not (quoted or played or hidden != found or (clips and not private.exists())):
            return []
        with directory.holding(folder):
            if page.exists() and not private.exists():
                move(page, private)
            write_atomically(folder / directory.COMPARISON, hidden.model_dump_json(indent=1).encode() + b"\n")
            shared = render_comparison(hidden, [], private=False, has_private=True)
            write_atomically(page, shared.encode(), durable=False)
        return [f"its voice and words, from the shared comparison in {folder}"]
