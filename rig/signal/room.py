"""Follow the lag through a room that is all echoes.

Far from the loudspeaker no single arrival is strong enough to follow. So the room's response is taken
from one clear moment and put on the stimulus, and the echoes then add up at a single lag.
"""

import numpy as np

from rig.signal.frames import Complexes, Reals, excerpt, fft_size, power
from rig.signal.tracking import BLOCK, Piece, Track, block_fits, follow, in_blocks

_REACH = 896  # steps each way: 224 ms
_MOMENT = 6  # blocks
_TAPS = 512  # steps: 128 ms
_FIRST_ARRIVAL = 0.3  # of the strongest arrival's power


def follow_in_room(sent: Complexes, heard: Complexes, fit: Reals) -> Track:
    """`fit` is the power of the correlation at every lag. The lags returned are of the first arrival."""
    nothing = Track((), 0.0, sent)
    blocks = in_blocks(sent)
    if len(blocks) < 2 * _MOMENT:
        return nothing
    start = int(_sums(np.concatenate([fit, fit[: _TAPS - 1]]), _TAPS).argmax())
    centre = (start if start < len(heard) else start - len(fit)) + _TAPS // 2
    fits = block_fits(blocks, heard, centre, _REACH)

    moments = np.sum([fits[first : len(fits) - _MOMENT + 1 + first] for first in range(_MOMENT)], axis=0)
    clarity = _sums(power(moments), _TAPS)
    moment, column = (int(index) for index in np.unravel_index(clarity.argmax(), clarity.shape))
    taps = _cleaned(moments[moment, column : column + _TAPS], _MOMENT)
    size = fft_size(len(sent) + _TAPS)
    spectrum = np.fft.fft(sent, size, norm="ortho") * np.fft.fft(taps, size, norm="ortho")
    echoed = np.fft.ifft(spectrum, norm="ortho")[: len(sent)].astype(np.complex64)
    # That moment would match its own noise, whatever the capture holds, so it is no evidence.
    echoed[moment * BLOCK : (moment + _MOMENT) * BLOCK + _TAPS // 2] = 0
    track = follow(echoed, heard, centre - _REACH + column, _REACH)
    if not track.pieces:
        return nothing

    response = np.zeros(2 * _TAPS, np.complex64)
    for piece in track.pieces:
        first = piece.lag - centre + _REACH - _TAPS
        own = fits[piece.start // BLOCK : piece.stop // BLOCK].sum(axis=0)
        own = excerpt(own, first, first + 2 * _TAPS)
        response += own * np.exp(-1j * np.angle(np.vdot(taps, own[_TAPS:])))
    shift = _first_arrival(power(response)) - _TAPS
    pieces = tuple(Piece(piece.start, piece.stop, piece.lag + shift) for piece in track.pieces)
    return Track(pieces, track.match, track.unmatched)


def _first_arrival(strengths: Reals) -> int:
    """The earliest strong tap of the stretch that holds most of the response."""
    start = max(int(_sums(strengths, _TAPS // 2).argmax()) - _TAPS // 8, 0)
    early = strengths[start : start + _TAPS // 2]
    return start + int(np.argmax(early >= _FIRST_ARRIVAL * early.max()))


def _sums(values: Reals, width: int) -> Reals:
    """Of every `width` neighbours along the last axis."""
    totals = np.cumsum(values, axis=-1)
    sums = totals[..., width - 1 :].copy()
    sums[..., 1:] -= totals[..., :-width]
    return sums


def _cleaned(taps: Complexes, chance: float) -> Complexes:
    """Turned down wherever they hold little more than chance."""
    local = np.convolve(power(taps), np.full(17, 1 / 17), "same")
    return (taps * local / (local + 2 * chance)).astype(np.complex64)
