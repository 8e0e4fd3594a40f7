"""What the history keeps of a run, and of an accepted build."""

import hashlib
from collections.abc import Iterable, Mapping
from statistics import fmean, median

from rig.asr.settings import RecogniserIdentity
from rig.baseline.file import Baseline
from rig.baseline.margins import name_of
from rig.baseline.results import scores_by_clip, summary_of
from rig.baseline.summary import ClipScores, ClipSummary
from rig.gates.margin import scenes_of
from rig.gates.suite import GatedSuite
from rig.judging.assessment import Assessment
from rig.recorded_run import Run
from rig.records import Clip, Header
from rig.signal.measures import DEFAULT_TOLERANCES, Measures
from rig.store.history_entry import HistoryEntry, Tally


def _hash(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _listener(recogniser: RecogniserIdentity) -> str:
    """Not its processor or libraries, since the canaries show that those changed nothing."""
    return _hash([recogniser.weights_sha256, recogniser.window])


def mean_score(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return round(fmean(known), 3) if known else None


def _tally(scores: ClipScores, stimulus: str, answer_hash: str, max_wer: float) -> Tally:
    return Tally(
        passed=scores.passed,
        runs=scores.repetitions,
        stimulus=stimulus,
        answer_hash=answer_hash,
        max_wer=max_wer,
        hearing=mean_score(scores.planned(scores.hearing)),
        help_hearing=mean_score(scores.planned(scores.help_hearing)),
        entity_hearing=tuple(round(fmean(each), 3) for each in scores.entity_hearing),
    )


def _medians(measures: Iterable[Measures]) -> dict[str, float]:
    every = list(measures)
    values = {name: [v for each in every if (v := each.get(name)) is not None] for name in DEFAULT_TOLERANCES}
    return {name: round(median(found), 2) for name, found in values.items() if found}


def _figures_alone(clips: Mapping[str, ClipSummary]) -> dict[str, ClipSummary]:
    """With no words, and no hash of them. A `Tally` has the one that a withdrawal erases."""
    gone = {"transcripts": (), "answer_hash": "", "hearing_hash": "", "captures": (), "extension": None}
    return {
        name: clip.replaced(**gone, reference=None, signal=_medians([clip.signal]))
        for name, clip in clips.items()
    }


def entry_of_use(header: Header, suite: GatedSuite) -> HistoryEntry:
    """It spends the set's budget, and has no results to compare."""
    played = header.fixtures
    return HistoryEntry(
        id=header.id,
        date=header.started,
        system=header.system,
        tier=header.options.tier,
        purpose=header.options.purpose,
        fault=header.options.fault,
        recogniser=_listener(header.recogniser),
        verdict="none",
        decision=header.options.decision,
        samples=tuple(sorted({f.sha256[:8] for f in suite.fixtures.values() if f.id in played})),
        **header.versions,
        clips={},
        signal={},
    )


def entry_of(run: Run, found: Assessment, suite: GatedSuite) -> HistoryEntry:
    """A run that stopped at its failure is no fair sample, so it has no counts."""
    header = run.header
    trials = [] if run.is_cut_short else [trial for trial in found.trials if not trial.is_added]
    entry = entry_of_use(header, suite).replaced(
        # A qualification has one verdict, which it adds at its end.
        verdict="unfinished" if header.options.purpose == "qualification" else found.verdict,
        clips={
            name: _tally(scores, header.stimuli[name], fixture.answer_hash, fixture.max_wer)
            for name, scores in scores_by_clip(trials, suite).items()
            for fixture in [suite.fixtures[Clip.named(name).fixture]]
        },
        signal=_medians(trial.measures for trial in trials),
        margins={name_of(m.scene, m.listener): m.margin_db for m in found.margins if m.margin_db is not None},
    )
    if not entry.is_release or header.options.only:
        return entry
    clips = summary_of(suite, run, trials).clips
    for looks in (each for each in scenes_of(suite, found.evidence) if each.is_measured):
        for call in looks.scene.after.keys() & clips.keys():
            ladder = looks.scene.after[call].replaced(edge_db=round(looks.scene.edges.of(call).value, 1))
            clips[call] = clips[call].replaced(edges=clips[call].edges | {looks.setting.name: ladder})
    gates = {
        gate.name: _hash(gate.model_dump(exclude={"why"}, exclude_defaults=True)) for gate in suite.gates
    }
    return entry.replaced(results=_figures_alone(clips), gates=gates)


def entry_of_baseline(baseline: Baseline, suite: GatedSuite) -> HistoryEntry:
    return HistoryEntry(
        id=baseline.identity,
        date=baseline.when,
        system=baseline.system,
        tier="full",
        purpose="baseline",
        fault=None,
        recogniser=_listener(baseline.recogniser),
        verdict="pass",
        decision=baseline.reason,
        by=baseline.accepted_by,
        samples=(),  # its run has counted as a use already
        **baseline.versions,
        clips={
            name: _tally(clip, clip.stimulus, clip.answer_hash, fixture.max_wer)
            for name, clip in baseline.clips.items()
            if (fixture := suite.fixtures.get(Clip.named(name).fixture))
        },
        signal=_medians(baseline.signals.values()),
        results=_figures_alone(
            {n: clip for n, clip in baseline.clips.items() if Clip.named(n).fixture in suite.fixtures}
        ),
    )
