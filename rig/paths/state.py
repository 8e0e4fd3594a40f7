"""Putting a path in a stated state before each trial, so that no trial depends on the one before."""

from dataclasses import dataclass, replace
from typing import Literal

from firmware_bridge.board import Board
from firmware_bridge.protocol import Flags
from firmware_bridge.stage import NO_SAMPLES
from rig.audio.samples import RATE_HZ
from rig.bench.devices import capture_stream
from rig.capture import Capture, EventWatch, Stimulus
from rig.errors import RigError, revealing
from rig.paths.memory import NoCapture, lead_in, measure_memory
from rig.paths.path import AudioPath
from rig.privacy.text import shown
from rig.records import Start, System

Method = Literal["restart", "reset", "none"]


@dataclass(frozen=True)
class Device:
    board: Board
    injection: AudioPath  # memory is measured over this, where no room can blur it
    lag_s: float

    def start_afresh(self, method: Method) -> None:
        if method != "none":
            self.board.start_afresh(method)

    def can_restart(self) -> bool:
        """A device program may be only a relay to a board, which boots no sooner for it. Raises NoCapture."""
        before = self.board.hello.boot_id
        self.board.start_afresh("restart")
        if (capture := capture_stream(self.board, lambda _: NO_SAMPLES)).fault:
            raise NoCapture(capture)
        return self.board.hello.boot_id != before

    def memory(self, method: Method) -> Start:
        """With the lead-in for whatever `method` leaves. Raises NoCapture."""
        if method == "restart":
            return Start(method=method)
        seconds, settles = measure_memory(self.injection, lambda: self.start_afresh(method))
        return Start(method=method, lead_in_s=seconds, settles=settles)


@dataclass
class OpenPath:
    system: System
    bare: AudioPath
    watched: AudioPath  # the same, and it waits for the product's alert if a gate asks for that
    device: Device | None = None
    watch: EventWatch | None = None
    private: bool = False  # restricted words go into the device, so its own stay in the log
    no_playback: RigError | None = None  # why the device cannot be made to play, if it cannot
    played_s: float = 0  # of audio that has gone into the device, but for the measuring of its memory

    @property
    def watches_alerts(self) -> bool:
        return self.watched is not self.bare

    def require_playback(self) -> None:
        if self.no_playback:
            raise self.no_playback

    def offered(self) -> Method:
        """The surest way to start this device afresh. Raises NoCapture."""
        assert self.device
        if self.system.path == "loopback" and self.device.can_restart():
            return "restart"
        return "reset" if self.device.board.hello.flags & Flags.RESET else "none"

    def capture(self, stimulus: Stimulus, *, from_start: bool = True, watched: bool = True) -> Capture:
        return self.play(stimulus, from_start=from_start, watched=watched).finished()

    def play(self, stimulus: Stimulus, *, from_start: bool = True, watched: bool = True) -> Capture:
        """Returns as soon as the hardware is free. The caller has to call `finished` on the capture."""
        if from_start and self.device and (start := self.system.start):
            self.device.start_afresh(start.method)
            # In a stream of its own, so that the trial still shows what goes wrong as a stream begins.
            if start.lead_in_s and (lead := self._play(self.bare, lead_in(start.lead_in_s))).samples is None:
                return lead
        if not watched:
            return self._play(self.bare, stimulus)
        reports = self.device and self.device.board.hello.flags & Flags.REPORTS
        return self._play(self.watched, replace(stimulus, watch=self.watch if reports else None))

    def _play(self, path: AudioPath, stimulus: Stimulus) -> Capture:
        began_s, lag_s = self.played_s, self.device.lag_s if self.device else 0
        length = len(stimulus.before) + len(stimulus.speech) + stimulus.further_samples(lag_s)
        self.played_s += length / RATE_HZ + lag_s
        with revealing(when=not self.private):
            capture = path.capture(stimulus)
        return replace(capture, began_s=round(began_s, 2), problem=self.problem_of(capture))

    def problem_of(self, capture: Capture) -> str | None:
        """As a record may hold it."""
        return None if capture.problem is None else shown(capture.problem, allowed=not self.private)
