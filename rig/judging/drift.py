"""How far one build has moved from an earlier one, on the clips that both have."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from rig.baseline import budget
from rig.baseline.hearing import ALL, Sides
from rig.baseline.losses import SLIDE
from rig.baseline.margins import Scene
from rig.baseline.summary import Ladder
from rig.gates.margin import TOLERANCE_DB
from rig.judging.report import Drift
from rig.records import Clip
from rig.scoring.chance import Pair, Shift
from rig.signal.measures import COMPARED, DEFAULT_TOLERANCES
from rig.store.history_entry import HistoryEntry
from rig.suite.suite import Suite
from rig.text import names


def shared(then: HistoryEntry, now: HistoryEntry) -> list[str]:
    """The clips that both made from the same audio, and held to the same answer."""
    return [clip for clip, own in now.clips.items() if clip in then.clips and own.is_like(then.clips[clip])]


def _with_results(then: HistoryEntry, now: HistoryEntry) -> list[str]:
    return [clip for clip in shared(then, now) if clip in then.results and clip in now.results]


def _scenes(then: HistoryEntry, now: HistoryEntry, clips: Sequence[str]) -> Iterator[tuple[str, Scene]]:
    for scene in sorted({name for clip in clips for name in now.results[clip].edges}):
        before, after = dict[str, Ladder](), dict[str, Ladder]()
        for clip in clips:
            old, new = (side.results[clip].edges.get(scene) for side in (then, now))
            if old and new and old.stimulus == new.stimulus:
                before[clip], after[clip] = old, new
        if after and (found := Scene(before, after)).whole:
            yield scene, found


def _moved(then: HistoryEntry, now: HistoryEntry, clips: Sequence[str]) -> Iterator[tuple[str, float]]:
    """The measures of the signal that have gone past the signal gate's tolerance, in small steps or one."""
    for name, tolerance in DEFAULT_TOLERANCES.items():
        sides = ((then.results[clip].signal.get(name), now.results[clip].signal.get(name)) for clip in clips)
        changes = [new - old for old, new in sides if old is not None and new is not None]
        if changes and abs(change := median(changes)) > tolerance:
            yield name, round(change, 1 if abs(change) > 1 else 2)


def drift(then: HistoryEntry, now: HistoryEntry, suite: Suite) -> Drift | None:
    """By the comparison that a run makes with its baseline, and within the same budget."""
    clips = [c for c in _with_results(then, now) if Clip.named(c).fixture in suite.fixtures]
    if not clips:
        return None
    words = Sides(
        suite.fixtures, then.results, {c: now.results[c] for c in clips}, True, suite.budget
    ).compare()
    whole, scenes, signal = words.group(ALL), dict(_scenes(then, now, clips)), dict(_moved(then, now, clips))
    assert whole
    worse = [group.name for group in words.groups if group.result in ("worse", "mixed")]
    losses = [f"it hears worse in {names(worse)}".replace(f"in {ALL}", "in all clips")] * bool(worse)
    for name, scene in scenes.items():
        sure = scene.whole.interval(suite.budget.for_gate(budget.SCORES) / len(scenes))
        if sure.value < -TOLERANCE_DB and sure.high < 0:
            losses.append(f"the margin in {name} has lost {-sure.value:.1f} dB")
    return Drift(
        since=then.label,
        date=then.date,
        clips=len(clips),
        hearing=whole.hearing,
        wer=whole.wer,
        margins={name: scene.whole.interval() for name, scene in scenes.items()},
        signal=signal,
        losses=tuple(losses),
    )


def creeping(series: Sequence[HistoryEntry], total: Drift) -> Iterator[str]:
    """A step past a tolerance was put to a person. Smaller ones that add up to as much never were."""
    seen = {name for then, now in pairwise(series) for name, _ in _moved(then, now, _with_results(then, now))}
    for name, by in total.signal.items():
        is_worse = by < 0 if name == "level_db" else by > 0 and not COMPARED[name].either_way
        if is_worse and name not in seen and not (total.hearing and total.hearing.result == "better"):
            yield f"{name} has crept by {by:+g}, in steps that were each within its tolerance"


def sliding_clips(earlier: Sequence[HistoryEntry], now: HistoryEntry, suite: Suite) -> list[str]:
    """Each against the first entry that has it. The history holds no words, so an entity goes by number."""
    first = {clip: then for then in reversed(earlier) for clip in shared(then, now)}
    tests: list[tuple[str, Pair, float]] = []
    for clip, then in first.items():
        old, new = then.clips[clip], now.clips[clip]
        if old.max_wer == new.max_wer:
            said = (
                f"{clip} passes {new.passed}/{new.runs}, and passed {old.passed}/{old.runs} in {then.label}"
            )
            tests.append((said, Pair.counted((old.passed, old.runs), (new.passed, new.runs)), 0))
        if (before := then.results.get(clip)) and (after := now.results.get(clip)):
            kinds = ["the help phrase"] * bool(after.help_hearing)
            kinds += [f"entity {number + 1}" for number in range(len(after.entity_hearing))]
            for what, *sides in zip(kinds, before.required_hearing, after.required_hearing, strict=False):
                pair = Pair(sides[0], sides[1])
                scores = "from {:.2f} in {label} to {:.2f}".format(*pair.means, label=then.label)
                tests.append((f"{clip}: {what} has slid {scores}", pair, SLIDE))
    risk = suite.budget.for_gate(budget.CLIPS) / max(len(tests), 1)
    return [
        said for said, pair, least in tests if pair.change < -least and Shift([pair]).chance_of_fall <= risk
    ]
