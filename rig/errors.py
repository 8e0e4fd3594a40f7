"""The one error that users see, and how text from anywhere is shown to them."""

import errno
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from rig.privacy.text import Message, Private, shown

# Control characters, the marks that reorder text, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class RigError(Exception):
    """The rig, bench, suite or baseline is at fault (exit 2). The text says where, what, and what to do.

    Give the remedy apart where a caller shows it apart, as the doctor does. `lines` are the places in a file
    that it is about. As a string, it never holds what is private in its cause.
    """

    def __init__(self, cause: Message = "", remedy: str = "", *, lines: Iterable[int] = ()) -> None:
        self.cause, self.remedy, self.lines = cause, remedy, tuple(dict.fromkeys(lines))
        self.message = cause + f". {remedy}" if remedy else cause
        super().__init__(str(self.message))


class FirmwareCrash(RigError):
    """The firmware crashes where no gate can say so, such as before it answers. It is exit 1."""


@contextmanager
def withholding(public: str, file: object = None, *, when: bool = True) -> Iterator[None]:
    """Around the reading of restricted words. All that an error says becomes private, behind `public`."""
    try:
        yield
    except RigError as error:
        if not when:
            raise
        where = f" Look at line {', '.join(map(str, error.lines))} of {file}." if error.lines else ""
        why = "The reason may quote restricted words, so only a terminal shows it, where CI is not set."
        raise RigError(Private(f"{public}{where} {why}", shown(error.message, allowed=True))) from None


@contextmanager
def revealing(*, when: bool) -> Iterator[None]:
    """Around the use of a device that has heard nothing restricted, so that its errors may quote it."""
    try:
        yield
    except RigError as error:
        if when and isinstance(error.cause, Private):
            raise type(error)(shown(error.cause, allowed=True), error.remedy) from None
        raise


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    known = sorted(choices)
    if near := get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{near[0]}"?'
    if not known:
        return "There are none."
    return f"Choose from: {', '.join(known[:12])}{f' and {len(known) - 12} more' if len(known) > 12 else ''}."


def _is_partial(file: object) -> bool:
    """Whether it is one that was to take another's place, which is then the one to name."""
    return str(file).endswith(".partial")


def _advice(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "Free some space"
    if sys.platform == "win32" and isinstance(error, PermissionError):
        return "Close any program that has it open, or check its permissions"
    return "Mend that"


def describe(error: BaseException) -> str:
    """Whatever stopped a command, as a cause and what to do about it."""
    if isinstance(error, RigError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError) and error.strerror:
        file = error.filename2 if _is_partial(error.filename) and error.filename2 else error.filename
        return f"{file or 'A file'}: {error.strerror.rstrip('.')}. {_advice(error)}, and run again."
    if os.environ.get("RIG_DEBUG"):
        traceback.print_exception(error)
    return f"A bug in the rig: {error!r}. Run again with RIG_DEBUG=1 for a traceback, and report it."
