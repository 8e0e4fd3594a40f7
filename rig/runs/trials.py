"""Capturing trials. While one plays, the last one's capture is finished and stored."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self

from rig.capture import Capture, Stimulus, retried
from rig.records import Attempt, Key, PromptCheck, observed
from rig.runs.resources import Resources
from rig.store.journal import Journal


def needs_prompt_check(resources: Resources, key: Key) -> bool:
    """On a bench the product plays what it likes, so even music may have words."""
    system = resources.path.system
    return bool(system.firmware) and resources.stimuli.may_pass_for_call(key, any_sound=system.room)


class TrialPlayer:
    """Plays on the caller's thread. Leaving its `with` block waits until all that was played is journalled.

    Without `from_start`, each trial follows on from the one before, with no reset.
    """

    def __init__(self, resources: Resources, journal: Journal, *, from_start: bool) -> None:
        self._resources, self._journal, self._from_start = resources, journal, from_start
        self._recorder = ThreadPoolExecutor(1, "captures")  # one thread keeps the journal in playing order
        self.recorded = self._recorder.submit(lambda: None)  # done once the last attempt is in the journal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._recorder.shutdown()
        if not error_type:
            self.recorded.result()

    def play(self, key: Key, stimulus: Stimulus) -> Capture:
        """An invalid attempt is made again at once. Raises any error from storing the trial before."""
        return retried(lambda: self._play_once(key, stimulus))

    def _play_once(self, key: Key, stimulus: Stimulus) -> Capture:
        capture, prompt_capture = self._attempt(key, stimulus)
        previous = self.recorded
        self.recorded = self._recorder.submit(self._record, key, capture, prompt_capture)
        previous.result()  # so that captures cannot pile up behind a slow disk
        if capture.status != "captured":
            self.recorded.result()  # if a kill lost a crash, the resumed run would try the trial again
        return capture

    def _attempt(self, key: Key, stimulus: Stimulus) -> tuple[Capture, Capture | None]:
        """The trial's capture and that of its prompt check, both unfinished.

        The check comes first, so that a late alert for the call cannot fall into it.
        """
        path = self._resources.path
        if not needs_prompt_check(self._resources, key):
            return path.play(stimulus, from_start=self._from_start), None
        if (prompt_capture := path.play(self._resources.stimuli.without_words(key))).samples is None:
            return prompt_capture, None
        capture = path.play(stimulus)
        return capture, None if capture.samples is None else prompt_capture

    def _record(self, key: Key, capture: Capture, prompt_capture: Capture | None) -> None:
        journal, capture = self._journal, capture.finished()
        if prompt_capture:
            heard = prompt_capture.finished()
            check = PromptCheck(capture=journal.store(heard.samples), events=heard.events, alert=heard.alert)
            capture = replace(capture, prompt_check=check)
        problem, sha256 = self._resources.path.problem_of(capture), journal.store(capture.samples)
        journal.add(
            Attempt(key=key, status=capture.status, problem=problem, capture=sha256, **observed(capture))
        )
