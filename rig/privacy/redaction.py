"""A report without the words of restricted fixtures. Counts and outcomes stay."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from rig.baseline.hearing import Hearing, Slide
from rig.baseline.margins import Margin
from rig.gates.gate import Problem
from rig.judging.report import ClipResult, Report
from rig.privacy.text import HIDDEN
from rig.records import Attempt, Clip, Entry, Unbroken
from rig.trial import Trial


def private_fixtures(report: Report) -> set[str]:
    """The restricted ones, and those that were heard to quote them."""
    restricted = {clip.fixture for clip in report.clips if clip.restricted}
    return restricted | {trial.fixture for trial in report.trials if trial.private_phrase}


def redacted_trial(trial: Trial) -> Trial:
    return replace(
        trial,
        reasons=(HIDDEN,) * bool(trial.reasons),
        transcript=trial.transcript and HIDDEN,
        false_help=trial.false_help and HIDDEN,
        entities_missing=(HIDDEN,) * len(trial.entities_missing),
        reference=trial.reference and redacted_trial(trial.reference),
        log="",  # a product may log what it heard
    )


def without_logs(entry: Entry) -> Entry:
    """A journal's record, without what the device printed."""
    if isinstance(entry, Unbroken):
        return entry.replaced(steps=tuple(replace(step, log="") for step in entry.steps))
    return replace(entry, log="") if isinstance(entry, Attempt) else entry


def redacted_slides(slides: Iterable[Slide], fixtures: Collection[str]) -> tuple[Slide, ...]:
    return tuple(replace(s, words=HIDDEN) if Clip.named(s.clip).fixture in fixtures else s for s in slides)


def without_entities(report: Report, fixtures: Collection[str]) -> Report:
    """Those that the baseline mishears are of the whole suite, and not only of what this run played."""
    hidden = (
        e.replaced(words=HIDDEN) if Clip.named(e.clip).fixture in fixtures else e for e in report.misheard
    )
    return report.replaced(misheard=tuple(hidden))


def redacted(report: Report, fixtures: Collection[str] = ()) -> Report:
    """Without the words of `fixtures`, which by default are its private ones.

    No log is left, since a device may print what it heard as late as in the next trial.
    """
    if not (private := fixtures or private_fixtures(report)):
        return report

    def problem(each: Problem) -> Problem:
        return replace(each, detail=HIDDEN, diff=None) if each.fixture in private else each

    def clip(each: ClipResult) -> ClipResult:
        words = {"text": each.text and HIDDEN, "help_phrase": each.help_phrase and HIDDEN}
        return each.replaced(**words) if each.fixture in private else each

    def comparison(found: Hearing | None) -> Hearing | None:
        return found and replace(found, slides=redacted_slides(found.slides, private))

    def margin(each: Margin) -> Margin:
        return each.without_tags() if any(call.name in private for call in each.ranked("call")) else each

    reference = report.reference
    return report.replaced(
        comparison=comparison(report.comparison),
        reference=reference and reference.replaced(comparison=comparison(reference.comparison)),
        gates=tuple(replace(gate, problems=tuple(map(problem, gate.problems))) for gate in report.gates),
        margins=tuple(map(margin, report.margins)),
        clips=tuple(map(clip, report.clips)),
        misheard=without_entities(report, private).misheard,
        trials=tuple(
            redacted_trial(t) if t.fixture in private else replace(t, log="") for t in report.trials
        ),
    )
