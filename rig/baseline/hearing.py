"""The words' half of a comparison: whether one system hears better or worse than another."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Literal

from rig.baseline.summary import ClipScores
from rig.records import Clip
from rig.scoring.hearing import DIGITS
from rig.scoring.paired import Pair, mean_change
from rig.scoring.statistics import Estimate
from rig.suite.fixtures import Fixture

Result = Literal["better", "worse", "mixed", "same", "cannot_tell"]
CALLS, ALL = "calls for help", "all"

# A run asks several of these questions, and a false alarm in any is one too many. Slices share the 1%.
CONFIDENCE = 0.99
HEARING_TOLERANCE = 0.01  # about what 7 dB more white noise does to clean speech
WER_TOLERANCE = 0.01
# A phrase's score is the product of its words', so it moves several times as far as a mean does.
CALLS_TOLERANCE, SLIDE = 0.03, 0.1
# Where the other side fails now and then too, this much more often is a difference. Less may be chance.
_CLEARLY_MORE_OFTEN, _SOME_TRIALS = 0.5, 4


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


def _more_often(then: int, of_then: int, now: int, of_now: int, *, strict: bool) -> list[Result]:
    """Takes a clip's failures and trials, before and after. `strict`: one where there were none counts."""
    rise = now / of_now - then / of_then
    clearly = abs(rise) == 1 or (abs(rise) >= _CLEARLY_MORE_OFTEN and min(of_then, of_now) >= _SOME_TRIALS)
    if clearly or (strict and bool(then) != bool(now)):
        return ["worse" if rise > 0 else "better"]
    return []


def _result(change: Estimate, tolerance: float, up: Result, down: Result) -> Result:
    if abs(change.value) > tolerance and (change.low > 0 or change.high < 0):
        return up if change.value > 0 else down
    return "same" if max(-change.low, change.high) <= tolerance else "cannot_tell"


@dataclass(frozen=True)
class Sides:
    """The scores of two systems, by clip. Only the clips that both have are compared."""

    fixtures: Mapping[str, Fixture]
    before: Mapping[str, ClipScores]
    after: Mapping[str, ClipScores]
    same_stimuli: bool  # both used one seed
    same_listener: bool  # or else their hearing scores mean different things
    _known: dict[str, dict[str, Pair]] = field(default_factory=dict, init=False)

    @property
    def clips(self) -> list[str]:
        return [clip for clip in self.after if clip in self.before]

    def fixture(self, clip: str) -> Fixture:
        return self.fixtures[Clip.named(clip).fixture]

    def pairs(self, score: Literal["hearing", "help_hearing", "wer"]) -> dict[str, Pair]:
        if score not in self._known:
            self._known[score] = dict(self._pairs(score))
        return self._known[score]

    def _pairs(self, score: str) -> Iterator[tuple[str, Pair]]:
        for clip in self.clips:
            then, now = self.before[clip], self.after[clip]
            before, after = getattr(then, score), getattr(now, score)
            if before and after and (self.same_listener or score == "wer"):
                weight = now.words if score == "wer" else 1
                yield clip, Pair(before, after, self.fixture(clip).speaker, weight, self.same_stimuli)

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
    def _confidence_of_a_part(self) -> float:
        return 1 - (1 - CONFIDENCE) / max(len(self.parts), 1)

    def wer_in(self, part: Sequence[str]) -> Change | None:
        """Of one of `parts`."""
        return self._change(self.pairs("wer"), part, WER_TOLERANCE, self._confidence_of_a_part, "worse")

    def compare(self, tolerance: float = HEARING_TOLERANCE) -> Hearing:
        calls = [clip for clip in self.clips if self.fixture(clip).help_phrase]
        whole = self._whole(tolerance)
        groups = [
            *([self._calls(calls)] if calls else []),
            whole,
            *(self._part(n, own, tolerance, self._confidence_of_a_part) for n, own in self.parts.items()),
        ]
        result = combined([group.result for group in groups], whole.result)
        leans_worse = whole.hearing is not None and whole.hearing.change.value < -tolerance
        result = "cannot_tell" if result == "better" and leans_worse else result
        slides = sorted(
            self._slides(), key=lambda slide: (slide.what == "entity", slide.after - slide.before)
        )
        return Hearing(result, tuple(groups), tuple(slides))

    def _change(
        self,
        pairs: Mapping[str, Pair],
        clips: Collection[str],
        tolerance: float,
        confidence: float,
        up: Result,
    ) -> Change | None:
        chosen = set(clips)
        if not (own := [pair for clip, pair in pairs.items() if clip in chosen]):
            return None
        change = mean_change(own, confidence, [pair for clip, pair in pairs.items() if clip not in chosen])
        before = fmean([pair.means[0] for pair in own], [pair.weight for pair in own])
        result = _result(change, tolerance, up, "better" if up == "worse" else "worse")
        return Change(round(before, 6), max(round(before + change.value, 6), 0) + 0.0, change, result)

    def _failures(
        self, clips: Sequence[str], count: Callable[[ClipScores], int | None], *, strict: bool
    ) -> tuple[tuple[int, int], list[Result]]:
        """A waived clip is known to fail now and then, so it is never held strictly."""
        before, after, results = 0, 0, []
        for clip in clips:
            then, now = self.before[clip], self.after[clip]
            counts = count(then) or 0, then.repetitions, count(now) or 0, now.repetitions
            results += _more_often(*counts, strict=strict and not self.fixture(clip).waiver)
            before, after = before + counts[0], after + counts[2]
        return (before, after), results

    def _group(
        self,
        name: str,
        clips: Sequence[str],
        hearing: Change | None,
        wer: Change | None,
        failures: tuple[tuple[int, int], list[Result]] | None,
    ) -> Group:
        changes = [each.result for each in (hearing, wer) if each]  # the first sees most, so it says "same"
        counts, results = failures or (None, [])
        result = combined([*changes, *results], changes[0] if changes else "same" if clips else "cannot_tell")
        speakers = {self.fixture(clip).speaker for clip in clips if self.fixture(clip).is_speech}
        return Group(name, result, len(clips), len(speakers), hearing, wer, counts)

    def _calls(self, clips: Sequence[str]) -> Group:
        hearing = self._change(self.pairs("help_hearing"), clips, CALLS_TOLERANCE, CONFIDENCE, "better")
        missed = self._failures(clips, lambda scores: scores.help_missed, strict=True)
        return self._group(CALLS, clips, hearing, None, missed)

    def _words(
        self, clips: Sequence[str], tolerance: float, confidence: float
    ) -> tuple[Change | None, Change | None]:
        return (
            self._change(self.pairs("hearing"), clips, tolerance, confidence, "better"),
            self._change(self.pairs("wer"), clips, WER_TOLERANCE, confidence, "worse"),
        )

    def _whole(self, tolerance: float) -> Group:
        false_calls = self._failures(self.clips, lambda scores: scores.false_help, strict=True)
        return self._group(ALL, self.clips, *self._words(self.clips, tolerance, CONFIDENCE), false_calls)

    def _part(self, name: str, clips: Sequence[str], tolerance: float, confidence: float) -> Group:
        invented = None
        if silent := [clip for clip in clips if not self.after[clip].words]:
            invented = self._failures(silent, lambda scores: scores.invented_text, strict=False)
        name = f"slice {name}" if name in (CALLS, ALL) else name
        return self._group(name, clips, *self._words(clips, tolerance, confidence), invented)

    def _slides(self) -> Iterator[Slide]:
        for clip in self.clips if self.same_listener else ():
            fixture, then, now = self.fixture(clip), self.before[clip], self.after[clip]
            sides = zip(fixture.required, then.required_hearing, now.required_hearing, strict=False)
            for required, before, after in sides:
                if slid(before, after, SLIDE):
                    yield Slide(clip, required.what, required.words, *_means(before, after))


def _means(before: Sequence[float], after: Sequence[float]) -> tuple[float, float]:
    return round(fmean(before), DIGITS), round(fmean(after), DIGITS)


def slid(before: Sequence[float], after: Sequence[float], by: float, confidence: float = CONFIDENCE) -> int:
    """1 if a clip's score has risen by more than `by` and than chance, -1 if it has fallen so, or 0."""
    if not (before and after) or abs((pair := Pair(before, after)).change) <= by:
        return 0
    change = mean_change([pair], confidence)
    return (change.low > 0) - (change.high < 0)
