"""What a device prints. A product may log what it heard, so only the sign of a crash is public."""

from firmware_bridge.complaints import ANY_SIGN, PIPELINE_FAILED
from firmware_bridge.console import DeviceError
from rig.privacy.text import Message, Private

_SAYING = ', saying "'


def quoting(detail: str, words: str) -> Message:
    """
    >>> print(quoting("it rebooted", "assert failed: heard Ashby"))
    it rebooted, saying "assert failed: ..." (the rest is in its log)
    """
    if not (words := " ".join(words.split())):
        return detail
    whole = f'{detail}{_SAYING}{words}"'
    if words.startswith(PIPELINE_FAILED):  # the virtual device's own words
        return whole
    sign = f"{found[0]} " if (found := ANY_SIGN.search(words)) else ""
    return Private(f'{detail}{_SAYING}{sign}..." (the rest is in its log)', whole)


def message_of(error: DeviceError) -> Message:
    return quoting(str(error), error.words)


def without_quote(stored: str) -> str:
    """For a message that was stored whole, from a time when all that the device had heard was public."""
    detail, found, rest = stored.partition(_SAYING)
    return str(quoting(detail, rest.partition('"')[0] or "...")) if found else stored
