"""Faults that show in the sample values themselves."""

from dataclasses import dataclass

import numpy as np

from rig.audio.samples import FULL_SCALE, Samples
from rig.signal.frames import HOP, Flags, Reals, Span, runs

_FLAT = 24  # equal samples in a row, 1.5 ms, which live audio does not produce
_DITHERED_FLAT = 80  # samples within one step of zero: silence that was dithered
_SIDE = 48
_LIVE_SHARE = 0.75  # of samples, that differ from the one before
_AUDIBLE = 3 / FULL_SCALE  # a smaller signal may round to a constant
_WELL_OVER_DITHER = 12 / FULL_SCALE


@dataclass(frozen=True)
class Flats:
    """Where the capture stands still although the stimulus moves."""

    stuck: list[Span]  # on some value other than zero
    dropouts: list[Span]  # on zero, whatever the level around
    gated: list[Span]  # on zero, and only where the audio is quiet


def clipped(samples: Samples) -> Flags:
    """Samples piled up on the recording's own highest or lowest value, wherever the ceiling is."""
    flags = np.zeros(len(samples), bool)
    top, bottom = (int(samples.max()), int(samples.min())) if len(samples) else (0, 0)
    if top - bottom >= 128:
        margin = 2  # dither after the clipping
        for rail, near in (
            (samples >= top - margin, samples >= top - 8 * margin),
            (samples <= bottom + margin, samples <= bottom + 8 * margin),
        ):
            count = np.count_nonzero(rail)
            if count >= 4 and count > 0.6 * np.count_nonzero(near):
                flags |= rail
    return flags


def unused_bits(samples: Samples) -> int:
    """How many low bits are zero in every sample."""
    used = int(np.bitwise_or.reduce(samples.view(np.uint16)))
    return (used & -used).bit_length() - 1 if used else 16


def _blocks(samples: Samples) -> Samples:
    return samples[: len(samples) // HOP * HOP].reshape(-1, HOP)


def swapped_blocks(samples: Samples) -> Flags:
    """Whether every other block is far smoother with the bytes of each sample exchanged."""
    blocks = _blocks(samples)[::2]
    if unused_bits(samples) >= 8:
        return np.zeros(len(blocks), bool)
    rough, other = (np.abs(np.diff(b.astype(np.float32))).mean(axis=1) for b in (blocks, blocks.byteswap()))
    # The two rails are small numbers once swapped, so a square wave would pass for smooth.
    overloaded = np.mean((blocks == FULL_SCALE - 1) | (blocks == -FULL_SCALE), axis=1) > 0.1
    swapped: Flags = (rough > 3 * other) & (other > 0) & ~overloaded
    return swapped


def reordered_blocks(samples: Samples) -> Flags:
    """Whether each block is far smoother with its samples exchanged in pairs, odd or even."""
    blocks = _blocks(samples).astype(np.float32)
    as_it_is, reordered = np.square(np.diff(blocks, 2)).mean(axis=1), np.zeros(len(blocks), bool)
    for pairs in (blocks, blocks[:, 1:-1]):
        exchanged = pairs.reshape(len(blocks), -1, 2)[:, :, ::-1].reshape(pairs.shape)
        reordered |= as_it_is > 4 * np.square(np.diff(exchanged, 2)).mean(axis=1) + 4
    return reordered


def doubled_blocks(samples: Samples) -> Flags:
    """Whether each block moves only at every second sample. Dither may have come afterwards."""
    steps = np.abs(np.diff(_blocks(samples).astype(np.float32)))
    even, odd = steps[:, ::2].mean(axis=1), steps[:, 1::2].mean(axis=1)
    doubled: Flags = np.maximum(even, odd) > 8 * np.minimum(even, odd) + 4
    return doubled


def flats(capture: Samples, expected: Reals, at_rail: Flags) -> Flats:
    """`expected` is the stimulus on the capture's time line and at its level."""
    still = runs(capture[1:] == capture[:-1], _FLAT - 1)
    rest = int(np.median(capture)) if still else 0  # where silence lies, given a DC offset
    silent = np.zeros(len(capture), bool)
    for start, stop in runs((capture >= -1) & (capture <= 1), _DITHERED_FLAT):
        silent[start:stop] = True
    held = []
    for start, last in still:
        if capture[start] in (0, rest):
            silent[start : last + 1] = True
        elif not at_rail[start]:
            held.append((start, last + 1))
    zeros, held = (
        [s for s in spans if expected[slice(*s)].std() >= _AUDIBLE] for spans in (runs(silent), held)
    )
    stuck = [span for span in held if _interrupts(capture, span)]
    if zeros and _only_where_quiet(zeros, capture, expected):
        # Behind a gate, only a hole in loud audio is a dropout.
        loud = 2 * float(np.median(np.abs(capture[~silent].astype(np.float32) - rest))) / FULL_SCALE
        holes = [s for s in zeros if min(_level_around(capture, s), expected[slice(*s)].std()) > loud]
        return Flats(stuck, holes, sorted(set(zeros) - set(holes)))
    return Flats(stuck, [span for span in zeros if _interrupts(capture, span)], [])


def _interrupts(capture: Samples, span: Span) -> bool:
    """Whether the audio on both sides moves too fast to stand still for so long by chance.

    What a noise suppressor leaves of a pause is a slow rumble, a few steps high, that often does. What a
    codec makes of one is scattered pulses, with what looks like dithered silence between them.
    """
    start, stop = span
    sides = (capture[max(start - _SIDE, 0) : start], capture[stop : stop + _SIDE])
    moving = all(len(side) > 1 and np.mean(side[1:] != side[:-1]) > _LIVE_SHARE for side in sides)
    dithered = not runs(np.diff(capture[start:stop]) == 0, _FLAT - 1)
    return moving and _level_around(capture, span) >= (_WELL_OVER_DITHER if dithered else _AUDIBLE)


def _level_around(capture: Samples, span: Span) -> float:
    """Of the quieter side. What has no live audio on both sides interrupts nothing."""
    start, stop = span
    sides = (capture[max(start - _SIDE, 0) : start], capture[stop : stop + _SIDE])
    return min(float(side.std()) if len(side) else 0.0 for side in sides) / FULL_SCALE


def _only_where_quiet(zeros: list[Span], capture: Samples, expected: Reals) -> bool:
    """A gate closes again and again, on quiet audio only. Missing buffers take loud audio too."""
    count = len(capture) // HOP
    silent = np.zeros(len(capture), bool)
    for start, stop in zeros:
        silent[start:stop] = True
    shares = silent[: count * HOP].reshape(count, HOP).mean(axis=1)
    levels = expected[: count * HOP].reshape(count, HOP).std(axis=1)
    shares = shares[levels > 0][np.argsort(levels[levels > 0], kind="stable")]
    if len(zeros) < 2 or len(shares) < 10:
        return False
    quiet, loud = shares[: len(shares) // 5].mean(), shares[-len(shares) // 3 :].mean()
    return bool(quiet > 0.15 and loud < quiet / 8)


def replays(samples: Samples) -> list[Span]:
    """Stretches that are bit for bit what came shortly before, as a buffer that was not refilled is."""
    quads = samples[: len(samples) // 4 * 4].reshape(-1, 4)
    if len(quads) < 16:
        return []
    words = np.ascontiguousarray(quads).view(np.uint64).ravel()
    keys = words[:-1] * np.uint64(0x9E3779B97F4A7C15) + words[1:]
    ordered = np.sort(keys)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < 8:
        return []
    order = np.argsort(keys, kind="stable")
    again = np.zeros(len(keys), bool)
    again[order[1:]] = (ordered[1:] == ordered[:-1]) & (np.diff(order) <= 4000)
    spans = [(4 * start, 4 * stop + 4) for start, stop in runs(again, 8)]
    return [span for span in spans if _is_live(samples[slice(*span)])]


def _is_live(samples: Samples) -> bool:
    """Not silence, a held value or a filter's dying tail, all of which recur by themselves."""
    steps = np.diff(samples.astype(np.int32))
    return len(np.unique(samples)) > 12 and bool(min(np.mean(steps > 0), np.mean(steps < 0)) > 0.15)
