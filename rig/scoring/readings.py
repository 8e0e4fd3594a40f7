"""What is written short may stand for several things: "he's" for "he is" or "he has", and 1 for "eine".

So it is read as the other text has it. Two different full forms still differ.
"""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from rig.scoring.language import CHARACTER, ENGLISH, LETTERS, WORD
from rig.scoring.normalise import fold, word_by_word

_ENDINGS = {"'s": ("is", "has"), "'d": ("would", "had", "did")}
_METRIC = {"mm": "millimeter", "cm": "centimeter", "m": "meter", "km": "kilometer", "l": "liter"}
_UNITS = _METRIC | {"mmol": "millimole", "iu": "international unit", "oz": "ounce", "lb": "pound"}
_SHORT = {
    ENGLISH: {short: f"{name}s|{name}" for short, name in _UNITS.items()} | {
        "gonna": "going to", "wanna": "want to|want a", "gotta": "got to|got a", "kinda": "kind of",
        "sorta": "sort of", "outta": "out of", "dunno": "do not know", "lemme": "let me", "gimme": "give me",
        "c'mon": "come on", "cause": "because", "cos": "because", "til": "until|till", "em": "them",
        "lbs": "pounds", "mmhg": "millimeters of mercury", "bpm": "beats per minute", "/": "per",
    },
    "de": {
        "dr": "doktor", "prof": "professor", "hr": "herr", "fr": "frau", "nr": "nummer", "ca": "circa",
        "str": "strasse", "st": "sankt", "mg": "milligramm", "ml": "milliliter", "g": "gramm", "l": "liter",
        "kg": "kilo|kilogramm", "cm": "zentimeter", "mm": "millimeter", "%": "prozent", "€": "euro",
        "°": "grad",
    },
    "es": {"dr": "doctor", "dra": "doctora", "sr": "señor", "sra": "señora", "mg": "miligramos"},
    "fr": {"dr": "docteur", "m": "monsieur", "mme": "madame", "mg": "milligrammes"},
    "it": {"dott": "dottor|dottore", "sig": "signor|signore", "mg": "milligrammi"},
    "ja": {"mg": "ミリグラム", "ml": "ミリリットル", "%": "パーセント"},
    "zh": {"mg": "毫克", "ml": "毫升"},
}  # fmt: skip
_ENGLISH_PART = re.compile(rf"{LETTERS}(?:'{LETTERS})*|(?<=[a-z])/")
_BEFORE_A_UNIT = re.compile(r"\d.*|per|/")
_PRONOUN = re.compile(r"(it|s?he|that|t?here|what|who|where|when|how|(some|any|every|no)(body|one|thing))'s")
_AFTER_A_VERB = re.compile(
    r"\w{2,}(ing|ed|en)|gone|done|got|had|lost|left|hurt|stuck|come|not|just|still|so|too|very|an?|the|"
    r"in|on|at|off|out|up|down|t?here"
)
_OTHER_PART = re.compile(rf"{WORD.pattern}|[%€°]")
_CLDR_NAMES = {"tl": "fil"}
_PURPOSES = (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR)
_MOST_DIGITS = 12
_AROUND = 30  # characters, in which to find the word on each side


@cache
def _number_rules(language: str) -> RbnfEngine | None:
    name = _CLDR_NAMES.get(language, language)
    return RbnfEngine.for_language(name) if name in RbnfEngine.get_supported_languages() else None


@lru_cache(maxsize=4096)
def _number_readings(
    written: str, language: str, purposes: tuple[FormatPurpose, ...] = _PURPOSES
) -> list[str]:
    """In every gender and case, as an ordinal, as a year, and digit by digit."""
    if not (rules := _number_rules(language)) or len(written) > _MOST_DIGITS:
        return []
    values = [written.replace(",", ".")] if re.fullmatch(r"\d+([.,]\d+)?", written) else []
    values += [re.sub(r"\D", "", written)] if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", written) else []
    found = list[str]()
    for value in values:
        for purpose in purposes:
            with suppress(RbnfError, ValueError):  # not every language has rules for each
                number = int(value) if value.isdecimal() else Decimal(value)
                found += rules.format_number(number, purpose).text_by_ruleset.values()
    if written.isdecimal():
        found.append(" ".join(rules.format_number(int(digit)).text for digit in written))
    return found


@cache
def number_words(language: str) -> frozenset[str]:
    """Those that go on into a larger number. "One" is also an article, unless it is a letter."""
    written = [*range(17), *range(20, 101, 10), 1000, 10_000, "0.5"]
    every = (reading for each in written for reading in _number_readings(str(each), language, _PURPOSES[:1]))
    ones = {each for each in _number_readings("1", language) if not re.match(CHARACTER, each)}
    words = {word for reading in every for word in word_by_word(reading, language)}
    return frozenset(word for word in words - ones if not word.isdecimal())


def _readings(part: str, language: str) -> list[str]:
    if part[0].isdecimal():
        return _number_readings(part, language)
    if language == ENGLISH and part[-2:] in _ENDINGS:
        return [f"{part[:-2]} {verb}" for verb in _ENDINGS[part[-2:]]]
    return list(filter(None, _SHORT.get(language, {}).get(part, "").split("|")))


def _is_short(part: str, before: str, after: str) -> bool:
    """In English. The m of "p.m." is no unit, and "Edith's pills" has no verb."""
    if part.endswith("'s"):
        return bool(_PRONOUN.fullmatch(part) or _AFTER_A_VERB.fullmatch(after))
    return part not in _UNITS or bool(_BEFORE_A_UNIT.fullmatch(before))


@lru_cache(maxsize=16_384)
def read_as(text: str, other: str, language: str) -> str:
    """`text`, with each short form written out in the way that `other` has it, if it does.

    >>> read_as("It's gone, and it's cold", "it has gone and it is cold", "en")
    "it has gone, and it's cold"
    >>> read_as("Zimmer 21", "Zimmer einundzwanzig", "de")
    'zimmer einundzwanzig'
    """
    folded, known = fold(text, language), f" {' '.join(word_by_word(other, language))} "

    def written_out(found: re.Match[str]) -> str:
        if not (readings := _readings(part := found[0], language)):
            return part
        before = word_by_word(folded[max(found.start() - _AROUND, 0) : found.start()], language)[-1:]
        after = word_by_word(folded[found.end() : found.end() + _AROUND], language)[:1]
        if language == ENGLISH and not _is_short(
            part, "/" if folded[: found.start()].endswith("/") else "".join(before), "".join(after)
        ):
            return part
        # One text may have it in two ways, so its neighbours decide.
        for left, right in ((before, after), ((), after), (before, ()), ((), ())):
            for reading in (part, *readings):
                words = word_by_word(reading, language)
                if words and f" {' '.join((*left, *words, *right))} " in known:
                    return part if reading == part else f" {reading} "
        return part

    return fold((_ENGLISH_PART if language == ENGLISH else _OTHER_PART).sub(written_out, folded), language)
