"""Defects that are over in a moment: clicks, bursts of static, a number that wraps round, a thump."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.audio.samples import RATE_HZ, gain
from rig.signal.frames import Flags, Reals, Span, runs

_BLOCK = 16  # samples: 1 ms
_LONGEST_CLICK, _BESIDE, _SLACK = 8, 12, 6  # blocks
_OVER_BESIDE = 10 ** (12 / 10)  # a click stands this far over the sound on both sides of it,
_OVER_SENT = 10 ** (12 / 10)  # and this far over the stimulus at the path's highest gain
_ONSET = 10 ** (6 / 10)  # where the stimulus itself rises by this much,
_OVER_ONSET = 10 ** (30 / 10)  # it may meet an AGC that still has all the gain of the pause
_FAINTEST_CLICK = 10 ** (-52 / 10)
_GAIN_REACH = 150  # blocks each way

_START = round(0.3 * RATE_HZ)
_THUMP = round(0.03 * RATE_HZ)
_FAINTEST_POP = gain(-36)


def _around(values: Reals, reach: int) -> Reals:
    """A row for each value, of those within `reach` of it."""
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)


def _edge_power(wave: Reals) -> Reals:
    """Of the second difference, by block. It leaves little of a voice, and all of a click."""
    edges = np.diff(wave, 2, prepend=wave[:1], append=wave[-1:])
    blocks: Reals = np.square(edges[: len(edges) // _BLOCK * _BLOCK]).reshape(-1, _BLOCK).mean(axis=1) / 6
    return blocks


def _standing_out(power: Reals) -> Flags:
    """The blocks that are far over the sound on both sides."""
    beside = _around(power, _BESIDE + _LONGEST_CLICK // 2)
    suspects = np.flatnonzero((power > _FAINTEST_CLICK) & (power > _OVER_BESIDE * beside.min(axis=1)))
    before, after = (
        np.median(beside[suspects, :_BESIDE], axis=1),
        np.median(beside[suspects, -_BESIDE:], axis=1),
    )
    flags = np.zeros(len(power), bool)
    flags[suspects] = power[suspects] > _OVER_BESIDE * np.maximum(before, after)
    flags[:_BESIDE] = flags[-_BESIDE:] = False
    return flags


def clicks(expected: Reals, heard: Reals, known: Flags) -> list[Span]:
    """`expected` is the stimulus on the capture's time line, at its level. `known` marks other damage."""
    got, sent = _edge_power(heard), _around(_edge_power(expected), _SLACK).max(axis=1) + np.float32(1e-14)
    spans: list[Span] = []
    for start, stop in runs(_standing_out(got)):
        nearby = np.s_[max(start - _GAIN_REACH, 0) : stop + _GAIN_REACH]
        # An AGC may have more gain here than in the loud parts, and a noise suppressor less around it.
        highest = max(float(np.quantile(got[nearby] / sent[nearby], 0.8)), 1.0)
        before = np.median(sent[max(start - _SLACK - _BESIDE, 0) : start - _SLACK])
        at_onset = sent[start:stop].max() > _ONSET * before
        unsent = (
            got[start:stop] > (_OVER_ONSET if at_onset else _OVER_SENT) * highest * sent[start:stop]
        ).any()
        apart = not spans or start * _BLOCK - spans[-1][0] >= _LONGEST_CLICK * _BLOCK
        if unsent and apart and not known[max(start - 2, 0) * _BLOCK : (stop + 2) * _BLOCK].any():
            spans.append((start * _BLOCK, stop * _BLOCK))
    return spans


def period_ms(spans: list[Span]) -> float | None:
    """Of events that keep a beat, even where loud sound hides many of them."""
    gaps = np.diff([start for start, _ in spans])
    if len(gaps) < 4:
        return None
    beat = float(np.quantile(gaps, 0.25, method="lower"))
    beats = np.maximum(np.rint(gaps / beat), 1)
    on_beat = np.abs(gaps - beats * beat) <= 3 * _BLOCK * np.sqrt(beats)
    if on_beat.mean() < 0.75 or beat < 25 * _BLOCK:
        return None
    return 1000 * float(gaps[on_beat].sum() / beats[on_beat].sum()) / RATE_HZ


def wraps(expected: Reals, heard: Reals, at_rail: Flags) -> list[Span]:
    """Steps from one extreme of the capture to the other and soon back, where the stimulus moves far less."""
    centred = heard - heard.mean()
    sizes = np.abs(centred)
    extreme = sizes > max(0.55 * float(sizes.max()), 0.005)
    places = np.flatnonzero(extreme[1:] & extreme[:-1] & (centred[1:] * centred[:-1] < 0))
    if not len(places):
        return []
    sent_steps, sent_sizes, clipped = (
        _around(each.astype(np.float32), 2 * _BLOCK)[places].max(axis=1)
        for each in (np.abs(np.diff(expected)), np.abs(expected), at_rail)
    )
    steps = np.abs(np.diff(heard))
    sudden = steps[places] > 3 * np.quantile(_around(steps, _BLOCK // 2)[places], 0.6, axis=1)
    places = places[sudden & (sent_steps < 0.7 * sent_sizes) & (clipped == 0)]
    paired = np.diff(places) < 3 * _BLOCK
    places = places[np.append(paired, False) | np.append(False, paired)] if len(places) else places
    return [(at, at + 2) for at in places.tolist()]


def pop(expected: Reals, heard: Reals) -> Span | None:
    """Sound swings both ways, so it leaves little in a mean over 30 ms. A capacitor that charges does not."""
    if len(heard) < 2 * _START:
        return None
    sent, got = (
        np.abs(means - np.median(means))
        for means in (
            w[: len(w) // _THUMP * _THUMP].reshape(-1, _THUMP).mean(axis=1) for w in (expected, heard)
        )
    )
    early = _START // _THUMP
    at = int(got[:early].argmax())
    elsewhere = max(float(got[early:].max()), float(sent[:early].max()))
    return (at * _THUMP, (at + 1) * _THUMP) if got[at] > max(_FAINTEST_POP, 3 * elsewhere) else None
