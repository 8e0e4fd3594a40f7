"""The one test for "beyond chance", against counting every deal and against published distributions."""

import random
from itertools import combinations, product
from statistics import fmean

import pytest
from scipy import stats

from rig.scoring.chance import Pair, Shift, chance_of_failures, says_nothing


def by_counting(pairs):
    """The chances of a rise and of a fall."""

    def changes(pair):
        values = [*pair.before, *pair.after]
        for chosen in combinations(range(len(values)), len(pair.after)):
            rest = (value for at, value in enumerate(values) if at not in chosen)
            yield pair.weight * (fmean(values[at] for at in chosen) - fmean(rest))

    real, deals = sum(p.weight * p.change for p in pairs), list(map(sum, product(*map(changes, pairs))))
    return fmean(each >= real - 1e-9 for each in deals), fmean(each <= real + 1e-9 for each in deals)


@pytest.mark.parametrize("seed", range(12))
def test_it_gives_what_counting_every_deal_gives(seed):
    rng, sizes = random.Random(seed), ((4, 2), (2, 4))[seed % 2]
    pairs = [
        Pair(*([rng.choice([3, 4, 5]) for _ in range(n)] for n in sizes), weight) for weight in (1, 2, 4)
    ]
    shift = Shift(pairs)
    assert (shift.chance_of_rise, shift.chance_of_fall) == pytest.approx(by_counting(pairs))


def test_clips_with_other_numbers_of_trials_weigh_by_their_means():
    pairs = [Pair([0, 1], [1, 1]), Pair([0, 0, 1, 1], [0, 0, 0, 1]), Pair([1], [0])]
    assert (Shift(pairs).chance_of_rise, Shift(pairs).chance_of_fall) == pytest.approx(by_counting(pairs))


@pytest.mark.parametrize(
    "counts", [(0, 10, 128, 160), (4, 40, 5, 10), (30, 300, 150, 1000), (50, 1000, 70, 1000)]
)
def test_for_one_clip_that_passes_or_fails_it_is_fishers_exact_test(counts):
    then, of_then, now, of_now = counts
    pair = Pair([1] * then + [0] * (of_then - then), [1] * now + [0] * (of_now - now))
    expected = stats.fisher_exact([[now, of_now - now], [then, of_then - then]], "greater").pvalue
    assert Shift([pair]).chance_of_rise == pytest.approx(expected, rel=1e-6)


def test_on_ranks_it_is_the_rank_sum_test_and_one_wild_trial_weighs_little():
    before, after = [1, 2, 3, 4, 6, 1000], [5, 7, 8]
    expected = stats.mannwhitneyu(after, before, alternative="greater", method="exact").pvalue
    assert Shift([Pair(before, after).ranked()]).chance_of_rise == pytest.approx(expected)


def test_means_are_weighted_and_a_clip_that_never_varies_changes_no_chance():
    shift = Shift([Pair([0] * 5, [1] * 5), Pair([2] * 5, [2] * 5, weight=3)])
    assert (shift.before, shift.value, shift.chance_of_rise) == (1.5, 0.25, pytest.approx(1 / 252))
    still = Shift([Pair([2] * 5, [2] * 5)])
    assert (still.chance_of_rise, still.chance_of_fall, still.interval(0.01).high) == (1, 1, 0)


def test_a_shift_far_out_in_a_tail_has_no_chance_one_way_and_every_chance_the_other():
    for sign in (1, -1):
        shift = Shift([Pair([0] * 5, [sign] * 5)] * 40)
        assert (shift.chance_of_rise, shift.chance_of_fall)[::sign] == pytest.approx((0, 1))


def test_one_wild_trial_does_not_round_away_a_loss_in_every_other_clip():
    shift = Shift([Pair([0] * 10, [1] * 5)] * 119 + [Pair([0] * 9 + [70], [1] * 5)])
    assert shift.chance == shift.chance_of_rise < 1e-9


def test_too_few_trials_give_no_interval():
    found = Shift([Pair([0.9] * 5, [0.1] * 5)])
    assert [says_nothing(found.interval(risk)) for risk in (0.003, 0.005)] == [True, False]
    assert found.interval(0.003).low < -1.8 + 1e-9 < 0 < found.interval(0.003).high


@pytest.mark.parametrize("runs", [1, 5])
def test_lopsided_scatter_raises_no_more_alarms_than_its_risk_and_the_interval_agrees(runs):
    rng, alarms = random.Random(runs), 0
    for _ in range(400):
        shift = Shift(
            [Pair(*([rng.expovariate(1) ** 3 for _ in range(n)] for n in (5, runs))) for _ in range(4)]
        )
        interval = shift.interval(0.1)
        assert interval.low <= round(shift.value, 6) <= interval.high
        assert (interval.low > 0) == (shift.chance_of_rise <= 0.1 and shift.value > 0)
        assert (interval.high < 0) == (shift.chance_of_fall <= 0.1 and shift.value < 0)
        alarms += shift.chance_of_rise <= 0.1
    assert 25 <= alarms <= 52


def test_failures_against_a_stated_share():
    assert chance_of_failures(5, 5, 0.2) == pytest.approx(0.2**5)
    assert [chance_of_failures(failures, 5, 0) for failures in (0, 1)] == [1, 0]
