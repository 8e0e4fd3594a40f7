"""A file is read as its writer meant it, or the message says why not."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.running import rig, run
from support.stand_in import STARTER, StandIn

from rig import tables
from rig.audio.samples import RATE_HZ, read_wav
from rig.options import Options
from rig.runs.job import Job
from rig.suite.fixtures import load_fixtures
from rig.workflows.run import execute

AUDIO = STARTER / "everyday-01.wav"
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def imported(columns, cells, code):
    Path("list.csv").write_text(f"id;audio;reference;speaker;{columns}\nnew;{AUDIO};help me;a;{cells}\n")
    return rig("fixtures", "import", "list.csv", "--consent", "c", "--public", code=code)


@pytest.mark.parametrize(
    ("column", "meant"),
    [
        ("Help phrase (optional)", "help_phrase"),
        ("Is help?", "help_phrase"),
        ("Restricted (Y/N)", "restricted"),
        ("Restrcted", "restricted"),
        ("restr", "restricted"),
        ("Entity", "entities"),
        ("is_private", "restricted"),
        ("Expires", "consent_expires"),
        ("Consent valid until", "consent_expires"),
        ("Start time", "start"),
        ("end_ms", "end"),
        ("Intent [code]", "intent"),
    ],
)
def test_a_column_that_resembles_a_known_one_is_refused(plain_suite, column, meant):
    assert f'the column "{column}" is not known. Did you mean "{meant}"?' in imported(column, "Y", code=2).err
    assert "new" not in load_fixtures(Path())


@pytest.mark.parametrize(("column", "meant"), [("Help", "help_phrase"), ("entity", "entities")])
def test_the_same_in_a_table_of_transcripts(tmp_path, column, meant):
    (file := tmp_path / "pairs.csv").write_text(f"id,reference,hypothesis,{column}\na,b,b,b\n")
    assert f'Did you mean "{meant}"?' in rig("score", file, code=2).err


def test_every_column_that_is_not_used_is_named(plain_suite):
    out = imported("Notes;page;Speaker age;duration", "x;F;91;1", code=0).out
    assert 'These columns were not used: "Notes", "page", "Speaker age", "duration".' in out
    assert np.array_equal(read_wav(Path("fixtures/new.wav")), read_wav(AUDIO))
    Path("pairs.csv").write_text("id,reference,hypothesis,Room\na,b,b,118\n")
    done = rig("score", "pairs.csv", "--json", code=0)
    assert (json.loads(done.out)["wer"], 'not used: "Room"' in done.err) == (0, True)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("start;end", "0.5;1.5"), ("Offset;Duration", "0,5;1"), ("start;end;duration", "0:00.5;0:00:01.5;1s")],
)
def test_a_manifest_takes_part_of_a_recording(plain_suite, columns, cells):
    imported(columns, cells, code=0)
    assert np.array_equal(
        read_wav(Path("fixtures/new.wav")), read_wav(AUDIO)[RATE_HZ // 2 : 3 * RATE_HZ // 2]
    )


def test_an_end_and_a_duration_that_disagree_are_refused(plain_suite):
    assert "its start and duration give 1 s" in imported("start;end;duration", "0.5;1.5;0.5", code=2).err


def test_a_tables_limits_are_the_stated_ones(tmp_path, monkeypatch):
    assert tables.MAX_ROWS == 200_000
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    file, header = tmp_path / "pairs.csv", "id,reference,hypothesis\n"
    for rows, code in ((3, 0), (4, 2)):
        file.write_text(header + "".join(f"\n{row},a,a\n" for row in range(rows)))
        assert ("over 3 rows" in rig("score", file, code=code).err) == bool(code)
    for words, code in ((20_000, 0), (20_001, 2)):
        file.write_text(f"{header}a,{'paracetamol ' * words},paracetamol\n")
        assert ("20,000 words" in rig("score", file, "--plain", "--json", code=code).err) == bool(code)


@pytest.mark.parametrize(
    "name",
    ["gates.yaml", "intents.yaml", "fixtures/fixtures.yaml", "fixtures/hum.wav", "baseline/loopback.json"],
)
def test_what_git_leaves_in_place_of_a_file_is_named(suite, name):
    Path(name).write_text(LFS)
    assert f"{Path(name)} is a Git LFS pointer" in run("--only", "hum", "--runs", 1, code=2).out


def test_the_same_in_a_manifest_and_its_audio(plain_suite):
    Path("night.m4a").write_text(LFS)
    for rows, said in (
        ("a,night.m4a,b,c", "night.m4a is a Git LFS pointer"),
        ("<<<<<<< HEAD\na,b,c,d\n=======\n>>>>>>> other", "list.csv:2: git has left a conflict"),
    ):
        Path("list.csv").write_text(f"id,audio,reference,speaker\n{rows}\n")
        assert said in rig("fixtures", "import", "list.csv", "--consent", "c", code=2).err


def test_a_suite_that_cannot_be_written_to_runs_with_out_elsewhere(suite, tmp_path):
    Path(".rig").touch()  # root may write anywhere, but not into a file
    run("--only", "light", "--runs", 1, out=tmp_path / "elsewhere", code=0)
    Path(".rig").unlink()
    assert "elsewhere" in rig("fixtures", "withdraw", "light", "--why", "asked", code=0).out


def test_a_local_models_path_is_relative_to_the_suite(plain_suite, monkeypatch):
    Path("models/mine").mkdir(parents=True)
    Path("models/mine/config.json").touch()
    Path("gates.yaml").write_text("recogniser: {model: models/mine}")
    monkeypatch.chdir("..")
    done = execute(Job(Path("suite"), Options(only=("hum",), runs=1), make_recogniser=StandIn))
    assert Path(done.report.recogniser.model.removesuffix(" stand-in"), "config.json").exists()
