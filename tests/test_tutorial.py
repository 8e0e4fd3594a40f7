"""The commands that a newcomer types first, as the README and the tutorial give them, with Whisper itself."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.needs import need_program
from support.running import REPOSITORY

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("new_user")]


@pytest.fixture
def new_user(whisper_models, tmp_path, monkeypatch):
    """An empty directory, and a cache with nothing but the model."""
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text("utf-8"), re.DOTALL)
    return "".join(blocks).splitlines()


def follow(lines):
    """In one shell. Each command has to exit as its comment says, or else with 0."""
    checked = [
        re.sub(r"(.*) # exits (\d).*", r"status=0; \1 || status=$?; test $status = \2", line)
        for line in lines
    ]
    script = "\n".join([f'rig() {{ {shlex.quote(sys.executable)} -m rig "$@"; }}', *checked])
    done = subprocess.run([need_program("sh"), "-exc", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def read(*path):
    return json.loads(Path(*path).read_text("utf-8"))


def failed_gates(report):
    return {gate["name"] for gate in report["gates"] if gate["status"] == "fail"}


def test_the_readme_reaches_a_pass_and_a_failure():
    follow(line for line in commands_of("README.md") if line.startswith("rig "))
    heard, swallowed = map(read, sorted(Path("demo/runs").glob("*/report.json")))
    assert [trial["outcome"] for trial in heard["trials"]] == ["pass"] * 8
    assert (swallowed["findings"][0]["fault"], swallowed["stopped_early"]) == ("gated", True)


@pytest.mark.longest
def test_the_tutorial_catches_a_regression_and_accepts_an_improvement():
    need_program("cc")
    follow(commands_of("docs/tutorial.md"))
    shipped, raised, lowered, accepted = (
        read("suite", run, "report.json") for run in ("shipped", "raised", "lowered", "accepted")
    )
    assert (shipped["verdict"], accepted["verdict"]) == ("pass", "pass")

    assert {trial["fixture"] for trial in raised["trials"] if trial["outcome"] == "fail"} == {
        "floor",
        "chest",
    }
    assert "help_phrase" in failed_gates(raised)
    assert raised["findings"][0]["fault"] == "gated"

    assert failed_gates(lowered) == {"signal"}
    comparison = read("suite/comparison/compare.json")
    assert comparison["result"] == "better"
    assert shipped["margins"][0]["threshold_db"] == pytest.approx(44, abs=2)
    assert comparison["b"]["margins"][0]["change_db"] == pytest.approx(9, abs=1.5)
    assert "noise_dbfs" in comparison["moved"]
    assert shipped["metrics"]["wer"] == lowered["metrics"]["wer"] == 0
    surer = {slide["clip"] for slide in comparison["slides"] if slide["after"] > slide["before"]}
    assert surer == {"floor", "chest"}
    assert all(Path("suite", page).exists() for page in ("raised/report.html", "comparison/compare.html"))

    assert read("suite/baseline/loopback.json")["reason"].startswith("lower threshold")
