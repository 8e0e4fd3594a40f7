"""The product's own decision, be it an alert or an event: in time where it is due, and nowhere else."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from statistics import median
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from rig.baseline import budget
from rig.baseline.hearing import WORTH_NAMING, group_suspect
from rig.baseline.losses import Loss
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence, Gate, Outcome, Problem, Traits
from rig.gates.suspects import of_accepted_calls, with_suspects
from rig.records import Clip, Step
from rig.scoring.chance import Pair, Shift
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial, by_clip

LATE_CALLS, _LATE = "late calls", "in one unbroken stream"
_FAILURES = {  # the worst first
    "missed": "The device did not raise its {} when it should have",
    "late": "The device raised its {} too late",
    "false": "The device raised an {} that nobody called for",
}


@dataclass(frozen=True)
class Decisions:
    """What one trial raised. Times are from the end of its speech."""

    times_s: Mapping[str, Sequence[float]]  # by name, such as 'event "help"'
    earliest_s: float = -inf  # one from before this is no answer to the speech


class Response(NamedTuple):
    result: Literal["in time", "late", "missed", "false"]
    name: str
    after_s: float = 0
    when: str = ""

    def __str__(self) -> str:
        return {
            "missed": f"no {self.name}",
            "late": f"an {self.name} {self.after_s:.1f} s after the call, past the deadline",
            "false": f"an {self.name} that nobody called for{self.when}",
        }.get(self.result, "")


def late_trials(steps: Iterable[Step], suite: Suite) -> list[Trial]:
    """The calls of the unbroken sequence, as trials that have nothing but the device's decisions."""
    return [
        Trial(step.fixture, "", 0, "pass", events=step.events, alert=step.alert)
        for step in steps
        if step.fixture and step.fixture in suite.fixtures and step.status == "captured"
    ]


class DecisionGate(Gate):
    TRAITS = Traits(
        reads="decisions",
        during="both",
        about_calls=True,
        fails_early=True,
        spends=budget.OTHER,
        confirms=True,
        is_the_answer=True,
    )
    deadline_s: Annotated[float, Field(gt=0, le=300)]

    @abstractmethod
    def due(self, fixture: Fixture) -> Sequence[str]:
        """The names of what the fixture has to raise."""

    @abstractmethod
    def made(self, trial: Trial, suite: Suite) -> Decisions | None:
        """None if the trial did not watch for all that this gate needs."""

    @abstractmethod
    def why_unwatched(self, trials: Sequence[Trial]) -> str: ...

    def hint(self, trials: Sequence[Trial]) -> str:
        """What to add when nothing at all came in time."""
        return ""

    def responses(self, trial: Trial, suite: Suite) -> Iterator[Response]:
        """One for each thing that was due, and one for each time that another was raised."""
        if not (made := self.made(trial, suite)):
            return
        due = self.due(suite.fixtures[trial.fixture])
        for name in due:
            if answers := [at_s for at_s in made.times_s.get(name, ()) if at_s >= made.earliest_s]:
                yield Response("late" if answers[0] > self.deadline_s else "in time", name, answers[0])
            else:
                yield Response("missed", name)
        for name, times_s in made.times_s.items():
            unasked = (at_s for at_s in times_s if name not in due or at_s < made.earliest_s)
            yield from (Response("false", name, at_s) for at_s in unasked)
        check = trial.prompt_check
        if check and (twin := self.made(replace(trial, events=check.events, alert=check.alert), suite)):
            for name, times_s in twin.times_s.items():
                yield from (
                    Response("false", name, at_s, ", during the device's own playback") for at_s in times_s
                )

    def wrong(self, trial: Trial, suite: Suite) -> str | None:
        return next(filter(None, map(str, self.responses(trial, suite))), None)

    def answers_s(self, trial: Trial, suite: Suite) -> dict[str, float | None]:
        """How long each thing that was due took, if it came."""
        due = (each for each in self.responses(trial, suite) if each.result != "false")
        return {each.name: None if each.result == "missed" else each.after_s for each in due}

    def _too_slow(self, answers_s: Iterable[float | None]) -> int:
        return sum(after_s is None or after_s > self.deadline_s for after_s in answers_s)

    def missed(self, trial: Trial, suite: Suite) -> bool | None:
        return self._too_slow(answers_s.values()) > 0 if (answers_s := self.answers_s(trial, suite)) else None

    def _accepted(self, clip: str, evidence: Evidence) -> dict[str, tuple[int, int]]:
        """What an accepted call sometimes failed to raise in time: how often, and in how many trials."""
        stored = evidence.known[clip].answers_s if evidence.is_accepted_call(clip) else {}
        due = self.due(evidence.suite.fixtures[Clip.named(clip).fixture])
        counts = {name: (self._too_slow(own), len(own)) for name, own in stored.items() if name in due}
        # A shorter deadline may leave it nothing in time, and then it has no rate to be held to.
        return {name: (times, trials) for name, (times, trials) in counts.items() if 0 < times < trials}

    def _losses(self, evidence: Evidence, clip: str, trials: Sequence[Trial]) -> list[Loss]:
        answers = [self.answers_s(trial, evidence.suite) for trial in trials]
        return [
            Loss(
                f"no {name} in time",
                Pair.counted(then, (self._too_slow(a.get(name) for a in answers), len(trials))),
            )
            for name, then in self._accepted(clip, evidence).items()
        ]

    def judge(self, evidence: Evidence) -> Outcome:
        suite = evidence.suite
        accepted = {
            clip: own
            for clip, own in by_clip(evidence.unwaived).items()
            if self._accepted(clip, evidence) and all(self.made(t, suite) for t in own if t.capture)
        }
        late = [
            t
            for t in late_trials(evidence.every_step, suite)
            if self._holds(t.fixture, suite) and self.made(t, suite)
        ]
        parts = budget.OTHER / (2 if late else 1)
        suspects = of_accepted_calls(accepted, partial(self._losses, evidence), evidence, parts)
        suspects += filter(None, [self._accepted_when_late(late, evidence, suite.budget.for_gate(parts))])
        failure = "The device answers a call less often than when it was accepted"
        outcome = self._with_late(self._at_once(evidence), late, evidence)
        return with_suspects(outcome, suspects, accepted, evidence, failure)

    def _holds(self, name: str, suite: Suite) -> bool:
        return (
            name in suite.fixtures and self.selects(suite.fixtures[name]) and not suite.fixtures[name].waiver
        )

    def _accepted_when_late(self, late: Sequence[Trial], evidence: Evidence, risk: float) -> Suspect | None:
        pairs = [
            loss.pair for clip, own in by_clip(late).items() for loss in self._losses(evidence, clip, own)
        ]
        if not pairs:
            return None
        shift = Shift(pairs)
        detail = f"missed in {shift.before + shift.value:.0%} of them, against {shift.before:.0%}"
        return group_suspect(LATE_CALLS, shift, 0, risk, detail=detail, bar=WORTH_NAMING)

    def _with_late(self, outcome: Outcome, late: Sequence[Trial], evidence: Evidence) -> Outcome:
        """A late call is held to the same rules as a trial."""
        planned = evidence.header.late_calls if evidence.header else ()
        lacking = {name for name in planned if self._holds(name, evidence.suite)} - {t.fixture for t in late}
        if late and outcome.status in ("pass", "fail"):
            said, counts = self._tally([each for t in late for each in self.responses(t, evidence.suite)])
            figures = {f"stream_{name}": counts[name] for name in ("due", "in_time", "false")}
            summary = f"{outcome.summary}. {_LATE.capitalize()}: {said}"
            outcome = replace(outcome, summary=summary, figures={**outcome.figures, **figures})
        found, worst = self._problems(late, evidence, f" {_LATE}")
        if found:
            problems = [*outcome.problems, *(replace(problem, run=None) for problem in found)]
            failure = outcome.failure or f"{worst}, once it had been listening for a while"
            return replace(outcome, status="fail", problems=problems, failure=failure)
        if lacking and outcome.status == "pass":
            return replace(outcome, status="unmeasured", summary=f"no call was played {_LATE}")
        return outcome

    def blocking(self, trial: Trial, evidence: Evidence) -> list[Response]:
        """What is wrong in it, but for an accepted call's own kind of miss."""
        accepted, responses = self._accepted(trial.clip, evidence), self.responses(trial, evidence.suite)
        return [
            each for each in responses if str(each) and (each.result == "false" or each.name not in accepted)
        ]

    def _at_once(self, evidence: Evidence) -> Outcome:
        suite, trials = evidence.suite, evidence.unwaived
        if not trials:
            return evidence.nothing_to_judge()
        responses = [each for trial in trials for each in self.responses(trial, suite)]
        watched = [trial for trial in trials if self.made(trial, suite)]
        others = sum(not self.due(suite.fixtures[trial.fixture]) for trial in watched)
        summary, figures = self._tally(responses, others)
        if times_s := [each.after_s for each in responses if each.result in ("in time", "late")]:
            figures |= {"median_s": round(median(times_s), 3), "slowest_s": max(times_s)}
            summary += f"; response {median(times_s):+.2f} s, slowest {max(times_s):+.2f} s"
        problems, worst = self._problems(watched, evidence)
        if problems:
            hint = "" if figures["in_time"] else self.hint(watched)
            return Outcome("fail", summary + hint, problems, figures, failure=worst)
        if len(watched) < len(trials):
            return Outcome("unmeasured", self.why_unwatched([t for t in trials if not self.made(t, suite)]))
        return Outcome("pass", summary, figures=figures)

    def _problems(
        self, trials: Sequence[Trial], evidence: Evidence, more: str = ""
    ) -> tuple[list[Problem], str]:
        """Grouped by what went wrong, so that a clip with a miss and a false event shows both.

        With the worst of them in plain words.
        """

        def first(result: str, trial: Trial) -> str | None:
            return next((str(each) for each in self.blocking(trial, evidence) if each.result == result), None)

        problems = [
            p for result in _FAILURES for p in evidence.problems(trials, partial(first, result), more)
        ]
        wrong = [each for trial in trials for each in self.blocking(trial, evidence)]
        said = (_FAILURES[result].format(e.name) for result in _FAILURES for e in wrong if e.result == result)
        return problems, next(said, "")

    def _tally(self, responses: Sequence[Response], others: int = 0) -> tuple[str, dict[str, float]]:
        counts = Counter(each.result for each in responses)
        due = counts.total() - counts["false"]
        raised = (
            f"{counts['in time']} of {due} raised within {self.deadline_s:g} s" if due else "none was due"
        )
        raised += "".join(f", {counts[each]} {each}" for each in ("missed", "late") if counts[each])
        none = f"none false in {count(others, 'other trial')}" if others else "none false"
        false = f"{counts['false']} false" if counts["false"] else none
        figures: dict[str, float] = {"due": due, "in_time": counts["in time"]}
        return f"{raised}; {false}", figures | {each: counts[each] for each in ("missed", "late", "false")}


def decision_gates(gates: Iterable[Gate]) -> list[DecisionGate]:
    return [gate for gate in gates if isinstance(gate, DecisionGate)]
