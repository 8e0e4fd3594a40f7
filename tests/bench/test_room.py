"""When the loudspeaker starts, how long the device listens, and what waits. Time is counted in samples."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from firmware_bridge.protocol import Flags
from rig.audio.samples import RATE_HZ, to_samples
from rig.audio.wordless import talk
from rig.bench import doctor, room
from rig.bench.bench import Bench, BenchSettings
from rig.bench.calibration import PlaybackLevel
from rig.capture import Capture, EventWatch, Stimulus
from rig.paths.acoustic import LEAD_SAMPLES, AcousticPath

BUFFER, FRAME, TAIL = RATE_HZ // 8, RATE_HZ // 100, round(0.3 * RATE_HZ)
CALL = Stimulus(np.pad(talk(2), TAIL) + np.random.default_rng(0).normal(0, 3e-4, 2 * (RATE_HZ + TAIL)))


class Air:
    """The loudspeaker, the device's link and the reference microphone, with one clock."""

    card, underran = SimpleNamespace(rate_hz=48_000), False

    def __init__(self):
        self.now, self.listening, self.sound, self.volume, self.events = 0, False, np.zeros(0), 1, []

    def play(self, speech, _noise):
        assert self.listening, "the loudspeaker started before the device listened"
        self.sound = np.pad(speech * self.volume, (self.now + BUFFER, 0))

    def silent_for_s(self):
        return (self.now - len(self.sound)) / RATE_HZ

    def listen(self, enough):
        self.listening = True
        while not enough(self.now):
            self.now += FRAME
        return self.take()

    def take(self):
        return to_samples(np.pad(self.sound, (0, self.now))[: self.now])

    def hush(self):
        self.listening = False

    close = hush


@pytest.fixture
def air(monkeypatch):
    air = Air()
    monkeypatch.setattr(room, "Speaker", lambda _: air)
    monkeypatch.setattr(room, "Microphone", lambda _: air)
    monkeypatch.setattr(room, "playback_level", lambda *_: PlaybackLevel(None, "", calibrated=False))
    monkeypatch.setattr(
        room, "capture_stream", lambda _, stream: Capture("captured", stream(air), reported=air.events)
    )
    return air


def open_path(folder, **settings):
    board = SimpleNamespace(hello=SimpleNamespace(flags=Flags.MICROPHONE))
    return AcousticPath(board, Bench(BenchSettings(**settings), folder))


@pytest.mark.parametrize("lag_s", [0.2, 1])
def test_the_device_is_heard_for_all_of_lag_s_however_soon_the_end_arrives(air, tmp_path, lag_s):
    heard = open_path(tmp_path, lag_s=lag_s).capture(CALL).finished().samples
    assert np.array_equal(heard[LEAD_SAMPLES:][: len(CALL.speech)], CALL.samples)
    assert 0 <= len(heard) - LEAD_SAMPLES - len(CALL.speech) - lag_s * RATE_HZ <= FRAME


def test_alignment_events_and_the_reference_level_wait_for_the_finishing(air, tmp_path):
    air.volume = 0.5
    air.events.append(SimpleNamespace(label="help", position=BUFFER + len(CALL.speech) - TAIL + RATE_HZ))
    call = replace(CALL, tail_samples=TAIL, watch=EventWatch(("help",), 2))
    played = open_path(tmp_path, reference_microphone="near").capture(call)
    assert (len(played.samples), played.events, played.reference_level_db) == (air.now, None, None)
    finished = played.finished()
    assert [(event.label, event.after_s) for event in finished.events.raised] == [("help", 1)]
    assert finished.events.listened_s == pytest.approx(2, abs=0.011)
    assert finished.reference_level_db == pytest.approx(-6, abs=0.1)
    assert finished.finished() is finished


def test_a_dead_loudspeaker_is_known_before_the_next_trial_plays(air, tmp_path):
    air.volume = 0
    played = open_path(tmp_path, reference_microphone="near").capture(CALL)
    assert played.status == "invalid"
    assert "did not hear the loudspeaker either" in played.problem


def slipping(samples):
    return np.insert(samples, 20_000, np.zeros(400, samples.dtype))


def test_a_slip_that_the_reference_microphone_heard_too_is_the_benchs(air, tmp_path, monkeypatch):
    path, take = open_path(tmp_path, reference_microphone="near"), air.take
    monkeypatch.setattr(air, "listen", lambda enough: slipping(Air.listen(air, enough)))
    assert path.capture(CALL).status == "captured"
    monkeypatch.undo()
    monkeypatch.setattr(room, "capture_stream", lambda _, stream: Capture("captured", stream(air)))
    air.now, air.take = 0, lambda: slipping(take()) if air.now > 20_000 else None
    assert "as the reference microphone heard too" in path.capture(CALL).problem


def test_with_no_reference_microphone_one_slip_is_played_again_and_the_next_stands(air, tmp_path):
    path, statuses = open_path(tmp_path), []
    for slips in (False, True, False, True):
        air.now, air.listen = (
            0,
            lambda enough, slips=slips: (slipping if slips else np.copy)(Air.listen(air, enough)),
        )
        statuses.append(path.capture(CALL).status)
    assert statuses == ["captured", "invalid", "captured", "captured"]


def test_a_silent_reference_microphone_fails_the_doctor(air, tmp_path):
    opened = open_path(tmp_path, reference_microphone="near")._room
    assert {c.name: c.status for c in doctor._speaker(opened, CALL)}["reference microphone"] == "pass"
    air.now, opened._reference_microphone = 0, SimpleNamespace(take=lambda: np.zeros(60_000, np.int16))
    checks = list(doctor._speaker(opened, CALL))
    assert ([c.name for c in checks if c.status == "fail"], doctor.exit_code(checks)) == (
        ["reference microphone"],
        2,
    )


@pytest.mark.parametrize(("channels", "microphone"), [("", None), ("M", None), ("", "near")])
def test_the_room_is_overheard_by_a_raw_channel_or_the_reference_microphone(
    air, tmp_path, channels, microphone
):
    board = SimpleNamespace(hello=SimpleNamespace(flags=Flags.MICROPHONE, channels=channels))
    opened = room.Room(board, Bench(BenchSettings(reference_microphone=microphone), tmp_path))
    assert opened.can_overhear == bool(channels or microphone)


@pytest.mark.parametrize(("underruns", "status"), [(2, "pass"), (3, "fail")])
def test_the_self_test_gets_the_attempts_that_a_trial_gets(air, tmp_path, monkeypatch, underruns, status):
    each_time = iter([True] * underruns + [False])
    monkeypatch.setattr(Air, "underran", property(lambda _: next(each_time)))
    assert next(doctor._speaker(open_path(tmp_path)._room, CALL)).status == status
