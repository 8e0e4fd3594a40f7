"""The microWakeWord example as a pipeline, on a synthetic "Hey Jarvis"."""

import json
import sys
from pathlib import Path

import pytest
from support.native import DEVICE
from support.running import append, edit, forget, journal, rig, run
from support.stand_in import hearing

from firmware_bridge import shell

pytestmark = pytest.mark.slow
SUPPORT = Path(__file__).parents[1] / "support"
SPOTTER = shell.join([sys.executable, str(DEVICE / "front_ends/micro_wake_word.py"), "hey_jarvis"])
ARMY = hearing(lambda text, _: text or "hey army")


def worn(how):
    filtered = f"{SPOTTER} 2>&1 >&3 | {sys.executable} -S {SUPPORT / 'worn.py'} {how}"
    return "--pipeline", f"({filtered}) 3>&1"


@pytest.fixture
def product(plain_suite):
    for name in ("call", "susan", "toilet", "hum"):
        forget(name)
    append(
        "gates.yaml", "gates: [{name: wake, kind: event, label: hey_jarvis, deadline_s: 1, why: It wakes.}]\n"
    )
    words = ("--id", "wake", "--text", "Hey Jarvis", "--speaker", "a", "--consent", "synthetic", "--public")
    rig("fixtures", "add", SUPPORT / "hey_jarvis.flac", *words, "--expected-event", "hey_jarvis", code=0)


def test_a_wake_word_is_a_call_that_whisper_cannot_veto_and_a_comparison_sees_it_die(product):
    done = run("--pipeline", SPOTTER, "--no-cache", code=0, recogniser=ARMY, out="a")
    assert "The one call for help was heard" in done.out
    figures = done.gate("wake")["figures"]
    assert [figures[name] for name in ("in_time", "stream_in_time", "stream_false")] == [5, 8, 0]
    late = [step for entry in journal("a") for step in entry.get("steps", ()) if step["fixture"]]
    assert [(step["capture"], step["began_s"] > 60) for step in late[-1:]] == [(None, True)]
    run(*worn("dead"), "--no-cache", code=1, recogniser=ARMY, out="b")
    said = rig("compare", "a", "b", "--out", "compared", code=1).out
    assert "wake is worse in B: its event is missed or late in 13 of 13, against 0 of 13" in said
    rig("compare", "b", "a", "--out", "compared", code=0)
    assert json.loads(Path("compared/compare.json").read_text())["result"] == "better"


@pytest.mark.parametrize(
    ("how", "said"), [("once", "1 of 8 raised"), ("deaf", "1 of 8 raised"), ("chatter", "nobody called for")]
)
def test_a_wake_word_that_wears_out_fails_a_smoke_run_whose_trials_all_pass(product, how, said):
    done = run(*worn(how), "--runs", 1, code=1)
    assert ("1 of 1 raised within 1 s; none false" in done.gate("wake")["summary"], said in done.out) == (
        True,
        True,
    )
    assert done.gate("wake")["failure"].endswith("once it had been listening for a while")


@pytest.mark.parametrize(("phrase", "code"), [("Hey Jarvis", 0), ("Jarvis", 1)])
def test_a_help_phrase_is_left_to_the_device_only_if_its_event_stands_for_it(product, phrase, code):
    edit("fixtures/fixtures.yaml", "id: wake\n", f"id: wake\n    help_phrase: {phrase}\n")
    run("--pipeline", SPOTTER, "--only", "wake", "--runs", 1, code=code)


def test_a_spotter_that_wears_out_is_refused_a_baseline_and_a_sound_one_is_not(product, monkeypatch):
    monkeypatch.setattr("rig.judging.deepening.Depths.next_trials", lambda *_: [])  # a call's 60 more trials
    monkeypatch.setattr("rig.runs.sequence.STEPS", {"first": (2, -26, 0)})
    append("gates.yaml", "quorum: {help_runs: 5}\n")
    forget("light")
    update = "baseline", "update", "--reason", "r", "--runs", 5, "--no-cache"
    assert 'its own gate "wake"' in rig(*update, *worn("once"), "--accept-call", "wake", code=2).text
    assert "held to no worse than this (1): wake" in rig(*update, *worn("no"), code=0, recogniser=ARMY).out
