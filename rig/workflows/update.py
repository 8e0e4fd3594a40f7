"""`rig baseline update`: accepting a build or a changed suite, which happens only on purpose."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from firmware_bridge.shell import quote
from rig.baseline import acceptance
from rig.baseline.acceptance import Approval
from rig.baseline.account import Accepted, with_account
from rig.baseline.changes import changes, never_missed
from rig.baseline.file import baseline_files
from rig.baseline.recording import for_a_baseline, last_baseline, record
from rig.errors import RigError
from rig.files import AsRead
from rig.gates.gate import Evidence
from rig.gates.margin import scenes_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.climbing import settings_of
from rig.judging.history_entries import entry_of_baseline
from rig.judging.trials import score_every_trial
from rig.privacy.stored import guarded_run
from rig.recorded_run import Run
from rig.records import MIN_REPETITIONS
from rig.runs.job import Job
from rig.runs.plan import baseline_clips, baseline_plan
from rig.runs.under_test import require_dsp
from rig.schema import MAX_REPETITIONS
from rig.store.history import keep
from rig.store.journal import read_journal
from rig.text import count, names
from rig.workflows.extend import NeedsEveryClip, extend
from rig.workflows.judge import count_use


def _lacks(run: Run, suite: GatedSuite) -> Iterator[str]:
    """What keeps a stored run from being a baseline."""
    header, options = run.header, run.header.options
    if not header.gated:
        yield f"It was made by `rig {options.purpose}`."
        return
    if options.fault:
        yield f'It has the fault "{options.fault}", which was put in on purpose.'
    if options.shard:
        yield "It is one shard. Join the shards with `rig judge`, and give the directory that it writes."
        return
    played = Counter(key.clip for key in header.plan if key.repetition <= MAX_REPETITIONS and not key.rung)
    wanted = baseline_clips(suite, options)
    if absent := [clip.name for clip in wanted if clip.name not in played]:
        yield f"It did not play {count(len(absent), 'clip')}: {names(absent)}. A baseline needs --tier full."
    if (fewest := min(played.values())) < MIN_REPETITIONS:
        yield f"It played some clips {count(fewest, 'time')}, and a baseline needs {MIN_REPETITIONS}."
    if unplayed := [
        each.name for each in settings_of(suite, options) if each.name not in header.finished_scenes
    ]:
        yield f"It did not finish measuring the margin in {names(unplayed)}."
    if header.other_rig:
        yield f"It was made by {header.other_rig}, which measured in another way."
    elif header.system.firmware and not header.system.start:
        yield "Its trials had no stated start."
    elif (
        header.sequences < MIN_REPETITIONS and not absent and fewest >= MIN_REPETITIONS and not options.fault
    ):
        yield "It played the unbroken sequence only once. Make it with `rig run --tier full`, and no --only."


def _stored(job: Job, suite: GatedSuite, folder: Path) -> Run:
    if unused := sorted(job.options.model_fields_set - {"path"}) + ["out"] * bool(job.out):
        flag = "no-cache" if unused[0] == "cache" else unused[0]
        raise RigError(f"--from plays nothing, so it has no use for --{flag}.")
    suite.verify()
    run = guarded_run(read_journal(folder), suite)
    if "path" in job.options.model_fields_set and job.options.path != run.header.options.path:
        raise RigError(f"{folder} was made over {run.header.options.path}, not {job.options.path}.")
    require_dsp(suite, run.header.system)
    if lacks := list(_lacks(run, suite)):
        raise RigError("\n".join([f"{folder} cannot become a baseline.", *lacks]))
    return run


def update(job: Job, approval: Approval, source: Path | None = None, *, every_clip: bool = False) -> Accepted:
    """Only what the suite has changed, if that is anything. Another seed or --runs is about every clip."""
    if not (every_clip or source or {"runs", "seed"} & job.options.model_fields_set):
        with suppress(NeedsEveryClip):
            if (accepted := extend(job, approval, as_update=True)).account:
                return accepted
    return _record(job, approval, source)


def _record(job: Job, approval: Approval, source: Path | None) -> Accepted:
    """From the stored run in `source`, or else from a new one."""
    as_read, suite, options = AsRead(baseline_files(job.root)), load_suite(job.root), job.options
    if options.runs and options.runs < MIN_REPETITIONS:
        raise RigError(f"A baseline merges at least {MIN_REPETITIONS} runs. Raise --runs, or leave it out.")
    if source:
        run, folder = _stored(job, suite, source), source
        approval = approval.in_suite(suite, run.header.options)
    else:
        job, approval = for_a_baseline(job, suite), approval.in_suite(suite, options)
        run, folder = record(job, suite, baseline_plan(suite, job.options), approval.calls)
    every_trial = score_every_trial(run, suite)
    trials = [trial for trial in every_trial if not trial.is_on_rung]
    acceptance.require_whole(run, every_trial, folder, resumes=not source)
    old = last_baseline(suite, run.header.system)
    baseline = acceptance.make_baseline(suite, run, trials, approval, old)
    listeners = Evidence.each_listener(suite, run, every_trial, old, fits=not (old and old.other_rig))
    found, excuses = listeners[0], approval.excuses(suite, listeners, run.header.options)
    worse = {clip: how for each in excuses for clip, how in each.worse().items()}
    objections = [
        *acceptance.against_own_gates(suite, run, trials, baseline, worse),
        *acceptance.against_defects(found.defects(strictest_tolerances(suite.gates)), approval),
    ]
    again = f"`rig baseline update --from {quote(str(folder))}` takes it up again without playing"
    if objections:
        raise acceptance.refusal(
            [*objections, f"`rig judge {quote(str(folder))}` shows the run, and {again}."]
        )
    path = acceptance.store(suite, baseline, as_read, f"To replace that all the same, {again}.")
    margins = [each.margin for each in scenes_of(suite, found) if each.is_measured]
    if not source:
        count_use(suite, run.header)
    if old:
        keep(suite.root, entry_of_baseline(old, suite))
    said = (
        *changes(suite, old, baseline, run, found, margins),
        *never_missed(approval.calls, baseline.clips),
    )
    return with_account(suite.root, path, approval, "a build is accepted for every clip", *said)
