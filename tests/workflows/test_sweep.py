import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.running import append, pipeline, rig, run

from rig.audio.rooms import simulated_room
from rig.audio.samples import to_samples, write_wav
from rig.suite.fixtures import load_fixtures


def sweep(*arguments, out="sweep"):
    done = rig("sweep", "call", "--runs", 2, "--out", out, *arguments, code=0)
    return json.loads((done.folder / "sweep.json").read_text()), done.out


def test_the_edge_is_found_to_1_db_and_two_builds_share_a_plot(plain_suite):
    [old] = sweep("--values", "0,-16,-32,-48", out="old")[0]["edges"]
    result, out = sweep(
        "--values", "0,-16,-32", "--fault", "noise:-57", "--compare", "old", "--label", "$new_{"
    )
    [new] = result["edges"]
    assert old["holds_at"] - old["lost_at"] == 1
    assert 10 <= old["margin"] - new["margin"] <= 14  # its noise is 12 dB over that of the runs
    assert out.count("a margin of") == 2
    assert Image.open("sweep/sweep.png").size == (960, 552)
    assert "cannot share a plot" in rig("sweep", "call", "--vary", "snr", "--compare", "old", code=2).err


def test_the_edge_can_be_kept_as_a_condition_and_the_failure_as_a_fixture(plain_suite):
    result, out = sweep(
        "--vary", "snr", "--noise", "white", "--values", "16 dB; 8; 0", "--save-as", "past-the-edge"
    )
    assert result["edges"][0]["margin"] == 15 - result["edges"][0]["holds_at"]
    append("gates.yaml", f"conditions: [{out.split('gates.yaml: ')[1].splitlines()[0]}]\n")
    assert "snr_edge" in run("--only", "call").report["conditions"]
    saved = load_fixtures(plain_suite)["past-the-edge"]
    assert (saved.derived_from, saved.help_phrase, saved.consent) == ("call", "please help me", "synthetic")
    run("--only", "past-the-edge", code=1)


@pytest.mark.parametrize(
    ("axis", "values", "holds"),
    [
        ("speed", "1,1.1", [True, False]),
        ("room", "0.05,0.15", [True]),
        ("room", "hall.wav", [False]),
        ("telephone", "", [True]),
    ],
)
def test_each_axis_changes_the_audio(plain_suite, axis, values, holds):
    room = simulated_room(2.5, np.random.default_rng(0))
    write_wav(Path("hall.wav"), to_samples(0.9 * room / np.abs(room).max()))
    points = sweep("--vary", axis, "--values", values, "--path", "direct")[0]["points"]
    assert [point["holds"] for point in points][: len(holds)] == holds
    assert len(list(Path("sweep").glob("*/captures/*"))) == 2 * len(points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--values", "loud"], "Write numbers"),
        (["--values", "500"], "level_db"),
        (["--vary", "snr", "--noise", "tv"], "is no file"),
        (["--values", "0", "--save-as", "x"], "nothing to save"),
    ],
)
def test_a_sweep_that_cannot_be_made_says_why(plain_suite, arguments, message):
    assert message in rig("sweep", "call", "--runs", 1, *arguments, code=2).err


def test_the_loudness_of_what_came_before_can_be_swept(plain_suite):
    # A gain that a loud sound turns down for good: this call then rounds to almost nothing.
    forgetful = pipeline("[v // 600 for v in x] if max(x[:160000]) > 12000 else x")
    result, out = sweep(
        "--vary", "history", "--values", "-36 dBFS, -16", "--pipeline", forgetful, "--runs", 1
    )
    (edge,) = result["edges"]
    assert -30 < edge["holds_at"] == edge["lost_at"] - 1 < -17
    append("gates.yaml", f"conditions: [{out.split('gates.yaml: ')[1].splitlines()[0]}]\n")
    assert "history_edge" in run("--only", "call").report["conditions"]
    assert "cannot hold" in rig("sweep", "call", "--vary", "pause", "--save-as", "x", code=2).err


def test_one_fixture_that_is_lost_among_several_is_named_with_its_own_edge(plain_suite):
    result, out = sweep(
        "toilet", "light", "--vary", "snr", "--noise", "Television", "--values", "25,15,5,-5,-15"
    )
    (edge,) = result["edges"]
    assert next(point["lost"] for point in result["points"] if point["value"] == edge["lost_at"]) == ["call"]
    assert f"is lost at {edge['lost_at']:g} dB (call)" in out
    (first, worst), *others = edge["by_fixture"].items()
    assert first == "call"  # its phrase is far quieter than the rest of it
    assert all(each is None or worst["value"] > each["value"] for _, each in others)
    assert edge["half"]["low"] < edge["half"]["value"] < edge["half"]["high"]
