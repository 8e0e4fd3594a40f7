"""What a soak carries from one window to the next, and what it puts down to the room."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.judging import CALL, SOUND, TEN, baseline_of, heard, speakers, suite_of

from rig.gates.gate import Evidence
from rig.judging.windows import SoakWindows
from rig.options import Options
from rig.records import Alert, Event, Events, System


def soak_of(suite, path):
    return SoakWindows(suite, SimpleNamespace(options=Options(path=path), system=System(path=path)), None)


def status(windows):
    return next(gate.status for gate in windows.results() if gate.name == "it")


@pytest.mark.parametrize(
    ("later", "outcome"),
    [(Alert(after_s=1), ("fail", 1)), (Alert(reception_proven=False), ("unmeasured", 0))],
)
def test_a_missing_alert_counts_once_a_later_window_proves_that_alerts_come_through(later, outcome):
    suite = suite_of([CALL], {"kind": "alert", "deadline_s": 2})
    windows, (call,) = soak_of(suite, "inject"), heard(suite)
    for number, alert in enumerate((Alert(reception_proven=False), later), 1):
        windows.judge(Evidence(suite, [replace(call, run=number, alert=alert)], None), 300 * number)
    assert (status(windows), windows.wrong["missed"]) == outcome


@pytest.mark.parametrize(
    ("path", "noisy", "outcome"),
    [
        ("acoustic", {3}, "warn"),
        ("acoustic", {1, 3, 4}, "warn"),
        ("acoustic", {3, 4, 5}, "fail"),
        ("inject", {3}, "fail"),
    ],
)
def test_a_passing_sound_in_the_room_does_not_fail_a_soak(path, noisy, outcome):
    suite = suite_of(speakers(8), {"kind": "signal"})
    quiet = [replace(trial, measures=SOUND, began_s=5 * at) for at, trial in enumerate(heard(suite))]
    trials = [replace(t, measures=SOUND | {"noise_dbfs": 15 * (at in noisy)}) for at, t in enumerate(quiet)]
    windows = soak_of(suite, path)
    windows.judge(Evidence(suite, trials, baseline_of(quiet), room=path == "acoustic", followed_on=True), 40)
    assert (status(windows), bool(windows.damage)) == (outcome, outcome == "fail")


@pytest.mark.parametrize(("misheard", "outcome"), [(1, "pass"), (20, "fail")])
def test_the_words_of_a_call_that_the_device_decides_are_held_to_the_baseline(monkeypatch, misheard, outcome):
    suite = suite_of([CALL], {"kind": "event", "label": "help", "deadline_s": 1})
    answer = Events(labels=("help",), raised=(Event(label="help", after_s=0),), speech_s=1, listened_s=2)

    def calls(lost, of):
        made = heard(suite, call=[TEN] * lost + [CALL.text] * (of - lost))
        return [replace(trial, events=answer, device_decides=True) for trial in made]

    stored = baseline_of(calls(1, 60))
    monkeypatch.setattr("rig.judging.windows.unchanged_clips", lambda *_: stored.clips)
    header = SimpleNamespace(options=Options(), system=stored.system, fixtures=("call",), stimuli={})
    windows = SoakWindows(suite, header, stored)
    evidence = Evidence(
        suite, calls(misheard, 30), None, still_known=windows.accepted, grows=False, is_part=True
    )
    windows.judge(evidence, 300)
    found = {gate.name: gate.status for gate in windows.results()}
    assert (found["help_phrase"], windows.wrong["missed"]) == (outcome, 0)
