"""Kills, full disks, rivals and misbehaving programs: the right exit, the cause, and nothing lost."""

import errno
import itertools
import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest
from support.running import command, edit, journal, killed_at, pipeline, rig, run, started, wait_until
from support.stand_in import STARTER

from firmware_bridge import pipeline as pipelines

# Passes the two streams of the probe and three trials, then waits for a file.
STALLING = "echo >> streams; while [ $(wc -l < streams) -gt 5 ] && [ ! -e go ]; do sleep 0.05; done; cat"


def stalled(process):
    wait_until(lambda: process.poll() is not None or Counter(e["type"] for e in journal())["reading"] == 3)
    assert process.poll() is None, process.communicate()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_resumes_with_no_trial_lost_or_repeated(suite, how):
    with started(command("run", "--out", "out", "--runs", 2, "--pipeline", STALLING)) as process:
        stalled(process)
        children = psutil.Process(process.pid).children()
        assert "Another command is writing to out" in run(code=2).out
        process.send_signal(how)
        Path("go").touch() if how == signal.SIGKILL else None
        out, err = process.communicate(timeout=60)
    if how != signal.SIGKILL:
        assert (process.returncode, "Traceback" in err) == (2, False)
        assert "rig run --resume" in out
    assert not psutil.wait_procs(children, timeout=10)[1] or all(c.status() == "zombie" for c in children)
    before = journal()
    with Path("out/journal.jsonl").open("a") as file:
        file.write('{"type": "attempt", "key": ["su')
    Path("go").touch()
    assert "Cannot resume with another --seed" in run("--resume", "--seed", 3, code=2).out
    rig("run", "--resume", code=0)
    assert journal()[: len(before)] == before
    assert set(Counter(tuple(e["key"]) for e in journal() if e["type"] == "attempt").values()) == {1}
    assert len([entry for entry in journal() if entry["type"] == "reading"]) == 8


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda: edit("fixtures/fixtures.yaml", "light off", "light on"), "suite"),
        (
            lambda: Path("gates.yaml").write_text(
                Path("gates.yaml").read_text() + "recogniser: {window: full}"
            ),
            "recogniser",
        ),
        (lambda: Path("dsp.sh").write_text("head -c 9000"), "effect of the device on audio"),
    ],
)
def test_resuming_is_refused_after_a_change(plain_suite, change, what):
    Path("dsp.sh").write_text("cat")
    run("--only", "hum", "--pipeline", "sh dsp.sh", code=0)
    change()
    assert f"the {what} changed" in run("--resume", code=2).out


def test_a_run_cut_at_any_byte_of_its_journal_resumes_to_the_same_report(plain_suite):
    whole = run("--only", "susan", code=0).report["trials"]
    content = Path("out/journal.jsonl").read_bytes()
    for cut in range(0, len(content), len(content) // 9):
        Path("out/journal.jsonl").write_bytes(content[:cut])
        assert run("--resume", "--only", "susan", code=0).report["trials"] == whole


def test_a_cut_journal_is_never_judged_a_pass(plain_suite):
    run("--only", "susan", code=0)
    lines = Path("out/journal.jsonl").read_bytes().splitlines(keepends=True)
    Path("out/journal.jsonl").write_bytes(b"".join(line for line in lines if b'"reading"' not in line))
    assert "never transcribed" in rig("judge", "out", code=2).out


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_import_killed_at_any_step_adds_all_or_nothing(plain_suite):
    rows = [f"n{n},{STARTER}/non_speech-0{n}.wav,,none" for n in (4, 5)]
    Path("more.csv").write_text("\n".join(["id,audio,reference,speaker", *rows]))
    for step in itertools.count():
        killed = killed_at(step, "fixtures", "import", "more.csv", "--consent", "c")
        assert rig("fixtures", "verify", code=0).out.startswith("5 fixtures" if killed else "7 fixtures")
        if not killed:
            break
    assert step >= 5


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_baseline_update_killed_at_its_last_step_leaves_the_old_one(suite):
    before = Path("baseline/loopback.json").read_bytes()
    trials = sum(len(clip["errors"]) for clip in json.loads(before)["clips"].values())
    assert killed_at(trials + 25, "baseline", "update", "--reason", "second")  # those and 25 steps come first
    assert list(Path("baseline").glob(".*.partial"))
    assert Path("baseline/loopback.json").read_bytes() == before
    run("--only", "hum", code=0)


@pytest.mark.parametrize("written", [0, 3])
def test_a_full_disk_is_named_and_the_run_can_go_on(plain_suite, monkeypatch, written):
    run("--only", "hum", code=0)
    writes, replace = itertools.count(), Path.replace

    def filling(source, target):
        if ".partial" in source.name and "cache" not in str(target) and next(writes) >= written:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(target))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", filling)
        assert "No space left on device. Free some space" in run(code=2).out
        assert "No space" in rig("fixtures", "waive", "hum", "--why", "x", code=2).err
    assert not Path("out/report.json").exists()  # the earlier pass does not stand for this run
    run("--resume", code=0)
    assert not list(Path().rglob("*.partial"))


@pytest.mark.slow
def test_two_runs_at_once_share_a_suite_a_cache_and_a_history(suite):
    with started(command("run", "--seed", 5)) as first, started(command("run", "--seed", 5)) as second:
        assert [process.wait(120) for process in (first, second)] == [0, 0]
    assert (
        len(list(Path("runs").glob("*/report.json")))
        == len(Path(".rig/history.jsonl").read_text().splitlines())
        == 2
    )


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("sleep 987 & sleep 987", "hung"),
        ("echo 'bad coefficient' >&2; exit 3", "exited with status 3"),
        ("kill -SEGV $$", "signal 11"),
        ("yes 987", "flooded"),
        ("head -c 2000", "missed in 1 of 1"),
        ("yes 987 >&2", "hung"),
    ],
)
@pytest.mark.slow
def test_a_misbehaving_pipeline_fails_and_leaves_no_process(plain_suite, monkeypatch, program, message):
    monkeypatch.setattr(pipelines, "PATIENCE_S", -3 if message == "hung" else 10)
    assert message in run("--only", "call", "--runs", 1, "--pipeline", program, code=1).out
    left = [
        p
        for p in psutil.process_iter(["cmdline", "cwd"])
        if p.info["cwd"] == str(plain_suite) and "987" in (p.info["cmdline"] or ())
    ]
    assert not psutil.wait_procs(left, timeout=5)[1]


@pytest.mark.slow
def test_a_device_that_only_babbles_is_given_up_on(plain_suite):
    assert "no answer to hello" in run("--device", "yes 'I (123) wifi: retrying'", code=2).out


@pytest.mark.slow
def test_bisect_finds_the_commit_past_one_that_does_not_build(plain_suite):
    from support.needs import need_program

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(["git", *identity, *words], capture_output=True, text=True, check=True).stdout

    source = (
        "#include <stdio.h>\nint main(void) {{ short x; while (fread(&x, 2, "
        "1, stdin)) {{ x = {}; fwrite(&x, 2, 1, stdout); }} }}"
    )
    git("init", "-q")
    for message, line in [
        ("good", "x"),
        ("tidy", "x * 1"),
        ("typo", "x +"),
        ("mend", "x + 0"),
        ("gain", "x / 9999"),
        ("more", "x / 9998"),
    ]:
        Path("dsp.c").write_text(source.format(line))
        git("add", "dsp.c")
        git("commit", "-qm", message)
    git("bisect", "start", "HEAD", "HEAD~5")
    build = f"{need_program('cc')} dsp.c -o dsp"
    out = git(
        "bisect",
        "run",
        *command("run", "--bisect", "--only", "call", "--runs", 1, "--build", build, "--pipeline", "./dsp"),
    )
    assert "is the first bad commit" in out
    assert git("log", "-1", "--format=%s", "refs/bisect/bad").strip() == "gain"
    assert "# skip:" in git("bisect", "log")


def test_bisect_stops_on_options_that_are_wrong_at_every_commit(plain_suite):
    assert run("--bisect", "--runs", 0).code == 128
    assert run("--bisect", "--only", "call", "--pipeline", pipeline("x"), "--build", "false").code == 125
    assert rig("run", "--bisect", "--tier", "ful").code == 128
    assert rig("-C", "not-at-this-commit", "run", "--bisect").code == 125
