"""The gates on what a device says of itself, without audio."""

from dataclasses import replace

import numpy as np
import pytest
from support.judging import CALL, TEN, fixture, heard, results, suite_of

from rig.gates.event import event_watch
from rig.gates.gate import Evidence
from rig.records import Alert, Event, Events, FrameTimes
from rig.trial import Trial

EVENT = {"kind": "event", "label": "Help", "deadline_s": 2}
LIGHT = fixture("light", TEN, expected_event="Lights_Off")
RIGHT = {"call": [("help", 2)], "light": [("lights_off", -1)], "other": []}


def judged(raised, *, labels=("help", "lights_off"), listened_s=3, fixtures=(CALL, LIGHT), **gate):
    suite = suite_of([*fixtures, fixture("other", TEN)], EVENT | gate)

    def events(name):
        own = tuple(Event(label=label, after_s=at_s) for label, at_s in (RIGHT | raised)[name])
        return Events(labels=labels, raised=own, speech_s=3, listened_s=listened_s)

    return results(suite, [replace(trial, events=events(trial.fixture)) for trial in heard(suite)])["it"]


@pytest.mark.parametrize(
    ("raised", "wrong"),
    [
        ({}, []),
        ({"call": [("help", -3), ("help", 2.5)]}, []),
        ({"call": []}, ['call: no event "help"']),
        ({"call": [("help", 2.1)]}, ['call: an event "help" 2.1 s after the call']),
        ({"call": [("help", -3.1)]}, ['call: no event "help"', 'call: an event "help" that nobody']),
        ({"call": [("help", 0), ("lights_off", 0)]}, ['call: an event "lights_off" that nobody']),
        ({"other": [("help", 2.9)]}, ['other: an event "help" that nobody']),
        ({"light": [("help", 0)]}, ['light: no event "lights_off"', 'light: an event "help" that nobody']),
    ],
)
def test_an_event_comes_in_time_where_it_is_due_and_nowhere_else(raised, wrong):
    gate = judged(raised)
    found = [f"{problem.clip}: {problem.detail}" for problem in gate.problems]
    assert gate.status == ("fail" if wrong else "pass")
    assert len(found) == len(wrong)
    assert all(map(str.startswith, found, wrong)), found


def test_it_counts_misses_and_false_events_and_gives_the_response_time():
    gate = judged({"call": [], "other": [("help", 0), ("help", 1)]})
    assert gate.summary == "1 of 2 raised within 2 s, 1 missed; 2 false; response -1.00 s, slowest -1.00 s"
    assert judged({}).figures == {
        "due": 2, "in_time": 2, "missed": 0, "late": 0, "false": 0, "median_s": 0.5, "slowest_s": 2,
    }  # fmt: skip


@pytest.mark.parametrize("change", [{"labels": ("help",)}, {"listened_s": 1.9}, {"label": "wake"}])
def test_a_stored_run_that_did_not_listen_for_all_of_it_is_unmeasured(change):
    assert judged({}, **change).status == "unmeasured"


def test_a_waived_fixture_and_another_path_are_left_out():
    assert judged({"call": []}, fixtures=(CALL.replaced(waiver="known"), LIGHT)).status == "pass"
    assert judged({"call": []}, paths=["inject"]).status == "skipped"


def timed(*histograms, mean=0.1, **gate):
    suite = suite_of([fixture(f"c{n}", TEN) for n in range(len(histograms))], {"kind": "frame_time"} | gate)
    times = (each and FrameTimes(by_percent=each, busy_s=mean, audio_s=1) for each in histograms)
    return results(suite, [replace(t, frame_times=f) for t, f in zip(heard(suite), times, strict=True)])["it"]


def test_frame_time_holds_each_clips_high_percentile_and_its_mean():
    assert timed({80: 990, 500: 10}).status == "pass"
    assert timed({80: 989, 81: 11}).status == "fail"
    assert timed({10: 999, 81: 1}, percentile=100).status == "fail"
    assert timed({10: 999, 90_000: 1}, mean=0.9).status == "fail"
    assert [p.clip for p in timed({10: 100_000}, {10: 90, 60: 10}, max_share="50%").problems] == ["c1"]
    assert [timed(*each).status for each in ([None], [{10: 5}, None])] == ["unmeasured"] * 2


@pytest.mark.parametrize(
    ("lost", "status"),
    [
        (lambda hours: 0 * hours, "pass"),
        (lambda hours: 1_000 * hours, "pass"),
        (lambda hours: 1_100 * hours, "fail"),
        (lambda hours: 50_000 * np.minimum(hours, 1), "pass"),  # it warms up
        (lambda hours: 50_000 * (hours > 3), "pass"),  # one buffer, late
        (lambda hours: 9_000 * (hours * 4 // 1), "fail"),  # in steps
        (lambda hours: 1_500 * hours + 20_000 * (np.arange(len(hours)) % 3), "warn"),
    ],
)
def test_a_heap_blocks_only_when_it_keeps_falling(lost, status):
    suite, hours = suite_of([CALL], {"kind": "heap"}), np.linspace(0, 4, 120)
    trials = [
        Trial("call", "", 1, "pass", began_s=3600 * at, free_heap_bytes=int(300_000 - gone))
        for at, gone in zip(hours, lost(hours), strict=True)
    ]
    assert suite.gates[-1].judge(Evidence(suite, trials, None, followed_on=True)).status == status
    assert suite.gates[-1].judge(Evidence(suite, trials[:15], None, followed_on=True)).status == "unmeasured"
    assert results(suite, heard(suite))["it"].summary == "only `rig soak` applies it"


def test_a_heap_that_has_run_out_is_not_taken_for_a_steady_one():
    suite = suite_of([CALL], {"kind": "heap"})
    trials = [Trial("call", "", 1, "pass", began_s=at_s, free_heap_bytes=1) for at_s in range(20)]
    assert suite.gates[-1].judge(Evidence(suite, trials, None, followed_on=True)).status == "fail"


def test_a_label_that_no_fixture_has_to_raise_is_not_called_tested():
    gate = judged({}, fixtures=(LIGHT,))
    assert (gate.status, 'has to raise "help"' in gate.summary) == ("warn", True)


def test_a_trial_listens_past_the_longest_deadline():
    suite = suite_of([CALL], EVENT, EVENT | {"name": "slow", "deadline_s": 5})
    assert event_watch(suite.gates, suite).listen_s == 6


@pytest.mark.parametrize(("behind_s", "status"), [(0.06, "pass"), (0.061, "fail")])
def test_one_stall_in_any_repetition_of_any_clip_fails(behind_s, status):
    suite = suite_of([CALL, LIGHT], {"kind": "frame_time"})
    quick = FrameTimes(by_percent={10: 100}, busy_s=0.1, audio_s=1)
    *others, last = (replace(t, frame_times=quick) for t in heard(suite, light=[TEN] * 2))
    stalled = replace(last, frame_times=quick.replaced(behind_s=behind_s))
    assert results(suite, [*others, stalled])["it"].status == status


@pytest.mark.parametrize(("proven", "status"), [((False, False), "unmeasured"), ((False, True), "fail")])
def test_a_missing_alert_fails_only_if_some_trial_proves_reception(proven, status):
    suite = suite_of([CALL], {"kind": "alert", "deadline_s": 2})
    calls = zip(heard(suite, call=[CALL.text] * 2), proven, strict=True)
    trials = [replace(trial, alert=Alert(reception_proven=each)) for trial, each in calls]
    assert results(suite, trials, path="inject")["it"].status == status


@pytest.mark.parametrize(("free", "status"), [([None] * 20, "unmeasured"), ([900, 1] + [900] * 18, "fail")])
def test_a_heap_that_is_unknown_or_ran_out_once_is_no_pass(free, status):
    suite = suite_of([CALL], {"kind": "heap"})
    trials = [Trial("call", "", 1, "pass", began_s=at, free_heap_bytes=each) for at, each in enumerate(free)]
    assert suite.gates[-1].judge(Evidence(suite, trials, None, followed_on=True)).status == status
