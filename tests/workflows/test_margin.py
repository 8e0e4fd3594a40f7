"""Margins from end to end. The stand-in hears a word down to about the level of the noise."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from support import stand_in
from support.running import append, edit, files_holding, forget, journal, louder, rig, run

from rig.audio.effects import active_level_dbfs
from rig.audio.samples import level_dbfs, read_wav, write_wav
from rig.gates.suite import load_suite
from rig.judging.assessment import assess
from rig.qualification import files as qualification
from rig.records import Key
from rig.runs.stimulus import Stimuli
from rig.store.journal import read_journal
from rig.suite.creating import _EMPTY_GATES
from rig.workflows import verify
from rig.workflows.judge import stored_baseline

GATES = """\
quorum: {runs: 2, need: 2, help_runs: 5}
gates:
  - {name: margin, kind: margin, scenes: [Quiet], why: Quiet calls matter.}
  - {name: signal, kind: signal, severity: warn, why: Only the margin is to block.}
  - {name: hearing, kind: hearing, severity: warn, why: Only the margin is to block.}
"""
HISS = ("--fault", "noise:-52")  # 4 dB over the quiet scene's own background


@pytest.fixture
def margin_suite(suite, made_once):
    def make(folder):
        rig("baseline", "update", "--reason", "with edges", code=0)
        shutil.copy("baseline/loopback.json", folder)

    Path("gates.yaml").write_text(GATES)
    shutil.copy(made_once("margin-baseline", make) / "loopback.json", "baseline")
    return suite


@pytest.mark.slow
def test_a_call_is_added_on_a_build_that_keeps_its_margin_and_not_on_one_that_loses_it(suite):
    Path("gates.yaml").write_text(GATES)
    rig("baseline", "update", "--reason", "with a DSP", *louder(1), code=0)
    edit("fixtures/fixtures.yaml", "    intent: toilet\n", "    intent: toilet\n    help_phrase: go to\n")
    deaf = ("--pipeline", f"{louder(1)[1]} compand 0.005,0.02 -90,-140,-47,-97,-46,-46")
    assert "margin: quiet lost" in rig("baseline", "update", "--reason", "a call", *deaf, code=2).err
    assert (
        "find its edges: toilet" in rig("baseline", "update", "--reason", "a call", *louder(0.98), code=0).out
    )
    assert len(run(*louder(0.98), code=0).report["margins"][0]["served"]) == 4


def on_rungs(folder="out"):
    return [line for line in journal(folder) if line["type"] == "attempt" and ":" in line["key"][1]]


@pytest.mark.parametrize(("scene", "background_db"), [("quiet", 30), ("television", 45), ("day_room", 50)])
def test_a_scene_has_its_background_at_a_fixed_level_and_the_call_at_its_rung(suite, scene, background_db):
    stimuli = Stimuli(load_suite(Path()), 0)
    for name in ("call", "toilet"):  # recorded 7 dB apart
        for level_db in (42, 69):
            made = stimuli.make(Key(name, f"{scene}:{level_db}", 1))
            assert active_level_dbfs(made.speech) + 86 == pytest.approx(level_db, abs=1.7)
            assert level_dbfs(np.concatenate([made.before, made.noise])) + 86 == pytest.approx(
                background_db, abs=0.3
            )
            assert np.abs(made.samples).max() < 0.74 * 32768


def test_a_call_that_says_where_its_quiet_phrase_is_has_that_at_its_rung(margin_suite):
    edit("fixtures/fixtures.yaml", "id: call\n", "id: call\n    help_phrase_s: 1,38 - 2,42\n")
    made = Stimuli(load_suite(Path()), 0).make(Key("call", "quiet:42", 1))
    start = made.head_samples + round(1.4 * 16_000)
    assert active_level_dbfs(made.speech[start : start + 15_000]) + 86 == pytest.approx(42, abs=2)
    assert active_level_dbfs(made.speech) + 86 > 47
    assert "no edges for quiet" in run(code=2).text
    edit("fixtures/fixtures.yaml", "1,38 - 2,42", "[0, 0.1]")
    assert "Nobody speaks where" in run(code=2).text
    edit("fixtures/fixtures.yaml", "[0, 0.1]", "[2, 9]")
    assert "within its" in run(code=2).text


def test_a_pass_leads_with_its_margin_everywhere(margin_suite):
    done = run("--seed", 5, code=0)
    (margin,) = done.report["margins"]
    assert (margin["scene"], margin["margin_db"]) == ("quiet", pytest.approx(60 - margin["threshold_db"]))
    assert margin["interval"][0] < margin["margin_db"] < margin["interval"][1]
    assert abs(margin["change_db"]) < 1.5
    said = f"In a quiet bedroom, half of the calls are heard down to {margin['threshold_db']:.0f} dB"
    page = Path("out/report.html").read_text()
    assert all(said in text for text in (done.out, page, Path("out/report.md").read_text()))
    assert "1 call by 1 speaker, heard by openai/whisper-base.en stand-in, with no board" in done.out
    assert "Came back and heard: call at" in page
    assert re.search(r"Came back and missed: call at \d\d dB, turned up by \d+ dB", page)
    assert done.err.index("Then 8 trials for the margin in quiet") < done.err.index("Measuring the margin")
    assert f"quiet {margin['margin_db']:.1f}" in rig("trend", "--all", code=0).out
    # Half of those trials are missed on purpose, and no other gate or rate sees them.
    assert on_rungs()
    assert done.report["metrics"]["failed"] == 0
    assert not any(":" in clip["clip"] for clip in done.report["clips"])


def test_a_loss_that_no_word_shows_blocks_and_is_the_same_when_judged_again(margin_suite):
    done = run(*HISS, code=1)
    assert [gate["name"] for gate in done.report["gates"] if gate["status"] == "fail"] == ["margin"]
    assert done.report["metrics"]["wer"] == 0
    assert -7 < done.report["margins"][0]["change_db"] < -4  # the two noises add up to 5.3 dB more
    assert "worse than" in done.out
    assert rig("judge", "out", "--out", "again", code=1).report["margins"] == done.report["margins"]


def test_shards_and_a_resumed_run_give_the_margins_of_a_whole_run(margin_suite):
    whole = run(*HISS, code=1).report["margins"]
    for shard in (1, 2):
        run(*HISS, "--shard", f"{shard}/2", out=f"shard{shard}", code=0)
    assert [bool(on_rungs(folder)) for folder in ("shard1", "shard2")] == [True, False]
    assert rig("judge", "shard1", "shard2", "--out", "joined", code=1).report["margins"] == whole

    lines = Path("out/journal.jsonl").read_text().splitlines(keepends=True)
    additions = [at for at, line in enumerate(lines) if '"addition"' in line]
    for kill in (
        additions[-1],
        additions[0],
    ):  # between two parts, where the journal lacks nothing that it names
        Path("out/journal.jsonl").write_text("".join(lines[:kill]))
        assert "lacks trials in quiet" in rig("judge", "out", code=2).text
    assert "B has not finished measuring its margin" in rig("compare", "joined", "out", code=2).out
    assert run("--resume", code=1).report["margins"] == whole


def test_a_gate_added_later_cannot_pass_until_extend_has_found_its_edges(suite):
    run("--tier", "full", "--runs", 5, out="earlier", code=0)
    Path("gates.yaml").write_text(GATES)
    assert "in quiet. Run again" in rig("judge", "earlier", code=2).text
    assert (
        "did not finish measuring"
        in rig("baseline", "update", "--from", "earlier", "--reason", "x", code=2).err
    )
    done = run(code=2)
    assert "no edges for quiet, which `rig baseline update --reason TEXT` finds" in done.report["problems"][0]
    assert done.report["margins"][0]["change_db"] is None
    assert "to find its edges: call" in rig("baseline", "extend", "--reason", "margin", code=0).out
    run(code=0)
    assert "already fits" in rig("baseline", "extend", "--reason", "again", code=0).out


def test_edges_do_not_outlive_their_scene_or_their_phrase(margin_suite):
    edit("fixtures/fixtures.yaml", "help_phrase: please help me", "help_phrase: cannot get up")
    assert "to find its edges: call" in rig("baseline", "extend", "--reason", "phrase", code=0).out
    append("gates.yaml", "scenes: [{name: quiet, noise: pink, snr_db: 35}]\n")
    done = run(code=2)
    assert "no edges for quiet" in done.text
    assert (done.report["margins"][0]["background_db"], done.report["conditions"]) == (25, {})


def test_a_baseline_under_the_floor_is_refused(margin_suite):
    edit("gates.yaml", "scenes:", "min_db: 40, scenes:")
    assert "under 40 dB in quiet" in run(code=1).out
    assert "under 40 dB in quiet" in rig("baseline", "update", "--reason", "x", code=2).err


def test_a_crash_that_only_a_scene_brings_out_is_a_crash(margin_suite):
    script = "import sys;x=sys.stdin.buffer.read();sys.stdout.buffer.write(x);sys.exit(len(x)//32000==12)"
    Path("fragile.py").write_text(script)  # only this scene's trials last 12 s
    append("gates.yaml", "scenes: [{name: late, noise: pink, snr_db: 30, pause_s: 4.5}]\n")
    edit("gates.yaml", "[Quiet]", "[late]")
    Path("baseline/loopback.json").unlink()
    edit("gates.yaml", GATES[GATES.index("  - {name: signal") :], "")
    done = run("--pipeline", "python3 -S fragile.py", code=1)
    assert "call@late:" in done.gate("device")["problems"][0]["clip"]


@pytest.mark.parametrize(("gates", "why"), [(None, "gates.yaml has no margin gate"), (GATES, "--only")])
def test_a_pass_with_no_margin_says_so(suite, gates, why):
    if gates:
        Path("gates.yaml").write_text(gates)
    (said,) = [each for each in run("--only", "call", code=0).report["not_covered"] if "No margin" in each]
    assert why in said


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("scenes: [televison]", 'Did you mean "television"'),
        ("scenes: []", "scenes"),
        ("listener: event", "needs an event gate"),
        ("min_db: 90", "min_db"),
        ("tiers: [smoke]", "in the full tier too"),
    ],
)
def test_a_wrong_key_is_named(suite, keys, message):
    Path("gates.yaml").write_text(GATES.replace("scenes: [Quiet]", keys))
    assert message in run(code=2).text


def test_a_new_suite_states_its_margin_in_three_scenes_before_it_has_a_baseline(plain_suite):
    Path("gates.yaml").write_text(_EMPTY_GATES)
    margins = run("--runs", 1, code=0).report["margins"]
    assert [each["scene"] for each in margins][-1] == "quiet"
    assert {each["background_db"] for each in margins} == {30, 45, 50}


def test_the_devices_own_playback_can_be_a_scene(plain_suite):
    Path("gates.yaml").write_text(
        "quorum: {runs: 1, need: 1, help_runs: 1}\n"
        "scenes: [{name: radio, playback: music, playback_dbfs: -50}]\n"
        "gates: [{name: margin, kind: margin, scenes: radio, why: It has to hear over itself.}]\n"
    )
    (over_music,) = run(code=0).report["margins"]
    edit("gates.yaml", "-50", "-38")
    assert run(code=0).report["margins"][0]["margin_db"] < over_music["margin_db"] - 6


def test_a_restricted_calls_tags_and_its_audio_at_the_edge_stay_private(plain_suite):
    write_wav(Path("../night.wav"), read_wav(stand_in.STARTER / "everyday-09.wav") // 2)
    Path("../m.csv").write_text(
        "id;audio;reference;speaker;Help phrase;Age;Accent;tags\n"
        "night;night.wav;Please turn the light off.;r-07;turn the light;87;Geordie;Ward: Larkspur, frail\n"
    )
    forget("light")
    forget("call")
    rig("fixtures", "import", "../m.csv", "--consent", "form-1", code=0)
    Path("gates.yaml").write_text(GATES[: GATES.index("  - {name: signal")])
    rig("baseline", "update", "--reason", "first", code=0)
    tags = {each["name"] for each in run(code=0).report["margins"][0]["served"] if each["by"] == "tag"}
    assert tags == {"age=80s", "accent=geordie", "ward=larkspur", "frail"}
    rig("compare", "out", "out", "--out", "compared", code=0)
    private = {"fixtures/restricted/night.yaml", "out/report.json", "out/report-private.html"}
    assert set(files_holding("geordie")) == private
    assert [
        "Came back and" in Path("out", page).read_text() for page in ("report.html", "report-private.html")
    ] == [
        False,
        True,
    ]
    rig("fixtures", "withdraw", "night", "--why", "asked", code=0)
    assert files_holding("geordie") == []


def test_a_bundle_without_a_restricted_calls_words_gives_the_same_margin(margin_suite):
    rig("fixtures", "restrict", "call", code=0)
    run(*HISS, code=1)
    suite, played = load_suite(Path()), read_journal(Path("out"))
    found = assess(suite, played, stored_baseline(suite, played.header))
    files = qualification.run_files(suite, played, found, Path("out"), show_restricted=False)
    sealed = qualification.suite_files(suite, show_restricted=False)[qualification.SUITE]
    stored = qualification.StoredSuite.model_validate_json(sealed)
    with ZipFile("bundle.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(
                f"inject/{name}", content if isinstance(content, bytes) else content.read_bytes()
            )
        suite = replace(suite, fixtures={each.id: each for each in stored.fixtures})
        withheld = qualification.TRIAL_LIST.validate_json(files[qualification.WITHHELD])
        assert verify._judge_stored(archive, "inject", suite, withheld)[1].margins == found.margins
    assert found.margins[0].result == "worse"


@pytest.mark.slow
def test_several_runs_are_ranked_by_their_margins(margin_suite):
    for name, fault in {"hiss": HISS, "clean": (), "roar": ("--fault", "noise:-46")}.items():
        run("--tier", "full", *fault, out=name)
    labels = [word for each in ("<b>hiss", "roar", "clean") for word in ("--label", each)]
    done = rig("compare", "hiss", "roar", "clean", *labels, "--out", "ranked", code=0)
    found = json.loads(Path("ranked/compare.json").read_text())
    places = found["ranking"]["places"]
    assert [(each["label"], each["result"]) for each in places] == [
        ("clean", "better"),
        ("<b>hiss", None),
        ("roar", "worse"),
    ]
    assert places[0]["change_db"] == pytest.approx(5.3, abs=1.2)
    assert "clean is the best, and hears better than the next, <b>hiss." in done.out
    assert found["b"]["folder"] == "clean"
    assert "<b>hiss" not in Path("ranked/compare.html").read_text()
    assert "one --label for each" in rig("compare", "hiss", "roar", "clean", "--label", "a", code=2).err
