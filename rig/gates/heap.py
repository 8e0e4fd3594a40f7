"""Free heap does not keep falling across a soak."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rig.gates.gate import Evidence, OnPaths, Outcome, Traits
from rig.options import DEVICE_PATHS

_FEWEST_TRIALS = 16
_NONE_LEFT = 1  # as a device says it, since 0 is unknown


class HeapGate(OnPaths):
    TRAITS = Traits(
        reads="time",
        during="soaks",
        failure="The device is losing free memory",
        paths=DEVICE_PATHS,
        standing_why="A device that stays on for months runs out of memory, and then hears nobody.",
        where_it_can={},
    )
    kind: Literal["heap"]
    max_loss_bytes_per_hour: Annotated[int, Field(ge=0)] = 1024

    def judge(self, evidence: Evidence) -> Outcome:
        """The first quarter is for warming up. From then on a leak keeps falling, and a buffer falls once."""
        if not evidence.followed_on:
            return Outcome("skipped", "only `rig soak` applies it")
        points = [(t.began_s / 3600, t.free_heap_bytes) for t in evidence.trials if t.free_heap_bytes]
        if not points:
            return Outcome("unmeasured", "the device reports no free heap")
        if min(free for _, free in points) <= _NONE_LEFT:  # it can fall no further
            return Outcome("fail", "the heap ran out")
        if len(points) < _FEWEST_TRIALS:
            return Outcome("unmeasured", f"it needs a soak of at least {_FEWEST_TRIALS} trials")
        _, *quarters = np.array_split(np.array(points), 4)
        middles = (np.median(quarter, axis=0) for quarter in quarters)
        loss = max(min((a[1] - b[1]) / (b[0] - a[0]) for a, b in pairwise(middles)), 0)
        beyond_scatter = np.quantile(quarters[0][:, 1], 0.25) > np.quantile(quarters[-1][:, 1], 0.75)
        summary = f"free heap falls by {loss:,.0f} bytes an hour; limit {self.max_loss_bytes_per_hour:,}"
        figures = {"loss_bytes_per_hour": round(float(loss))}
        if loss <= self.max_loss_bytes_per_hour:
            return Outcome("pass", summary, figures=figures)
        if beyond_scatter:
            return Outcome("fail", summary, figures=figures)
        return Outcome("warn", f"{summary}, but that is within its scatter: soak for longer", figures=figures)
