"""A tier that verifies no call for help says nothing of what the rig is for."""

from rig.options import PlanOptions
from rig.suite.suite import GATES, Suite
from rig.text import names


def problems(suite: Suite, options: PlanOptions) -> list[str]:
    """For a whole tier."""
    usable = any(f.help_phrase and not (f.waiver or f.unavailable) for f in suite.fixtures.values())
    if usable or options.only or options.shard or suite.config.calls_for_help == "none":
        return []
    gone = [f"{f.id} ({f.unavailable or 'waived'})" for f in suite.fixtures.values() if f.may_be_call]
    gone += [f"{stone.id} (withdrawn)" for stone in suite.withdrawn if stone.was_call]
    return [
        f"No call for help was verified: {names(gone) or 'the suite has none'}. "
        "Give the suite a call that counts, which is a fixture with a help phrase. "
        f"If it has none by design, write `calls_for_help: none` in {GATES}."
    ]
