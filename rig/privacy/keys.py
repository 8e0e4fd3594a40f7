"""API keys. Commands are stored in baselines and reports, and what a service answers is quoted there."""

import html
import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import unquote

_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_IN_ENVIRONMENT = 6
_PIECE = 8  # characters of a key that count as the key, since a service may cut it short
_BACKSLASHED = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\W))")
# NAME=value, --name value, or a header. Single quotes keep a shell from expanding anything.
_GIVEN = re.compile(
    r"""(?ix)
    (?: (?P<option> (?<!\S) --[\w-]+ | bearer ) \ +
      | (?P<name> [\w-]+ ) ["']? (?: = | :\ * (?: (?:token|basic)\ + )? ) )
    (?= ' (?P<literal> [^'\s]+ ) | "? (?P<value> [^\s"'&;|<>]+ ) )"""
)
_SURELY = re.compile(r"(?i)bearer|authorization|.*(api.?key|access.?key|secret.?key|password|passwd)")
_EXPANDED = re.compile(r"[$`]|%\w+%")
_FILE = re.compile(r"[.~]*/[\w.-]+/[\w./-]+|[\w./~-]+\.[a-z]{2,5}")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8}|(?=[a-z]*[A-Z])[A-Za-z]{24}")
_IN_A_URL = re.compile(r"://[^/\s:@]+:[^/\s@$%]+@")


def keys_in_environment() -> list[str]:
    """A command may read its key from any variable."""
    values = (value.strip() for name, value in os.environ.items() if _NAME.search(name))
    return [value for value in values if len(value) >= _SHORTEST_IN_ENVIRONMENT]


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return found[3] or chr(int(found[1] or found[2], 16))

    return html.unescape(unquote(_BACKSLASHED.sub(character, text)))


def masked(text: str, keys: Iterable[str]) -> str:
    r"""Without any piece of a key, however that is escaped.

    >>> masked(r'{"detail": "no ab\/cd\u002Bef\/gh"}', ["ab/cd+ef/gh"])
    '{"detail": "no (the key)"}'
    """
    pieces = {key[at : at + _PIECE] for key in keys for at in range(max(len(key) - _PIECE, 0) + 1)} - {""}

    def hidden_in(spelling: str) -> set[int]:
        found = (match for piece in pieces for match in re.finditer(re.escape(piece), spelling))
        return {at for match in found for at in range(*match.span())}

    spellings = [text, once := _unescaped(text), _unescaped(once)]
    text = max(spellings, key=lambda spelling: len(hidden_in(spelling)))
    runs = groupby(range(len(text)), hidden_in(text).__contains__)
    return "".join("(the key)" if is_key else "".join(text[at] for at in run) for is_key, run in runs)


def quotable(output: bytes) -> str:
    """What a command printed, without the keys that it could have read."""
    return masked(output.decode(errors="replace"), keys_in_environment())


def repeats_a_key(transcript: str, keys: Iterable[str]) -> bool:
    """A variable such as WAKE_KEYWORD may hold words, which a resident may well say."""
    unspeakable = [key for key in keys if len(key) >= _PIECE and re.fullmatch(r"\S*[\d_]\S*", key)]
    return masked(transcript, unspeakable) != transcript


def _spelt_out(command: str) -> Iterator[str]:
    """What each key is given to. A name such as CACHE_KEY counts only with a value that looks random."""
    for found in _GIVEN.finditer(command):
        name, value = found["option"] or found["name"], found["literal"] or found["value"]
        if len(value) < _PIECE or _FILE.fullmatch(value) or _EXPANDED.search(found["value"] or ""):
            continue
        if _SURELY.fullmatch(name) or (_NAME.search(name) and _RANDOM.search(value)):
            yield name
    yield from ["the @ of an address"] * bool(_IN_A_URL.search(command))


def refusal_of(what: str, command: str | None) -> str | None:
    """None unless the command seems to spell out a key, which this never quotes."""
    if not (name := next(_spelt_out(command or ""), None)):
        return None
    return (
        f"{what} seems to hold a key, at {name}, and commands are stored in baselines and reports. "
        "Set that value in the environment, and write $NAME in the command."
    )
