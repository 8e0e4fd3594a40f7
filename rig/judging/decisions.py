"""The device's own events and alerts in one run, against those in another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rig.baseline import budget
from rig.baseline.hearing import WORTH_NAMING, group_suspect
from rig.baseline.suspects import Suspect
from rig.gates.decision import DecisionGate, decision_gates, late_trials
from rig.gates.suite import GatedSuite
from rig.records import Step
from rig.scoring.chance import Pair, Shift
from rig.trial import Trial

Played = tuple[Sequence[Trial], Sequence[Step]]
_KINDS = {"missed or late": ("missed", "late"), "false": ("false",)}


def _wrong(
    gate: DecisionGate, suite: GatedSuite, played: Played, kind: str
) -> dict[tuple[str, int], list[int]]:
    """1 for each trial that has that kind of fault. A clip's late calls are kept apart from its trials."""
    found = defaultdict(list)
    for place, trials in enumerate((played[0], late_trials(played[1], suite))):
        for trial in trials:
            fixture = suite.fixtures[trial.fixture]
            if gate.selects(fixture) and gate.made(trial, suite) and (kind == "false" or gate.due(fixture)):
                results = {each.result for each in gate.responses(trial, suite)}
                found[trial.clip, place].append(int(not results.isdisjoint(_KINDS[kind])))
    return found


def worse_decisions(suite: GatedSuite, before: Played, after: Played) -> Iterator[Suspect]:
    """Each gate's faults that are commoner in `after`, or may be."""
    risk = suite.budget.for_gate(budget.OTHER) / len(_KINDS)
    for gate in decision_gates(suite.gates):
        for kind in _KINDS:
            then, now = (_wrong(gate, suite, each, kind) for each in (before, after))
            if not (pairs := [Pair(then[part], now[part]) for part in then if part in now]):
                continue
            was, has = [x for pair in pairs for x in pair.before], [x for pair in pairs for x in pair.after]
            detail = (
                f"its {gate.kind} is {kind} in {sum(has):g} of {len(has)}, against {sum(was):g} of {len(was)}"
            )
            yield from filter(
                None, [group_suspect(gate.name, Shift(pairs), 0, risk, detail=detail, bar=WORTH_NAMING)]
            )


def unwatched(suite: GatedSuite, one: Played, other: Played) -> list[str]:
    """The gates whose decisions, or whose late calls, only one of the two has."""

    def places(gate: DecisionGate, played: Played) -> set[int]:
        return {place for _, place in _wrong(gate, suite, played, "false")}

    return [gate.name for gate in decision_gates(suite.gates) if places(gate, one) != places(gate, other)]
