import subprocess
from pathlib import Path

import pytest
from support.running import edit, files_holding, journal, rig, run
from support.stand_in import CLIPS, HELP_CLIP, STARTER

from rig.audio.samples import read_wav, write_wav
from rig.suite.fixtures import load_index

pytestmark = pytest.mark.usefixtures("shared_measures")


@pytest.fixture
def private(suite):
    """The suite, with its call for help as a restricted fixture."""
    head, *entries = Path("fixtures/fixtures.yaml").read_text().split("  - id: ")
    Path("fixtures/fixtures.yaml").write_text(
        "  - id: ".join([head, *(e for e in entries if not e.startswith("call"))])
    )
    Path("fixtures/call.wav").rename("../Mrs Ashby.wav")
    words = ["--text", CLIPS[HELP_CLIP], "--help-phrase", "please help me", "--entity", "floor"]
    rig(
        "fixtures",
        "add",
        "../Mrs Ashby.wav",
        "--id",
        "r118",
        *words,
        "--speaker",
        "r",
        "--consent",
        "c",
        "--restricted",
        code=0,
    )
    rig("baseline", "update", "--reason", "add", code=0)
    return suite


def test_its_audio_and_words_stay_out_of_git(private):
    run(code=0)
    subprocess.run("git init -q && git add -A", shell=True, check=True)
    tracked = subprocess.run(["git", "ls-files"], capture_output=True, text=True).stdout.split()
    assert "baseline/loopback.json" in tracked
    assert not [
        name for name in tracked if "r118" in name or name in files_holding("floor") + files_holding("Ashby")
    ]


def test_its_words_stay_out_of_shared_output_unless_asked_for(private, monkeypatch):
    arguments = ("--only", "r118", "--fault", "cut_end:2500")
    assert "floor" in run(*arguments, code=1).out
    assert sorted(files_holding("floor", "out")) == [
        "out/journal.jsonl",
        "out/report.html",
        "out/report.json",
    ]
    monkeypatch.setenv("CI", "true")
    shown = (
        run(*arguments, code=1).text
        + rig("fixtures", "list", code=0).text
        + rig("locate", "r118", "--fault", "mute", code=1).text
    )
    assert "floor" not in shown
    assert "help me" not in shown
    assert "floor" in run(*arguments, "--show-restricted", code=1).out
    assert "out/report.md" in files_holding("floor", "out")


def test_an_absent_restricted_fixture_is_reported_not_skipped(private):
    Path("fixtures/restricted").rename("../kept-elsewhere")
    assert "No call for help was verified" in run(code=2).out
    edit("fixtures/fixtures.yaml", "intent: toilet", "help_phrase: I need")
    Path("baseline/loopback.json").unlink()
    Path("gates.yaml").write_text("quorum: {runs: 1, need: 1, help_runs: 1}")
    assert "The full tier is every fixture" in run("--tier", "full", code=2).out
    done = run(code=0)
    assert "not run: it is restricted" in Path("out/junit.xml").read_text()
    assert "Warning: r118 was not run: it is restricted, and not on this machine." in done.out
    assert done.report["audit"]["skipped"]["status"] == "found"
    assert "r118 was not checked" in rig("fixtures", "verify", code=0).out
    assert "cannot run" in run("--only", "r118", code=2).out


def test_a_fixture_is_not_played_after_its_consent_expires(suite):
    edit("fixtures/fixtures.yaml", "intent: help", "consent_expires: 2021/6/30")
    assert "consent expired on 2021-06-30" in rig("locate", "call", code=2).err
    assert "call" not in {trial["fixture"] for trial in run(code=2).report["trials"]}


def test_marking_a_fixture_restricted_by_hand_cannot_leave_its_words_in_the_index(suite):
    edit("fixtures/fixtures.yaml", "intent: help", "restricted: true")
    assert "its words belong in fixtures/restricted/call.yaml" in run(code=2).out


def test_withdrawal_reaches_every_copy_and_leaves_a_tombstone(suite, tmp_path):
    failed = run(
        "--fault", "cut_end:1500", "--only", "call", "--only", "hum", code=1, out=tmp_path / "elsewhere"
    )
    run(code=0), run("--seed", 1, code=0)
    rig("locate", "fixtures/call.wav", "--text", CLIPS[HELP_CLIP], "--runs", 1, code=0)
    rig("sweep", "call", "--vary", "snr", "--values=-20", "--runs", 1, "--save-as", "noisy", code=0)
    (tmp_path / "manifest.csv").unlink()
    assert len(files_holding("floor", tmp_path)) > 12
    out = rig("fixtures", "withdraw", "call", "--why", "Consent withdrawn", code=0).out
    assert files_holding("floor", tmp_path) == []
    assert not Path("fixtures/noisy.wav").exists()
    assert [(failed.folder / t["capture"]).exists() for t in failed.report["trials"][:2]] == [False, True]
    assert sorted([stone.id for stone in load_index(suite).withdrawn]) == ["call", "noisy"]
    assert "git history" in out
    assert "sealed bundles" in out
    run("--only", "*", code=0)  # the baseline still fits what is left
    rig("judge", failed.folder, code=2)  # and a run that it failed does not turn into a pass
    again = rig(
        "fixtures",
        "add",
        STARTER / f"{HELP_CLIP}.wav",
        "--id",
        "b",
        "--text",
        "x",
        "--speaker",
        "s",
        "--consent",
        "c",
        code=2,
    )
    assert "were withdrawn" in again.err
    rig("fixtures", "withdraw", "call", "--why", "again", code=0)


def test_withdrawing_a_restricted_fixture_removes_its_words_file(private):
    rig("fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert [path.name for path in Path("fixtures/restricted").iterdir()] == [".gitignore"]


def test_a_broken_downstream_does_not_repeat_restricted_words(private):
    edit("gates.yaml", "rules: intents.yaml", "command: cat")
    done = run("--only", "r118", code=2)
    assert "not JSON" in done.out
    assert sorted(files_holding("floor", "out")) == ["out/report.html", "out/report.json"]
    assert "floor" not in done.text


def test_withdrawal_removes_quotes_spares_other_files_and_says_what_it_could_not_clean(suite):
    edit("gates.yaml", "rules: intents.yaml", "command: cat")
    run("--only", "call", code=2)
    run("--only", "call", code=2, out="damaged")
    edit("damaged/journal.jsonl", '"attempt"', '"atte')
    Path("out/captures/mine.wav").touch()
    assert "were not cleaned" in rig("fixtures", "withdraw", "call", "--why", "asked", code=2).err
    assert not files_holding("floor", "out")
    wordless = {f"{step['capture'][:32]}.wav" for line in journal() for step in line.get("steps", ())}
    assert {path.name for path in Path("out/captures").iterdir()} - wordless == {"mine.wav"}


def test_a_fixture_made_from_a_withdrawn_one_on_another_branch_is_named(suite):
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    edit("fixtures/fixtures.yaml", "id: light", "id: light\n    derived_from: susan")
    assert "light came from susan, which was withdrawn" in rig("fixtures", "list", code=0).err
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert not Path("fixtures/light.wav").exists()


def test_a_withdrawal_spares_what_only_has_the_same_name(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_RESTRICTED", str(tmp_path / "shared"))
    run("--only", "light", "--runs", 1, out="theirs", code=0)
    edit("theirs/journal.jsonl", journal("theirs")[0]["stimuli"]["light"], "0" * 16)
    others = [tmp_path / "shared/light.wav", Path(f"field/captures/{'a' * 32}.wav")]
    for file in others:
        write_wav(file, read_wav(STARTER / "everyday-01.wav"))
    before = journal("theirs")
    rig("fixtures", "withdraw", "light", "--why", "asked", code=0)
    assert [file.exists() for file in others] == [True, True]
    assert journal("theirs") == before


def test_a_run_that_was_judged_here_is_reached_wherever_it_lies(suite):
    run("--only", "call", "--runs", 1, code=0)
    Path("out").rename("../download")
    rig("judge", "../download", code=0)
    rig("fixtures", "withdraw", "call", "--why", "asked", code=0)
    assert files_holding("floor", "../download") == []
