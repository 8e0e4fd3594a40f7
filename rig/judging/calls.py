"""A tier that verifies no call for help says nothing of what the rig is for."""

from rig.gates.event import event_gates
from rig.gates.suite import GatedSuite
from rig.options import PlanOptions
from rig.suite.fixtures import GATES
from rig.text import names


def problems(suite: GatedSuite, options: PlanOptions) -> list[str]:
    """For a whole tier."""
    playable = [f for f in suite.fixtures.values() if f.is_call and not (f.waiver or f.unavailable)]
    listening = [gate for gate in event_gates(suite.gates_for(options)) if gate.severity == "block"]
    usable = any(f.help_phrase or any(gate.selects(f) for gate in listening) for f in playable)
    if usable or options.only or options.shard or suite.config.calls_for_help == "none":
        return []
    gone = [
        f"{f.id} ({f.unavailable or ('waived' if f.waiver else 'a cry, which no event gate decides here')})"
        for f in suite.fixtures.values()
        if f.may_be_call
    ]
    gone += [f"{stone.id} (withdrawn)" for stone in suite.withdrawn if stone.was_call]
    return [
        f"No call for help was verified: {names(gone) or 'the suite has none'}. "
        "Give the suite a call that counts, which is a fixture with a help phrase. "
        f"If it has none by design, write `calls_for_help: none` in {GATES}."
    ]
