"""Which card a calibration holds for, across boots of a made-up computer with PortAudio's names and sysfs."""

import json
from contextlib import closing
from datetime import date
from itertools import count
from types import SimpleNamespace

import pytest

from rig.bench import calibration, cards, soundcard
from rig.bench.bench import Bench, BenchSettings, SpeakerSettings

DONGLE = "USB Audio Device"


@pytest.fixture
def boot(tmp_path, monkeypatch):
    """boot(*cards) attaches cards, each a name, a USB socket and a serial number, in ALSA's order."""
    boots = count(1)
    monkeypatch.setattr(calibration, "NOISE_S", 0.1)

    def boot(*attached, rate_hz=48_000):
        bus = next(boots)
        sysfs, devices = tmp_path / f"sys{bus}", []
        for number, (name, socket, serial) in enumerate(attached):
            usb = sysfs / f"devices/pci0000:00/0000:00:14.0/usb{bus}/{bus}-{socket}"
            (interface := usb / f"{bus}-{socket}:1.0").mkdir(parents=True)
            facts = {"idVendor": "0d8c", "idProduct": "0014", "devpath": socket, "serial": serial}
            for attribute in filter(facts.get, facts):
                (usb / attribute).write_text(f"{facts[attribute]}\n")
            (card := sysfs / f"class/sound/card{number}").mkdir(parents=True)
            (card / "device").symlink_to(interface)
            devices.append({"name": f"{name}: - (hw:{number},0)", "max_output_channels": 2})

        def open_card(_kind, wanted, *_):
            stream = SimpleNamespace(channels=2, samplerate=float(rate_hz), close=lambda: None)
            return stream, next(each["name"] for each in devices if wanted in each["name"])

        monkeypatch.setattr(cards, "SYSFS", sysfs)
        monkeypatch.setattr(soundcard, "_open", open_card)
        monkeypatch.setattr(soundcard, "_portaudio", lambda: SimpleNamespace(query_devices=lambda: devices))

    return boot


@pytest.fixture
def speaker(tmp_path):
    """speaker(NAME) can calibrate the card that NAME picks, and give its level."""

    def speaker(device):
        bench = Bench(BenchSettings(speaker=SpeakerSettings(device=device)), tmp_path)

        def level():
            with closing(soundcard.Speaker(bench.settings.speaker)) as opened:
                return calibration.playback_level(bench, opened.card, date.today())

        def calibrate(*, as_released=False):
            calibration.calibrate(bench, "66", "A", 1, 90, print)
            stored = json.loads((file := calibration.calibration_path(bench)).read_text())
            if as_released:
                del stored["hardware"], stored["rate_hz"]
                file.write_text(json.dumps(stored))
            return stored

        return SimpleNamespace(level=level, calibrate=calibrate)

    return speaker


OURS, TWIN, WEBCAM = (DONGLE, "2", ""), (DONGLE, "3", ""), ("Webcam", "4", "")


@pytest.mark.parametrize("as_released", [False, True])
def test_a_calibration_holds_when_a_boot_gives_the_card_another_number(boot, speaker, as_released):
    boot(OURS, WEBCAM)
    speaker(DONGLE).calibrate(as_released=as_released)
    before = speaker(DONGLE).level()
    boot(WEBCAM, OURS)
    assert speaker(DONGLE).level() == before
    assert (before.calibrated, before.gain_db, before.doubt) == (True, -6, "")
    assert speaker("hw:0").level().gain_db is None


def test_a_card_of_the_same_model_that_takes_its_number_is_not_the_calibrated_one(boot, speaker):
    boot(OURS, TWIN)
    speaker("hw:0").calibrate()
    boot(TWIN, OURS)
    assert speaker("hw:1").level().calibrated
    assert "USB 0d8c:0014 in socket 2 of 0000:00:14.0" in speaker("hw:0").level().description
    assert speaker("hw:0").level().gain_db is None
    boot(TWIN)
    assert speaker(DONGLE).level().gain_db is None


def test_another_serial_number_in_the_same_socket_is_another_card(boot, speaker):
    boot((DONGLE, "2", "A1"))
    speaker(DONGLE).calibrate()
    boot((DONGLE, "2", "B2"))
    assert speaker(DONGLE).level().gain_db is None


def test_a_released_calibration_goes_by_the_number_where_two_cards_have_its_name(boot, speaker):
    boot(OURS, TWIN)
    speaker("hw:0").calibrate(as_released=True)
    assert speaker("hw:1").level().gain_db is None
    assert speaker("hw:0").level().calibrated
    assert "same name" in speaker("hw:0").level().doubt


def test_another_output_of_the_same_card_is_not_the_calibrated_one():
    assert not cards.Card("HDA Intel: HDMI (hw:0,7)").is_the_one("HDA Intel: HDMI (hw:0,3)", None)


def test_the_rate_is_recorded_and_another_rate_is_remarked_on(boot, speaker):
    boot(OURS)
    assert speaker(DONGLE).calibrate()["rate_hz"] == 48_000
    boot(OURS, rate_hz=44_100)
    level = speaker(DONGLE).level()
    assert level.calibrated
    assert "48,000 Hz" in level.doubt
