"""Calls late in one unbroken stream. A restart before each trial would hide a listener that wears out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from rig.audio.samples import RATE_HZ, Wave, gain
from rig.capture import Capture, Stimulus, retried
from rig.gates.decision import decision_gates
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.paths.state import OpenPath
from rig.records import Event, Key
from rig.runs.stimulus import FLOOR_DBFS, Stimuli, generator

CALLS = 8
_MOST_SHARING = 4  # gates and labels to those calls: with one each, a listener that fires once would pass
# Of a quiet room before each. With talk there, an AGC would make the call harder than it is in a trial.
PAUSE_S = 5.0


def late_calls(suite: GatedSuite, options: PlanOptions, planned: Sequence[Key]) -> tuple[str, ...]:
    """The fixtures of the stream, in order. Each gate and label takes turns, with its shortest calls."""
    names = {key.fixture for key in planned if not key.condition}
    fixtures = sorted(
        (each for name, each in suite.fixtures.items() if name in names and not each.waiver),
        key=lambda each: (not suite.is_call(each), each.duration_s, each.id),
    )
    needs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for gate in decision_gates(suite.gates_for(options)):
        for each in filter(gate.selects, fixtures):
            for name in gate.due(each):
                needs[gate.name, name].append(each.id)
    turns = [cycle(own) for own in dict.fromkeys(map(tuple, needs.values()))]
    return tuple(map(next, islice(cycle(turns), CALLS * math.ceil(len(turns) / _MOST_SHARING))))


def play_late_calls(
    path: OpenPath, stimuli: Stimuli, fixtures: Sequence[str], seed: int, number: int
) -> Iterator[Capture]:
    """One for each, up to the first that fails. `number` counts the playings of the stream."""
    rng = generator(seed, "late calls", number)

    def quiet(seconds: float) -> Wave:
        return rng.normal(0, gain(sum(FLOOR_DBFS) / 2), round(seconds * RATE_HZ))

    calls = [
        # No trial has a repetition under 1, so each call varies in a way of its own.
        replace(stimuli.make(Key(name, "", -number * len(fixtures) - at)), before=quiet(PAUSE_S))
        for at, name in enumerate(fixtures)
    ]
    if path.watches_alerts:  # they come by the clock, so each call waits for its own, with no reset
        for at, call in enumerate(calls):
            yield (capture := retried(partial(path.capture, call, from_start=not at)))
            if capture.status != "captured":
                return
    else:  # as one stream, since a pipeline is started anew for each
        assert path.watch
        parts = [np.concatenate([each.before, each.speech, quiet(path.watch.listen_s)]) for each in calls]
        whole = path.capture(Stimulus(np.concatenate(parts)))
        yield from _by_call(whole, calls, list(map(len, parts))) if whole.events else [whole]


def _by_call(whole: Capture, calls: Sequence[Stimulus], lengths: Sequence[int]) -> Iterator[Capture]:
    """Each with the events of its own part of the stream. The first keeps all else, such as the log."""
    assert whole.events
    starts_s = (np.cumsum([0, *lengths]) - sum(lengths)) / RATE_HZ  # from the end, as the events are timed
    owners = np.searchsorted(starts_s[1:-1], [each.after_s for each in whole.events.raised], side="right")
    for at, call in enumerate(calls):
        spoken = len(call.speech) - call.tail_samples
        end_s = float(starts_s[at]) + (len(call.before) + spoken) / RATE_HZ
        raised = (each for each, owner in zip(whole.events.raised, owners, strict=True) if owner == at)
        events = whole.events.replaced(
            raised=tuple(Event(label=e.label, after_s=round(e.after_s - end_s, 3)) for e in raised),
            speech_s=round((spoken - call.head_samples) / RATE_HZ, 3),
            listened_s=round(float(starts_s[at + 1]) - end_s, 3),
            others=0,
        )
        began_s = round(whole.began_s + sum(lengths[:at]) / RATE_HZ, 2)
        yield replace(Capture("captured") if at else whole, events=events, began_s=began_s)
