import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from support.running import append, pipeline, rig, run
from support.stand_in import hearing

from rig.gates.suite import load_suite
from rig.store import history

pytestmark = pytest.mark.usefixtures("shared_measures")


@pytest.fixture
def release(plain_suite):
    """Runs a release in which `susan` fails so many of its 5 trials."""
    Path("gates.yaml").write_text("quorum: {runs: 5, need: 3}\n")

    def go(failing, *arguments):
        turns = itertools.count()  # a canary starts with the fixture's own fade, and takes no turn
        deaf = hearing(lambda text, samples: "" if samples[:2].any() and next(turns) < failing else text)
        return run("--only", "susan", "--no-cache", "--path", "direct", *arguments, code=0, recogniser=deaf)

    return go


def test_a_sliding_fixture_warns_while_the_gates_are_green(release):
    assert not [release(failing).report["warnings"] for failing in (0, 1)][-1]
    assert "Warning: susan is sliding: 5/5, 4/5, 3/5" in release(2, "--decision", "ship 2.4").out
    shown = rig("trend", code=0).out
    assert "susan is sliding" in shown
    assert "ship 2.4" in shown


def test_a_sliding_help_phrase_warns_while_it_is_still_heard(plain_suite):
    def release(hiss):
        noisy = pipeline(f"[v+(i*7919%{2 * hiss + 1})-{hiss} for i,v in enumerate(x)]")
        return run("--only", "call", "--runs", 1, "--pipeline", noisy, code=0).report

    *_, second, third = map(release, (0, 120, 220))
    assert "sliding" not in " ".join(second["warnings"])
    assert "call: the help phrase is sliding: hearing 0.99, 0.79, 0.49" in " ".join(third["warnings"])
    scores = [each["help_hearing"] for each in third["trend"]["releases"]]
    assert scores == sorted(set(scores), reverse=True)


def test_a_single_unlucky_run_does_not_warn(release):
    assert [release(failing).report["warnings"] for failing in (0, 0, 2, 0, 1)] == [[]] * 5


def test_a_level_creeping_down_within_tolerance_warns(suite):
    runs = [
        run("--only", "susan", "--runs", 1, "--pipeline", pipeline(f"[round(v*{g}) for v in x]"), code=0)
        for g in (1, 0.95, 0.9)
    ]
    assert [bool(done.report["warnings"]) for done in runs] == [False, False, True]
    assert "level_db is creeping down" in runs[-1].out
    assert rig("trend", "--only", "susan", code=0).out.count("virtual-device pipeline") == 3


def test_planted_faults_and_other_paths_stay_out_of_a_trend(plain_suite):
    for arguments in ([], ["--fault", "level:-0.5"], ["--fault", "level:-1"], ["--path", "direct"]):
        assert not run("--only", "susan", "--runs", 1, *arguments, code=0).report["warnings"]
    shown = rig("trend", code=0).out
    assert "fault" not in shown
    assert shown.count("recogniser") == 2


def test_the_history_can_live_elsewhere_and_takes_concurrent_writers(plain_suite, tmp_path, monkeypatch):
    import multiprocessing

    monkeypatch.setenv("RIG_HISTORY", str(path := tmp_path / "shared" / "history.jsonl"))
    run("--only", "hum", code=0)
    [line] = history.read_history(suite := load_suite(plain_suite)).entries
    append(path, '{"format": 1, "id": "cut sh')
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        copies = [line.model_copy(update={"id": str(number)}) for number in range(90)]
        list(pool.map(history.append, [path] * 90, copies))
    assert len(history.read_history(suite).entries) == 91
    assert "1 unreadable line" in rig("trend", code=0).out


def test_a_history_that_cannot_be_written_changes_no_verdict(plain_suite, monkeypatch):
    monkeypatch.setenv("RIG_HISTORY", "gates.yaml/history.jsonl")
    assert "not in the history" in run("--only", "hum", code=0).out
