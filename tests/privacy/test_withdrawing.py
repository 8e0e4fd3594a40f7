import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.git import commit_all
from support.running import edit, files_holding, forget, journal, rig, run
from support.stand_in import CLIPS, HELP_CLIP, STARTER

from rig.audio.samples import read_wav, write_wav
from rig.suite.fixtures import load_index

ONCE = ("--runs", 1)


def add(file, *more, name="new", speaker="s", consent="c", code=0):
    who = ("--speaker", speaker, "--consent", consent)
    return rig("fixtures", "add", file, "--id", name, "--text", "x", *who, *more, code=code)


@pytest.fixture
def private(suite, made_once):
    """The suite, with its call for help as a restricted fixture."""

    def make(folder):
        forget("call")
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
            code=0,
        )
        rig("baseline", "update", "--reason", "add", code=0)
        shutil.rmtree("runs")
        shutil.copytree(".", folder, dirs_exist_ok=True)

    made = made_once("private-suite", make)
    Path("fixtures/call.wav").unlink(missing_ok=True)
    return shutil.copytree(made, suite, dirs_exist_ok=True)


def test_its_audio_and_words_stay_out_of_git(private):
    run("--only", "r118", *ONCE, code=0)
    tracked = commit_all()
    assert "baseline/loopback.json" in tracked
    assert not [
        name for name in tracked if "r118" in name or name in files_holding("floor") + files_holding("Ashby")
    ]


def test_its_words_stay_out_of_shared_output_unless_asked_for(private, monkeypatch):
    Path("bench.yaml").write_text("reconnect_s: 0.01\n")  # or `rig locate` would wait for a board
    arguments = ("--only", "r118", *ONCE, "--fault", "cut_end:2500")
    assert "floor" in run(*arguments, code=1).out
    assert sorted(files_holding("floor", "out")) == [
        "out/journal.jsonl",
        "out/report-private.html",
        "out/report.json",
    ]
    monkeypatch.setenv("CI", "true")
    shown = (
        run(*arguments, code=1).text
        + rig("fixtures", "list", code=0).text
        + rig("locate", "r118", *ONCE, "--fault", "mute", code=1).text
    )
    assert "floor" not in shown
    assert "help me" not in shown
    assert "floor" in run(*arguments, "--show-restricted", code=1).out
    assert "out/report.md" in files_holding("floor", "out")


def test_an_absent_restricted_fixture_is_reported_not_skipped(private):
    Path("fixtures/restricted").rename("../kept-elsewhere")
    assert "No call for help was verified" in run(*ONCE, code=2).out
    edit("fixtures/fixtures.yaml", "intent: toilet", "help_phrase: I need")
    Path("baseline/loopback.json").unlink()
    Path("gates.yaml").write_text("quorum: {runs: 1, need: 1, help_runs: 1}")
    assert "The full tier is every fixture" in run("--tier", "full", code=2).out
    done = run(code=0)
    assert "not run: it is restricted" in Path("out/junit.xml").read_text()
    assert "1 restricted fixture of 5 was not run, since git does not carry such recordings: r118" in done.out
    assert done.report["audit"]["skipped"]["status"] == "found"
    assert "r118 was not checked" in rig("fixtures", "verify", code=0).out
    assert "cannot run" in run("--only", "r118", code=2).out


def test_a_fixture_is_not_played_after_its_consent_expires(suite):
    edit("fixtures/fixtures.yaml", "intent: help", "consent_expires: 2021/6/30")
    assert "consent expired on 2021-06-30" in rig("locate", "call", code=2).err
    assert "call" not in {trial["fixture"] for trial in run(*ONCE, code=2).report["trials"]}


def test_marking_a_fixture_restricted_by_hand_cannot_leave_its_words_in_the_index(suite):
    edit("fixtures/fixtures.yaml", "intent: help", "restricted: true")
    assert "its words belong in fixtures/restricted/call.yaml" in run(code=2).out


def test_withdrawal_reaches_every_copy_and_leaves_a_tombstone(suite, tmp_path):
    Path("bench.yaml").write_text("reconnect_s: 0.01\n")  # or `rig locate` would wait for a board
    failed = run(
        *ONCE,
        "--fault",
        "cut_end:1500",
        "--only",
        "call",
        "--only",
        "hum",
        code=1,
        out=tmp_path / "elsewhere",
    )
    for _ in range(2):  # the first goes to previous/
        run("--only", "call", *ONCE, code=0)
    rig("locate", "fixtures/call.wav", "--text", CLIPS[HELP_CLIP], *ONCE, code=0)
    rig("sweep", "call", "--vary", "snr", "--values=-20", *ONCE, "--save-as", "noisy", code=0)
    (tmp_path / "manifest.csv").unlink()
    assert len(files_holding("floor", tmp_path)) > 12
    out = rig("fixtures", "withdraw", "call", "--why", "Consent withdrawn", code=0).out
    assert files_holding("floor", tmp_path) == []
    assert not Path("fixtures/noisy.wav").exists()
    assert [(failed.folder / t["capture"]).exists() for t in failed.report["trials"][:2]] == [False, True]
    assert sorted([stone.id for stone in load_index(suite).withdrawn]) == ["call", "noisy"]
    assert "git history" in out
    assert "sealed bundles" in out
    run("--only", "*", *ONCE, code=0)  # the baseline still fits what is left
    rig("judge", failed.folder, code=2)  # and a run that it failed does not turn into a pass
    assert "this recording was withdrawn" in add(STARTER / f"{HELP_CLIP}.wav", code=2).err
    rig("fixtures", "withdraw", "call", "--why", "again", code=0)


def test_withdrawing_a_restricted_fixture_removes_its_words_file(private):
    rig("fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert [path.name for path in Path("fixtures/restricted").iterdir()] == [".gitignore"]


def test_a_broken_downstream_does_not_repeat_restricted_words(private):
    edit("gates.yaml", "rules: intents.yaml", "command: cat")
    done = run("--only", "r118", *ONCE, code=2)
    assert "not JSON" in done.out
    assert sorted(files_holding("floor", "out")) == ["out/report-private.html", "out/report.json"]
    assert "floor" not in done.text


def test_withdrawal_removes_quotes_spares_other_files_and_says_what_it_could_not_clean(suite):
    edit("gates.yaml", "rules: intents.yaml", "command: cat")
    run("--only", "call", *ONCE, code=2)
    run("--only", "call", *ONCE, code=2, out="damaged")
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
    run("--only", "light", *ONCE, out="theirs", code=0)
    edit("theirs/journal.jsonl", journal("theirs")[0]["stimuli"]["light"], "0" * 16)
    others = [tmp_path / "shared/light.wav", Path(f"field/captures/{'a' * 32}.wav")]
    for file in others:
        write_wav(file, read_wav(STARTER / "everyday-01.wav"))
    before = journal("theirs")
    rig("fixtures", "withdraw", "light", "--why", "asked", code=0)
    assert [file.exists() for file in others] == [True, True]
    assert journal("theirs") == before


def test_a_run_that_was_judged_here_is_reached_wherever_it_lies(suite):
    run("--only", "call", *ONCE, code=0)
    Path("out").rename("../download")
    rig("judge", "../download", code=0)
    rig("fixtures", "withdraw", "call", "--why", "asked", code=0)
    assert files_holding("floor", "../download") == []


@pytest.mark.parametrize(
    ("by", "gone", "refused"),
    [
        (("--speaker", " R-07"), ["one", "two"], [("r-07", "form-1"), ("r-07", "form-2")]),
        (
            ("--consent", "FORM-1"),
            ["one", "three"],
            [("r-07", "form-1"), ("r-08", "form-1"), ("r-09", "form-1")],
        ),
    ],
)
def test_a_speaker_or_a_consent_is_withdrawn_whole_and_stays_so(plain_suite, by, gone, refused):
    held = {"one": ("r-07", "form-1"), "two": ("r-07", "form-2"), "three": ("r-08", "form-1")}
    for number, (name, (speaker, consent)) in enumerate(held.items()):
        add(STARTER / f"everyday-1{number}.wav", name=name, speaker=speaker, consent=consent)
    rig("fixtures", "withdraw", "one", "--why", "at first only this", code=0)
    rig("fixtures", "withdraw", *by, "--why", "asked", code=0)
    assert sorted(stone.id for stone in load_index(plain_suite).withdrawn) == gone
    assert {file.stem for file in Path("fixtures/restricted").glob("*.wav")} == held.keys() - set(gone)
    other = STARTER / "everyday-01.wav"
    for speaker, consent in refused:
        assert "its consent was withdrawn" in add(other, speaker=speaker, consent=consent, code=2).err
    add(other, speaker="r-07", consent="form-3")  # she may consent again


def test_a_withdrawal_that_names_nothing_is_a_mistake(plain_suite):
    for words in ((), ("--speaker", "nobody"), ("--consent", ""), ("light", "--speaker", "nobody")):
        rig("fixtures", "withdraw", *words, "--why", "asked", code=2)
    assert not load_index(plain_suite).withdrawn


def test_a_withdrawn_recording_is_known_again_however_it_is_cut_or_saved(plain_suite):
    write_wav(
        night := Path("../night.wav"),
        np.concatenate([read_wav(STARTER / f"everyday-0{n}.wav") for n in (1, 2)]),
    )
    add(night, "--start", 0.3, "--end", 2, name="hers")
    rig("fixtures", "withdraw", "hers", "--why", "asked", code=0)
    wave, _ = soundfile.read(night)
    soundfile.write("../again.mp3", np.repeat(wave, 3) / 4, 48_000)
    for file in (night, "../again.mp3"):
        for part in (("--start", 0.2, "--end", 2), ("--start", 0.6), ()):
            assert "was withdrawn" in add(file, *part, speaker="t", consent="d", code=2).err
    later = ("--start", len(read_wav(STARTER / "everyday-01.wav")) / 16_000)
    assert "was withdrawn" in add(night, *later, code=2).err  # she speaks there too
    add(night, *later, speaker="her nurse")


def test_a_withdrawal_takes_the_other_cuts_of_that_recording(plain_suite):
    add(STARTER / "everyday-01.wav", name="whole")
    add(STARTER / "everyday-01.wav", "--start", 0.1, name="part")
    add(STARTER / "everyday-02.wav", name="other")
    rig("fixtures", "withdraw", "whole", "--why", "asked", code=0)
    assert sorted(stone.id for stone in load_index(plain_suite).withdrawn) == ["part", "whole"]


@pytest.mark.parametrize(
    ("how", "said"),
    [((), "holds the restricted fixture"), (("--public", "--consent-expires", "2999-01-01"), "expired")],
)
def test_no_part_of_a_restricted_or_expired_recording_is_a_noise(plain_suite, how, said):
    add(original := STARTER / "everyday-01.wav", "--start", 0.5, *how)
    if how:
        edit("fixtures/fixtures.yaml", "2999", "2001")
    write_wav(Path("../quieter.wav"), read_wav(original)[800:] // 3)
    for noise in (original, "../quieter.wav"):
        Path("gates.yaml").write_text(f"conditions: [{{name: ward, snr_db: 10, noise: {noise}}}]\n")
        assert said in run("--only", "light", *ONCE, code=2).out
