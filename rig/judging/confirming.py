"""The trials that a run adds to its plan, to confirm or clear its suspects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.gates.device import device_failures
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, apply_gates
from rig.judging.assessment import evidence_of
from rig.judging.trials import Scorer
from rig.recorded_run import Run
from rig.records import Header, Key
from rig.runs.plan import More, Plan, added_trials
from rig.text import count, names
from rig.trial import Trial, by_clip

_AT_A_TIME = 8  # suspects of one gate. A broken build has hundreds, and one that is confirmed is enough


def trials_wanted(gates: Sequence[GateResult], clips: Mapping[str, Sequence[Trial]]) -> list[Key]:
    """Whether a clip is confirmed depends on its own trials alone, so the order cannot change a verdict."""
    totals: dict[str, int] = {}
    for gate in (gate for gate in gates if not gate.failure):
        unplayed = [
            each for each in gate.suspects if each.result == "open" and each.wanted > len(clips[each.name])
        ]
        for each in sorted(unplayed, key=lambda each: -each.wanted)[:_AT_A_TIME]:
            totals[each.name] = max(each.wanted, totals.get(each.name, 0))
    return added_trials(clips, totals)


def announced(keys: Sequence[Key], why: str) -> More:
    clips = list(dict.fromkeys(key.clip for key in keys))
    return More(keys, why=f"{why}: {count(len(keys), 'more trial')} of {names(clips, 3)}")


def confirming(
    plan: Plan, suite: GatedSuite, baseline_of: Callable[[Header], Baseline | RigError | None]
) -> Plan:
    def grow(run: Run) -> Iterator[More]:
        scorer, baseline = Scorer(suite), baseline_of(run.header)
        while not device_failures(run):
            trials = scorer.trials(run)
            listeners = evidence_of(suite, run, baseline, trials)
            gates = apply_gates(suite, listeners, run.header.options, only=lambda traits: traits.confirms)
            if not (keys := trials_wanted(gates, by_clip(trials))):
                return
            yield announced(keys, "Confirming on fresh seeds")

    return replace(plan, grow=grow)
