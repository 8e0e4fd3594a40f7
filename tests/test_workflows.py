"""The shipped workflows' scripts, run by bash as GitHub runs them. Stand-ins play `rig` and `idf.py`."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.git import commit_all, git
from support.needs import need_program
from support.running import REPOSITORY

WORKFLOWS = {file.stem: YAML(typ="safe").load(file) for file in sorted(REPOSITORY.glob("host/*/*.yml"))}
ON_THE_BENCH = ("nightly", "qualify")


def perform(job, step_named, workspace, **variables):
    [step] = [step for step in job["steps"] if step.get("name", "").startswith(step_named)]
    given = {"PATH": os.environ["PATH"], "HOME": workspace.parent, "GITHUB_WORKSPACE": workspace, **variables}
    words = ["bash", "-e", "-o", "pipefail", "-c", step["run"]]
    return subprocess.run(words, cwd=workspace, env=given, capture_output=True, text=True, check=True).stdout


def bench_job(name):
    [job] = [job for job in WORKFLOWS[name]["jobs"].values() if "self-hosted" in job["runs-on"]]
    return job


def stand_in(file, script):
    file.parent.mkdir(parents=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """As GitHub leaves it in a container, where another user owns it. Gives the job's variables."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    commit_all()
    git("tag", "v2.4")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    stand_in(tmp_path / "idf/idf.py", 'git describe --always --tags --dirty; echo "$*" >> ../builds')
    (tmp_path / "idf/export.sh").write_text('PATH="$IDF_PATH:$PATH"\n')
    return {
        **WORKFLOWS["qualify"]["env"],
        "IDF_PATH": tmp_path / "idf",
        "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GITHUB_REPOSITORY": "your-org/bench",
        "GITHUB_OUTPUT": tmp_path / "output",
        "PRIVATE": "true",
    }


@pytest.mark.parametrize(
    ("name", "bridges"), [("smoke", [False]), ("nightly", [True]), ("qualify", [True, False])]
)
def test_each_build_knows_its_version_and_only_the_benchs_has_the_bridge(checkout, name, bridges):
    job = WORKFLOWS[name]["jobs"]["firmware"]
    if name in ON_THE_BENCH:
        perform(job, "Check", Path.cwd(), **checkout)
    assert perform(job, "Build", Path.cwd(), **checkout) == "v2.4\n" * len(bridges)
    assert job["steps"][0]["with"]["fetch-depth"] == 0  # or there is no tag to find
    assert job["container"].count(".") == 2  # v5.5 is 5.5.0, and not the latest 5.5

    def has_bridge(build):
        files = re.findall(r"sdkconfig\.\w+", build) or ["sdkconfig.defaults"]
        return any(
            "CONFIG_RIG_BRIDGE=y" in (REPOSITORY / checkout["FIRMWARE"] / f).read_text() for f in files
        )

    assert list(map(has_bridge, Path("../builds").read_text().splitlines())) == bridges


@pytest.mark.parametrize("name", ON_THE_BENCH)
@pytest.mark.parametrize("wrong", [{"PRIVATE": "false"}, {"GITHUB_REPOSITORY": "Your-Org/your-firmware"}, {}])
def test_the_bench_runs_only_from_its_own_private_repository_and_only_what_was_merged(checkout, name, wrong):
    if not wrong:
        git("commit", "--allow-empty", "-m", "never reviewed")
    first, on_bench = WORKFLOWS[name]["jobs"]["firmware"], bench_job(name)
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        perform(first, "Check", Path.cwd(), **checkout | wrong)
    assert "firmware" in on_bench["needs"]
    assert on_bench["steps"][0]["with"]["ref"] == "${{ needs.firmware.outputs.commit }}"


def test_no_job_waits_in_a_concurrency_group_where_the_next_would_cancel_it():
    parts = [part for each in WORKFLOWS.values() for part in (each, *each["jobs"].values())]
    assert [part for part in parts if "concurrency" in part] == []


@pytest.mark.parametrize(
    ("exits", "code", "runs"),
    [
        ({}, 0, ["acoustic", "inject"]),
        ({"run*inject": 1, "run*acoustic": 2}, 1, ["acoustic", "inject"]),
        ({"run*inject": 2, "run*acoustic": 1}, 1, ["acoustic", "inject"]),
        ({"run*inject": 137}, 137, ["acoustic", "inject"]),
        ({"doctor*acoustic": 2}, 2, ["inject"]),
        ({"flash": 1}, 1, []),
    ],
)
def test_a_night_keeps_both_paths_results_and_gives_the_graver_exit(tmp_path, exits, code, runs):
    job = bench_job("nightly")
    assert "strategy" not in job  # each job's checkout would erase what the one before left
    cases = "".join(f"{pattern}*) exit {status};; " for pattern, status in exits.items())
    script = f'for last; do :; done; [ "$1" != run ] || mkdir -p "$last"\ncase "$*" in {cases}esac'
    stand_in(tmp_path / "work/.venv/bin/rig", script)
    perform(job, "Flash", tmp_path / "work", GITHUB_OUTPUT=tmp_path / "output", PRODUCT="a/b")
    assert (tmp_path / "output").read_text() == f"code={code}\n"
    assert sorted(each.name for each in Path(tmp_path, "work").glob("out/*")) == runs


@pytest.mark.parametrize(
    ("hours", "failing", "code", "commands"),
    [
        ("0", "none", 0, ["qualify"]),
        ("2", "none", 0, ["flash", "soak", "qualify"]),
        ("2", "flash", 1, ["flash"]),
        ("2", "soak|qualify", 1, ["flash", "soak", "qualify"]),  # so that a bundle records the failure
    ],
)
def test_a_release_is_soaked_and_then_qualified(tmp_path, hours, failing, code, commands):
    soaks = '[ "$1" != soak ] || { mkdir soak; touch soak/soak.json; }'
    stand_in(tmp_path / "work/.venv/bin/rig", f'echo "$*"; {soaks}; case $1 in {failing}) exit 1;; esac')
    given = {
        "GITHUB_OUTPUT": tmp_path / "output",
        "PRODUCT": "a/b",
        "TAG": "v2",
        "TESTER": "qa",
        "HOURS": hours,
    }
    lines = perform(bench_job("qualify"), "Qualify", tmp_path / "work", **given).splitlines()
    assert ([line.split()[0] for line in lines], (tmp_path / "output").read_text()) == (
        commands,
        f"code={code}\n",
    )
    assert ("--soak soak" in lines[-1]) == (len(commands) == 3)


def test_the_evidence_is_attached_to_the_release_by_a_job_that_is_not_on_the_bench(tmp_path):
    stand_in(tmp_path / "bin/gh", 'echo "$*" >> ../calls; [ "$2" != view ]')
    stand_in(tmp_path / "more/unzip", f'{sys.executable} -m zipfile -e "$2" .')
    (tmp_path / "work").mkdir()
    with zipfile.ZipFile(tmp_path / "work/evidence.zip", "w") as bundle:
        bundle.writestr("history/a.jsonl", "")
    path = f"{tmp_path}/bin:{tmp_path}/more:{os.environ['PATH']}"
    perform(WORKFLOWS["qualify"]["jobs"]["attach"], "Attach", tmp_path / "work", PATH=path, TAG="v2")
    _, created, uploaded = (tmp_path / "calls").read_text().splitlines()
    assert created.startswith("release create v2 --verify-tag --draft")
    assert uploaded == "release upload v2 evidence.zip qualification.html history/a.jsonl"
    assert "RELEASE_TOKEN" not in str(bench_job("qualify"))


def test_the_default_branch_writes_the_cache_that_pull_requests_read():
    assert WORKFLOWS["smoke"]["on"]["push"]["branches"] == ["main"]
    [cache] = [
        s for s in WORKFLOWS["smoke"]["jobs"]["loopback"]["steps"] if "actions/cache" in s.get("uses", "")
    ]
    assert "github.sha" in cache["with"]["key"]


def test_the_projects_own_workflow_passes_actionlint_and_its_portable_tests_exist():
    linted = subprocess.run(
        [need_program("actionlint"), REPOSITORY / ".github/workflows/ci.yml"], capture_output=True, text=True
    )
    assert linted.returncode == 0, linted.stdout
    listed = re.findall(r"tests/[\w/.]+", (REPOSITORY / "tests/portable.txt").read_text())
    assert "tests/platforms" in listed
    assert [name for name in listed if not (REPOSITORY / name).exists()] == []
