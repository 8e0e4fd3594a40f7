"""`rig compare` on the terminal, and compare.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.invocation import advice, from_here
from rig.judging.two_runs import ClipChange, TwoRuns
from rig.privacy.redaction import redacted_slides
from rig.reports import wording
from rig.reports.pages import template
from rig.reports.players import Sound, players
from rig.reports.screen import STYLES, say, say_each, status, table, text
from rig.scoring.align import align
from rig.scoring.normalise import spoken
from rig.store.directory import PRIVATE_COMPARISON
from rig.suite.suite import Suite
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
    trials: tuple[Trial, Trial]
    sounds: Sequence[Sound]  # what was sent, and what came back from each


def public(found: TwoRuns, suite: Suite) -> TwoRuns:
    restricted = {name for name, fixture in suite.fixtures.items() if fixture.restricted}
    return found.replaced(slides=redacted_slides(found.slides, restricted))


def headline(found: TwoRuns) -> str:
    return ": ".join(_RESULTS[found.result])


def _warnings(found: TwoRuns) -> Iterator[str]:
    for name, side in (("A", found.a), ("B", found.b)):
        if side.device_faults:
            yield f"The device failed in {name}. `rig judge {side.folder}` says how."
    for each in sorted(found.suspects, key=lambda each: each.result != "worse")[:SHOWN_SLIDES]:
        settle = f" Make both runs with `--runs {each.repetitions}` to settle it." if each.repetitions else ""
        yield f"{each.name} {'is' if each.result == 'worse' else 'may be'} worse in B: {each.detail}.{settle}"


def show_comparison(found: TwoRuns, page: Path) -> int:
    """Returns the exit code."""
    for name, side in (("A", found.a), ("B", found.b)):
        folder = from_here(Path(side.folder))
        say(f"{name}: {folder}, over {side.system.path}, {side.system.firmware or 'no device'}")
    say("")
    header, rows = wording.comparison_table(found.groups, "A", "B")
    table(header, ([row[0], status(row[1]), *row[2:]] for row in rows), numbers=range(2, 7))
    say("")
    say_each(map(wording.slide, found.slides[:SHOWN_SLIDES]))
    say_each(f"In the signal: {each.detail}" for each in found.findings)
    say_each(found.notes, "dim")
    say_each(map(advice, (*_warnings(found), *found.problems)), "yellow")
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
            "diff": trial and align(example.text, trial.transcript or "").diff(),
            "scores": list(zip(spoken(example.text), trial.word_hearing, strict=False)) if trial else [],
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
        faults=list(_warnings(found)),
        examples=[(example, list(_sides(example))) for example in examples],
    )
