"""Figures over groups of trials."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from rig.gates import quorum
from rig.gates.gate import Evidence
from rig.judging.report import BaselineMetrics, ClipResult, Metrics
from rig.scoring.attribution import task_rates
from rig.scoring.hearing import DIGITS
from rig.scoring.statistics import pooled_ratio
from rig.trial import Trial, by_clip


def mean_over_clips(trials: Sequence[Trial], score: Callable[[Trial], float | None]) -> float | None:
    """A clip weighs the same however often it was played."""
    clips = ([value for t in own if (value := score(t)) is not None] for own in by_clip(trials).values())
    means = [fmean(values) for values in clips if values]
    return round(fmean(means), DIGITS) if means else None


def _in_baseline(trials: Sequence[Trial], evidence: Evidence) -> BaselineMetrics | None:
    valid, baseline = [trial for trial in trials if trial.outcome != "invalid"], evidence.baseline
    if not (baseline and valid and all(trial.clip in baseline.clips for trial in valid)):
        return None
    pairs = [(trial, baseline.clips[trial.clip]) for trial in valid]
    spoken = [then for trial, then in pairs if trial.words and then.words]
    scored = {t.clip: then.planned(then.hearing) for t, then in pairs if t.hearing is not None}.values()
    comparable = scored and all(scored) and not evidence.other_listener
    lost = [
        fmean(then.planned(then.tasks))
        for trial, then in pairs
        if trial.task and then.speech_attributable is not None
    ]
    return BaselineMetrics(
        passed_share=fmean(then.passed / then.repetitions for _, then in pairs),
        wer=sum(fmean(then.planned(then.errors)) for then in spoken) / sum(then.words for then in spoken)
        if spoken
        else None,
        hearing=round(fmean(map(fmean, scored)), DIGITS) if comparable else None,
        asr_ifr=fmean(lost) if lost else None,
    )


def metrics_of(trials: Sequence[Trial], evidence: Evidence | None = None) -> Metrics:
    """With `evidence`, its baseline's figures stand beside them. The rates are of the planned trials."""
    outcomes, trials = [trial.outcome for trial in trials], [trial for trial in trials if not trial.is_added]
    clips = by_clip(trial for trial in trials if trial.words).values()
    errors = [sum(trial.errors for trial in repetitions) for repetitions in clips]
    words = [sum(trial.words for trial in repetitions) for repetitions in clips]
    tasks = [trial.task for trial in trials if trial.task]
    rates = task_rates(tasks) if tasks else None
    return Metrics(
        trials=len(outcomes),
        passed=outcomes.count("pass"),
        failed=outcomes.count("fail"),
        invalid=outcomes.count("invalid"),
        errors=sum(errors),
        words=sum(words),
        wer=sum(errors) / sum(words) if words else None,
        wer_interval=pooled_ratio(errors, words) if len(words) > 1 else None,
        hearing=mean_over_clips(trials, lambda trial: trial.hearing),
        asr_ifr=rates.asr_ifr if rates else None,
        text_control_accuracy=rates.text_control_accuracy if rates else None,
        ceer=rates.ceer if rates else None,
        cier=rates.cier if rates else None,
        baseline=_in_baseline(trials, evidence) if evidence else None,
    )


def metrics_by(
    trials: Sequence[Trial], group: Callable[[Trial], str], evidence: Evidence
) -> dict[str, Metrics]:
    groups = defaultdict(list)
    for trial in trials:
        groups[group(trial)].append(trial)
    return {name: metrics_of(own, evidence) for name, own in groups.items()}


def clip_result(repetitions: Sequence[Trial], evidence: Evidence) -> ClipResult:
    suite = evidence.suite
    first, fixture = repetitions[0], suite.fixtures[repetitions[0].fixture]
    return ClipResult(
        clip=first.clip,
        fixture=first.fixture,
        condition=first.condition,
        **fixture.model_dump(
            include={"slice", "text", "language", "help_phrase", "synthetic", "restricted", "waiver"}
        ),
        by_event=suite.is_call(fixture) and not fixture.help_phrase,
        passed=sum(trial.outcome == "pass" for trial in repetitions),
        runs=len(repetitions),
        added=sum(trial.is_added for trial in repetitions),
        needed=suite.config.quorum.needed_of(len(repetitions)),
        status=quorum.status_of(repetitions, evidence),
        hard=evidence.is_hard(first.clip),
        hearing=mean_over_clips(repetitions, lambda trial: trial.hearing),
        help_hearing=mean_over_clips(repetitions, lambda trial: trial.help_hearing),
    )
