"""Whole files end to end, as from a recorder that puts a header on each chunk. A decoder reads only one."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

# How a WAV, a FLAC and an Ogg begin. An Ogg of several tracks has such a page for each, close together.
_STARTS = (rb"RIFF.{4}WAVE(?:fmt |JUNK|LIST|bext)", rb"fLaC[\x00\x80]\x00\x00\x22", rb"OggS\x00\x02\x00{8}")
_NEXT_TRACK_BYTES = 128
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 22, 16


def _places(path: Path, start: re.Pattern[bytes]) -> Iterator[int]:
    with path.open("rb") as file:
        for at in range(0, path.stat().st_size, _BLOCK_BYTES):
            file.seek(at)
            found = start.finditer(file.read(_BLOCK_BYTES + _OVERLAP_BYTES))
            yield from (at + each.start() for each in found if each.start() < _BLOCK_BYTES)


def chunks_of(path: Path, first_bytes: bytes) -> list[tuple[int, int]]:
    """The first byte of each, and its length. Nothing for an ordinary file."""
    patterns = (re.compile(each, re.DOTALL) for each in _STARTS)
    if not (start := next((each for each in patterns if each.match(first_bytes)), None)):
        return []
    apart = _NEXT_TRACK_BYTES if first_bytes.startswith(b"OggS") else 0
    later = [at for before, at in pairwise(_places(path, start)) if at - before > apart]
    return [(at, end - at) for at, end in pairwise([0, *later, path.stat().st_size])] if later else []


def has_several_ogg_tracks(path: Path) -> bool:
    with path.open("rb") as file:
        return len(re.findall(_STARTS[-1], file.read(2 * _NEXT_TRACK_BYTES))) > 1
