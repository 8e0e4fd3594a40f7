import numpy as np
import pytest

from rig.scoring.hearing import deal_out, of_span, span_of
from rig.scoring.normalise import spoken
from rig.scoring.paired import Pair, mean_change


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I THINK I NEED HELP", "I think... I need (help)!"),
        ("Fifteen milligrams, at eight thirty", "15 mg at 8:30"),
        ("room one eighteen", "Room 118."),
        ("press 0, the 2nd time", "Press zero the second time"),
        ("2.50 ml", "two point five millilitres"),
        ("I can\u2019t", "i can't"),
    ],
)
def test_case_punctuation_and_how_numbers_are_written_ask_about_the_same_words(one, other):
    assert spoken(one) == spoken(other)


def test_the_words_that_are_asked_about_are_ones_that_a_recogniser_writes():
    assert " ".join(spoken("No one can't promise 15 mg, Dr. Grey")) == "no one can't promise 15 mg dr grey"


@pytest.mark.parametrize(
    ("phrase", "text", "words"),
    [
        ("I need help", "Oh, I think I need help now", "i need help"),
        ("cannot get up", "Help, I can't get up now", "can't get up"),
        ("cocodamol", "my co-codamol please", "co codamol"),
        ("5 mg", "It is five milligrams, not fifty", "5 mg"),
        ("help", "a helper can help", "help"),
    ],
)
def test_a_phrase_is_found_however_the_text_spells_it(phrase, text, words):
    assert " ".join(spoken(text)[slice(*span_of(phrase, text))]) == words


def test_a_phrase_scores_as_all_of_its_words_together():
    assert of_span([0.1, 0.5, 0.8, 0.1], (1, 3)) == 0.4


@pytest.mark.parametrize(
    ("heard", "pieces"),
    [
        (["A, b.", "c d"], ["ab", "cd"]),
        (["a x x b", "x d"], ["ab", "cd"]),
        (["a b", "", "c d"], ["ab", "", "cd"]),
        (["", ""], ["abcd", ""]),
    ],
)
def test_each_golden_word_of_a_long_capture_goes_to_one_piece(heard, pieces):
    assert ["".join(words) for words in deal_out(tuple("abcd"), heard)] == pieces


def test_the_interval_over_clips_is_students():
    changes = [0.1, 0.2, 0.3, 0.4, 0.5]  # a standard error of 0.0707, and t is 2.776
    found = mean_change([Pair([0], [change]) for change in changes], 0.95)
    assert (found.value, found.low, found.high) == pytest.approx((0.3, 0.1037, 0.4963), abs=1e-4)


def test_clips_of_one_speaker_count_as_one():
    pairs = [Pair([0], [speaker / 10], f"s{speaker}") for speaker in range(8)]
    assert mean_change(pairs * 5, 0.99) == mean_change(pairs, 0.99)


def test_the_same_stimuli_are_paired_repetition_by_repetition():
    before, after = [0.2, 0.5, 0.8], [0.15, 0.45, 0.75]
    assert mean_change([Pair(before, after, same_stimuli=True)], 0.99).high == -0.05
    assert mean_change([Pair(before, after)], 0.99).high > 0


def test_one_trial_on_each_side_shows_nothing():
    found = mean_change([Pair([0.9], [0.1])], 0.99)
    assert found.low < -1 < 0 < found.high


def test_a_small_slice_is_held_to_how_far_other_clips_move():
    own = [Pair([0.9] * 2, [0.9 - fall] * 2) for fall in (0.1, 0.3, 0.5)]
    still, restless = (
        [Pair([0.5] * 2, [0.5 + size * (-1) ** n] * 2) for n in range(20)] for size in (0.01, 0.4)
    )
    assert mean_change(own, 0.99, still).high < 0 < mean_change(own, 0.99, restless).high


@pytest.mark.parametrize(("clips", "runs"), [(1, 5), (3, 5), (20, 1), (20, 5)])
def test_an_interval_holds_the_truth_as_often_as_it_says(clips, runs):
    rng = np.random.default_rng(0)
    spreads = rng.uniform(0.001, 0.1, clips)

    def misses():
        found = mean_change(
            [Pair(rng.normal(0, s, 5).tolist(), rng.normal(0, s, runs).tolist()) for s in spreads], 0.9
        )
        return not found.low < 0 < found.high

    assert 10 <= sum(misses() for _ in range(300)) <= 42
