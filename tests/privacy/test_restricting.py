"""A person's recording stays out of git and shared output, unless somebody has said otherwise."""

import json
import shutil
from pathlib import Path

import pytest
from support.git import commit_all, git, on_two_branches
from support.running import CALL, edit, files_holding, killed_at, rig, run
from support.stand_in import HELP_CLIP, STARTER

from rig.gates.suite import load_suite
from rig.suite.fixtures import load_index
from rig.suite.suite import fingerprint_of

WHO = ("--speaker", "r", "--consent", "c")
ONCE = ("--runs", 1)
AUDIO = STARTER / "everyday-01.wav"
PRIVATE = {"journal.jsonl", "report.json", "report-private.html", "compare-private.html", "call.yaml"}


def add(file, *more, code=0):
    return rig("fixtures", "add", file, "--id", "new", "--text", "Good morning", *WHO, *more, code=code)


def restricted():
    return [fixture.id for fixture in load_index(Path()).fixtures if fixture.restricted]


def shared_files_holding(words):
    return [name for name in files_holding(words) if Path(name).name not in PRIVATE]


def plain_hashes():
    """Each is made from the words and what fixtures.yaml shows, so a guess can be checked against it."""
    fixtures = load_suite(Path()).fixtures
    baseline, hidden = json.loads(Path("baseline/loopback.json").read_text()), "call"
    found = {
        fixtures[hidden].plain_answer_hash,
        fingerprint_of((f.id, f.sha256, f.plain_answer_hash) for f in fixtures.values()),
        baseline["clips"][hidden]["hearing_hash"],
        baseline["canaries"]["clips"][hidden]["text_sha256"],
    }
    assert len(found - {""}) == 4
    return found


@pytest.mark.parametrize(
    ("flags", "is_restricted"),
    [
        ((), True),
        (("--restricted",), True),
        (("--public",), False),
        (("--synthetic",), False),
        (("--synthetic", "--restricted"), True),
    ],
)
def test_a_recording_is_restricted_unless_it_is_said_to_be_public_or_synthetic(suite, flags, is_restricted):
    said = add(AUDIO, *flags).out
    assert (restricted() == ["new"], "It is restricted" in said) == (is_restricted, is_restricted)
    assert ("fixtures/new.wav" in commit_all()) != is_restricted
    assert bool(git("grep", "-i", "good morning", check=False).stdout) != is_restricted


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), "blank closed shut both"),
        (("--public",), "closed shut both"),
        (("--restricted",), "blank closed shut both open free made"),
    ],
)
def test_a_manifest_says_it_for_each_row(plain_suite, flags, expected):
    rows = (
        "blank,,,",
        "closed,yes,,yes",
        "shut,,no,",
        "both,yes,yes,",
        "open,no,,",
        "free,,Y,",
        "made,,,yes",
    )
    lines = (f"{row},{STARTER}/medicines-0{n}.wav,x,r\n" for n, row in enumerate(rows, 1))
    header = "id,Restricted,Public,Synthetic,audio,reference,speaker\n"
    Path("../list.csv").write_text(header + "".join(lines))
    rig("fixtures", "import", "../list.csv", "--consent", "c", *flags, code=0)
    assert restricted() == expected.split()


def test_a_new_user_gets_a_verdict_and_her_ci_says_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    rig("init", tmp_path / "suite", "--empty", code=0)
    monkeypatch.chdir(tmp_path / "suite")
    rows = (
        f'id,audio,reference,speaker,help_phrase\ncall,{STARTER / HELP_CLIP}.wav,"{CALL}",r,please help me\n'
    )
    Path("../list.csv").write_text(rows)
    rig("fixtures", "import", "../list.csv", "--consent", "c", code=0)
    run(*ONCE, code=0)
    commit_all()
    git("clone", ".", "../ci")
    monkeypatch.chdir("../ci")
    monkeypatch.setenv("CI", "true")
    assert "copy them to fixtures/restricted, or name their folder in RIG_RESTRICTED" in run(code=2).out

    shutil.copytree(
        "../suite/fixtures/restricted", "fixtures/restricted", ignore=shutil.ignore_patterns(".*")
    )
    git("add", "-A")
    assert git("status", "--short").stdout == ""
    run(*ONCE, code=0)


@pytest.mark.parametrize(
    "file",
    [
        "fixtures/restricted/new.wav",
        "fixtures/restricted/new.yaml",
        "out/report-private.html",
        "out/captures",
    ],
)
def test_while_git_tracks_a_restricted_file_only_what_mends_that_runs(plain_suite, file):
    add(AUDIO)
    run("--only", "new", *ONCE, "--path", "direct", code=1)
    git("init")
    git("add", "--force", file, *["out/journal.jsonl"] * (file == "out/captures"))
    for words in (
        ("run",),
        ("judge", "out", "--out", "again"),
        ("fixtures", "list"),
        ("baseline", "update", "--reason", "x"),
    ):
        assert "`rig fixtures restrict` takes them out of git" in rig(*words, code=2).text
    rig("fixtures", "restrict", code=0)
    assert (git("ls-files").stdout, Path(file).exists()) == ("", True)
    rig("fixtures", "list", code=0)


def test_a_fixture_that_is_restricted_afterwards_leaves_every_shared_file_and_still_gates(suite):
    run(*ONCE, code=0)
    run("--only", "call", *ONCE, "--fault", "cut_end:900", code=1, out="failed")
    rig("compare", "out", "failed", "--out", "compared")
    rig("sweep", "call", "--vary", "snr", "--values=-20", *ONCE, "--save-as", "noisy", code=0)
    rig("baseline", "extend", "--reason", "noisy", "--accept-hard")
    rig("fixtures", "withdraw", "noisy", "--why", "done with", code=0)
    assert "fixtures/call.wav" in commit_all()
    hashes = plain_hashes()
    assert len(shared_files_holding("floor")) > 4

    said = rig("fixtures", "restrict", "call", code=0).out
    assert ("git history" in said, "gates.yaml" in said) == (True, False)
    assert not [name for name in shared_files_holding("floor") if not name.startswith(".git/")]
    assert not [name for each in hashes for name in shared_files_holding(each)]
    assert "fixtures/call.wav" not in git("ls-files").stdout
    assert not Path("fixtures/call.wav").exists()
    assert "data:audio" not in Path("failed/report.html").read_text()
    assert "data:audio" in Path("failed/report-private.html").read_text()

    rig("judge", "out", code=0)
    assert run(code=0).gate("hearing")["status"] == "pass"
    run("--only", "call", *ONCE, "--fault", "level", code=1)
    assert "Nothing was left to do" in rig("fixtures", "restrict", code=0).out


def test_what_was_derived_from_it_is_restricted_with_it(plain_suite):
    rig("sweep", "call", "--vary", "snr", "--values=-20", *ONCE, "--save-as", "noisy", code=0)
    rig("fixtures", "restrict", "call", code=0)
    assert sorted(restricted()) == ["call", "noisy"]


def test_no_new_file_holds_a_plain_hash_of_restricted_words(suite):
    hashes = plain_hashes()
    rig("fixtures", "restrict", "call", code=0)
    for folder in ("out", "runs", ".rig", "baseline"):
        shutil.rmtree(folder, ignore_errors=True)
    rig("baseline", "update", "--reason", "again", code=0)
    run(*ONCE, code=0)
    assert not [name for each in hashes for name in files_holding(each)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_restriction_that_is_killed_at_any_step_loses_nothing_and_is_finished(suite, tmp_path):
    shutil.copytree(suite, before := tmp_path / "before")
    for step in range(20):
        shutil.rmtree("fixtures/restricted", ignore_errors=True)
        shutil.rmtree(".rig", ignore_errors=True)
        shutil.copytree(before, suite, dirs_exist_ok=True)
        if not killed_at(step, "fixtures", "restrict", "call"):
            break
        rig("prune", "--max-runs", 1, code=0)  # any command that writes
        assert "5 fixtures unchanged" in rig("fixtures", "verify", code=0).out
        if restricted():
            assert not Path("fixtures/call.wav").exists()
            assert not files_holding("floor", "baseline")
    assert 3 < step < 19


@pytest.mark.parametrize("how", [("--public",), ("--synthetic",), ("--public", "--start", 0.1)])
def test_a_restricted_recording_cannot_be_added_again_as_public(plain_suite, how):
    rig("fixtures", "restrict", "susan", code=0)
    assert 'is restricted as "susan"' in add(STARTER / "everyday-05.wav", *how, code=2).err
    assert 'already public as "light"' in add(STARTER / "everyday-09.wav", code=2).err


def test_a_stored_suite_is_brought_into_line_by_the_next_command_that_writes(tmp_path, monkeypatch):
    """The release 9dd4e43 wrote plain hashes, and put restricted voices in report.html."""
    shutil.copytree(Path(__file__).parents[1] / "released/9dd4e43/suite", tmp_path / "suite")
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "suite")
    plain = load_suite(Path()).fixtures["susan"].plain_answer_hash
    assert "baseline/loopback.json" in shared_files_holding(plain)
    assert "A restriction is not finished" in rig("fixtures", "list", code=0).err
    assert "the plain hashes" in rig("keep", "runs/passed", code=0).err
    assert shared_files_holding(plain) == []
    assert [name for name in files_holding("Can you call my daughter") if name.endswith("report.html")] == []
    assert rig("fixtures", "list", code=0).err == ""


@pytest.mark.parametrize("git_first", [True, False])
def test_the_recording_and_manifest_that_it_came_from_stay_out_of_git(suite, monkeypatch, git_first):
    monkeypatch.chdir("..")
    (folder := Path("from [ward 3]")).mkdir()
    shutil.copy(AUDIO, folder / "Mrs Ashby.wav")
    (folder / "list.csv").write_text('id,audio,reference,speaker\nr118,Mrs Ashby.wav,"Say ""hello""",r\n')
    if git_first:
        git("init")
    rig("-C", suite, "fixtures", "import", ".." / folder / "list.csv", "--consent", "c", code=0)
    if not git_first:
        commit_all()
        assert "git tracks 2 restricted files" in rig("-C", suite, "fixtures", "list", code=2).err
        rig("-C", suite, "fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert [name for name in commit_all() if "ward" in name] == []
    assert git("grep", "Ashby", check=False).stdout == ""


def test_a_restriction_merges_with_another_branchs_new_fixture(suite):
    def adding():
        add(STARTER / "non_speech-03.wav", "--public")
        edit("fixtures/fixtures.yaml", "Good morning", '""')
        rig("baseline", "extend", "--reason", "more", code=0)

    every = load_index(suite).by_id
    on_two_branches(adding, lambda: rig("fixtures", "restrict", *every, code=0))
    rig("fixtures", "merge", code=0)
    assert restricted() == list(every)
    assert len(run("--tier", "full", *ONCE, code=0).report["clips"]) == 6


def test_the_restricted_folder_cannot_be_the_public_one(suite, monkeypatch):
    monkeypatch.setenv("RIG_RESTRICTED", "fixtures")
    assert "Name a folder of its own" in rig("fixtures", "restrict", "susan", code=2).err
    assert Path("fixtures/susan.wav").exists()
