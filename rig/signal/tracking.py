"""Follow the lag through a capture, to find where audio was lost or added."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.signal.frames import Complexes, Reals, excerpt, power, runs

BLOCK = 256  # steps of a fingerprint: 64 ms
NEAR, FAR = 384, 8064  # how far the lag is sought each way, in steps: 0.1 s and 2 s

# These four are powers over what chance gives.
_BLOCK_CAP = 40  # no single block can pay for a jump there and back
_JUMP_COST = 24
_PIECE_MATCH = 40
_BLOCK_MATCH = 4

_ECHOES = 256  # steps of a room's response that are compared, each side of the lag
_AROUND = 2000  # steps each side that show what chance gives: more than the echoes fill


@dataclass(frozen=True)
class Piece:
    """A stretch of the stimulus that reached the capture at one lag."""

    start: int
    stop: int
    lag: int


@dataclass(frozen=True)
class Track:
    pieces: tuple[Piece, ...]  # in steps; empty when nothing matched
    match: float  # power over chance
    unmatched: Complexes  # the stimulus, but only its long stretches with no match


def follow(sent: Complexes, heard: Complexes, centre: int, reach: int) -> Track:
    blocks = in_blocks(sent)
    fits = block_fits(blocks, heard, centre, reach)
    scores = np.minimum(power(fits), _BLOCK_CAP)
    path = _without_excursions(_best_path(scores))
    if len(path) > 1 and len(sent) - path[-1].start * BLOCK <= BLOCK // 2:
        path.pop()  # the last few samples match any sharp sound, at any lag
    found, match = _confirmed(path, fits)
    pieces = [Piece(p.start * BLOCK, p.stop * BLOCK, p.lag + centre - reach) for p in found]

    along = np.zeros(len(blocks))
    for piece in path:
        along[piece.start : piece.stop] = scores[piece.start : piece.stop, piece.lag]
    unmatched = np.zeros_like(sent)
    for start, stop in runs(along < _BLOCK_MATCH, 3):
        unmatched[start * BLOCK : stop * BLOCK] = sent[start * BLOCK : stop * BLOCK]
    return Track(_joined(pieces, sent, heard), match, unmatched)


def in_blocks(values: Complexes) -> Complexes:
    return np.pad(values, (0, -len(values) % BLOCK)).reshape(-1, BLOCK)


def block_fits(blocks: Complexes, heard: Complexes, centre: int, reach: int) -> Complexes:
    """Each block's correlation at each lag, scaled so that chance has a power of 1."""
    size = BLOCK + 2 * reach
    region = excerpt(heard, centre - reach, centre + reach + blocks.size)
    windows = sliding_window_view(region, size)[::BLOCK]
    # numpy is several times faster with a norm, and on rows that it need not pad.
    padded = np.pad(blocks, ((0, 0), (0, 2 * reach)))
    product = np.fft.fft(windows, norm="ortho") * np.fft.fft(padded, norm="ortho").conj()
    fits = np.fft.ifft(product)[:, : 2 * reach + 1].astype(np.complex64, copy=False)
    # Silence in the capture would make chance look smaller than it is, so theory sets a floor.
    strengths = power(heard)
    live = float(strengths.sum()) / max(int(np.count_nonzero(strengths)), 1)
    in_theory = power(blocks).sum(axis=1) * np.float32(1.3 * live / size**2)
    chance = np.maximum(power(fits).mean(axis=1), in_theory) + np.float32(1e-30)
    scaled: Complexes = fits * (1 / np.sqrt(chance))[:, None]
    return scaled


def _best_path(scores: Reals) -> list[Piece]:
    """The Viterbi path, in blocks and columns, when every change of lag has the same cost."""
    total = np.zeros(scores.shape[1], np.float32)
    jumped = np.empty(scores.shape, bool)
    leaders = []
    for row, score in enumerate(scores):
        leaders.append(int(total.argmax()))
        by_jumping = total[leaders[-1]] - _JUMP_COST
        np.less(total, by_jumping, out=jumped[row])
        np.maximum(total, by_jumping, out=total)
        total += score
    column, stop, path = int(total.argmax()), len(scores), []
    for row in reversed(range(len(scores))):
        if row == 0 or jumped[row, column]:
            path.append(Piece(row, stop, column))
            column, stop = leaders[row], row
    return path[::-1]


def _without_excursions(path: list[Piece]) -> list[Piece]:
    """Music resembles its own earlier bars. No fault takes the lag far away and then back."""
    kept: list[Piece] = []
    for piece in path:
        left = next((index for index in range(len(kept) - 1) if kept[index].lag == piece.lag), None)
        if left is not None and any(abs(each.lag - piece.lag) > NEAR for each in kept[left:]):
            kept[left:] = [Piece(kept[left].start, piece.stop, piece.lag)]
        else:
            kept.append(piece)
    return kept


def _confirmed(path: list[Piece], fits: Complexes) -> tuple[list[Piece], float]:
    """Drop the pieces that chance explains, and undo jumps from one echo of a room to another.

    A real jump moves the whole of the room's response. So each piece's response is laid over that of
    the pieces accepted so far, working outwards from the clearest.
    """
    responses = [fits[piece.start : piece.stop].sum(axis=0) for piece in path]
    matches = [_match(piece, response) for piece, response in zip(path, responses, strict=True)]
    clear = [index for index, match in enumerate(matches) if match >= _PIECE_MATCH]
    if not clear:
        return [], 0.0
    first = max(clear, key=matches.__getitem__)
    lags = {first: path[first].lag}
    room = excerpt(responses[first], lags[first] - _ECHOES, lags[first] + _ECHOES)
    for side in ([i for i in clear if i > first], [i for i in reversed(clear) if i < first]):
        last = first
        for index in side:
            if not _in_order(path[min(index, last)], path[max(index, last)], fits):
                continue
            lag = lags[index] = _settled_lag(responses[index], room, path[index].lag, lags[last])
            room = room + excerpt(responses[index], lag - _ECHOES, lag + _ECHOES)
            last = index
    pieces = [Piece(path[index].start, path[index].stop, lags[index]) for index in sorted(lags)]
    return pieces, sum(matches[index] for index in lags)


def _in_order(before: Piece, after: Piece, fits: Complexes) -> bool:
    """Whether they lie in this order in the capture too. A repeating sound also matches its other turns."""
    early, late = (
        piece.start + np.flatnonzero(power(fits[piece.start : piece.stop, piece.lag]) >= 2 * _BLOCK_MATCH)
        for piece in (before, after)
    )
    return not (len(early) and len(late)) or bool((late[0] - early[-1] + 2) * BLOCK >= before.lag - after.lag)


def _match(piece: Piece, response: Complexes) -> float:
    strengths = power(response)
    around = strengths[max(piece.lag - _AROUND, 0) : piece.lag + _AROUND : 3]
    chance = max(float(np.median(around)) / np.log(2), 0.5 * (piece.stop - piece.start))
    return float(strengths[piece.lag]) / chance


def _settled_lag(response: Complexes, room: Complexes, proposed: int, neighbour: int) -> int:
    """The lag that best lays `response` over `room`; the neighbour's, unless another is far better."""
    region = excerpt(response, proposed - 2 * _ECHOES, proposed + 2 * _ECHOES)
    fit = np.abs(np.correlate(region, room, "valid"))
    staying = abs(np.vdot(room, excerpt(response, neighbour - _ECHOES, neighbour + _ECHOES)))
    return neighbour if staying > 0.6 * fit.max() else proposed - _ECHOES + int(fit.argmax())


def _joined(pieces: list[Piece], sent: Complexes, heard: Complexes) -> tuple[Piece, ...]:
    """Pieces that cover the whole stimulus, meeting where one lag stops fitting and the next starts."""
    merged: list[Piece] = []
    for piece in pieces:
        if merged and merged[-1].lag == piece.lag:
            merged[-1] = Piece(merged[-1].start, piece.stop, piece.lag)
        else:
            merged.append(piece)
    edges = [0]
    for before, after in pairwise(merged):
        start = max(before.start, edges[-1])
        stop = min(after.stop, len(sent))
        lead = np.cumsum(
            _agreement(sent, heard, start, stop, before) - _agreement(sent, heard, start, stop, after)
        )
        edges.append(start + int(lead.argmax()))
    edges.append(len(sent))
    return tuple(Piece(edges[i], edges[i + 1], piece.lag) for i, piece in enumerate(merged))


def _agreement(sent: Complexes, heard: Complexes, start: int, stop: int, piece: Piece) -> Reals:
    products = excerpt(heard, start + piece.lag, stop + piece.lag) * sent[start:stop].conj()
    phase = np.angle(products[max(piece.start - start, 0) : piece.stop - start].sum())
    agreement: Reals = (products * np.exp(-1j * phase)).real
    return agreement
