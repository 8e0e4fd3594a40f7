"""The result of a sweep, and its plot."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from rig.errors import RigError, printable
from rig.reports.screen import say, status, table
from rig.schema import Record
from rig.scoring.statistics import Estimate
from rig.text import names

AXES = {
    "level": ("Level", "dB"),
    "snr": ("SNR", "dB"),
    "room": ("Room (RT60)", "s"),
    "speed": ("Speed", "times"),
    "history": ("Level of the sound before", "dBFS"),
    "pause": ("Pause before the clip", "s"),
    "playback": ("Level of the device's own playback", "dBFS"),
    "telephone": ("Telephone bandwidth", ""),
}


class Point(Record):
    value: float | str
    survived: int
    trials: int
    rate: Estimate
    holds: bool
    lost: tuple[str, ...] = ()  # the fixtures that do not hold
    condition: dict[str, object]  # as gates.yaml would list it


class Edge(Record):
    holds_at: float
    lost_at: float
    margin: float  # from the nominal value to `holds_at`; negative if it is lost at the nominal value
    half: Estimate | None = None  # where half of the trials survive, if that is within the sweep
    by_fixture: dict[str, Estimate | None] = Field(
        default_factory=dict
    )  # likewise, the first to be lost first

    def from_nominal(self) -> float:
        """The margin to `half`, or else to `holds_at`."""
        further = (self.half.value - self.holds_at if self.half else 0) * (
            1 if self.lost_at > self.holds_at else -1
        )
        return round(self.margin + further, 1 if abs(self.margin + further) >= 1 else 2) + 0.0


class Sweep(Record):
    format: Literal[1] = 1
    axis: str
    fixtures: tuple[str, ...]
    synthetic: bool
    label: str
    nominal: float | None
    points: tuple[Point, ...]
    edges: tuple[Edge, ...]
    event_points: tuple[Point, ...] = ()  # the same for the device's own event, where a gate asks for one
    event_edges: tuple[Edge, ...] = ()

    def conclusion(self) -> list[str]:
        of_event = self._conclusion("The device's event", self.event_points, self.event_edges)
        return self._conclusion("It", self.points, self.edges) + (of_event if self.event_points else [])

    def _conclusion(self, what: str, points: Sequence[Point], edges: Sequence[Edge]) -> list[str]:
        lost = [point for point in points if not point.holds]
        if not lost:
            return [f"{what} survives at every point, so the edge lies beyond this sweep."]
        if not edges:
            where = "every point" if len(lost) == len(points) else ", ".join(str(p.value) for p in lost)
            return [f"{what} is lost at {where}{self._which(lost)}."]
        return [line for edge in edges for line in self._of_edge(what, edge, lost)]

    def _which(self, points: Sequence[Point]) -> str:
        fixtures = list(dict.fromkeys(fixture for point in points for fixture in point.lost))
        return f" ({names(fixtures)})" if fixtures and len(self.fixtures) > 1 else ""

    def _of_edge(self, what: str, edge: Edge, lost: Sequence[Point]) -> Iterator[str]:
        def at(found: Estimate | None) -> str:
            return f"{found.value:.3g} {unit} ({found.low:.3g} to {found.high:.3g})" if found else "no edge"

        unit, first = AXES[self.axis][1], [point for point in lost if point.value == edge.lost_at]
        half = f". Half of the trials survive at {at(edge.half)}" if edge.half else ""
        yield (
            f"{what} survives at {edge.holds_at:g} {unit} and is lost at {edge.lost_at:g} {unit}"
            f"{self._which(first)}{half}: a margin of {edge.from_nominal():g} {unit.removesuffix('FS')} "
            f"from the nominal {self.nominal:g} {unit}."
        )
        if len(edge.by_fixture) > 1:
            own = [f"{name} {at(half)}" for name, half in edge.by_fixture.items()]
            yield f"By fixture, the worst first: {names(own)}."

    def curves(self) -> list["Sweep"]:
        """Its words, then its event, each as a sweep of its own."""
        if not self.event_points:
            return [self]
        event = self.replaced(points=self.event_points, edges=self.event_edges, label=f"{self.label}, event")
        return [self.replaced(label=f"{self.label}, words"), event]


def read_sweep(path: Path, axis: str) -> Sweep:
    file = path / "sweep.json" if path.is_dir() else path
    try:
        sweep = Sweep.model_validate_json(file.read_bytes())
    except ValidationError:
        raise RigError(f"{file} is not the result of a sweep. Give --compare a sweep's directory.") from None
    if sweep.axis != axis:
        raise RigError(f"{file} varies {sweep.axis}, and this sweep varies {axis}. They cannot share a plot.")
    return sweep


def show_sweep(sweep: Sweep, others: Sequence[Sweep]) -> None:
    def cells(point: Point) -> tuple[object, ...]:
        interval = f"{point.rate.low:.0%} to {point.rate.high:.0%}"
        return f"{point.survived}/{point.trials}", interval, status("kept" if point.holds else "lost")

    rows = (
        (f"{p[0].value:g}" if isinstance(p[0].value, float) else p[0].value, *chain(*map(cells, p)))
        for p in zip(*(curve.points for curve in sweep.curves()), strict=True)
    )
    of_event = ("event", "95% interval", "") if sweep.event_points else ()
    table((sweep.axis, "survived", "95% interval", "", *of_event), rows, range(3))
    for each in (sweep, *others):
        for line in each.conclusion():
            say(f"{each.label}: {line}" if others else line, "bold")
    for name, edges in (("edge", sweep.edges), ("event_edge", sweep.event_edges)):
        for point in sweep.points:
            if point.condition and point.value in [edge.holds_at for edge in edges]:
                say(
                    "The edge itself is flaky. Back off from it a little, and list it under conditions in "
                    f"gates.yaml: {json.dumps({'name': f'{sweep.axis}_{name}', **point.condition})}"
                )


def plot(sweeps: Sequence[Sweep]) -> bytes:
    """A PNG. The first sweep gives the title."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    first, (name, unit) = sweeps[0], AXES[sweeps[0].axis]
    sweeps = [curve for sweep in sweeps for curve in sweep.curves()]
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((8, 4.6), dpi=120, layout="constrained")
        axes, curves = figure.subplots(), []
        for index, sweep in enumerate(sweeps):
            values = [point.value for point in sweep.points]
            rate, low, high = (
                [100 * getattr(p.rate, part) for p in sweep.points] for part in ("value", "low", "high")
            )
            named, colour = isinstance(values[0], str), f"C{index}"
            curves += axes.plot(
                values,
                rate,
                marker="osD^"[index % 4],
                color=colour,
                linestyle="" if named else "-",
                markersize=8 - 2 * min(index, 2),
            )
            if named:
                axes.vlines(values, low, high, color=colour, alpha=0.3, linewidth=10 - 4 * min(index, 2))
            else:
                axes.fill_between(values, low, high, color=colour, alpha=0.13, linewidth=0)
            for edge in sweep.edges:
                axes.axvline(
                    edge.half.value if edge.half else edge.holds_at, color=colour, linestyle="--", linewidth=1
                )
                if edge.half:
                    axes.hlines(50, edge.half.low, edge.half.high, color=colour, linewidth=3)
        margins = [
            "".join(f", margin {edge.from_nominal():g} {unit.removesuffix('FS')}" for edge in sweep.edges)
            for sweep in sweeps
        ]
        labels = [printable(sweep.label) + margin for sweep, margin in zip(sweeps, margins, strict=True)]
        figure.legend(curves, labels, loc="outside lower left", frameon=False)
        fixtures = first.fixtures[0] if len(first.fixtures) == 1 else f"{len(first.fixtures)} fixtures"
        axes.set_title(
            f"Where {fixtures}{' (synthetic)' if first.synthetic else ''} stops being heard", loc="left"
        )
        axes.set(
            xlabel=f"{name}, {unit}" if unit and first.nominal is not None else name.split(" (")[0],
            ylim=(-3, 103),
        )
        axes.set_ylabel("Runs that survive, % (95% interval)")
        axes.margins(x=0.04 if first.nominal is not None else 0.3)
        axes.grid(alpha=0.25)
        figure.savefig(content := io.BytesIO(), format="png")
    return content.getvalue()
