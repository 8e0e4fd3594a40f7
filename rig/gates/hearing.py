"""The hearing score against the baseline's: overall, in each slice, and for each help phrase and entity."""

from collections.abc import Iterable, Iterator
from typing import Literal

from rig.baseline import budget
from rig.baseline.hearing import (
    ALL,
    CALLS,
    CALLS_TOLERANCE,
    HEARING_TOLERANCE,
    WORTH_NAMING,
    Change,
    Sides,
    change_of,
    group_suspect,
)
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Problem, Traits
from rig.gates.suspects import what_would_settle
from rig.schema import Fraction
from rig.scoring.chance import Shift, says_nothing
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
        spends=budget.SCORES,
    )
    kind: Literal["hearing"]
    tolerance: Fraction = HEARING_TOLERANCE

    def selects(self, fixture: Fixture) -> bool:
        return fixture.is_speech and super().selects(fixture)

    def judge(self, evidence: Evidence) -> Outcome:
        if evidence.other_listener:
            remedy = (
                "Accept this recogniser with `rig baseline update --reason TEXT`"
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

    def _parts(self, sides: Sides) -> Iterator[Suspect | None]:
        groups = [
            (name, sides.shift("hearing", clips), self.tolerance) for name, clips in sides.parts.items()
        ]
        for name, shift, tolerance in (*groups, (CALLS, sides.shift("help_hearing"), CALLS_TOLERANCE)):
            if shift:
                risk, detail = sides.hearing_risks[1], f"{shift.value:+.3f}"
                yield group_suspect(name, shift, tolerance, risk, detail=detail, up=False, bar=WORTH_NAMING)

    def _outcome(self, evidence: Evidence, sides: Sides) -> Outcome:
        shift, risk = Shift(list(sides.pairs("hearing").values())), sides.hearing_risks[0]
        whole = change_of(shift, self.tolerance, risk, "better")
        parts = list(filter(None, self._parts(sides)))
        overall = group_suspect(ALL, shift, self.tolerance, risk, detail=f"{shift.value:+.3f}", up=False)
        suspects = [*filter(None, [overall]), *parts]
        falling = [s for s in sides.slides() if s.after < s.before]
        fails = any(each.result == "worse" for each in suspects)
        worse = {each.name: each.detail for each in parts if each.result == "worse"}
        of_calls = worse.pop(CALLS, None)
        lead = "worse" if fails else _WORDS.get(whole.result, whole.result)
        summary = f"{lead}: hearing {_moved(whole)}, tolerance {self.tolerance:g}"
        summary += f"; worse in {names([' '.join(each) for each in worse.items()], 3)}" if worse else ""
        summary += f"; the help phrases are sliding, {of_calls}" if of_calls else ""
        summary += f"; sliding: {count(len(falling), 'phrase')}" if falling else ""
        summary += "" if fails else what_would_settle(suspects)
        status: GateStatus = "fail" if fails else "warn" if falling or suspects else "pass"
        trials = by_clip(evidence.paired)

        def problem(clip: str, what: str, before: float, after: float) -> Problem:
            weakest = min(trials[clip], key=lambda trial: trial.hearing or 0)
            return evidence.problem(weakest, f"{what} from {before:.2f} to {after:.2f}")

        problems = [
            problem(s.clip, f'the {s.what} "{s.words}" is sliding', s.before, s.after) for s in falling
        ]
        for clip, pair in sorted(sides.pairs("hearing").items(), key=lambda item: item[1].change):
            if fails and pair.change < -self.tolerance and all(each.clip != clip for each in problems):
                problems.append(problem(clip, "hearing fell", *pair.means))
        change = {"change": whole.change.value, "low": whole.change.low, "high": whole.change.high}
        return Outcome(
            status,
            summary,
            problems,
            {"result": lead, **change, "worse_slices": list(worse)},
            suspects=suspects,
        )


def overall_tolerance(gates: Iterable[Gate]) -> float:
    """That of the strictest hearing gate on every slice, so that a comparison agrees with it."""
    own = [gate.tolerance for gate in gates if isinstance(gate, HearingGate) and not gate.slices]
    return min(own, default=HEARING_TOLERANCE)
