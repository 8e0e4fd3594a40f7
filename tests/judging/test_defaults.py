"""A team that sets nothing gets no pass that its build has not earned."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.judging import HUNDRED, RELATIVE, fixture, heard, results, suite_of, without
from support.running import append, edit, pipeline, rig, run
from support.stand_in import STARTER, StandIn

from firmware_bridge import shell
from rig import api
from rig.bench.devices import _frame_times
from rig.suite.creating import _EMPTY_GATES

ONCE = ("--runs", 1)
QUIETER = pipeline("[v//4 for v in x]")


@pytest.fixture
def new_suite(suite):
    """As `rig init --empty`, an import and `rig baseline update` leave it, but for the slow margin gate."""
    Path("gates.yaml").write_text(_EMPTY_GATES[: _EMPTY_GATES.index("  - name: margin")])
    return suite


@pytest.mark.parametrize("fault", ["level:-30", "lost", "clipping"])
def test_a_baseline_that_exists_is_used_though_no_gate_is_listed(new_suite, fault):
    done = run(*ONCE, "--fault", fault, code=1)
    assert done.gate("signal")["status"] == "fail"


def test_the_words_are_compared_too_and_a_why_turns_each_comparison_down(new_suite):
    class Unsure(StandIn):
        def transcribe(self, samples, expected=(), language="en"):
            heard = super().transcribe(samples, expected)
            return replace(heard, hearing=[0.8 * each for each in heard.hearing])

    done = run("--runs", 2, "--no-cache", recogniser=Unsure, code=1)
    assert (done.gate("hearing")["status"], done.gate("relative")["status"]) == ("fail", "pass")
    append("gates.yaml", "  - {name: doubt, kind: hearing, severity: warn, why: We are retraining.}\n")
    assert (
        "but speech is harder to recognise" in run("--runs", 2, "--no-cache", recogniser=Unsure, code=0).out
    )
    append("gates.yaml", "  - {name: sound, kind: signal, severity: warn, why: We tune daily.}\n")
    assert run(*ONCE, "--fault", "level:-6", code=0).gate("sound")["status"] == "warn"


def test_a_loss_in_one_slice_is_not_hidden_by_the_others():
    day = [fixture(f"day{n}", HUNDRED, slice="day", max_wer=0.9) for n in range(60)]
    night = [fixture(f"night{n}", HUNDRED, slice="night", max_wer=0.9) for n in range(6)]
    worse = {each.id: [without(8 + n % 2)] * 2 for n, each in enumerate(night)}

    def status(*gates):
        suite = suite_of([*day, *night], *gates)
        twice = {each.id: [HUNDRED] * 2 for each in (*day, *night)}
        return results(suite, heard(suite, **twice | worse), heard(suite, **twice))["relative"]

    assert (status().status, "worse in night +8.5" in status().summary) == ("fail", True)
    assert status(RELATIVE | {"slices": ["Night"], "tolerance": "10%"}).status == "pass"


@pytest.mark.parametrize("fault", ["lost", "dropout", "clicks"])
@pytest.mark.parametrize("gates", ["", "gates: [{name: signal, kind: signal, why: x}]\n"])
def test_a_defect_blocks_with_no_baseline(plain_suite, fault, gates):
    append("gates.yaml", gates)
    assert [f["fault"] for f in run(*ONCE, "--fault", fault, code=1).report["findings"]] == [fault]


def test_a_defect_blocks_with_a_baseline_that_is_out_of_date_unless_that_accepted_it(suite):
    edit("fixtures/fixtures.yaml", "intent: toilet", "intent: drink")
    run(*ONCE, "--fault", "level", code=2)
    run(*ONCE, "--fault", "dropout", "--fail-fast", code=1)
    clicking = "--pipeline", pipeline("[9000 if i == 9001 else v for i, v in enumerate(x)]")
    rig("baseline", "update", *clicking, "--accept-defect", "clicks", "--reason", "known", code=0)
    edit("fixtures/fixtures.yaml", "intent: drink", "intent: toilet")
    run(*ONCE, *clicking, code=2)


def test_no_command_goes_ahead_without_the_dsp_that_the_baseline_is_of(suite):
    run(*ONCE, out="bare", code=0)
    rig("baseline", "update", "--pipeline", "cat", "--reason", "ours", code=0)
    before = Path("baseline/loopback.json").read_bytes()
    for words in (
        ("run",),
        ("run", "--fault", "mute"),
        ("judge", "bare"),
        ("baseline", "update", "--reason", "forgot"),
        ("soak", "--hours", 0.001),
        ("prove", "--repeats", 1),
        ("sweep", "call"),
        ("locate", "call", *ONCE, "--port", "no-board"),
    ):
        assert "No DSP is under test" in " ".join(rig(*words, code=2).text.split()), words
    assert Path("baseline/loopback.json").read_bytes() == before


def test_gates_yaml_names_what_every_command_builds_and_tests(suite, monkeypatch):
    Path("source.py").write_text("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")
    build = shell.join([sys.executable, "-S", "-c", "import shutil; shutil.copy('source.py', 'dsp.py')"])
    named = {"build": build, "pipeline": shell.join([sys.executable, "-S", "dsp.py"])}
    append("gates.yaml", f"under_test: {json.dumps(named)}\n")
    assert run(*ONCE, "--only", "light", code=0).report["system"]["firmware"]["version"] == "pipeline"
    assert run(*ONCE, "--only", "light", "--pipeline", "cat", code=0).report["options"]["build"] is None
    Path("source.py").write_text("import sys; sys.stdout.buffer.write(bytes(len(sys.stdin.buffer.read())))")
    for words, code in (
        (("run", *ONCE, "--only", "call"), 1),
        (("locate", "call", *ONCE, "--port", "no-board"), 1),
        (("soak", "--hours", 0.001), 1),
    ):
        Path("dsp.py").write_text("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")
        rig(*words, code=code)
    Path("dsp.py").unlink()
    monkeypatch.chdir("..")
    monkeypatch.setattr(api, "Job", lambda *given, real=api.Job: real(*given, make_recogniser=StandIn))
    assert api.run("suite", only="call", runs=1).report.verdict == "fail"


@pytest.mark.parametrize("section", ["{build: make}", "{device: a, pipeline: b}"])
def test_under_test_names_exactly_one_program(plain_suite, section):
    append("gates.yaml", f"under_test: {section}\n")
    assert 'gates.yaml:2: under_test takes either a "device" or a "pipeline"' in run(code=2).out


def interrupt(folder):
    journal = Path(folder, "journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:2]))
    os.utime(journal, (1, 1))


@pytest.mark.parametrize(
    ("last", "code", "why"),
    [
        (("--fault", "mute"), 1, "is finished"),
        (("--build", "exit 3"), 2, "never reached a trial"),
        (("--build", "exit 3", "--out", "../elsewhere"), 2, "never reached a trial"),
    ],
)
def test_resume_never_reaches_past_the_last_run_to_an_older_one(plain_suite, last, code, why):
    run(*ONCE, "--only", "call", out="older", code=0)
    interrupt("older")
    rig("run", *ONCE, "--only", "call", *last, code=code)
    assert why in " ".join(rig("run", "--resume", code=2).out.split())
    run("--resume", out="older", code=0)


def test_resume_does_not_turn_a_run_that_never_began_into_a_plain_one(plain_suite):
    run("--pipeline", "cat", "--build", "exit 3", code=2)
    assert "Give its whole command again" in run("--resume", code=2).out


def crashing_on(longer_than_s, otherwise="x"):
    """The steps of the unbroken sequence are longer than any of these fixtures."""
    return pipeline(f"sys.exit(3) if len(x) > {longer_than_s}*16000 else {otherwise}")


def test_a_crash_outside_the_trials_counts_in_every_command(suite):
    Path("dsp.sh").write_text("cat")
    dsp = "--pipeline", "sh -c '. ./dsp.s'h"  # so that its hash does not change with the file
    rig("baseline", "update", *dsp, "--reason", "ours", code=0)
    before = Path("baseline/loopback.json").read_bytes()
    words = "--id", "new", "--text", "", "--speaker", "none", "--consent", "c", "--synthetic"
    rig("fixtures", "add", STARTER / "non_speech-03.wav", *words, code=0)
    for body in (crashing_on(20), crashing_on(4.5, "[v//4 for v in x]")):
        Path("dsp.sh").write_text(body)
        for command in ("extend", "update"):
            assert "The device failed" in rig("baseline", command, *dsp, "--reason", "r", code=2).err
    assert Path("baseline/loopback.json").read_bytes() == before
    Path("dsp.sh").write_text(crashing_on(20))
    assert "the device failed" in rig("prove", *dsp, "--repeats", 0, "--no-faults", code=1).err
    run(*ONCE, "--only", "light", *dsp, code=1)
    assert "The device failed in B" in rig("compare", "out", "out", code=1).out
    sweep = "sweep", "call", *ONCE, "--values", 0, "--pipeline", crashing_on(1)
    assert "failed during the sweep" in rig(*sweep, code=1).err


@pytest.mark.parametrize(
    ("busy_ms", "behind_ms"),
    [([5] * 149 + [400], 384), ([5] * 990 + [36] * 9, 180), ([30, 1] * 500, 14), ([15] * 100, 0)],
)
def test_slow_frames_in_a_row_add_up_to_a_stall(busy_ms, behind_ms):
    assert _frame_times([(1000 * each, 256) for each in busy_ms]).behind_s == behind_ms / 1000
