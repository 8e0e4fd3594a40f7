"""Better or worse, as its users ask it: `rig compare`, and a run against its baseline."""

import json
import shutil
from pathlib import Path

import pytest
from support.running import GATES, append, edit, files_holding, pipeline, rig, run
from support.stand_in import hearing

from rig.audio.samples import read_wav

HISS = "noise:-48"  # the stand-in grows unsure of the quiet call's words, and still hears them all
SAME_HISS = pipeline("(lambda r:[v+r.randint(-220,220) for v in x])(__import__('random').Random(len(x)))")


def compare(a, b, code):
    done = rig("compare", a, b, "--out", "compared", code=code)
    done.found = (
        json.loads(file.read_text("utf-8")) if (file := Path("compared/compare.json")).exists() else None
    )
    return done


@pytest.fixture
def runs(plain_suite):
    """No baseline is needed."""
    shutil.rmtree("baseline")
    run("--tier", "full", "--runs", 4, out="clean", code=0)
    run("--tier", "full", "--runs", 4, "--fault", HISS, out="hiss")


def test_it_says_better_worse_or_same_with_calls_first_and_what_changed_in_the_signal(runs):
    worse = compare("clean", "hiss", code=1)
    assert (worse.found["result"], worse.found["groups"][0]["name"]) == ("worse", "calls for help")
    assert [finding["fault"] for finding in worse.found["findings"]][:1] == ["noise"]
    assert worse.found["clips"][0]["clip"] == "call"
    assert "WORSE: B hears worse than A" in worse.out
    page = Path("compared/compare.html").read_text("utf-8")
    assert page.count("<audio") == 3 * 5
    assert "noise_dbfs" in page
    assert compare("hiss", "clean", code=0).found["result"] == "better"
    assert compare("clean", "clean", code=0).found["result"] == "same"

    shutil.rmtree("hiss/captures")
    compare("clean", "hiss", code=1)
    assert "No audio: its capture is no longer in the run" in Path("compared/compare.html").read_text("utf-8")


def test_a_withdrawal_takes_a_comparison_with_it(runs):
    compare("clean", "hiss", code=1)
    assert files_holding("daughter", "compared")
    Path("compared/notes").mkdir()
    for name in ("compare.html", "compare.json"):
        Path("compared/notes", name).write_text("somebody's own")
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert files_holding("daughter", "compared") == []
    assert len(files_holding("somebody's own", "compared")) == 2


def test_a_crash_is_worse_and_an_unfinished_run_is_never_the_same(plain_suite):
    run("--only", "light", out="a", code=0)
    run("--only", "light", "--fault", "crash", out="crash", code=1)
    assert compare("a", "crash", code=1).found["result"] == "worse"
    assert compare("crash", "a", code=0).found["result"] == "better"
    assert compare("crash", "crash", code=1).found["result"] == "cannot_tell"
    lines = Path(shutil.copytree("a", "part"), "journal.jsonl").read_text("utf-8").splitlines(keepends=True)
    lines.remove(next(line for line in lines if '"reading"' in line))
    Path("part/journal.jsonl").write_text("".join(lines))
    done = compare("a", "part", code=2)
    assert (done.found["result"], "1 planned trial could not" in done.out) == ("cannot_tell", True)


def test_a_call_that_is_missed_only_in_repetitions_that_a_lacks_is_no_pass(plain_suite):
    only = ("--path", "direct", "--only", "call", "--no-cache", "--runs")
    first = read_wav(Path("a", run(*only, 1, out="a").report["trials"][0]["capture"]))
    deaf = hearing(lambda text, samples: text if len(samples) == len(first) or not samples[:2].any() else "")
    run(*only, 3, out="b", code=1, recogniser=deaf)
    assert compare("a", "b", code=2).found["groups"][0]["failures"] == [0, 2]


def test_runs_that_cannot_be_compared_are_refused_and_leave_no_older_answer(plain_suite, monkeypatch):
    direct = ("--path", "direct", "--no-cache", "--only")
    run(*direct, "light", out="a")
    run(*direct, "susan", out="other")
    compare("a", "a", code=0)
    done = compare("a", "other", code=2)
    assert ("no valid trial of this suite in common" in done.err, done.found) == (True, None)
    assert "is not a run directory" in compare("a", "fixtures", code=2).err
    monkeypatch.setenv("STAND_IN_LOGPROB", "-0.9")
    run(*direct, "light", out="elsewhere")
    assert "or make both runs on one machine" in compare("a", "elsewhere", code=2).err


def test_another_recogniser_is_compared_by_its_words_alone(plain_suite):
    run("--path", "direct", "--only", "light", out="a")
    append("gates.yaml", "recogniser: {model: another}\n")
    run("--path", "direct", "--only", "light", out="b", recogniser=hearing(lambda *_: "Please"))
    found = compare("a", "b", code=1).found
    assert (found["groups"][0]["hearing"], found["groups"][0]["wer"]["after"]) == (None, 0.8)
    assert "since the recognisers differ" in " ".join(found["notes"])


@pytest.mark.slow
def test_a_run_says_against_its_baseline_whether_it_hears_better_or_worse(suite):
    append("gates.yaml", "  - {name: hearing, kind: hearing, why: It sees more than WER.}\n")
    same = run(code=0)
    assert (same.report["comparison"]["result"], "PASS (exit 0)" in same.out) == ("same", True)
    assert 0.9 < same.report["metrics"]["hearing"] <= 1
    assert [trial["hearing"] is None for trial in same.report["trials"]] == [
        trial["fixture"] == "hum" for trial in same.report["trials"]
    ]
    worse = run("--pipeline", SAME_HISS, code=1)
    assert "FAIL: signal, hearing (hears worse)" in worse.out
    assert worse.report["metrics"]["wer"] == 0

    assert "hears worse" in rig("baseline", "update", "--pipeline", SAME_HISS, "--reason", "x", code=0).out
    better = run("--pipeline", "cat", code=1)
    assert "FAIL: signal (changed, and hears better)" in better.out
    assert "Likely cause" not in better.out + Path("out/report.html").read_text("utf-8")
    edit("gates.yaml", "kind: signal,", "kind: signal, changes: allow_if_no_worse,")
    passed = rig("judge", "out", code=0).out
    assert "PASS (changed, and hears better)" in passed
    assert "Help phrases against the baseline: better" in passed


def test_with_another_recogniser_a_listed_hearing_gate_cannot_be_met(suite):
    Path("gates.yaml").write_text(
        f"{GATES}  - {{name: hearing, kind: hearing, why: x}}\nrecogniser: {{model: b}}\n"
    )
    done = run("--only", "light", code=2)
    assert done.gate("hearing")["status"] == "unmeasured"
    assert "Better with this recogniser" in done.out
    Path("gates.yaml").write_text(f"{GATES}recogniser: {{model: b}}\n")
    assert run("--only", "light", code=0).gate("wer")["status"] == "pass"


def test_a_restricted_phrase_that_slides_is_not_named_in_shared_output(suite, monkeypatch):
    edit("fixtures/fixtures.yaml", "    text: I am on the floor, please help me, I cannot get up.\n", "")
    edit("fixtures/fixtures.yaml", "    help_phrase: please help me\n", "    restricted: true\n")
    Path("fixtures/restricted").mkdir()
    Path("fixtures/call.wav").rename("fixtures/restricted/call.wav")
    words = "text: I am on the floor, please help me, I cannot get up.\nhelp_phrase: please help me\n"
    Path("fixtures/restricted/call.yaml").write_text(f"format: 1\n{words}")
    append("gates.yaml", "  - {name: hearing, kind: hearing, why: x}\n")
    monkeypatch.setenv("CI", "1")
    run("--only", "call", "--runs", 7, out="a", code=0)
    done = run("--only", "call", "--runs", 7, "--fault", HISS, out="b", code=1)
    assert done.report["comparison"]["slides"][0]["words"] == "please help me"
    shared = [Path(name).read_text("utf-8") for name in ("b/report.md", "b/junit.xml", ".rig/history.jsonl")]
    compared = compare("a", "b", code=1)
    assert compared.found["slides"]
    assert "help me" not in "".join([done.text, *shared, compared.text, json.dumps(compared.found)])


@pytest.mark.parametrize("fault", ["level:-6", "lost", "once_per_boot", "dither"])
def test_it_says_of_two_runs_what_a_run_says_of_a_baseline_made_from_the_first(plain_suite, fault):
    run("--tier", "full", "--runs", 5, out="a", code=0)
    rig("baseline", "update", "--from", "a", "--reason", "A", code=0)
    report = run("--tier", "full", "--runs", 1, "--seed", 1, "--fault", fault, out="b").report
    rig("compare", "a", "b", "--out", "both")
    found = json.loads(Path("both/compare.json").read_text())
    assert found["groups"] == report["comparison"]["groups"]
    assert [each for each in report["findings"] if each not in found["findings"]] == []
    assert (bool(found["findings"]), found["signal"]) == (fault != "dither", report["signal"]["signal"])


def test_cannot_tell_says_how_many_more_trials_would_settle_it(plain_suite):
    for name, seed in (("a", 1), ("b", 2)):
        run("--runs", 1, "--seed", seed, out=name, code=0)
    out = rig("compare", "a", "b", "--out", "c", code=0).out
    found = json.loads(Path("c/compare.json").read_text())
    runs, trials = found["to_settle"]["runs"], found["trials"]
    assert found["result"] == "cannot_tell"
    assert found["to_settle"]["more_trials"] == pytest.approx(trials * (runs - 1), rel=0.05)
    assert f"run both with `--runs {runs}`" in out
    assert runs < 30
