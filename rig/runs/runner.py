"""The one loop: capture each planned trial, while other threads transcribe and measure the last ones."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from rig.asr.machine import machine
from rig.capture import ATTEMPTS, Capture, Stimulus
from rig.errors import RigError, describe
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS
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
    PromptCheck,
    Step,
    Stop,
    Unbroken,
    capture_name,
    observed,
)
from rig.runs import sameness
from rig.runs.analyser import Analyser
from rig.runs.job import Job, Progress
from rig.runs.resources import Resources, open_resources
from rig.runs.sequence import SequencePlayer, steps_for
from rig.runs.start import failed_step
from rig.runs.stimulus import ALONE_S, LEAD_S, LEARNING_S, OFFSET_S, TAIL_S, generator
from rig.store.folders import note_run_folder
from rig.store.journal import Journal
from rig.suite.baseline import Baseline
from rig.text import count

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


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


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
            return self.stream.keys(self._player)
        wanted = [key for key in run.header.plan if not run.finished(key)]
        lead_in_s = start.lead_in_s if (start := run.header.system.start) else 0
        if lead_in_s and (run.header.sequences > 1 or options.purpose == "extension"):
            # What the lead-in leaves of the clip before has to show in the baseline's scatter.
            wanted.sort(key=lambda key: (key.repetition, generator(*key).random()))
        padding_s = LEAD_S + OFFSET_S / 2 + TAIL_S + lead_in_s + (self.suite.alert_deadline_s(options) or 0)
        padding_s += watch.listen_s if (watch := self.resources.path.watch) else 0
        before_s = {
            c.name: c.pause_s + c.after_s * bool(c.after) + (LEARNING_S + ALONE_S) * bool(c.playback)
            for c in self.suite.config.conditions
        }
        audio_s = run.sequences_due * sum(steps_for(run.header.system).values()) + sum(
            (self.suite.fixtures[key.fixture].duration_s + padding_s + before_s.get(key.condition, 0))
            * (1 + self._needs_prompt_check(key))
            for key in wanted
        )
        if options.path in HARDWARE_PATHS:
            cost = f"expect about {_duration(1.1 * audio_s)}"
        else:
            at_once = (
                f"on {count(self._workers, 'core')}"
                if run.header.recogniser.is_pinned
                else f"to {run.header.recogniser.model}"
            )
            cost = f"{_duration(audio_s)} of audio {at_once}"
        fixtures = count(len({key.fixture for key in wanted}), "fixture")
        self.progress.say(f"{count(len(wanted), 'trial')} of {fixtures} over {options.path}: {cost}")
        self.progress.start(len(run.header.plan), len(run.header.plan) - len(wanted))
        return wanted

    @property
    def _player(self) -> SequencePlayer:
        seed = self.journal.run.header.options.seed
        return SequencePlayer(self.resources.path, seed, self.journal, self._analyser.measure)

    def _play_sequence(self) -> None:
        run = self.journal.run
        while run.sequences_due and not self.failure:
            number = run.header.sequences - run.sequences_due + 1
            spare = number > 1 and run.header.options.purpose != "baseline"
            if not self._player.play(number, steps_for(run.header.system), spare=spare).valid:
                return

    def _note_failure(self, future: Future[None]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self.failure = self.failure or error
            self.resources.transcriber.abandon()

    def _capture_all(self, keys: Iterable[Key], pool: ThreadPoolExecutor) -> None:
        hopeless = 0
        for key in keys:
            if self.failure:
                return
            attempt = self.journal.run.valid_attempt(key) or self._capture(key)
            (analysed := pool.submit(self._finish, attempt)).add_done_callback(self._note_failure)
            if self.stream:
                self.untaken.append((attempt, analysed))
                self._hand_to_stream(down_to=self._workers)
            hopeless = hopeless + 1 if attempt.status == "invalid" or attempt.fault == "hang" else 0
            if hopeless == HOPELESS_TRIALS:
                resumable = attempt.status == "invalid" and self._by_run
                advice = " Mend that, then use `rig run --resume`." if resumable else ""
                raise RigError(
                    f"Stopped after {hopeless} trials in a row in which {attempt.problem}.{advice}"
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

    def _needs_prompt_check(self, key: Key) -> bool:
        """On a bench the product plays what it likes, so even music may have words."""
        system = self.resources.path.system
        return bool(system.firmware) and self.resources.stimuli.may_pass_for_call(key, any_sound=system.room)

    def _play(self, key: Key, stimulus: Stimulus) -> Capture:
        """Any prompt check comes first, so that a late alert for the call cannot fall into it."""
        path = self.resources.path
        if not self._needs_prompt_check(key):
            return path.capture(stimulus, from_start=not self.stream)
        twin = path.capture(self.resources.stimuli.without_words(key))
        if twin.samples is None:
            return twin
        if (capture := path.capture(stimulus)).samples is None:
            return capture
        check = PromptCheck(capture=self.journal.store(twin.samples), events=twin.events, alert=twin.alert)
        return replace(capture, prompt_check=check)

    def _capture(self, key: Key) -> Attempt:
        stimulus, journal = self.resources.stimuli.make(key), self.journal
        for _ in range(ATTEMPTS):
            capture = self._play(key, stimulus)
            sha256 = journal.store(capture.samples)
            attempt = Attempt(
                key=key, status=capture.status, problem=capture.problem, capture=sha256, **observed(capture)
            )
            journal.add(attempt)
            if attempt.status != "invalid":
                break
        return attempt

    def _finish(self, attempt: Attempt) -> None:
        if self.failure:
            return
        if attempt.capture:
            self.journal.add(self._analyser.analyse(attempt.key, attempt.capture, attempt.prompt_check))
        self.progress.advance()

    def _transcribe_canaries(self) -> None:
        self.journal.add(_canaries(self.suite, self.resources))
