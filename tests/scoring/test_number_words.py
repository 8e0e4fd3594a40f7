"""Stored baselines were scored with text2num, so the rig has to read every number as that does."""

import itertools
import random

import pytest

from rig.scoring.number_words import VALUES, in_digits

EVERY = [*VALUES, "sixtieth", "and", "point"]
SCALES = ["one", "twenty", "hundred", "thousand", "million", "billion", "and"]
ONE_OF_EACH_KIND = [*SCALES, "zero", "ten", "eleven", "first", "tenth", "hundredth", "thousandth", "point"]


def test_every_short_phrase_and_many_long_ones_come_out_as_from_text2num():
    alpha2digit = pytest.importorskip("text_to_num").alpha2digit
    chance = random.Random(0)
    long = (chance.choices(words, k=9) for words in (EVERY, SCALES, ONE_OF_EACH_KIND) for _ in range(3_000))
    short = (*itertools.product(EVERY, repeat=2), *itertools.product(ONE_OF_EACH_KIND, repeat=3))
    for words in (*short, *long):
        assert " ".join(in_digits(words)) == alpha2digit(" ".join(words), "en", threshold=0), words
