"""A gate fails early only if no trial that is still missing could save it."""

import random
from dataclasses import replace

import pytest
from support.judging import (
    CALL,
    RELATIVE,
    SOUND,
    TEN,
    baseline_of,
    confirmed,
    fixture,
    heard,
    speakers,
    suite_of,
    without,
)

from rig.gates.gate import Evidence
from rig.gates.verdict import apply_gates
from rig.options import Options
from rig.trial import Trial

PLAIN = fixture("plain", TEN)


def failing(suite, trials, before=None, hard=(), *, early=True):
    evidence = Evidence(suite, trials, baseline_of(before, hard) if before else None)
    found = apply_gates(suite, [evidence], Options(), early=early)
    assert not early or {gate.status for gate in found} <= {"fail", "skipped"}
    return {gate.name for gate in found if gate.status == "fail"}


def test_one_missed_call_is_certain():
    suite = suite_of([CALL])
    assert failing(suite, heard(suite, call=[f"{TEN} {TEN}", *[None] * 9])) == {"help_phrase"}


def test_the_quorum_is_certain_only_once_a_suspect_is_confirmed():
    suite = suite_of([PLAIN])
    before = heard(suite, plain=[without(2, TEN)] * 10)
    _, trials = confirmed(suite, heard(suite, plain=[without(3, TEN)] * 5), baseline_of(before, {"plain"}))
    assert [failing(suite, trials[:made], before, {"plain"}) for made in (5, 9)] == [set(), set()]
    assert failing(suite, trials, before, {"plain"}) == {"quorum"}


def test_a_rate_never_fails_early():
    suite = suite_of(speakers(3), RELATIVE)
    assert not failing(suite, heard(suite, s0=without(50), s1=without(50), s2=None), heard(suite))


def measured(suite, changes, repetitions=5):
    """Round by round. Trials past the last of `changes` are missing."""
    keys = [(name, run) for run in range(1, repetitions + 1) for name in suite.fixtures]
    return [
        Trial(name, "", run, "invalid", measures=SOUND | changes[at] if at < len(changes) else {})
        for at, (name, run) in enumerate(keys)
    ]


def signal_suite(**more):
    suite = suite_of(speakers(10), {"kind": "signal", **more})
    scatter = {"level_db_sd": 0.5}
    return suite, [replace(trial, measures=SOUND | scatter) for trial in heard(suite)]


@pytest.mark.parametrize(
    ("change", "made", "more", "certain"),
    [
        ({"lost_ms": 100}, 6, {}, True),
        ({"lost_ms": 100}, 5, {}, False),
        ({"level_db": -12}, 6, {}, True),
        ({"level_db": -3}, 10, {}, False),
        ({"level_db": -3}, 30, {}, True),
        ({"level_db": -12}, 30, {"changes": "allow_if_no_worse"}, False),
        ({"lost_ms": 100}, 6, {"changes": "allow_if_no_worse"}, True),
        ({"lost_ms": 100}, 30, {"severity": "warn"}, False),
    ],
)
def test_the_signal_fails_early_only_if_flawless_trials_would_not_save_it(change, made, more, certain):
    suite, before = signal_suite(**more)
    assert bool(failing(suite, measured(suite, [change] * made), before)) == certain


def test_a_certain_failure_of_the_signal_is_a_failure_of_the_whole_run():
    suite, before = signal_suite()
    rng, early = random.Random(0), 0
    for _ in range(60):
        shift_db, made = rng.uniform(-5, 0), rng.randrange(6, 45)
        changes = [{"level_db": rng.gauss(shift_db * (at < made), 0.5)} for at in range(50)]
        if failing(suite, measured(suite, changes[:made]), before):
            early += 1
            assert failing(suite, measured(suite, changes), before, early=False) == {"it"}
    assert 10 < early < 50
