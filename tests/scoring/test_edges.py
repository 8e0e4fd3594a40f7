import numpy as np
import pytest

from rig.scoring.edges import Edges
from rig.scoring.offset import UNBOUNDED_DB, Offset

LEVELS = range(6, 70, 3)


def ladder(edge_db, rng, times=10, levels=LEVELS):
    return {
        level: (rng.random(times) < 1 / (1 + np.exp((edge_db - level) / 2))).astype(int).tolist()
        for level in levels
    }


def scored(edge_db, rng, times, levels):
    return {level: (0.5 + 0.04 * (level - edge_db) + rng.normal(0, 0.05, times)).tolist() for level in levels}


def test_each_call_gets_its_own_edge_and_the_threshold_is_where_half_of_them_are_heard():
    rng = np.random.default_rng(0)
    edges = Edges({name: ladder(at, rng, 40) for name, at in {"a": 25, "b": 40, "c": 55}.items()}, 6, 69)
    assert [edges.of(name).value for name in "abc"] == pytest.approx([25, 40, 55], abs=1)
    assert edges.level_for(0.5) == pytest.approx(40, abs=1)
    assert edges.level_for(0.9) == pytest.approx(57.3, abs=1.2)


def test_the_interval_of_a_threshold_covers_the_truth():
    rng, covered = np.random.default_rng(1), 0
    for _ in range(60):
        found = Edges(
            {name: ladder(at, rng, 3) for name, at in {"a": 37, "b": 43}.items()}, 6, 69
        ).threshold()
        covered += found.low <= 40 <= found.high
        assert found.high - found.low < 7
    assert covered >= 54


@pytest.mark.parametrize("result", [0, 1])
def test_a_call_that_is_never_heard_or_always_has_no_threshold(result):
    assert Edges({"a": {level: [result] * 4 for level in LEVELS}}, 6, 69).threshold() is None


def test_calls_that_are_never_heard_count_against_nine_in_ten():
    rng = np.random.default_rng(2)
    heard = {name: ladder(30, rng) for name in "abcd"}
    assert Edges(heard, 6, 69).level_for(0.9) < 40
    assert Edges(heard | {"e": ladder(200, rng)}, 6, 69).level_for(0.9) is None


@pytest.mark.parametrize("loss_db", [-7.5, -1, 0, 2, 4.5])
def test_an_offset_between_two_rungs_is_read_and_its_interval_holds_it(loss_db):
    rng = np.random.default_rng(3)
    before = {name: scored(40, rng, 8, range(30, 52, 3)) for name in "abc"}
    found = Offset(
        before, {name: scored(40 + loss_db, rng, 5, range(36, 46, 3)) for name in "abc"}
    ).interval()
    assert found.value == pytest.approx(-loss_db, abs=0.5)
    assert found.low <= -loss_db <= found.high
    assert found.high - found.low < 1.5


def test_a_loss_past_all_earlier_trials_is_open_ended_and_still_a_loss():
    rng = np.random.default_rng(4)
    before = {name: scored(40, rng, 8, (39, 42)) for name in "ab"}
    found = Offset(before, {name: scored(52, rng, 8, (39, 42)) for name in "ab"}).interval()
    assert (found.low, found.value) == (-UNBOUNDED_DB, -3)
    assert found.high < 0


def test_too_few_trials_leave_the_offset_open_both_ways():
    found = Offset({"a": {39: [0], 42: [1]}}, {"a": {39: [0], 42: [0]}}).interval()
    assert (found.low, found.high) == (-UNBOUNDED_DB, UNBOUNDED_DB)


def test_a_call_that_was_seldom_heard_has_not_lost_for_certain_by_not_being_heard():
    never = {level: [0] * 4 for level in (60, 63, 66, 69)}
    before = {27: [0]} | {level: [0] * 5 for level in (57, 60, 66)}
    seldom, usually = ({**before, **dict.fromkeys((54, 63, 69), own)} for own in ([0, 0, 0, 1, 0], [1] * 5))
    assert Offset({"a": seldom}, {"a": never}).interval(0.01).high > 0
    assert Offset({"a": usually}, {"a": never}).interval(0.01).high < 0
