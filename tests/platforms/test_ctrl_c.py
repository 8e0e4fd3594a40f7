"""Ctrl-C ends a command promptly, wherever it waits, and is never taken for a crash of the firmware."""

import sys
from pathlib import Path

import pytest
from support.programs import at_a_keyboard, script
from support.running import REPOSITORY, command, journal, run, wait_until

pytestmark = pytest.mark.slow

WAITS = "import pathlib, time; pathlib.Path('waiting').touch(); time.sleep(600)"
# Each transcript takes a second, so the run is still at work long after its last capture.
SLOW_RIG = f"""
import sys, time
sys.path.insert(0, {str(REPOSITORY / "tests")!r})
from rig.cli import main
from support.stand_in import hearing
main(hearing(lambda text, _: time.sleep(1) or text))
"""


@pytest.mark.parametrize("flag", ["--build", "--pipeline"])
def test_it_stops_a_run_that_waits_for_a_command(plain_suite, flag):
    with at_a_keyboard(command("run", "--out", "out", flag, script("waits.py", WAITS))) as (process, press):
        wait_until(Path("waiting").exists)
        press()
        assert process.wait(8) == 2
    assert "Interrupted" in Path("out/report.md").read_text("utf-8")
    assert [entry for entry in journal() if entry.get("fault")] == []


def test_it_stops_a_run_that_waits_for_transcripts_and_the_run_can_go_on(plain_suite):
    def count(kind):
        return sum(entry["type"] == kind for entry in journal())

    plan = ("--path", "direct", "--only", "light", "--runs", "60")
    with at_a_keyboard([sys.executable, "-c", SLOW_RIG, "run", *plan, "--out", "out"]) as (process, press):
        wait_until(lambda: count("attempt") == 60)
        press()
        assert process.wait(60) == 2
    assert count("reading") < 50
    run("--resume", code=0)
    assert count("reading") == 60


def test_it_stops_a_device_that_nobody_has_connected_to(plain_suite):
    with at_a_keyboard(command("device")) as (process, press):
        assert process.stdout.readline().startswith("socket://")
        press()
        assert process.wait(8) == 0
