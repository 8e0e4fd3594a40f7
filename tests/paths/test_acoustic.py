"""Real sounddevice, through a private sound server, into the virtual device's microphone."""

import json
import subprocess
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.running import append, command, device

from rig.bench import calibration, cards, soundcard
from rig.bench.bench import SpeakerSettings, load_bench
from rig.suite.fixtures import load_fixtures

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sound")]

ROOM_DB = -6  # one of the sound server's two channels plays, and its microphone takes their mean


def rig(*arguments, code):
    """PortAudio lists its devices once in a process."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def bench(port, speaker="room_speaker", more=""):
    Path("bench.yaml").write_text(f"port: {port}\nspeaker: {{device: {speaker}}}\n{more}")


def acoustic(code):
    out = rig("run", "--path", "acoustic", "--only", "susan", "--runs", 1, "--out", "out", code=code)
    return out, json.loads(Path("out/report.json").read_text())["trials"][0]


def test_a_clip_is_heard_aligned_and_at_the_calibrated_level(plain_suite, sound):
    with device("--mic", "room_microphone") as port:
        bench(port)
        assert "a gain of -6.0 dB" in rig("calibrate", "--reading", "66,0 dBA", "--distance", 2, code=0)
        out, trial = acoustic(0)
        words = ("--id", "room", "--text", "", "--speaker", "-", "--consent", "c")
        rig("fixtures", "record", "--seconds", 0.5, *words, code=0)
    assert "60 dB(A) SPL at 2 m" in out
    rate_hz = json.loads(Path("calibration-default.json").read_text())["rate_hz"]
    assert json.loads(Path("out/report.json").read_text())["system"]["playback_rate_hz"] == rate_hz
    assert f"The sound card played at {rate_hz:,} Hz." in out
    assert trial["measures"]["level_db"] == pytest.approx(ROOM_DB - 6, abs=0.2)
    assert trial["measures"]["cut_start_ms"] == trial["measures"]["cut_end_ms"] == 0
    assert load_fixtures(plain_suite)["room"].duration_s == 0.5


def test_a_reference_microphone_tells_a_dead_speaker_from_deaf_firmware(plain_suite, sound):
    with device("--mic", "room_microphone", "--fault", "mute") as port:
        bench(port)
        out, _ = acoustic(1)
        assert "it could be either" in out
        assert "Loudspeaker level: uncalibrated" in out
        bench(port, more="reference_microphone: room_microphone")
        out = rig("doctor", code=1)
        assert "The firmware is deaf" in out
        assert "silent: every sample is zero" in out


def test_the_doctor_measures_the_true_sample_rate_and_blames_a_dead_speaker_on_the_bench(plain_suite, sound):
    with device("--mic", "room_microphone", "--fault", "sample_rate:100") as port:
        bench(port, "dead_speaker", "reference_microphone: room_microphone")
        out = rig("doctor", code=2)
    assert "fail        sample rate" in out
    assert "did not hear the loudspeaker either" in out


def test_a_card_that_is_not_there_is_answered_with_those_that_are(plain_suite, sound):
    bench("unused", "no such card")
    assert '"room_speaker"' in rig("calibrate", code=2)


class Card:
    channels, samplerate, latency = 2, 48_000, 0.1


class Underflow:
    output_underflow = True


def test_noise_has_its_own_channel_and_an_underrun_is_noticed(monkeypatch):
    monkeypatch.setattr(soundcard, "_open", lambda *_: (Card(), "card"))
    speaker, out = (
        soundcard.Speaker(SpeakerSettings(channel=2, noise_channel=1)),
        np.ones((3_000, 2), np.float32),
    )
    speaker._fill(out, len(out), None, Underflow())
    assert not speaker.underran  # nothing was playing
    assert not out.any()
    speaker.play(np.full(1_000, 0.5), np.full(1_000, 0.1))
    speaker._fill(out, len(out), None, Underflow())
    assert speaker.underran
    assert out[1_500] == pytest.approx([0.1, 0.5], abs=0.01)


@pytest.mark.parametrize(("stall_s", "underran"), [(0.07, False), (0.099, True)])
def test_a_callback_that_comes_a_whole_buffer_late_is_an_underrun_with_no_flag(
    monkeypatch, stall_s, underran
):
    """A minute of callbacks, from a card whose clock is 1,000 ppm slow."""
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(soundcard, "_open", lambda *_: (Card(), "card"))
    monkeypatch.setattr(soundcard, "time", SimpleNamespace(monotonic=lambda: now.s))
    speaker, out = soundcard.Speaker(SpeakerSettings()), np.ones((1_200, 2), np.float32)
    speaker.play(np.zeros(61 * 16_000))
    for number in range(2_400):
        now.s = max(now.s, number * 0.025 * 1.001 + stall_s * (number == 2_300))
        speaker._fill(out, len(out), None, SimpleNamespace(output_underflow=False))
    assert speaker.underran == underran


def test_a_silent_reference_microphone_leaves_no_verdict_on_the_firmware(plain_suite, sound):
    with device("--mic", "room_microphone") as port:
        bench(port, more="reference_microphone: dead_microphone")
        assert "The reference microphone never heard the loudspeaker" in acoustic(2)[0]


def test_a_calibration_that_expired_or_is_of_another_card_is_uncalibrated(tmp_path):
    bench, today = load_bench(tmp_path), date(2027, 1, 1)
    stored = calibration.Calibration(
        db_spl=70, weighting="C", distance_m=1, device="card", channel=1, measured=today, expires=today
    )
    calibration.calibration_path(bench).write_text(stored.model_dump_json())
    assert calibration.playback_level(bench, cards.Card("card"), today) == calibration.PlaybackLevel(
        -10, "60 dB(C) SPL at 1 m, calibrated on 2027-01-01", calibrated=True
    )
    expired = calibration.playback_level(bench, cards.Card("card"), today + timedelta(1))
    assert (expired.gain_db, expired.calibrated, expired.description.split()[0]) == (
        -10,
        False,
        "uncalibrated",
    )
    assert calibration.playback_level(bench, cards.Card("other"), today).gain_db is None


def test_the_products_own_playback_is_started_by_a_command_and_has_to_be_heard(plain_suite, sound):
    append("gates.yaml", "conditions: [{name: radio, slices: family, playback: music, playback_dbfs: -45}]\n")
    overheard = "reference_microphone: room_microphone\n"

    def trial(more, code):
        bench(port, more=more)
        return rig("run", "--path", "acoustic", "--only", "susan", "--runs", 1, "--out", "out", code=code)

    with device("--mic", "room_microphone") as port:
        assert "bench.yaml has no playback.command" in trial("", 2)
        commands = "command: 'paplay -d room {audio}', stop: 'echo {sound} > stopped'"
        trial(f"{overheard}playback: {{{commands}}}", 0)
    plain, measures = (each["measures"] for each in json.loads(Path("out/report.json").read_text())["trials"])
    assert plain["level_db"] == pytest.approx(ROOM_DB, abs=0.2)
    assert measures["echo_dbfs"] == pytest.approx(-45, abs=4)
    assert measures["talk_db"] == pytest.approx(plain["level_db"], abs=1)
    assert Path("stopped").read_text() == "music\n"
