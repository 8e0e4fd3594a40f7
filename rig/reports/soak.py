"""The result of a soak."""

from collections.abc import Iterator
from typing import Literal

from rig.gates.frame_time import NOT_A_CHIP
from rig.gates.gate import GateStatus
from rig.gates.verdict import Verdict
from rig.records import System
from rig.schema import Record
from rig.scoring.statistics import Estimate
from rig.text import count, was

SHOWN_EVENTS = 10


def moment(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.1f} min"


class SignalDamage(Record):
    """It began between the two times, which count all the audio that went into the device."""

    fault: str
    detail: str
    after_s: float
    by_s: float
    capture: str | None

    def __str__(self) -> str:
        after, by = moment(self.after_s), moment(self.by_s)
        when = f"at {by}" if after == by else f"between {after} and {by}"
        return f"signal damage began {when} ({self.fault}): {self.detail}" + f" ({self.capture})" * bool(
            self.capture
        )


class EventCounts(Record):
    due: int
    missed: int
    late: int
    false: int
    false_per_hour: Estimate | None  # of background

    def __str__(self) -> str:
        rate = self.false_per_hour
        hourly = (
            f", or {rate.value:.2f} an hour of background (95%: {rate.low:.2f} to {rate.high:.2f})"
            if rate
            else ""
        )
        due = f"of {self.due} due, {self.missed} missed and {self.late} late"
        return f"{count(self.false, 'false event')}{hourly}; {due}"


class DeviceResult(Record):
    """One gate on what the device says of itself."""

    name: str
    kind: str
    status: GateStatus
    summary: str
    events: EventCounts | None = None


class Soak(Record):
    format: Literal[1] = 1
    verdict: Verdict
    system: System
    hours: float  # of audio played
    background_hours: float
    false_alarms: int
    false_alarms_per_hour: Estimate | None
    calls: int
    call_recordings: int = 0
    call_speakers: int = 0
    missed_calls: int
    missed_share: Estimate | None
    device_faults: dict[str, int]
    reboots: int
    invalid_trials: int
    repeated_attempts: int = 0
    too_many_repeats: str | None = None
    alerts_watched: bool
    free_heap_bytes: tuple[int, int] | None  # first and last
    free_heap_bytes_per_hour: float | None
    signal_checks: int = 0
    signal_against: str | None = None  # None with no device
    signal_damage: tuple[SignalDamage, ...] = ()
    gates: tuple[DeviceResult, ...] = ()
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
        if self.signal_against:
            found = ", ".join(each.fault for each in self.signal_damage) or "no damage"
            checks = count(self.signal_checks, "check")
            yield f"Signal: {found} (every trial, and {checks} against {self.signal_against})"
        faults = "".join(f", {kind} {times}" for kind, times in self.device_faults.items())
        yield f"Reboots: {self.reboots}{faults}"
        if self.repeated_attempts:
            yield f"Attempts that had to be made again: {self.repeated_attempts:,}"
        if self.free_heap_bytes and (slope := self.free_heap_bytes_per_hour) is not None:
            first, last = self.free_heap_bytes
            leak = (
                f". At that rate it runs out in {last / -slope:,.0f} h"
                if slope < 0 and not self.system.virtual
                else ""
            )
            yield f"Free heap: {first:,} to {last:,} bytes, {slope:+,.0f} an hour{leak}"
        else:
            yield "Free heap: not reported"
        yield from (f'Gate "{gate.name}", {gate.status}: {gate.summary}' for gate in self.gates)
        if self.system.firmware and self.system.firmware.board == "native":
            yield NOT_A_CHIP

    def failure(self) -> str:
        """The gravest thing that went wrong, in plain words."""
        missed = f"{self.missed_calls:,} of {self.calls:,} calls for help {was(self.missed_calls)} missed"
        sentences = (
            (self.device_faults, "The device crashed, hung or rebooted"),
            (self.missed_calls, missed),
            (self.false_alarms, "A call for help was heard where nobody called"),
            (self.signal_damage, "The audio became damaged"),
        )
        return next((f"{words} during the soak" for happened, words in sentences if happened), "")

    def reasons(self) -> list[str]:
        invalid = f"{self.invalid_trials} trials were invalid." if self.invalid_trials else None
        gaps = filter(None, (invalid, self.too_many_repeats, self.stopped))
        gates = (f"{g.name}: {g.summary}" for g in self.gates if g.status in ("fail", "unmeasured"))
        return [*gates, *map(str, self.signal_damage), *self.events[:SHOWN_EVENTS], *gaps]
