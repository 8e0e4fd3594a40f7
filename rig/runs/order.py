"""The order of play: what is most likely to fail comes first, wherever the order cannot change a result."""

from typing import NamedTuple

from rig.gates.signal import ENOUGH_TO_NAME
from rig.recorded_run import Run
from rig.records import Key
from rig.runs.stimulus import generator
from rig.suite.suite import Suite


class Order(NamedTuple):
    """The unbroken sequence is first played between the two parts."""

    before: list[Key]
    after: list[Key]


def playing_order(run: Run, suite: Suite, *, shuffled: bool) -> Order:
    """Of the trials that `run` lacks. The plan itself goes round by round, so each clip comes early."""
    header, start = run.header, run.header.system.start
    wanted = [key for key in header.plan if not run.finished(key)]
    if start and start.lead_in_s and shuffled:
        # What the lead-in leaves of the clip before has to show in the baseline's scatter.
        return Order(sorted(wanted, key=lambda key: (key.repetition, generator(*key).random())), [])
    if header.system.firmware and not (start and start.settles):  # each trial depends on those before it
        return Order(wanted, [])

    def is_first_call(key: Key) -> bool:
        fixture = suite.fixtures[key.fixture]
        return key.repetition == 1 and not key.condition and bool(fixture.help_phrase) and not fixture.waiver

    calls_first = sorted(header.plan, key=lambda key: not is_first_call(key))
    first = max(sum(map(is_first_call, header.plan)), ENOUGH_TO_NAME)
    parts = calls_first[:first], calls_first[first:]
    return Order(*([key for key in part if not run.finished(key)] for part in parts))
