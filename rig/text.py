"""Lines for a person to read: where they go, and numbers and lists inside them."""

from collections.abc import Callable, Sequence

Say = Callable[[str], None]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def was(number: int) -> str:
    return "was" if number == 1 else "were"


def all_of(number: int, plural: str) -> str:
    """For two or more, to open a sentence."""
    return f"Both {plural}" if number == 2 else f"All {number:,} {plural}"


def names(items: Sequence[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def clock(seconds: float) -> str:
    """
    >>> clock(8045.6)
    '2:14:05'
    """
    return f"{int(seconds // 3600)}:{int(seconds % 3600 // 60):02}:{int(seconds % 60):02}"
