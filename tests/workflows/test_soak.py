import json
import signal
from pathlib import Path

import pytest
from support.native import DEVICE, run_tool
from support.peer import C_DIR
from support.running import REPOSITORY, append, command, edit, journal, rig, started, wait_until

from rig.workflows import soak as soaking

pytestmark = pytest.mark.slow


def soak(*arguments, code, hours=0.012):
    rig("soak", "--hours", hours, "--call-every", 10, "--out", "soak", *arguments, code=code)
    return json.loads(Path("soak/soak.json").read_text())


def test_a_clean_soak_lasts_as_long_as_asked_and_keeps_nothing_that_grows(suite, monkeypatch):
    held, take = [], soaking._Soak.take
    monkeypatch.setattr(soaking, "WINDOW_S", 15)
    monkeypatch.setattr(
        soaking._Soak, "take", lambda self, run: held.append(len(run.attempts)) or take(self, run)
    )
    done = soak(code=0, hours=0.06)
    assert (done["false_alarms"], done["missed_calls"], done["reboots"]) == (0, 0, 0)
    assert done["hours"] == pytest.approx(0.06, rel=0.05)
    assert (done["calls"] >= 2, done["signal_checks"] > 3) == (True, True)
    assert done["false_alarms_per_hour"]["high"] == pytest.approx(3.689 / done["background_hours"], rel=1e-3)
    assert max(held) < sum(held) * 0.7
    assert list(Path("soak/captures").iterdir()) == []


def test_firmware_that_stops_hearing_after_a_while_misses_calls(plain_suite):
    done = soak("--fault", "once_per_boot:12", code=1)
    assert "a call for help was missed" in Path("soak/junit.xml").read_text()
    assert "no gates to apply" in rig("judge", "soak", "--out", "again", code=2).out
    assert 0 < done["missed_calls"] < done["calls"]
    assert Path("soak", done["events"][0].split("(")[1].rstrip(")")).exists()
    assert float(done["events"][-1].split()[1]) <= done["hours"] * 3600


def test_a_false_alarm_in_a_background_recording_is_counted(plain_suite):
    append("gates.yaml", "help_phrases: [light off]\n")
    edit("fixtures/fixtures.yaml", "intent: comfort", "near_miss: true")
    done = soak("--background", "fixtures/light.wav", code=1, hours=0.002)
    assert done["false_alarms_per_hour"]["value"] == pytest.approx(
        done["false_alarms"] / done["background_hours"]
    )
    assert done["false_alarms"] > 0


def test_crashes_are_counted_as_reboots(plain_suite):
    done = soak("--fault", "crash:4900", code=1)
    in_checks = sum("in a check of the signal" in event for event in done["events"])
    assert (done["reboots"] - in_checks, in_checks) == (done["missed_calls"], 2)
    assert done["missed_calls"] > 0


def test_an_interrupted_soak_reports_what_it_has_and_is_no_pass(plain_suite):
    with started(command("soak", "--hours", 1, "--call-every", 10, "--out", "soak")) as process:
        wait_until(lambda: sum(line["type"] == "reading" for line in journal("soak")) > 12)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    done = json.loads(Path("soak/soak.json").read_text())
    assert (process.returncode, done["stopped"], done["missed_calls"]) == (2, "Interrupted.", 0), out + err
    assert done["calls"] > 0


def wearing(tmp_path, *defines):
    sources = f"{C_DIR / 'plain_pipeline.c'} {REPOSITORY / 'benchmarks/faulty_uplink.c'}"
    flags = " ".join([f"-I{DEVICE / 'front_ends'}", *(f"-D{each}" for each in defines)])
    run_tool("make", "-C", DEVICE / "native", f"OUT={tmp_path}", f"PIPELINE={sources}", f"CPPFLAGS={flags}")
    return tmp_path / "rig-device"


@pytest.mark.parametrize(
    ("defines", "fault", "began_s", "within_s"),
    [
        (["ZEROS_AFTER_S=80"], "dropout", 80, 1),
        (["FAINT_AFTER_S=15"], "decay", 15, 65),
        (["FAINT_AFTER_S=80", "FAINT_PERCENT=50"], "level", 80, 35),
    ],
)
def test_late_damage_to_the_signal_blocks_and_has_its_time(
    suite, tmp_path, defines, fault, began_s, within_s
):
    found = soak("--device", wearing(tmp_path, *defines), code=1, hours=0.015)["signal_damage"]
    (first,) = (each for each in found if each["fault"] == fault)
    assert first["after_s"] - 0.5 <= began_s <= first["by_s"] + 0.5
    assert first["by_s"] - first["after_s"] <= within_s
    assert Path("soak", first["capture"]).exists()
    assert "signal damage began" in Path("soak/junit.xml").read_text()


def test_with_no_baseline_a_late_change_is_told_from_the_soaks_own_start(plain_suite, tmp_path):
    done = soak("--device", wearing(tmp_path, "FAINT_AFTER_S=80", "FAINT_PERCENT=50"), code=1)
    (found,) = done["signal_damage"]
    assert (found["fault"], done["signal_against"], done["missed_calls"]) == ("decay", "its own start", 0)
    assert 50 < found["after_s"] < 80 < found["by_s"]


def test_a_soak_passes_a_defect_that_the_baseline_accepted(suite, tmp_path):
    through = ("--device", wearing(tmp_path, "LOSE_EVERY_S=30"))
    assert soak(*through, code=1)["signal_damage"][0]["fault"] == "lost"
    rig("baseline", "update", *through, "--reason", "known", "--accept-defect", "lost", code=0)
    assert soak(*through, code=None)["signal_damage"] == []
    grown = wearing(tmp_path, "LOSE_EVERY_S=2")
    assert soak("--device", grown, code=1)["signal_damage"][0]["fault"] == "lost"
