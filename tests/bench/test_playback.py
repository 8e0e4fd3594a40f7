"""The commands that make the product play, and the proof that it did, in a room that is only levels."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rig.audio.samples import RATE_HZ, read_wav
from rig.bench.bench import Bench, BenchSettings, PlaybackSettings
from rig.bench.playback import player_of
from rig.capture import Capture, Playback, Stimulus
from rig.errors import RigError
from rig.paths import acoustic

SOUND = np.full(RATE_HZ, 0.25)


def test_a_sounds_name_stays_text_and_its_file_is_there_until_it_stops(tmp_path):
    name = "it's $(touch hit); a.wav"
    settings = PlaybackSettings(command="sleep 60", stop='printf %s "{sound}" > name; cp {audio} copy.wav')
    with player_of(settings, tmp_path, name, SOUND) as start:
        start()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["copy.wav", "name"]
    assert (tmp_path / "name").read_text() == name
    assert len(read_wav(tmp_path / "copy.wav")) == RATE_HZ


def test_a_command_that_fails_is_quoted_and_the_product_is_still_stopped(tmp_path):
    settings = PlaybackSettings(command="echo no route >&2; exit 3", stop="touch stopped")

    def play():
        with player_of(settings, tmp_path, "music", SOUND) as start:
            start().wait(60)

    with pytest.raises(RigError, match=r"playback\.command in bench\.yaml exited with status 3: no route"):
        play()
    assert (tmp_path / "stopped").exists()


@pytest.mark.parametrize(
    ("playing", "stopped", "status"),
    [(3_000, 30, "captured"), (30, 30, "invalid"), (3_000, 3_000, "invalid")],
    ids=["plays and stops", "never plays", "never stops"],
)
def test_a_trial_counts_only_if_the_product_is_heard_to_play_and_stop(
    tmp_path, monkeypatch, playing, stopped, status
):
    def overhear(_seconds):
        size = stopped if Path(tmp_path, "stopped").exists() else playing
        return Capture("captured", np.random.default_rng(0).integers(-size, size, RATE_HZ, np.int16))

    def play(_stimulus, on_start):
        on_start()
        return Capture("captured", np.zeros(2 * RATE_HZ, np.int16)), None

    monkeypatch.setattr(acoustic, "Room", lambda *_: SimpleNamespace(play=play, overhear=overhear))
    monkeypatch.setattr(acoustic, "_DYING_AWAY_S", 0.05)
    settings = BenchSettings(playback=PlaybackSettings(command="true", stop="touch stopped"))
    path = acoustic.AcousticPath(None, Bench(settings, tmp_path))
    assert path.capture(Stimulus(SOUND, playback=Playback("music", SOUND))).status == status


def test_a_stop_command_that_fails_does_not_hide_the_crash_that_caused_it(tmp_path, monkeypatch):
    captures = [Capture("captured", np.zeros(RATE_HZ, np.int16)), Capture("fault", fault="crash")]

    def play(_stimulus, on_start):
        on_start()
        return captures.pop(), None

    room = SimpleNamespace(play=play, overhear=lambda _: Capture("captured", np.zeros(RATE_HZ, np.int16)))
    monkeypatch.setattr(acoustic, "Room", lambda *_: room)
    settings = BenchSettings(playback=PlaybackSettings(command="true", stop="exit 7"))
    path = acoustic.AcousticPath(None, Bench(settings, tmp_path))
    stimulus = Stimulus(SOUND, playback=Playback("music", SOUND))
    assert path.capture(stimulus).fault == "crash"
    with pytest.raises(RigError, match=r"playback\.stop"):
        path.capture(stimulus)


def test_playback_that_cannot_be_overheard_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(acoustic, "Room", lambda *_: SimpleNamespace(can_overhear=False))
    path = acoustic.AcousticPath(None, Bench(BenchSettings(playback={"command": "true"}), tmp_path))
    assert "cannot tell whether the product really plays" in str(path.why_no_playback())
