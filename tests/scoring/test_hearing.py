import pytest

from rig.scoring.hearing import deal_out, of_span, span_of
from rig.scoring.normalise import spoken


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
