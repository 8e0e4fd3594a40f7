"""Text that may hold a resident's words."""

import os
from typing import Any

HIDDEN = "(restricted)"


class Private:
    """However it is printed, formatted or stored, only its public form comes out. `shown` gives the rest.

    >>> words = Private("a wrong word", 'the wrong word "Ashby"') + " on line 3"
    >>> f"{words}", shown(words, allowed=True)
    ('a wrong word on line 3', 'the wrong word "Ashby" on line 3')
    """

    def __init__(self, public: str, whole: str) -> None:
        self._public, self._whole = public, whole

    def __str__(self) -> str:
        return self._public

    def __repr__(self) -> str:
        return f"Private({self._public!r})"

    def __add__(self, other: "Message") -> "Private":
        return Private(f"{self}{other}", self._whole + shown(other, allowed=True))

    def __radd__(self, other: str) -> "Private":
        return Private(other + self._public, other + self._whole)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        from pydantic_core import core_schema  # here, so that `rig --help` stays quick

        return core_schema.is_instance_schema(cls, serialization=core_schema.to_string_ser_schema())


Message = str | Private


def shown(text: Message, *, allowed: bool) -> str:
    return text._whole if allowed and isinstance(text, Private) else str(text)


def terminal_is_private(show_restricted: bool = False) -> bool:
    """Whether restricted words may be printed. In CI the terminal is a log that others read."""
    return show_restricted or not os.environ.get("CI")
