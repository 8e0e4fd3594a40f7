"""The loopback and inject paths: PCM over the wire protocol into the DSP, and back."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from firmware_bridge.board import Board
from firmware_bridge.faults import CHANNEL_FAULTS, Fault
from firmware_bridge.link import DeviceFault, Link
from firmware_bridge.stage import DeviceCrash, DeviceHang
from rig.audio.microphones import SPACING_M
from rig.audio.samples import RATE_HZ, Samples
from rig.bench.devices import capture_stream
from rig.capture import Capture, Stimulus
from rig.errors import RigError
from rig.options import FaultPlace
from rig.paths.channel_faults import at_microphones, why_not, with_fault
from rig.paths.channels import render
from rig.paths.events import with_events


class InjectionPath:
    """A DSP has no flush, so `lag_s` of silence follows each stimulus to push its end out.

    `faults` are for a device program. They act on what it is given, or on what it gives back.
    """

    def __init__(
        self,
        board: Board,
        lag_s: float,
        faults: Sequence[Fault] = (),
        fault_at: FaultPlace = "output",
        spacing_m: float = SPACING_M,
    ) -> None:
        self._board, self._lag_s, self._spacing_m = board, lag_s, spacing_m
        self._roles, self._fault_at = board.hello.injected_channels, fault_at
        self._faults = [fault for fault in faults if fault.name not in CHANNEL_FAULTS]
        self._channel_faults = [fault for fault in faults if fault.name in CHANNEL_FAULTS]
        for fault in self._channel_faults:
            if why := why_not(fault, self._roles):
                raise RigError(f'The fault "{fault.name}" cannot be put in: the device {why}.')
        self._streams = Counter[int]()  # by boot id

    def capture(self, stimulus: Stimulus) -> Capture:
        before, sent = stimulus.before, stimulus.speech
        usual = len(before) + len(sent) + round(self._lag_s * RATE_HZ)
        further = stimulus.further_samples(self._lag_s)
        whole = render(stimulus, self._roles, self._spacing_m)
        whole = np.pad(whole, ((0, usual + further - len(whole)), (0, 0)))
        for fault in self._channel_faults:
            whole = with_fault(whole, self._roles, fault)
        spoken, spoken_at = len(before) + len(sent) - stimulus.tail_samples, None

        def note_time(taken: int) -> None:
            nonlocal spoken_at
            if spoken_at is None and taken >= spoken:
                spoken_at = time.monotonic()

        def stream(link: Link) -> Samples:
            boot = self._board.hello.boot_id
            damaged = partial(self._damaged, earlier_streams=self._streams[boot])
            self._streams[boot] += 1
            if self._fault_at == "input":
                return link.inject(at_microphones(whole, self._roles, damaged), on_progress=note_time)
            return damaged(link.inject(whole, on_progress=note_time))

        capture = capture_stream(self._board, stream)
        if capture.samples is None:
            return capture
        # The wait for events is cut off again, so that an event gate leaves the captures as they were.
        samples = capture.samples[len(before) : max(len(capture.samples) - further, usual)]
        # Silence that came straight back is dropped, so a transparent device returns the stimulus exactly.
        samples = samples[: len(sent) + len(np.trim_zeros(samples[len(sent) :], "b"))]
        capture = replace(capture, samples=samples, spoken_at=spoken_at)
        return with_events(capture, stimulus, len(before), len(whole))

    def _damaged(self, samples: Samples, earlier_streams: int) -> Samples:
        for stage in [fault.stage(earlier_streams) for fault in self._faults]:
            try:
                samples = np.concatenate([stage.push(samples), stage.finish()])
            except DeviceCrash:
                raise DeviceFault("crash", "the device crashed") from None
            except DeviceHang:
                raise DeviceFault("hang", "the device hung") from None
        return samples
