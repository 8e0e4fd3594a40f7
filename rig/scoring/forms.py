"""Times, money, dates, fractions and signs: from the ways of writing them to one way of saying them.

Each list is of patterns and their replacements, applied in order to text in lower case.
"""

import re
from collections.abc import Callable
from decimal import Decimal

from rig.scoring.numbers import UNIT_BY_NAME

Rewrites = list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]

_NOT_A_DOSE = rf"(?!\d| ?(?:{'|'.join(UNIT_BY_NAME)}|%|°|percent|units?|degrees)\b)"
_AMOUNT = rf" ?(?:{'|'.join(UNIT_BY_NAME)}|units?|tablets?|pills?|capsules?|drops?|puffs?|times)\b"
_CURRENCIES = {"£": ("pounds", "pence"), "$": ("dollars", "cents"), "€": ("euros", "cents")}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_FRACTIONS = {"1/2": "half", "1/4": "a quarter", "3/4": "3 quarters", "1/3": "a third", "2/3": "2 thirds"}
_DECIMALS = {"a half": "5", "half": "5", "a quarter": "25", "3 quarters": "75"}
_DIGIT = "(?:oh|zero|one|two|three|four|five|six|seven|eight|nine)"
_DAY = "([1-9]|[12][0-9]|3[01])"
_MONTHS = "january|february|april|june|july|august|september|october|november|december"
_MONTH = rf"({_MONTHS}|(?:march|may)(?= \d{{4}}\b|$))"  # those two are verbs as well
_BEFORE_A_SAINT = "at|by|for|from|in|near|of|on|the|to"


def compiled(*rules: tuple[str, str | Callable[[re.Match[str]], str]]) -> Rewrites:
    return [(re.compile(pattern), replacement) for pattern, replacement in rules]


def rewritten(text: str, rewrites: Rewrites) -> str:
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def _money(found: re.Match[str]) -> str:
    (large, small), (whole, _, part) = _CURRENCIES[found[1]], found[2].partition(".")
    large = large.removesuffix("s") if whole == "1" and len(part) in (0, 2) else large
    if len(part) != 2:
        return f" {found[2]} {large} "
    amounts = [f"{int(whole)} {large}"] if int(whole) or not int(part) else []
    return f" {' '.join(amounts + [f'{int(part)} {small}'] * bool(int(part)))} "


def _digits_alone(found: re.Match[str]) -> str:
    return re.sub(r"\D", "", found[0])


def _telephone(found: re.Match[str]) -> str:
    return found[0] if re.fullmatch(r"\d\d0-[1-9]\d00", found[0]) else _digits_alone(found)  # 500-1000 mg


def _repeated(found: re.Match[str]) -> str:
    return " ".join([found[2].replace("oh", "zero")] * (2 if found[1] == "double" else 3))


def _with_zeros(digits: str) -> str:
    """In a long row of digits "oh" is one too. "Oh, one two" stays a sigh."""
    words = digits.split()
    return (
        " ".join(word.replace("oh", "zero") for word in words)
        if set(words) != {"oh"} and (len(words) > 3 or words[0] != "oh")
        else digits
    )


def _range(low: str, high: str) -> str:
    return f"{low} to {high}" if Decimal(low) < Decimal(high) else f"{low} {high}"


def _ordinal(day: str) -> str:
    return day + ("th" if day in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}.get(day[-1], "th"))


_DIGITS_AND_TIMES = compiled(
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    (rf"(?<![\d,.])(\d+),(\d\d?)(?={_AMOUNT}| ?(?:[%°€]|degrees|per ?cent|euros))", r"\1.\2"),
    (r"(?<=€)(\d+),(\d\d)(?!\d)", r"\1.\2"),
    (r"(?<![^\W\d])([ap])\.m\b\.?", r"\1m"),
    # A time is written as it runs together when spoken: 8:30 is 830, and 9:00 is 9.
    (rf"\b(at|by|until|till|since|past|before|after) ([01]?\d|2[0-3])\.([0-5]\d){_NOT_A_DOSE}", r"\1 \2:\3"),
    (r"(?<![£$€])\b(\d\d?)\.([0-5]\d)(?= ?(?:[ap]m|o'clock|in the)\b)", r"\1:\2"),
    (r"\b0?(\d\d?):00(?!\d)", r"\1"),
    (r"\b0?(\d\d?):([0-5]\d)(?!\d)", r"\1\2"),
    (r"(?<![\w.])\.(?=\d)", "0."),
)
_JOINED = compiled(
    (
        rf"\b(\d{{1,3}}(?:\.\d{{1,3}})?) ({'|'.join(_SCALES)})\b(?! and\b)",
        lambda found: str(int(Decimal(found[1]) * _SCALES[found[2]])),
    ),
    (r"([£$€])(\d{1,15}(?:\.\d+)?)(?!\d)", _money),
    (r"(?<=\d)p\b", " pence"),
    # Telephone numbers: 9-1-1, (555) 555-0142, 01632 960441 and "double four". A dose is never one.
    (rf"(?<![\d.-])\d(?:-\d){{2,}}(?!-?\d|{_AMOUNT})", _digits_alone),
    (rf"(?<![\d.-])(?:1-)?(?:\(\d{{3}}\) ?|\d{{3}}-)?\d{{3}}-\d{{4}}(?!\d|{_AMOUNT})", _telephone),
    (r"(?<![\d.])0(?=(?:[ -]?\d){9,10}(?!\d))\d{2,4}(?:[ -]\d{3,8}){1,2}(?!\d)", _digits_alone),
    (rf"\b(double|triple|treble) ({_DIGIT})\b(?!{_AMOUNT}| hundred| point)", _repeated),
    (rf"\b{_DIGIT}(?: {_DIGIT}){{2,}}\b", lambda found: _with_zeros(found[0])),
    (r"(?<![\d.-])(\d+(?:\.\d+)?)[-\u2013](\d+(?:\.\d+)?)(?![-\d])", lambda found: _range(*found.groups())),
    (rf"(?<![\w.,)-])(?<!\d )[-\u2212](?=\d)(?![\d.]{{1,9}}{_AMOUNT})", " minus "),
    (r"(?<![\d/])([6-9]\d|[12]\d\d)/([3-9]\d|1\d\d)(?![\d/])", r"\1 over \2"),  # a blood pressure
    (r"\b(twen|thir|for|fif|six|seven|eigh|nine)ties\b", r"\1ty s"),
    (r"(?:°|\bdegrees) ?c\b|\bdegrees centigrade\b", " degrees celsius"),
    (r"(?:°|\bdegrees) ?f\b", " degrees fahrenheit"),
    (r"°", " degrees "),
)
_FRACTIONS_AND_SIGNS = compiled(
    (r"([£$])([\d.]*\d)", lambda found: f"{found[2]} {_CURRENCIES[found[1]][0]}"),
    (rf"(?<=\d)[ -](?=(?:{'|'.join(_FRACTIONS)})(?![\d/]))", " and "),
    (rf"(?<![\d/])(?:{'|'.join(_FRACTIONS)})(?![\d/])", lambda found: f" {_FRACTIONS[found[0]]} "),
    (r"%|\bper cent\b", " percent "),
    (r"&", " and "),
    (r"\bo'? clock\b|\boclock\b", "o'clock"),
)

# On the text, while it still has its signs and punctuation. The second leaves each group of digits as it is.
WRITTEN = _DIGITS_AND_TIMES + _JOINED + _FRACTIONS_AND_SIGNS
WRITTEN_APART = _DIGITS_AND_TIMES + _FRACTIONS_AND_SIGNS

# On the words, with one space between them, and numbers in digits.
SAID = compiled(
    (r"(?<!\S)1 half\b", "half"),
    (r"(?<!\S)1 quarter\b", "a quarter"),
    (rf"(?<![\d.])(\d+) and ({'|'.join(_DECIMALS)})\b", lambda found: f"{found[1]}.{_DECIMALS[found[2]]}"),
    (rf"\b(?:a )?half (?:an? )?(?=(?:{'|'.join(UNIT_BY_NAME)})\b)", "0.5 "),
    (r"(?<!\S)(\d{1,3}\.\d{1,3}) (10{6}|10{9})\b", lambda f: str(int(Decimal(f[1]) * int(f[2])))),
    (r"\bnegative (?=[\d.]{1,9} degree)", "minus "),
    (r"(?<=\d0) s\b", "s"),
    (r"(?<=\d )(pounds?|dollars?|euros?) (?:and )?(\d\d?) (?:pence|cents?)\b", r"\1 \2"),
    (rf"\b({_MONTHS}|march|may) (?:the )?{_DAY}(?:st|nd|rd|th)\b", lambda f: f"{f[1]} {_ordinal(f[2])}"),
    # June and April are residents too: "give June two tablets".
    (
        rf"\b({_MONTHS}|march|may) {_DAY}(?!\S|{_AMOUNT}| \w{{3,}}s\b)",
        lambda found: f"{found[1]} {_ordinal(found[2])}",
    ),
    (
        rf"(?<!\S)(?:the )?{_DAY}(?:st|nd|rd|th)? (?:of )?{_MONTH}\b",
        lambda found: f"the {_ordinal(found[1])} of {found[2]}",
    ),
)

# Spellings that a recogniser is not asked about, since it could write either.
SHORTENED = compiled(
    (r"(?<=\d) o'clock\b", ""),
    (r"(?<=\d )(pound|dollar|euro|cent|degree)\b", r"\1s"),
    (rf"(^|\b(?:{_BEFORE_A_SAINT}) )st(?= \w)", r"\1saint"),
    (r"\bst(?= \w+'s\b)", "saint"),
    (r"\bst\b", "street"),
    (r"(?<!\S)rd\b", "road"),
)
