"""API keys. Commands are stored in baselines and reports, and what a service answers is quoted there."""

import html
import os
import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import unquote

_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_IN_ENVIRONMENT = 6
_PIECE = 8  # characters of a key that count as the key, since a service may cut it short
_BACKSLASHED = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\W))")
_IN_A_COMMAND = re.compile(
    r"""(?ix)
    (?: (?: api.?key | access.?key | secret.?key | subscription.?key | token | secret | passw(?:or)?d
          | _key | (?<![\w-])-*key ) ["']? (?: = | :\ * )       # API_KEY=, --token=, "x-api-key: "
      | (?<!\S) --[\w-]*? (?: api.?key | token | secret | password | (?<=--)key ) \ +
      | (?: bearer | authorization:\ *\w+ ) \ + )
    ["']? (?P<value> [^\s"'`$%{&;|<>]{8,} )
    | ://[^/\s:@]+:[^/\s@$%]+@"""
)
_FILE = re.compile(r"(?:\.{0,2}|~)/.*\.\w{2,5}|(?:\.{1,2}|~)/.*|.*\.(?:pem|key|json|txt)")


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


def repeats_a_key(transcript: str, keys: Iterable[str]) -> bool:
    """A variable such as WAKE_KEYWORD may hold words, which a resident may well say."""
    unspeakable = [key for key in keys if len(key) >= _PIECE and re.fullmatch(r"\S*[\d_]\S*", key)]
    return masked(transcript, unspeakable) != transcript


def refusal_of(name: str, command: str | None) -> str | None:
    """None unless the command seems to spell out a key. It never quotes the command."""
    if all(_FILE.fullmatch(found["value"] or "") for found in _IN_A_COMMAND.finditer(command or "")):
        return None
    return (
        f"{name} seems to hold a key, and commands are stored in baselines and reports. "
        "Set the key in the environment, and write $NAME in the command."
    )
