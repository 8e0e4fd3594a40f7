"""Amounts of disk space: reading, measuring and showing them."""

import re

from rig.errors import RigError

BLOCK_BYTES = 4096  # the least that a file takes on most disks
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


def show_size(size_bytes: int) -> str:
    """
    >>> show_size(4096), show_size(52_400_000)
    ('4.1 kB', '52.4 MB')
    """
    unit = next((unit for unit in "tgm" if size_bytes >= _UNITS[unit]), "k")
    return f"{size_bytes / _UNITS[unit]:.1f} {unit if unit == 'k' else unit.upper()}B"


def on_disk(size_bytes: int) -> int:
    """What a file of that length takes, in whole blocks."""
    return -(-size_bytes // BLOCK_BYTES) * BLOCK_BYTES
