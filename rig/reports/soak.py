"""The result of a soak."""

from collections.abc import Iterator
from typing import Literal

from rig.gates.verdict import Verdict
from rig.records import System
from rig.schema import Record
from rig.scoring.statistics import Estimate

SHOWN_EVENTS = 10


class Soak(Record):
    format: Literal[1] = 1
    verdict: Verdict
    system: System
    hours: float  # of audio played
    background_hours: float
    false_alarms: int
    false_alarms_per_hour: Estimate | None
    calls: int
    missed_calls: int
    missed_share: Estimate | None
    device_faults: dict[str, int]
    reboots: int
    invalid_trials: int
    alerts_watched: bool
    free_heap_bytes: tuple[int, int] | None  # first and last
    free_heap_bytes_per_hour: float | None
    events: tuple[str, ...]
    stopped: str | None

    def summary(self) -> Iterator[str]:
        judged = "the transcript and the product's own alert" if self.alerts_watched else "the transcript"
        device = self.system.firmware or "no device"
        yield f"{self.hours:.2f} h of audio over {self.system.path}, on {device}, judged by {judged}"
        if rate := self.false_alarms_per_hour:
            interval = f"95%: {rate.low:.2f} to {rate.high:.2f}"
            yield f"False alarms: {self.false_alarms}, or {rate.value:.2f} an hour ({interval})"
        if share := self.missed_share:
            interval = f"95%: {share.low:.1%} to {share.high:.1%}"
            yield f"Missed calls: {self.missed_calls} of {self.calls} ({interval})"
        faults = "".join(f", {kind} {times}" for kind, times in self.device_faults.items())
        yield f"Reboots: {self.reboots}{faults}"
        if self.free_heap_bytes and (slope := self.free_heap_bytes_per_hour) is not None:
            first, last = self.free_heap_bytes
            leak = f". At that rate it runs out in {last / -slope:,.0f} h" if slope < 0 else ""
            yield f"Free heap: {first:,} to {last:,} bytes, {slope:+,.0f} an hour{leak}"
        else:
            yield "Free heap: not reported"

    def reasons(self) -> list[str]:
        invalid = f"{self.invalid_trials} trials were invalid." if self.invalid_trials else None
        return [line for line in (*self.events[:SHOWN_EVENTS], invalid, self.stopped) if line]
