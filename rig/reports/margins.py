"""Margins in words, for every view."""

from collections.abc import Iterator, Sequence

from rig.audio.levels import ORDINARY_DB
from rig.baseline.margins import Interval, Margin, Served
from rig.judging.report import Report
from rig.scoring.offset import UNBOUNDED_DB
from rig.text import count, names

COLUMNS = (
    "scene",
    "background",
    "half heard at",
    "9 in 10 at",
    "distance",
    "margin, dB",
    "change, dB",
    "trials",
)
_WHERE = {
    "quiet": "In a quiet bedroom",
    "television": "With the television on",
    "day_room": "In the day room",
}
_FURTHEST_M = 10  # no resident's room is longer, and the room model says nothing beyond it


def title(margin: Margin) -> str:
    return margin.scene + ", by the device's event" * (margin.listener == "event")


def span(interval: Interval, form: str = ".1f") -> str:
    """
    >>> span((-99, 1.25), "+.1f"), span((1.4, 2.8))
    ('+1.2 at most', '1.4 to 2.8')
    """
    low, high = (None if abs(each) >= UNBOUNDED_DB else f"{each:{form}}" for each in interval)
    if low and high:
        return f"{low} to {high}"
    return f"{low} at least" if low else f"{high} at most" if high else "too few trials"


def _level(level_db: float | None) -> str:
    return "-" if level_db is None else f"{level_db:.0f} dB"


def _distance(metres: float) -> str:
    return f"over {_FURTHEST_M} m" if metres > _FURTHEST_M else f"about {metres:.{int(metres < 3)}f} m"


def amount(each: Margin | Served) -> str:
    if each.margin_db is None or each.interval is None:
        return f"{each.heard} heard"
    return f"{each.margin_db:.1f} ({span(each.interval)})"


def change(margin: Margin) -> str:
    if margin.change_db is None or margin.change_interval is None:
        return "-"
    return f"{margin.change_db:+.1f} ({span(margin.change_interval, '+.1f')})"


def row(margin: Margin) -> list[str]:
    levels = (margin.background_db, margin.threshold_db, margin.nine_in_ten_db)
    distance = "-" if margin.distance_m is None or not margin.calibrated else _distance(margin.distance_m)
    return [
        title(margin),
        *map(_level, levels),
        distance,
        amount(margin),
        change(margin),
        f"{margin.trials:,}",
    ]


def _how_quiet(margin: Margin) -> str:
    calls = "half of the calls " + ("raise the device's event" if margin.listener == "event" else "are heard")
    if margin.threshold_db is None:
        lowest, highest = (_level(margin.curve[end][0]) for end in (0, -1))
        return (
            f"not even {calls} at {highest}, a raised voice"
            if margin.heard == "never"
            else f"{calls} even at {lowest}, which is too quiet to be real, so there is no edge to measure"
        )
    said = f"{calls} down to {_level(margin.threshold_db)}"
    if margin.nine_in_ten_db is None or margin.distance_m is None:
        return f"{said}, and 9 in 10 not even in a raised voice"
    far = (
        f": an ordinary voice from {_distance(margin.distance_m)}" if margin.calibrated else " (uncalibrated)"
    )
    return f"{said}, and 9 in 10 down to {_level(margin.nine_in_ten_db)}{far}"


def _against(margin: Margin) -> str:
    if margin.change_db is None or margin.change_interval is None:
        return ""
    (low, high), way = margin.change_interval, margin.result
    if (way == "worse" and high < 0) or (way == "better" and low > 0):
        ends = (-high, -low) if way == "worse" else (low, high)
        return f"That is {abs(margin.change_db):.1f} dB ({span(ends)}) {way} than {margin.against}."
    amount_db = f"{margin.change_db:+.1f} dB ({span((low, high), '+.1f')})"
    return f"Against {margin.against}, the margin differs by {amount_db}."


def _worst_served(margin: Margin) -> str:
    """A ranking whose ends cannot be told apart names nobody."""
    if (
        len(speakers := margin.ranked("speaker")) < 2
        or (worst := speakers[0]).heard == speakers[-1].heard == "never"
    ):
        return ""
    best = speakers[-1]
    if worst.heard == "always" or (
        worst.interval and best.interval and worst.interval[1] >= best.interval[0]
    ):
        return ""
    return f"Worst served: speaker {worst.name}."


def sentence(margin: Margin) -> str:
    where = _WHERE.get(margin.scene, f"In the scene {margin.scene}")
    return " ".join(
        filter(None, [f"{where}, {_how_quiet(margin)}.", _against(margin), _worst_served(margin)])
    )


def most_changed(margins: Sequence[Margin]) -> Margin:
    """A loss comes before any gain."""
    return max(margins, key=lambda each: (each.result == "worse", abs(each.change_db or 0)))


def without_a_number(margins: Sequence[Margin]) -> Iterator[str]:
    for margin in margins:
        for heard, how in (("never", "Never heard"), ("always", "Heard at every level")):
            if calls := [each.name for each in margin.ranked("call") if each.heard == heard]:
                yield f"{how} in {title(margin)}: {names(calls)}."


def worst_served(margin: Margin, most: int = 3) -> Iterator[str]:
    """A line for its speakers, and one for its tags."""
    for by in ("speaker", "tag"):
        if len(ranked := margin.ranked(by)) > 1:
            own = [f"{each.name} {amount(each)}" for each in ranked]
            yield f"Margin by {by} in {title(margin)}, the worst first: {names(own, most)}."


def basis(report: Report) -> str:
    """What its margins rest on."""
    system, first = report.system, report.margins[0]
    calls = {each.name for margin in report.margins for each in margin.ranked("call")}
    speakers = {each.name for margin in report.margins for each in margin.ranked("speaker")}
    synthetic = sum(clip.synthetic for clip in report.clips if clip.clip in calls)
    voices = f"{count(len(calls), 'call')} by {count(len(speakers), 'speaker')}"
    voices += ", all synthetic" if synthetic == len(calls) else f", {synthetic} synthetic" * bool(synthetic)
    model = report.recogniser.model if report.recogniser else "the recogniser"
    listeners = dict.fromkeys(
        model if each.listener == "words" else "the device's event" for each in report.margins
    )
    levels = f"dB SPL at the device, if -26 dBFS is {ORDINARY_DB:g} dB"
    if system and system.room:
        levels = "dB SPL at the device, by the bench's calibration"
        levels = levels if first.calibrated else "nominal, since the loudspeaker is uncalibrated"
    board = "on a board" if system and not system.virtual else "with no board"
    return (
        f"The margin is how far below an ordinary voice at 1 m ({ORDINARY_DB:g} dB) half of the calls are "
        f"heard, with a 95% interval. It rests on {voices}, heard by {' and '.join(listeners)}, {board}. "
        f"Levels are {levels}. Distance assumes 6 dB less for each doubling, and no reverberation."
    )
