"""A soak's watch on what the device says of itself: its events, its frame times and its heap."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from rig.gates.event import CANNOT_REPORT, EventGate
from rig.gates.frame_time import FrameTimeGate
from rig.gates.gate import Evidence, Gate, Outcome
from rig.gates.heap import HeapGate
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.records import System
from rig.reports.soak import DeviceResult, EventCounts, moment
from rig.scoring.statistics import poisson_rate
from rig.trial import Trial

_WINDOW_TRIALS = 20  # are timed together. Over all of a soak, a late slowing would be lost among the rest
_KEPT_POINTS = 2_000  # of the heap
G = TypeVar("G", bound=Gate)
_GRAVITY = ("pass", "warn", "unmeasured", "fail")


@dataclass
class DeviceWatch:
    """Its memory does not grow with time."""

    suite: GatedSuite
    options: PlanOptions
    background: frozenset[str] = frozenset()  # recordings of no slice, in which every gate listens
    _responses: dict[str, Counter[str]] = field(default_factory=dict)  # by gate
    _outcomes: dict[str, Outcome] = field(default_factory=dict)  # the worst so far, by gate
    _window: list[Trial] = field(default_factory=list)
    _heap: list[Trial] = field(default_factory=list)
    _taken: int = 0
    _heap_every: int = 1
    _quiet_s: dict[str, float] = field(
        default_factory=lambda: defaultdict(float)
    )  # in which no event was due, by gate

    def _gates(self, kind: type[G]) -> list[G]:
        return [gate for gate in self.suite.gates_for(self.options) if isinstance(gate, kind)]

    def take(self, trial: Trial) -> str | None:
        """Takes a trial that gave a capture, and says what was wrong with its events."""
        self._window.append(trial)
        if len(self._window) == 2 * _WINDOW_TRIALS:  # so that the last window is never a short one
            self._time(self._window[:_WINDOW_TRIALS])
            del self._window[:_WINDOW_TRIALS]
        if self._taken % self._heap_every == 0:
            self._heap.append(
                Trial(*trial.key, "pass", began_s=trial.began_s, free_heap_bytes=trial.free_heap_bytes)
            )
        if len(self._heap) == _KEPT_POINTS:
            self._heap, self._heap_every = self._heap[::2], 2 * self._heap_every
        self._taken += 1
        return next(filter(None, [self._listen(gate, trial) for gate in self._gates(EventGate)]), None)

    def _listen(self, gate: EventGate, trial: Trial) -> str | None:
        fixture, counts = self.suite.fixtures[trial.fixture], self._responses.setdefault(gate.name, Counter())
        if not (fixture.id in self.background or gate.selects(fixture)):
            return None
        counts["unwatched"] += not gate.made(trial, self.suite)
        results = [each.result for each in gate.responses(trial, self.suite)]
        counts.update(results)
        if not gate.due(fixture):
            self._quiet_s[gate.name] += fixture.duration_s
            counts["false in background"] += len(results)
        return gate.wrong(trial, self.suite)

    def _time(self, trials: list[Trial]) -> None:
        stretch = [replace(t, fixture=f"the stretch from {moment(trials[0].began_s)}") for t in trials]
        for gate in self._gates(FrameTimeGate):
            both = [self._outcomes.get(gate.name), gate.judge(Evidence(self.suite, stretch, None))]
            self._outcomes[gate.name] = max(
                filter(None, both), key=lambda o: (_GRAVITY.index(o.status), o.figures.get("share", 0))
            )

    def results(self, system: System) -> Iterator[DeviceResult]:
        if self._window:
            self._time(self._window)
        for gate in self._gates(EventGate):
            yield self._of_events(gate)
        no_trial = Outcome("unmeasured", "no trial was made")
        outcomes: list[tuple[Gate, Outcome]] = [
            (timer, self._outcomes.get(timer.name, no_trial)) for timer in self._gates(FrameTimeGate)
        ]
        # The virtual device gives a constant, which could never fall.
        points = [] if system.firmware and system.firmware.board == "virtual" else self._heap
        outcomes += [(heap, heap.judge(Evidence(self.suite, points, None))) for heap in self._gates(HeapGate)]
        for each, outcome in outcomes:
            if outcome.status != "unmeasured" or not self.suite.is_optional(each):
                yield _result(each, outcome)
        for each in self.suite.config.gates:
            why_not = each.why_not_applied(self.options)
            if why_not and isinstance(each, EventGate | FrameTimeGate | HeapGate):
                yield DeviceResult(name=each.name, kind=each.kind, status="skipped", summary=why_not)

    def _of_events(self, gate: EventGate) -> DeviceResult:
        counts, hours = self._responses.get(gate.name, Counter()), self._quiet_s[gate.name] / 3600
        if counts["unwatched"]:
            return _result(gate, Outcome("unmeasured", CANNOT_REPORT))
        found = EventCounts(
            due=counts["in time"] + counts["late"] + counts["missed"],
            missed=counts["missed"],
            late=counts["late"],
            false=counts["false"],
            false_per_hour=poisson_rate(counts["false in background"], hours) if hours else None,
        )
        wrong = found.missed or found.late or found.false
        return _result(gate, Outcome("fail" if wrong else "pass", str(found))).replaced(events=found)


def _result(gate: Gate, outcome: Outcome) -> DeviceResult:
    status = "warn" if gate.severity == "warn" and outcome.status != "pass" else outcome.status
    return DeviceResult(name=gate.name, kind=gate.kind, status=status, summary=outcome.summary)
