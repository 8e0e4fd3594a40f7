"""The hearing score against the baseline's: overall, in each slice, and for each help phrase and entity."""

from collections.abc import Iterable
from typing import Literal

from rig.baseline.hearing import ALL, CALLS, HEARING_TOLERANCE, Change, Sides
from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Problem, Traits
from rig.schema import Fraction
from rig.scoring.paired import says_nothing
from rig.suite.fixtures import Fixture
from rig.text import count, names
from rig.trial import by_clip

_WORDS = {"cannot_tell": "can't tell"}


def _moved(change: Change) -> str:
    if says_nothing(change.change):
        return f"{change.change.value:+.3f} (too few trials for an interval)"
    return f"{change.change.value:+.3f} ({change.change.low:+.3f} to {change.change.high:+.3f})"


class HearingGate(Gate):
    TRAITS = Traits(
        reads="hearing",
        failure="Speech is harder to recognise than in the baseline",
        standing_why="The recogniser grows unsure of a word well before it gets the word wrong.",
        where_it_can={},
        needs_baseline=True,
        pooled=True,
        is_rate=True,
        about_calls=True,
    )
    kind: Literal["hearing"]
    tolerance: Fraction = HEARING_TOLERANCE

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        if evidence.other_listener:
            remedy = (
                "Accept this recogniser with `rig baseline update`"
                if any(each.is_whisper for each in evidence.suite.config.recogniser.listeners)
                else "Write `reference: whisper` under recogniser, or take this gate out"
            )
            summary = f"{evidence.other_listener}, so no hearing score can be compared. {remedy}"
            return Outcome("unmeasured", summary)
        sides = evidence.words
        if not sides.clips:
            return Outcome("unmeasured", "none of its trials gave a transcript")
        if unscored := [clip for clip in sides.clips if clip not in sides.pairs("hearing")]:
            return Outcome(
                "unmeasured", f"the run or the baseline has no hearing score for {names(unscored)}"
            )
        return self._outcome(evidence, sides)

    def _outcome(self, evidence: Evidence, sides: Sides) -> Outcome:
        found = sides.compare(self.tolerance)
        changes = {group.name: group.hearing for group in found.groups if group.hearing}
        whole, calls = changes.pop(ALL), changes.pop(CALLS, None)
        worse = [name for name, change in changes.items() if change.result == "worse"]
        calls_worse = calls is not None and calls.result == "worse"
        fails = whole.result == "worse" or bool(worse) or calls_worse
        lead = "worse" if fails else _WORDS.get(whole.result, whole.result)
        summary = f"{lead}: hearing {_moved(whole)}, tolerance {self.tolerance:g}"
        if worse:
            summary += (
                f"; worse in {names([f'{name} {changes[name].change.value:+.3f}' for name in worse], 3)}"
            )
        if calls and calls_worse:
            summary += f"; the help phrases are sliding, {_moved(calls)}"
        if found.falling:
            summary += f"; sliding: {count(len(found.falling), 'phrase')}"
        in_doubt = found.falling or whole.change.value < -self.tolerance
        status: GateStatus = "fail" if fails else "warn" if in_doubt else "pass"
        trials = by_clip(evidence.paired)

        def problem(clip: str, what: str, before: float, after: float) -> Problem:
            weakest = min(trials[clip], key=lambda trial: trial.hearing or 0)
            return evidence.problem(weakest, f"{what} from {before:.2f} to {after:.2f}")

        problems = [
            problem(s.clip, f'the {s.what} "{s.words}" is sliding', s.before, s.after) for s in found.falling
        ]
        for clip, pair in sorted(sides.pairs("hearing").items(), key=lambda item: item[1].change):
            if fails and pair.change < -self.tolerance and all(each.clip != clip for each in problems):
                problems.append(problem(clip, "hearing fell", *pair.means))
        change = {"change": whole.change.value, "low": whole.change.low, "high": whole.change.high}
        return Outcome(status, summary, problems, {"result": lead, **change, "worse_slices": worse})


def overall_tolerance(gates: Iterable[Gate]) -> float:
    """That of the strictest hearing gate on every slice, so that a comparison agrees with it."""
    own = [gate.tolerance for gate in gates if isinstance(gate, HearingGate) and not gate.slices]
    return min(own, default=HEARING_TOLERANCE)
