"""From a run's trials to its summary."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from statistics import median

from rig.baseline.summary import ClipScores, ClipSummary, Summary
from rig.recorded_run import Run, measures_by_step
from rig.records import Canaries, Setup
from rig.signal.summary import summarise
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip, heard_by


def scores_of(trials: Sequence[Trial], entities: Collection[str] = ()) -> ClipScores:
    """Of one clip. It has no hearing scores unless every trial has one, and none of the words."""
    scored = trials if all(trial.hearing is not None for trial in trials) else []
    tasks, added = [trial.task for trial in trials if trial.task], sum(trial.is_added for trial in trials)
    lost = tuple(int(trial.attribution == "SPEECH_ATTRIBUTABLE") for trial in trials)
    return ClipScores(
        added=added,
        words=trials[0].words,
        errors=tuple(trial.errors for trial in trials),
        passed=sum(trial.outcome == "pass" for trial in trials),
        invented_text=sum(trial.invented_text for trial in trials),
        non_english=sum(trial.non_english for trial in trials),
        help_missed=sum(trial.help_heard is False for trial in trials),
        false_help=sum(bool(trial.false_help) for trial in trials),
        entities_lost=tuple(len(trial.entities_missing) for trial in trials),
        entity_missed=tuple(sum(each in t.entities_missing for t in trials) for each in sorted(entities)),
        negation_changed=sum(trial.negation_changed for trial in trials),
        hearing=tuple(trial.hearing or 0 for trial in scored),
        help_hearing=tuple(trial.help_hearing for trial in scored if trial.help_hearing is not None),
        entity_hearing=tuple(zip(*(trial.entity_hearing for trial in scored), strict=True)),
        control_passed=sum(task.control_passed for task in tasks) if tasks else None,
        speech_attributable=sum(lost) if tasks else None,
        task_lost=lost if added and any(lost) else (),
    )


def scores_by_clip(trials: Iterable[Trial], suite: Suite) -> dict[str, ClipScores]:
    """Of those that gave a transcript."""
    clips = by_clip(trial for trial in trials if trial.transcript is not None)
    return {clip: scores_of(own, suite.fixtures[own[0].fixture].entities) for clip, own in clips.items()}


def scores_to_keep(trials: Sequence[Trial], suite: Suite) -> ClipScores:
    """With the transcripts, unless they may hold restricted words."""
    fixture = suite.fixtures[trials[0].fixture]
    private = fixture.restricted or any(trial.private_phrase for trial in trials)
    transcripts = () if private else tuple(trial.transcript for trial in trials)
    return scores_of(trials, fixture.entities).replaced(transcripts=transcripts)


def speaker_level_db(run: Run) -> float | None:
    """At the reference microphone, if the bench has one."""
    attempts = (run.valid_attempt(key) for key in run.header.plan if not key.rung)
    levels = [a.reference_level_db for a in attempts if a and a.reference_level_db is not None]
    return round(median(levels), 2) if levels else None


def summary_of(suite: Suite, run: Run, trials: Sequence[Trial]) -> Summary:
    """Of the trials that gave a transcript."""
    header, clips = run.header, {}
    for clip, own in sorted(by_clip(trial for trial in trials if trial.transcript is not None).items()):
        fixture = suite.fixtures[own[0].fixture]
        scores = [scores_to_keep(heard_by(number, own), suite) for number in range(len(header.listeners))]
        clips[clip] = ClipSummary(
            stimulus=header.stimuli[clip],
            answer_hash=fixture.answer_hash,
            hearing_hash=fixture.hearing_hash,
            captures=tuple(Path(trial.capture or "").stem for trial in own),
            signal=summarise([trial.measures for trial in own]),
            **dict(scores[0]),
        ).with_listeners(scores)
    return Summary(
        **{name: getattr(header, name) for name in Setup.model_fields},
        canaries=run.canaries[-1] if run.canaries else Canaries.of("", [{}]),
        reference_level_db=speaker_level_db(run),
        seed=header.options.seed,
        unbroken={name: summarise(own) for name, own in measures_by_step(run.steps).items()},
        channel_check=run.channel_check or {},
        clips=clips,
    )
