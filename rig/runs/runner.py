"""The one loop: capture each planned trial, while other threads transcribe and measure the last ones."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rig.asr.machine import cores
from rig.baseline.file import Baseline
from rig.capture import Capture
from rig.errors import RigError, describe
from rig.gates.suite import GatedSuite
from rig.recorded_run import Run
from rig.records import Attempt, Clip, Header, Key, Measured, Stop, Unbroken, capture_name
from rig.runs.analyser import Analyser, hear_canaries
from rig.runs.announcement import announcement
from rig.runs.job import Job, Progress
from rig.runs.lookout import Lookout
from rig.runs.order import playing_order
from rig.runs.resources import Resources, open_resources
from rig.runs.resuming import require_unchanged
from rig.runs.sequence import SequencePlayer, steps_for
from rig.runs.trials import TrialPlayer
from rig.signal.measures import Measures
from rig.stopping import wait_heeding_signals
from rig.store.folders import note_run_folder
from rig.store.journal import Journal

HOPELESS_TRIALS = 3  # this many in a row that hang, or that stay invalid, end the run
_LAST_ANSWERS_S = 5  # how long an interrupted soak waits for a team's own recogniser


@dataclass(frozen=True)
class Stream:
    """Trials to make in place of the plan's, too many to hold in memory or to keep on disk.

    Each follows on from the one before, with no reset.
    """

    keys: Callable[[SequencePlayer], Iterable[Key]]  # it may play steps of its own between them
    length: int
    take: Callable[[Key, Run], bool]  # gets each in order, before the run forgets it; true keeps its capture


def perform(
    job: Job,
    suite: GatedSuite,
    folder: Path,
    *,
    clips: Sequence[Clip] = (),
    stream: Stream | None = None,
    earlier: Run | None = None,
    like: Baseline | Header | None = None,
    on_start: Callable[[Header], object] = lambda _: None,
    lookout: Callable[[Header], Lookout] | None = None,
) -> Run:
    """Make a run's trials into `folder`, which the caller holds, or those that `earlier` lacks.

    Trials start and are decoded as those of `like` were, which by default is the stored baseline.
    Raises RigError if it cannot start. What stops it later is recorded in the run.
    """
    with open_resources(job, suite, clips, earlier.header if earlier else like) as resources:
        mishap = require_unchanged(earlier, suite, resources, folder) if earlier else None
        on_start(resources.header)
        note_run_folder(suite.root, folder)
        journal = Journal(folder, earlier or Run(resources.header))
        if mishap := mishap or resources.mishap:
            journal.add(Unbroken(steps=(mishap,)))
        _Runner(
            suite, resources, journal, job.progress, stream, lookout(resources.header) if lookout else None
        ).go()
    return journal.run


def _wait_for(work: Future[None]) -> None:
    with suppress(CancelledError):  # by a stop
        work.result()


class _FailureIsCertain(Exception):
    """Stops a run that was asked to fail fast."""


@dataclass
class _Runner:
    suite: GatedSuite
    resources: Resources
    journal: Journal
    progress: Progress
    stream: Stream | None
    lookout: Lookout | None
    failure: BaseException | None = None
    untaken: deque[tuple[Attempt, Future[None]]] = field(default_factory=deque)  # by the stream
    measured: dict[Key, Measures] = field(default_factory=dict)  # of the trials that wait for a transcript
    hopeless: int = 0  # trials in a row
    is_checked: bool = False  # this machine's recogniser, on the canaries

    def __post_init__(self) -> None:
        self._transcribers = list(filter(None, (self.resources.transcriber, self.resources.reference)))
        self._workers = max(each.recogniser.workers for each in self._transcribers)
        self._analyser = Analyser(self.suite, self.resources, self.journal)
        # The signal has threads of its own, so that it never queues behind the recogniser.
        self._measuring = ThreadPoolExecutor(cores(), "signal")
        self._transcribing = ThreadPoolExecutor(self._workers, "words")
        self._canaries_over, self._over = threading.Event(), threading.Event()

    @property
    def _by_run(self) -> bool:
        """Whether `rig run --resume` would find it."""
        return self.journal.run.header.options.purpose == "run"

    def go(self) -> None:
        with ThreadPoolExecutor(1, "lookout") as looking:
            try:
                self._submit(self._transcribing, self._transcribe_canaries)
                self._submit(looking, self._look_out)
                self._play_and_analyse()
            except (Exception, KeyboardInterrupt) as error:
                self._stop(error)
            finally:
                self._over.set()
                self.progress.finish()
        if self.failure and not self.journal.run.stopped and not isinstance(self.failure, _FailureIsCertain):
            raise self.failure  # of the last look
        self._hand_to_stream(down_to=0)

    def _play_and_analyse(self) -> None:
        try:
            self._play_all()
        except RigError as error:
            if error is self.failure:
                raise
            self.journal.add(Stop(reason=str(error)))  # the captures so far are still worth reading
        wait_heeding_signals(self._transcribing.shutdown)
        wait_heeding_signals(self._measuring.shutdown)
        self._raise_any_failure()

    def _play_all(self) -> None:
        run = self.journal.run
        if self.stream:
            self.progress.say(f"{self.stream.length:,} trials over {run.header.options.path}")
            self.progress.start(self.stream.length, 0)
            self._play_trials(self.stream.keys(self._sequence_player))
            return
        before, after = playing_order(run, self.suite)
        self.progress.say(announcement(self.suite, self.resources, run, before + after))
        self.progress.start(len(run.header.plan), len(run.header.plan) - len(before + after))
        self._play_trials(before)
        playable = bool(run.steps) or self._play_sequence()
        self._play_trials(after)
        while playable and run.sequences_due:
            playable = self._play_sequence()

    def _stop(self, error: BaseException) -> None:
        run = self.journal.run
        if self.stream:  # it cannot be resumed, and a missed call may be among the few that wait
            pinned = run.header.recogniser.is_pinned
            wait([each for _, each in self.untaken], None if pinned else _LAST_ANSWERS_S)
        self._fail(error)
        run.interrupted = isinstance(error, KeyboardInterrupt)
        for pool in (self._transcribing, self._measuring):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._transcribing, self._measuring):
            pool.shutdown()
        if not isinstance(error, _FailureIsCertain):
            advice = " `rig run --resume` goes on from here." if run.interrupted and self._by_run else ""
            self.journal.add(Stop(reason=describe(error) + advice))
        elif not run.is_whole:
            for key, measures in self.measured.items():
                self.journal.add(Measured(key=key, measures=measures))
            self.journal.add(Stop(reason="The run stopped early, since its failure was certain.", early=True))

    def _submit(
        self, pool: ThreadPoolExecutor, work: Callable[..., None], *arguments: object
    ) -> Future[None]:
        """The first error in any thread ends the run."""

        def guarded() -> None:
            try:
                if not self.failure:
                    work(*arguments)
            except BaseException as error:
                self._fail(error)

        return pool.submit(guarded)

    def _fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self._canaries_over.set()
        for each in self._transcribers:
            each.abandon()

    def _raise_any_failure(self) -> None:
        if self.failure:
            raise self.failure

    def _so_far(self) -> Run:
        measured = dict(self.measured)  # first, so that a trial whose transcript comes meanwhile is in both
        run = self.journal.so_far()
        run.measured |= measured
        return run

    def _look_out(self) -> None:
        if self.lookout and (failure := self.lookout.watch(self._so_far, self._over)):
            if self.lookout.stops:
                raise _FailureIsCertain
            self.progress.say(f"This run is certain to fail: {failure}. --fail-fast would stop here.")

    @property
    def _sequence_player(self) -> SequencePlayer:
        seed, measure = self.journal.run.header.options.seed, self._analyser.measure
        return SequencePlayer(self.resources.path, seed, self.journal, measure, self._raise_any_failure)

    def _play_sequence(self) -> bool:
        """Once, if it is due. False if the link did not carry it."""
        run = self.journal.run
        number = run.header.sequences - run.sequences_due + 1
        spare = number > 1 and run.header.options.purpose != "baseline"
        steps = steps_for(run.header.system)
        return not run.sequences_due or self._sequence_player.play(number, steps, spare=spare).valid

    def _play_trials(self, keys: Iterable[Key]) -> None:
        with TrialPlayer(self.resources, self.journal, from_start=not self.stream) as player:
            # Asking a stream for its next key may play audio, so it is never read ahead.
            for trial in map(player.prepare, keys) if self.stream else player.prepare_ahead(keys):
                self._raise_any_failure()
                played = player.play(trial)
                measured = self._submit(self._measuring, self._measure, played.attempt)
                analysed = self._submit(self._transcribing, self._analyse, played.attempt, measured)
                if self.stream:
                    self.untaken.append((played.attempt.result(), analysed))
                    self._hand_to_stream(down_to=self._workers)
                self._give_up_if_hopeless(played.outcome)

    def _give_up_if_hopeless(self, outcome: Capture | Attempt) -> None:
        self.hopeless = self.hopeless + 1 if outcome.status == "invalid" or outcome.fault == "hang" else 0
        if self.hopeless == HOPELESS_TRIALS:
            resumable = outcome.status == "invalid" and self._by_run
            advice = " Mend that, then use `rig run --resume`." if resumable else ""
            raise RigError(
                f"Stopped after {self.hopeless} trials in a row in which {outcome.problem}.{advice}"
            )

    def _hand_to_stream(self, down_to: int) -> None:
        """Waiting here keeps capture from running ahead of transcription without end."""
        run = self.journal.run
        while self.stream and self.untaken and (len(self.untaken) > down_to or self.untaken[0][1].done()):
            wait_heeding_signals(partial(_wait_for, self.untaken[0][1]))
            attempt, _ = self.untaken.popleft()
            keep = self.stream.take(attempt.key, run)
            del run.attempts[attempt.key]
            run.analyses.pop(attempt.key, None)
            self.measured.pop(attempt.key, None)
            if attempt.capture and not keep and all(attempt.capture != a.capture for a, _ in self.untaken):
                (self.journal.folder / capture_name(attempt.capture)).unlink(missing_ok=True)

    def _measure(self, recorded: Future[Attempt]) -> None:
        """The measures reach the journal with the transcript, unless the run stops early."""
        attempt = recorded.result()
        if attempt.capture:
            self.measured[attempt.key] = self._analyser.measure_trial(attempt.key, attempt.capture)

    def _analyse(self, recorded: Future[Attempt], measured: Future[None]) -> None:
        measured.result()
        self._raise_any_failure()
        attempt = recorded.result()
        if attempt.capture:
            key = attempt.key
            analysis = self._analyser.analyse(key, attempt.capture, attempt.prompt_check, self.measured[key])
            self._canaries_over.wait()
            if not self.is_checked:  # words count for nothing from an unchecked recogniser
                return
            self.journal.add(analysis)
            del self.measured[key]
        self.progress.advance()

    def _transcribe_canaries(self) -> None:
        self.journal.add(hear_canaries(self.suite, self.resources))
        self.is_checked = True
        self._canaries_over.set()
