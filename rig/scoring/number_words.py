"""English number words to digits.

This gives what text2num 3 gives, by which stored baselines were scored, and a test holds it to that. The
library itself would need a Rust compiler on an Intel Mac.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_CARDINALS = {
    "zero": 0, "nought": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7,
    "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14,
    "fifteen": 15, "sixteen": 16, "seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30,
    "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90, "hundred": 100,
    "thousand": 10**3, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_IRREGULAR = {1: "first", 2: "second", 3: "third", 5: "fifth", 8: "eighth", 9: "ninth", 12: "twelfth"}
_ORDINALS = {
    _IRREGULAR.get(value, f"{word[:-1]}ieth" if word.endswith("y") else f"{word}th"): value
    for word, value in _CARDINALS.items()
    if 0 < value <= 1000 and word != "sixty"  # text2num leaves "sixtieth" a word
}
VALUES = _CARDINALS | _ORDINALS


@dataclass
class _Number:
    """One that is being read out."""

    zeros: int = 0  # before its first other digit
    value: int = 0
    ending: str = ""  # of an ordinal, which no word can go on from
    decimals: str | None = None  # None until "point"

    def __bool__(self) -> bool:
        return bool(self.zeros or self.value)

    def __str__(self) -> str:
        whole = "0" * self.zeros + str(self.value or "")
        return f"{whole}.{self.decimals}" if self.decimals else whole + self.ending

    def take(self, word: str) -> bool:
        """Whether the word goes on with this number."""
        if self.decimals is not None:
            fits = _CARDINALS.get(word, 10) < 10
            self.decimals += str(_CARDINALS[word]) if fits else ""
            return fits
        if word == "point" and self:
            self.decimals = ""
            return True
        if word not in VALUES or self.ending:
            return False
        value = VALUES[word]
        fits = self._add(value) if value < 100 else self._multiply(value)
        if fits and word in _ORDINALS:
            self.ending = word[-2:]
        return fits

    def _add(self, value: int) -> bool:
        if not value:
            self.zeros += not self.value
            return not self.value
        if self.value % (10 if value < 10 else 100) or self.value % 100 == 10:
            return False
        self.value += value
        return True

    def _multiply(self, scale: int) -> bool:
        """The part under `scale` is multiplied, and what lies above it has to leave room."""
        above, under = divmod(self.value, scale)
        if scale == 100 and above and not under:
            return False
        if scale in (10**3, 10**6) and above % 1000:
            return False
        if above % 10 ** len(str(under)):
            self.value += not under
            return False
        self.value = (above + (under or 1)) * scale
        return True


def in_digits(words: Iterable[str]) -> Iterator[str]:
    """Each number is as long as it can be, and other words stay as they are.

    >>> list(in_digits("two hundred and five six point five".split()))
    ['205', '6.5']
    """
    number, linking = _Number(), list[str]()  # "and" and "point" are dropped if a digit follows
    for word in words:
        if word == "and" and number.decimals is None and len(str(number).removesuffix(number.ending)) > 1:
            linking.append(word)
        elif number.take(word):
            linking = [*linking, word] if word == "point" else []
        else:
            yield from [str(number), *linking] if number else []
            number, linking = _Number(), []
            if not number.take(word):
                yield word
    yield from [str(number), *linking] if number else []
