"""Spoken numbers to digits, the way that they are written."""

import re
from itertools import groupby

from rig.scoring.number_words import VALUES, in_digits

UNITS = {
    "mg": "milligram milligrams milligramme milligrammes mgs",
    "mcg": "microgram micrograms microgramme microgrammes μg ug",
    "ml": "milliliter milliliters millilitre millilitres mls",
    "g": "gram grams gramme grammes",
    "kg": "kilogram kilograms kilo kilos",
}
UNIT_BY_NAME = {name: unit for unit, names in UNITS.items() for name in [unit, *names.split()]}
# Writers, and so recognisers, spell these out, except in a dose.
SMALL_NUMBERS = {
    "0": "zero", "1": "one", "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven",
    "8": "eight", "9": "nine", "10": "ten", "1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth",
    "5th": "fifth", "6th": "sixth", "7th": "seventh", "8th": "eighth", "9th": "ninth", "10th": "tenth",
}  # fmt: skip

_NUMBER_WORDS = {*VALUES, "sixtieth"}
_DIGIT_WORDS = {SMALL_NUMBERS[digit] for digit in "0123456789"}
_SCALE_WORDS = ("hundred", "thousand", "million", "billion")


def _in_context(before: str, word: str, after: str) -> str | None:
    """The word as part of a number, or None when it is not one here. "" drops it."""
    if word in ("oh", "o") and before in _NUMBER_WORDS and after in _DIGIT_WORDS:
        return "zero"
    if word == "point" and after in _NUMBER_WORDS:
        if before in _NUMBER_WORDS:
            return word
        return "zero point" if before not in ("the", "a", "that", "this") else None
    if word == "and" and before in _SCALE_WORDS and after in _NUMBER_WORDS:
        return word
    if word == "a" and after in _SCALE_WORDS:
        return "one"
    return word if word in _NUMBER_WORDS else None


def write_in_digits(words: list[str]) -> list[str]:
    """Only spoken numbers run together, so "4 2" stays two words.

    >>> write_in_digits("room one eighteen at eight oh five".split())
    ['room', '118', 'at', '805']
    >>> write_in_digits("two five milligram tablets".split())
    ['2', '5', 'milligram', 'tablets']
    """
    padded = ["", *words, ""]
    parts = [_in_context(*padded[index : index + 3]) for index in range(len(words))]
    result: list[str] = []
    for spoken, group in groupby(range(len(words)), lambda index: parts[index] is not None):
        indices = list(group)
        if not spoken:
            result += [words[index] for index in indices]
            continue
        text = " ".join(in_digits(" ".join(parts[index] or "" for index in indices).split()))
        numbers = re.sub(r"(\d) point (\d)", r"\1.\2", text).split()
        # The number before a unit stands alone: two 5 mg tablets are not 25 mg.
        dose = [numbers.pop()] if padded[indices[-1] + 2] in UNIT_BY_NAME else []
        for short, alike in groupby(numbers, lambda number: number.isdigit() and len(number) <= 2):
            written = list(alike)
            result += ["".join(written)] if short else written
        result += dose
    return result
