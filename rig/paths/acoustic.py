"""The acoustic path: out of a loudspeaker, into the device's microphone, and back over the link."""

from dataclasses import replace

from firmware_bridge.board import Board
from rig.audio.samples import RATE_HZ
from rig.bench.bench import Bench
from rig.bench.room import Room
from rig.capture import Capture, Stimulus
from rig.paths.events import with_events
from rig.records import System

LEAD_SAMPLES = RATE_HZ // 10  # kept before the stimulus, once it is found


class AcousticPath:
    def __init__(self, board: Board, bench: Bench) -> None:
        self._room, self._settings = Room(board, bench), bench.settings

    def describe(self, system: System) -> System:
        level, settings = self._room.level, self._settings
        return system.replaced(
            calibration=level.description,
            speech_db_spl=None if level.gain_db is None else settings.speaker.speech_db_spl,
            playback_rate_hz=level.rate_hz,
            reference_microphone=bool(settings.reference_microphone),
        )

    def capture(self, stimulus: Stimulus) -> Capture:
        capture, lag = self._room.play(stimulus)
        if capture.samples is None:
            return capture
        start = len(stimulus.before) if lag is None else max(lag - LEAD_SAMPLES, 0)
        length, lag_s = len(capture.samples), self._settings.lag_s
        end = max(length - stimulus.further_samples(lag_s), 0)
        # Where the audio was lost, the time at which the loudspeaker stopped still places the events.
        began = end - round(lag_s * RATE_HZ) - len(stimulus.speech) if lag is None else lag
        return with_events(replace(capture, samples=capture.samples[start:end]), stimulus, began, length)

    def close(self) -> None:
        self._room.close()
