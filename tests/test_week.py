"""A team's week in a git repository, with an installed wheel and Whisper itself. Each hint is followed."""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.git import commit_all, git
from support.running import REPOSITORY, edit
from support.stand_in import CLIPS, HELP_CLIP, STARTER

from firmware_bridge import shell

pytestmark = pytest.mark.slow

DSP = """\
import array, random, sys
HISS = 150
heard, noise = array.array("h", sys.stdin.buffer.read()), random.Random(0).random
sys.stdout.buffer.write(array.array("h", [int(each + HISS * (2 * noise() - 1)) for each in heard]))
"""
GATES = """\
quorum: {runs: 2, need: 2, help_runs: 2}
qualification: {reliability: 40%}
gates:
  - {name: calls, kind: help_phrase, requirement: SRS-12, why: A resident has to be reached.}
"""


@pytest.fixture
def rig(whisper_models, tmp_path, monkeypatch):
    site = tmp_path / "site"
    install = [
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        site,
        REPOSITORY,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (tmp_path / "product").mkdir()
    monkeypatch.chdir(tmp_path / "product")
    environment = os.environ | {"PYTHONPATH": str(site), "RIG_CACHE": str(tmp_path / "cache")}
    where = [sys.executable, "-c", "import rig; print(rig.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(site))

    def rig(*words, code=0):
        words = [sys.executable, site / "bin/rig", *map(str, words)]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return rig


def hint(said, text=""):
    [command] = set(re.findall(r"`rig ((?:baseline|fixtures) [^`]*)`", said))
    return [text if word == "TEXT" else word for word in shlex.split(command)]


def accounts():
    return [file.read_text() for file in Path("baseline/history").glob("*.md")]


def test_from_the_first_recording_to_a_verified_release(rig):
    def add(name, source, *more):
        words = ("--id", name, "--text", CLIPS[source], "--speaker", name, "--consent", "c", "--synthetic")
        return rig("fixtures", "add", STARTER / f"{source}.wav", *words, *more)

    rig("init", ".", "--empty")
    commit_all()
    git("config", "user.name", "Dev One")
    Path("dsp.py").write_text(DSP)
    under_test = json.dumps({"pipeline": shell.join([sys.executable, "-S", "dsp.py"])})
    Path("gates.yaml").write_text(f"{GATES}under_test: {under_test}\n")
    add("floor", HELP_CLIP, "--help-phrase", "please help me")
    add("toilet", "everyday-03")
    rig("baseline", "update", "--reason", "the build that ships")
    rig("run", "--tier", "full", "--decision", "release 1.0")
    commit_all()

    edit("dsp.py", "= 150", "= 149")
    rig("run", "--runs", 1)
    commit_all()

    for branch, source in (("susan", "everyday-05"), ("light", "everyday-09")):
        git("checkout", "-b", branch, "main")
        accepted = rig(*hint(add(branch, source), f"a recording of {branch}"))
        assert re.search(r"after playing 5 trials.*Added: .*passes against", accepted, re.DOTALL), accepted
        commit_all()
    git("checkout", "main")
    git("merge", "susan")
    if git("merge", "--no-edit", "light", check=False).returncode:
        rig(*hint(rig("run", code=2)))
        commit_all()
    rig("run", "--tier", "full")

    edit("dsp.py", "= 149", "= 0")
    assert "cleaner than the baseline" in rig("run", "--runs", 1)
    rig("baseline", "update", "--reason", "no more hiss", "--by", "Dev Two")
    commit_all()
    assert sorted(re.search(r"Accepted by (.*) on", each)[1] for each in accounts()) == [
        *["Dev One"] * 3,
        "Dev Two",
    ]
    assert max(len(each.splitlines()) for each in accounts()) < 20

    sealed = rig(
        "qualify", "--rehearsal", "--decision", "release 1.1", "--tester", "QA-7", "--out", "release"
    )
    digest = re.search(r"sha256:\w+", sealed)[0]
    assert "by QA-7" in rig("verify", "release/rehearsal.zip", "--digest", digest)
    with zipfile.ZipFile("release/rehearsal.zip") as bundle:
        page = bundle.read("qualification.html").decode()
    for fact in (
        "QA-7",
        "SRS-12",
        "Dev Two",
        "release 1.0",
        "Clips: added light, susan",
        "no soak is attached",
    ):
        assert fact in page

    git("clone", ".", "../runner")  # which has nothing but what git keeps
    [trend] = json.loads(rig("-C", "../runner", "trend", "--since", "that ships", "--json"))["trends"]
    assert [row["decision"] for row in trend["releases"]] == [
        "the build that ships",
        "release 1.0",
        "no more hiss",
    ]
    assert (trend["drift"]["clips"], trend["warnings"]) == (4, [])
    assert trend["drift"]["signal"]["noise_dbfs"] < -10
