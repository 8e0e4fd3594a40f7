"""The order of play, and a run that knows of its failure before its end."""

import json
import threading
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.running import edit, journal, rig, run
from support.stand_in import StandIn

from rig.reports.screen import Screen
from rig.runs import watch
from rig.runs.transcriber import Transcriber

LONG = ("--tier", "full", "--runs", 4, "--no-cache")


@pytest.fixture
def released(monkeypatch):
    """Set when a run gives up on its recogniser."""
    event = threading.Event()
    monkeypatch.setattr(Transcriber, "abandon", lambda _: event.set())
    return event


def stalling(released, hears=lambda expected: False, change=lambda text: text):
    """A recogniser that answers only for the clips that it `hears`, until it is released."""

    class Stalling(StandIn):
        def transcribe(self, samples, expected=(), language="en"):
            assert hears(expected) or released.wait(60), "the run waited for the recogniser"
            heard = super().transcribe(samples, expected)
            return (
                replace(heard, text=change(heard.text)) if expected else heard
            )  # a canary has no expected words

    return Stalling


def played():
    return [
        tuple(entry["key"][::2]) if entry["type"] == "attempt" else "sequence"
        for entry in journal()
        if entry["type"] in ("attempt", "unbroken")
    ]


def test_the_call_comes_first_then_each_fixture_and_the_sequence_comes_early(suite):
    done = run("--tier", "full", code=0)
    first_round = [(name, 1) for name in ("call", "toilet", "susan", "light", "hum")]
    assert played()[:7] == [*first_round, ("toilet", 2), "sequence"]
    assert done.report["trials"][0]["fixture"] == "toilet"


def test_trials_that_depend_on_those_before_them_keep_their_baselines_order(suite):
    edit("baseline/loopback.json", '"settles": true', '"settles": false')
    run("--tier", "full", "--runs", 2, code=0)
    trials = [(name, n) for n in (1, 2) for name in ("toilet", "susan", "light", "call", "hum")]
    assert played() == [*trials, "sequence"]


@pytest.mark.parametrize(
    ("fault", "gate"), [("lost", "signal"), ("level", "signal"), ("crash", "device"), ("decay", "device")]
)
def test_a_broken_build_fails_with_no_word_from_the_recogniser(suite, released, fault, gate):
    done = run("--fail-fast", "--fault", fault, *LONG, code=1, recogniser=stalling(released))
    assert (done.gate(gate)["status"], done.report["findings"][0]["fault"]) == ("fail", fault)
    assert (done.report["stopped_early"], done.gate("wer")["status"]) == (True, "skipped")
    assert rig("judge", "out", "--out", "again", code=1).report["gates"] == done.report["gates"]


def test_an_early_stop_says_what_it_left_out_and_resumes_to_the_whole_runs_report(suite, released):
    recogniser = stalling(
        released, lambda expected: not expected or "help" in expected, lambda t: t.replace("help", "hold")
    )
    done = run("--fail-fast", *LONG, code=1, recogniser=recogniser)
    assert done.gate("help_phrase")["status"] == "fail"
    assert done.report["metrics"]["invalid"] == 0 < done.report["metrics"]["trials"] < 20
    for name in ("report.json", "report.md", "report.html"):
        assert "Left out: " in Path("out", name).read_text()
    assert "stopped early) (exit 1)" in done.out
    assert not ElementTree.parse("out/junit.xml").findall(".//error")
    assert not json.loads(Path(".rig/history.jsonl").read_text())["clips"]

    resumed = run("--resume", code=1, recogniser=recogniser).report
    whole = run(*LONG, code=1, recogniser=recogniser, out="whole").report
    assert (resumed["stopped_early"], resumed["problems"]) == (False, [])
    assert (resumed["gates"], resumed["metrics"]) == (whole["gates"], whole["metrics"])


def test_a_run_that_stopped_early_is_never_judged_a_pass(suite, released):
    run("--fail-fast", "--fault", "level:-3", *LONG, code=1, recogniser=stalling(released))
    edit("gates.yaml", "kind: signal,", "kind: signal, severity: warn,")
    assert "rig run --resume" in rig("judge", "out", code=2).out


def test_nor_is_one_that_left_out_only_the_unbroken_sequence(suite):
    run(code=0)
    kept = [entry for entry in journal() if entry["type"] != "unbroken"]
    kept.append({"type": "stop", "reason": "The run stopped early.", "early": True})
    Path("out/journal.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in kept))
    assert "Left out: the unbroken sequence." in rig("judge", "out", code=2).out
    run("--resume", code=0)


def test_a_failure_is_shown_as_soon_as_it_is_certain_and_the_run_goes_on(suite, monkeypatch):
    shown, say = threading.Event(), Screen.say
    monkeypatch.setattr(Screen, "say", lambda s, line: (say(s, line), "certain" in line and shown.set()))
    monkeypatch.setattr(watch, "_PACE_TO_TELL", (0.01, 1))
    done = run("--fault", "lost", *LONG, code=1, recogniser=stalling(shown))
    assert done.err.count("This run is certain to fail: signal (lost).") == 1
    assert (done.report["stopped_early"], done.report["metrics"]["trials"]) == (False, 20)


@pytest.mark.parametrize("fault", [(), ("--fault", "slight_gain")])
def test_a_sound_build_is_run_to_its_end(suite, monkeypatch, fault):
    monkeypatch.setattr(watch, "_PACE_TO_STOP", (0.001, 1))
    done = run("--fail-fast", *fault, *LONG, code=0)
    assert (done.report["stopped_early"], done.report["metrics"]["passed"]) == (False, 20)


def test_a_baseline_that_does_not_fit_makes_no_change_in_the_signal_certain(suite, monkeypatch):
    monkeypatch.setattr(watch, "_PACE_TO_STOP", (0.001, 1))
    edit("baseline/loopback.json", '"path": "loopback"', '"path": "direct"')
    assert not run("--fail-fast", "--fault", "level", *LONG, code=2).report["stopped_early"]
