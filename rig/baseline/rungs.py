"""Which of a scene's rungs to play, and how often. All that decides it is the trials that there are."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rig.audio.levels import RUNGS_DB
from rig.baseline.margins import Scene

FOR_A_RUN, FOR_A_BASELINE = (
    4,
    6,
)  # rungs around each edge. A baseline has more, for a later run to slide along
SEARCH = 8  # trials of a call, two at a time, before its edge is taken as roughly known
_BELOW_EDGE_DB = 1.5  # where the hearing score moves most
_FAR_DB = 4.5  # an edge that has moved further than this is followed


def _around(edge_db: float, rungs: int) -> list[int]:
    """The nearest first."""
    return sorted(RUNGS_DB, key=lambda rung: abs(rung - edge_db))[:rungs]


def _search(scene: Scene, call: str) -> list[int]:
    """On both sides of where its edge may be, and closer together as that narrows."""
    if call not in scene.after:
        return [RUNGS_DB[len(RUNGS_DB) // 3], RUNGS_DB[2 * len(RUNGS_DB) // 3 + 2]]
    edge = scene.edges.of(call)
    return [_around((2 * edge.value + end) / 3, 1)[0] for end in (edge.low, edge.high)]


def _lacking(scene: Scene, call: str, quota: int, rungs: int, turn: int) -> list[int]:
    own = scene.after[call].heard if call in scene.after else {}
    played, frozen = Counter({rung: len(results) for rung, results in own.items()}), scene.before.get(call)
    if not frozen and played.total() < SEARCH:
        return _search(scene, call)
    edge_db = scene.edges.of(call).value
    if frozen and abs(edge_db - frozen.edge_db) <= _FAR_DB:
        edge_db = frozen.edge_db
    # Trials just outside still count, or each small move of the estimate would ask for more.
    useful = sum(played[rung] for rung in _around(edge_db - _BELOW_EDGE_DB, rungs + 2))
    window, wanted = _around(edge_db - _BELOW_EDGE_DB, rungs), []
    window = window[turn % rungs :] + window[: turn % rungs]
    for _ in range(quota - useful):
        wanted.append(rung := min(window, key=played.__getitem__))
        played[rung] += 1
    return wanted


def quotas(calls: Sequence[str], trials: int, turn: int) -> dict[str, int]:
    """As even as can be. `turn` decides who gets what is left over.

    >>> quotas("abc", 4, turn=1), quotas("abc", 2, turn=0)
    ({'a': 1, 'b': 2, 'c': 1}, {'a': 1, 'b': 1})
    """
    each, over = divmod(trials, len(calls))
    shares = {call: each + ((place - turn) % len(calls) < over) for place, call in enumerate(calls)}
    return {call: share for call, share in shares.items() if share}


def lacking(scene: Scene, wanted: Mapping[str, int], rungs: int) -> list[tuple[str, int]]:
    """A call and a rung for each trial to play next, until each call has its number of them near its edge."""
    return [
        (call, rung)
        for turn, (call, quota) in enumerate(wanted.items())
        for rung in _lacking(scene, call, quota, rungs, turn)
    ]
