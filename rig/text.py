"""Lines for a person to read: where they go, and numbers and lists inside them."""

from collections.abc import Callable, Sequence

Say = Callable[[str], None]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def names(items: Sequence[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
