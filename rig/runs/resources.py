"""All that a run needs open, and the header that describes it."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from threadpoolctl import threadpool_limits

from rig.baseline.file import Baseline
from rig.downstream.asking import Downstream
from rig.errors import RigError, revealing
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS, WITHOUT_GATES, ExecutionOptions
from rig.paths.memory import Mishap
from rig.paths.opening import open_path
from rig.paths.state import OpenPath
from rig.records import SAMENESS_STEP, Clip, Header, Step
from rig.runs import sameness
from rig.runs.job import Job
from rig.runs.plan import canary_fixtures, make_plan, sequences
from rig.runs.start import choose_start, failed_step, held_to
from rig.runs.stimulus import Stimuli
from rig.runs.transcriber import Transcriber
from rig.runs.under_test import folder_for, require_dsp
from rig.scoring import hearing
from rig.signal import measures
from rig.store.cache import cache_limit


@dataclass(frozen=True)
class Resources:
    header: Header
    stimuli: Stimuli
    path: OpenPath
    transcriber: Transcriber
    reference: Transcriber | None
    downstream: Downstream | None
    mishap: Step | None  # a fault of the device's before the first trial
    canaries: Sequence[str]


def check_fit_to_run(suite: GatedSuite, options: ExecutionOptions) -> None:
    suite.verify()
    if suite.config.audit.locked and not (options.decision or "").strip():
        raise RigError("This suite is locked. Say what the result will decide: --decision TEXT.")


def _open_recognisers(
    job: Job, suite: GatedSuite, stack: ExitStack
) -> tuple[Transcriber, Transcriber | None]:
    settings = suite.recogniser
    if job.options.scheduler and not (settings.is_whisper or settings.reference):
        raise RigError(
            "--scheduler runs Whisper, which gates.yaml does not use. Set recogniser.parallel instead."
        )
    own = stack.enter_context(closing(Transcriber(job, suite, settings)))
    if not (reference := settings.of_reference) or job.options.purpose in WITHOUT_GATES:
        return own, None
    return own, stack.enter_context(closing(Transcriber(job, suite, reference)))


@contextmanager
def open_resources(
    job: Job, suite: GatedSuite, clips: Sequence[Clip] = (), like: Baseline | Header | None = None
) -> Iterator[Resources]:
    """Trials start and are decoded as those of `like` were, which by default is the stored baseline."""
    options = job.options
    check_fit_to_run(suite, options)
    cache_limit()  # a wrong one is refused before anything is played
    plan, stimuli = make_plan(suite, options, clips), Stimuli(suite, options.seed)
    with ExitStack() as stack:
        transcriber, reference = _open_recognisers(job, suite, stack)
        both = list(filter(None, (transcriber, reference)))
        for each in both:
            each.plan(plan)
        deadline_s, say = suite.alert_deadline_s(options), job.progress.say
        private = any(suite.fixtures[key.fixture].restricted for key in plan)
        spacing_m, cwd = (
            suite.config.microphone_spacing_m,
            folder_for(options.device or options.pipeline, suite),
        )
        opening = open_path(suite.root, options, options.command(), say, deadline_s, spacing_m, cwd)
        with revealing(when=not private):  # a device may print what it heard in an earlier run
            path = stack.enter_context(opening)
        require_dsp(suite, path.system)
        if any(stimuli.has_playback(key) for key in plan):
            path.require_playback()
        path.watch = suite.event_watch(options)
        path.private = private
        baseline = held_to(job, path.system)
        if earlier := like or (baseline if options.purpose not in WITHOUT_GATES else None):
            transcriber.decode_as(earlier.recogniser)
            if reference:
                reference.decode_as(earlier.reference or earlier.recogniser)
        for each in both:
            if options.path in HARDWARE_PATHS:
                # Loading holds up every thread. In a trial, that would starve the sound card.
                each.recogniser.load()
            if options.scheduler and each.recogniser.identity.is_pinned:
                each.join_cluster(options.scheduler)
        downstream = None
        if suite.config.downstream:
            downstream = stack.enter_context(closing(Downstream(suite.config.downstream, suite.root)))
        with revealing(when=not private):
            start, mishap = choose_start(job, path, baseline, like.system if like else None)
        path.system = path.system.replaced(start=start)
        probe = None
        if options.shard and not mishap and sameness.needs_check(options, path.system):
            try:
                probe = sameness.probe(path)
            except Mishap as failure:
                mishap = failed_step(path, failure, SAMENESS_STEP)
        header = Header(
            id=uuid.uuid4().hex,
            started=datetime.now(UTC),
            options=options,
            system=path.system,
            recogniser=transcriber.recogniser.identity,
            reference=reference.recogniser.identity if reference else None,
            downstream=downstream.identity if downstream else None,
            signal_version=measures.VERSION,
            hearing_version=hearing.VERSION,
            suite_fingerprint=suite.fingerprint,
            stimuli={key.clip: stimuli.identity(key) for key in plan if key.repetition == 1},
            plan=plan,
            sequences=sequences(options, plan),
            probe=probe,
        )
        stack.enter_context(threadpool_limits(1))  # numpy's own threads would only fight the workers
        known = baseline.canaries.clips if baseline else ()
        canaries = [each.id for each in canary_fixtures(suite, known, may_use=transcriber.may_hear)]
        yield Resources(header, stimuli, path, transcriber, reference, downstream, mishap, canaries)
