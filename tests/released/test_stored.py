"""What a release stored opens whole. From 9dd4e43 on, it gives the verdicts that it gave then."""

import hashlib
import json
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from released.bridge import FIRST, PINNED, STILL_GATING
from released.scenario import RUNS
from support.running import command, device, edit, files_holding, journal, rig, run

from rig import migration
from rig.gates.suite import load_suite
from rig.privacy.stored import guarded_run
from rig.store import bundle
from rig.store.journal import read_journal


def decisions(report):
    """All that a job may act on, without the wording."""
    return {
        ("verdict", report["verdict"]),
        *((gate["name"], gate["status"]) for gate in report["gates"]),
        *(("finding", finding["fault"]) for finding in report["findings"]),
        *results(report),
    }


def results(report):
    trials = (
        (t["fixture"], t["condition"], t["run"], t["outcome"], t["transcript"]) for t in report["trials"]
    )
    return {("WER", report["metrics"]["wer"]), *trials}


def assert_judged_alike(release, then, now):
    """The first release's baseline can no longer be compared, so only what needs none still fails."""
    if release.name != FIRST:
        assert decisions(then) - decisions(now) == set()
        return
    assert results(then) == results(now)
    assert now["verdict"] == ("fail" if then["verdict"] == "fail" else "could_not_measure")
    assert any("from an older rig" in problem for problem in now["problems"])


def stored_report(release, name):
    return json.loads((release / "suite/runs" / name / "report.json").read_text())


def test_the_suite_has_the_same_fixtures_words_and_tombstones(stored):
    fingerprint = guarded_run(read_journal(Path("runs/passed")), load_suite(stored)).header.suite_fingerprint
    assert fingerprint in rig("fixtures", "verify", code=0).out
    listed = rig("fixtures", "list", code=0).out
    for words in ("Can you call my daughter Susan?", "restricted", "waived", "gone was withdrawn"):
        assert words in listed


@pytest.mark.parametrize("name", [*(name for name in RUNS if "shard" not in name), "alerts", "unfinished"])
def test_a_run_is_judged_as_it_was(release, stored, name):
    assert_judged_alike(
        release, stored_report(release, name), rig("judge", f"runs/{name}", "--out", "again").report
    )


def test_shards_join_into_the_whole_run(release, stored):
    now = rig("judge", "runs/shard-2", "runs/shard-1", "--out", "merged").report
    assert_judged_alike(release, stored_report(release, "passed"), now)


@pytest.mark.parametrize("name", ["conditions", "lost-frames", "missed-call"])
def test_the_same_options_give_the_same_audio_and_measures(release, stored, name):
    """A capture's name is the hash of its samples."""
    now = run(*RUNS[name][0].split(), "--no-cache")
    assert journal()[0]["stimuli"] == journal(f"runs/{name}")[0]["stimuli"]
    trials = {(t["fixture"], t["condition"], t["run"]): t for t in now.report["trials"]}
    for then in stored_report(release, name)["trials"]:
        trial = trials[then["fixture"], then["condition"], then["run"]]
        assert trial["capture"] == then["capture"]
        for measure, value in then["measures"].items():  # processors differ in the last digit
            assert trial["measures"][measure] == pytest.approx(value, abs=2 if measure == "rate_ppm" else 0.1)


@pytest.mark.parametrize("release", [FIRST], indirect=True)
def test_the_first_releases_baseline_names_the_one_command_that_renews_it(stored):
    rig("fixtures", "waive", "light", "--why", "The stand-in does not know it in a room", code=0)
    (problem,) = run("--only", "call", "--runs", 1, "--pipeline", "cat", code=2).report["problems"]
    (renew,) = re.findall("`rig (.*?)`", problem)
    assert "older rig" in rig("baseline", "extend", "--reason", "x", code=2).text
    rig(*shlex.split(renew), code=0)
    run("--only", "call", "--runs", 1, "--pipeline", "cat", code=0)


@STILL_GATING
def test_with_whisper_an_unfinished_run_resumes_and_the_baseline_still_gates(stored, whisper_models):
    def real(*words):
        done = subprocess.run([sys.executable, "-m", "rig", *words], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    before = journal("runs/unfinished")
    Path("go").touch()
    code, out = real("run", "--resume", "--out", "runs/unfinished")
    assert (code, "candidate" in out) == (0, False), out  # so the canaries were compared, and agreed
    assert journal("runs/unfinished")[: len(before)] == before
    code, out = real("run", "--only", "light", "--fault", "level")
    assert (code, "(level)" in out) == (1, True), out


def test_the_history_still_gives_its_runs_and_count_of_uses(release, stored):
    now = json.loads(rig("trend", "--all", "--json", code=0).out)
    then = json.loads((release / "outputs/trend.json").read_text())
    assert now["warnings"] == []
    rows = {row["date"]: row for each in now["trends"] for row in each["releases"]}
    lines = {
        line["date"]: line for line in map(json.loads, Path(".rig/history.jsonl").read_text().splitlines())
    }
    for date in (row["date"] for each in then["trends"] for row in each["releases"]):
        assert rows[date]["passed"] == sum(clip["passed"] for clip in lines[date]["clips"].values())
    uses = json.loads(rig("audit", "--json", code=0).out)["evaluation_count"]["details"]["runs"]
    assert uses == len(Path(".rig/history.jsonl").read_text().splitlines())


def test_the_bundle_verifies_with_its_digest(release, stored):
    digest = hashlib.sha256(zipfile.Path(release / "rehearsal.zip", "manifest.json").read_bytes()).hexdigest()
    out = rig("verify", release / "rehearsal.zip", "--digest", digest, code=0).out
    assert "Its verdict: pass" in out
    assert "trials of restricted fixtures" in out
    assert ("other rules" in out) == (release.name == FIRST)


@pytest.mark.parametrize(
    ("rules", "code", "words"),
    [(migration.rules(), 2, "but its evidence gives pass"), ("earlier", 1, "This rig's would be PASS")],
    ids=["these rules", "other rules"],
)
def test_a_verdict_that_the_evidence_does_not_give_is_a_fault_only_under_the_same_rules(
    tmp_path, rules, code, words
):
    with zipfile.ZipFile(PINNED / "9dd4e43/rehearsal.zip") as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if name != "manifest.json"}
    record = json.loads(entries["qualification.json"]) | {"rules": rules, "verdict": "fail"}
    bundle.seal(tmp_path / "b.zip", entries | {"qualification.json": json.dumps(record).encode()})
    assert words in rig("verify", tmp_path / "b.zip", code=code).text


def test_a_stored_search_is_still_known_to_have_no_gates(stored):
    edit("runs/passed/journal.jsonl", '"purpose":"run"', '"purpose":"sweep"')
    assert "no gates to apply" in rig("judge", "runs/passed", "--out", "again", code=2).out


@STILL_GATING
def test_a_baseline_from_a_newer_rig_is_not_compared(stored):
    edit("baseline/loopback.json", '"signal_version": 2', '"signal_version": 99')
    assert "from a newer rig" in rig("judge", "runs/passed", "--out", "again", code=2).out


def test_a_stored_sweep_shares_a_plot_with_a_new_one(release, stored):
    words = ("sweep", "call", "--runs", 1, "--values", 0, "--compare", release / "outputs/sweep.json")
    assert "a margin of" in rig(*words, code=0).out


def test_a_restricted_fixture_is_withdrawn_from_all_that_the_release_stored(stored):
    (stored / "runs/passed").rename(elsewhere := stored.parent / "elsewhere")
    Path(".rig/run-folders.txt").write_text(f"{elsewhere}\n")
    assert len(files_holding("call my daughter", stored.parent)) > 5
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert files_holding("call my daughter", stored.parent) == []


@STILL_GATING
@pytest.mark.xdist_group("sound")
def test_the_bench_file_calibration_and_acoustic_baseline_still_hold(stored, sound):
    Path("bench.yaml").write_text(Path("bench.yaml").read_text().partition("mqtt:")[0])
    with device("--mic", "room_microphone") as port:
        words = command(*f"run --path acoustic --tier full --only susan --port {port} --out out".split())
        done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(Path("out/report.json").read_text())
    assert report["baseline"].startswith("baseline/acoustic-ward.json")
    assert report["system"]["speech_db_spl"] == 60  # and the signal gate found that level as it was
