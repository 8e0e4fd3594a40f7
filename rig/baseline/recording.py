"""Playing for a baseline. It can take hours, so it goes on from an interrupted run of the same thing."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from rig.baseline.acceptance import Approval
from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.gates.device import device_failures
from rig.gates.gate import Evidence
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.judging.climbing import climbing
from rig.judging.deepening import Depths, deepening
from rig.privacy.stored import guarded_run, load_guarded
from rig.recorded_run import Run
from rig.records import MIN_REPETITIONS, Header, Setup, System
from rig.runs.job import Job
from rig.runs.plan import Plan
from rig.runs.runner import CannotResume, perform
from rig.runs.under_test import built
from rig.store import directory, folders
from rig.store.journal import read_journal
from rig.trial import Trial

_RESUMABLE_FOR = timedelta(days=1)  # after that, the room or the board may no longer be as they were


def usual_repetitions(suite: GatedSuite) -> int:
    """Five passes in a row are no proof: one clip in 3,000 that fails four times in five has them too."""
    return max(MIN_REPETITIONS, 2 * suite.config.quorum.runs)


def for_a_baseline(job: Job, suite: GatedSuite) -> Job:
    repetitions = job.options.runs or usual_repetitions(suite)
    for_calls = max(repetitions, suite.config.quorum.help_runs)
    return job.with_options(tier="full", runs=repetitions, help_runs=for_calls, purpose="baseline")


def _label(header: Header | Job) -> str:
    return f"{header.options.purpose}-{header.options.path}"


def _interrupted(job: Job, is_done: Callable[[Run], bool]) -> tuple[Path, Run] | None:
    """The last run of this command over this path, if it is recent and could still be accepted."""
    for folder in [job.out] if job.out else folders.stored_runs(job.root):
        with suppress(RigError):
            if _label((run := read_journal(folder)).header) == _label(job):
                fresh = datetime.now(UTC) - run.header.started < _RESUMABLE_FOR
                worth_it = fresh and not (
                    device_failures(run) or folder.parent.name == "previous" or is_done(run)
                )
                return (folder, run) if worth_it else None
    return None


def last_baseline(suite: GatedSuite, system: System) -> Baseline | None:
    try:
        return load_guarded(suite, system)
    except RigError:  # replacing it is the remedy
        return None


def _against_the_last(
    suite: GatedSuite, last: Callable[[System], Baseline | None], run: Run, trials: Sequence[Trial]
) -> list[GateResult]:
    listeners = Evidence.each_listener(suite, run, trials, last(run.header.system))
    return [
        result
        for each in Approval("").excuses(suite, listeners, run.header.options)
        for result in each.results()
    ]


def record(
    job: Job,
    suite: GatedSuite,
    plan: Plan,
    calls: Collection[str],
    like: Setup | None = None,
    on_start: Callable[[Header], object] = lambda _: None,
) -> tuple[Run, Path]:
    """`calls` are those that a person has asked to accept."""
    job = built(job, suite)
    last = cache(partial(last_baseline, suite))  # every part of the plan asks
    plan = deepening(plan, Depths(suite, job.options, calls), partial(_against_the_last, suite, last))
    plan = climbing(plan, suite, job.options, None)
    if found := _interrupted(job, plan.is_done):
        folder, earlier = found[0], guarded_run(found[1], suite)
        job.progress.say(f"Going on from {folder}, which was interrupted.")
        try:
            with directory.holding(folder):
                return perform(job, suite, plan, folder, earlier=earlier, on_start=on_start), folder
        except CannotResume as error:
            job.progress.say(f"Starting afresh, since {error.changes}.")
    with directory.holding_afresh(folder := job.folder(_label(job))):
        return perform(job, suite, plan, folder, like=like, on_start=on_start), folder
