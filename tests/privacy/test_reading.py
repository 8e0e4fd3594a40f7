"""A command that only reads changes no file, even while a withdrawal or a restriction is unfinished."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.running import REPOSITORY, files_holding, journal, killed_at, rig
from support.stand_in import STARTER

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

READING = (
    ("fixtures", "list"),
    ("fixtures", "verify"),
    ("trend",),
    ("audit", "--json"),
    ("score", "../pairs.csv"),
    ("verify", REPOSITORY / "tests/released/9dd4e43/rehearsal.zip"),
    ("doctor",),
    ("prune", "--max-runs", 0, "--dry-run"),
)


@pytest.fixture(autouse=True)
def _bench_lock_elsewhere(tmp_path_factory, monkeypatch):
    """The doctor takes its turn at the bench."""
    monkeypatch.setenv("RIG_LOCK_DIR", str(tmp_path_factory.mktemp("locks")))


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and hash(path.read_bytes()))
        for path in folder.rglob("*")
    }


def said_by_each_without_a_change(tmp_path):
    Path("../pairs.csv").write_text("id,reference,hypothesis\na,tea,tea\n")
    Path("bench.yaml").write_text("reconnect_s: 0.01\n")  # or the doctor would wait for a board
    before, said = snapshot(tmp_path), []
    for words in READING:
        said.append(rig(*words).text)
        assert snapshot(tmp_path) == before, words
    return said


@pytest.fixture
def played(suite):
    """Two runs have the call."""
    rig("run", "--only", "call", "--only", "light", "--runs", 1, code=0)
    [folder] = Path("runs").iterdir()
    (folder / ".lock").write_text("a FileLock would empty this")
    shutil.copytree(folder, "runs/20200101-000000-loopback")  # one stays for the baseline's captures
    return folder


@pytest.mark.parametrize(
    ("closing", "first_steps", "said"),
    [
        (("withdraw", "call", "--why", "asked"), 1, "The withdrawal of call is not finished"),
        (("restrict", "call"), 3, "A restriction is not finished"),
    ],
)
def test_it_says_what_is_unfinished_and_its_advice_finishes_that(
    played, tmp_path, monkeypatch, closing, first_steps, said
):
    assert killed_at(first_steps, "fixtures", *closing)
    monkeypatch.setenv("CI", "true")
    every = said_by_each_without_a_change(tmp_path)
    assert [said in each and "floor" not in each for each in every] == [True] * len(READING)
    assert "Would remove" in every[-1]
    assert files_holding("floor", "baseline")
    rig(*re.search(r"`rig (.*?)`", every[0])[1].split(), code=0)
    assert not files_holding("floor", "baseline")
    assert rig("fixtures", "list", code=0).err == ""


def test_a_restriction_that_was_pulled_is_unfinished_while_a_run_here_has_its_words(played, tmp_path):
    theirs = shutil.copytree(".", tmp_path / "theirs", ignore=shutil.ignore_patterns("runs", ".rig"))
    rig("-C", theirs, "fixtures", "restrict", "call", code=0)
    Path("fixtures/call.wav").unlink()
    for name in ("fixtures/fixtures.yaml", "baseline/loopback.json"):
        shutil.copy(theirs / name, name)
    assert "A restriction is not finished" in rig("trend", code=0).err


def test_an_audit_does_not_repeat_what_the_device_said(played):
    [attempt] = [each for each in journal(played) if each.get("status") and "light" in str(each["key"])]
    lines = (played / "journal.jsonl").read_text().splitlines()
    spoilt = attempt | {
        "status": "invalid",
        "capture": None,
        "problem": 'it went quiet, saying "heard on the floor"',
    }
    kept = [line for line in lines[1:] if '"light"' not in line]
    (played / "journal.jsonl").write_text("\n".join([lines[0], *kept, json.dumps(spoilt), ""]))
    said = rig("audit", played, code=0).text
    assert ("it went quiet" in said, "floor" in said) == (True, False)


def test_a_new_checkout_gains_no_file_and_a_new_restricted_fixture_leaves_nothing_unfinished(suite, tmp_path):
    who = ("--speaker", "s", "--consent", "c")
    rig("fixtures", "add", STARTER / "everyday-01.wav", "--id", "new", "--text", "x", *who, code=0)
    shutil.rmtree(".rig")
    assert "not finished" not in "".join(said_by_each_without_a_change(tmp_path))
