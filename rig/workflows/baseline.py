"""`rig baseline update`: making a baseline, which happens only on purpose."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from firmware_bridge.shell import quote
from rig.baseline import acceptance, fit
from rig.baseline.acceptance import Accepted, Approval, Hard
from rig.baseline.changes import changes
from rig.baseline.file import (
    Baseline,
    BaselineClip,
    ReferenceScores,
    baseline_files,
)
from rig.baseline.results import hearing_scores, kept_transcripts, task_counts, word_counts
from rig.errors import RigError
from rig.files import AsRead
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.trend import history_entry
from rig.judging.trials import of_reference, score_trials
from rig.judging.upgrade import rescored
from rig.options import WITHOUT_GATES, Options
from rig.privacy.stored import guarded_run, load_guarded
from rig.recorded_run import Run, measures_by_step
from rig.records import MIN_REPETITIONS, Clip, Header
from rig.runs.job import Job
from rig.runs.plan import chosen_clips
from rig.runs.resuming import CannotResume
from rig.runs.runner import perform
from rig.runs.under_test import built, require_dsp
from rig.scoring import hearing, normalise
from rig.signal import measures
from rig.signal.summary import summarise
from rig.store import directory, folders
from rig.store.history import add_to_history
from rig.store.journal import read_journal
from rig.suite.fixtures import Fixture
from rig.text import count, names
from rig.trial import Trial, by_clip

_NONE_HARD = Hard()
_RESUMABLE_FOR = timedelta(days=1)  # after that, the room or the board may no longer be as they were


def _of_recogniser(trials: Sequence[Trial], fixture: Fixture, hard: bool) -> dict[str, Any]:
    scores = word_counts(trials) | hearing_scores(trials) | task_counts(trials)
    return scores | {"hard": hard, "transcripts": kept_transcripts(trials, fixture)}


def baseline_clips(
    suite: GatedSuite, header: Header, trials: Sequence[Trial], hard: Hard
) -> Iterator[tuple[str, BaselineClip]]:
    for clip, own in by_clip(trials).items():
        fixture = suite.fixtures[own[0].fixture]
        made = BaselineClip(
            stimulus=header.stimuli[clip],
            answer_hash=fixture.answer_hash,
            **_of_recogniser(own, fixture, clip in hard.own),
            hearing_hash=fixture.hearing_hash,
            captures=tuple(Path(trial.capture or "").stem for trial in own),
            signal=summarise([trial.measures for trial in own]),
        )
        if header.reference:
            scores = _of_recogniser(of_reference(own), fixture, clip in hard.reference)
            made = made.replaced(reference=ReferenceScores(**scores))
        yield clip, made


def make_baseline(
    suite: GatedSuite, run: Run, trials: Sequence[Trial], reason: str, hard: Hard = _NONE_HARD
) -> Baseline:
    header, clips = run.header, dict(sorted(baseline_clips(suite, run.header, trials, hard)))
    return Baseline(
        reason=reason,
        accepted=date.today(),
        system=header.system,
        suite_fingerprint=suite.fingerprint,
        normaliser_version=normalise.VERSION,
        signal_version=header.signal_version,
        hearing_version=header.hearing_version,
        recogniser=header.recogniser,
        reference=header.reference,
        downstream=header.downstream,
        canaries=run.canaries[-1],
        reference_level_db=fit.reference_level_db(run),
        seed=header.options.seed,
        runs_merged=min(clip.repetitions for clip in clips.values()),
        unbroken={name: summarise(own) for name, own in measures_by_step(run.steps).items()},
        channel_check=run.channel_check or {},
        clips=clips,
    )


def for_a_baseline(job: Job, suite: GatedSuite) -> Job:
    repetitions = job.options.runs or max(MIN_REPETITIONS, suite.config.quorum.runs)
    for_calls = max(repetitions, suite.config.quorum.help_runs)
    return job.with_options(tier="full", runs=repetitions, help_runs=for_calls, purpose="baseline")


def _interrupted(job: Job) -> tuple[Path, Run] | None:
    """The last run of this command over this path, if it is recent and could still be accepted."""
    for folder in [job.out] if job.out else folders.stored_runs(job.root):
        with suppress(RigError):
            run, options = read_journal(folder), job.options
            if (run.header.options.purpose, run.header.options.path) == (options.purpose, options.path):
                faults = any(each.fault for own in run.attempts.values() for each in (*own, *run.steps))
                fresh = datetime.now(UTC) - run.header.started < _RESUMABLE_FOR
                fresh = fresh and run.header.hearing_version == hearing.VERSION
                worth_it = fresh and not (run.is_whole or faults or folder.parent.name == "previous")
                return (folder, run) if worth_it else None
    return None


def play(
    job: Job,
    suite: GatedSuite,
    clips: Sequence[Clip] = (),
    like: Baseline | None = None,
    on_start: Callable[[Header], object] = lambda _: None,
) -> tuple[Run, Path]:
    """It goes on from an interrupted run of the same thing."""
    job = built(job, suite)
    if found := _interrupted(job):
        folder, earlier = found[0], guarded_run(found[1], suite)
        job.progress.say(f"Going on from {folder}, which was interrupted.")
        try:
            with directory.holding(folder):
                return perform(job, suite, folder, clips=clips, earlier=earlier, on_start=on_start), folder
        except CannotResume as error:
            job.progress.say(f"Starting afresh, since {error.changes}.")
    with directory.holding_afresh(folder := job.folder(f"{job.options.purpose}-{job.options.path}")):
        return perform(job, suite, folder, clips=clips, like=like, on_start=on_start), folder


def _lacks(run: Run, suite: GatedSuite) -> Iterator[str]:
    """What keeps a stored run from being a baseline."""
    header, options = run.header, run.header.options
    if options.purpose in WITHOUT_GATES:
        yield f"It was made by `rig {options.purpose}`."
        return
    if options.fault:
        yield f'It has the fault "{options.fault}", which was put in on purpose.'
    if options.shard:
        yield "It is one shard. Join the shards with `rig judge`, and give the directory that it writes."
        return
    played = Counter(key.clip for key in header.plan)
    wanted = chosen_clips(suite, Options(tier="full", path=options.path, purpose="baseline"))
    if absent := [clip.name for clip in wanted if clip.name not in played]:
        yield f"It did not play {count(len(absent), 'clip')}: {names(absent)}. A baseline needs --tier full."
    if (fewest := min(played.values())) < MIN_REPETITIONS:
        yield f"It played some clips {count(fewest, 'time')}, and a baseline needs {MIN_REPETITIONS}."
    if (header.signal_version, header.hearing_version) != (measures.VERSION, hearing.VERSION):
        yield "It was made by another version of the rig."
    elif header.system.firmware and not header.system.start:
        yield "It was held to an older baseline, so its trials had no stated start."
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


def update(job: Job, approval: Approval, source: Path | None = None) -> Accepted:
    """From the stored run in `source`, or else from a new one."""
    as_read, suite, options = AsRead(baseline_files(job.root)), load_suite(job.root), job.options
    if options.runs and options.runs < MIN_REPETITIONS:
        raise RigError(f"A baseline merges at least {MIN_REPETITIONS} runs. Raise --runs, or leave it out.")
    run, folder = (_stored(job, suite, source), source) if source else play(for_a_baseline(job, suite), suite)
    trials = score_trials(run, suite)
    acceptance.require_whole(run, trials, folder, resumes=not source)
    try:
        old = load_guarded(suite, run.header.system)
    except RigError:  # replacing it is the remedy
        old = None
    hard = acceptance.hard_clips(suite, run, trials, old, approval)
    baseline = make_baseline(suite, run, trials, approval.reason, hard).replaced(
        accepted_defects=tuple(sorted({each.fault for each in acceptance.defects(suite, run, trials, None)}))
    )
    objections = [
        *acceptance.against_own_gates(suite, run, trials, baseline),
        *acceptance.against_defects(acceptance.defects(suite, run, trials, old), approval),
    ]
    again = f"`rig baseline update --from {quote(str(folder))}` takes it up again without playing"
    if objections:
        raise acceptance.refusal(
            [*objections, f"`rig judge {quote(str(folder))}` shows the run, and {again}."]
        )
    path = acceptance.store(suite, baseline, as_read, f"To replace that all the same, {again}.")
    if run.header.options.purpose == "baseline":  # any other run has its own line, with its own verdict
        add_to_history(suite, history_entry(run.header, trials, "pass", suite))
    return Accepted(path, tuple(changes(suite, old and rescored(old, suite), baseline, run, trials)))
