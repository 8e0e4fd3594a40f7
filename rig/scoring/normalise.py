"""Text to comparable words. Spellings of the same speech become equal; no spoken word is dropped."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from rig.scoring.numbers import SMALL_NUMBERS, UNIT_BY_NAME, UNITS, write_in_digits

VERSION = 1  # raise it when a change here, in numbers.py or in align.py can alter a score
LAST_STRICTER_VERSION = 1  # raise this too if the change can count an error that was not counted before

Words = tuple[str, ...]

_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'"))
_UNITS = "|".join(UNIT_BY_NAME)
_NOT_A_DOSE = rf"(?!\d| ?(?:{_UNITS}|%|percent|units?|degrees)\b)"

_NUMBERS_AND_SIGNS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d),(?=\d{3}(?!\d))", ""),
        (r"(?<![^\W\d])([ap])\.m\b\.?", r"\1m"),
        # A time is written as it runs together when spoken: 8:30 is 830, and 9:00 is 9.
        (
            rf"\b(at|by|until|till|since|past|before|after) ([01]?\d|2[0-3])\.([0-5]\d){_NOT_A_DOSE}",
            r"\1 \2:\3",
        ),
        (r"\b(\d\d?)\.([0-5]\d)(?= ?(?:[ap]m|o'clock|in the)\b)", r"\1:\2"),
        (r"\b0?(\d\d?):00(?!\d)", r"\1"),
        (r"\b0?(\d\d?):([0-5]\d)(?!\d)", r"\1\2"),
        (r"(?<![\w.])\.(?=\d)", "0."),
        (r"£([\d.]*\d)", r"\1 pounds"),
        (r"\$([\d.]*\d)", r"\1 dollars"),
        (r"%|\bper cent\b", " percent "),
        (r"&", " and "),
        (r"\bo'? clock\b|\boclock\b", "o'clock"),
    ]
]
_CONTRACTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\bshan't\b", "shall not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should|must|need)n'?t\b", r"\1 not"),
        (r"\blet's\b", "let us"),
        (r"'s (been|got)\b", r" has \1"),
        (r"'d (been|better)\b", r" had \1"),
        # After any other word, 's may be a possessive.
        (r"\b(it|he|she|that|there|here|what|who|where|when|how)'s\b", r"\1 is"),
        (r"\bi'm\b", "i am"),
        (r"(?<=\w)'re\b", " are"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'ll\b", " will"),
        (r"\b(i|you|he|she|we|they|it|who)'d\b", r"\1 would"),
    ]
]
# The last alternative keeps a mark that ends a spoken number: "room four, two tablets".
_TOKEN = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+(?:\.\d+)?|[^\W\d_]+(?:'[^\W\d_]+)*|[,.;:!?]")

_SAME_WORD = {
    "mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay", "alright": "all right",
    "grey": "gray", "pyjamas": "pajamas", "programme": "program", "programmes": "programs",
    "cheque": "check", "tyre": "tire", "cosy": "cozy", "practise": "practice", "licence": "license",
    "defence": "defense", "odour": "odor", "tumour": "tumor", "mould": "mold", "jewellery": "jewelry",
    "yoghurt": "yogurt", "moustache": "mustache", "draught": "draft", "storey": "story",
}  # fmt: skip
# Stems are long enough that "four" stays apart from "for", and "filled" from "filed".
_BRITISH = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(\w{3,})our(s|ed|ing|ite|ites|able|hood|ful|ly|er|ers)?$", r"\1or\2"),
        (r"^(\w{3,}[iy])s(e|ed|es|er|ers|ing|ation|ations)$", r"\1z\2"),
        (r"^(\w{2,}[tb])re(s?)$", r"\1er\2"),
        (r"^(\w{3,}el)l(ed|ing|er|ers|or|ous)$", r"\1\2"),
        (r"ae(?=m|sth|di)|oe(?=a\b|dem|soph|strog)", "e"),
    ]
]


def _fold(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.translate(_APOSTROPHES)).casefold()
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def plain(text: str) -> Words:
    """Fold case and punctuation only. As in published scores, "funds'" and "u.s" are words of their own.

    >>> plain("I can't, Mr. Hale!")
    ('i', "can't", 'mr', 'hale')
    """
    unquoted = re.sub(r"(?<![\w.])'(.*?)'(?!\w)", r"\1", text.translate(_APOSTROPHES).casefold())
    return tuple(re.findall(r"'?\w[\w']*(?:\.'?\w[\w']*)*", unquoted))


def _plain_decimal(word: str) -> str:
    return word.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", word) else word


@lru_cache(maxsize=4096)
def _spell(word: str) -> str:
    word = UNIT_BY_NAME.get(word) or _SAME_WORD.get(word) or _plain_decimal(word)
    for pattern, replacement in _BRITISH:
        word = pattern.sub(replacement, word)
    return word


def _words(text: str, rewrites: list[tuple[re.Pattern[str], str]]) -> list[str]:
    text = " ".join(_fold(text).split())
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return [word for word in write_in_digits(_TOKEN.findall(text)) if word[0].isalnum()]


@lru_cache(maxsize=16_384)
def normalise(text: str) -> Words:
    """The words of `text` in one spelling.

    >>> normalise("I can't take five milligrams (at 8:30)")
    ('i', 'can', 'not', 'take', '5', 'mg', 'at', '830')
    """
    return tuple(" ".join(map(_spell, _words(text, _NUMBERS_AND_SIGNS + _CONTRACTIONS))).split())


@lru_cache(maxsize=16_384)
def spoken(text: str) -> Words:
    """The words that a recogniser is asked about. Case, punctuation and how numbers are written fall away.

    Unlike `normalise`, this keeps contractions and spellings, so that every word is one that it could write.

    >>> spoken("I can't take 2, Mr. Hale, or five milligrams")
    ('i', "can't", 'take', 'two', 'mr', 'hale', 'or', '5', 'mg')
    """
    words = [UNIT_BY_NAME.get(word) or _plain_decimal(word) for word in _words(text, _NUMBERS_AND_SIGNS)]
    return tuple(
        word if following in UNITS else SMALL_NUMBERS.get(word, word)
        for word, following in pairwise([*words, ""])
    )
