"""A fault planted at each stage, with Whisper itself, on a real "help" recording in real noise."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.needs import need_data
from support.running import device, edit, rig

from rig.asr.whisper import Whisper
from rig.audio.decode import read_recording
from rig.audio.noise import noise_at_snr
from rig.audio.samples import to_samples, to_wave, write_wav
from rig.files import cache_dir

pytestmark = pytest.mark.slow
RECORDING, TEXT, PHRASE = "so-028970221", "Perhaps you can help me", "help me"


@pytest.fixture
def noisy(tmp_path, monkeypatch):
    """Adds the recording to a new suite, at an SNR."""
    data = need_data()
    monkeypatch.setenv("RIG_CACHE", str(cache_dir()))  # the sound server's HOME would move it
    rig("init", tmp_path, "--empty", code=0)
    monkeypatch.chdir(tmp_path)
    Path("gates.yaml").write_text("downstream: {rules: intents.yaml}\n")
    Path("intents.yaml").write_text("intents: [{intent: help, any: help}]\n")
    speech, noise = (
        to_wave(read_recording(data / name).samples)
        for name in (f"speech/{RECORDING}.flac", "noise/dishes.flac")
    )

    def add(snr_db):
        mix = speech + noise_at_snr(speech, noise, snr_db, len(speech), np.random.default_rng(0))
        write_wav(Path("night.wav"), to_samples(0.5 * mix / np.abs(mix).max()))
        words = ["--text", TEXT, "--help-phrase", PHRASE, "--intent", "help"]
        rig(
            "fixtures", "add", "night.wav", "--id", "r118", *words, "--speaker", "s", "--consent", "c", code=0
        )

    return add


def locate(*arguments, code=1):
    done = rig("locate", "r118", "--runs", 1, "--out", "where", *arguments, code=code, recogniser=Whisper)
    return json.loads(Path("where/locate.json").read_text()), done.out


def test_when_nothing_loses_it_the_untried_stages_are_named(noisy):
    noisy(20)
    found, out = locate("--port", "no-board", code=2)
    assert [stage["result"] for stage in found["stages"]] == ["kept"] * 3 + ["not tried"] * 2
    assert "Not tried: inject, acoustic" in out
    assert "through a room twice" in out


def test_the_downstream(noisy):
    noisy(20)
    edit("intents.yaml", "any: help", "any: assistance")
    assert locate("--port", "no-board")[0]["cause"] == "downstream"


def test_the_recording(noisy):
    noisy(-20)
    found, out = locate("--port", "no-board")
    assert found["cause"] == "recogniser or recording"
    assert "dB over its noise" in out


def test_the_firmwares_dsp(noisy):
    noisy(20)
    found, out = locate("--fault", "lost:250", "--port", "no-board")
    assert (found["stage"], found["cause"]) == ("loopback", "firmware")
    assert "against the recording itself" in out


def test_the_firmware_on_the_device(noisy):
    noisy(20)
    with device("--fault", "swapped_bytes") as port:
        found, _ = locate("--port", port)
    assert (found["stage"], found["cause"]) == ("inject", "firmware")


@pytest.mark.xdist_group("sound")
def test_the_microphone_and_room(noisy, sound):
    noisy(20)
    with device("--mic", "room_microphone") as port:
        Path("bench.yaml").write_text(f"port: {port}\nspeaker: {{device: dead_speaker}}\n")
        done = subprocess.run(
            [sys.executable, "-m", "rig", "locate", "r118", "--runs", "1"], capture_output=True, text=True
        )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (
        1,
        "First lost at acoustic: the microphone and room.",
    )
