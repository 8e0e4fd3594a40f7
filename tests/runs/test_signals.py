"""However a command is ended, it leaves no older verdict standing and no process running."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.running import command, rig, run, started, wait_until

from rig.store.directory import PRIVATE_REPORT, QUALIFICATION_PAGE, REPORT_FILES

pytestmark = pytest.mark.slow

# Sends itself the signal as the command line's parser starts to load.
EARLY = """
import os, sys
class Hook:
    def find_spec(self, name, *_):
        if name == "typer":
            os.kill(os.getpid(), {})
sys.meta_path.insert(0, Hook())
from rig.__main__ import main
main()
"""


REPORTS = [name for name in REPORT_FILES if name not in (PRIVATE_REPORT, QUALIFICATION_PAGE)]


@pytest.fixture
def passed(plain_suite):
    run("--only", "hum", "--runs", 1, "--path", "direct", code=0)


def standing():
    return [name for name in REPORT_FILES if Path("out", name).exists()]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_as_the_rig_loads_leaves_no_earlier_pass(passed, how):
    words = [sys.executable, "-c", EARLY.format(int(how)), "-C", "suite", "run", "--out", "out"]
    done = subprocess.run(words, cwd="..", capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip(), standing()) == (2, "Interrupted.", [])


@pytest.mark.parametrize(
    "words", [["run", "--tier", "ful"], ["run", "--resum"], ["judge"], ["soak", "--hours", "x"], ["qualify"]]
)
def test_a_mistyped_command_leaves_no_earlier_pass_and_loses_nothing(passed, words):
    rig(*words, "--out=out", code=2)
    assert standing() == []
    assert Path("out/journal.jsonl").exists()
    run("--only", "hum", "--runs", 1, "--path", "direct", code=0)
    assert {path.name for path in Path("out/previous").glob("*/*")} == {
        *REPORTS,
        "captures",
        "journal.jsonl",
    }
    assert [path.name for path in Path("out/previous").iterdir()] == ["1"]


@pytest.mark.parametrize("words", [("run", "--pipeline"), ("run", "--resume=yes"), ("--quiet", "run", "-x")])
def test_nor_does_a_mistake_just_before_out(passed, words):
    rig(*words, "--out", "out", code=2)
    assert standing() == []


def test_a_last_flag_with_no_value_leaves_no_earlier_pass(passed):
    rig("run", "--out", "out", "-C", code=2)
    assert standing() == []


def test_asking_for_help_moves_nothing(passed):
    rig("run", "--out", "out", "--help", code=0)
    assert standing() == REPORTS


@pytest.mark.parametrize(
    ("flag", "how"),
    [("--build", signal.SIGTERM), ("--device", signal.SIGHUP), ("--pipeline", signal.SIGTERM)],
)
def test_a_signal_ends_all_that_the_rig_started(plain_suite, flag, how):
    stubborn = "trap '' TERM HUP; sleep 600 & echo $! > child; wait"
    with started(command("run", "--out", "out", flag, stubborn)) as process:
        child = psutil.Process(int(wait_until(lambda: Path("child").exists() and Path("child").read_text())))
        try:
            process.send_signal(how)
            assert process.wait(60) == 2
            wait_until(lambda: not child.is_running() or child.status() == "zombie", 10)
        finally:
            psutil.wait_procs([child], 0)[1] and child.kill()
    assert "Interrupted" in Path("out/report.md").read_text()
