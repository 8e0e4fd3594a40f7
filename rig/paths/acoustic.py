"""The acoustic path: out of a loudspeaker, into the device's microphone, and back over the link."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from firmware_bridge.board import Board
from rig.audio.samples import RATE_HZ, Samples
from rig.bench.bench import Bench
from rig.bench.playback import loudest_dbfs, player_of
from rig.bench.room import Room, find_start
from rig.capture import Capture, Playback, Stimulus
from rig.errors import RigError
from rig.paths.events import with_events
from rig.records import System
from rig.signal.alignment import slips
from rig.signal.examination import measure

LEAD_SAMPLES = RATE_HZ // 10  # kept before the stimulus, once it is found
_PLAYING_S, _QUIET_S = 1.5, 0.6  # for which the room is overheard, before and after the playback is stopped
_AUDIBLE_DB = 6  # between those two
_DYING_AWAY_S = 3  # for playback to stop
_SPARE_S = 5  # of sound beyond the trial, for that
_SLIPPED = "audio was lost or repeated, and with no reference microphone the sound card may have done that"


class AcousticPath:
    def __init__(self, board: Board, bench: Bench) -> None:
        self._room, self._settings, self._folder = Room(board, bench), bench.settings, bench.folder
        self._has_slipped = False

    def describe(self, system: System) -> System:
        level, settings = self._room.level, self._settings
        return system.replaced(
            calibration=level.description,
            speech_db_spl=None if level.gain_db is None else settings.speaker.speech_db_spl,
            playback_rate_hz=self._room.card.rate_hz,
            reference_microphone=bool(settings.reference_microphone),
        )

    def why_no_playback(self) -> RigError | None:
        if not self._settings.playback:
            return RigError(
                "A condition has playback, and bench.yaml has no playback.command to start the product's own",
                "Add one, or keep the condition off this path with `paths: [direct, loopback, inject]`.",
            )
        if not self._room.can_overhear:
            return RigError(
                "Behind an echo canceller, the rig cannot tell whether the product really plays",
                "Have the firmware declare its input channels, or name a reference_microphone in bench.yaml.",
            )
        return None

    def _play_over(self, playback: Playback, stimulus: Stimulus) -> Capture:
        """A product that stayed silent would pass with ease, so it has to be heard playing."""
        assert self._settings.playback, "why_no_playback() was asked first"
        lag_s, of_trial = self._settings.lag_s, playback.sound[len(stimulus.before) :]
        more = np.resize(of_trial, round((lag_s + _SPARE_S) * RATE_HZ) + stimulus.further_samples(lag_s))
        sound = np.concatenate([playback.sound, more])
        playing: Capture | None = None
        try:
            with player_of(self._settings.playback, self._folder, playback.name, sound) as start_playing:
                # The playback raises the level at the reference microphone, so that is not measured.
                capture, _ = self._room.play(stimulus, start_playing)
                playing = capture if capture.samples is None else self._room.overhear(_PLAYING_S)
        except RigError:
            # A device that has crashed takes its playback commands down too, which must not hide the crash.
            if not (playing and playing.fault):
                raise
        if playing.samples is None:
            return playing
        deadline = time.monotonic() + _DYING_AWAY_S
        while time.monotonic() < deadline:
            if (quiet := self._room.overhear(_QUIET_S)).samples is None:
                return quiet
            if loudest_dbfs(playing.samples) - loudest_dbfs(quiet.samples) >= _AUDIBLE_DB:
                return capture
        problem = (
            "the product was not heard to play to the end of the trial, and then to stop: "
            "check playback in bench.yaml"
        )
        return Capture("invalid", problem=problem, log=capture.log)

    def capture(self, stimulus: Stimulus) -> Capture:
        if playback := stimulus.playback:
            capture, nearby = self._play_over(playback, stimulus), None
        else:
            capture, nearby = self._room.play(stimulus)
        if capture.samples is None:
            return capture
        # Only the first is given the benefit of the doubt: trying each again would hide a fault that is rare.
        if nearby is None and not (playback or self._has_slipped):
            self._has_slipped = slips(stimulus.samples, capture.samples[len(stimulus.before) :])
            if self._has_slipped:
                return Capture("invalid", problem=_SLIPPED, log=capture.log)
        return replace(capture, finishing=partial(self._finish, stimulus, nearby))

    def _finish(self, stimulus: Stimulus, nearby: Samples | None, capture: Capture) -> Capture:
        """Cuts the capture to the stimulus, places its events, and measures the reference microphone."""
        assert capture.samples is not None
        lag = find_start(stimulus, capture.samples)
        level_db = None if nearby is None else measure(stimulus.samples, nearby)["level_db"]
        start = len(stimulus.before) if lag is None else max(lag - LEAD_SAMPLES, 0)
        length, lag_s = len(capture.samples), self._settings.lag_s
        end = max(length - stimulus.further_samples(lag_s), 0)
        # Where the audio was lost, the time at which the loudspeaker stopped still places the events.
        began = end - round(lag_s * RATE_HZ) - len(stimulus.speech) if lag is None else lag
        capture = replace(capture, samples=capture.samples[start:end], reference_level_db=level_db)
        return with_events(capture, stimulus, began, length)

    def close(self) -> None:
        self._room.close()
