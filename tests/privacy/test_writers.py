"""No command overwrites what changed since it read."""

import json
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from support.running import command, edit, files_holding, rig
from support.stand_in import STARTER, hearing

from rig.baseline import acceptance
from rig.privacy.holdings import transcripts
from rig.suite.fixtures import load_index
from rig.workflows import add

pytestmark = pytest.mark.slow

BASELINE = Path("baseline/loopback.json")
NEW = (STARTER / "non_speech-03.wav", "--id", "new", "--text", "", "--speaker", "s", "--consent", "c")


def while_it_plays(other, *words, code):
    """`other` runs to its end in a process of its own, after the first transcript."""
    waiting = [other]

    def meanwhile(text, _):
        while waiting:
            subprocess.run(command(*waiting.pop()), capture_output=True, check=False)
        return text

    transcripts().clear()  # the signal measures may stay
    return rig(*words, "--reason", "slow", recogniser=hearing(meanwhile), code=code)


@pytest.mark.parametrize("accept", ["extend", "update"])
@pytest.mark.parametrize("closing", [("withdraw", "call", "--why", "asked"), ("restrict", "call")])
def test_her_words_are_not_written_back_into_the_baseline(suite, accept, closing):
    rig("fixtures", "add", *NEW, code=0)
    while_it_plays(("fixtures", *closing), "baseline", accept, code=2)
    assert not files_holding("floor", "baseline")


@pytest.mark.parametrize("accept", ["extend", "update"])
def test_a_baseline_that_was_accepted_meanwhile_is_kept(suite, accept):
    rig("fixtures", "add", *NEW, code=0)
    other = ("baseline", "update", "--all", "--reason", "quick", "--out", "quick")
    done = while_it_plays(other, "baseline", accept, code=2)
    assert "changed while" in done.err
    assert json.loads(BASELINE.read_text())["reason"] == "quick"


def test_an_edit_of_the_index_during_an_import_is_kept(suite, monkeypatch):
    def write_and_edit(path, samples, write=add.write_wav):
        write(path, samples)
        edit("fixtures/fixtures.yaml", "intent: toilet", "intent: drink")

    monkeypatch.setattr(add, "write_wav", write_and_edit)
    assert "changed while" in rig("fixtures", "add", *NEW, code=2).err
    assert load_index(suite).by_id["toilet"].intent == "drink"
    assert not list(Path("fixtures").rglob("new.*"))


def test_a_restricted_fixture_that_is_withdrawn_before_it_is_in_the_baseline_does_not_enter_it(suite):
    rig("fixtures", "add", *NEW, code=0)
    store = acceptance.store

    def withdraw_first(*arguments):
        subprocess.run(
            command("fixtures", "withdraw", "new", "--why", "asked"), capture_output=True, check=False
        )
        return store(*arguments)

    with mock.patch.object(acceptance, "store", withdraw_first):
        assert "new was withdrawn" in rig("baseline", "extend", "--reason", "slow", code=2).err
    assert "new" not in json.loads(BASELINE.read_text())["clips"]
