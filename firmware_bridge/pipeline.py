"""A team's own DSP program as a stage: raw 16 kHz mono s16le in on stdin, the same out on stdout.

A line `rig-event LABEL`, or `rig-event LABEL SAMPLE`, on its stderr raises an event.
"""

import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from firmware_bridge.child import Child
from firmware_bridge.complaints import PIPELINE_FAILED, PIPELINE_HUNG
from firmware_bridge.console import DeviceError
from firmware_bridge.exits import describe_exit
from firmware_bridge.protocol import RATE_HZ
from firmware_bridge.stage import DeviceCrash, Samples

PATIENCE_S = 10.0  # beyond the length of the audio
_FLOOD_RATIO, _FLOOD_MARGIN_S = 4, 10
_WRITES_AHEAD = 32
_MISSING_FILE = re.compile("No such file|No module named")  # an interpreter that cannot find its script
_EVENT = re.compile(r"rig-event[ \t]+(\S.*?)(?:[ \t]+(\d{1,18})(?:\.\d*)?)?")
_LONGEST_LINE_BYTES, _MOST_EVENTS = 1_024, 50_000


class PipelineNotFound(DeviceError):
    """The command did not start, which says nothing about the DSP in it."""


class Pipeline:
    """One process per stream, since many programs write their last output only at the end of their input."""

    def __init__(
        self,
        command: str,
        log: Callable[[str], None],
        raise_event: Callable[[str, int], None] = lambda _label, _position: None,
        cwd: Path | None = None,
    ) -> None:
        self._log, self._raise_event = log, raise_event
        self._pending = self._line = b""
        self._samples_in = self._bytes_out = 0
        self._events: list[tuple[int | None, str]] = []  # None where nothing says when it came
        self._child = Child(command, cwd, on_errors=self._find_events)

    def _find_events(self, errors: bytes, bytes_out: int) -> None:
        """One that names no sample comes where the output has got to. `errors` are empty at their end."""
        *lines, rest = (self._line + (errors or b"\n")).split(b"\n")
        self._line = rest[:_LONGEST_LINE_BYTES]
        for line in lines if len(self._events) <= _MOST_EVENTS else ():
            if found := _EVENT.fullmatch(line[:_LONGEST_LINE_BYTES].decode(errors="replace").strip()):
                self._events.append((int(found[2]) if found[2] else bytes_out // 2 or None, found[1]))

    def push(self, samples: Samples) -> Samples:
        self._child.write(samples.astype("<i2").tobytes())
        self._samples_in += len(samples)
        # Or a slow program would do most of a long stream in `finish`, where the device answers nobody.
        deadline = time.monotonic() + len(samples) / RATE_HZ
        while self._child.writes_waiting > _WRITES_AHEAD and time.monotonic() < deadline:
            if (data := self._child.read(0.002)) is None:
                break
            self._accept(data)
        while data := self._child.read(0):
            self._accept(data)
        return self._whole_samples()

    def finish(self) -> Samples:
        self._child.end_input()
        allowed_s = PATIENCE_S + self._samples_in / RATE_HZ
        deadline = time.monotonic() + allowed_s
        while (data := self._child.read(0.1)) is not None:
            self._accept(data)
            if time.monotonic() > deadline:
                raise self._crash(
                    f"{PIPELINE_HUNG} it had not finished {allowed_s:.0f} s after the end of its input"
                )
        status = self._child.wait(PATIENCE_S)
        errors = self._child.take_errors().decode(errors="replace").strip()
        if self._child.never_started(status) or (
            status and not self._bytes_out and _MISSING_FILE.search(errors)
        ):
            how = "" if errors else f": it {describe_exit(status)}"
            raise PipelineNotFound(f'The pipeline "{self._child.command}" did not start{how}', errors)
        if errors:
            self._log(errors)
        if status != 0:
            raise self._crash(f"{PIPELINE_FAILED} it {describe_exit(status)}")
        if len(self._events) > _MOST_EVENTS:
            raise self._crash(f"{PIPELINE_FAILED} it raised over {_MOST_EVENTS:,} events in one stream")
        end = self._samples_in
        for position, label in sorted((end if at is None else min(at, end), e) for at, e in self._events):
            self._raise_event(label, position)
        return self._whole_samples()

    def close(self) -> None:
        self._child.close()
        self._log_errors()

    def _log_errors(self) -> None:
        if errors := self._child.take_errors():
            self._log(errors.decode(errors="replace"))

    def _accept(self, data: bytes) -> None:
        self._pending += data
        self._bytes_out += len(data)
        if self._bytes_out > 2 * (_FLOOD_RATIO * self._samples_in + _FLOOD_MARGIN_S * RATE_HZ):
            how_much = f"over {_FLOOD_RATIO} times as much audio as it was given"
            raise self._crash(f"{PIPELINE_FAILED} it flooded its output: {how_much}")

    def _whole_samples(self) -> Samples:
        length = len(self._pending) // 2
        samples, self._pending = np.frombuffer(self._pending, "<i2", length), self._pending[2 * length :]
        return samples

    def _crash(self, words: str) -> DeviceCrash:
        self._log_errors()
        return DeviceCrash(words)
