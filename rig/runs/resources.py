"""All that a run needs open, and the header that describes it."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from threadpoolctl import threadpool_limits

from rig.baseline.file import load_baseline
from rig.downstream.asking import Downstream
from rig.errors import RigError, revealing
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS, ExecutionOptions
from rig.paths.memory import NoCapture
from rig.paths.opening import open_path
from rig.paths.state import OpenPath
from rig.records import SAMENESS_STEP, Header, Key, Setup, Step
from rig.runs.job import Job
from rig.runs.late_calls import late_calls
from rig.runs.plan import Plan, canary_fixtures
from rig.runs.probe import needs_probe, probe
from rig.runs.start import choose_start, failed_step
from rig.runs.stimulus import Stimuli
from rig.runs.transcriber import Transcriber
from rig.runs.under_test import folder_for, require_dsp
from rig.store.cache import cache_limit


@dataclass(frozen=True)
class Resources:
    header: Header
    stimuli: Stimuli
    path: OpenPath
    listeners: Sequence[Transcriber]
    downstream: Downstream | None
    failed_step: Step | None  # a fault of the device's before the first trial
    canaries: Sequence[str]


def check_fit_to_run(suite: GatedSuite, options: ExecutionOptions) -> None:
    suite.verify()
    if suite.config.audit.locked and not (options.decision or "").strip():
        raise RigError("This suite is locked. Say what the result will decide: --decision TEXT.")


def _open_listeners(job: Job, suite: GatedSuite, plan: Plan, stack: ExitStack) -> list[Transcriber]:
    settings = suite.recogniser.listeners
    if job.options.scheduler and not any(each.is_whisper for each in settings):
        raise RigError(
            "--scheduler runs Whisper, which gates.yaml does not use. Set recogniser.parallel instead."
        )
    wanted = settings if plan.gated else settings[:1]
    listeners = [stack.enter_context(closing(Transcriber(job, suite, each))) for each in wanted]
    for each in listeners:
        each.plan(plan.keys, suite.config.conditions)
    return listeners


def _open_path(job: Job, suite: GatedSuite, plan: Plan, stack: ExitStack) -> OpenPath:
    options, spacing_m = job.options, suite.config.microphone_spacing_m
    private = any(suite.fixtures[key.fixture].restricted for key in plan.keys)
    deadline_s, cwd = suite.alert_deadline_s(options), folder_for(options.device or options.pipeline, suite)
    opening = open_path(suite.root, options, options.command(), job.progress.say, deadline_s, spacing_m, cwd)
    with revealing(when=not private):  # a device may print what it heard in an earlier run
        path = stack.enter_context(opening)
    require_dsp(suite, path.system)
    path.watch, path.private = suite.event_watch(options), private
    return path


def _first_calls(suite: GatedSuite, plan: Plan) -> list[Key]:
    due = {name for name, each in suite.fixtures.items() if each.help_phrase or each.expected_event}
    return [key for key in plan.trials if key.fixture in due and not key.condition and key.repetition == 1]


@contextmanager
def open_resources(job: Job, suite: GatedSuite, plan: Plan, like: Setup | None = None) -> Iterator[Resources]:
    """Trials start as those of `like` did, which by default is the stored baseline."""
    options, stimuli = job.options, Stimuli(suite, job.options.seed)
    check_fit_to_run(suite, options)
    cache_limit()  # a wrong one is refused before anything is played
    with ExitStack() as stack:
        listeners, path = _open_listeners(job, suite, plan, stack), _open_path(job, suite, plan, stack)
        if any(map(stimuli.has_playback, plan.keys)):
            path.require_playback()
        baseline = None
        with suppress(RigError):  # judging says what is wrong with it
            baseline = None if plan.own_start else load_baseline(suite.root, path.system)
        for each in listeners:
            if options.path in HARDWARE_PATHS:
                # Loading holds up every thread. In a trial, that would starve the sound card.
                each.recogniser.load()
            if options.scheduler and each.recogniser.identity.is_pinned:
                each.join_cluster(options.scheduler)
        downstream = None
        if suite.config.downstream:
            downstream = stack.enter_context(closing(Downstream(suite.config.downstream, suite.root)))
        like, probed = like or baseline, {}
        with revealing(when=not path.private):
            start, failed = choose_start(job, path, like.system.start if like else None)
        path.system = path.system.replaced(start=start)
        if plan.gated and not failed and needs_probe(options, path.system):
            try:
                probed = probe(path, stimuli, _first_calls(suite, plan))
            except NoCapture as failure:
                failed = failed_step(path, failure, SAMENESS_STEP)
        first, *others = (each.recogniser.identity for each in listeners)
        header = Header(
            id=uuid.uuid4().hex,
            started=datetime.now(UTC),
            options=options,
            system=path.system,
            recogniser=first,
            reference=next(iter(others), None),
            downstream=downstream.identity if downstream else None,
            suite_fingerprint=suite.fingerprint,
            stimuli=stimuli.identities(plan.keys),
            plan=plan.trials,
            sequences=plan.sequences + plan.spare_sequences,
            late_calls=late_calls(suite, options, plan.trials) if plan.sequences else (),
            gated=plan.gated,
            **probed,
        )
        stack.enter_context(threadpool_limits(1))  # numpy's own threads would only fight the workers
        known = baseline.canaries.clips if baseline else ()
        canaries = [each.id for each in canary_fixtures(suite, known, may_use=listeners[0].may_hear)]
        yield Resources(header, stimuli, path, listeners, downstream, failed, canaries)
