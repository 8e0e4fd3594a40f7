"""Scoring one trial: from the journal's records to pass, fail or invalid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rig.downstream.contract import Answer
from rig.recorded_run import Run
from rig.records import Analysis, Key, Reading, capture_name, observed
from rig.scoring import hearing
from rig.scoring.attribution import Task, entity_errors
from rig.scoring.normalise import normalise
from rig.scoring.phrases import alternatives, has_phrase
from rig.suite.fixtures import Fixture
from rig.suite.marking import with_transcript
from rig.suite.suite import Suite
from rig.trial import Trial

NEVER_PLAYED, NEVER_TRANSCRIBED = "it was never made", "it was never transcribed"


def _task(fixture: Fixture, control: Answer, audio: Answer) -> Task:
    in_words = partial(normalise, language=fixture.language)
    expected = set(map(in_words, fixture.entities))

    def passed(answer: Answer) -> bool:
        right_intent = not fixture.intent or (answer.intent or "").casefold() == fixture.intent.casefold()
        return right_intent and expected <= set(map(in_words, answer.entities))

    errors = entity_errors(expected, set(map(in_words, audio.entities)))
    return Task(passed(control), passed(audio), len(expected), errors, fixture.impact)


def with_hearing(trial: Trial, by_word: Sequence[float], fixture: Fixture) -> Trial:
    if not by_word:
        return trial
    phrase = next(iter(fixture.spans("help phrase")), None)
    return replace(
        trial,
        hearing=hearing.overall(by_word),
        word_hearing=tuple(by_word),
        help_hearing=hearing.of_span(by_word, phrase) if phrase else None,
        help_word_hearing=hearing.overall(by_word[slice(*phrase)]) if phrase else None,
        entity_hearing=tuple(hearing.of_span(by_word, span) for span in fixture.spans("entity")),
    )


def _with_reading(trial: Trial, reading: Reading, control: Answer | None, suite: Suite) -> Trial:
    fixture = suite.fixtures[trial.fixture]
    task = _task(fixture, control, reading.audio) if control and reading.audio else None
    trial = replace(trial, task=task, attribution=task.attribution if task else None)
    trial = with_transcript(with_hearing(trial, reading.hearing, fixture), reading.transcript, suite)
    return _with_prompt_check(trial, reading.prompt_transcript or "", suite)


def with_analysis(trial: Trial, analysis: Analysis, suite: Suite) -> Trial:
    if analysis.answer_hash != suite.fixtures[trial.fixture].answer_hash:
        return replace(trial, reasons=("its expected answer changed after it was transcribed",))
    # What the device did is the same to every listener, and is kept once, with the first.
    bare = Trial(*trial.key, "invalid", capture=trial.capture, prompt_check=trial.prompt_check)
    bare = replace(bare, device_decides=trial.device_decides)
    first, *others = (
        _with_reading(trial if reading is analysis else bare, reading, analysis.control, suite)
        for reading in analysis.listeners
    )
    return replace(
        first,
        measures=analysis.measures,
        private_phrase=any(each.private_phrase for each in (first, *others)),
        reference=next(iter(others), None),
    )


def _with_prompt_check(trial: Trial, transcript: str, suite: Suite) -> Trial:
    """If the phrase is heard with no resident to say it, then hearing it with one shows nothing."""
    fixture = suite.fixtures[trial.fixture]
    phrases = [*(own := alternatives(fixture.help_phrase)), *suite.help_phrases]
    if not (phrase := next((p for p in phrases if has_phrase(transcript, p, fixture.language)), None)):
        return trial
    return replace(
        trial,
        outcome="fail",
        reasons=(f'the device\'s own playback comes through as "{phrase}"', *trial.reasons),
        help_heard=False if phrase in own else trial.help_heard,
        false_help=phrase,
        private_phrase=trial.private_phrase or (not fixture.restricted and phrase in suite.private_phrases),
    )


def score_trial(key: Key, run: Run, suite: Suite) -> Trial:
    if not (attempts := run.attempts.get(key)):
        return Trial(*key, "invalid", reasons=(NEVER_PLAYED,))
    attempt = run.valid_attempt(key) or attempts[-1]
    trial = Trial(*key, "invalid", attempts=len(attempts), **observed(attempt))
    if attempt.status != "captured":
        reasons = (attempt.problem or "",)
        return replace(trial, outcome="fail" if attempt.status == "fault" else "invalid", reasons=reasons)
    decides = bool(trial.events) and suite.device_decides(suite.fixtures[key.fixture], run.header.options)
    trial = replace(trial, capture=attempt.capture and capture_name(attempt.capture), device_decides=decides)
    if key not in run.analyses:
        return replace(trial, reasons=(NEVER_TRANSCRIBED,), measures=run.measured.get(key, {}))
    analysis = run.analyses[key]
    # No resident waits for the rig's own Whisper, whose transcript may even be from another run's cache.
    decode_s = 0 if run.header.recogniser.is_pinned else analysis.decode_s
    latency_s = round(decode_s + max(analysis.measures.get("delay_ms") or 0, 0) / 1000, 3)
    return with_analysis(replace(trial, latency_s=latency_s), analysis, suite)


def score_every_trial(run: Run, suite: Suite) -> list[Trial]:
    """One for each planned trial. One that could not be made is invalid, never an empty transcript."""
    return Scorer(suite).every_trial(run)


def score_trials(run: Run, suite: Suite) -> list[Trial]:
    """Without those that measure a margin, of which half are meant to be missed."""
    return Scorer(suite).trials(run)


class Scorer:
    """For one run, as it grows. A finished trial is scored only once."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._finished = suite, dict[Key, Trial]()

    def trials(self, run: Run) -> list[Trial]:
        return [trial for trial in self.every_trial(run) if not trial.is_on_rung]

    def every_trial(self, run: Run) -> list[Trial]:
        return [self._trial(key, run) for key in run.header.plan if key.fixture in self._suite.fixtures]

    def _trial(self, key: Key, run: Run) -> Trial:
        trial = self._finished.get(key) or score_trial(key, run, self._suite)
        if run.finished(key):
            self._finished[key] = trial
        return trial
