"""The verdict, as a pure function of records, gates and baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from rig.baseline import fit
from rig.baseline.file import Baseline
from rig.baseline.margins import Margin
from rig.errors import RigError
from rig.gates.gate import Evidence
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, Verdict, apply_gates, asks_only_if_heard, decide
from rig.judging import calls
from rig.judging.repeats import Repeats, commonest
from rig.judging.trials import NEVER_PLAYED, NEVER_TRANSCRIBED, score_every_trial
from rig.recorded_run import Run
from rig.records import Header, Key
from rig.runs.plan import make_plan
from rig.runs.under_test import why_no_dsp
from rig.signal.measures import has_playback
from rig.suite.suite import Suite
from rig.text import count, names, was
from rig.trial import Trial


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    trials: Sequence[Trial]  # but for those that measure a margin
    gates: Sequence[GateResult]
    problems: tuple[str, ...]
    baseline: Baseline | None  # only if it fits
    listeners: Sequence[Evidence]  # as the gates had it

    @property
    def evidence(self) -> Evidence:
        return self.listeners[0]

    @property
    def margins(self) -> list[Margin]:
        """The largest loss comes first, and then the smallest. Two gates that share a scene give it once."""

        def worst_first(margin: Margin) -> tuple[bool, float, bool, bool, float]:
            return (
                margin.result != "worse",
                (margin.change_db or -inf) if margin.result == "worse" else 0,
                margin.heard != "never",
                margin.heard == "always",
                margin.margin_db or 0,
            )

        found = sorted((each for gate in self.gates for each in gate.margins), key=worst_first)
        calls = [(m.scene, m.listener, sorted(each.name for each in m.ranked("call"))) for m in found]
        return [margin for place, margin in enumerate(found) if calls.index(calls[place]) == place]


def depends_on(baseline: Baseline | RigError | None, suite: GatedSuite, header: Header) -> bool:
    """A run is always held to a baseline that is there. Only a listed gate asks for one that is not."""
    planned = {key.fixture for key in header.plan} & set(suite.fixtures)
    return baseline is not None or any(
        gate.TRAITS.needs_baseline and gate.selects(suite.fixtures[name])
        for gate in suite.required_for(header.options)
        for name in planned
    )


def assess(
    suite: GatedSuite,
    run: Run,
    baseline: Baseline | RigError | None,
    trials: Sequence[Trial] | None = None,
    *,
    early: bool = False,
) -> Assessment:
    """`baseline` may be the error that kept it from being read. `early`: as if the run were cut short."""
    trials = score_every_trial(run, suite) if trials is None else trials
    changed, needed = list(_suite_problems(suite, run)), depends_on(baseline, suite, run.header)
    out_of_date, doubts = _misfits(suite, run, baseline)
    stored = baseline if isinstance(baseline, Baseline) else None
    fitting = None if out_of_date or doubts else stored
    listeners = Evidence.each_listener(suite, run, trials, stored, fits=fitting is not None)
    needed = needed and not asks_only_if_heard(run.header.options, listeners[0])
    gates = apply_gates(suite, listeners, run.header.options, early=early or run.is_cut_short)
    out_of_date, doubts = (out_of_date, doubts) if needed else ([], [])
    doubts += filter(None, [why_no_dsp(run.header.system, suite, stored)])
    doubts += _deaf_reference(run, trials)
    doubts += unchecked_recogniser(suite, run, gave_words=any(a.transcript for a in run.analyses.values()))
    gaps = [*_unavailable(suite, run.header), *_missing_sequence(run), *Repeats.of(run).problems]
    gaps += calls.problems(suite, run.header.options)
    verdict = decide(
        gates, trials, unfit="listening" if doubts else "records" if changed or out_of_date else None
    )
    verdict = "could_not_measure" if (gaps or run.is_cut_short) and verdict == "pass" else verdict
    problems = [*changed, *out_of_date, *doubts, *_missing_trials(run, trials), *gaps]
    if verdict == "could_not_measure" and not problems:
        problems = [
            f'The gate "{gate.name}" could not be measured: {gate.summary}.'
            for gate in gates
            if gate.status == "unmeasured" and gate.severity == "block"
        ] or ["No fixture of this run is still in the suite. Start a new run."]
    return Assessment(verdict, listeners[0].trials, gates, tuple(problems), fitting, listeners)


def evidence_of(
    suite: GatedSuite, run: Run, baseline: Baseline | RigError | None, trials: Sequence[Trial]
) -> list[Evidence]:
    """As `assess` would give it to the gates."""
    stored = baseline if isinstance(baseline, Baseline) else None
    return Evidence.each_listener(suite, run, trials, stored, fits=not any(_misfits(suite, run, baseline)))


def _misfits(suite: Suite, run: Run, stored: Baseline | RigError | None) -> tuple[list[str], list[str]]:
    """Why the baseline cannot be used, and why this run's own listening is in doubt."""
    if not isinstance(stored, Baseline):
        return [str(stored or fit.missing(run.header.system, run.header.options, suite))], []
    misfits = list(filter(None, [fit.misfit(stored, run.header, suite)]))
    if stored.other_rig or run.header.other_rig:
        return misfits, []
    remedy = f"accept these with {fit.advice_for(run.header.options, suite)}"
    return misfits, list(fit.doubts(stored, run, remedy))


def _deaf_reference(run: Run, trials: Sequence[Trial]) -> Iterator[str]:
    """It is all that would show a loudspeaker that has become softer, or louder."""
    heard = [t for t in trials if t.measures.get("match_db") and not has_playback(t.measures)]
    if run.header.system.reference_microphone and heard and all(t.reference_level_db is None for t in heard):
        yield (
            "The reference microphone never heard the loudspeaker, so a change could be the bench's or the "
            "firmware's. `rig doctor` checks it."
        )


def unchecked_recogniser(suite: Suite, run: Run, *, gave_words: bool) -> Iterator[str]:
    """A team's own may fail and still exit 0. The canaries never went through the device."""
    if run.analyses and not run.canaries:
        yield "The canary clips were not transcribed, so this machine is unchecked. Use `rig run --resume`."
    canaries = [(name, canary) for each in run.canaries for name, canary in each.clips.items()]
    spoken = any(name in suite.fixtures and suite.fixtures[name].is_speech for name, _ in canaries)
    mute = all(c.is_empty for _, c in canaries) and not gave_words
    if spoken and mute and not run.header.recogniser.is_pinned:
        yield (
            f'The recogniser "{run.header.recogniser.model}" gave no word at all, even for fixtures straight '
            "from their files. Mend it, or its entry in gates.yaml."
        )


def _suite_problems(suite: GatedSuite, run: Run) -> Iterator[str]:
    """A stored run may be older than the suite that judges it."""
    fixtures, made_from = suite.fixtures, run.header.stimuli
    plan = Counter(run.header.plan)
    planned = sorted({key.fixture for key in plan})
    revised = {
        key.fixture
        for key, analysis in run.analyses.items()
        if key.fixture in fixtures and analysis.answer_hash != fixtures[key.fixture].answer_hash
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
        return set(make_plan(suite, header.options).trials)
    except RigError:  # it would plan nothing, which shows as fixtures that are gone
        return set()


def _unavailable(suite: GatedSuite, header: Header) -> Iterator[str]:
    """The smoke tier may lack a restricted fixture, as in most CI."""
    away = [f"{name} ({why})" for name, why in suite.unavailable.items()]
    options = header.options
    if away and options.tier == "full" and not (options.only or options.shard):
        yield (
            f"The full tier is every fixture, and these cannot run: {names(away)}. "
            "Bring them here, renew their consent, or withdraw them."
        )


def _missing_sequence(run: Run) -> Iterator[str]:
    """Where trials are missing too, they say why."""
    if run.sequences_due and all(map(run.finished, run.header.plan)) and not run.stopped_early:
        broke = run.unbroken[-1].steps[-1].problem if run.unbroken else None
        why = run.stopped or broke or "the run ended first"
        advice = "" if run.stopped else " `rig run --resume` plays it."
        yield f"The unbroken sequence was not played: {why.rstrip('.')}.{advice}"


def _missing_trials(run: Run, trials: Sequence[Trial]) -> Iterator[str]:
    unfinished = {key for key in run.header.plan if not run.finished(key)}
    reasons = Counter(t.reasons[0] for t in trials if t.key in unfinished)
    if run.is_cut_short:
        yield f"{run.stopped} {_left_out(run, unfinished)}"
        return
    if reasons and run.stopped:
        yield run.stopped
    if reasons:
        advice = "" if run.stopped else " `rig run --resume` makes what is missing."
        share = f"{reasons.total():,} of {count(len(trials), 'trial')}"
        yield f"There is no result for {share}: {_why(reasons)}.{advice}"


def _why(reasons: Counter[str]) -> str:
    errors = Counter({why: n for why, n in reasons.items() if why not in (NEVER_PLAYED, NEVER_TRANSCRIBED)})
    kinds = (
        (reasons[NEVER_PLAYED], "never played"),
        (reasons[NEVER_TRANSCRIBED], "played but never transcribed"),
        (errors.total(), f"given up, because {commonest(errors)}"),
    )
    return "; ".join(f"{number:,} {was(number)} {what}" for number, what in kinds if number)


def _left_out(run: Run, unfinished: set[Key]) -> str:
    plan = run.header.plan
    unplayed = {key for key in unfinished if not run.valid_attempt(key)}
    played_clips = {key.clip for key in plan if key not in unplayed}
    unheard = list(dict.fromkeys(key.clip for key in plan if key.clip not in played_clips))
    parts = [
        unplayed and f"{len(unplayed):,} of {count(len(plan), 'trial')}",
        unheard and f"every trial of {count(len(unheard), 'clip')} ({names(unheard, 3)})",
        unfinished - unplayed and f"the transcripts of {count(len(unfinished - unplayed), 'capture')}",
        run.sequences_due and not run.steps and "the unbroken sequence",
    ]
    said = "; ".join(str(part) for part in parts if part)
    return f"{said and f'Left out: {said}. '}`rig run --resume` does the rest."
