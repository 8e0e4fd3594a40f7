"""Calls late in one stream, and fixtures that the device's own event decides."""

from dataclasses import replace

import pytest
from support.judging import CALL, TEN, baseline_of, confirmed, fixture, heard, suite_of

from rig.baseline.excusing import Excuses, excused
from rig.gates.event import EventGate
from rig.gates.gate import Evidence
from rig.gates.verdict import apply_gates
from rig.judging.decisions import unwatched
from rig.options import Options
from rig.records import LATE_CALL_STEP, Alert, Event, Events, Key, Step
from rig.runs.late_calls import late_calls

ALERTS, INJECT = suite_of([CALL], {"kind": "alert", "deadline_s": 2}), Options(path="inject")
RAISED, MISSED = Alert(after_s=1), Alert()


def trials(raised, missed=0):
    made = heard(ALERTS, call=[CALL.text] * (raised + missed))
    return [
        replace(t, alert=each) for t, each in zip(made, [MISSED] * missed + [RAISED] * raised, strict=True)
    ]


def late(*alerts):
    return [Step(name=LATE_CALL_STEP, fixture="call", status="captured", alert=each) for each in alerts]


def accepted(own, steps=()):
    excuses = Excuses(ALERTS, Evidence(ALERTS, own, None, steps), INJECT, False, {"call"})
    return baseline_of(own).replaced(clips=excused(baseline_of(own).clips, [excuses]))


def status(steps, baseline=None):
    return apply_gates(ALERTS, [Evidence(ALERTS, trials(10), baseline, steps)], INJECT)[-1].status


@pytest.mark.parametrize(
    ("last", "due"),
    [(RAISED, "pass"), (MISSED, "fail"), (Alert(after_s=3), "fail"), (Alert(after_s=1, early_s=-6), "fail")],
)
def test_one_late_call_that_is_missed_or_slow_fails_and_so_does_an_alert_in_the_pause(last, due):
    assert status(late(*[RAISED] * 7, last)) == due


@pytest.mark.parametrize(("misses", "due"), [(1, "pass"), (7, "fail")])
def test_an_accepted_call_is_held_to_its_rate_when_late_too(misses, due):
    assert status(late(*[RAISED] * (8 - misses), *[MISSED] * misses), accepted(trials(90, 10))) == due


def test_a_call_that_a_baseline_missed_only_when_late_can_be_accepted():
    baseline = accepted(trials(60), late(*[RAISED] * 38, MISSED, MISSED))
    assert status(late(*[RAISED] * 7, MISSED), baseline) == "pass"


@pytest.mark.parametrize(
    ("label", "more", "decides"),
    [
        ("wake", {"text": "Hey Ami", "expected_event": "wake"}, True),
        ("wake", {"text": "Hey, Ami!", "help_phrase": "hey ami"}, True),
        ("hey_ami", {"text": "Hey Ami, come", "help_phrase": "hey ami"}, True),
        ("help", {"text": "Oh, please help me", "help_phrase": "please help me"}, True),
        ("wake", {"text": "Hey Ami, I need help", "help_phrase": "I need help"}, False),
        ("wake", {"text": "Good morning"}, False),
    ],
)
def test_which_fixtures_an_event_decides(label, more, decides):
    gate = EventGate(name="it", kind="event", label=label, deadline_s=1, why="-")
    own = fixture("it", more.pop("text"), **more)
    assert (gate.decides(own), gate.replaced(severity="warn").decides(own)) == (decides, False)


def decided(suite, misses, of):
    return [
        replace(t, device_decides=True)
        for t in heard(suite, call=[TEN] * misses + [CALL.text] * (of - misses))
    ]


def test_whisper_vetoes_nothing_that_the_device_decides_and_is_still_held_to_its_baseline():
    suite = suite_of([CALL])
    before = decided(suite, 1, 60)
    excuses = Excuses(suite, Evidence(suite, before, None), Options(), False, ())
    baseline = baseline_of(before).replaced(clips=excused(baseline_of(before).clips, [excuses]))

    def failed(misses, against):
        gates, _ = confirmed(suite, decided(suite, misses, 10), against)
        return {name for name, gate in gates.items() if gate.status == "fail"}

    assert (failed(10, None), failed(0, baseline)) == (set(), set())
    assert "help_phrase" in failed(6, baseline)


def test_a_late_call_counts_in_a_spare_playing_too():
    evidence = Evidence(ALERTS, trials(10), None, late(*[RAISED] * 8), late(MISSED))
    assert apply_gates(ALERTS, [evidence], INJECT)[-1].status == "fail"


@pytest.mark.parametrize(("proven", "due"), [(False, "unmeasured"), (True, "fail")])
def test_a_spare_playing_can_prove_that_a_missing_alert_would_have_come_through(proven, due):
    unproven = [replace(trial, alert=Alert(reception_proven=False)) for trial in trials(10)]
    evidence = Evidence(ALERTS, unproven, None, (), late(Alert(reception_proven=proven)))
    assert apply_gates(ALERTS, [evidence], INJECT)[-1].status == due


def test_a_comparison_notices_that_only_one_run_has_late_calls():
    whole = trials(5), late(RAISED)
    assert (unwatched(ALERTS, whole, (trials(5), [])), unwatched(ALERTS, whole, whole)) == (["it"], [])


def test_many_short_wake_words_leave_room_in_the_stream_for_a_long_call():
    wakes = [fixture(f"wake{n}", "Hey Ami", expected_event="wake") for n in range(9)]
    long = fixture("long", "I need help", expected_event="help", duration_s=9)
    suite = suite_of([*wakes, long], {"kind": "event", "label": "wake", "deadline_s": 1})
    assert late_calls(suite, INJECT, [Key(name, "", 1) for name in suite.fixtures]).count("long") == 4


@pytest.mark.parametrize(("raised", "words", "reliable"), [(60, 50, True), (50, 60, False)])
def test_the_reliability_of_a_call_that_the_device_decides_is_that_of_its_event(raised, words, reliable):
    suite = suite_of([CALL], {"kind": "event", "label": "help", "deadline_s": 1})
    answer = Events(labels=("help",), raised=(Event(label="help", after_s=0),), speech_s=1, listened_s=2)
    own = [
        replace(trial, events=answer if at < raised else answer.replaced(raised=()))
        for at, trial in enumerate(decided(suite, 60 - words, 60))
    ]
    gates = {gate.name: gate for gate in apply_gates(suite, [Evidence(suite, own, None)], INJECT)}
    assert (gates["help_phrase"].figures["reliability"] > 0.95) == reliable
