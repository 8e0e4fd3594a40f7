"""The one loop: capture each planned trial, while other threads transcribe and measure the last ones."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

from rig.asr.machine import machine
from rig.errors import RigError, describe
from rig.gates.suite import GatedSuite
from rig.paths.memory import Mishap
from rig.recorded_run import Run
from rig.records import (
    OTHER_SOUND,
    OTHER_WORDS,
    SAMENESS_STEP,
    Attempt,
    Canaries,
    Clip,
    Header,
    Key,
    Step,
    Stop,
    Unbroken,
    capture_name,
)
from rig.runs import sameness
from rig.runs.analyser import Analyser
from rig.runs.announcement import announcement
from rig.runs.job import Job, Progress
from rig.runs.resources import Resources, open_resources
from rig.runs.sequence import SequencePlayer, steps_for
from rig.runs.start import failed_step
from rig.runs.stimulus import generator
from rig.runs.trials import TrialPlayer
from rig.store.folders import note_run_folder
from rig.store.journal import Journal
from rig.suite.baseline import Baseline

HOPELESS_TRIALS = 3  # this many in a row that hang, or that stay invalid, end the run
_LAST_ANSWERS_S = 5  # how long an interrupted soak waits for a team's own recogniser


class CannotResume(RigError):
    def __init__(self, folder: Path, changed: Sequence[str]) -> None:
        self.changes = f"the {' and the '.join(changed)} changed"
        super().__init__(f"Cannot resume {folder}: {self.changes}. Start a new run.")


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
) -> Run:
    """Make a run's trials into `folder`, which the caller holds, or those that `earlier` lacks.

    Trials start and are decoded as those of `like` were, which by default is the stored baseline.
    Raises RigError if it cannot start. What stops it later is recorded in the run.
    """
    with open_resources(job, suite, clips, earlier.header if earlier else like) as resources:
        mishap = _require_unchanged(earlier, suite, resources, folder) if earlier else None
        on_start(resources.header)
        note_run_folder(suite.root, folder)
        journal = Journal(folder, earlier or Run(resources.header))
        if mishap := mishap or resources.mishap:
            journal.add(Unbroken(steps=(mishap,)))
        _Runner(suite, resources, journal, job.progress, stream).go()
    return journal.run


def _canaries(suite: GatedSuite, resources: Resources) -> Canaries:
    fixtures = [suite.fixtures[name] for name in resources.canaries]
    own, reference = (
        {f.id: each.canary(suite.samples(f.id), f) for f in fixtures} if each else {}
        for each in (resources.transcriber, resources.reference)
    )
    return Canaries(machine=machine(), clips=own, reference=reference)


def _require_unchanged(earlier: Run, suite: GatedSuite, resources: Resources, folder: Path) -> Step | None:
    """The step, if any, is a fault of the device's on the way. It fails the run as any other does."""
    header = resources.header
    if changed := earlier.header.differences(header):
        raise CannotResume(folder, changed)
    may_have_changed = earlier.canaries and not header.recogniser.is_pinned
    if may_have_changed and earlier.canaries[0].mostly_differ_from(_canaries(suite, resources)):
        raise CannotResume(folder, [OTHER_WORDS])
    if not sameness.needs_check(header.options, header.system):
        return None
    path, stimuli = resources.path, resources.stimuli
    gated = any(gate.TRAITS.reads in ("decisions", "time") for gate in suite.gates_for(header.options))
    try:
        if not sameness.sounds_as_before(path, earlier, stimuli, folder):
            raise CannotResume(folder, [OTHER_SOUND])
        if gated and not sameness.reports_as_before(path, earlier, stimuli):
            raise CannotResume(folder, ["device's events or frame times"])
    except Mishap as mishap:
        return failed_step(mishap, SAMENESS_STEP)
    return None


@dataclass
class _Runner:
    suite: GatedSuite
    resources: Resources
    journal: Journal
    progress: Progress
    stream: Stream | None
    failure: BaseException | None = None
    untaken: deque[tuple[Attempt, Future[None]]] = field(default_factory=deque)  # by the stream

    @property
    def _analyser(self) -> Analyser:
        return Analyser(self.suite, self.resources, self.journal)

    @property
    def _workers(self) -> int:
        return max(
            each.recogniser.workers for each in (self.resources.transcriber, self.resources.reference) if each
        )

    @property
    def _by_run(self) -> bool:
        """Whether `rig run --resume` would find it."""
        return self.journal.run.header.options.purpose == "run"

    def go(self) -> None:
        run, keys = self.journal.run, self._announce()
        pool = ThreadPoolExecutor(self._workers)
        try:
            try:
                pool.submit(self._transcribe_canaries).add_done_callback(self._note_failure)
                self._capture_all(keys, pool)
                self._play_sequence()
            except RigError as error:  # the captures so far are still worth reading
                self.journal.add(Stop(reason=str(error)))
            pool.shutdown()
            if self.failure:
                raise self.failure
        except (Exception, KeyboardInterrupt) as error:
            if self.stream:  # it cannot be resumed, and a missed call may be among the few that wait
                pinned = run.header.recogniser.is_pinned
                wait([each for _, each in self.untaken], None if pinned else _LAST_ANSWERS_S)
            self.failure, run.interrupted = error, isinstance(error, KeyboardInterrupt)
            self.resources.transcriber.abandon()
            pool.shutdown(cancel_futures=True)
            advice = " `rig run --resume` goes on from here." if run.interrupted and self._by_run else ""
            self.journal.add(Stop(reason=describe(error) + advice))
        finally:
            self.progress.finish()
        self._hand_to_stream(down_to=0)

    def _announce(self) -> Iterable[Key]:
        """Says what is to be done, and returns it."""
        run, options = self.journal.run, self.journal.run.header.options
        if self.stream:
            self.progress.say(f"{self.stream.length:,} trials over {options.path}")
            self.progress.start(self.stream.length, 0)
            return self.stream.keys(self._sequence_player)
        wanted = [key for key in run.header.plan if not run.finished(key)]
        lead_in_s = start.lead_in_s if (start := run.header.system.start) else 0
        if lead_in_s and (run.header.sequences > 1 or options.purpose == "extension"):
            # What the lead-in leaves of the clip before has to show in the baseline's scatter.
            wanted.sort(key=lambda key: (key.repetition, generator(*key).random()))
        self.progress.say(announcement(self.suite, self.resources, run, wanted))
        self.progress.start(len(run.header.plan), len(run.header.plan) - len(wanted))
        return wanted

    @property
    def _sequence_player(self) -> SequencePlayer:
        seed = self.journal.run.header.options.seed
        return SequencePlayer(self.resources.path, seed, self.journal, self._analyser.measure)

    def _play_sequence(self) -> None:
        run = self.journal.run
        while run.sequences_due and not self.failure:
            number = run.header.sequences - run.sequences_due + 1
            spare = number > 1 and run.header.options.purpose != "baseline"
            if not self._sequence_player.play(number, steps_for(run.header.system), spare=spare).valid:
                return

    def _note_failure(self, future: Future[None]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self.failure = self.failure or error
            self.resources.transcriber.abandon()

    def _capture_all(self, keys: Iterable[Key], pool: ThreadPoolExecutor) -> None:
        hopeless = 0
        with TrialPlayer(self.resources, self.journal, from_start=not self.stream) as player:
            # Asking a stream for its next key may play audio, so it is never read ahead.
            for trial in map(player.prepare, keys) if self.stream else player.prepare_ahead(keys):
                if self.failure:
                    return
                played = player.play(trial)
                (analysed := pool.submit(self._analyse, played.attempt)).add_done_callback(self._note_failure)
                if self.stream:
                    self.untaken.append((played.attempt.result(), analysed))
                    self._hand_to_stream(down_to=self._workers)
                outcome = played.outcome
                hopeless = hopeless + 1 if outcome.status == "invalid" or outcome.fault == "hang" else 0
                if hopeless == HOPELESS_TRIALS:
                    resumable = outcome.status == "invalid" and self._by_run
                    advice = " Mend that, then use `rig run --resume`." if resumable else ""
                    raise RigError(
                        f"Stopped after {hopeless} trials in a row in which {outcome.problem}.{advice}"
                    )

    def _hand_to_stream(self, down_to: int) -> None:
        """Waiting here keeps capture from running ahead of transcription without end."""
        run = self.journal.run
        while self.stream and len(self.untaken) > down_to:
            self.untaken[0][1].exception()  # waits; `_note_failure` has any error
            attempt, _ = self.untaken.popleft()
            keep = self.stream.take(attempt.key, run)
            del run.attempts[attempt.key]
            run.analyses.pop(attempt.key, None)
            if attempt.capture and not keep and all(attempt.capture != a.capture for a, _ in self.untaken):
                (self.journal.folder / capture_name(attempt.capture)).unlink(missing_ok=True)

    def _analyse(self, recorded: Future[Attempt]) -> None:
        if recorded.exception() or self.failure:  # waits for the record; the player raises its error
            return
        attempt = recorded.result()
        if attempt.capture:
            self.journal.add(self._analyser.analyse(attempt.key, attempt.capture, attempt.prompt_check))
        self.progress.advance()

    def _transcribe_canaries(self) -> None:
        self.journal.add(_canaries(self.suite, self.resources))
