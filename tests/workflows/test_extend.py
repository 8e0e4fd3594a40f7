"""Keeping a baseline true: hard clips, `baseline extend`, `update --from`, resuming and merging."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.git import on_two_branches
from support.running import append, edit, journal, louder, pipeline, rig, run
from support.stand_in import STARTER, hearing

from rig.suite.editing import place_for
from rig.suite.fixtures import load_index

pytestmark = pytest.mark.slow

BASELINE, INDEX = Path("baseline/loopback.json"), Path("fixtures/fixtures.yaml")


def clips(path=BASELINE):
    return json.loads(Path(path).read_text())["clips"]


def update(*arguments, code, **more):
    return rig("baseline", "update", "--reason", "a test", *arguments, code=code, **more)


def extend(*arguments, code=0, **more):
    return rig("baseline", "extend", "--reason", "more", *arguments, code=code, **more)


def add(name="new", audio="non_speech-03", text=""):
    words = ("--id", name, "--text", text, "--speaker", "s", "--consent", "c", "--synthetic")
    return rig("fixtures", "add", STARTER / f"{audio}.wav", *words, code=0)


def played(folder="out"):
    return [line["key"][0] for line in journal(folder) if line["type"] == "attempt"]


def test_a_hard_clip_is_accepted_on_request_and_then_held_to_no_worse(plain_suite):
    direct = ("--path", "direct")
    edit(INDEX, "go to the toilet", "go to the garden now")
    assert "--accept-hard: toilet" in update(*direct, "--out", "first", code=2).err
    accepted = update("--from", "first", "--accept-hard", code=0).out
    assert "Hard, and held to no worse than this (1): toilet 0/10" in accepted
    assert [name for name, clip in clips("baseline/direct.json").items() if clip.get("hard")] == ["toilet"]
    assert "waiver" not in INDEX.read_text()

    done = run(*direct, "--tier", "full", code=0)
    assert [(c["status"], c["passed"]) for c in done.report["clips"] if c["hard"]] == [("pass", 0)]
    assert 'failures="0"' in Path("out/junit.xml").read_text()
    deaf = hearing(lambda text, samples: "" if "toilet" in text and samples[:2].any() else text)
    worse = run(*direct, "--only", "toilet", "--no-cache", code=1, recogniser=deaf)
    assert "quorum: toilet failed, as more trials confirmed" in worse.out

    update(*direct, code=0)  # it was accepted before, and is no worse
    assert "--accept-hard: toilet" in update(*direct, "--no-cache", code=2, recogniser=deaf).err
    add()
    stale = run(*direct, "--only", "toilet", code=2)  # no gate needs the baseline, but the hard clip does
    assert (stale.gate("quorum")["status"], "baseline update --path direct" in stale.out) == ("pass", True)
    append("baseline/direct.json", "<<<<<<< HEAD")
    assert "git has left a conflict" in run(*direct, "--only", "toilet", code=2).out


def test_a_missed_call_is_never_accepted_in_bulk_and_a_waived_one_stands_in_the_headline(plain_suite):
    deaf = hearing(lambda text, _: text.replace("help", "kelp"))
    refused = update("--path", "direct", "--accept-hard", "--no-cache", code=2, recogniser=deaf).err
    assert "never heard cannot be accepted" in refused
    assert "rig fixtures waive call" in refused
    rig("fixtures", "waive", "call", "--why", "known", code=0)
    done = run("--path", "direct", "--only", "light", code=0)
    for output in (
        done.out,
        *(Path("out", name).read_text() for name in ("report.md", "report.html", "junit.xml")),
    ):
        assert "1 call for help waived: call" in output


def test_a_new_fixture_costs_only_its_own_trials_and_leaves_the_rest_as_it_was(suite):
    before = json.loads(BASELINE.read_text())
    assert "already fits" in extend().out
    assert "`rig baseline update --reason TEXT`" in add().out
    assert "after playing 10 trials" in update("--out", "more", code=0).out
    assert played("more") == ["new"] * 10
    after = json.loads(BASELINE.read_text())
    assert after["clips"].pop("new")["extension"]["reason"] == "a test"
    assert after == before
    done = run("--tier", "full", "--runs", 1, code=0)
    canaries = next(line for line in journal() if line["type"] == "canaries")
    assert (canaries["clips"].keys(), done.report["comparison"]["result"]) == (
        before["canaries"]["clips"].keys(),
        "same",
    )


def test_a_new_condition_is_played_and_what_was_removed_is_dropped(suite):
    condition = "conditions: [{name: soft, level_db: -3, tiers: smoke, slices: family}]\n"
    append("gates.yaml", condition)
    extend("--out", "more")
    assert (played("more"), "susan@soft" in clips()) == (["susan"] * 10, True)
    edit("gates.yaml", condition, "")
    text = INDEX.read_text()
    INDEX.write_text(text[: text.index("  - id: toilet")] + text[text.index("  - id: susan") :])
    assert "Dropped: susan@soft, toilet" in extend("--pipeline", "false").out  # no device is opened
    run("--only", "susan", code=0)


def test_a_revised_answer_is_scored_again_with_nothing_played(suite):
    before = clips()["light"]
    edit(INDEX, "Please turn the light off.", "PLEASE, turn the light off")
    assert "after playing 0 trials" in extend("--pipeline", "false", recogniser=None).out
    assert (clips()["light"]["hearing"], clips()["light"]["errors"]) == (before["hearing"], [0] * 10)
    run("--only", "light", "--runs", 1, code=0)

    edit(INDEX, "the light off", "the lamp off")
    assert "--accept-hard: light" in extend("--out", "again", code=2).err
    assert played("again") == ["light"] * 10  # the baseline's own captures are not on this machine
    accepted = extend("--accept-hard", "--pipeline", "false").out  # now they are, in that run
    assert ("after playing 0 trials" in accepted, "Scored again: light" in accepted) == (True, True)
    after = clips()["light"]
    assert (after["errors"], after["hard"], after["signal"]) == ([1] * 10, True, before["signal"])
    assert after["hearing"] == pytest.approx([0.8] * 10, abs=0.01)
    assert run("--only", "light", code=0).report["comparison"]["result"] == "same"


def test_a_revision_does_not_let_another_downstream_in(suite):
    edit(INDEX, "light off.", "light off!")
    edit("gates.yaml", "rules: intents.yaml", "rules: intents.yaml, version: '2'")
    assert "would accept that change unseen" in extend(code=2).err


def test_the_order_of_a_fixtures_entities_changes_nothing(suite):
    edit(INDEX, "- Susan\n", "- Susan\n      - daughter\n")
    edit("gates.yaml", "downstream: {rules: intents.yaml}\n", "")
    edit("gates.yaml", "  - {name: tasks", "#")
    before = run("--only", "susan", "--fault", "noise:-30").report["trials"]
    edit(INDEX, "- Susan\n      - daughter\n", "- daughter\n      - Susan\n")
    after = rig("judge", "out", "--out", "again").report["trials"]
    assert len(set(before[0]["entity_hearing"])) == 2
    assert after[0]["entity_hearing"] == before[0]["entity_hearing"]


def test_a_condition_of_a_fixture_that_is_gone_does_not_linger(suite):
    edit(BASELINE, '\n  "light": {', f'"gone@soft": {json.dumps(clips()["light"])}, "light": {{')
    assert "removed since: gone@soft" in run("--only", "hum", code=2).out
    assert "Dropped: gone@soft" in extend().out


def test_an_extension_that_takes_the_suite_over_its_limit_on_wer_is_refused(suite):
    append("gates.yaml", "  - {name: limit, kind: ceiling, max_wer: 20%, why: x}\n")
    add("short", text="one two")
    extend("--accept-hard")  # all of it is wrong, and that is little of the whole
    add("long", "non_speech-04", "a b c d e f g h i j k")
    assert 'fails its own gate "limit"' in extend("--accept-hard", code=2).err


def test_a_first_dsp_or_another_recogniser_does_not_extend_a_baseline(suite):
    before = BASELINE.read_bytes()
    add()
    assert "This differs in firmware" in extend("--pipeline", "cat", "--out", "x", code=2).err
    assert played("x") == []
    append("gates.yaml", "recogniser: {model: another}\n")
    assert "differs in recogniser" in extend(code=2).err
    assert BASELINE.read_bytes() == before


def test_another_build_extends_a_baseline_only_if_it_passes_against_it(suite):
    append("gates.yaml", "quorum: {runs: 2, need: 2, help_runs: 1}\n")
    update(*louder(1), code=0)
    before = json.loads(BASELINE.read_text())
    assert "`rig baseline update --pipeline CMD --reason TEXT`" in add().out
    append("gates.yaml", "conditions: [{name: soft, level_db: -3, slices: family}]\n")
    refused = update(*louder(0.5), code=2).err
    assert ("does not pass" in refused, "signal: " in refused, json.loads(BASELINE.read_text())) == (
        True,
        True,
        before,
    )

    assert (
        "which passes against the baseline"
        in update(*louder(0.98), "--by", "A <b>", "--out", "x", code=0).out
    )
    assert (set(played("x")), json.loads(BASELINE.read_text())["system"]) == (
        {"new", "susan"},
        before["system"],
    )
    assert any("by A \\<b\\> on" in file.read_text() for file in Path("baseline/history").glob("*.md"))
    run(*louder(0.98), "--tier", "full", code=0)

    add("other", "non_speech-04")
    [hint] = re.findall(r"`rig (baseline update --all [^`]*)`", update(*louder(0.5), code=2).err)
    rig(*shlex.split(hint), code=0)
    run(*louder(0.5), "--tier", "full", code=0)


def test_where_a_branch_recorded_it_again_a_merge_keeps_that_and_one_command_brings_in_the_rest(suite):
    def revising():
        edit(INDEX, "light off.", "light off!")
        update("--all", code=0)

    newer = louder(0.5)
    append("gates.yaml", "quorum: {runs: 2, need: 2, help_runs: 1}\n")
    assert on_two_branches(revising, lambda: update(*newer, "--seed", 1, code=0))
    assert "Kept the later recording" in rig("fixtures", "merge", code=0).out
    assert json.loads(BASELINE.read_text())["seed"] == 1
    assert "expected answer changed: light" in run(*newer, "--only", "hum", code=2).out
    assert "after playing 0 trials" in update(*newer, code=0).out
    run(*newer, "--only", "light", code=0)


def test_another_firmware_under_the_same_name_is_not_let_in(suite, monkeypatch):
    by_setting = pipeline("[v//d for d in [int(__import__('os').environ['DIVISOR'])] for v in x]")
    monkeypatch.setenv("DIVISOR", "1")
    update("--pipeline", by_setting, code=0)
    add()
    monkeypatch.setenv("DIVISOR", "2")
    assert "does not sound like" in extend("--pipeline", by_setting, code=2).err
    assert "new" not in clips()


def test_a_baseline_is_extended_by_a_person_and_by_the_rules_that_made_it(suite, monkeypatch):
    add()
    edit(BASELINE, '"hearing_version": 1', '"hearing_version": 0')
    assert "from an older rig" in extend(code=2).err
    assert "on the accepted build: `rig baseline update" in run("--only", "hum", code=2).out
    monkeypatch.setenv("CI", "true")
    assert "CI is set" in extend(code=2).err


def test_the_run_that_ci_made_becomes_a_baseline_of_its_own_repetitions(suite, monkeypatch):
    recorded = json.loads(BASELINE.read_text())
    BASELINE.unlink()
    monkeypatch.setenv("CI", "true")
    run("--tier", "full", code=2)
    assert "CI is set" in update("--from", "out", code=2).err
    monkeypatch.delenv("CI")
    shutil.rmtree("out/captures")
    assert "no use for --seed" in update("--from", "out", "--seed", 1, code=2).err
    assert "made over loopback" in update("--from", "out", "--path", "direct", code=2).err
    assert "It has a run's repetitions alone" in update("--from", "out", code=0).out
    accepted = json.loads(BASELINE.read_text())
    apart = {"clips": {}, "accepted_at": None}
    assert accepted | apart == recorded | apart | {"reason": "a test", "runs_merged": 5}
    assert accepted["clips"]["susan"]["captures"] == recorded["clips"]["susan"]["captures"][:5]
    edit(INDEX, "light off", "light on")
    assert "expected answer changed" in update("--from", "out", code=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--path direct --runs 5", "It did not play 1 clip: light"),
        ("--path direct --tier full --runs 2", "played some clips 2 times"),
        ("--path direct --tier full --runs 5 --shard 1/2", "It is one shard"),
        ("--only hum --fault dither", "put in on purpose"),
    ],
)
def test_a_run_that_lacks_what_a_baseline_needs_is_refused(plain_suite, arguments, message):
    run(*arguments.split())
    assert message in update("--from", "out", code=2).err


def interrupting(after):
    seen = []

    def change(text, _):
        seen.append(text)
        if len(seen) > after:
            raise KeyboardInterrupt
        return text

    return hearing(change)


def test_an_interrupted_update_goes_on_unless_something_has_changed(plain_suite):
    direct = ("--path", "direct", "--no-cache")
    assert "The same command goes on" in update(*direct, code=2, recogniser=interrupting(12)).err
    (folder,) = Path("runs").iterdir()
    before = journal(folder)
    assert "Going on from" in update(*direct, code=0).err
    assert (journal(folder)[: len(before)], len(played(folder))) == (before, 101)
    assert "Going on" not in update(*direct, code=2, recogniser=interrupting(12)).err
    assert "Starting afresh, since the options changed" in update(*direct, "--seed", 1, code=0).err


def adding(name, audio):
    return lambda: (add(name, audio), extend())


@pytest.mark.parametrize("same_place", [False, True])
def test_two_branches_that_each_added_a_fixture_merge(suite, same_place):
    def collides(name):
        return {place_for(name, places) == place_for("room-1", places) for places in (5, 6)}

    other = next(name for n in range(2, 500) if collides(name := f"room-{n}") == {same_place})
    conflict = on_two_branches(adding("room-1", "non_speech-03"), adding(other, "non_speech-04"))
    assert bool(conflict) == same_place
    if conflict:
        assert "`rig fixtures merge`" in run(code=2).out
    assert rig("fixtures", "merge", code=0).out.count("Kept both sides") == 2 * same_place
    assert len(run("--tier", "full", "--runs", 1, code=0).report["clips"]) == 7


@pytest.mark.parametrize("spelling", [("fixtures:", "Fixtures:"), ("- id:", "- ID:")])
def test_a_merge_keeps_both_sides_however_the_keys_are_spelt(suite, spelling):
    def appending(name):
        """At the same place on both branches, so that git cannot join them."""

        def work():
            before = INDEX.read_text()
            add(name, f"non_speech-0{name[-1]}")
            entry = next(each for each in INDEX.read_text().split("  - id: ") if each.startswith(name))
            INDEX.write_text(f"{before}  - id: {entry}".replace(*spelling))

        return work

    assert on_two_branches(appending("room-3"), appending("room-4"))
    rig("fixtures", "merge", code=0)
    assert {"room-3", "room-4", "call"} < load_index(suite).by_id.keys()


def test_a_merge_does_not_bring_an_older_firmwares_clip_into_a_newer_baseline(suite):
    newer = ("--pipeline", "cat")
    assert on_two_branches(adding("room-1", "non_speech-03"), lambda: update(*newer, code=0)) == 0
    assert "merged in from another baseline: room-1" in run(*newer, "--only", "hum", code=2).out
    extend(*newer, "--out", "more")
    assert played("more") == ["room-1"] * 10
    run(*newer, "--only", "hum", code=0)


def test_a_conflict_that_needs_a_choice_is_left_to_a_person(suite):
    def saying(words):
        return lambda: edit(INDEX, "light off", words)

    assert on_two_branches(saying("light on"), saying("lamp off"))
    before = INDEX.read_text()
    assert "both branches changed light" in rig("fixtures", "merge", code=2).err
    assert INDEX.read_text() == before
