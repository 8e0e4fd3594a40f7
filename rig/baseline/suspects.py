"""Screen, and confirm: whether one clip does worse than it did, within its share of the budget.

A clip is looked at after its planned trials. A suspect is played further, on fresh seeds, and looked at again
each time that its trials have doubled. Each look is at all of its trials so far.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log
from typing import Literal

from rig.baseline.losses import Loss
from rig.schema import MAX_REPETITIONS
from rig.scoring.chance import chance_of_failures
from rig.suite.config import Quorum
from rig.trial import Trial

LOOKS = (5, 10, 20, 40, 80, 160)  # the last is the cap
# A result is suspect if its chance is under the screen. The bar is this much lower at each further look, so
# that an unchanged clip soon drops out, while one that is worse goes on.
CLIP_SCREEN, CALL_SCREEN, _TIGHTENING = 0.1, 0.3, 3
_FEWEST_PLAIN = 4  # trials a side, for a change from never to always to be worth a person's time

Losses = Callable[[Sequence[Trial]], Iterable[Loss]]


@dataclass(frozen=True)
class Suspect:
    """A clip or a group that did not get through the screen. It quotes nobody's words."""

    name: str
    result: Literal["worse", "cleared", "undecided", "open"]  # open: it needs trials that were not played
    detail: str
    trials: int
    wanted: int = 0  # trials in all, for the next look at an open one
    repetitions: int = 0  # of the earlier side, that should settle an undecided one
    entity: int | None = None  # as in `Loss`


def to_settle(repetitions: int, chance: float, risk: float) -> int:
    """Roughly, the logarithm of a chance grows in step with the trials.

    >>> to_settle(5, 0.01, 0.000002)
    15
    """
    return min(repetitions * max(ceil(log(risk) / log(min(chance, 0.5))), 2), MAX_REPETITIONS)


def _worst(losses: Iterable[Loss], risk: float) -> tuple[Loss | None, float]:
    """The one that chance explains least, and its share. One that never varies cannot raise an alarm."""
    varying = [each for each in losses if each.pair.varies]
    return min(varying, key=lambda each: each.chance, default=None), risk / max(len(varying), 1)


def _looks(trials: Sequence[Trial], risk: float) -> Iterator[tuple[int, float, int | None]]:
    """Those that its trials allow: each one's size, its share by that size, and the size of the next."""
    planned = sum(not trial.is_added for trial in trials)
    sizes = [planned, *(size for size in LOOKS if size > planned)]
    for size, following in zip(sizes, [*sizes[1:], None], strict=True):
        if size > len(trials) or any(trial.transcript is None for trial in trials[:size]):
            return
        yield size, risk * size / sum(sizes), following


def _suspect(name: str, result: Literal["worse", "undecided"], loss: Loss, risk: float) -> Suspect:
    needed = to_settle(len(loss.pair.before), loss.chance, risk) if result == "undecided" else 0
    return Suspect(name, result, str(loss), len(loss.pair.after), repetitions=needed, entity=loss.entity)


def in_looks(
    trials: Sequence[Trial],
    losses: Losses,
    risk: float,
    screen: float,
    falls_short: Callable[[Sequence[Trial]], bool] = lambda _: False,
) -> Suspect | None:
    """For one clip's trials, in the order of their repetitions.

    One that `falls_short` of its gate's rule is a suspect whatever the chance, and is not cleared meanwhile.
    """
    name, found, bar = trials[0].clip, None, screen
    for number, (size, share, following) in enumerate(_looks(trials, risk)):
        so_far = list(losses(trials[:size]))
        loss, share = _worst(so_far, share)
        short = falls_short(trials[:size])
        if loss and loss.chance <= share:
            return _suspect(name, "worse", loss, share)
        # With very few trials, even the worst that can happen is likelier than the bar.
        in_doubt = loss is not None and loss.chance <= max(bar, 1.001 / loss.pair.ways)
        in_doubt |= any(each.is_now_certain for each in so_far)
        if following and (in_doubt or (short and not number)):
            detail = str(loss or "the quorum missed")
            found = Suspect(name, "open", detail, size, following, entity=loss.entity if loss else None)
        elif loss and (in_doubt or short):
            found = _suspect(name, "undecided", loss, share)
        elif found:
            found = Suspect(name, "cleared", f"within chance over {size} runs", size)
        else:
            return None
        bar /= _TIGHTENING if size >= LOOKS[0] else 1
    return found


def at_one_look(name: str, losses: Iterable[Loss], risk: float, bar: float) -> Suspect | None:
    """Where nothing more can be played. What is unlikelier than `bar`, or is plain, stays undecided."""
    losses = list(losses)
    loss, share = _worst(losses, risk)
    if loss and loss.chance <= share:
        return _suspect(name, "worse", loss, share)
    plain = (e for e in losses if e.is_plain and min(len(e.pair.before), len(e.pair.after)) >= _FEWEST_PLAIN)
    loss = loss if loss and loss.chance <= bar else next(plain, None)
    return _suspect(name, "undecided", loss, share) if loss else None


def against_quorum(trials: Sequence[Trial], quorum: Quorum, risk: float) -> Suspect | None:
    """For a clip with no baseline, which is held to the quorum's own share of passes."""
    found = None
    for size, share, following in _looks(trials, risk):
        passes, needed = sum(trial.outcome == "pass" for trial in trials[:size]), quorum.needed_of(size)
        name, tally = trials[0].clip, f"{passes} of {size} runs passed, {needed} needed"
        if passes >= needed:
            return found and Suspect(name, "cleared", tally, size)
        if chance_of_failures(size - passes, size, 1 - quorum.need / quorum.runs) <= share:
            return Suspect(name, "worse", tally, size)
        found = Suspect(name, "open" if following else "undecided", tally, size, following or 0)
    return found
