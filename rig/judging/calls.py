"""A tier that verifies no call for help says nothing of what the rig is for."""

from rig.gates.event import event_gates
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.suite.fixtures import GATES
from rig.text import names

_UNDECIDED = "only an event answers it, and no gate blocks on that here"


def problems(suite: GatedSuite, options: PlanOptions) -> list[str]:
    """For a whole tier."""
    playable = [f for f in suite.fixtures.values() if suite.is_call(f) and not (f.waiver or f.unavailable)]
    listening = [gate for gate in event_gates(suite.gates_for(options)) if gate.severity == "block"]
    usable = any(f.help_phrase or any(gate.selects(f) for gate in listening) for f in playable)
    if usable or options.only or options.shard or suite.config.calls_for_help == "none":
        return []
    gone = [
        f"{f.id} ({f.unavailable or ('waived' if f.waiver else _UNDECIDED)})"
        for f in suite.fixtures.values()
        if f.absent or suite.is_call(f)
    ]
    gone += [f"{stone.id} (withdrawn)" for stone in suite.withdrawn if stone.was_call]
    return [
        f"No call for help was verified: {names(gone) or 'the suite has none'}. "
        "Give the suite a call that counts: a fixture with a help phrase, "
        "or with an event gate's label as its expected_event. "
        f"If it has none by design, write `calls_for_help: none` in {GATES}."
    ]
