import itertools
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from filelock import FileLock
from support.running import files_holding, killed_at, rig, run

from rig.store import disposal
from rig.store.directory import BEGAN

RUNS = Path("runs")
ONCE = ("--runs", 1)


def name(days_ago, label="direct"):
    return RUNS / f"{datetime.now() - timedelta(days=days_ago):{BEGAN}}-{label}"


def left():
    return sorted(RUNS.iterdir())


@pytest.fixture
def runs(plain_suite, made_once):
    """Four finished runs of `susan`, from 30, 20, 10 and 1 days ago, in a suite with no baseline."""

    def make(folder):
        rig("run", "--only", "susan", "--path", "direct", *ONCE, code=0)
        left()[0].rename(folder / "run")
        shutil.move(".rig", folder)

    shutil.rmtree("baseline")
    made = made_once("run-to-prune", make)
    shutil.copytree(made / ".rig", ".rig")
    return [shutil.copytree(made / "run", name(days)) for days in (30, 20, 10, 1)]


@pytest.mark.parametrize(
    ("limits", "staying"),
    [("--max-age 15d", 2), ("--max-age 4weeks", 3), ("--max-runs 1", 1), ("--max-age 25d --max-runs 2", 2)],
)
def test_the_oldest_runs_go_and_a_dry_run_says_the_same(runs, limits, staying):
    said = rig("prune", *limits.split(), "--dry-run", code=0).out
    assert left() == runs
    assert rig("prune", *limits.split(), code=0).out == said.replace("Would remove", "Removed")
    assert left() == runs[-staying:]
    assert f"Would remove {runs[0]} (" in said
    assert "Nothing to remove" in rig("prune", *limits.split(), code=0).out


def test_a_size_limit_leaves_the_newest_that_fit_and_the_history(runs):
    each, history = disposal.contents_of(runs[0], "direct").size_bytes, Path(".rig/history.jsonl").read_text()
    assert each >= sum(file.stat().st_size for file in runs[0].rglob("*") if file.is_file())
    assert "Removed 2 runs, freeing" in rig("prune", "--max-size", f"{2.5 * each / 1000}kB", code=0).out
    assert left() == runs[2:]
    assert Path(".rig/history.jsonl").read_text() == history


def test_a_marked_run_stays_and_counts_towards_no_limit_until_the_mark_is_off(runs):
    rig("keep", runs[0], runs[3], code=0)
    assert f"Keeping {runs[0]}: it is marked as kept." in rig("prune", "--max-runs", 1, code=0).out
    assert left() == [runs[0], runs[2], runs[3]]
    rig("keep", runs[0], "--undo", code=0)
    rig("prune", "--max-runs", 0, code=0)
    assert left() == [runs[3]]


def test_a_withdrawal_cleans_a_kept_run(runs):
    rig("keep", runs[0], code=0)
    shutil.copy("gates.yaml", runs[0])  # which does not make it another suite
    rig("prune", "--max-runs", 0, code=0)
    assert files_holding("my daughter", runs[0])
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert not files_holding("my daughter", runs[0])
    assert not list(runs[0].rglob("*.wav"))
    assert (runs[0] / "KEEP").exists()


def test_whatever_out_named_stays_even_if_it_looks_like_the_rigs_own(runs):
    (made_first := name(41)).mkdir()
    chosen = [Path("elsewhere"), RUNS / "before", name(40), made_first, runs[0]]
    for folder in chosen:
        run("--only", "hum", "--path", "direct", *ONCE, out=folder, code=0)
    chosen.append(runs[1].rename(f"{runs[1]}-good"))
    rig("prune", "--max-runs", 0, code=0)
    assert left() == sorted(chosen[1:])
    assert all((folder / "report.html").exists() for folder in chosen)


@pytest.mark.parametrize("own", ["notes.txt", "captures/odd.wav", "plots/a.png", "evidence.zip"])
def test_a_run_with_a_users_file_in_it_stays_whole(runs, own):
    (runs[0] / own).parent.mkdir(exist_ok=True)
    (runs[0] / own).touch()
    (runs[1] / ".DS_Store").touch()
    before = sorted(runs[0].rglob("*"))
    assert f"you put {own.removesuffix('/a.png')} in it" in rig("prune", "--max-runs", 0, code=0).out
    assert left() == runs[:1]
    assert sorted(runs[0].rglob("*")) == before


def test_a_file_that_arrives_during_the_pruning_is_not_lost(runs, monkeypatch):
    def arriving(contents, remove=disposal.remove):
        (runs[0] / "notes.txt").touch()
        remove(contents)

    monkeypatch.setattr(disposal, "remove", arriving)
    assert f"{runs[0]} was not removed" in rig("prune", "--max-runs", 0, code=2).err
    assert sorted(RUNS.rglob("*.txt")) == [runs[0] / "notes.txt"]
    assert left() == runs[:1]


def test_no_link_is_followed(runs, tmp_path):
    runs[0].symlink_to(runs[0].rename(tmp_path / "archived"))
    (runs[1] / "captures").symlink_to((runs[1] / "captures").rename(tmp_path / "sounds"))
    before = sorted([*tmp_path.glob("archived/**/*"), *tmp_path.glob("sounds/*")])
    rig("prune", "--max-runs", 1, code=0)
    assert left() == [runs[0], runs[1], runs[3]]
    assert all(map(Path.exists, before))
    RUNS.symlink_to(RUNS.rename(tmp_path / "big-disk"))
    assert "follows no link" in rig("prune", "--max-runs", 0, code=2).err


def test_a_qualification_stays_and_a_rehearsal_does_not(runs):
    evidence = runs[0].rename(name(30, "qualification"))
    (runs[1].rename(name(20, "rehearsal")) / "rehearsal.zip").touch()
    assert "the evidence of a qualification" in rig("prune", "--max-runs", 0, code=0).out
    assert left() == [evidence]


def test_a_run_that_a_command_holds_stays(runs):
    with FileLock(runs[1] / ".lock"):
        for more in (["--dry-run"], []):
            assert (
                f"{runs[1]}: a command is writing to it" in rig("prune", "--max-runs", 0, *more, code=0).out
            )
    assert left() == [runs[1]]
    assert (runs[1] / "report.json").exists()


def cut_short(folder):
    journal = folder / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))


def test_the_run_that_resume_would_take_stays(runs):
    cut_short(runs[0])
    cut_short(runs[1])
    rig("prune", "--max-runs", 0, code=0)
    assert left() == [runs[1]]
    rig("run", "--resume", code=0)
    rig("prune", "--max-runs", 0, code=0)
    assert left() == []


def test_one_run_with_the_baselines_captures_stays_and_an_interrupted_baseline(suite):
    rig("baseline", "update", "--reason", "again", code=0)
    [made] = left()
    cut_short(interrupted := shutil.copytree(made, name(2, "extension-loopback")))
    shutil.rmtree(interrupted / "captures")
    rig("run", "--tier", "full", *ONCE, code=0)
    assert "the captures of baseline/loopback.json" in rig("prune", "--max-runs", 0, code=0).out
    assert left() == [interrupted, made]
    Path("baseline/loopback.json").write_text("{")
    assert "loopback.json" in rig("prune", "--max-runs", 0, code=2).err
    assert left() == [interrupted, made]


def test_what_other_commands_leave_is_pruned_too(runs):
    Path("bench.yaml").write_text("reconnect_s: 0.01\n")  # or `rig locate` would wait for a board
    rig("compare", runs[0], runs[1], code=0)
    rig("sweep", "susan", "--values", "-20,-30", "--path", "direct", *ONCE, code=0)
    rig("locate", "susan", *ONCE)
    rig("run", "--only", "nothing", code=2)
    assert "Removed 8 runs" in rig("prune", "--max-runs", 0, code=0).out
    assert left() == []


def test_a_pruning_that_is_killed_leaves_what_a_withdrawal_and_the_next_pruning_can_clear(runs, tmp_path):
    rig("prune", "--max-runs", 1, code=0)
    whole = shutil.copytree(".", tmp_path / "whole")
    for step in itertools.count():
        suite = shutil.copytree(whole, tmp_path / str(step))
        if not killed_at(step, "-C", suite, "prune", "--max-runs", 0):
            break
        rig("-C", suite, "fixtures", "withdraw", "susan", "--why", "asked", code=0)
        assert not [*files_holding("my daughter", suite / RUNS), *(suite / RUNS).rglob("*.wav")]
        rig("-C", suite, "prune", "--max-runs", 0, code=0)
        assert not [folder for folder in (suite / RUNS).iterdir() if not (folder / "journal.jsonl").exists()]
    assert step > 5


def test_a_mistake_is_explained_and_removes_nothing(runs):
    for words, message in {
        "prune": "Say what may stay",
        "prune --max-age 30": "hours, days or weeks",
        "prune --max-age 3m": "hours, days or weeks",
        "prune --max-size 5 --max-runs 0": "with its unit",
        "prune --max-runs -1": "0 or more",
        "-C runs prune --max-runs 0": "is not a suite",
        f"keep {runs[0]} runs/typo": "is not a directory",
        "keep fixtures": "is not a run directory",
    }.items():
        assert message in rig(*words.split(), code=2).err
    assert left() == runs
    assert not list(Path().rglob("KEEP"))


def test_the_list_of_run_folders_grows_only_with_a_new_place(runs):
    assert not Path(".rig/run-folders.txt").exists()
    for _ in range(2):
        run("--only", "hum", "--path", "direct", *ONCE, code=0)
    assert Path(".rig/run-folders.txt").read_text().splitlines() == [str(Path("out").resolve()), "out"]
