"""A qualification's page, its soaks, resuming it, and rehearsing it with no sound card."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import running
from support.rom_loader import make_app_image
from support.running import edit, journal, rig
from support.stand_in import hearing

from firmware_bridge.image import BRIDGE_MARKER
from rig.bench import checks, doctor
from rig.capture import Capture
from rig.workflows import qualify

GATES = """\
quorum: {runs: 1, need: 1, help_runs: 1}
qualification: {reliability: 20%}
gates:
  - {name: calls, kind: help_phrase, requirement: SRS-12 <b>, why: A resident has to be reached.}
  - {name: raised, kind: alert, deadline_s: 5, requirement: SRS-13, tiers: smoke, why: A nurse has to know.}
"""


@pytest.fixture
def small(suite):
    Path("gates.yaml").write_text(GATES)
    Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", "11" * 32, text=BRIDGE_MARKER))
    Path("ships.bin").write_bytes(make_app_image("nurse_call", "2.4", "5a" * 32))


def rehearse(*arguments, code=0, out="q", **more):
    return rig("qualify", "--rehearsal", "--out", out, *arguments, code=code, **more)


def page(folder="q"):
    return " ".join(Path(folder, "qualification.html").read_text("utf-8").split())


def test_a_rehearsal_needs_no_bench_and_its_page_says_what_was_not_tested(small):
    rig("fixtures", "restrict", "susan", code=0)
    done = rehearse("--tester", "QA <7>", "--decision", "release 2.4")
    for fact in (
        "QA &lt;7&gt;",
        "SRS-12 &lt;b&gt;",
        "heard in 2 of 2 trials",
        "The requirement SRS-13: the gate &#34;raised&#34; was not applied",
        "no soak is attached",
        "No earlier release is on record",
        "<td>first</td>",
        "conformance to no standard",
    ):
        assert fact in page()
    assert ("daughter" in page(), "<script" in page()) == (False, False)
    assert "Not tested: The microphones" in Path("q/report.md").read_text("utf-8")
    assert (
        "REHEARSAL"
        in rig("verify", "q/rehearsal.zip", "--digest", re.search(r"sha256:\w+", done.out)[0], code=0).out
    )
    assert not list(Path("baseline/history").glob("*.jsonl"))
    assert "its verdict stands" in rig("qualify", "--resume", code=2).err
    assert "Name the build" in rig("qualify", code=2).err
    assert "go with a build" in rehearse("--port", "none", code=2, out="other").err


def test_the_page_says_what_changed_since_the_last_release(small):
    running.run("--tier", "full", "--decision", "release 2.3", code=0)
    running.forget("toilet")
    edit("gates.yaml", "deadline_s: 5", "deadline_s: 9")
    rig("baseline", "update", "--reason", "one less", code=0)
    rehearse()
    assert re.search(
        r"is release 2.3.*Clips: removed toilet.*Gates: changed raised.*no loss of hearing", page()
    )


@pytest.mark.slow
def test_a_soak_of_the_same_build_is_sealed_with_it_and_decides_too(small):
    assert "is not a finished soak" in rehearse("--soak", "nowhere", code=2).err
    rig("soak", "--hours", 0.01, "--out", "soak", code=0)
    rehearse("--soak", "soak")
    assert re.search(r"False alarms: 0, or 0.00 an hour", page())
    assert "no soak is attached" not in page()
    assert "and not of nurse_call 2.4" in rehearse("app.bin", "--soak", "soak", code=2, out="a").err
    assert "Soak that image" in rehearse("--soak", "soak", "--pipeline", "cat", code=2, out="b").out
    edit("soak/soak.json", '"verdict": "pass"', '"verdict": "fail"')
    assert "The soak over loopback failed" in rehearse("--soak", "soak", code=1, out="c").out
    rig("verify", "c/rehearsal.zip", code=1)


def test_an_interrupted_qualification_carries_on_and_says_so(small):
    def interrupt(text, samples):
        if "light" in text and samples[:2].any():  # a canary starts with the fixture's own fade
            raise KeyboardInterrupt
        return text

    shutil.rmtree("../cache")
    assert "no qualification to resume" in rig("qualify", "--resume", code=2).err
    stopped = rehearse("--tester", "QA-7", code=2, recogniser=hearing(interrupt))
    assert "`rig qualify --resume` carries on" in stopped.out
    assert "`rig qualify --resume`" in rig("run", "--resume", code=2).text
    before = journal("q/loopback")
    assert "with another tester" in rig("qualify", "--resume", "--tester", "QA-8", code=2).err
    edit("gates.yaml", "20%", "10%")
    assert "the gates changed" in rig("qualify", "--resume", code=2).err
    edit("gates.yaml", "10%", "20%")
    rig("qualify", "--resume", code=0)
    assert journal("q/loopback")[: len(before)] == before
    assert ("QA-7" in page(), "was resumed on" in page()) == (True, True)
    rig("verify", "q/previous/1-rehearsal.zip", code=2)


@pytest.mark.slow
@pytest.mark.parametrize("native", [False, True])
def test_rig_device_stands_in_for_a_board_that_is_flashed(small, native, native_device):
    with running.device(*["--device", native_device] * native) as port:
        said = rehearse("app.bin", "--port", port).out
        assert "nothing was played through the air" in said
        assert (
            "nurse_call 2.4 (111111111, virtual)"
            in rig("doctor", "--path", "inject", "--port", port, code=0).out
        )
    rig("verify", "q/rehearsal.zip", code=0)


@pytest.fixture
def on_a_board(small, monkeypatch):
    """A pretence: the virtual device passes for a board, and inject's trials for those through the air."""
    from rig.paths import opening
    from rig.paths.injection import InjectionPath

    bench = {"level": "60 dB(A) SPL at 2 m", "self_tests": []}

    class Air(InjectionPath):
        def __init__(self, board, _):
            super().__init__(board, 0.2)

        def describe(self, system):
            return system.replaced(calibration=bench["level"], speech_db_spl=60)

        def why_no_playback(self):
            return None

        def close(self):
            """It holds no sound card."""

    def self_test(*_):
        is_sound = bench["self_tests"].pop(0) if bench["self_tests"] else True
        yield checks.check("speaker", is_sound, "a loudspeaker")
        yield checks.check(
            "calibration", "uncal" not in bench["level"], bench["level"], "Run `rig calibrate`.", "warn"
        )

    for module in ("rig.paths.opening", "rig.bench.flashing"):
        real = opening.firmware_of
        monkeypatch.setattr(
            f"{module}.firmware_of", lambda hello, real=real: real(hello).replaced(virtual=False)
        )
    monkeypatch.setattr(opening, "AcousticPath", Air)
    monkeypatch.setattr(qualify, "self_test", self_test)
    with running.device() as port:
        Path("bench.yaml").write_text(f"port: {port}\n")
        rig("flash", "app.bin", code=0)
        for path in ("inject", "acoustic"):
            rig("baseline", "update", "--path", path, "--reason", "good", code=0)
        yield bench


@pytest.mark.slow
def test_a_release_needs_a_calibrated_bench_survives_a_broken_one_and_is_kept(on_a_board):
    def release(*arguments, **more):
        return rig("qualify", "app.bin", "--ships", "ships.bin", "--decision", "v1", *arguments, **more)

    level, on_a_board["level"] = on_a_board["level"], "uncalibrated (the calibration expired)"
    assert "Run `rig calibrate`" in release("--out", "q", code=2).out
    on_a_board.update(level=level, self_tests=[True, False])

    def deaf_through_the_air(text, samples):
        return (
            text.replace("help", "") if samples[:2].any() and Path("q/acoustic/captures").exists() else text
        )

    assert (
        "self-test after: speaker"
        in release("--resume", code=2, recogniser=hearing(deaf_through_the_air)).out
    )
    injected = [line for line in journal("q/inject") if line["type"] == "attempt"]
    assert "QUALIFIED (exit 0)" in rig("qualify", "--resume", code=0).out
    assert [line for line in journal("q/inject") if line["type"] == "attempt"] == injected
    assert ("was set aside and made again" in page(), level in page()) == (True, True)
    rig("verify", "q/evidence.zip", code=0)

    with zipfile.ZipFile("q/evidence.zip") as bundle:
        sealed = {name.removeprefix("history/") for name in bundle.namelist() if name.startswith("history/")}
    assert len(sealed) == 2
    assert sealed == {file.name for file in Path("baseline/history").glob("*.jsonl")}
    shutil.rmtree(".rig")
    trends = json.loads(rig("trend", "--since", "v1", "--json", code=0).out)["trends"]
    assert [each["releases"][-1]["verdict"] for each in trends] == ["pass", "pass"]


def test_a_self_test_gets_the_attempts_that_a_trial_gets(suite, monkeypatch):
    lost, real = [Capture("invalid", problem="a frame was lost")] * 2, doctor.capture_stream
    monkeypatch.setattr(doctor, "capture_stream", lambda *given: lost.pop() if lost else real(*given))
    with running.device() as port:
        assert "bit for bit" in rig("doctor", "--path", "inject", "--port", port, code=0).out
        lost += [Capture("invalid", problem="a frame was lost")] * 3
        assert "a frame was lost" in rig("doctor", "--path", "inject", "--port", port, code=2).out


def test_a_loudspeaker_that_did_not_play_is_not_blamed_on_the_microphone():
    [silent] = doctor._microphone(np.zeros(100, np.int16), hears_speaker=None)
    assert (silent.status, "power rail" in silent.remedy) == ("not checked", False)
