"""The verdict, as a pure function of records, gates and baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rig.errors import RigError
from rig.gates.gate import Trial
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, Verdict, apply_gates, decide
from rig.judging import fit
from rig.judging.trials import score_trials
from rig.judging.upgrade import rescored
from rig.records import Header, Key, Run
from rig.runs.plan import make_plan
from rig.suite.baseline import Baseline
from rig.suite.suite import Suite
from rig.text import count, names


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    trials: Sequence[Trial]
    gates: Sequence[GateResult]
    problems: tuple[str, ...]
    baseline: Baseline | None  # as it is stored, and only if it fits


def needs_baseline(suite: GatedSuite, header: Header) -> bool:
    planned = {key.fixture for key in header.plan} & set(suite.fixtures)
    gates = [gate for gate in suite.gates_for(header.options) if gate.TRAITS.needs_baseline]
    return any(gate.selects(suite.fixtures[name]) for gate in gates for name in planned)


def assess(
    suite: GatedSuite, run: Run, baseline: Baseline | RigError | None, trials: Sequence[Trial] | None = None
) -> Assessment:
    """`baseline` may be the error that kept it from being read."""
    trials = score_trials(run, suite) if trials is None else trials
    unfit = list(_suite_problems(suite, run))
    fitting, misfits = _fitting(suite, run, baseline) if needs_baseline(suite, run.header) else (None, [])
    unfit += misfits
    gates = apply_gates(suite, trials, fitting and rescored(fitting, suite), run.header.options, run.steps)
    gaps = [*_unavailable(suite, run.header), *_missing_sequence(run)]
    verdict = decide(gates, trials, unfit=bool(unfit))
    verdict = "could_not_measure" if gaps and verdict == "pass" else verdict
    problems = [*unfit, *_missing_trials(run, trials), *gaps]
    if verdict == "could_not_measure" and not problems:
        problems = [
            f'The gate "{gate.name}" could not be measured: {gate.summary}.'
            for gate in gates
            if gate.status == "unmeasured" and gate.severity == "block"
        ] or ["No fixture of this run is still in the suite. Start a new run."]
    return Assessment(verdict, trials, gates, tuple(problems), fitting)


def _fitting(suite: Suite, run: Run, stored: Baseline | RigError | None) -> tuple[Baseline | None, list[str]]:
    """The baseline to gate on, or why there is none."""
    if not isinstance(stored, Baseline):
        return None, [str(stored or fit.missing(run.header.system))]
    misfits = fit.differences(stored, run, suite)
    return None if misfits else stored, misfits


def _suite_problems(suite: GatedSuite, run: Run) -> Iterator[str]:
    """A stored run may be older than the suite that judges it."""
    fixtures, made_from = suite.fixtures, run.header.stimuli
    plan = Counter(run.header.plan)
    planned = sorted({key.fixture for key in plan})
    revised = {
        key.fixture
        for key, analysis in run.analyses.items()
        if key.fixture in fixtures and analysis.reference_hash != fixtures[key.fixture].reference_hash
    }
    changes = {
        "no longer in the suite": [name for name in planned if name not in fixtures],
        "other audio now": [
            n for n in planned if n in fixtures and made_from.get(n) not in (None, fixtures[n].sha256[:16])
        ],
        "expected answer changed after it was transcribed": sorted(revised),
        "planned now, and not in the run": sorted({k.clip for k in _plan_now(suite, run.header) - set(plan)}),
        "in the run twice": sorted({key.clip for key, times in plan.items() if times > 1}),
    }
    if found := [f"{what}: {names(ids)}" for what, ids in changes.items() if ids]:
        yield f"The suite has changed since this run ({'; '.join(found)}). Run again."


def _plan_now(suite: GatedSuite, header: Header) -> set[Key]:
    try:
        return set(make_plan(suite, header.options))
    except RigError:  # it would plan nothing, which shows as fixtures that are gone
        return set()


def _unavailable(suite: GatedSuite, header: Header) -> Iterator[str]:
    """The smoke tier may lack a restricted fixture, as in most CI, but not every call for help."""
    away = [f"{name} ({why})" for name, why in suite.unavailable.items()]
    options = header.options
    if not away or options.only or options.shard:
        return
    advice = f"cannot run: {names(away)}. Bring them here, renew their consent, or withdraw them."
    if options.tier == "full":
        yield f"The full tier is every fixture, and these {advice}"
    elif not any(f.help_phrase and not f.unavailable for f in suite.fixtures.values()):
        yield f"No call for help was played, and these fixtures {advice}"


def _missing_sequence(run: Run) -> Iterator[str]:
    """Where trials are missing too, they say why."""
    if run.sequences_due and all(map(run.finished, run.header.plan)):
        broke = run.unbroken[-1].steps[-1].problem if run.unbroken else None
        why = run.stopped or broke or "the run ended first"
        advice = "" if run.stopped else " `rig run --resume` plays it."
        yield f"The unbroken sequence was not played: {why.rstrip('.')}.{advice}"


def _missing_trials(run: Run, trials: Sequence[Trial]) -> Iterator[str]:
    unfinished = {key for key in run.header.plan if not run.finished(key)}
    reasons = Counter(t.reasons[0] for t in trials if t.key in unfinished)
    if reasons and run.stopped:
        yield run.stopped
    if reasons:
        detail = "; ".join(f"{number} because {reason}" for reason, number in reasons.most_common(3))
        advice = "" if run.stopped else " `rig run --resume` makes them again."
        yield f"{reasons.total():,} of {count(len(trials), 'trial')} are invalid: {detail}.{advice}"
