"""Amounts of disk space: reading, measuring and showing them."""

import re

from rich.filesize import decimal as show_size

from rig.errors import RigError

__all__ = ["on_disk", "parse_size", "show_size"]

_BLOCK_BYTES = 4096  # the least that a file takes on most disks
_UNITS = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def parse_size(text: str, name: str) -> int:
    """In bytes. `name` is the option or variable that gave it.

    >>> parse_size("1.5 GB", "--max-size"), parse_size("2MiB", "--max-size")
    (1500000000, 2097152)
    """
    if not (found := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([kmgt])(i?)b?", text.strip().lower())):
        raise RigError(f'{name} is "{text}". Write a size with its unit, such as 500MB or 20GB.')
    number, unit, binary = found.groups()
    return round(float(number) * (1024 ** ("kmgt".index(unit) + 1) if binary else _UNITS[unit]))


def on_disk(size_bytes: int) -> int:
    """What a file of that length takes, in whole blocks."""
    return -(-size_bytes // _BLOCK_BYTES) * _BLOCK_BYTES
