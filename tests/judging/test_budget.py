"""A seeded part of `python -m benchmarks.verdict`, on other seeds than its figures."""

import pytest

from benchmarks import verdict
from benchmarks.simulated import Rates

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize(("clips", "runs"), [(16, 200), (120, 25), (1_200, 5)])
def test_an_unchanged_build_is_blocked_no_more_than_the_budget_allows(clips, runs, scored):
    found = verdict.made_up(clips, runs, 100, scored=scored)
    assert found.blocked <= runs // 100
    assert found.run_cost <= 1.25
    assert found.baseline_cost <= 3.1  # in a small suite, its calls alone can need more than the allowance


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("name", [name for name in verdict.REGRESSIONS if "fails half" not in name])
def test_a_regression_in_one_clip_or_call_of_120_blocks(name, scored):
    assert next(verdict.regressed(verdict.REGRESSIONS[name], 100, scored=scored)).blocked_by


def test_five_repetitions_are_enough_to_see_a_clip_lose_every_word():
    change, hard = verdict.REGRESSIONS["one clip loses every word"], {verdict.STEADY: Rates(errs=1)}
    assert next(verdict.regressed(change, 100, scored=False, before=hard, runs=5)).blocked_by == ["quorum"]
