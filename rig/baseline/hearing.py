"""The words' half of a comparison: whether one system hears better or worse than another."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rig.baseline import budget
from rig.baseline.budget import Budget
from rig.baseline.losses import SLIDE
from rig.baseline.margins import Margin
from rig.baseline.summary import ClipScores
from rig.baseline.suspects import Suspect, to_settle
from rig.records import MIN_REPETITIONS, Clip
from rig.scoring.chance import Pair, Shift
from rig.scoring.hearing import DIGITS
from rig.scoring.statistics import Estimate
from rig.suite.fixtures import Fixture

Result = Literal["better", "worse", "mixed", "same", "cannot_tell"]
Score = Literal["hearing", "help_hearing", "wer", "tasks"]
CALLS, ALL = "calls for help", "all"

HEARING_TOLERANCE = 0.01  # about what 7 dB more white noise does to clean speech
WER_TOLERANCE = 0.01
CALLS_TOLERANCE = 0.03  # a phrase's score is the product of its words', so it moves further than a mean
# A suite has many slices and phrases. One is named for a person only if its chance is under this.
WORTH_NAMING = 0.01


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    change: Estimate
    result: Result


@dataclass(frozen=True)
class Group:
    """The calls for help, all clips, a slice or a condition. For the calls, `hearing` is their phrases'."""

    name: str
    result: Result
    clips: int
    speakers: int
    hearing: Change | None
    wer: Change | None
    # Missed calls in the first group, and false ones in the second; invented text in a slice with no speech.
    failures: tuple[int, int] | None = None


@dataclass(frozen=True)
class Slide:
    """A help phrase or an entity of which the recogniser has become less sure, or surer."""

    clip: str
    what: str  # "help phrase" or "entity"
    words: str
    before: float
    after: float


@dataclass(frozen=True)
class Hearing:
    """How the second system hears against the first."""

    result: Result
    groups: tuple[Group, ...]
    slides: tuple[Slide, ...]  # the worst first, and calls before entities

    def group(self, name: str) -> Group | None:
        return next((group for group in self.groups if group.name == name), None)

    @property
    def falling(self) -> list[Slide]:
        return [slide for slide in self.slides if slide.after < slide.before]


def combined(results: Collection[Result], otherwise: Result) -> Result:
    """A gain never pays for a loss."""
    better, worse = (not {way, "mixed"}.isdisjoint(results) for way in ("better", "worse"))
    return "mixed" if better and worse else "worse" if worse else "better" if better else otherwise


def group_suspect(
    name: str, shift: Shift, tolerance: float, risk: float, *, detail: str, up: bool = True, bar: float = 1
) -> Suspect | None:
    """A group that has moved past its tolerance, `up` or down. It is undecided if its chance is under `bar`.

    Its planned trials are its cap: no shard could know that a group needs more.
    """
    if (shift.value if up else -shift.value) <= tolerance:
        return None
    chance = shift.chance_of_rise if up else shift.chance_of_fall
    trials = sum(len(pair.after) for pair in shift.pairs)
    if chance <= risk:
        return Suspect(name, "worse", detail, trials)
    needed = to_settle(min(len(pair.before) for pair in shift.pairs), chance, risk)
    return Suspect(name, "undecided", detail, trials, repetitions=needed) if chance <= bar else None


def change_of(shift: Shift, tolerance: float, risk: float, up: Result) -> Change:
    change = shift.interval(risk)
    result: Result = "same" if max(-change.low, change.high) <= tolerance else "cannot_tell"
    if abs(shift.value) > tolerance and shift.chance <= risk:
        result = up if shift.value > 0 else "better" if up == "worse" else "worse"
    return Change(round(shift.before, 6), max(round(shift.before + shift.value, 6), 0) + 0.0, change, result)


def _has_slid(pair: Pair) -> bool:
    """A run of one or two repetitions is never beyond chance, so a wide gap to every earlier one serves."""
    gap = max(min(pair.after) - max(pair.before), min(pair.before) - max(pair.after))
    is_apart = gap > SLIDE and len(pair.before) >= MIN_REPETITIONS
    return abs(pair.change) > SLIDE and (is_apart or Shift([pair]).chance <= WORTH_NAMING)


@dataclass(frozen=True)
class Sides:
    """The scores of two systems, by clip. Only the clips that both have are compared."""

    fixtures: Mapping[str, Fixture]
    before: Mapping[str, ClipScores]
    after: Mapping[str, ClipScores]
    same_listener: bool  # or else their hearing scores mean different things
    shares: Budget
    _known: dict[str, dict[str, Pair]] = field(default_factory=dict, init=False)

    @property
    def clips(self) -> list[str]:
        return [clip for clip in self.after if clip in self.before]

    @cached_property
    def calls(self) -> list[str]:
        return [clip for clip in self.clips if self.fixture(clip).help_phrase]

    def fixture(self, clip: str) -> Fixture:
        return self.fixtures[Clip.named(clip).fixture]

    def pairs(self, score: Score) -> dict[str, Pair]:
        """Of the planned repetitions."""
        if score not in self._known:
            self._known[score] = dict(self._pairs(score))
        return self._known[score]

    def _pairs(self, score: Score) -> Iterator[tuple[str, Pair]]:
        for clip in self.clips if self.same_listener or "hearing" not in score else ():
            before, after = (
                each.planned(getattr(each, score)) for each in (self.before[clip], self.after[clip])
            )
            if before and after:
                yield clip, Pair(before, after, self.after[clip].words if score == "wer" else 1)

    def shift(self, score: Score, clips: Collection[str] | None = None) -> Shift | None:
        """In all clips, or in these."""
        pairs = self.pairs(score)
        own = [pairs[clip] for clip in (pairs if clips is None else clips) if clip in pairs]
        return Shift(own) if own else None

    def counted(self, what: str, clips: Collection[str]) -> Shift:
        """Of a failure that `ClipScores` counts, in all repetitions."""
        then, now = (
            [(getattr(side[clip], what), side[clip].repetitions) for clip in clips]
            for side in (self.before, self.after)
        )
        return Shift([Pair.counted(before, after) for before, after in zip(then, now, strict=True)])

    @cached_property
    def parts(self) -> dict[str, list[str]]:
        """The clips of each slice and each condition. None if there would be only one."""
        parts = defaultdict(list)
        for clip in self.clips:
            parts[self.fixture(clip).slice].append(clip)
        for clip in self.clips:
            if condition := Clip.named(clip).condition:
                parts[f"@{condition}"].append(clip)
        return dict(parts) if len(parts) > 1 else {}

    @property
    def hearing_risks(self) -> tuple[float, float]:
        """For all clips, and for the calls and each of `parts`."""
        return self.shares.for_groups(budget.SCORES, len(self.parts) + bool(self.calls))

    @property
    def wer_risks(self) -> tuple[float, float]:
        return self.shares.for_groups(budget.SCORES, len(self.parts))

    def compare(self, tolerance: float = HEARING_TOLERANCE, margins: Collection[Margin] = ()) -> Hearing:
        whole = self._whole(tolerance)
        groups = [
            *([self._calls()] if self.calls else []),
            whole,
            *(self._part(name, own, tolerance) for name, own in self.parts.items()),
        ]
        result = combined(
            [*(each.result for each in groups), *(each.result for each in margins if each.result)],
            whole.result,
        )
        leans_worse = whole.hearing is not None and whole.hearing.change.value < -tolerance
        more_failures = any(self._has_risen(each) for each in ("help_missed", "false_help"))
        more_failures |= any(each.leans_worse for each in margins)
        if (result == "better" and leans_worse) or (result in ("better", "same") and more_failures):
            result = "cannot_tell"
        return Hearing(result, tuple(groups), tuple(self.slides()))

    def _has_risen(self, what: str) -> bool:
        return bool(self.clips) and self.counted(what, self.clips).value > 0

    def _group(
        self,
        name: str,
        clips: Sequence[str],
        changes: tuple[Change | None, Change | None],
        failures: tuple[str, Sequence[str], float],
    ) -> Group:
        """`changes` are in the hearing score and in WER. `failures`: which, in which clips, at what risk."""
        results = [each.result for each in changes if each]  # the first sees most, so it says "same"
        otherwise: Result = results[0] if results else "same" if clips else "cannot_tell"
        if (wer := changes[1]) and wer.change.value > WER_TOLERANCE:
            otherwise = "cannot_tell"
        (what, among, risk), counts = failures, None
        if among:
            change = change_of(self.counted(what, among), 0, risk, "worse")
            then, now = (sum(getattr(side[c], what) for c in among) for side in (self.before, self.after))
            results, counts = [*results, change.result], (then, now)
            otherwise = "cannot_tell" if change.change.value else otherwise
        speakers = {self.fixture(clip).speaker for clip in clips if self.fixture(clip).is_speech}
        return Group(name, combined(results, otherwise), len(clips), len(speakers), *changes, counts)

    def _calls(self) -> Group:
        shift = self.shift("help_hearing")
        hearing = change_of(shift, CALLS_TOLERANCE, self.hearing_risks[1], "better") if shift else None
        risk = self.shares.for_gate(budget.CALLS)
        return self._group(CALLS, self.calls, (hearing, None), ("help_missed", self.calls, risk))

    def _words(
        self, clips: Sequence[str], tolerance: float, *, is_part: bool
    ) -> tuple[Change | None, Change | None]:
        hearing, wer = self.shift("hearing", clips), self.shift("wer", clips)
        return (
            change_of(hearing, tolerance, self.hearing_risks[is_part], "better") if hearing else None,
            change_of(wer, WER_TOLERANCE, self.wer_risks[is_part], "worse") if wer else None,
        )

    def _whole(self, tolerance: float) -> Group:
        false_calls = "false_help", self.clips, self.shares.for_gate(budget.AT_ONCE) / 2
        return self._group(ALL, self.clips, self._words(self.clips, tolerance, is_part=False), false_calls)

    def _part(self, name: str, clips: Sequence[str], tolerance: float) -> Group:
        silent = [clip for clip in clips if not self.after[clip].words]
        name, words = (
            f"slice {name}" if name in (CALLS, ALL) else name,
            self._words(clips, tolerance, is_part=True),
        )
        return self._group(name, clips, words, ("invented_text", silent, self.wer_risks[1]))

    def by_speaker(self, tolerance: float) -> Iterator[Group]:
        """Their `failures` are missed calls. They say whom a change affects, and decide nothing."""
        spoken = [clip for clip in self.clips if self.fixture(clip).is_speech]
        for speaker in sorted({self.fixture(clip).speaker for clip in spoken}):
            own = [clip for clip in spoken if self.fixture(clip).speaker == speaker]
            missed = "help_missed", [clip for clip in own if clip in self.calls], WORTH_NAMING
            yield self._group(speaker, own, self._words(own, tolerance, is_part=bool(self.parts)), missed)

    def slides(self) -> list[Slide]:
        """The worst first, and calls before entities."""
        found = []
        for clip in self.clips if self.same_listener else ():
            fixture, then, now = self.fixture(clip), self.before[clip], self.after[clip]
            for required, *sides in zip(
                fixture.required, then.required_hearing, now.required_hearing, strict=False
            ):
                if _has_slid(pair := Pair(sides[0], sides[1])):
                    before, after = (round(mean, DIGITS) for mean in pair.means)
                    found.append(Slide(clip, required.what, required.words, before, after))
        return sorted(found, key=lambda slide: (slide.what == "entity", slide.after - slide.before))
