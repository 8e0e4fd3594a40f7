"""What the device and signal gates make of the unbroken sequence."""

from dataclasses import replace

import pytest
from support.judging import SOUND, baseline_of, heard, speakers, suite_of

from rig.gates.gate import Evidence
from rig.gates.signal import SignalGate, strictest_tolerances
from rig.gates.verdict import apply_gates
from rig.options import Options
from rig.records import MEMORY_STEP, Step
from rig.signal.measures import DEFAULT_TOLERANCES, GATED, PLAYBACK_TOLERANCES

SUITE = suite_of(speakers(2), {"kind": "signal"})
TRIALS = [replace(trial, measures=SOUND) for trial in heard(SUITE)]
STEPS = ("first", "long", "last")
BASELINE = baseline_of(TRIALS).model_copy(update={"unbroken": dict.fromkeys(STEPS, SOUND)})


def sequence(**changes):
    return [Step(name=name, status="captured", measures=SOUND | changes.get(name, {})) for name in STEPS]


def judged(steps, trials=TRIALS):
    """The signal gate's result and the device gate's."""
    gates = {
        gate.name: gate for gate in apply_gates(SUITE, [Evidence(SUITE, trials, BASELINE, steps)], Options())
    }
    return gates["it"], gates["device"]


def test_a_sound_sequence_passes_both():
    assert [gate.status for gate in judged(sequence())] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("changes", "fault", "device_status"),
    [
        ({"long": {"lost_ms": 20}}, "lost", "pass"),
        ({"last": {"level_db": -6}}, "decay", "pass"),
        ({"last": {"level_db": -25}}, "decay", "fail"),
    ],
)
def test_a_fault_that_only_the_sequence_shows_blocks(changes, fault, device_status):
    signal, device = judged(sequence(**changes))
    assert (signal.status, [each.fault for each in signal.findings]) == ("fail", [fault])
    assert device.status == device_status


@pytest.mark.parametrize(
    ("step", "when"), [("long", "in the unbroken sequence"), (MEMORY_STEP, "while its memory was measured")]
)
def test_a_crash_outside_any_trial_fails_the_device_gate(step, when):
    _, device = judged([Step(name=step, status="fault", fault="crash", problem="it crashed")])
    assert (device.status, device.summary) == ("fail", f"{when}, it crashed")


def test_a_crash_in_a_trial_and_in_the_sequence_is_one_finding():
    trials = [replace(TRIALS[0], outcome="fail", fault="crash", reasons=("it crashed",)), TRIALS[1]]
    _, device = judged([Step(name="long", status="fault", fault="crash", problem="it crashed")], trials)
    assert [each.detail for each in device.findings] == ["in 1 of 2 trials it crashed"]


def test_a_pass_counts_only_the_measures_that_were_taken():
    signal, _ = judged(sequence(), [replace(trial, measures=SOUND | {"soft_db": None}) for trial in TRIALS])
    assert signal.summary == f"{len(GATED) - 1} measures within tolerance on 2 clips; unmeasured: soft_db"


def test_of_several_signal_gates_the_strictest_sets_each_tolerance():
    gates = [
        SignalGate(name=f"gate{size}", kind="signal", why="x", tolerances={"level_db": size})
        for size in (4, 3)
    ]
    assert strictest_tolerances(gates) == DEFAULT_TOLERANCES | PLAYBACK_TOLERANCES | {"level_db": 3}
