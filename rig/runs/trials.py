"""Capturing trials. While one plays, the next one's stimulus is made and the last one's capture is stored."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Self

from rig.capture import Capture, Stimulus, retried
from rig.records import Attempt, AttemptStatus, Key, PromptCheck, observed
from rig.runs.resources import Resources
from rig.store.journal import Journal


def needs_prompt_check(resources: Resources, key: Key) -> bool:
    """On a bench the product plays what it likes, so even music may have words."""
    system = resources.path.system
    return bool(system.firmware) and resources.stimuli.may_pass_for_call(key, any_sound=system.room)


@dataclass(frozen=True)
class Prepared:
    key: Key
    stimulus: Stimulus
    without_words: Stimulus | None  # for a prompt check


@dataclass(frozen=True)
class Played:
    """A trial's last attempt. How it went is known at once, and its record follows."""

    outcome: Capture | Attempt  # for its status, fault and problem
    attempt: Future[Attempt]  # done once it is in the journal

    @property
    def status(self) -> AttemptStatus:
        return self.outcome.status


class TrialPlayer:
    """Plays on the caller's thread. Leaving its `with` block waits until all that was played is journalled.

    Without `from_start`, each trial follows on from the one before, with no reset.
    """

    def __init__(self, resources: Resources, journal: Journal, *, from_start: bool) -> None:
        self._resources, self._journal, self._from_start = resources, journal, from_start
        self._maker = ThreadPoolExecutor(1, "stimuli")
        self._recorder = ThreadPoolExecutor(1, "captures")  # one thread keeps the journal in playing order
        self._last_record: Future[Attempt] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._recorder.shutdown()
        self._maker.shutdown(cancel_futures=True)
        if self._last_record and not error_type:
            self._last_record.result()

    def prepare(self, key: Key) -> Prepared | Attempt:
        """A resumed run may have the trial's capture already, and then this is its attempt."""
        if attempt := self._journal.run.valid_attempt(key):
            return attempt
        stimuli, checked = self._resources.stimuli, needs_prompt_check(self._resources, key)
        return Prepared(key, stimuli.make(key), stimuli.without_words(key) if checked else None)

    def prepare_ahead(self, keys: Iterable[Key]) -> Iterator[Prepared | Attempt]:
        """Reads `keys` one ahead. An error in making a stimulus is raised only when its turn comes."""
        making = (self._maker.submit(self.prepare, key) for key in keys)
        for current, _next in pairwise(chain(making, [None])):
            assert current, "None comes only last"
            yield current.result()

    def play(self, trial: Prepared | Attempt) -> Played:
        """An invalid attempt is made again at once. Raises any error from storing the trial before."""
        if isinstance(trial, Attempt):
            recorded = Future[Attempt]()
            recorded.set_result(trial)
            return Played(trial, recorded)
        return retried(lambda: self._play_once(trial))

    def _play_once(self, trial: Prepared) -> Played:
        capture, prompt_capture = self._attempt(trial)
        recorded = self._recorder.submit(self._record, trial.key, capture, prompt_capture)
        previous, self._last_record = self._last_record, recorded
        if previous:
            previous.result()  # so that captures cannot pile up behind a slow disk
        if capture.status != "captured":
            recorded.result()  # if a kill lost a crash, the resumed run would try the trial again
        return Played(capture, recorded)

    def _attempt(self, trial: Prepared) -> tuple[Capture, Capture | None]:
        """The trial's capture and that of its prompt check, both unfinished.

        The check comes first, so that a late alert for the call cannot fall into it.
        """
        path = self._resources.path
        if not trial.without_words:
            return path.play(trial.stimulus, from_start=self._from_start), None
        if (prompt_capture := path.play(trial.without_words)).samples is None:
            return prompt_capture, None
        capture = path.play(trial.stimulus)
        return capture, None if capture.samples is None else prompt_capture

    def _record(self, key: Key, capture: Capture, prompt_capture: Capture | None) -> Attempt:
        journal, capture = self._journal, capture.finished()
        if prompt_capture:
            heard = prompt_capture.finished()
            check = PromptCheck(capture=journal.store(heard.samples), events=heard.events, alert=heard.alert)
            capture = replace(capture, prompt_check=check)
        sha256 = journal.store(capture.samples)
        attempt = Attempt(
            key=key,
            status=capture.status,
            problem=self._resources.path.problem_of(capture),
            capture=sha256,
            **observed(capture),
        )
        journal.add(attempt)
        return attempt
