"""Text to comparable words. Spellings of the same speech become equal; no spoken word is dropped."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise

from rig.scoring import forms
from rig.scoring.language import CHARACTER, ENGLISH, LETTERS, MARKS, WORD
from rig.scoring.numbers import SMALL_NUMBERS, UNIT_BY_NAME, UNITS, write_in_digits
from rig.scoring.spelling import in_one_spelling
from rig.scoring.tags import without_tags

VERSION = 3  # raise it when a change to the rules in this package can alter a count of errors

Words = tuple[str, ...]

_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'"))
_AS_HIRAGANA = {katakana: katakana - 0x60 for katakana in range(0x30A1, 0x30F7)}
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
_TOKEN = re.compile(rf"\d+(?:st|nd|rd|th)\b|\d+(?:\.\d+)?|{CHARACTER}|{LETTERS}(?:'{LETTERS})*|[,.;:!?]")
_PLAIN_WORD = re.compile(rf"'?\w[\w'{MARKS}]*(?:\.'?\w[\w'{MARKS}]*)*")
_AS_WRITTEN = re.compile(rf"(?:{WORD.pattern})[^\w\s]*")


@cache
def _to_simplified() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def fold(text: str, language: str = ENGLISH) -> str:
    """In lower case, and with one form of each letter. Only in English do accents say nothing."""
    apart = re.sub("(?=[¼½¾⅓⅔])", " ", text.translate(_APOSTROPHES))  # or 2½ would come out as 21/2
    decomposed = unicodedata.normalize("NFKD", apart).casefold().replace("\N{FRACTION SLASH}", "/")
    kept = _LATIN_ACCENTS.sub("", decomposed) if language == ENGLISH else decomposed.translate(_AS_HIRAGANA)
    folded = " ".join(unicodedata.normalize("NFC", kept).split())
    return _to_simplified()(folded) if language == "zh" else folded  # Whisper writes either, as it pleases


def plain(text: str) -> Words:
    """Fold case and punctuation only. As in published scores, "funds'" and "u.s" are words of their own.

    >>> plain("I can't, Mr. Hale!")
    ('i', "can't", 'mr', 'hale')
    """
    unquoted = re.sub(r"(?<![\w.])'(.*?)'(?!\w)", r"\1", text.translate(_APOSTROPHES).casefold())
    return tuple(_PLAIN_WORD.findall(re.sub(CHARACTER, r" \g<0> ", unicodedata.normalize("NFC", unquoted))))


def _plain_decimal(word: str) -> str:
    return word.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", word) else word


@lru_cache(maxsize=4096)
def _spell(word: str) -> str:
    word = in_one_spelling(_plain_decimal(word))
    return UNIT_BY_NAME.get(word, word)


def _words(folded: str, rewrites: forms.Rewrites) -> str:
    tokens = _TOKEN.findall(forms.rewritten(" ".join(folded.split()), rewrites))
    return " ".join(word for word in write_in_digits(tokens) if word[0].isalnum())


def _spelt(words: str) -> Words:
    return tuple(" ".join(map(_spell, words.split())).split())


@lru_cache(maxsize=16_384)
def word_by_word(text: str, language: str = ENGLISH) -> Words:
    """As `normalise`, but no run of words is taken together, so any part of a date or an amount is there."""
    if language != ENGLISH:
        return tuple(WORD.findall(re.sub(r"(?<=\d),(?=\d)", ".", fold(text, language))))
    return _spelt(_words(fold(text), forms.WRITTEN_APART + _CONTRACTIONS))


@lru_cache(maxsize=16_384)
def normalise(text: str, language: str = ENGLISH) -> Words:
    """The words of `text` in one spelling.

    >>> normalise("I can't take five milligrams (at 8:30)")
    ('i', 'can', 'not', 'take', '5', 'mg', 'at', '830')
    """
    if language != ENGLISH:
        return word_by_word(without_tags(fold(text, language)), language)
    words = _words(without_tags(fold(text)), forms.WRITTEN + _CONTRACTIONS)
    return _spelt(forms.rewritten(words, forms.SAID + forms.SHORTENED))


@lru_cache(maxsize=16_384)
def spoken(text: str, language: str = ENGLISH) -> Words:
    """The words that a recogniser is asked about. Case, punctuation and how numbers are written fall away.

    Unlike `normalise`, this keeps contractions and spellings, so that every word is one that it could write.
    In other languages they stay as they are written, each with the punctuation after it.

    >>> spoken("I can't take 2, Mr. Hale, or five milligrams")
    ('i', "can't", 'take', 'two', 'mr', 'hale', 'or', '5', 'mg')
    >>> spoken("Hilfe, Schwester!", "de")
    ('Hilfe,', 'Schwester!')
    """
    if language != ENGLISH:
        return tuple(_AS_WRITTEN.findall(without_tags(unicodedata.normalize("NFC", text))))
    said = forms.rewritten(_words(without_tags(fold(text)), forms.WRITTEN), forms.SAID)
    words = [UNIT_BY_NAME.get(word) or _plain_decimal(word) for word in said.split()]
    return tuple(
        word if following in UNITS else SMALL_NUMBERS.get(word, word)
        for word, following in pairwise([*words, ""])
    )
