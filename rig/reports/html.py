"""report.html: one file that needs no network."""

from collections.abc import Iterator, Sequence
from typing import Any

from rig.errors import printable
from rig.judging.report import ClipResult, Report
from rig.privacy.redaction import private_fixtures
from rig.privacy.text import HIDDEN
from rig.reports import wording
from rig.reports.examples import CAME_BACK, SENT, AudioExample, picks
from rig.reports.pages import both_sides, template
from rig.reports.players import Sound, players
from rig.scoring.align import align
from rig.scoring.normalise import normalise, spoken
from rig.store.directory import PRIVATE_REPORT
from rig.trial import Trial, by_clip

SHOWN_LOGS = 20
LOSSLESS_EXAMPLES = 12  # any more are compressed, so that the page can still be mailed
_LOG_CHARACTERS = 2_000


def _diff(trial: Trial, clip: ClipResult) -> str:
    return (
        ""
        if trial.transcript in (None, HIDDEN) or clip.text == HIDDEN
        else align(clip.text, trial.transcript or "", clip.language).diff()
    )


def _facts(trial: Trial, clip: ClipResult, *, private: bool) -> list[object]:
    """What report.js shows when a run is picked, in the order in which it reads them."""
    second = [f'the reference recogniser heard "{trial.reference.transcript}"'] if trial.reference else []
    expected = spoken(clip.text, clip.language)
    scored = len(expected) == len(trial.word_hearing)
    return [
        trial.capture if private or not clip.restricted else False,
        printable("; ".join([*trial.reasons, *second])),
        trial.transcript and printable(trial.transcript),
        both_sides(printable(_diff(trial, clip))) if trial.errors and clip.text != HIDDEN else None,
        list(zip(expected, trial.word_hearing, strict=True)) if scored else [],
        printable(trial.log[-_LOG_CHARACTERS:]),
        trial.run,
    ]


def _allowed(
    examples: Sequence[AudioExample], clips: dict[str, ClipResult], *, private: bool
) -> list[AudioExample]:
    """Only the private page has restricted audio, and one that a withdrawal has rewritten has none at all."""
    playable = {clip.fixture for clip in clips.values() if private or not clip.restricted}
    return [each for each in examples if each.trial.fixture in playable]


def _listening(
    report: Report, clips: dict[str, ClipResult], examples: Sequence[AudioExample], *, private: bool
) -> Iterator[dict[str, Any]]:
    given = {e.trial.clip: e for e in _allowed(examples, clips, private=private)}
    trials = {trial.key: trial for trial in report.trials}
    for number, (picked, pick) in enumerate(picks(report)):
        clip, example = clips[pick.clip], given.get(pick.clip)
        why = "it is restricted" if clip.restricted and not private else "this copy was made without audio"
        sounds = example.sounds if example else [Sound(name, why_none=why) for name in (SENT, CAME_BACK)]
        trial = trials[
            (example.trial if example else picked).key
        ]  # the report's, since that may hide its words
        yield {
            "trial": trial,
            "caption": pick.caption + (wording.BY_REFERENCE if pick.of_reference else ""),
            "diff": _diff((pick.of_reference and trial.reference) or trial, clip),
            "players": list(players(sounds, small=number >= LOSSLESS_EXAMPLES)),
        }


def _groups_of(clip: ClipResult) -> tuple[str, str]:
    """As `wording.groups` names them."""
    return clip.slice, f"@{clip.condition or 'untreated'}"


def _other_spellings(clip: ClipResult) -> str:
    """For the search: other sections print "fifteen milligrams" as "15 mg"."""
    return " ".join(word for word in normalise(clip.text, clip.language) if word not in clip.text.lower())


def render_html(report: Report, examples: Sequence[AudioExample], *, private: bool = False) -> str:
    """`private`: it is the page that may hold restricted voices."""
    trials, clips = by_clip(report.trials), {clip.clip: clip for clip in report.clips}
    misheard = {trial.clip for trial in report.trials if trial.outcome == "fail"}
    held = {clip: gates for clip, gates in wording.held_against(report).items() if clip not in misheard}
    failing = misheard | held.keys()
    logged = sorted((t for t in report.trials if t.log.strip()), key=lambda t: t.outcome == "pass")

    def worst_first(clip: ClipResult) -> tuple[bool, ...]:
        lost_call = bool(clip.help_phrase) and clip.clip in failing
        return bool(clip.waiver), not lost_call, clip.status == "pass", clip.clip not in failing

    def in_group(name: str) -> list[str]:
        return [clip.clip for clip in report.clips if name in _groups_of(clip)]

    return template("report.html").render(
        report=report,
        private=private,
        private_page=PRIVATE_REPORT if private_fixtures(report) else None,
        slices=[
            (name, metrics, members, sum(clip in failing for clip in members))
            for name, metrics in wording.groups(report)
            for members in [list(clips) if metrics is report.metrics else in_group(name)]
        ],
        clips=sorted(report.clips, key=worst_first),
        failing=failing,
        held=held,
        groups_of=_groups_of,
        other_spellings=_other_spellings,
        trials=trials,
        facts={
            clip: [_facts(trial, clips[clip], private=private) for trial in own]
            for clip, own in trials.items()
        },
        examples=list(_listening(report, clips, examples, private=private)),
        at_edges=[
            [
                side
                for each in _allowed(examples, clips, private=private)
                if each.margin == place
                for side in players(each.sounds, small=True)
            ]
            for place in range(len(report.margins))
        ],
        logs=logged[:SHOWN_LOGS],
        more_logs=len(logged) - SHOWN_LOGS,
    )
