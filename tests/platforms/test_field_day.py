"""A field engineer's day, with the real command and the real Whisper, under an awkward user name."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import USER_CACHE
from support.programs import script
from support.running import REPOSITORY, started

pytestmark = pytest.mark.slow

RIG = [sys.executable, "-m", "rig"]
MANIFEST = """\
id,audio,reference,speaker,slice,help_phrase\r
call,Ward 3\\Zoë.wav,"I am on the floor, please help me, I cannot get up.",Zoë,Łódź,please help me\r
light,Ward 3\\light.wav,Please turn the light off.,b,everyday,\r
"""
SETTINGS = "quorum: {runs: 1, need: 1, help_runs: 1}\nrecogniser: {model: openai/whisper-tiny.en}\n"
GATES = "gates: [{name: signal, kind: signal, why: Words hide a broken signal.}]\n"
QUIETER = """
import array, sys
sys.stdout.buffer.write(array.array("h", (x // 4 for x in array.array("h", sys.stdin.buffer.read()))))
"""


def rig(*words, code=0):
    """Its output is redirected, and has to be UTF-8."""
    done = subprocess.run([*RIG, *words], capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    assert done.returncode == code, done.stdout + done.stderr
    assert "EncodingWarning" not in done.stderr or str(REPOSITORY / "rig") not in done.stderr, done.stderr
    return done.stdout


def read(*path):
    return json.loads(Path(*path).read_bytes())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "José O'Brien (Łódź)").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("RIG_CACHE", str(USER_CACHE))  # for its model
    monkeypatch.setenv("PYTHONWARNDEFAULTENCODING", "1")
    for name in ("PYTHONUTF8", "PYTHONIOENCODING"):
        monkeypatch.delenv(name, raising=False)


def test_the_starter_suite_passes_against_the_baseline_that_linux_made():
    assert "Łódź" in rig("init", "Łódź suite")
    rig(
        "-C", "Łódź suite", "run", "--only", "quiet_help-03", "--help-runs", "1", "--no-cache", "--out", "out"
    )
    assert read("Łódź suite/out/report.json")["verdict"] == "pass"


def test_a_reader_that_stops_early_changes_no_exit_status():
    with started([*RIG, "device", "--faults"]) as process:
        process.stdout.close()
        process.stdout = None
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.longest
def test_recordings_are_imported_played_compared_located_and_swept():
    Path("Ward 3").mkdir()
    shutil.copy(REPOSITORY / "fixtures/quiet_help-03.wav", "Ward 3/Zoë.wav")
    shutil.copy(REPOSITORY / "fixtures/everyday-09.wav", "Ward 3/light.wav")
    Path("list.csv").write_bytes(MANIFEST.encode("utf-8-sig"))  # as Excel saves it
    rig("init", "suite", "--empty")
    os.chdir("suite")
    rig("fixtures", "import", str(Path("..", "list.csv")), "--consent", "synthetic")
    Path("gates.yaml").write_text(SETTINGS + GATES, "utf-8")
    rig("baseline", "update", "--reason", "first")

    assert "Łódź" in rig("run", "--runs", "4", "--out", "before")
    rig("run", "--pipeline", script("my tools/dsp.py", QUIETER), "--out", "after", code=1)
    assert [gate["name"] for gate in read("after/report.json")["gates"] if gate["status"] == "fail"] == [
        "signal"
    ]
    rig("run", "--pipeline", "./no-such-dsp", code=2)
    rig("compare", "before", "before", "--out", "compared")
    assert read("compared/compare.json")["result"] == "same"

    rig("sweep", "call", "--vary", "level", "--values", "0,-6", "--out", "swept")
    assert Path("swept/sweep.png").read_bytes().startswith(b"\x89PNG")

    with started([*RIG, "device"]) as device:
        port = device.stdout.readline().strip()
        rig("doctor", "--path", "inject", "--port", port)
        Path("gates.yaml").write_text(SETTINGS, "utf-8")  # which needs no baseline of this path
        rig("run", "--path", "inject", "--port", port)
        rig("locate", "call", "--fault", "level:-90", "--port", port, "--out", "located", code=1)
    stages = {stage["name"]: stage["result"] for stage in read("located/locate.json")["stages"]}
    assert [stages[name] for name in ("direct", "loopback", "inject")] == ["kept", "lost", "kept"]

    rig("fixtures", "withdraw", "light", "--why", "consent withdrawn")
    assert not Path("fixtures/light.wav").exists()
    runs = len(list(Path("runs").iterdir()))
    rig("prune", "--max-runs", "0")
    assert len(list(Path("runs").iterdir())) < runs
