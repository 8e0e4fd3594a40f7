"""All that a run needs open, and the header that describes it."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from threadpoolctl import threadpool_limits

from rig.asr.cluster import Cluster, Recipe
from rig.asr.machine import cores, machine
from rig.asr.recogniser import Canary, Recogniser, Transcript
from rig.asr.settings import OlderDecoder, RecogniserIdentity
from rig.audio.samples import Samples, sample_hash
from rig.downstream.asking import Downstream
from rig.errors import RigError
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
from rig.scoring import hearing
from rig.scoring.normalise import Words, spoken
from rig.signal import measures
from rig.store.cache import Cache
from rig.suite.baseline import Baseline

_TRAVELLING_SAMPLES = 48_000  # of each canary: they go to the cluster with every task


class Transcriber:
    """The recogniser behind the transcript cache. It works here, or on a cluster."""

    def __init__(self, job: Job, suite: GatedSuite) -> None:
        self._job, self._suite, self._settings = job, suite, suite.recogniser
        self._cache = Cache("transcripts", enabled=job.options.cache)
        self._local = job.make_recogniser(self._settings, cores(), job.progress.say)
        self.recogniser = self._local

    def decode_as(self, earlier: RecogniserIdentity) -> None:
        """Goes back to the version of the decoder that `earlier` had, if it is of the same model."""
        own = self._local.identity
        if earlier.decoder < own.decoder and earlier.should_agree_with(replace(own, decoder=earlier.decoder)):
            self._settings = OlderDecoder(**dict(self._settings, decoder=earlier.decoder))
            self.recogniser = self._local = self._job.make_recogniser(
                self._settings, cores(), self._job.progress.say
            )

    def join_cluster(self, address: str) -> Cluster:
        """The caller closes it."""
        starts = [self._suite.samples(f.id)[:_TRAVELLING_SAMPLES] for f in canary_fixtures(self._suite)]
        canaries = [(samples, self.canary(samples)) for samples in starts]
        recipe = Recipe(self._job.make_recogniser, self._settings, self._local.identity, canaries)
        self.recogniser = cluster = Cluster(address, recipe)
        return cluster

    def transcribe(self, samples: Samples, text: str) -> Transcript:
        """With the hearing score of the golden `text`."""
        golden = spoken(text)
        return self._cached(
            self.recogniser, samples, golden, f" {hearing.VERSION} {golden}" if golden else ""
        )

    def canary(self, samples: Samples) -> Canary:
        """By this machine, and never from the cache of another kind of processor."""
        return Canary.of(self._cached(self._local, samples, (), machine()))

    def _cached(self, recogniser: Recogniser, samples: Samples, golden: Words, variant: str) -> Transcript:
        key = sample_hash(samples), recogniser.identity.fingerprint + variant
        return Transcript(
            **self._cache.remember(*key, lambda: asdict(recogniser.transcribe(samples, golden)))
        )


@dataclass(frozen=True)
class Resources:
    header: Header
    stimuli: Stimuli
    path: OpenPath
    transcriber: Transcriber
    downstream: Downstream | None
    mishap: Step | None  # a fault of the device's before the first trial
    canaries: Sequence[str]


def check_fit_to_run(suite: GatedSuite, options: ExecutionOptions) -> None:
    suite.verify()
    if suite.config.audit.locked and not (options.decision or "").strip():
        raise RigError("This suite is locked. Say what the result will decide: --decision TEXT.")


@contextmanager
def open_resources(
    job: Job, suite: GatedSuite, clips: Sequence[Clip] = (), like: Baseline | Header | None = None
) -> Iterator[Resources]:
    """Trials start and are decoded as those of `like` were, which by default is the stored baseline."""
    options = job.options
    check_fit_to_run(suite, options)
    plan, stimuli = make_plan(suite, options, clips), Stimuli(suite, options.seed)
    transcriber = Transcriber(job, suite)
    with ExitStack() as stack:
        deadline_s, say = suite.alert_deadline_s(options), job.progress.say
        path = stack.enter_context(open_path(suite.root, options, options.command(), say, deadline_s))
        path.watch = suite.event_watch(options)
        path.private = any(suite.fixtures[key.fixture].restricted for key in plan)
        baseline = held_to(job, path.system)
        if earlier := like or (baseline if options.purpose not in WITHOUT_GATES else None):
            transcriber.decode_as(earlier.recogniser)
        if options.path in HARDWARE_PATHS:
            # Loading holds up every thread. In a trial, that would starve the sound card.
            transcriber.recogniser.load()
        if options.scheduler:
            stack.enter_context(closing(transcriber.join_cluster(options.scheduler)))
        downstream = None
        if suite.config.downstream:
            downstream = stack.enter_context(closing(Downstream(suite.config.downstream, suite.root)))
        start, mishap = choose_start(job, path, baseline, like.system if like else None)
        path.system = path.system.replaced(start=start)
        probe = None
        if options.shard and not mishap and sameness.needs_check(options, path.system):
            try:
                probe = sameness.probe(path)
            except Mishap as failure:
                mishap = failed_step(failure, SAMENESS_STEP)
        header = Header(
            id=uuid.uuid4().hex,
            started=datetime.now(UTC),
            options=options,
            system=path.system,
            recogniser=transcriber.recogniser.identity,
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
        canaries = [each.id for each in canary_fixtures(suite, baseline.canaries.clips if baseline else ())]
        yield Resources(header, stimuli, path, transcriber, downstream, mishap, canaries)
