import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.running import append, pipeline, rig, run
from support.stand_in import hearing

from rig.gates.suite import load_suite
from rig.store import history


def test_a_sliding_fixture_warns_while_the_gates_are_green(plain_suite):
    def release(failing, *arguments):
        turns = itertools.count()  # a canary starts with the fixture's own fade, and takes no turn
        deaf = hearing(lambda text, samples: "" if samples[:2].any() and next(turns) < failing else text)
        return run("--only", "susan", "--no-cache", "--path", "direct", *arguments, code=0, recogniser=deaf)

    Path("gates.yaml").write_text("quorum: {runs: 3, need: 1}\n")
    assert not [release(failing).report["warnings"] for failing in (0, 1)][-1]
    assert "Warning: susan is sliding: 3/3, 2/3, 1/3" in release(2, "--decision", "ship 2.4").out
    shown = rig("trend", code=0).out
    assert "susan is sliding" in shown
    assert "ship 2.4" in shown


def test_a_sliding_help_phrase_and_a_creeping_level_warn_while_the_call_is_still_heard(plain_suite):
    def release(gain, hiss):
        noisy = pipeline(f"[round({gain}*(v+(i*7919%{2 * hiss + 1})-{hiss})) for i,v in enumerate(x)]")
        return run("--only", "call", "--runs", 1, "--pipeline", noisy, code=0).report

    *_, second, third = map(release, (1, 0.95, 0.9), (0, 120, 220))
    assert not re.search("sliding|creeping", " ".join(second["warnings"]))
    assert "call: the help phrase is sliding: hearing 0.99, 0.79, 0.49" in " ".join(third["warnings"])
    assert "level_db is creeping down" in " ".join(third["warnings"])
    scores = [each["help_hearing"] for each in third["trend"]["releases"]]
    assert scores == sorted(set(scores), reverse=True)
    assert rig("trend", "--only", "call", code=0).out.count("virtual-device pipeline") == 3
    assert "No run of hum" in rig("trend", "--only", "hum", code=0).out


def test_planted_faults_and_other_paths_stay_out_of_a_trend(plain_suite):
    for arguments in ([], ["--fault", "level:-1"], ["--path", "direct"]):
        run("--only", "hum", "--runs", 1, *arguments, code=0)
    shown = rig("trend", code=0).out
    assert "fault" not in shown
    assert shown.count("recogniser") == 2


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
