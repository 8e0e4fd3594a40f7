"""The product's own decision, be it an alert or an event: in time where it is due, and nowhere else."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from statistics import median
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from rig.gates.gate import Evidence, Figures, Gate, Outcome
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.text import count
from rig.trial import Trial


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


def _worst(responses: Sequence[Response]) -> str:
    """In plain words. At least one of them is wrong."""
    sentences = {
        "missed": "The device did not raise its {} when it should have",
        "late": "The device raised its {} too late",
        "false": "The device raised an {} that nobody called for",
    }
    return next(
        words.format(each.name)
        for result, words in sentences.items()
        for each in responses
        if each.result == result
    )


class DecisionGate(Gate):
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

    def judge(self, evidence: Evidence) -> Outcome:
        suite, trials = evidence.suite, evidence.unwaived
        if not trials:
            return evidence.nothing_to_judge()
        responses = [each for trial in trials for each in self.responses(trial, suite)]
        watched = [trial for trial in trials if self.made(trial, suite)]
        others = sum(not self.due(suite.fixtures[trial.fixture]) for trial in watched)
        summary, figures = self._summary(responses, others)
        # Grouped by what went wrong, so that a clip with a miss and a false event shows both.
        problems = [
            problem
            for result in ("missed", "late", "false")
            for problem in evidence.problems(watched, partial(self._first, result, suite))
        ]
        if problems:
            hint = "" if figures["in_time"] else self.hint(watched)
            return Outcome("fail", summary + hint, problems, figures, failure=_worst(responses))
        if len(watched) < len(trials):
            return Outcome("unmeasured", self.why_unwatched([t for t in trials if not self.made(t, suite)]))
        return Outcome("pass", summary, figures=figures)

    def _first(self, result: str, suite: Suite, trial: Trial) -> str | None:
        return next((str(each) for each in self.responses(trial, suite) if each.result == result), None)

    def _summary(self, responses: Sequence[Response], others: int) -> tuple[str, Figures]:
        counts = Counter(each.result for each in responses)
        due = counts.total() - counts["false"]
        parts = [
            f"{counts['in time']} of {due} raised within {self.deadline_s:g} s" if due else "none was due"
        ]
        parts[0] += "".join(f", {counts[each]} {each}" for each in ("missed", "late") if counts[each])
        none = f"none false in {count(others, 'other trial')}" if others else "none false"
        parts.append(f"{counts['false']} false" if counts["false"] else none)
        figures: dict[str, float] = {"due": due, "in_time": counts["in time"]}
        figures |= {each: counts[each] for each in ("missed", "late", "false")}
        if times_s := [each.after_s for each in responses if each.result in ("in time", "late")]:
            figures |= {"median_s": round(median(times_s), 3), "slowest_s": max(times_s)}
            parts.append(f"response {median(times_s):+.2f} s, slowest {max(times_s):+.2f} s")
        return "; ".join(parts), figures
