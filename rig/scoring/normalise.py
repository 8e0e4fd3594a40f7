"""Text to comparable words. Spellings of the same speech become equal; no spoken word is dropped."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from rig.scoring import forms
from rig.scoring.numbers import SMALL_NUMBERS, UNIT_BY_NAME, UNITS, write_in_digits
from rig.scoring.tags import without_tags

VERSION = 2  # raise it when a change here, or in forms.py, tags.py, numbers.py or align.py, can alter a score

Words = tuple[str, ...]

_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'"))
# Vowel signs, tones and the like. Python's \w leaves them out, but they tell one word from another.
_MARKS = "".join(char for char in map(chr, range(0x300, 0xAC00)) if unicodedata.category(char)[0] == "M")
_LETTERS = rf"[^\W\d_](?:[^\W\d_]|[{_MARKS}])*"
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")

_CONTRACTIONS = forms.compiled(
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
)
# The last alternative keeps a mark that ends a spoken number: "room four, two tablets".
_TOKEN = re.compile(rf"\d+(?:st|nd|rd|th)\b|\d+(?:\.\d+)?|{_LETTERS}(?:'{_LETTERS})*|[,.;:!?]")
_PLAIN_WORD = re.compile(rf"'?\w[\w'{_MARKS}]*(?:\.'?\w[\w'{_MARKS}]*)*")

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
    apart = re.sub("(?=[¼½¾⅓⅔])", " ", text.translate(_APOSTROPHES))  # or 2½ would come out as 21/2
    decomposed = unicodedata.normalize("NFKD", apart).casefold().replace("\N{FRACTION SLASH}", "/")
    return " ".join(unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed)).split())


def plain(text: str) -> Words:
    """Fold case and punctuation only. As in published scores, "funds'" and "u.s" are words of their own.

    >>> plain("I can't, Mr. Hale!")
    ('i', "can't", 'mr', 'hale')
    """
    unquoted = re.sub(r"(?<![\w.])'(.*?)'(?!\w)", r"\1", text.translate(_APOSTROPHES).casefold())
    return tuple(_PLAIN_WORD.findall(unicodedata.normalize("NFC", unquoted)))


def _plain_decimal(word: str) -> str:
    return word.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", word) else word


@lru_cache(maxsize=4096)
def _spell(word: str) -> str:
    word = UNIT_BY_NAME.get(word) or _SAME_WORD.get(word) or _plain_decimal(word)
    for pattern, replacement in _BRITISH:
        word = pattern.sub(replacement, word)
    return word


def _rewritten(text: str, rewrites: forms.Rewrites) -> str:
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def _words(folded: str, rewrites: forms.Rewrites) -> str:
    tokens = _TOKEN.findall(_rewritten(" ".join(folded.split()), rewrites))
    return " ".join(word for word in write_in_digits(tokens) if word[0].isalnum())


def _spelt(words: str) -> Words:
    return tuple(" ".join(map(_spell, words.split())).split())


@lru_cache(maxsize=16_384)
def word_by_word(text: str) -> Words:
    """As `normalise`, but no run of words is taken together, so any part of a date or an amount is there."""
    return _spelt(_words(_fold(text), forms.WRITTEN_APART + _CONTRACTIONS))


@lru_cache(maxsize=16_384)
def normalise(text: str) -> Words:
    """The words of `text` in one spelling.

    >>> normalise("I can't take five milligrams (at 8:30)")
    ('i', 'can', 'not', 'take', '5', 'mg', 'at', '830')
    """
    words = _words(without_tags(_fold(text)), forms.WRITTEN + _CONTRACTIONS)
    return _spelt(_rewritten(words, forms.SAID + forms.SHORTENED))


@lru_cache(maxsize=16_384)
def spoken(text: str) -> Words:
    """The words that a recogniser is asked about. Case, punctuation and how numbers are written fall away.

    Unlike `normalise`, this keeps contractions and spellings, so that every word is one that it could write.

    >>> spoken("I can't take 2, Mr. Hale, or five milligrams")
    ('i', "can't", 'take', 'two', 'mr', 'hale', 'or', '5', 'mg')
    """
    said = _rewritten(_words(without_tags(_fold(text)), forms.WRITTEN), forms.SAID)
    words = [UNIT_BY_NAME.get(word) or _plain_decimal(word) for word in said.split()]
    return tuple(
        word if following in UNITS else SMALL_NUMBERS.get(word, word)
        for word, following in pairwise([*words, ""])
    )
