import json
import signal
import threading
import time
from pathlib import Path

import pytest
from support.native import DEVICE, run_tool
from support.peer import C_DIR
from support.running import REPOSITORY, append, command, edit, journal, rig, started, wait_until
from support.stand_in import StandIn

from firmware_bridge import virtual
from rig.workflows import soak as soaking

pytestmark = pytest.mark.slow


def soak(*arguments, code, hours=0.012):
    rig("soak", "--hours", hours, "--call-every", 10, "--out", "soak", *arguments, code=code)
    return json.loads(Path("soak/soak.json").read_text())


def test_a_clean_soak_gives_bounds_and_keeps_nothing_that_grows(plain_suite, monkeypatch):
    held, result = [], soaking._result
    monkeypatch.setattr(soaking, "_result", lambda tally, run: held.append(run) or result(tally, run))
    done = soak(code=0)
    assert (
        done["false_alarms"],
        done["missed_calls"],
        done["reboots"],
        done["free_heap_bytes_per_hour"],
    ) == (0, 0, 0, 0)
    assert done["calls"] >= 2
    assert done["false_alarms_per_hour"]["high"] == pytest.approx(3.689 / done["background_hours"], rel=1e-3)
    assert (held[0].attempts, held[0].analyses, list(Path("soak/captures").iterdir())) == ({}, {}, [])


def test_firmware_that_stops_hearing_after_a_while_misses_calls(plain_suite):
    done = soak("--fault", "once_per_boot:12", code=1)
    assert "a missed call" in Path("soak/junit.xml").read_text()
    assert "no gates to apply" in rig("judge", "soak", "--out", "again", code=2).out
    assert 0 < done["missed_calls"] < done["calls"]
    assert Path("soak", done["events"][0].split("(")[1].rstrip(")")).exists()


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


def test_a_leak_shows_in_the_trend_of_free_heap(plain_suite, monkeypatch):
    start = virtual.VirtualDevice._start

    def leaking(self, message):
        monkeypatch.setattr(virtual, "FREE_HEAP_BYTES", virtual.FREE_HEAP_BYTES - 100)
        start(self, message)

    monkeypatch.setattr(virtual.VirtualDevice, "_start", leaking)
    done = soak(code=0)
    first, last = done["free_heap_bytes"]
    began_s = [line["began_s"] for line in journal("soak") if line["type"] == "attempt"]
    hours = (began_s[-1] - began_s[0]) / 3600  # of all that the device heard, pauses included
    assert done["free_heap_bytes_per_hour"] == pytest.approx((last - first) / hours, rel=0.2)
    assert last < first


def test_an_interrupted_soak_reports_what_it_has_and_is_no_pass(plain_suite):
    with started(command("soak", "--hours", 1, "--call-every", 10, "--out", "soak")) as process:
        wait_until(lambda: sum(line["type"] == "reading" for line in journal("soak")) > 12)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    done = json.loads(Path("soak/soak.json").read_text())
    assert (process.returncode, done["stopped"], done["missed_calls"]) == (2, "Interrupted.", 0), out + err
    assert done["calls"] > 0


def test_a_missed_call_that_still_waits_for_the_recogniser_at_ctrl_c_is_counted(plain_suite):
    interrupted = threading.Event()

    class Slow(StandIn):
        def __init__(self, settings, _workers, say):
            super().__init__(settings, 1, say)

        def transcribe(self, samples, expected=()):
            if not interrupted.is_set():
                wait_until(
                    lambda: any(e["type"] == "attempt" and e["key"][0] == "call" for e in journal("s"))
                )
                time.sleep(0.3)  # until the call is in the queue
                interrupted.set()
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.3)
            return super().transcribe(samples, expected)

    rig("soak", "--hours", 1, "--call-every", 1, "--fault", "mute", "--out", "s", code=1, recogniser=Slow)
    done = json.loads(Path("s/soak.json").read_text())
    assert (done["missed_calls"], done["invalid_trials"], done["stopped"]) == (1, 0, "Interrupted.")


def wearing(tmp_path, *defines):
    sources = f"{C_DIR / 'plain_pipeline.c'} {REPOSITORY / 'benchmarks/faulty_uplink.c'}"
    flags = " ".join([f"-I{DEVICE / 'front_ends'}", *(f"-D{each}" for each in defines)])
    run_tool("make", "-C", DEVICE / "native", f"OUT={tmp_path}", f"PIPELINE={sources}", f"CPPFLAGS={flags}")
    return tmp_path / "rig-device"


@pytest.mark.parametrize(
    ("defines", "fault", "began_s", "within_s"),
    [
        (["ZEROS_AFTER_S=80"], "dropout", 80, 2),
        (["FAINT_AFTER_S=15"], "decay", 15, 60),
        (["FAINT_AFTER_S=80", "FAINT_PERCENT=50"], "level", 80, 8),
    ],
)
def test_late_damage_to_the_signal_blocks_and_has_its_time(
    suite, tmp_path, defines, fault, began_s, within_s
):
    first = soak("--device", wearing(tmp_path, *defines), code=1, hours=0.015)["signal_damage"][0]
    assert first["fault"] == fault
    assert (first["after_s"], first["by_s"]) == pytest.approx((began_s, began_s), abs=within_s)
    assert Path("soak", first["capture"]).exists()
    assert "signal damage began" in Path("soak/junit.xml").read_text()


def test_with_no_baseline_a_late_change_is_told_from_the_soaks_own_start(plain_suite, tmp_path):
    done = soak("--device", wearing(tmp_path, "FAINT_AFTER_S=80", "FAINT_PERCENT=50"), code=1)
    (found,) = done["signal_damage"]
    assert (found["fault"], done["signal_against"], done["missed_calls"]) == ("level", "its own start", 0)
    assert 50 < found["after_s"] < 80 < found["by_s"]


def test_a_soak_passes_a_defect_that_the_baseline_accepted(suite, tmp_path):
    through = ("--device", wearing(tmp_path, "LOSE_EVERY_S=30"))
    assert soak(*through, code=1)["signal_damage"][0]["fault"] == "lost"
    rig("baseline", "update", *through, "--reason", "known", "--accept-defect", "lost", code=0)
    assert soak(*through, code=None)["signal_damage"] == []
    grown = wearing(tmp_path, "LOSE_EVERY_S=2")
    assert soak("--device", grown, code=1)["signal_damage"][0]["fault"] == "lost"


def test_a_defect_that_an_older_baseline_could_not_measure_does_not_turn_a_soak_red(suite):
    baseline = json.loads(Path("baseline/loopback.json").read_text())
    del baseline["system"]["start"], baseline["unbroken"]
    for clip in baseline["clips"].values():
        del clip["signal"]["pop_count"]
    Path("baseline/loopback.json").write_text(json.dumps(baseline | {"signal_version": 1}))
    assert soak("--fault", "pop:-30", code=0, hours=0.005)["signal_damage"] == []
    Path("baseline/loopback.json").unlink()
    assert soak("--fault", "pop:-30", code=1, hours=0.005)["signal_damage"][0]["fault"] == "pop"
