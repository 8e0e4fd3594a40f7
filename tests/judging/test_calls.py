"""A tier passes only if it verified a call for help, and a gate that checked nothing says so."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.running import CALL, append, edit, rig, run
from support.stand_in import STARTER

from rig import yamlfile
from rig.suite.fixtures import INDEX, load_fixtures

ONCE = ("--runs", 1)


def junit_results():
    cases = ElementTree.parse("out/junit.xml").iter("testcase")
    return {
        case.get("name"): next(iter(case)).tag for case in cases if case.get("classname").endswith("gate")
    }


def delete_by_hand():
    document = yamlfile.open_for_editing(INDEX)
    document["fixtures"] = [entry for entry in document["fixtures"] if entry["id"] != "call"]
    yamlfile.save(INDEX, document)


def restrict_and_leave_behind():
    delete_by_hand()
    words = ("--text", CALL, "--help-phrase", "please help me", "--restricted", "--consent", "synthetic")
    rig("fixtures", "add", STARTER / "quiet_help-03.wav", "--id", "away", "--speaker", "c", *words, code=0)
    Path("fixtures/restricted/away.wav").unlink()


@pytest.mark.parametrize(
    ("remove", "said"),
    [
        (lambda: rig("fixtures", "waive", "call", "--why", "known", code=0), "call (waived)"),
        (lambda: rig("fixtures", "withdraw", "call", "--why", "asked", code=0), "call (withdrawn)"),
        (lambda: edit(INDEX, "id: call", "id: call\n    consent_expires: 2020-01-01"), "consent expired"),
        (restrict_and_leave_behind, "away (it is restricted, and not on this machine)"),
        (delete_by_hand, "the suite has none"),
    ],
)
def test_a_tier_whose_calls_are_all_gone_measures_nothing(plain_suite, remove, said):
    remove()
    done = run(*ONCE, code=2)
    assert "No call for help was verified" in done.out
    assert said in done.out
    assert (done.gate("help_phrase")["status"], junit_results()["help_phrase"]) == ("skipped", "skipped")
    run(*ONCE, "--only", "toilet", code=0)


@pytest.mark.parametrize("command", ["update", "extend"])
def test_a_new_baseline_does_not_forget_that_there_was_a_call(suite, command):
    delete_by_hand()
    rig("baseline", command, "--reason", "tidy", code=0)
    assert "No call for help was verified" in run(*ONCE, code=2).out
    append("gates.yaml", "calls_for_help: None\n")
    assert run(*ONCE, code=0).report["warnings"] == []


def test_shards_that_join_into_a_tier_with_no_call_measure_nothing(plain_suite):
    rig("fixtures", "waive", "call", "--why", "known", code=0)
    for shard in (1, 2):
        run(*ONCE, "--shard", f"{shard}/2", out=f"s{shard}", code=0)
    assert "No call for help was verified" in rig("judge", "s1", "s2", code=2).out


def test_a_suite_that_never_had_a_call_has_to_say_so_like_any_other(plain_suite):
    delete_by_hand()
    assert "write `calls_for_help: none`" in run(*ONCE, code=2).out
    append("gates.yaml", "calls_for_help: none\n")
    run(*ONCE, code=0)
    assert junit_results()["help_phrase"] == junit_results()["false_help"] == "skipped"


def test_a_suite_cannot_say_that_it_has_no_call_while_it_has_one(plain_suite):
    append("gates.yaml", "calls_for_help: none\n")
    assert "gates.yaml:2: calls_for_help is none, but call has a help phrase" in run(code=2).out


@pytest.mark.parametrize("typed", ["no", "false", "None", "N", "n/a", "'-'", "0", "OFF", "''", "not waived"])
def test_a_waiver_that_says_no_waives_nothing(plain_suite, typed):
    edit(INDEX, "id: call", f"id: call\n    waiver: {typed}")
    assert load_fixtures(Path())["call"].waiver is None
    assert "Say why this failure is accepted" in rig("fixtures", "waive", "call", "--why", typed, code=2).err


def test_a_missed_call_with_such_a_waiver_fails(plain_suite):
    edit(INDEX, "id: call", "id: call\n    waiver: no")
    assert run(*ONCE, "--pipeline", "head -c 2000", code=1).gate("help_phrase")["status"] == "fail"


@pytest.mark.parametrize(
    ("gate", "arguments", "why"),
    [
        (
            {"kind": "alert", "deadline_s": 1},
            [],
            "it does not apply over loopback, only over inject, acoustic",
        ),
        ({"kind": "ceiling", "tiers": "full"}, [], "it applies only to the full tier"),
        ({"kind": "ceiling", "slices": "family"}, ["--only", "call"], "none of its fixtures is in this run"),
        ({"kind": "ceiling"}, ["--shard", "1/2"], "applies it to the shards together"),
    ],
)
def test_a_gate_that_does_not_apply_is_shown_as_skipped_with_the_reason(plain_suite, gate, arguments, why):
    append("gates.yaml", f"gates: [{json.dumps(gate | {'name': 'it', 'why': 'because'})}]\n")
    done = run(*ONCE, *arguments, code=0)
    assert (done.gate("it")["status"], junit_results()["it"]) == ("skipped", "skipped")
    for output in (done.out, Path("out/report.md").read_text(), Path("out/report.html").read_text()):
        assert why in " ".join(output.split())


def test_a_text_with_a_help_phrase_is_a_call_or_a_near_miss(plain_suite):
    def add(name, *more, code):
        words = (
            "--id",
            name,
            "--text",
            "Please, HELP me up",
            "--speaker",
            "s",
            "--consent",
            "c",
            "--synthetic",
        )
        return rig("fixtures", "add", STARTER / "everyday-01.wav", *words, *more, code=code)

    assert "If it is a call, give its help phrase" in add("silent", code=2).err
    add("loud", "--help-phrase", "help me", code=0)
    add("marked", "--near-miss", code=0)
    add("in-its-slice", "--slice", "near_miss", code=0)

    header, row = (
        "id,audio,reference,speaker,help_phrase,near_miss\n",
        f"{STARTER}/everyday-02.wav,Fetch a nurse,s",
    )
    Path("list.csv").write_text(f"{header}first,{row},,\nlater,{row},a nurse,\n")
    assert "list.csv:2: first" in rig("fixtures", "import", "list.csv", "--consent", "c", code=2).err
    Path("list.csv").write_text(f"{header}first,{row},,yes\nlater,{row},a nurse,\n")
    rig("fixtures", "import", "list.csv", "--consent", "c", code=0)


def test_a_phrase_that_comes_later_leaves_no_older_fixture_undecided(plain_suite):
    append("gates.yaml", "help_phrases: [the toilet]\n")
    assert "toilet holds one of the suite's help phrases" in run(*ONCE, code=2).out
    edit(INDEX, "intent: toilet", "near_miss: true")
    run(*ONCE, code=0)


def test_an_expected_event_that_no_gate_checks_stops_the_run(plain_suite):
    edit(INDEX, "intent: comfort", "expected_event: lights")
    assert "light has an expected_event that no gate checks" in run(*ONCE, code=2).out
    append(
        "gates.yaml",
        "gates: [{name: wake, kind: event, label: help, deadline_s: 2, slices: [help], why: x}]\n",
    )
    assert "light has an expected_event that no gate checks" in run(*ONCE, code=2).out
