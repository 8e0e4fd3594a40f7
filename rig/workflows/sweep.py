"""Varying one condition to find where a fixture stops surviving."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rig import probing
from rig.audio.decode import Recording
from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.device import device_failures
from rig.gates.suite import GatedSuite
from rig.judging.trials import score_trials
from rig.recorded_run import Run
from rig.records import System
from rig.reports.sweep import Edge, Point, Sweep, plot
from rig.runs.job import Job
from rig.runs.plan import More, Plan
from rig.runs.stimulus import Stimuli
from rig.runs.under_test import built
from rig.schema import validated
from rig.scoring.edges import Edges
from rig.scoring.statistics import Estimate, proportion
from rig.store import directory
from rig.suite.config import PLAYBACK_DBFS, Condition
from rig.suite.editing import Added
from rig.suite.fixtures import Expectation
from rig.suite.suite import require_sources
from rig.trial import Trial
from rig.workflows.add import add_fixture
from rig.workflows.judge import count_use

Value = float | str
MAX_POINTS = 100


@dataclass(frozen=True)
class _Axis:
    key: str
    nominal: float | None
    values: tuple[Value, ...]
    resolution: float = 0  # to which an edge is narrowed


_AXES = {
    "level": _Axis("level_db", 0, (0, -8, -16, -24, -32, -40, -48), 1),
    "snr": _Axis("snr_db", 15, (23, 15, 11, 7, 3, -1, -5, -13), 1),
    "room": _Axis("rt60_s", 0.4, (0.2, 0.4, 0.8, 1.2, 1.6, 2.4), 0.1),
    "speed": _Axis("speed", 1, (0.5, 0.7, 0.85, 1, 1.2, 1.6, 2), 0.1),
    "history": _Axis("after_dbfs", -26, (-46, -36, -26, -20, -14), 1),
    "pause": _Axis("pause_s", 0, (0, 1, 2, 5, 10, 30, 60), 1),
    "playback": _Axis("playback_dbfs", PLAYBACK_DBFS, (-50, -40, -30, -20, -14, -8), 1),
    "telephone": _Axis("telephone", None, ("off", "on")),
}


class Tally(NamedTuple):
    """Of one fixture at one point."""

    results: list[bool]
    holds: bool


Tallies = Callable[[Value], Mapping[str, Tally]]  # by fixture


def _holds(tallies: Mapping[str, Tally]) -> bool:
    return bool(tallies) and all(each.holds for each in tallies.values())


def _values(texts: Sequence[str], axis: str) -> list[Value]:
    plain = (text.lower().replace("\N{MINUS SIGN}", "-") for text in texts)
    try:
        return [float(text.removesuffix("fs").removesuffix("db").removesuffix("s")) for text in plain]
    except ValueError:
        if axis in ("room", "telephone"):
            return list(texts)
        raise RigError(
            f'--values is "{",".join(texts)}". Write numbers with commas between, such as 0,-10,-20.'
        ) from None


@dataclass
class Sweeper:
    """`fixed` holds the parts of the condition that do not vary."""

    job: Job
    suite: GatedSuite
    axis: str
    fixed: Mapping[str, object]
    conditions: dict[Value, Condition] = field(default_factory=dict)
    trials: dict[Value, list[Trial]] = field(default_factory=dict)
    crashes: list[str] = field(default_factory=list)

    def _condition(self, value: Value) -> Condition:
        key = "impulse_response" if self.axis == "room" and isinstance(value, str) else _AXES[self.axis].key
        fields = {**self.fixed, key: value, "name": f"point-{len(self.conditions) + 1}"}
        if "snr_db" in fields:
            fields.setdefault("noise", "pink")
        if "after_dbfs" in fields:
            fields.setdefault("after", "television")
        if "playback_dbfs" in fields:
            fields.setdefault("playback", "prompt")
        condition = validated(Condition, **fields)
        require_sources(self.suite, condition)
        return condition

    def _with_conditions(self) -> GatedSuite:
        return self.suite.with_config(conditions=tuple(self.conditions.values()))

    def _plan_at(self, values: Sequence[Value]) -> Plan:
        for value in values:
            self.conditions[value] = self._condition(value)
        return probing.plan_under(self.suite, self.job.options, [self.conditions[v].name for v in values])

    def _take(self, trials: Sequence[Trial]) -> None:
        self.trials = {v: [t for t in trials if t.condition == c.name] for v, c in self.conditions.items()}

    def _narrow(self, nominal: float | None, run: Run) -> Iterator[More]:
        """The middle of each edge, until it is as narrow as the axis allows."""
        resolution = _AXES[self.axis].resolution
        while nominal is not None and all(map(run.finished, run.header.plan)):
            self._take(score_trials(run, self.suite))
            edges = (*self._edges(nominal, self._heard), *self._edges(nominal, self._raised))
            wide = [edge for edge in edges if abs(edge.holds_at - edge.lost_at) > 1.5 * resolution]
            steps = (round((edge.holds_at + edge.lost_at) / 2 / resolution) for edge in wide)
            middles = (round(step * resolution, 3) + 0.0 for step in steps)
            if not (wanted := [value for value in dict.fromkeys(middles) if value not in self.trials]):
                return
            yield More(self._plan_at(wanted).trials, conditions=[self.conditions[value] for value in wanted])

    def _measure(self, values: Sequence[Value], nominal: float | None, folder: Path) -> System:
        plan = replace(self._plan_at(values), grow=partial(self._narrow, nominal))
        run, trials = probing.try_out(self.job, self._with_conditions(), plan, folder / "trials")
        count_use(self.suite, run.header)
        self._take(trials)
        if not all(self.trials.values()):
            raise RigError(run.stopped or "A point of the sweep could not be measured.")
        self.crashes = device_failures(run)
        return run.header.system

    def _of(self, value: Value) -> dict[str, list[Trial]]:
        return {name: [t for t in self.trials[value] if t.fixture == name] for name in self.suite.fixtures}

    def _heard(self, value: Value) -> dict[str, Tally]:
        return {
            name: Tally(list(map(probing.survived, own)), probing.holds(own, self.suite))
            for name, own in self._of(value).items()
            if own
        }

    def _raised(self, value: Value) -> dict[str, Tally]:
        """Of the fixtures that a gate listened to. A trial in which the device crashed raised nothing."""
        found = {}
        for name, own in self._of(value).items():
            faults = probing.event_faults(own, self.suite, self.job.options)
            if results := [*(not each for each in faults), *(False for trial in own if trial.fault)]:
                found[name] = Tally(results, all(results))
        return found

    def _edges(self, nominal: float, tallies: Tallies) -> Iterator[Edge]:
        """Outwards, each way, from the surviving point nearest the nominal one."""
        values = sorted(value for value in self.trials if not isinstance(value, str))
        holds = {value: _holds(tallies(value)) for value in values}
        if kept := [value for value in values if holds[value]]:
            start = values.index(min(kept, key=lambda value: abs(value - nominal)))
            for sign, outwards in ((-1, values[start::-1]), (1, values[start:])):
                if crossing := next(((a, b) for a, b in pairwise(outwards) if not holds[b]), None):
                    half, by_fixture = self._halves({value: tallies(value) for value in outwards}, sign)
                    margin = round(sign * (crossing[0] - nominal), 3) + 0.0
                    yield Edge(
                        holds_at=crossing[0],
                        lost_at=crossing[1],
                        margin=margin,
                        half=half,
                        by_fixture=by_fixture,
                    )

    def _halves(
        self, tallies: Mapping[float, Mapping[str, Tally]], sign: int
    ) -> tuple[Estimate | None, dict[str, Estimate | None]]:
        """As a margin's edges are found. `sign` is the way in which the values grow harder."""

        def turned(found: Estimate | None) -> Estimate | None:
            if not found:
                return None
            value, *ends = (round(-sign * each, 3) for each in astuple(found))
            return Estimate(value, *sorted(ends))

        heard = defaultdict[str, dict[float, Sequence[float]]](dict)
        for value, own in tallies.items():
            for name, tally in own.items():
                heard[name][-sign * value] = tally.results
        levels = [-sign * value for value in tallies]
        edges = Edges(heard, min(levels), max(levels), _AXES[self.axis].resolution)
        worst_first = sorted(heard, key=lambda name: -edges.of(name).value)
        return turned(edges.threshold()), {name: turned(edges.threshold([name])) for name in worst_first}

    @property
    def beyond_a_fixture(self) -> str | None:
        """What its condition has that one mono recording cannot hold."""
        keys = {*self.fixed, _AXES[self.axis].key}
        if keys & {"playback", "playback_dbfs"}:
            return "the device's own playback"
        return "what was heard before it" if keys & {"after", "after_dbfs", "pause_s"} else None

    def sweep(self, listed: str, nominal: float | None, folder: Path) -> Sweep:
        typed = [value.strip() for value in re.split("[,;]", listed) if value.strip()]
        axis = _AXES[self.axis]
        values = list(dict.fromkeys(_values(typed, self.axis) or axis.values))
        if len(values) > MAX_POINTS:
            raise RigError(f"A sweep takes up to {MAX_POINTS} values.")
        nominal = None if isinstance(values[0], str) else axis.nominal if nominal is None else nominal
        system = self._measure(values, nominal, folder)
        tried: list[Value] = [*(self.trials if nominal is None else sorted(self.trials))]
        has_events = any(
            probing.event_faults(own, self.suite, self.job.options) for own in self.trials.values()
        )
        return Sweep(
            axis=self.axis,
            fixtures=tuple(self.suite.fixtures),
            synthetic=any(fixture.synthetic for fixture in self.suite.fixtures.values()),
            label=f"{system.firmware or 'no device'} over {system.path}",
            nominal=nominal,
            points=tuple(self._point(value, self._heard) for value in tried),
            edges=() if nominal is None else tuple(self._edges(nominal, self._heard)),
            event_points=tuple(self._point(value, self._raised) for value in tried if has_events),
            event_edges=tuple(self._edges(nominal, self._raised))
            if has_events and nominal is not None
            else (),
        )

    def _point(self, value: Value, tallies: Tallies) -> Point:
        own = tallies(value)
        results = [result for each in own.values() for result in each.results]
        return Point(
            value=Path(value).stem if isinstance(value, str) else value,
            survived=sum(results),
            trials=len(results),
            rate=proportion(sum(results), len(results)),
            holds=_holds(own),
            lost=tuple(name for name, each in own.items() if not each.holds),
            condition=self.conditions[value].model_dump(exclude={"name"}, exclude_defaults=True),
        )

    def save_failure(self, sweep: Sweep, new_id: str) -> Added:
        """The audio of a failed trial just past the edge. It inherits words, consent and restriction."""
        lost = [
            *(edge.lost_at for edge in sweep.edges),
            *(v for v in self.trials if not _holds(self._heard(v))),
        ]
        if not lost:
            raise RigError(f"No point failed, so there is nothing to save as {new_id}.")
        trial = next(trial for trial in self.trials[lost[0]] if not probing.survived(trial))
        parent, treatment = self.suite.fixtures[trial.fixture], self._point(lost[0], self._heard).condition
        samples = Stimuli(self._with_conditions(), self.job.options.seed).make(trial.key).samples
        fields = parent.model_dump(include=set(Expectation.model_fields))
        fields |= {"id": new_id, "derived_from": parent.id, "help_phrase_s": None}  # it has moved
        steps = tuple(f"{name}: {value}" for name, value in treatment.items())
        recording, expected = Recording(samples, parent.sha256, steps, ()), validated(Expectation, **fields)
        return add_fixture(self.suite.root, expected, recording, f"a sweep of {parent.id}")


def sweeper_for(job: Job, patterns: Sequence[str], axis: str, room: str | None, **held: object) -> Sweeper:
    """`room` is an RT60 or a file. `held` has the other keys of a condition, and None for those not given."""
    held["rt60_s" if re.fullmatch(r"[\d.]+", room or "") else "impulse_response"] = room
    fixed = {key: value for key, value in held.items() if value is not None}
    suite = probing.suite_of_fixtures(job.root, patterns)
    return Sweeper(built(job.with_options(purpose="sweep"), suite), suite, axis, fixed)


def sweep_into(
    sweeper: Sweeper, values: str, nominal: float | None, label: str | None, others: Sequence[Sweep]
) -> tuple[Sweep, Path]:
    with directory.holding(folder := sweeper.job.folder("sweep")):
        sweep = sweeper.sweep(values, nominal, folder)
        sweep = sweep.replaced(label=label or sweep.label)
        write_atomically(folder / "sweep.json", sweep.model_dump_json(indent=1).encode())
        write_atomically(folder / "sweep.png", plot([sweep, *others]))
    return sweep, folder
