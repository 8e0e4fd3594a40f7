"""Taking a resident's recording out of everything that the rig can reach. It is safe to repeat."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import ValidationError

from rig.errors import RigError, did_you_mean
from rig.judging.report import Report
from rig.judging.two_runs import TwoRuns
from rig.records import Analysis, Attempt, Clip, Run
from rig.reports.files import remove_reports, write_reports
from rig.reports.privacy import redacted
from rig.schema import validated
from rig.store import directory, folders
from rig.store.cache import Cache
from rig.store.journal import read_journal, write_journal
from rig.suite.baseline import read_baseline, write_baseline
from rig.suite.editing import editing, entries
from rig.suite.fixtures import INDEX, RESTRICTED, Index, Tombstone, load_index
from rig.suite.suite import GATES
from rig.text import count

_REASON_REMOVED = "The reason was removed when a fixture was withdrawn."


@dataclass(frozen=True)
class Withdrawal:
    removed: list[str]
    beyond_reach: list[str]
    not_cleaned: list[str]


def _family(index: Index, fixture_id: str) -> set[str]:
    """The fixture, its copies under other ids, and all that was derived from them."""
    family, size = {fixture_id}, 0
    while len(family) > size:
        size, hashes = len(family), {f.sha256 for f in index.fixtures if f.id in family}
        family |= {f.id for f in index.fixtures if f.derived_from in family or f.sha256 in hashes}
    return family


def _leave_tombstones(root: Path, fixture_id: str, why: str) -> list[str]:
    """First of all, so that it is never played again even if the rest is cut short."""
    with editing(root) as (index, document):
        known = [each.id for each in index.fixtures] + [each.id for each in index.withdrawn]
        if fixture_id not in known:
            raise RigError(f'There is no fixture "{fixture_id}". {did_you_mean(fixture_id, known)}')
        family = _family(index, fixture_id)
        for position, fixture in reversed(list(enumerate(index.fixtures))):
            if fixture.id in family:
                stone = validated(
                    Tombstone, id=fixture.id, withdrawn=date.today(), why=why, sha256=fixture.sha256
                ).replaced(was_call=fixture.may_be_call)
                del entries(document, "fixtures")[position]
                entries(document, "withdrawn").append(stone.model_dump(exclude_defaults=True))
    return sorted(family)


def withdraw(root: Path, fixture_id: str, why: str) -> Withdrawal:
    family = _leave_tombstones(root, fixture_id, why)
    gone = load_index(root).withdrawn
    removed, stuck = [f"{', '.join(family)} from {INDEX.as_posix()}, leaving a tombstone"], []
    for stone in gone:
        wav, words = f"{stone.id}.wav", f"{stone.id}.yaml"
        for path in (INDEX.parent / wav, RESTRICTED / wav, RESTRICTED / words):
            if (root / path).exists():
                (root / path).unlink()
                removed.append(path.as_posix())
    # An entry is filed under its capture's hash, and a deleted run takes that link with it.
    cleared = Cache("transcripts", enabled=True).clear()
    removed.append(f"every cached transcript ({cleared:,}), so the next run is slower")
    baselines = sorted((root / "baseline").glob("*.json"))
    for clean, places in (
        (_clean_baseline, baselines),
        (_clean_run, folders.stored_runs(root)),
        (_clean_comparison, folders.stored_comparisons(root)),
    ):
        for place in places:
            try:
                removed += clean(place, gone)
            except (RigError, OSError) as error:
                stuck.append(f"{place}: {error}")
    return Withdrawal(removed, list(_beyond_reach(root, family)), stuck)


def _clean_baseline(path: Path, gone: Collection[Tombstone]) -> list[str]:
    baseline, ids = read_baseline(path), {stone.id for stone in gone}
    clips = {clip: kept for clip, kept in baseline.clips.items() if Clip.named(clip).fixture not in ids}
    if len(clips) == len(baseline.clips):
        return []
    canaries = {name: kept for name, kept in baseline.canaries.clips.items() if name not in ids}
    write_baseline(path, baseline.replaced(clips=clips, canaries=baseline.canaries.replaced(clips=canaries)))
    return [f"its results and words in {path}"]


def _clean_run(folder: Path, gone: Collection[Tombstone]) -> list[str]:
    """The plan keeps its trials, so a run that failed on them can never be judged a pass afterwards."""
    run, hashes = read_journal(folder), {stone.sha256[:16] for stone in gone}
    ids = {stone.id for stone in gone} | {clip for clip, made in run.header.stimuli.items() if made in hashes}
    if not any(key.fixture in ids for key in (*run.header.plan, *run.attempts)):
        return []
    kept = Run(run.header)
    for entry in run.entries()[1:]:
        if not (isinstance(entry, Attempt | Analysis) and entry.key.fixture in ids):
            kept.add(entry)
    kept.stopped = kept.stopped and _REASON_REMOVED  # it may quote the words
    with directory.holding(folder):
        ours = set(folder.glob(f"captures/{'[0-9a-f]' * 32}.wav"))
        captures = ours - {folder / name for name in kept.capture_names()}
        for path in captures:
            path.unlink()
        _clean_reports(folder, ids)
        write_journal(folder, kept)
    changed = kept != run or captures
    return [f"{count(len(captures), 'capture')}, and its words, in {folder}"] if changed else []


def _clean_comparison(folder: Path, gone: Collection[Tombstone]) -> list[str]:
    """`rig compare` makes it again from the runs."""
    try:
        found = TwoRuns.model_validate_json((folder / directory.COMPARISON).read_bytes())
    except ValidationError:  # somebody else's file of that name
        return []
    if {stone.id for stone in gone}.isdisjoint(Clip.named(each.clip).fixture for each in found.clips):
        return []
    directory.remove(folder, directory.COMPARISON_FILES)
    return [f"the comparison in {folder}"]


def _clean_reports(folder: Path, ids: Collection[str]) -> None:
    try:
        report = Report.model_validate_json((folder / "report.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        remove_reports(folder)
    else:
        problems = (_REASON_REMOVED,) * bool(report.problems)
        write_reports(folder, redacted(report, ids).replaced(problems=problems))


def _beyond_reach(root: Path, family: Collection[str]) -> Iterator[str]:
    yield "git history, and other clones, if its audio or words were ever committed"
    bundles = sorted({str(path) for run in folders.stored_runs(root) for path in run.parent.glob("*.zip")})
    yield "sealed bundles" + (f", such as {', '.join(bundles)}" if bundles else "")
    yield "the original recording, backups, CI artifacts and logs, and runs and caches on other machines"
    if named := [name for name in family if name in (root / GATES).read_text("utf-8-sig")]:
        yield f"{GATES}, which names {', '.join(named)}"
