"""The air between the bench's loudspeaker and the device's microphone."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import date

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
from rig.signal.alignment import find_lag


def until_played(speaker: Speaker, start: Callable[[], None], after_s: float = 0) -> Callable[[int], bool]:
    """The `enough` of a link's `listen`, which first calls it once the device is listening.

    That call runs `start`, to set the loudspeaker playing. It turns true `after_s` after the sound ends.
    """
    started = False

    def enough(_received: int) -> bool:
        nonlocal started
        if not started:
            start()
            started = True
        return speaker.silent_for_s() >= after_s

    return enough


def find_start(stimulus: Stimulus, heard: Samples) -> int | None:
    """How many samples into what the device heard the stimulus's `speech` starts, if it is there."""
    skipped = len(stimulus.before)  # it cannot have come any sooner
    lag = find_lag(stimulus.samples, heard[skipped:])
    return None if lag is None else lag + skipped


class Room:
    def __init__(self, board: Board, bench: Bench) -> None:
        if not board.hello.flags & Flags.MICROPHONE:
            raise RigError(
                "The device has no microphone", "Give a virtual one a sound input with `rig device --mic`."
            )
        self._board, self._lag_s = board, bench.settings.lag_s
        self._reference = None
        with ExitStack() as stack:
            self._speaker = Speaker(bench.settings.speaker)
            stack.callback(self._speaker.close)
            if name := bench.settings.reference_microphone:
                self._reference = Microphone(name)
                stack.callback(self._reference.close)
            self.level = playback_level(bench, self._speaker.card, date.today())
            self._open = stack.pop_all()
        self._gain = gain(self.level.gain_db or 0)

    def play(
        self, stimulus: Stimulus, on_start: Callable[[], object] = lambda: None
    ) -> tuple[Capture, Samples | None]:
        """All that the device heard, and the reference microphone's recording if the stimulus is in it.

        `on_start` is called once the device is listening.
        """
        if self._reference:
            self._reference.take()
        try:
            capture = capture_stream(self._board, lambda link: link.listen(self._playing(stimulus, on_start)))
        finally:
            self._speaker.hush()
        if capture.samples is None:
            return capture, None
        if self._speaker.underran:
            problem = "the sound card ran out of audio (an underrun)"
            return Capture("invalid", problem=problem, log=capture.log), None
        spoken_at = time.monotonic() - self._speaker.silent_for_s() - stimulus.tail_samples / RATE_HZ
        if self._reference:
            sent, skipped, nearby = stimulus.samples, len(stimulus.before), self._reference.take()
            nearby = nearby[-(len(capture.samples) - skipped + RATE_HZ) :] if skipped else nearby
            if find_lag(sent, nearby) is not None:
                return replace(capture, spoken_at=spoken_at), nearby
            if find_start(stimulus, capture.samples) is None and find_lag(sent, sent) is not None:
                problem = (
                    "the reference microphone did not hear the loudspeaker either: check its power and volume"
                )
                return Capture("invalid", problem=problem, log=capture.log), None
        return replace(capture, spoken_at=spoken_at), None

    def _playing(self, stimulus: Stimulus, on_start: Callable[[], object]) -> Callable[[int], bool]:
        def start() -> None:
            on_start()
            before, noise = stimulus.before, stimulus.noise
            self._speaker.play(
                np.concatenate([before, stimulus.speech]) * self._gain,
                None if noise is None else np.pad(noise, (len(before), 0)) * self._gain,
            )

        # All of lag_s, however soon the end arrives: firmware can crash or raise an event in that silence.
        after_s = self._lag_s + stimulus.further_samples(self._lag_s) / RATE_HZ
        return until_played(self._speaker, start, after_s)

    @property
    def can_overhear(self) -> bool:
        return bool(self._reference or self._board.hello.channels)

    def overhear(self, seconds: float) -> Capture:
        """The room, with no echo canceller in the way: by the reference microphone, or a raw stream."""
        if self._reference:
            self._reference.take()
            time.sleep(seconds)
            return Capture("captured", self._reference.take())
        first, wanted = self._board.hello.channels.index("M"), seconds * RATE_HZ
        return capture_stream(
            self._board, lambda link: link.listen_raw([first], lambda got: got >= wanted)[:, 0]
        )

    def close(self) -> None:
        self._open.close()
