"""From one clip's trials to the scores that a baseline keeps and a comparison takes."""

from collections.abc import Iterable, Sequence
from typing import Any

from rig.baseline.file import ClipScores
from rig.suite.fixtures import Fixture
from rig.trial import Trial, by_clip


def word_counts(trials: Sequence[Trial]) -> dict[str, Any]:
    """The scores that follow from the transcripts alone."""
    return {
        "words": trials[0].words,
        "errors": tuple(trial.errors for trial in trials),
        "passed": sum(trial.outcome == "pass" for trial in trials),
        "invented_text": sum(trial.invented_text for trial in trials),
        "non_english": sum(trial.non_english for trial in trials),
        "help_missed": sum(trial.help_heard is False for trial in trials),
        "false_help": sum(bool(trial.false_help) for trial in trials),
        "entities_lost": tuple(len(trial.entities_missing) for trial in trials),
        "negation_changed": sum(trial.negation_changed for trial in trials),
    }


def hearing_scores(trials: Sequence[Trial]) -> dict[str, Any]:
    """None of them unless every trial has a score."""
    scored = trials if all(trial.hearing is not None for trial in trials) else []
    return {
        "hearing": tuple(trial.hearing for trial in scored),
        "help_hearing": tuple(trial.help_hearing for trial in scored if trial.help_hearing is not None),
        "entity_hearing": tuple(zip(*(trial.entity_hearing for trial in scored), strict=True)),
    }


def scores_of(trials: Sequence[Trial]) -> ClipScores:
    """Not validated, since a simulated trial may hold a mean of errors."""
    return ClipScores.model_construct(**word_counts(trials), **hearing_scores(trials))


def scores_by_clip(trials: Iterable[Trial]) -> dict[str, ClipScores]:
    """Of those that gave a transcript."""
    clips = by_clip(trial for trial in trials if trial.transcript is not None)
    return {clip: scores_of(own) for clip, own in clips.items()}


def task_counts(trials: Sequence[Trial]) -> dict[str, Any]:
    tasks = [trial.task for trial in trials if trial.task]
    lost = sum(task.attribution == "SPEECH_ATTRIBUTABLE" for task in tasks)
    return {
        "control_passed": sum(task.control_passed for task in tasks) if tasks else None,
        "speech_attributable": lost if tasks else None,
    }


def kept_transcripts(trials: Sequence[Trial], fixture: Fixture) -> tuple[str, ...]:
    private = fixture.restricted or any(trial.private_phrase for trial in trials)
    return () if private else tuple(trial.transcript or "" for trial in trials)
