"""Making a baseline, which happens only on purpose."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from rig.errors import RigError, did_you_mean
from rig.gates.gate import Trial, by_clip
from rig.gates.registry import traits_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite, load_suite
from rig.gates.verdict import apply_gates
from rig.judging import fit
from rig.judging.assessment import assess
from rig.judging.trend import history_entry
from rig.judging.trials import score_trials
from rig.judging.upgrade import rescored, word_counts
from rig.records import MIN_REPETITIONS, Clip, Run, measures_by_step
from rig.runs.job import Job
from rig.runs.runner import perform
from rig.scoring import normalise
from rig.signal import defects, endurance
from rig.signal.comparison import compare
from rig.signal.findings import Finding, with_time
from rig.signal.measures import Measures
from rig.signal.summary import summarise
from rig.store import folders
from rig.store.history import add_to_history
from rig.suite.baseline import (
    Baseline,
    BaselineClip,
    baseline_path,
    load_baseline,
    write_baseline,
)
from rig.text import count


@dataclass(frozen=True)
class Accepted:
    path: Path
    changes: tuple[str, ...]


def make_baseline(suite: GatedSuite, run: Run, trials: Sequence[Trial], reason: str) -> Baseline:
    header, clips = run.header, {}
    for clip, own in by_clip(trials).items():
        fixture, tasks = suite.fixtures[own[0].fixture], [trial.task for trial in own if trial.task]
        lost = sum(task.attribution == "SPEECH_ATTRIBUTABLE" for task in tasks)
        clips[clip] = BaselineClip(
            stimulus=header.stimuli[clip],
            reference_hash=fixture.reference_hash,
            transcripts=() if fixture.restricted else tuple(trial.transcript or "" for trial in own),
            **word_counts(own),
            control_passed=sum(task.control_passed for task in tasks) if tasks else None,
            speech_attributable=lost if tasks else None,
            signal=summarise([trial.measures for trial in own]),
        )
    return Baseline(
        reason=reason,
        accepted=date.today(),
        system=header.system,
        suite_fingerprint=suite.fingerprint,
        normaliser_version=normalise.VERSION,
        signal_version=header.signal_version,
        recogniser=header.recogniser,
        downstream=header.downstream,
        canaries=run.canaries[-1],
        reference_level_db=fit.reference_level_db(run),
        seed=header.options.seed,
        runs_merged=min(clip.repetitions for clip in clips.values()),
        unbroken={name: summarise(own) for name, own in measures_by_step(run.steps).items()},
        clips=dict(sorted(clips.items())),
    )


def for_a_baseline(job: Job, suite: GatedSuite) -> Job:
    repetitions = job.options.runs or max(MIN_REPETITIONS, suite.config.quorum.runs)
    for_calls = max(repetitions, suite.config.quorum.help_runs)
    return job.with_options(tier="full", runs=repetitions, help_runs=for_calls, purpose="baseline")


def update(job: Job, reason: str, accept_defects: Sequence[str] = ()) -> Accepted:
    suite, options = load_suite(job.root), job.options
    if os.environ.get("CI"):
        raise RigError(
            "CI is set, and a baseline is accepted by a person. Run this on a workstation or the bench."
        )
    if not reason.strip():
        raise RigError("--reason is empty. Say why these results become the baseline.")
    if options.runs and options.runs < MIN_REPETITIONS:
        raise RigError(f"A baseline merges at least {MIN_REPETITIONS} runs. Raise --runs, or leave it out.")
    accepting = _defect_names(accept_defects)
    with folders.holding_afresh(folder := job.folder(f"baseline-{options.path}")):
        run = perform(for_a_baseline(job, suite), suite, folder)
    trials = score_trials(run, suite)
    if not all(trial.transcript is not None for trial in trials):
        raise _refusal([run.stopped or next(t.reasons[0] for t in trials if t.transcript is None)], folder)
    if run.sequences_due:
        raise _refusal(
            [run.stopped or f"The unbroken sequence broke: {run.unbroken[-1].steps[-1].problem}."], folder
        )
    baseline = make_baseline(suite, run, trials, reason.strip())
    try:
        old = load_baseline(suite.root, baseline.system)
    except RigError:  # replacing it is the remedy
        old = None
    new = [defect for defect in _defects(suite, run, trials, old) if defect.fault not in accepting]
    baseline = baseline.replaced(
        accepted_defects=tuple(sorted({d.fault for d in _defects(suite, run, trials, None)}))
    )
    if objections := [*_objections(suite, run, trials, baseline), *_against_defects(new)]:
        raise _refusal(objections, folder)
    path = baseline_path(suite.root, baseline.system)
    write_baseline(path, baseline)
    add_to_history(suite, history_entry(run.header, trials, "pass", suite))
    return Accepted(path, tuple(_changes(suite, old and rescored(old, suite), baseline, run, trials)))


def _defect_names(typed: Sequence[str]) -> set[str]:
    names = {name.strip().lower().replace("-", "_") for each in typed for name in each.split(",")}
    for name in sorted(names - set(defects.NAMES)):
        raise RigError(f'--accept-defect "{name}" is not a defect. {did_you_mean(name, defects.NAMES)}')
    return names


def _measured(trials: Sequence[Trial]) -> dict[str, list[Measures]]:
    return {clip: [trial.measures for trial in own] for clip, own in by_clip(trials).items()}


def _defects(suite: GatedSuite, run: Run, trials: Sequence[Trial], old: Baseline | None) -> list[Finding]:
    """Those that `old` lacks, in the trials or in the unbroken sequence."""
    tolerances, room = strictest_tolerances(suite.gates), run.header.system.room
    known = old.signals if old else {}
    found = defects.new_defects(known, _measured(trials), tolerances, room=room)
    known_steps = (old.unbroken or known) if old else {}
    for each in defects.new_defects(known_steps, measures_by_step(run.steps), tolerances, room=room):
        if each.fault not in {earlier.fault for earlier in found}:
            found.append(replace(each, detail=endurance.PREFIX + each.detail.replace(" trials", " streams")))
    return found


def _against_defects(new: Sequence[Finding]) -> Iterator[str]:
    yield from (f"It has a new defect, {each.fault}: {with_time(each).detail}." for each in new)
    if new:
        flags = " ".join(f"--accept-defect {each.fault}" for each in new)
        yield f"Mend the system, or accept {'it' if len(new) == 1 else 'them'} by name: {flags}"


def _refusal(objections: Sequence[str], folder: Path) -> RigError:
    lines = "The baseline was not changed.", *objections, f"`rig judge {folder}` shows the run."
    return RigError("\n".join(lines))


def _objections(suite: GatedSuite, run: Run, trials: Sequence[Trial], baseline: Baseline) -> Iterator[str]:
    """It has to pass its gates on all repetitions together, and on each alone."""
    options, whole = run.header.options, assess(suite, run, baseline, trials)
    yield from whole.problems
    failed = {gate.name: ("", gate) for gate in whole.gates if gate.status == "fail"}
    for number in range(1, baseline.runs_merged + 1):
        for tier in ("full", "smoke"):
            own = [t for t in trials if t.run == number and suite.fixtures[t.fixture].in_tier(tier)]
            for gate in apply_gates(suite, own, baseline, options.replaced(tier=tier)):
                if gate.status == "fail" and not traits_of(gate.kind).needs_all_repetitions:
                    failed.setdefault(gate.name, (f" in run {number} of the {tier} tier", gate))
    for where, gate in failed.values():
        yield f'It fails its own gate "{gate.name}"{where}: {gate.summary}.'
    waivable = (gate for _, gate in failed.values() if traits_of(gate.kind).suggests_waiver)
    named = sorted({problem.fixture for gate in waivable for problem in gate.problems})
    if named:
        yield f"Mend the system, or accept known failures: rig fixtures waive {' '.join(named)} --why TEXT"


def _wer(baseline: Baseline) -> str:
    speech = [clip for clip in baseline.clips.values() if clip.words]
    words = sum(clip.words * clip.repetitions for clip in speech)
    return f"{sum(sum(clip.errors) for clip in speech) / words:.1%}" if words else "not measured"


def _tally(clip: BaselineClip) -> str:
    return f"{clip.passed}/{clip.repetitions}"


def _changes(
    suite: GatedSuite, old: Baseline | None, new: Baseline, run: Run, trials: Sequence[Trial]
) -> Iterator[str]:
    firmware = new.system.firmware or "no device"
    yield f"{count(len(new.clips), 'clip')}, {new.runs_merged} runs each or more, {firmware}"
    yield f"WER {_wer(new)}" + (f" (was {_wer(old)})" if old else "")
    if start := new.system.start:
        yield f"Each trial starts from {start}" + ("" if start.settles else ". The path remembers for longer")
    waived = [clip for clip in new.clips if suite.fixtures[Clip.named(clip).fixture].waiver]
    short = {clip: f"{clip} {_tally(now)}" for clip, now in new.clips.items() if now.passed < now.repetitions}
    lists = {
        "Waived failures": [short[clip] for clip in short if clip in waived],
        "Marginal, and likely to raise false alarms": [short[clip] for clip in short if clip not in waived],
        "Waived, yet passed every run": [clip for clip in waived if clip not in short],
        "Not here, so not in it": list(suite.unavailable),
        "Accepted defects": list(new.accepted_defects),
        **(_differences(old, new, trials) if old else {}),
        **(_signal_changes(suite, old, new, run, trials) if old else {}),
    }
    yield from (f"{title}: {', '.join(items)}" for title, items in lists.items() if items)


def _differences(old: Baseline, new: Baseline, trials: Sequence[Trial]) -> dict[str, list[str]]:
    both = [(clip, old.clips[clip], now) for clip, now in new.clips.items() if clip in old.clips]
    moves = {
        f"{c} {_tally(a)} to {_tally(b)}": b.passed / b.repetitions - a.passed / a.repetitions
        for c, a, b in both
    }
    return {
        "Worse": [move for move, by in moves.items() if by < 0],
        "Better": [move for move, by in moves.items() if by > 0],
        "Added": sorted({*new.clips} - {*old.clips}),
        "Removed": sorted({*old.clips} - {*new.clips}),
        "Expected answer revised": [c for c, a, b in both if a.reference_hash != b.reference_hash],
        "Recogniser was": [] if new.recogniser.should_agree_with(old.recogniser) else [old.recogniser.model],
        "Firmware was": [] if old.system.firmware == new.system.firmware else [str(old.system.firmware)],
    }


def _signal_changes(
    suite: GatedSuite, old: Baseline, new: Baseline, run: Run, trials: Sequence[Trial]
) -> dict[str, list[str]]:
    same = {
        c: a.signal for c, a in old.clips.items() if c in new.clips and a.stimulus == new.clips[c].stimulus
    }
    if not same or old.signal_version > new.signal_version:
        return {}
    tolerances, room = strictest_tolerances(suite.gates), new.system.room
    found = compare(same, _measured(trials), tolerances, room=room)
    unbroken = endurance.compare_steps(old.unbroken, measures_by_step(run.steps), tolerances, room=room)
    findings = [*found.findings, *endurance.late_findings(unbroken, found.findings)]
    return {"Signal": [each.detail for each in findings], "Measures that moved": found.moved}
