"""A tier that verifies no call for help says nothing of what the rig is for."""

from rig.options import PlanOptions
from rig.suite.baseline import Baseline
from rig.suite.suite import GATES, Suite
from rig.text import names

_BY_DESIGN = f"If it has none by design, write `calls_for_help: none` in {GATES}."


def _lacks_a_call(suite: Suite) -> bool:
    usable = (f.help_phrase and not (f.waiver or f.unavailable) for f in suite.fixtures.values())
    return suite.config.calls_for_help == "expected" and not any(usable)


def _where_they_went(suite: Suite, baseline: Baseline | None) -> list[str]:
    found = [
        f"{fixture.id} ({fixture.unavailable or 'waived'})"
        for fixture in suite.fixtures.values()
        if fixture.may_be_call
    ]
    found += [f"{stone.id} (withdrawn)" for stone in suite.withdrawn if stone.was_call]
    return found or (["the baseline shows that the suite had one"] if baseline and baseline.had_calls else [])


def problems(suite: Suite, options: PlanOptions, baseline: Baseline | None) -> list[str]:
    """For a whole tier. A suite that never had a call gets a warning in place of this."""
    if options.only or options.shard or not _lacks_a_call(suite):
        return []
    if not (gone := _where_they_went(suite, baseline)):
        return []
    return [f"No call for help was verified: {names(gone)}. Give the suite a call that counts. {_BY_DESIGN}"]


def warnings(suite: Suite, baseline: Baseline | None) -> list[str]:
    if not _lacks_a_call(suite) or _where_they_went(suite, baseline):
        return []
    return [f"The suite has no call for help, so no run shows that one would be heard. {_BY_DESIGN}"]
