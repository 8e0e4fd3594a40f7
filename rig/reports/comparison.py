"""`rig compare` on the terminal, and compare.html."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.baseline.hearing import ALL, CALLS, Group
from rig.invocation import advice, from_here
from rig.judging.two_runs import ClipChange, Place, Ranking, Settling, TwoRuns
from rig.privacy.redaction import redacted_slides
from rig.reports import margins, wording
from rig.reports.pages import template
from rig.reports.players import Sound, players
from rig.reports.screen import STYLES, say, say_each, status, table, text
from rig.schema import MAX_REPETITIONS
from rig.scoring.align import align
from rig.scoring.normalise import spoken
from rig.store.directory import PRIVATE_COMPARISON
from rig.suite.suite import Suite
from rig.text import names
from rig.trial import Trial

SHOWN_SLIDES = 8
_RESULTS = {
    "better": ("BETTER", "B hears better than A"),
    "worse": ("WORSE", "B hears worse than A"),
    "mixed": ("MIXED", "B hears better than A in one way, and worse in another"),
    "same": ("SAME", "B hears as A does"),
    "cannot_tell": ("CANNOT TELL", "these trials do not show whether B hears as A does"),
}


@dataclass(frozen=True)
class PairedExample:
    """One trial of each run, to look at and listen to."""

    change: ClipChange
    text: str
    language: str
    trials: tuple[Trial, Trial]
    sounds: Sequence[Sound]  # what was sent, and what came back from each


def public(found: TwoRuns, suite: Suite) -> TwoRuns:
    restricted = {name for name, fixture in suite.fixtures.items() if fixture.restricted}
    return found.replaced(slides=redacted_slides(found.slides, restricted))


def headline(found: TwoRuns) -> str:
    return ": ".join(_RESULTS[found.result])


def _what_would_settle(settling: Settling | None) -> str:
    if not settling:
        return ""
    if settling.runs > MAX_REPETITIONS:
        return (
            f"It is so near the tolerance that even {settling.more_trials:,} more trials would not settle it."
        )
    how = f"run both with `--runs {settling.runs}`"
    return f"About {settling.more_trials:,} more trials of each should settle it: {how}."


def ranking_table(ranking: Ranking) -> tuple[list[str], list[list[str]]]:
    def row(place: Place) -> list[str]:
        result = "device failed" if place.device_faults else (place.result or "-").replace("_", " ")
        own = [f"{m.heard} heard" if m.margin_db is None else f"{m.margin_db:.1f}" for m in place.margins]
        own += [f"{place.change_db:+.1f}"] if place.change_db is not None else []
        return [place.label, result, *own, wording.score(place.hearing), wording.percent(place.wer)]

    scenes = [f"{margins.title(each)}, dB" for each in ranking.places[0].margins]
    first = next(each.label for each in ranking.places if each.result is None)
    header = ["run", f"against {first}", *scenes, *["mean change"] * bool(scenes), "hearing", "WER"]
    return header, list(map(row, ranking.places))


def winner(ranking: Ranking) -> str:
    best, second = (each.label for each in ranking.places[:2])
    if ranking.lead == "better":
        return f"{best} is the best, and hears better than the next, {second}."
    said = f"{best} comes first, but against the next, {second}, it {wording.HEARS[ranking.lead]}."
    return f"{said} {_what_would_settle(ranking.to_settle)}".strip()


def _on_purpose(found: TwoRuns) -> Iterator[str]:
    for name, side in (("A", found.a), ("B", found.b)):
        if side.fault:
            yield f'{name} has the fault "{side.fault}", which was put in on purpose.'


def _gain(group: Group) -> float:
    return group.hearing.change.value if group.hearing else -group.wer.change.value if group.wer else 0


def _for_whom(found: TwoRuns) -> Iterator[str]:
    """Those that moved most first. If a short run settles no part, it names the likely ones."""
    parts = [group for group in found.groups if group.name not in (ALL, CALLS)]
    for way, sign in (("worse", -1), ("better", 1)):
        kinds = {}
        for kind, groups in (("Speakers", found.speakers), ("Slices", parts)):
            ranked = sorted(groups, key=_gain, reverse=sign > 0)
            kinds[kind] = [each.name for each in ranked if each.result in (way, "mixed")]
            if not kinds[kind] and found.result in (way, "mixed"):
                likely = (each for each in ranked if each.result == "cannot_tell" and sign * _gain(each) > 0)
                kinds[f"{kind}, on too few trials to be sure"] = [each.name for each in likely]
        kinds["Scenes"] = [margins.title(each) for each in found.b.margins if each.result == way]
        if said := [f"{kind}: {names(own, SHOWN_SLIDES)}." for kind, own in kinds.items() if own]:
            yield f"Where B is {way}. {' '.join(said)}"


def _warnings(found: TwoRuns) -> Iterator[str]:
    for name, side in (("A", found.a), ("B", found.b)):
        if side.device_faults:
            yield f"The device failed in {name}. `rig judge {side.folder}` says how."
    yield from filter(None, [_what_would_settle(found.to_settle)])
    yield from found.ranking.problems if found.ranking else ()
    for each in sorted(found.suspects, key=lambda each: each.result != "worse")[:SHOWN_SLIDES]:
        settle = f" Make both runs with `--runs {each.repetitions}` to settle it." if each.repetitions else ""
        yield f"{each.name} {'is' if each.result == 'worse' else 'may be'} worse in B: {each.detail}.{settle}"


def show_comparison(found: TwoRuns, page: Path) -> int:
    """Returns the exit code."""
    for name, side in (("A", found.a), ("B", found.b)):
        folder = from_here(Path(side.folder))
        say(f"{name}: {folder}, over {side.system.path}, {side.system.firmware or 'no device'}")
    say("")
    header = ["", "", "clips", "hearing, A → B", "change", "WER", "change, in points", ""]
    rows: Iterable[list[str]] = wording.comparison_rows(found.groups)
    table(header, ([row[0], status(row[1]), *row[2:]] for row in rows), numbers=range(2, 7))
    say("")
    if found.b.margins:
        table(margins.COLUMNS, map(margins.row, found.b.margins), numbers=range(1, len(margins.COLUMNS)))
        say(margins.sentence(margins.most_changed(found.b.margins)), "bold")
        say("")
    say_each((*_on_purpose(found), *_for_whom(found)), "bold")
    say_each(map(wording.slide, found.slides[:SHOWN_SLIDES]))
    say_each(f"In the signal: {each.detail}" for each in found.findings)
    say_each(found.notes, "dim")
    say_each(map(advice, (*_warnings(found), *found.problems)), "yellow")
    if found.ranking:
        say("")
        header, rows = ranking_table(found.ranking)
        table(header, rows, numbers=range(2, len(header)))
        say(advice(winner(found.ranking)), "bold")
    say(
        text(headline(found), f"bold {STYLES.get(found.result, '')}")
        + text(f" (exit {found.exit_code})  Page: {from_here(page)}")
        + text(
            f", or {PRIVATE_COMPARISON} with the restricted voices"
            * page.with_name(PRIVATE_COMPARISON).exists()
        )
    )
    return found.exit_code


def _sides(example: PairedExample) -> Iterator[dict[str, Any]]:
    for player, trial in zip(players(example.sounds), (None, *example.trials), strict=True):
        yield {
            "player": player,
            "trial": trial,
            "diff": trial and align(example.text, trial.transcript or "", example.language).diff(),
            "scores": list(zip(spoken(example.text, example.language), trial.word_hearing, strict=False))
            if trial
            else [],
        }


def render_comparison(
    found: TwoRuns, examples: Sequence[PairedExample], *, private: bool, has_private: bool
) -> str:
    """`private`: it is the page that may hold restricted voices. `has_private`: there is such a page."""
    return template("compare.html").render(
        found=found,
        private=private,
        private_page=PRIVATE_COMPARISON if has_private else None,
        result=_RESULTS[found.result],
        ranking=found.ranking and (winner(found.ranking), *ranking_table(found.ranking)),
        on_purpose=list(_on_purpose(found)),
        for_whom=list(_for_whom(found)),
        faults=list(_warnings(found)),
        examples=[(example, list(_sides(example))) for example in examples],
    )
