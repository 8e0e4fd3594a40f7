"""The one loop: capture each planned trial, while other threads transcribe and measure the last ones."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rig import sameness
from rig.asr.machine import cores
from rig.audio.samples import sample_hash
from rig.capture import Capture
from rig.errors import RigError, describe
from rig.gates.suite import GatedSuite
from rig.recorded_run import Run
from rig.records import Addition, Header, Key, Measured, Setup, Stop, Unbroken
from rig.runs.analyser import Analyser, hear_canaries
from rig.runs.announcement import announcement, of_margins
from rig.runs.job import Job, Progress
from rig.runs.order import playing_order
from rig.runs.plan import More, Plan
from rig.runs.resources import Resources, open_resources
from rig.runs.sequence import SequencePlayer, steps_for
from rig.runs.trials import TrialPlayer
from rig.runs.watch import FailureWatch
from rig.stopping import wait_heeding_signals
from rig.store.folders import note_run_folder
from rig.store.journal import Journal

HOPELESS_TRIALS = 3  # this many in a row that hang, or that stay invalid, end the run


class CannotResume(RigError):
    def __init__(self, folder: Path, changed: Sequence[str]) -> None:
        self.changes = f"the {' and the '.join(changed)} changed"
        super().__init__(f"Cannot resume {folder}: {self.changes}. Start a new run.")


def perform(
    job: Job,
    suite: GatedSuite,
    plan: Plan,
    folder: Path,
    *,
    earlier: Run | None = None,
    like: Setup | None = None,
    on_start: Callable[[Header], object] = lambda _: None,
    watch: Callable[[Header], FailureWatch] | None = None,
    resume_with: str = "",
) -> Run:
    """Play a plan into `folder`, which the caller holds, or the part of it that `earlier` lacks.

    Trials start as those of `like` did, which by default is the stored baseline.
    Raises RigError if it cannot start. What stops it later is recorded in the run, with `resume_with`.
    """
    with open_resources(job, suite, plan, earlier.header if earlier else like) as resources:
        if earlier:
            pinned = resources.header.recogniser.is_pinned
            canaries = [] if pinned else [*earlier.canaries[:1], hear_canaries(suite, resources)]
            if changed := sameness.since(earlier.header, resources.header, canaries):
                raise CannotResume(folder, changed)
        on_start(resources.header)
        note_run_folder(suite.root, folder)
        journal = Journal(folder, earlier or Run(resources.header))
        if resources.failed_step:
            journal.add(Unbroken(steps=(resources.failed_step,)))
        watching = watch(resources.header) if watch else None
        _Runner(suite, plan, resources, journal, job.progress, watching, resume_with).go()
    return journal.run


class _FailureIsCertain(Exception):
    """Stops a run that was asked to fail fast."""


@dataclass
class _Runner:
    suite: GatedSuite
    plan: Plan
    resources: Resources
    journal: Journal
    progress: Progress
    watch: FailureWatch | None
    resume_with: str
    failure: BaseException | None = None
    analysing: list[Future[None]] = field(default_factory=list)
    hopeless: int = 0  # trials in a row
    is_checked: bool = False  # this machine's recogniser, on the canaries

    def __post_init__(self) -> None:
        workers = max(each.recogniser.workers for each in self.resources.listeners)
        self._analyser = Analyser(self.suite, self.resources, self.journal)
        # The signal has threads of its own, so that it never queues behind the recogniser.
        self._measuring = ThreadPoolExecutor(cores(), "signal")
        self._transcribing = ThreadPoolExecutor(workers, "words")
        self._canaries_over, self._over = threading.Event(), threading.Event()

    def go(self) -> None:
        with ThreadPoolExecutor(1, "watch") as looking:
            try:
                self._submit(self._transcribing, self._transcribe_canaries)
                self._submit(looking, self._watch_for_failure)
                self._play_and_analyse()
            except (Exception, KeyboardInterrupt) as error:
                self._stop(error)
            finally:
                self._over.set()
                self.progress.finish()
        if self.failure and not self.journal.run.stopped and not isinstance(self.failure, _FailureIsCertain):
            raise self.failure  # of the last look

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
        before, after = playing_order(run, self.suite, shuffled=self.plan.shuffled)
        if before + after:
            self.progress.say(announcement(self.suite, self.resources, run, before + after))
        if not any(key.rung for key in run.header.plan) and any(trials := self.plan.forecast(run.header)):
            self.progress.say(of_margins(self.suite, self.resources, run, self.plan.keys, trials))
        self.progress.start(len(run.header.plan), len(run.header.plan) - len(before + after))
        is_resumed = run.steps and before + after and not any(step.fault for step in run.steps)
        # A program's change may show later than its probe listens.
        if is_resumed and self.resources.header.probe and not self._play_sequence(again=True):
            raise RigError("The link did not carry the unbroken sequence. Mend that, and resume again.")
        self._play_trials(before)
        playable = bool(run.steps) or self._play_sequence()
        self._play_trials(after)
        while playable and run.sequences_due:
            playable = self._play_sequence()
        self._wait_for_analyses()
        for number, more in enumerate(self.plan.grow(run), 1):
            self._add(more)
            self._play_trials(more.trials, from_start=more.from_start)
            if more.steps:
                self._sequence_player.play(number, more.steps, from_start=more.from_start)
            self._wait_for_analyses()

    def _add(self, more: More) -> None:
        header, stimuli = self.journal.run.header, self.resources.stimuli
        assert {key.fixture for key in more.trials} <= header.fixtures, "a plan names what it may add"
        stimuli.add(more.conditions)
        for each in self.resources.listeners:
            each.plan(more.trials, [*self.suite.config.conditions, *more.conditions])
        if any(map(stimuli.has_playback, more.trials)):
            self.resources.path.require_playback()
        made, scenes = stimuli.identities(more.trials), tuple(more.finished_scenes)
        self.journal.add(Addition(stimuli=made, plan=tuple(more.trials), finished_scenes=scenes))
        self.progress.finish()
        if more.why:
            self.progress.say(more.why)
        self.progress.start(len(header.plan) + len(more.trials), len(header.plan))

    def _wait_for_analyses(self) -> None:
        wait_heeding_signals(partial(wait, self.analysing))
        self.analysing = []
        self._raise_any_failure()

    def _stop(self, error: BaseException) -> None:
        run = self.journal.run
        self._fail(error)
        run.interrupted = isinstance(error, KeyboardInterrupt)
        for pool in (self._transcribing, self._measuring):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._transcribing, self._measuring):
            pool.shutdown()
        if not isinstance(error, _FailureIsCertain):
            advice = f" {self.resume_with} goes on from here." if run.interrupted and self.resume_with else ""
            self.journal.add(Stop(reason=describe(error) + advice))
        elif not run.is_whole:
            for key, measures in list(run.measured.items()):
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
        for each in self.resources.listeners:
            each.abandon()

    def _raise_any_failure(self) -> None:
        if self.failure:
            raise self.failure

    def _watch_for_failure(self) -> None:
        if self.watch and (failure := self.watch.until_failure(self.journal.so_far, self._over)):
            if self.watch.stops:
                raise _FailureIsCertain
            self.progress.say(f"This run is certain to fail: {failure}. --fail-fast would stop here.")

    @property
    def _sequence_player(self) -> SequencePlayer:
        path, stimuli, measure = self.resources.path, self.resources.stimuli, self._analyser.measure
        return SequencePlayer(path, stimuli, self.journal, measure, self._raise_any_failure)

    def _play_sequence(self, *, again: bool = False) -> bool:
        """Once, if it is due. False if the link did not carry it."""
        run = self.journal.run
        number = run.header.sequences - run.sequences_due + 1
        steps, spare = steps_for(run.header.system), number > self.plan.sequences and not again
        if not (run.sequences_due or again):
            return True
        calls = () if spare and steps else run.header.late_calls
        return self._sequence_player.play(number, steps, calls, spare=spare).valid

    def _play_trials(self, keys: Iterable[Key], *, from_start: bool = True) -> None:
        with TrialPlayer(self.resources, self.journal, from_start=from_start) as player:
            for key in keys:
                self._raise_any_failure()
                if self.journal.run.valid_attempt(key):  # a resumed run has its capture already
                    self._submit_analysis(key, None, player.recorded)
                    continue
                stimulus = self.resources.stimuli.make(key)
                outcome = player.play(key, stimulus)
                self._submit_analysis(key, sample_hash(stimulus.samples), player.recorded)
                self._give_up_if_hopeless(outcome)

    def _submit_analysis(self, key: Key, sent_sha256: str | None, recorded: Future[None]) -> None:
        measured = self._submit(self._measuring, self._measure, key, sent_sha256, recorded)
        self.analysing.append(self._submit(self._transcribing, self._analyse, key, measured))

    def _give_up_if_hopeless(self, outcome: Capture) -> None:
        self.hopeless = self.hopeless + 1 if outcome.status == "invalid" or outcome.fault == "hang" else 0
        if self.hopeless == HOPELESS_TRIALS:
            resumable = outcome.status == "invalid" and self.resume_with
            advice = f" Mend that, then use {self.resume_with}." if resumable else ""
            raise RigError(
                f"Stopped after {self.hopeless} trials in a row in which {outcome.problem}.{advice}"
            )

    def _measure(self, key: Key, sent_sha256: str | None, recorded: Future[None]) -> None:
        """The measures reach the journal with the transcript, unless the run stops early."""
        recorded.result()
        if (attempt := self.journal.run.valid_attempt(key)) and attempt.capture:
            self.journal.note(
                Measured(key=key, measures=self._analyser.measure_trial(key, sent_sha256, attempt.capture))
            )

    def _analyse(self, key: Key, measured: Future[None]) -> None:
        measured.result()
        self._raise_any_failure()
        if (attempt := self.journal.run.valid_attempt(key)) and attempt.capture:
            analysis = self._analyser.analyse(
                key, attempt.capture, attempt.prompt_check, self.journal.run.measured[key]
            )
            self._canaries_over.wait()
            if not self.is_checked:  # words count for nothing from an unchecked recogniser
                return
            self.journal.add(analysis)
        self.progress.advance()

    def _transcribe_canaries(self) -> None:
        self.journal.add(hear_canaries(self.suite, self.resources))
        self.is_checked = True
        self._canaries_over.set()
