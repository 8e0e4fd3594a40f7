"""Where each moment of a stimulus lies in a capture."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr

from rig.audio.samples import RATE_HZ, Samples
from rig.signal.fingerprint import STEP, best_lag, fingerprint, lag_fit, transforms
from rig.signal.frames import FRAME, HOP, Complexes, Reals, excerpt, power, to_reals
from rig.signal.rate import find_stretch
from rig.signal.room import follow_in_room
from rig.signal.tracking import FAR, NEAR, Piece, follow

SHORTEST = 2 * FRAME  # samples; less than this cannot be told from chance
FOUND_MATCH = 50.0  # power over chance, for the lag and for the rate
_CLEAR_MATCH = 500.0  # one arrival is strong enough to follow by itself
_ROUGH_REACH = 64  # hops: 1 s
_SMALLEST_JUMP = 12  # samples; smaller steps are what is left of clock drift
_SMALLEST_STRETCH = 15e-6
_SLIGHT_STRETCH = 300e-6  # too little to hide the stimulus from a search at the nominal rate


@dataclass(frozen=True)
class Jump:
    """Samples added to the capture at a point of the stimulus, or lost there if negative."""

    at: int
    capture_at: int
    samples: int


@dataclass(frozen=True)
class Alignment:
    sent: Reals  # the stimulus at the capture's sample rate
    pieces: tuple[Piece, ...]  # in samples, covering `sent`; one piece at a rough lag if it was not found
    match: float = 0.0
    stretch: float | None = None
    stretch_match: float = 0.0

    @property
    def found(self) -> bool:
        return self.match >= FOUND_MATCH

    @property
    def jumps(self) -> list[Jump]:
        return [
            Jump(after.start, after.start + before.lag, after.lag - before.lag)
            for before, after in pairwise(self.pieces)
            if abs(after.lag - before.lag) >= _SMALLEST_JUMP
        ]

    def expected(self, length: int) -> Reals:
        """The stimulus laid on the capture's time line."""
        result = np.zeros(length, np.float32)
        for piece in self.pieces:
            start, stop = max(piece.start + piece.lag, 0), min(piece.stop + piece.lag, length)
            if start < stop:
                result[start:stop] = excerpt(self.sent, start - piece.lag, stop - piece.lag)
        return result


def find_lag(stimulus: Samples, capture: Samples) -> int | None:
    """How many samples into the capture the stimulus starts, or None if it is not there.

    The lag is negative when the capture starts late. In a room it is that of an early, strong arrival.
    """
    alignment = align(to_reals(stimulus), to_reals(capture))
    return alignment.pieces[0].lag if alignment.found else None


def slips(stimulus: Samples, capture: Samples) -> bool:
    """Whether audio is lost or added on the way, so that the rest comes earlier or later."""
    return bool(align(to_reals(stimulus), to_reals(capture)).jumps)


def align(sent: Reals, heard: Reals) -> Alignment:
    if min(len(sent), len(heard)) < SHORTEST or not np.ptp(sent) or not np.ptp(heard):
        return Alignment(sent, (Piece(0, len(sent), 0),))
    sent_print, heard_print = fingerprint(sent, favour_loud=True), fingerprint(heard)
    both = transforms(sent_print, heard_print)
    fit = lag_fit(*both)
    lag, match = best_lag(fit, len(heard_print))

    stretch, stretch_match = find_stretch(*both)
    if stretch_match >= FOUND_MATCH / 2 and abs(stretch - 1) >= _SMALLEST_STRETCH:
        resampled = soxr.resample(sent, RATE_HZ, RATE_HZ * stretch)
        new_print = fingerprint(resampled, favour_loud=True)
        new_fit = lag_fit(*transforms(new_print, heard_print))
        new_lag, new_match = best_lag(new_fit, len(heard_print))
        if new_match > max(match, FOUND_MATCH / 2):
            sent, sent_print, fit, lag, match = resampled, new_print, new_fit, new_lag, new_match
            stretch_match = max(stretch_match, FOUND_MATCH)
        elif abs(stretch - 1) > _SLIGHT_STRETCH:
            stretch_match = 0.0  # music also resembles itself a semitone higher

    pieces, match = _pieces(sent_print, heard_print, fit, lag, match)
    if match < FOUND_MATCH:
        return Alignment(sent, (Piece(0, len(sent), _rough_lag(sent, heard)),))
    return Alignment(
        sent,
        tuple(_to_the_sample(piece, sent, heard) for piece in pieces),
        match,
        stretch if stretch_match >= FOUND_MATCH else None,
        stretch_match,
    )


def _pieces(
    sent: Complexes, heard: Complexes, fit: Reals, lag: int, match: float
) -> tuple[tuple[Piece, ...], float]:
    """The cheapest search that accounts for the stimulus, and its match."""
    track = follow(sent, heard, lag, NEAR)
    if max(match, track.match) < _CLEAR_MATCH:
        in_room = follow_in_room(sent, heard, fit)
        if in_room.match > max(match, track.match, 2 * FOUND_MATCH):
            return in_room.pieces, in_room.match
    if len(track.pieces) != 1 or _may_lie_elsewhere(track.unmatched, sent, heard, lag):
        wider = follow(sent, heard, lag, FAR)
        track = wider if len(wider.pieces) > 1 or not track.pieces else track
    if len(track.pieces) > 1:
        return track.pieces, max(match, track.match)
    return (Piece(0, len(sent), lag),), match


def _may_lie_elsewhere(unmatched: Complexes, sent: Complexes, heard: Complexes, lag: int) -> bool:
    """Whether the wide search is worth its time. In a room, what has no match is mostly under the noise."""
    share = float(power(unmatched).sum() / power(sent).sum())
    if not 0.05 < share < 0.6:
        return share >= 0.6
    other_lag, match = best_lag(lag_fit(*transforms(unmatched, heard)), len(heard))
    return match >= FOUND_MATCH / 2 and abs(other_lag - lag) > NEAR


def _rough_lag(sent: Reals, heard: Reals) -> int:
    """By loudness alone, so that a clip's level reads much the same whether or not it is found."""
    sent_sizes, heard_sizes = (w[: len(w) // HOP * HOP].reshape(-1, HOP).std(axis=1) for w in (sent, heard))
    shape = sent_sizes - sent_sizes.mean()
    region = excerpt(heard_sizes - heard_sizes.mean(), 0, len(shape) + _ROUGH_REACH)
    fit = np.correlate(region, shape, "valid")
    is_alike = fit.max() > 0.5 * np.linalg.norm(shape) * np.linalg.norm(region)
    return HOP * int(fit.argmax()) if is_alike else 0


def _to_the_sample(piece: Piece, sent: Reals, heard: Reals) -> Piece:
    start, stop = min(piece.start * STEP, len(sent)), min(piece.stop * STEP, len(sent))
    lag = piece.lag * STEP
    if stop - start < 2:
        return Piece(start, stop, lag)
    # Differences, because the low frequencies that carry the power have a blunt peak.
    region = np.diff(excerpt(heard, start + lag - STEP, stop + lag + STEP))
    fit = np.abs(np.correlate(region, np.diff(sent[start:stop]), "valid"))
    return Piece(start, stop, lag - STEP + int(fit.argmax()))
