"""ASR-IFR against the baseline, and where a change is routed."""

from dataclasses import replace

import pytest
from support.judging import baseline_of, fixture, heard, results, suite_of

from rig.gates.gate import Evidence
from rig.judging.route import route
from rig.scoring.attribution import Task, entity_errors, task_rates

SUITE = suite_of([fixture(name, "tea please", intent="drink") for name in "ab"], {"kind": "asr_ifr"})


def tasks(lost=0, no_control=0, misheard=0, runs=50):
    """Clip `a` has the trouble, and clip `b` always loses one task. A trial in 100 is one point."""
    trials = heard(
        SUITE, a=["sea please"] * misheard + ["tea please"] * (runs - misheard), b=["tea please"] * runs
    )
    for trial in trials:
        task = (
            Task(trial.run <= runs - no_control, trial.run > lost)
            if trial.fixture == "a"
            else Task(True, trial.run > runs // 50)
        )
        yield replace(trial, task=task, attribution=task.attribution)


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [(7, 9, "pass"), (7, 10, "warn"), (7, 25, "fail"), (28, 30, "pass"), (9, 0, "pass")],
)
def test_asr_ifr_may_move_by_exactly_its_limit(before, now, status):
    gate = results(SUITE, list(tasks(now)), list(tasks(before)))["it"]
    assert (gate.status, [problem.clip for problem in gate.problems]) == (status, ["a"] * (status != "pass"))


def test_a_baseline_of_more_runs_is_compared_by_rate():
    assert results(SUITE, list(tasks(5)), list(tasks(10, runs=100)))["it"].figures == {
        "change": 0,
        "control_change": 0,
    }


def test_a_fallen_control_or_a_missing_downstream_is_unmeasured():
    gate = results(SUITE, list(tasks(no_control=1)), list(tasks()))["it"]
    assert (gate.status, gate.figures["control_change"]) == ("unmeasured", -0.01)
    assert results(SUITE, list(tasks()), heard(SUITE))["it"].status == "unmeasured"
    assert results(SUITE, heard(SUITE), list(tasks()))["it"].status == "unmeasured"


@pytest.mark.parametrize(
    ("now", "to"),
    [
        ({"lost": 9, "no_control": 1}, "downstream_or_test"),
        ({"lost": 12, "misheard": 9}, "speech_path"),
        ({"lost": 3, "misheard": 9}, "wording"),
        ({"lost": 2, "misheard": 7}, "wording"),
        ({"lost": 2, "misheard": 6}, "none"),
    ],
)
def test_each_route(now, to):
    assert route(SUITE, Evidence(SUITE, list(tasks(**now)), baseline_of(list(tasks(misheard=4))))).to == to


def test_the_rates_of_a_worked_example():
    rates = task_rates(
        [
            Task(True, True, 2, 0, "L4"),
            Task(True, False, 2, 3, "L3"),
            Task(False, False, 0, 5, "L2"),
            Task(False, True),
        ]
    )
    assert (rates.asr_ifr, rates.text_control_accuracy, rates.ceer, rates.cier) == (
        0.25,
        0.5,
        0.75,
        pytest.approx(0.3),
    )
    assert entity_errors(["a", "b"], ["b", "c", "c"]) == 3


def test_a_route_goes_by_the_strictest_gate():
    gates = ({"name": limit, "kind": "asr_ifr", "tolerance": limit} for limit in ("10%", "50%"))
    suite = suite_of(SUITE.fixtures.values(), *gates)
    assert route(suite, Evidence(suite, list(tasks(lost=12)), baseline_of(list(tasks())))).to == "speech_path"
