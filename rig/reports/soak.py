"""The result of a soak."""

from collections.abc import Iterator
from typing import Literal

from rig.gates.frame_time import NOT_A_CHIP
from rig.gates.registry import traits_of
from rig.gates.verdict import Verdict
from rig.judging.report import AcceptedCall
from rig.judging.windows import SignalDamage, SoakGate
from rig.records import System
from rig.schema import Record
from rig.scoring.statistics import Estimate
from rig.text import count

SHOWN_EVENTS = 10


class Soak(Record):
    format: Literal[1] = 1
    verdict: Verdict
    system: System
    hours: float  # of all the audio that went into the device. The times of incidents count the same
    background_hours: float
    false_alarms: int
    false_alarms_per_hour: Estimate | None
    calls: int
    call_recordings: int = 0
    call_speakers: int = 0
    missed_calls: int
    accepted_calls: tuple[AcceptedCall, ...] = ()
    missed_share: Estimate | None
    device_faults: dict[str, int]
    reboots: int
    invalid_trials: int
    repeated_attempts: int = 0
    too_many_repeats: str | None = None
    alerts_watched: bool
    free_heap_bytes: tuple[int, int] | None  # first and last
    free_heap_bytes_per_hour: float | None  # as the heap gate reckons it
    signal_checks: int = 0
    signal_against: str | None = None  # None with no device
    signal_damage: tuple[SignalDamage, ...] = ()
    gates: tuple[SoakGate, ...] = ()
    events: tuple[str, ...]  # the first things that went wrong, with their times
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
            basis = f"{count(self.call_recordings, 'recording')} by {count(self.call_speakers, 'speaker')}"
            yield f"Missed calls: {self.missed_calls} of {self.calls} ({interval}), on {basis}"
        if self.accepted_calls:
            yield f"Held to their own rate, since {AcceptedCall.listed(self.accepted_calls)}"
        if self.signal_against:
            found = ", ".join(each.fault for each in self.signal_damage) or "no damage"
            checks = count(self.signal_checks, "check")
            yield f"Signal: {found} (every trial, and {checks} against {self.signal_against})"
        faults = "".join(f", {kind} {times}" for kind, times in self.device_faults.items())
        yield f"Reboots: {self.reboots}{faults}"
        if self.repeated_attempts:
            yield f"Attempts that had to be made again: {self.repeated_attempts:,}"
        if self.free_heap_bytes:
            (first, last), slope = self.free_heap_bytes, self.free_heap_bytes_per_hour
            leak = f". It runs out in {last / -slope:,.0f} h" if slope and not self.system.virtual else ""
            yield f"Free heap: {first:,} to {last:,} bytes{leak}"
        else:
            yield "Free heap: not reported"
        for gate in self.gates:  # the lines above speak for the other kinds
            if traits_of(gate.kind).reads in ("decisions", "time"):
                yield f'Gate "{gate.name}", {gate.status}: {gate.summary}'
        if self.system.firmware and self.system.firmware.board == "native":
            yield NOT_A_CHIP

    def reasons(self) -> list[str]:
        invalid = f"{self.invalid_trials} trials were invalid." if self.invalid_trials else None
        gaps = filter(None, (invalid, self.too_many_repeats, self.stopped))
        gates = (f"{g.name}: {g.summary}" for g in self.gates if g.status in ("fail", "unmeasured"))
        return [*gates, *map(str, self.signal_damage), *self.events[:SHOWN_EVENTS], *gaps]
