"""The air between the bench's loudspeaker and the device's microphone."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from firmware_bridge.board import Board
from firmware_bridge.protocol import Flags
from rig.audio.samples import RATE_HZ, Samples, gain
from rig.bench.bench import Bench
from rig.bench.calibration import playback_level
from rig.bench.devices import capture_stream
from rig.bench.soundcard import Microphone, Speaker
from rig.capture import Capture, Stimulus
from rig.errors import RigError
from rig.records import AttemptStatus
from rig.signal.alignment import align, find_lag, slips
from rig.signal.frames import to_reals


def find_start(stimulus: Stimulus, heard: Samples) -> int | None:
    """How many samples into what the device heard the stimulus's `speech` starts, if it is there."""
    skipped = len(stimulus.before)  # it cannot have come any sooner
    lag = find_lag(stimulus.samples, heard[skipped:])
    return None if lag is None else lag + skipped


class Heard(NamedTuple):
    capture: Capture  # all that the device heard
    nearby: Samples | None = None  # the reference microphone's recording, if the stimulus is in it

    @property
    def status(self) -> AttemptStatus:
        return self.capture.status


class Room:
    def __init__(self, board: Board, bench: Bench) -> None:
        if not board.hello.flags & Flags.MICROPHONE:
            raise RigError(
                "The device has no microphone", "Give a virtual one a sound input with `rig device --mic`."
            )
        self._board, self._lag_s = board, bench.settings.lag_s
        self._reference_microphone = None
        with ExitStack() as stack:
            self._speaker = stack.enter_context(closing(Speaker(bench.settings.speaker)))
            if name := bench.settings.reference_microphone:
                self._reference_microphone = stack.enter_context(closing(Microphone(name)))
            self.card = self._speaker.card
            self.level = playback_level(bench, self.card, date.today())
            self._open = stack.pop_all()
        self._gain = gain(self.level.gain_db or 0)

    def play(self, stimulus: Stimulus, on_start: Callable[[], object] = lambda: None) -> Heard:
        """`on_start` is called once the device is listening."""
        if self._reference_microphone:
            self._reference_microphone.take()
        try:
            capture = capture_stream(self._board, lambda link: link.listen(self._playing(stimulus, on_start)))
        finally:
            self._speaker.hush()
        if capture.samples is None:
            return Heard(capture)
        if self._speaker.underran:
            problem = "the sound card ran out of audio (an underrun)"
            return Heard(Capture("invalid", problem=problem, log=capture.log))
        spoken_at = time.monotonic() - self._speaker.silent_for_s() - stimulus.tail_samples / RATE_HZ
        if self._reference_microphone:
            sent, skipped, nearby = stimulus.samples, len(stimulus.before), self._reference_microphone.take()
            nearby = nearby[-(len(capture.samples) - skipped + RATE_HZ) :] if skipped else nearby
            if (there := align(to_reals(sent), to_reals(nearby))).found:
                if there.jumps and slips(sent, capture.samples[skipped:]):
                    problem = "the loudspeaker's audio slipped, as the reference microphone heard too"
                    return Heard(Capture("invalid", problem=problem, log=capture.log))
                return Heard(replace(capture, spoken_at=spoken_at), nearby)
            if find_start(stimulus, capture.samples) is None and find_lag(sent, sent) is not None:
                problem = (
                    "the reference microphone did not hear the loudspeaker either: check its power and volume"
                )
                return Heard(Capture("invalid", problem=problem, log=capture.log))
        return Heard(replace(capture, spoken_at=spoken_at))

    def play_to_channels(self, stimulus: Stimulus, channels: Sequence[int]) -> Capture:
        """What those input channels heard before the DSP, in a column for each."""
        return capture_stream(self._board, lambda link: link.listen_raw(channels, self._playing(stimulus)))

    def _playing(
        self, stimulus: Stimulus, on_start: Callable[[], object] = lambda: None
    ) -> Callable[[int], bool]:
        """The `enough` of a link's `listen`. Its first call, once the device listens, starts the sound."""
        before, noise, started = stimulus.before, stimulus.noise, False
        # All of lag_s, however soon the end arrives: firmware can crash or raise an event in that silence.
        after_s = self._lag_s + stimulus.further_samples(self._lag_s) / RATE_HZ

        def enough(_received: int) -> bool:
            nonlocal started
            if not started:
                on_start()
                self._speaker.play(
                    np.concatenate([before, stimulus.speech]) * self._gain,
                    None if noise is None else np.pad(noise, (len(before), 0)) * self._gain,
                )
                started = True
            return self._speaker.silent_for_s() >= after_s

        return enough

    @property
    def has_reference(self) -> bool:
        return bool(self._reference_microphone)

    @property
    def can_overhear(self) -> bool:
        return bool(self._reference_microphone or self._board.hello.channels)

    def overhear(self, seconds: float) -> Capture:
        """The room, with no echo canceller in the way: by the reference microphone, or a raw stream."""
        if self._reference_microphone:
            self._reference_microphone.take()
            time.sleep(seconds)
            return Capture("captured", self._reference_microphone.take())
        first, wanted = self._board.hello.channels.index("M"), seconds * RATE_HZ
        return capture_stream(
            self._board, lambda link: link.listen_raw([first], lambda got: got >= wanted)[:, 0]
        )

    def close(self) -> None:
        self._open.close()
