"""Several runs in order, the best first. Each is measured against the first that was named."""

from collections.abc import Callable, Sequence
from statistics import fmean

from rig.baseline.hearing import ALL
from rig.baseline.margins import Listener, Margin
from rig.judging.two_runs import Place, Ranking, TwoRuns


def _by_scene(margins: Sequence[Margin], scenes: Sequence[tuple[str, Listener]]) -> tuple[Margin, ...]:
    own = {(each.scene, each.listener): each for each in margins}
    return tuple(own[scene].replaced(served=(), curve=(), baseline_curve=()) for scene in scenes)


def _gain_db(margin: Margin, first: Margin) -> float:
    """A change is known more closely than the two margins are. One that is never heard has neither."""

    def level(each: Margin) -> float:
        return {"never": -10, "always": 55}.get(each.heard, each.margin_db or 0)

    return level(margin) - level(first) if margin.change_db is None else margin.change_db


def _places(labels: Sequence[str], found: Sequence[TwoRuns]) -> list[Place]:
    """The first run's figures are those of its first comparison."""
    measured = [found[0].a.margins, *(each.b.margins for each in found)]
    scenes = sorted(set.intersection(*({(m.scene, m.listener) for m in own} for own in measured)))
    first, places = _by_scene(measured[0], scenes), []
    for number, (label, each) in enumerate(zip(labels, [found[0], *found], strict=True)):
        side, whole = each.b if number else each.a, next(group for group in each.groups if group.name == ALL)
        margins, which = _by_scene(side.margins, scenes), "after" if number else "before"
        gains_db = list(map(_gain_db, margins, first))
        places.append(
            Place(
                label=label,
                folder=side.folder,
                result=each.result if number else None,
                device_faults=side.device_faults,
                margins=margins,
                change_db=round(fmean(gains_db), 1) + 0.0 if gains_db else None,
                hearing=getattr(whole.hearing, which, None),
                wer=getattr(whole.wer, which, None),
            )
        )
    return places


def ranked(labels: Sequence[str], compare: Callable[[int, int], TwoRuns]) -> tuple[int, Ranking]:
    """With the best of the others, by its place among `labels`, which is also what `compare` takes."""
    found = [compare(0, number) for number in range(1, len(labels))]
    places = _places(labels, found)

    def best_first(number: int) -> tuple[bool, bool, float, float, float]:
        """A gain never pays for a loss, so a run that is worse in any way is behind all that are not."""
        own = places[number]
        figures = -(own.change_db or 0), -(own.hearing or 0), own.wer or 0
        return bool(own.device_faults), own.result in ("worse", "mixed"), *figures

    order = sorted(range(len(places)), key=best_first)
    lead = compare(order[1], order[0])
    ranking = Ranking(
        places=tuple(places[number] for number in order),
        lead=lead.result,
        to_settle=lead.to_settle,
        problems=tuple(
            f"{label}: {why}" for label, each in zip(labels[1:], found, strict=True) for why in each.problems
        ),
    )
    return next(number for number in order if number), ranking
