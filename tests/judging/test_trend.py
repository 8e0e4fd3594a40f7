import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.running import append, edit, forget, louder, pipeline, rig, run
from support.stand_in import STARTER

from rig.baseline.file import read_baseline
from rig.baseline.summary import Ladder
from rig.gates.suite import load_suite
from rig.judging.drift import drift
from rig.judging.history_entries import entry_of_baseline
from rig.store import history


def shown(*arguments):
    return json.loads(rig("trend", "--json", *arguments, code=0).out)["trends"]


def build(hiss=0):
    return "--pipeline", pipeline(f"[v+(i*7919%{2 * hiss + 1})-{hiss} for i,v in enumerate(x)]")


def accept(reason, *arguments):
    rig("baseline", "update", "--reason", reason, *arguments, code=0)
    shutil.rmtree(".rig")  # as on a runner that keeps nothing


@pytest.fixture
def small_suite(plain_suite):
    for name in ("toilet", "susan", "hum"):
        forget(name)
    Path("gates.yaml").write_text("quorum: {runs: 2, need: 1, help_runs: 1}\n")


@pytest.mark.slow
def test_accepted_builds_that_slide_warn_and_a_seed_an_addition_or_an_improvement_does_not(small_suite):
    accept("one", *build(hiss=100))
    accept("another seed", *build(hiss=100), "--seed", 5)
    words = ("--id", "new", "--text", "never said", "--speaker", "s", "--consent", "c", "--synthetic")
    rig("fixtures", "add", STARTER / "non_speech-03.wav", *words, code=0)
    accept("a hard clip", *build(hiss=100), "--accept-hard")
    [trend] = shown()
    assert [(row["clips"], row["passed_share"]) for row in trend["releases"]] == [(2, 1), (2, 1)]
    assert (trend["warnings"], trend["drift"]["clips"]) == ([], 2)

    accept("cleaner", *build())
    [trend] = shown()
    assert (trend["warnings"], trend["drift"]["hearing"]["result"]) == ([], "better")

    accept("as it was", *build(hiss=100))
    assert shown()[0]["warnings"] == []
    [trend] = shown("--since", "CLEANER")
    assert [row["decision"] for row in trend["releases"]] == ["cleaner", "as it was"]
    assert [each[:-1] for each in trend["warnings"]] == [
        "call: the help phrase has slid from 0.99 in cleaner to 0.8"
    ]
    assert "Hearing score: " in rig("trend", "--since", "cleaner", "--only", "call", code=0).out
    assert "which has as it was, cleaner" in rig("trend", "--since", "v9", code=2).err
    assert "Name one" in rig("trend", "--since", "e", code=2).err


def test_a_loss_of_the_whole_suite_or_of_a_margin_warns(suite):
    own = load_suite(suite)
    then = entry_of_baseline(read_baseline(Path("baseline/loopback.json")), own)

    def with_calls(entry, edge_db, hearing):
        ladder = Ladder(stimulus="s", heard={at: (int(at > edge_db),) * 8 for at in range(21, 49, 3)})
        results = {
            name: clip.replaced(
                hearing=tuple(score * hearing for score in clip.hearing),
                edges={"quiet": ladder} if name == "call" else {},
            )
            for name, clip in entry.results.items()
        }
        return entry.replaced(results=results)

    before, after = with_calls(then, 30, 1), with_calls(then, 36, 0.9)
    worse, margin = drift(before, after, own).losses
    assert (worse.startswith("it hears worse in all clips"), margin) == (
        True,
        "the margin in quiet has lost 6.0 dB",
    )
    assert drift(after, before, own).losses == ()


@pytest.mark.slow
def test_small_steps_that_add_up_past_a_tolerance_warn(small_suite):
    for gain in (1, 0.9, 0.81):
        accept(f"gain {gain}", *louder(gain))
    assert [each.split(" by ")[0] for each in shown()[0]["warnings"]] == ["Since gain 1, level_db has crept"]


def test_only_a_labelled_run_joins_the_trend_and_git_can_keep_it(suite):
    edit("gates.yaml", "gates:", "quorum: {runs: 1, need: 1, help_runs: 1}\ngates:")
    tuning = run("--only", "hum", code=0).report
    run("--only", "hum", "--fault", "level:-1", "--decision", "planted", code=0)
    assert [row["decision"] for row in tuning["trend"]["releases"]] == ["first"]
    labelled = run("--tier", "full", "--decision", "release 2.4", code=0).report
    assert (labelled["trend"]["drift"]["since"], labelled["warnings"]) == ("first", [])
    assert len(shown("--all")[0]["releases"]) == 3
    shutil.rmtree(".rig")
    assert [row["decision"] for row in shown()[0]["releases"]] == ["first", "release 2.4"]
    assert "has nobody" in rig("trend", "--only", "nobody", code=0).out


def test_what_git_keeps_of_a_release_holds_no_word_and_follows_a_restriction_and_a_withdrawal(suite):
    def kept():
        [file] = Path("baseline/history").glob("*.jsonl")
        return file.read_text()

    run("--tier", "full", "--runs", 1, "--decision", "release 2.4", code=0)
    fixture = load_suite(suite).fixtures["susan"]
    assert ("daughter" in kept(), kept().count(fixture.answer_hash), fixture.hearing_hash in kept()) == (
        False,
        1,
        False,
    )
    rig("fixtures", "restrict", "susan", code=0)
    assert (fixture.answer_hash in kept(), shown()[0]["drift"]["clips"]) == (False, 5)
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert "susan" not in json.loads(kept())["results"]


def test_the_history_can_live_elsewhere_and_takes_concurrent_writers(plain_suite, tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_HISTORY", str(path := tmp_path / "shared" / "history.jsonl"))
    run("--only", "hum", "--runs", 1, "--path", "direct", code=0)
    [line] = history.read_history(suite := load_suite(plain_suite)).entries
    append(path, '{"format": 1, "id": "cut sh')
    with ThreadPoolExecutor(3) as pool:  # each append takes the file's lock, as another process would
        list(pool.map(history.append, [path] * 90, (line.replaced(id=str(n)) for n in range(90))))
    assert len(history.read_history(suite).entries) == 91
    assert "1 unreadable line" in rig("trend", code=0).out


def test_a_history_that_cannot_be_written_changes_no_verdict(plain_suite, monkeypatch):
    monkeypatch.setenv("RIG_HISTORY", "gates.yaml/history.jsonl")
    assert "not in the history" in run("--only", "hum", "--runs", 1, "--path", "direct", code=0).out
