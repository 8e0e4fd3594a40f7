"""The reading and writing around judging. Whatever happens, it ends in a report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from rig.baseline.file import Baseline
from rig.errors import RigError, describe
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.assessment import Assessment, assess
from rig.judging.audits import read_material
from rig.judging.history_entries import entry_of, entry_of_baseline, entry_of_use
from rig.judging.report import Report
from rig.judging.reporting import make_report
from rig.judging.trend import before, series_of
from rig.privacy.git import require_untracked
from rig.privacy.stored import load_guarded
from rig.recorded_run import Run
from rig.records import Header
from rig.reports.examples import AudioExample, choose_examples
from rig.reports.files import write_reports
from rig.runs.job import Job
from rig.store import directory, folders, shards
from rig.store.history import add_to_history, keep, read_history
from rig.store.history_entry import HistoryEntry
from rig.store.journal import read_journal


@dataclass(frozen=True)
class Judged:
    suite: GatedSuite
    run: Run
    assessment: Assessment
    report: Report
    trend: Sequence[HistoryEntry] = ()  # with its own entry last, if it is a release


@dataclass(frozen=True)
class Finished:
    report: Report
    folder: Path | None  # None if no report could be written
    judged: Judged | None = None  # None if it did not get that far
    examples: Sequence[AudioExample] = ()
    interrupted: bool = False


def reported(job: Job, choose_folder: Callable[[], Path], work: Callable[[Path], Judged]) -> Finished:
    try:
        folder = choose_folder()
        with directory.holding(folder):
            try:
                judged = work(folder)
                examples = choose_examples(
                    judged.suite, judged.run, judged.report, folder, judged.assessment.evidence.on_rungs
                )
                done = Finished(judged.report, folder, judged, examples, judged.run.interrupted)
            except (Exception, KeyboardInterrupt) as error:
                report = Report.stopped_by(job.options, error)
                done = Finished(report, folder, interrupted=isinstance(error, KeyboardInterrupt))
                directory.set_aside(folder, only_reports=True)
            write_reports(folder, done.report, done.examples, show_restricted=job.show_restricted)
    except (RigError, OSError) as error:
        return Finished(Report.unmeasured(job.options, describe(error)), None)
    return done


def stored_baseline(suite: GatedSuite, header: Header) -> Baseline | RigError | None:
    """One that cannot be had still leaves a report of all else."""
    try:
        return load_guarded(suite, header.system)
    except RigError as error:
        return error


def judge_run(suite: GatedSuite, run: Run, *, is_new: bool) -> Judged:
    """A new run is added to the history. A shard is not: the run that its shards make up will be."""
    header = run.header
    found = assess(suite, run, baseline := stored_baseline(suite, header))
    entry = entry_of(run, found, suite)
    if is_new and not header.options.shard:
        history = add_to_history(suite, entry, partial(before, entry))
    else:
        history = read_history(suite, partial(before, entry))
    accepted = [entry_of_baseline(baseline, suite)] if isinstance(baseline, Baseline) else []
    known = {each.id: each for each in (*history.entries, *accepted) if each.clips}
    own = [entry] if entry.is_release and entry.clips and series_of(entry) else []
    history = replace(history, entries=[*before(entry, known.values()), *own])
    report = make_report(suite, run, found, history, read_material(suite))
    is_labelled = is_new and entry.purpose == "run" and own and entry.results and not header.options.shard
    if is_labelled and (entry.tier, entry.verdict) == ("full", "pass"):
        with suppress(OSError):  # a suite may be read-only
            kept = (
                f"Commit {keep(suite.root, entry).as_posix()}, so that every runner's trend has this release."
            )
            report = report.replaced(notes=(*report.notes, kept))
    return Judged(suite, run, found, report, history.entries)


def count_use(suite: GatedSuite, header: Header) -> None:
    add_to_history(suite, entry_of_use(header, suite))


def judge_again(job: Job, sources: Sequence[Path]) -> Finished:
    @cache
    def are_shards() -> bool:
        return len(sources) > 1 or bool(read_journal(sources[0]).header.options.shard)

    def choose_folder() -> Path:
        return job.folder("merged") if job.out or are_shards() else sources[0]  # a shard keeps its own report

    def work(folder: Path) -> Judged:
        require_untracked(job.root)
        suite = load_suite(job.root)
        suite.verify()
        run = shards.merge(sources, suite)
        if not run.header.gated:
            purpose = run.header.options.purpose
            raise RigError(f"{sources[0]} was made by `rig {purpose}`, which has no gates to apply.")
        for each in (folder, *sources):
            folders.note_run_folder(job.root, each)
        if folder.resolve() not in [source.resolve() for source in sources]:
            directory.set_aside(folder)
            shards.store(run, sources, folder)
        elif are_shards():
            raise RigError(f"--out {folder} is one of the shards. Give a new directory.")
        return judge_run(suite, run, is_new=are_shards())

    return reported(job, choose_folder, work)
