"""Telling text that is in another language than it should be."""

import re
import unicodedata
from functools import cache
from typing import Any

from rig.scoring.language import ENGLISH, NAMES
from rig.scoring.normalise import normalise, plain

# Common in the languages that Whisper drifts into, and not words of English.
_FOREIGN_WORDS = frozenset(
    """el los las una que por para gracias ayuda necesito estoy muy pero le les une je vous est avec pas merci
    aide besoin oui der das und ich nicht ist ein eine danke bitte hilfe brauche il che sono grazie aiuto não
    obrigado você het een ik niet bedankt yn mae diolch wedi yr ddim terima kasih saya""".split()  # noqa: SIM905
)
# From any other language, it drifts into English.
_ENGLISH_WORDS = frozenset(
    """the and you your it this that there what with have has are not please thank thanks need help can my she
    they would going from watching""".split()  # noqa: SIM905
)
_SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "IDEOGRAPHIC": "CJK", "MODIFIER": "LATIN"}
_PLAINLY = 100  # times as likely as the language that was stated
_FEWEST_BYTES = 12  # in which to tell a language. A name or a cry is in any


def _scripts(text: str) -> set[str]:
    names = (
        re.split("[ -]", unicodedata.name(char, ""))[0] for char in text if char.isalpha() and char != "μ"
    )
    return {_SAME_SCRIPT.get(name, name) for name in names}


def has_left_its_language(transcript: str, expected: str, language: str = ENGLISH) -> bool:
    """Another script, or a third of the words foreign. What the expected text holds does not count."""
    said, words = (
        plain(t) if language == ENGLISH else normalise(t, language) for t in (expected, transcript)
    )
    added = [word for word in words if word not in said]
    if language == ENGLISH:
        letters = (char for char in "".join(added) if char.isalpha() and char != "μ")
        other_script = any("LATIN" not in unicodedata.name(char, "") for char in letters)
        foreign = sum(word in _FOREIGN_WORDS or bool(re.search(r"[^\x00-\x7féèïμ]", word)) for word in added)
    else:
        own, heard = _scripts(expected), _scripts("".join(words))
        other_script = bool(own and heard) and (own.isdisjoint(heard) or not heard <= own | {"LATIN"})
        foreign = sum(word in _ENGLISH_WORDS for word in added)
    return other_script or (foreign > 0 and 3 * foreign >= len(words))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def plainly_another(text: str, language: str) -> str | None:
    """The language that a fixture's text is in, if there is no doubt that it is not this one."""
    if len(text.encode()) < _FEWEST_BYTES:
        return None
    chances = {code: chance for code, chance in _identifier().rank(text.lower()) if code in NAMES}
    best: str = max(chances, key=chances.__getitem__)
    return best if chances[best] > _PLAINLY * chances.get(language, 1) else None
