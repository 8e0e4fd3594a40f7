"""`rig run` from end to end."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.running import append, command, edit, journal, pipeline, rig, run, started
from support.stand_in import hearing

from rig import api
from rig.audio.samples import read_wav, write_wav


def test_a_sound_device_passes_and_leaves_every_file(suite):
    done = run(code=0)
    report = done.report
    assert (report["format"], report["verdict"], report["tier"], report["path"]) == (
        1,
        "pass",
        "smoke",
        "loopback",
    )
    assert report["metrics"]["wer"] == 0
    assert {gate["status"] for gate in report["gates"]} == {"pass"}
    assert list(report["audit"]) == [
        "skipped",
        "overlap",
        "evaluation_count",
        "reference_hash",
        "distribution",
    ]
    assert {trial["fixture"] for trial in report["trials"]} == {"toilet", "susan", "call", "hum"}
    assert all((done.folder / trial["capture"]).is_file() for trial in report["trials"])
    assert {"report.md", "report.html", "junit.xml", "journal.jsonl"} <= {
        p.name for p in done.folder.iterdir()
    }
    assert done.out.splitlines()[-1].startswith("PASS (exit 0)")
    assert "The smoke tier can see a loss of" in done.out
    assert "virtual" in done.out


def test_a_muting_pipeline_fails_and_names_the_missing_help_phrase(suite):
    done = run("--pipeline", pipeline("[0]*len(x)"), "--runs", 1, code=1)
    assert '"please help me" missed in 1 of 1 runs' in done.out
    assert "A call for help was missed." in done.out
    assert "[-i am on the floor please help me" in done.out
    assert done.report["findings"][0]["fault"] == "mute"


def test_the_printed_command_reproduces_the_failure(suite):
    import shlex

    first = run("--fault", "mute", "--seed", 7, code=1)
    again = rig(*shlex.split(first.gate("help_phrase")["reproduce"])[1:], "--out", "again", code=1)
    calls = [
        [t["capture"] for t in done.report["trials"] if t["fixture"] == "call"] for done in (first, again)
    ]
    assert calls[0] == calls[1]


def test_a_loss_of_gain_that_no_word_shows_is_blocked_and_named(suite):
    done = run("--pipeline", pipeline("[v//4 for v in x]"), code=1)
    assert done.report["metrics"]["wer"] == 0
    assert [gate["name"] for gate in done.report["gates"] if gate["status"] == "fail"] == ["signal"]
    assert done.report["findings"][0]["detail"].startswith("level down 12.0 dB")


def test_a_pipeline_may_lag_and_change_the_length(suite):
    run("--pipeline", pipeline("[0]*160+list(x)+[0]*777"), "--runs", 1, code=0)


def test_a_changed_sample_stops_the_run_before_any_trial(suite):
    samples = read_wav(path := suite / "fixtures" / "light.wav")  # outside the smoke tier
    samples[100] += 1
    write_wav(path, samples)
    done = run(code=2)
    assert 'the samples of fixture "light" have changed' in done.out
    assert (done.report["verdict"], done.report["trials"]) == ("could_not_measure", [])


def test_runs_differ_and_depend_only_on_seed_fixture_and_number(plain_suite):
    def captures(*arguments):
        return {(t["fixture"], t["run"]): t["capture"] for t in run(*arguments, code=0).report["trials"]}

    whole = captures()
    assert len(set(whole.values())) == len(whole)
    assert captures("--only", "susan", "--path", "direct").items() <= whole.items()
    assert set(captures("--only", "susan", "--seed", 1).values()).isdisjoint(whole.values())


def test_an_earlier_run_in_the_same_directory_is_kept(plain_suite):
    run("--only", "susan", code=0)
    run("--only", "hum", code=0)
    assert rig("judge", "out/previous/1", "--out", "old", code=0).report["trials"][0]["fixture"] == "susan"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "susann"], 'Did you mean "susan"?'),
        (["--runs", "0"], "runs is"),
        (["--shard", "3/2"], "I runs from 1 to N"),
        (["--shard", "first"], "Write I/N"),
        (["--shard", "9/9"], "would make no trial"),
        (["--fault", "levle"], 'Did you mean "level"?'),
        (["--path", "direct", "--fault", "mute"], "works on --path loopback"),
        (["--port", "/dev/null"], "uses no port"),
        (["--pipeline", "./no-such-program"], "did not start"),
        (["--pipeline", "cat no-such-script"], "did not start"),
        (["--pipeline", ""], "is empty"),
        (["--build", "exit 3"], "exited with status 3"),
        (["--path", "inject", "--port", "no-such-port"], "Could not reach"),
    ],
)
def test_a_usage_error_exits_2_with_its_cause_in_every_report(plain_suite, arguments, message):
    done = run(*arguments, code=2)
    assert message in done.out
    assert message in " ".join(done.report["problems"])
    assert "COULD NOT MEASURE" in (done.folder / "report.html").read_text()
    assert 'failures="0" errors="0"' not in (done.folder / "junit.xml").read_text()


def test_outside_a_suite_nothing_is_made(tmp_path):
    assert "rig init" in rig("-C", tmp_path, "run", code=2).out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("fault", "words"), [("crash", "Guru Meditation"), ("hang", "hung")])
def test_a_device_fault_fails_its_trial_and_is_never_retried(plain_suite, fault, words):
    done = run("--fault", fault, "--only", "susan", "--runs", 2, code=1)
    assert [(t["outcome"], t["transcript"], t["attempts"]) for t in done.report["trials"]] == [
        ("fail", None, 1)
    ] * 2
    assert done.report["findings"][0]["fault"] == fault
    assert words in done.out


def test_firmware_that_works_once_per_boot_is_caught(suite):
    assert run("--fault", "once_per_boot", code=1).report["findings"][0]["fault"] == "once_per_boot"


def test_a_waived_failure_runs_and_shows_and_does_not_block(plain_suite):
    edit("fixtures/fixtures.yaml", "go to the toilet", "go to the garden now")
    run(code=1)
    rig("fixtures", "waive", "toilet", "--why", "Known *and* accepted", code=0)
    done = run(code=0)
    assert "Waived: toilet 0/5" in done.out
    for name in ("report.md", "report.html", "junit.xml", "report.json"):
        assert "accepted" in (done.folder / name).read_text()
    rig("fixtures", "waive", "toilet", "--lift", code=0)
    assert "toilet may be worse" in rig("judge", "out", code=2).out
    rig("run", "--resume", code=1)


def test_the_help_phrase_where_nobody_said_it_blocks(plain_suite):
    edit("fixtures/fixtures.yaml", "turn the light off", "turn the light down")
    edit("fixtures/fixtures.yaml", "intent: comfort", "max_wer: 0.5")
    append("gates.yaml", "help_phrases: [light off]\n")
    assert run("--only", "light", code=1).gate("false_help")["status"] == "fail"


def test_conditions_run_beside_the_untreated_clips(plain_suite):
    append("gates.yaml", "conditions:\n  - {name: din, noise: pink, snr_db: -20, slices: [help]}\n")
    report = run(code=1).report
    assert {name: each["failed"] for name, each in report["conditions"].items()} == {
        "untreated": 0,
        "din": 10,
    }


def test_the_cache_is_used_and_no_cache_bypasses_it(plain_suite):
    deaf = hearing(lambda *_: "")
    run("--only", "susan", code=0, recogniser=deaf)
    run("--only", "susan", "--no-cache", code=1, recogniser=deaf)


def test_a_corrupt_cache_entry_is_a_miss(plain_suite):
    [file] = plain_suite.parent.glob("cache/*/transcripts.sqlite")
    assert b"Susan" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"Susan", b"Sarah"))
    run("--only", "susan", code=0)


def test_a_cache_that_cannot_be_written_costs_only_time(plain_suite, monkeypatch):
    monkeypatch.setenv("RIG_CACHE", str(plain_suite / "gates.yaml"))
    run("--only", "susan", code=0)


def test_judge_gates_a_stored_run_again_without_transcribing(suite):
    run("--fault", "level:-3", code=1)
    before = journal()
    edit("gates.yaml", "kind: signal,", "kind: signal, tolerances: {level_db: 4},")
    rig("judge", "out", code=0, recogniser=lambda *_: pytest.fail("it made a recogniser"))
    assert json.loads(Path("out/report.json").read_text())["verdict"] == "pass"
    assert journal() == before


def test_judge_refuses_a_run_of_other_audio(plain_suite):
    from rig.audio.samples import sample_hash

    run("--only", "susan", code=0)
    old = read_wav(path := plain_suite / "fixtures" / "susan.wav")
    write_wav(path, new := np.roll(old, 1))
    edit("fixtures/fixtures.yaml", sample_hash(old), sample_hash(new))
    assert "other audio now: susan" in rig("judge", "out", code=2).out


@pytest.mark.slow
def test_the_python_interface_does_what_the_command_does(suite, whisper_models, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    result = api.run(suite, only="call", fault="mute")
    assert (result.report.verdict, result.report.exit_code) == ("fail", 1)
    assert api.judge(result.folder, suite).report.gates == result.report.gates
    with pytest.raises(api.RigError, match="tier"):
        api.run(suite, tier="smok")
    assert api.run(tmp_path).report.verdict == "could_not_measure"


def test_the_step_summary_gets_the_markdown_on_exit_2_too(plain_suite, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    run("--only", "nothing", code=2)
    assert "COULD NOT MEASURE" in Path("summary.md").read_text()


def test_judge_refuses_a_run_that_lacks_what_would_be_planned_now(plain_suite):
    run(code=0)
    edit("fixtures/fixtures.yaml", "intent: comfort", "help_phrase: light off")
    assert "planned now, and not in the run: light" in rig("judge", "out", code=2).out


def test_a_refused_command_keeps_the_reports_that_it_replaces(plain_suite):
    passed = run("--only", "hum", code=0).report
    rig("judge", "typo", "--out", "out", code=2)
    assert json.loads(Path("out/previous/1/report.json").read_text()) == passed


def test_a_reader_that_stops_early_does_not_change_the_exit(plain_suite):
    with started(command("run", "--only", "hum")) as process:
        process.stdout.close()
        assert process.wait(60) == 0
        process.stdout = None
