"""The air between the bench's loudspeaker and the device's microphone."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import date

import numpy as np

from firmware_bridge.board import Board
from firmware_bridge.link import Link
from firmware_bridge.protocol import Flags
from rig.audio.samples import RATE_HZ, Samples, gain
from rig.bench.bench import Bench
from rig.bench.calibration import playback_level
from rig.bench.devices import capture_stream
from rig.bench.soundcard import Microphone, Speaker
from rig.capture import Capture, Stimulus
from rig.errors import RigError
from rig.signal.alignment import find_lag
from rig.signal.examination import measure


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
        self, stimulus: Stimulus, on_start: Callable[[], None] = lambda: None
    ) -> tuple[Capture, int | None]:
        """What the device heard, and how many samples into that the stimulus starts, if it is there.

        `on_start` is called once the device is listening.
        """
        if self._reference:
            self._reference.take()
        try:
            capture = capture_stream(
                self._board, lambda link: self._play_and_listen(link, stimulus, on_start)
            )
        finally:
            self._speaker.hush()
        if capture.samples is None:
            return capture, None
        if self._speaker.underran:
            problem = "the sound card ran out of audio (an underrun)"
            return Capture("invalid", problem=problem, log=capture.log), None
        sent = stimulus.samples
        spoken_at = time.monotonic() - self._speaker.silent_for_s() - stimulus.tail_samples / RATE_HZ
        skipped = len(stimulus.before)  # the stimulus cannot have come any sooner
        lag = find_lag(sent, capture.samples[skipped:])
        lag = None if lag is None else lag + skipped
        level_db = None
        if self._reference:
            nearby = self._reference.take()
            nearby = nearby[-(len(capture.samples) - skipped + RATE_HZ) :] if skipped else nearby
            if find_lag(sent, nearby) is not None:
                level_db = measure(sent, nearby)["level_db"]
            elif lag is None and find_lag(sent, sent) is not None:
                problem = (
                    "the reference microphone did not hear the loudspeaker either: check its power and volume"
                )
                return Capture("invalid", problem=problem, log=capture.log), None
        return replace(capture, reference_level_db=level_db, spoken_at=spoken_at), lag

    def _play_and_listen(self, link: Link, stimulus: Stimulus, on_start: Callable[[], None]) -> Samples:
        playing, further_s = False, stimulus.further_samples(self._lag_s) / RATE_HZ

        def enough(_samples: int) -> bool:
            nonlocal playing
            if not playing:  # first called once the device is listening
                on_start()
                before, noise = stimulus.before, stimulus.noise
                self._speaker.play(
                    np.concatenate([before, stimulus.speech]) * self._gain,
                    None if noise is None else np.pad(noise, (len(before), 0)) * self._gain,
                )
                playing = True
            return self._speaker.silent_for_s() >= self._lag_s + further_s

        return link.listen(enough)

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
