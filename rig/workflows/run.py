"""`rig run` from end to end."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from rig.baseline import fit
from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.assessment import depends_on
from rig.judging.climbing import growing
from rig.judging.early import EarlyJudge
from rig.judging.report import Report
from rig.options import Options
from rig.privacy.git import require_untracked
from rig.privacy.stored import guarded_run
from rig.recorded_run import Run
from rig.records import Header
from rig.reports.files import remove_reports
from rig.reports.mqtt import Publisher
from rig.runs.job import Job, Progress
from rig.runs.plan import Plan, make_plan
from rig.runs.runner import perform
from rig.runs.under_test import built
from rig.runs.watch import FailureWatch
from rig.store import directory, folders
from rig.store.directory import JOURNAL
from rig.store.journal import read_journal
from rig.workflows.judge import Finished, Judged, judge_run, reported, stored_baseline

_MAY_CHANGE_ON_RESUME = {"port", "bench", "scheduler", "cache"}


def execute(
    job: Job, *, resume: bool = False, fail_fast: bool = False, resume_with: str = "`rig run --resume`"
) -> Finished:
    def choose_folder() -> Path:
        if resume and not job.out:
            return folders.last_unfinished(job.root, is_done)
        return job.folder(job.options.path)

    def is_done(run: Run) -> bool:
        suite = load_suite(job.root)
        return _growing(Plan(()), suite, run.header.options).is_done(guarded_run(run, suite))

    def work(folder: Path) -> Judged:
        folders.note_run_folder(job.root, folder)  # a run that cannot start is still the last run
        earlier = read_journal(folder) if resume and _has_journal(folder) else None
        if not earlier:
            directory.set_aside(folder)
        if resume and not earlier and not job.options.model_fields_set and (folder / "previous").exists():
            raise RigError(f"The last run in {folder} never reached a trial. Give its whole command again.")
        chosen = replace(job, options=_resumed(earlier.header.options, job.options)) if earlier else job
        remove_reports(folder)
        if earlier:
            job.progress.say(f"Going on with `{chosen.options.command()}` in {folder}.")
        require_untracked(job.root)
        suite = load_suite(job.root)
        chosen, earlier = built(chosen, suite), earlier and guarded_run(earlier, suite)
        with Publisher(chosen.load_bench(), chosen.options, job.progress) as publisher:
            chosen, forewarn = replace(chosen, progress=publisher), partial(_forewarn, suite, job.progress)
            run = perform(
                chosen,
                suite,
                _growing(make_plan(suite, chosen.options), suite, chosen.options),
                folder,
                earlier=earlier,
                on_start=forewarn,
                watch=partial(_watch, suite, stops=fail_fast),
                resume_with=resume_with,
            )
            # Against the expected answers as they are now, so that an edit during the run shows.
            judged = judge_run(load_suite(job.root), run, is_new=True)
            return replace(judged, report=publisher.publish(judged.report))

    return reported(job, choose_folder, work)


def refuse(job: Job, error: RigError) -> Finished:
    """For a run whose options are wrong. A script that gave --out still finds a report there."""

    def work(folder: Path) -> NoReturn:
        directory.set_aside(folder)
        raise error

    if out := job.out:
        return reported(job, lambda: out, work)
    return Finished(Report.unmeasured(job.options, str(error)), None)


def _has_journal(folder: Path) -> bool:
    """A kill can come before the first line is whole. There is then nothing to go on from."""
    return (folder / JOURNAL).exists() and b"\n" in (folder / JOURNAL).read_bytes()


def _resumed(stored: Options, given: Options) -> Options:
    asked = {name: getattr(given, name) for name in given.model_fields_set}
    for name, value in asked.items():
        if name not in _MAY_CHANGE_ON_RESUME and value != getattr(stored, name):
            raise RigError(f"Cannot resume with another --{name}: the run began as `{stored.command()}`.")
    return stored.replaced(**asked)


def _growing(plan: Plan, suite: GatedSuite, options: Options) -> Plan:
    return growing(plan, suite, options, partial(stored_baseline, suite))


def _watch(suite: GatedSuite, header: Header, *, stops: bool) -> FailureWatch:
    return FailureWatch(EarlyJudge(suite, stored_baseline(suite, header)).certain_failure, stops)


def _forewarn(suite: GatedSuite, progress: Progress, header: Header) -> None:
    """Before the minutes are spent. The run goes ahead, since its report still shows what can be measured."""
    stored = stored_baseline(suite, header)
    problem = (
        fit.misfit(stored, header, suite)
        if isinstance(stored, Baseline)
        else stored or fit.missing(header.system, header.options, suite)
    )
    if problem and depends_on(stored, suite, header) and not header.options.bisect:
        progress.say(f"This run cannot pass. {problem}")
