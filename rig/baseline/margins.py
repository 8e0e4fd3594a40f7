"""The margin in one scene: how far below an ordinary voice its calls are heard, and how that has changed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rig.audio.levels import ORDINARY_DB, RUNGS_DB, distance_m
from rig.baseline.summary import Ladder
from rig.schema import Record
from rig.scoring.edges import Edges, Results
from rig.scoring.offset import Offset
from rig.scoring.statistics import Estimate
from rig.suite.fixtures import Fixture

Listener = Literal["words", "event"]
Heard = Literal["never", "always", "to its edge"]  # among the levels that a scene plays
Interval = tuple[float, float]  # 95%
_STANDARD_ERRORS = 3.92  # across such an interval
_MOST_SHARED_ERROR_DB = 6


class Served(Record):
    """The margin of one call, or of the calls of one speaker or tag."""

    by: Literal["call", "speaker", "tag"]
    name: str
    calls: int
    heard: Heard
    margin_db: float | None  # None unless it is heard to its edge
    interval: Interval | None


class Margin(Record):
    scene: str
    listener: Listener
    background_db: float | None
    heard: Heard  # half of the calls
    threshold_db: float | None  # at which half of them are heard
    margin_db: float | None  # of an ordinary voice from a metre away, over that
    interval: Interval | None  # of the margin
    nine_in_ten_db: float | None
    distance_m: float | None  # from which an ordinary voice arrives at that level
    change_db: float | None = None  # negative for a loss
    change_interval: Interval | None = None
    result: Literal["better", "worse", "same", "cannot_tell"] | None = None
    against: str = ""  # what any change is from
    trials: int
    calibrated: bool = True  # false for a loudspeaker of unknown level, where only a change means anything
    served: tuple[Served, ...]  # the worst first
    curve: tuple[tuple[float, float], ...]  # a level, and the share of the calls that is heard at it
    baseline_curve: tuple[tuple[float, float], ...] = ()

    @property
    def leans_worse(self) -> bool:
        return (
            self.result == "cannot_tell" and self.change_interval is not None and self.change_interval[1] < 0
        )

    def ranked(self, by: str) -> list[Served]:
        return [each for each in self.served if each.by == by]

    def without_tags(self) -> "Margin":
        """All of them, since a public tag that was missing would show that a restricted call has it."""
        return self.replaced(served=tuple(each for each in self.served if each.by != "tag"))


def name_of(scene: str, listener: Listener) -> str:
    """As a baseline and the history know a margin."""
    return scene + " (event)" * (listener == "event")


def _heard(ladders: Mapping[str, Ladder]) -> dict[str, Results]:
    return {call: dict[float, Sequence[float]](ladder.heard.items()) for call, ladder in ladders.items()}


def _scores(ladders: Mapping[str, Ladder]) -> dict[str, Results]:
    return {call: dict[float, Sequence[float]](ladder.scores.items()) for call, ladder in ladders.items()}


def edges_of(ladders: Mapping[str, Ladder]) -> Edges:
    """From these trials alone."""
    return Edges(_heard(ladders), RUNGS_DB[0], RUNGS_DB[-1])


def frozen(ladders: Mapping[str, Ladder]) -> dict[str, Ladder]:
    """With their edges, for a baseline."""
    edges = edges_of(ladders)
    return {call: each.replaced(edge_db=round(edges.of(call).value, 1)) for call, each in ladders.items()}


def _groups(tags: Sequence[str]) -> set[str]:
    """
    >>> _groups(["age=84"]), _groups(["age=80s"])
    ({'age=80s'}, {'age=80s'})
    """
    return {re.sub(r"^age=(\d+)\d(\.\d*)?$", r"age=\g<1>0s", tag) for tag in tags}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 1) + 0.0


def _ends(found: Estimate) -> Interval:
    return round(found.low, 1) + 0.0, round(found.high, 1) + 0.0


@dataclass(frozen=True)
class Scene:
    """One scene's trials, by call, against earlier ones if there are any."""

    before: Mapping[str, Ladder]
    after: Mapping[str, Ladder]
    same_listener: bool = True  # or else their hearing scores mean different things

    @property
    def trials(self) -> int:
        return sum(ladder.trials for ladder in self.after.values())

    def offset(self, calls: Sequence[str] = ()) -> Offset:
        """Of all calls, or of these. It goes by the hearing score, if both sides have one."""
        sides = [{c: side[c] for c in calls or side if c in side} for side in (self.before, self.after)]
        if self.same_listener and all(ladder.scores for side in sides for ladder in side.values()):
            return Offset(*map(_scores, sides))
        return Offset(*map(_heard, sides))

    @cached_property
    def whole(self) -> Offset:
        return self.offset()

    @cached_property
    def change(self) -> Estimate | None:
        return self.whole.interval() if self.whole else None

    @cached_property
    def edges_before(self) -> Edges:
        return edges_of(self.before)

    @cached_property
    def edges(self) -> Edges:
        """A run has few trials of each call. So each edge is expected where the common change puts it."""
        if not self.before:
            return edges_of(self.after)
        change = self.change or Estimate(0, 0, 0)
        error_db = min((change.high - change.low) / _STANDARD_ERRORS, _MOST_SHARED_ERROR_DB)
        return self.edges_before.then(_heard(self.after), -change.value, error_db)

    def served(
        self, by: Literal["call", "speaker", "tag"], name: str, calls: Sequence[str], gain_db: float
    ) -> Served:
        found, heard, ordinary_db = self.edges.threshold(calls), self._how_heard(calls), ORDINARY_DB - gain_db
        margin = found and Estimate(*(ordinary_db - each for each in (found.value, found.high, found.low)))
        return Served(
            by=by,
            name=name,
            calls=len(calls),
            heard=heard,
            margin_db=_rounded(margin.value if margin else None),
            interval=_ends(margin) if margin else None,
        )

    def _how_heard(self, calls: Sequence[str]) -> Heard:
        at_lowest, at_highest = self.edges.share_heard([RUNGS_DB[0], RUNGS_DB[-1]], calls)
        return "never" if at_highest < 0.5 else "always" if at_lowest > 0.5 else "to its edge"

    def _ranking(self, fixtures: Mapping[str, Fixture], gain_db: float) -> Iterator[Served]:
        groups = defaultdict[tuple[Literal["call", "speaker", "tag"], str], list[str]](list)
        for call in self.edges.heard:
            groups["call", call].append(call)
            groups["speaker", fixtures[call].speaker].append(call)
            for tag in sorted(_groups(fixtures[call].tags)):
                groups["tag", tag].append(call)
        return (self.served(*group, calls, gain_db) for group, calls in groups.items())

    def margin(self, fixtures: Mapping[str, Fixture], gain_db: float, **facts: object) -> Margin:
        """`gain_db` is how much louder than their rungs the calls reached the device."""

        def curve(edges: Edges) -> tuple[tuple[float, float], ...]:
            levels = range(RUNGS_DB[0], RUNGS_DB[-1] + 1)
            shares = zip(levels, edges.share_heard(levels).tolist(), strict=True)
            return tuple((level + gain_db, round(share, 3)) for level, share in shares)

        def worst_first(each: Served) -> tuple[bool, bool, float]:
            return each.heard != "never", each.heard == "always", each.margin_db or 0

        whole = self.served("call", "", list(self.edges.heard), gain_db)
        sure_db = None if (level := self.edges.level_for(0.9)) is None else level + gain_db
        has_both = (
            whole.margin_db is not None and self.before and self.edges_before.level_for(0.5) is not None
        )
        change = self.change if has_both else None
        return Margin.model_validate(
            {
                "heard": whole.heard,
                "threshold_db": None if whole.margin_db is None else _rounded(ORDINARY_DB - whole.margin_db),
                "margin_db": whole.margin_db,
                "interval": whole.interval,
                "nine_in_ten_db": _rounded(sure_db),
                "distance_m": None if sure_db is None else _rounded(distance_m(sure_db)),
                "change_db": _rounded(change.value if change else None),
                "change_interval": _ends(change) if change else None,
                "trials": self.trials,
                "served": sorted(self._ranking(fixtures, gain_db), key=worst_first),
                "curve": curve(self.edges),
                "baseline_curve": curve(self.edges_before) if self.before else (),
                **facts,
            }
        )
