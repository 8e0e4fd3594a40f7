"""Telling a transcript that has left English."""

import re
import unicodedata

from rig.scoring.normalise import plain

# Common in the languages that Whisper drifts into, and not words of English.
_FOREIGN_WORDS = frozenset(
    """el los las una que por para gracias ayuda necesito estoy muy pero le les une je vous est avec pas merci
    aide besoin oui der das und ich nicht ist ein eine danke bitte hilfe brauche il che sono grazie aiuto não
    obrigado você het een ik niet bedankt yn mae diolch wedi yr ddim terima kasih saya""".split()  # noqa: SIM905
)


def is_non_english(transcript: str, expected: str) -> bool:
    """Another script, or a third of the words foreign. What the expected text holds does not count."""
    said = set(plain(expected))
    words = plain(transcript)
    added = [word for word in words if word not in said]
    if any(
        char.isalpha() and "LATIN" not in unicodedata.name(char, "") and char != "μ"
        for char in "".join(added)
    ):
        return True
    foreign = sum(word in _FOREIGN_WORDS or bool(re.search(r"[^\x00-\x7féèïμ]", word)) for word in added)
    return foreign > 0 and 3 * foreign >= len(words)
