"""The device's own events, frame times and heap, from a C pipeline to a verdict."""

import json
import re
import shlex
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support.esp_idf import APP, build_app
from support.native import DEVICE, build_native
from support.needs import need_library, need_program
from support.peer import C_DIR
from support.running import append, command, edit, files_holding, forget, rig, run

from benchmarks.real_suite import as_a_board, build_front_end

pytestmark = pytest.mark.slow
EVENT = "gates:\n  - {name: wake, kind: event, label: help, deadline_s: 2, why: It calls the nurse.}\n"
TIME = "gates:\n  - {name: budget, kind: frame_time, why: A late frame is lost audio.}\n"
HEAP = "gates:\n  - {name: leak, kind: heap, why: It stays on for months.}\n"
CALL_ENDS_S = 4.3  # into its stream, give or take the 0.1 s by which repetitions differ


@pytest.fixture
def scripted(made_once, late_calls):
    """Its events are timed from its boot, so it could answer no late call."""
    late_calls(0)
    program = (
        made_once("scripted", partial(build_native, pipeline=C_DIR / "scripted_pipeline.c")) / "rig-device"
    )
    return lambda **script: (
        "--device",
        shlex.join(["env", *(f"{k}={v}" for k, v in script.items()), str(program)]),
    )


@pytest.fixture(scope="module")
def spotter(tmp_path_factory):
    need_library("pocketsphinx")
    keywords = f"KEYWORDS={DEVICE / 'front_ends/keywords.txt'}"
    return lambda *more: build_front_end("speex", tmp_path_factory.mktemp("spotter"), keywords, *more)


def soak(*through, code, hours=0.04):
    done = rig("soak", "--hours", hours, "--call-every", 20, "--out", "soak", *through, code=code)
    gates = json.loads(Path("soak/soak.json").read_text())["gates"]
    return next(gate for gate in gates if gate["name"] != gate["kind"]), done.out


def test_an_event_is_timed_from_the_end_of_the_call_and_its_wait_leaves_the_captures_alone(
    plain_suite, scripted
):
    before = run("--only", "call", "--help-runs", 2, *scripted(), code=0).report["trials"]
    append("gates.yaml", EVENT)
    done = run("--only", "call", "--help-runs", 2, *scripted(EVENTS="6000 HELP 6010 help 6300 help"), code=0)
    assert done.gate("wake")["figures"]["median_s"] == pytest.approx(6 - CALL_ENDS_S, abs=0.25)
    assert [len(trial["events"]["raised"]) for trial in done.report["trials"]] == [1, 1]
    assert [trial["capture"] for trial in done.report["trials"]] == [trial["capture"] for trial in before]
    edit("gates.yaml", "deadline_s: 2", "deadline_s: 1")
    assert "past the deadline" in rig("judge", "out", code=1).out
    edit("gates.yaml", "deadline_s: 1", "deadline_s: 9")
    assert "not up to this deadline" in rig("judge", "out", code=2).out


def test_a_call_that_only_the_device_lost_is_a_lost_call_in_every_view(plain_suite, scripted):
    append("gates.yaml", EVENT.replace("deadline_s: 2", "deadline_s: 2, severity: warn"))
    done = run("--only", "call", *scripted(), code=0)
    page, comment = (Path("out", name).read_text("utf-8") for name in ("report.html", "report.md"))
    for view in (done.out, page, comment):
        assert "The one call for help was heard, but the device did not raise its event" in view
    assert ("fails wake" in page, 'data-kinds="failing call' in page, "**Warning:**" in comment) == (
        True,
    ) * 3

    edit("gates.yaml", "deadline_s: 2, severity: warn", "deadline_s: 3")
    done = run("--only", "call", "--help-runs", 4, *scripted(EVENTS="6000 help"), code=0)
    times_s = [trial["events"]["raised"][0]["after_s"] for trial in done.report["trials"]]
    assert (latest := times_s.index(max(times_s)) + 1) > 1
    edit("gates.yaml", "deadline_s: 3", f"deadline_s: {sorted(times_s)[-2]}")
    rig("judge", "out", code=1)
    assert f'id="listen-call" data-run="{latest}"' in Path("out/report.html").read_text("utf-8")


def test_an_event_from_before_the_call_is_no_answer_to_it(plain_suite, scripted):
    append("gates.yaml", EVENT + "conditions: [{name: tv, after: television, after_s: 3}]\n")
    done = run("--only", "call", *scripted(EVENTS="2000 help"), code=1)
    assert [(p["clip"], p["detail"][:8]) for p in done.gate("wake")["problems"]] == [
        ("call@tv", "no event"), ("call@tv", "an event"),
    ]  # fmt: skip


def test_a_fixture_can_expect_another_label(plain_suite, scripted):
    append("gates.yaml", EVENT)
    Path("more.csv").write_text(
        "ID;Audio;Text;Speaker;Expected event\nlamp;fixtures/light.wav;Please turn the light off;a;Lights\n"
    )
    rig("fixtures", "import", "more.csv", "--consent", "c", "--public", code=0)
    run("--only", "lamp", *scripted(EVENTS="2000 lights"), code=0)
    assert 'no event "lights"' in run("--only", "lamp", *scripted(), code=1).out
    assert "nobody called for" in run("--only", "light", *scripted(EVENTS="2000 lights"), code=1).out


def test_locate_knows_the_labels_of_the_fixtures_that_it_leaves_out(plain_suite, scripted):
    append("gates.yaml", EVENT)
    edit("fixtures/fixtures.yaml", "id: light\n", "id: light\n    expected_event: lights\n")
    assert "nobody called for" in rig("locate", "toilet", *scripted(EVENTS="2000 lights"), code=1).out


@pytest.mark.parametrize("change", [{"EVENTS": ""}, {"SLOW_TO_MS": "2000", "SPIN_US": "9000"}])
def test_a_resume_notices_a_change_that_leaves_the_audio_alone(plain_suite, scripted, monkeypatch, change):
    append("gates.yaml", EVENT + TIME.removeprefix("gates:\n"))
    monkeypatch.setenv("EVENTS", "3000 help")
    line = ("--only", "call", "--runs", 1, *scripted())
    run(*line, code=0)
    run(*line, "--resume", code=0)
    for name, value in change.items():
        monkeypatch.setenv(name, value)
    assert re.search("device's (events|frame times) changed", run(*line, "--resume", code=2).text)


def test_a_label_that_nobody_listed_is_pointed_out_and_kept_as_private_as_the_log(
    plain_suite, scripted, monkeypatch
):
    append("gates.yaml", EVENT)
    monkeypatch.setenv("EVENTS", "3000 zebrafish")
    assert "10 events had another label" in run("--only", "call", *scripted(), code=1).out
    assert "out/report.html" in files_holding("zebrafish", "out")
    rig("fixtures", "withdraw", "call", "--why", "asked", code=0)
    assert files_holding("zebrafish") == []


@pytest.mark.parametrize("gates", [EVENT, TIME])
def test_a_device_that_cannot_report_is_no_pass_and_no_failure(plain_suite, gates):
    append("gates.yaml", gates)
    assert "the device reports no" in run("--only", "call", code=2).out
    assert run("--only", "call", "--path", "direct", code=0).report["gates"][-1]["status"] == "skipped"


@pytest.mark.parametrize("how", ["SLEEP_US", "SPIN_US"])
def test_a_build_that_takes_15_ms_for_each_10_ms_frame_blocks(plain_suite, scripted, how):
    append("gates.yaml", TIME)
    done = run("--only", "light", *scripted(SLOW_TO_MS=300, **{how: 15_000}), code=1)
    assert done.gate("budget")["figures"]["share"] >= 1.5
    assert "this computer's, not a chip's" in done.out
    run("--only", "light", *scripted(), code=0)


def test_a_build_that_cannot_keep_up_blocks_with_no_gate_listed(plain_suite, scripted):
    done = run("--only", "light", "--runs", 1, *scripted(SLOW_TO_MS=2500, SLEEP_US=15_000), code=1)
    assert done.gate("frame_time")["status"] == "fail"


@pytest.mark.parametrize(("gates", "stall_us"), [("", 400_000), (TIME, 100_000)])
def test_one_stall_in_hundreds_of_frames_blocks(plain_suite, scripted, gates, stall_us):
    append("gates.yaml", gates)
    stalling = scripted(SLOW_FROM_MS=2400, SLOW_TO_MS=2410, SLEEP_US=stall_us)
    gate = run("--only", "call", "--runs", 1, *stalling, code=1).gate("budget" if gates else "frame_time")
    assert (gate["failure"], gate["figures"]["share"] < 0.8) == ("The audio processing stalls", True)


def test_a_soak_blocks_on_a_leak_with_or_without_the_gate(plain_suite, scripted):
    rig("soak", "--hours", 0.04, *scripted(LEAK_BYTES=24), code=1)
    append("gates.yaml", HEAP)
    gate, out = soak(*scripted(LEAK_BYTES=24), code=1)
    stated = int(re.search(r"falls by ([\d,]+)", out)[1].replace(",", ""))
    leak = (24 + 8) * 100 * 3600  # malloc takes 8 bytes of its own
    assert (gate["status"], stated) == ("fail", pytest.approx(leak, rel=0.1))
    assert soak(*scripted(), code=0)[0]["status"] == "pass"
    assert soak(code=2, hours=0.005)[0]["summary"] == "the device reports no free heap"


def test_a_soak_shows_a_gate_of_another_path_as_skipped(plain_suite):
    append("gates.yaml", HEAP.replace("kind: heap", "kind: heap, paths: [inject]"))
    assert soak(code=0, hours=0.005)[0]["status"] == "skipped"


def test_a_soak_sees_a_short_stretch_of_slow_frames(plain_suite, scripted):
    append("gates.yaml", TIME)
    gate, out = soak(*scripted(SLOW_FROM_MS=100_000, SLOW_TO_MS=102_000, SPIN_US=9_000), code=1)
    assert (gate["status"], "at 1.6 min" in out) == ("fail", True)


def test_a_soak_counts_false_events_for_each_hour(plain_suite, scripted):
    append("gates.yaml", EVENT)
    events = " ".join(f"{ms} help" for ms in range(1000, 200_000, 1000))
    gate, out = soak(*scripted(EVENTS=events), code=1, hours=0.01)
    assert (gate["events"]["missed"], gate["events"]["false"] > 20) == (0, True)
    assert gate["events"]["false_per_hour"]["value"] > 3_600
    assert 'an event "help" that nobody called for' in out


def test_a_real_spotter_passes_over_a_port_and_a_sweep_finds_where_it_stops(plain_suite, spotter):
    append("gates.yaml", EVENT)
    with as_a_board(program := spotter()) as port:
        done = run("--path", "inject", "--port", port, "--runs", 1, code=0)
    assert done.gate("wake")["figures"]["in_time"] == 1
    done = rig(
        "sweep",
        "call",
        "--vary",
        "snr",
        "--values=40,-10",
        "--runs",
        1,
        "--device",
        program,
        "--out",
        "s",
        code=0,
    )
    (edge,) = json.loads(Path("s/sweep.json").read_text())["event_edges"]
    assert edge["holds_at"] - edge["lost_at"] == 1
    assert "The device's event survives at" in done.out


def test_the_margin_is_that_of_the_devices_own_event_where_a_gate_asks_for_one(plain_suite, spotter):
    margin = "  - {name: margin, kind: margin, scenes: quiet, why: It has to wake for a quiet call.}\n"
    append("gates.yaml", EVENT + margin + margin.replace("name: margin", "name: words, listener: words"))
    done = run("--device", spotter(), "--runs", 1, code=0)
    found = {each["listener"]: each["threshold_db"] for each in done.report["margins"]}
    assert all(25 < level_db < 66 for level_db in (found["event"], found["words"]))
    assert "quiet, by the device's event" in done.out
    assert "With `listener: words`" in run("--runs", 1, code=2).gate("margin")["summary"]


def test_locate_names_the_event_when_the_words_come_through(plain_suite, scripted):
    append("gates.yaml", EVENT)
    assert "First lost at event" in rig("locate", "call", *scripted(), code=1).out
    assert (
        "right in 10 of 10 runs over loopback"
        in rig("locate", "call", *scripted(EVENTS="3000 help"), code=0).out
    )
    assert "Not tried: text, inject, acoustic, event" in rig("locate", "call", code=0).out


@pytest.mark.xdist_group("sound")
def test_an_event_is_placed_in_audio_that_came_through_the_air(
    plain_suite, sound, tmp_path, monkeypatch, late_calls
):
    """The CoreS3 app, with a decision one second after the last loud frame from the room."""
    late_calls(2)
    decision = """
        static int quiet = 1000;
        for (size_t i = 0; i < MICROPHONE_CHUNK_SAMPLES; i++) {
            quiet = samples[i] > 200 && !injected ? 0 : quiet;
        }
        if (++quiet == 16000 / MICROPHONE_CHUNK_SAMPLES) {
            rig_bridge_esp_event("help");
        }
    """
    source = (APP / "main.c").read_text().replace("/* A product's processing goes here. */", decision)
    source = source.replace("rig_bridge_esp_input(", "bool injected = rig_bridge_esp_input(")
    (main := tmp_path / "main.c").write_text(source)
    recorder = "--device=room.monitor --rate=16000 --channels=1 --format=s16le --latency-msec=20"
    monkeypatch.setenv("MICROPHONE", f"{need_program('parec')} {recorder}")
    append("gates.yaml", EVENT + TIME.removeprefix("gates:\n"))
    with as_a_board(build_app(tmp_path, main=main)) as port:
        Path("bench.yaml").write_text(f"port: {port}\nspeaker: {{device: room_speaker}}\n")
        words = command("run", "--path", "acoustic", "--only", "call", "--runs", 1, "--out", "out")
        done = subprocess.run(words, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    (trial,) = json.loads(Path("out/report.json").read_text())["trials"]
    # The call's last word ends 0.4 s before its recording does.
    assert [event["after_s"] for event in trial["events"]["raised"]] == pytest.approx([0.6], abs=0.1)
    assert trial["frame_times"]["audio_s"] > 6
    assert "In one unbroken stream: 2 of 2 raised" in done.stdout


@pytest.mark.xdist_group("sound")
@pytest.mark.longest
def test_a_margin_through_an_uncalibrated_loudspeaker_is_nominal_and_meets_no_floor(
    plain_suite, sound, tmp_path, monkeypatch
):
    recorder = "--device=room.monitor --rate=16000 --channels=1 --format=s16le --latency-msec=20"
    monkeypatch.setenv("MICROPHONE", f"{need_program('parec')} {recorder}")
    for name in ("susan", "light", "hum", "call"):
        forget(name)
    edit("fixtures/fixtures.yaml", "id: toilet\n", "id: toilet\n    help_phrase: need to go\n")
    append(
        "gates.yaml", "gates: [{name: margin, kind: margin, scenes: day_room, min_db: 0, why: It is loud.}]\n"
    )
    with as_a_board(build_app(tmp_path)) as port:
        Path("bench.yaml").write_text(f"port: {port}\nspeaker: {{device: room_speaker}}\n")
        words = command("run", "--path", "acoustic", "--runs", 1, "--out", "out")
        done = subprocess.run(words, capture_output=True, text=True, timeout=240)
    assert done.returncode == 2, done.stdout + done.stderr
    assert "min_db needs a calibrated loudspeaker" in done.stdout
    (margin,) = json.loads(Path("out/report.json").read_text())["margins"]
    assert (margin["calibrated"], margin["threshold_db"]) == (False, pytest.approx(52, abs=7))
