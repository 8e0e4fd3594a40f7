"""Bringing a baseline up to date with its suite, by playing only what is new."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from rig import sameness
from rig.baseline import acceptance, fit
from rig.baseline.acceptance import Approval
from rig.baseline.account import Accepted, with_account
from rig.baseline.changes import imperfect, listed, never_missed
from rig.baseline.excusing import excused
from rig.baseline.file import Baseline, baseline_files, baseline_path, load_baseline
from rig.baseline.recording import for_a_baseline, record, usual_repetitions
from rig.baseline.recounting import recounted
from rig.baseline.results import summary_of
from rig.baseline.revising import revise
from rig.baseline.summary import ClipSummary, Extension
from rig.errors import RigError
from rig.files import AsRead
from rig.gates.gate import Evidence
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite, load_suite
from rig.gates.verdict import GateResult
from rig.invocation import from_here
from rig.judging.climbing import calls_without_edges, settings_of, with_edges
from rig.judging.trials import score_every_trial, score_trials
from rig.options import HARDWARE_PATHS, Options
from rig.privacy.stored import guarded_baseline
from rig.records import Clip, Header, Key, System
from rig.runs.job import Job
from rig.runs.plan import Plan, baseline_clips, trials_of
from rig.runs.resources import open_resources
from rig.runs.stimulus import Stimuli
from rig.runs.under_test import built
from rig.suite.editing import place_for
from rig.text import count
from rig.trial import Trial, by_clip
from rig.workflows.check import check
from rig.workflows.judge import count_use


class NeedsEveryClip(RigError):
    """New results and the baseline's would not belong together."""


def _needs_every_clip(job: Job, suite: GatedSuite, why: str) -> NeedsEveryClip:
    advice = fit.advice_for(job.options, suite, "--all")
    return NeedsEveryClip(
        f"The baseline was not changed.\n{why} To accept this system for every clip: {advice}."
    )


def _failing(job: Job, suite: GatedSuite, *why: str) -> RigError:
    advice = fit.advice_for(job.options, suite, "--all")
    return acceptance.refusal([*why, f"Mend the build, or accept it for every clip: {advice}."])


def _stored(job: Job, suite: GatedSuite) -> Baseline:
    bench = job.load_bench().settings.name if job.options.path in HARDWARE_PATHS else None
    system = System(path=job.options.path, bench=bench)
    try:
        baseline = load_baseline(job.root, system)
    except RigError as error:
        raise NeedsEveryClip(error.message) from None
    if not baseline:
        raise NeedsEveryClip(fit.missing(system, job.options, suite))
    if outdated := fit.from_other_rig(baseline, fit.advice_for(job.options, suite)):
        raise NeedsEveryClip(outdated)
    return guarded_baseline(recounted(baseline, suite), suite)


def _fit_to_extend(job: Job, suite: GatedSuite, old: Baseline, plan: Plan, stale: Collection[str]) -> Header:
    """What is connected now. Another build than the baseline's has to pass against it first."""
    with open_resources(job, suite, plan, old) as resources:
        header = resources.header
    changed = sameness.differing(sameness.fingerprint(old), sameness.fingerprint(header))
    has_rest = any(name not in stale and Clip.named(name).fixture in suite.fixtures for name in old.clips)
    if changed == ["firmware"] and old.system.has_dsp == header.system.has_dsp and has_rest:
        job.progress.say(
            f"The baseline is of {old.system.firmware}. Checking that this build passes against it."
        )
        done = check(job, suite, old, stale)
        report, judged = done.report, done.judged
        if failed := [f"{gate.name}: {gate.summary}." for gate in report.gates if gate.status == "fail"]:
            where = f"{from_here(done.folder / 'report.html')} has the details." if done.folder else ""
            raise _failing(job, suite, "This build does not pass against it.", *failed, where)
        unmeasured = any(gate.status == "unmeasured" and gate.severity == "block" for gate in report.gates)
        if (
            not (judged and judged.run.is_whole and judged.assessment.baseline)
            or judged.run.stopped
            or unmeasured
        ):
            raise acceptance.refusal(["This build could not be checked against it.", *report.problems])
        return judged.run.header
    if changed:
        heard_by = " and ".join(each.model for each in old.listeners)
        then = f"{old.system.firmware or 'no device'}, heard by {heard_by}"
        raise _needs_every_clip(job, suite, f"It is of {then}. This differs in {', '.join(changed)}.")
    return header


def _play_new(
    job: Job, suite: GatedSuite, old: Baseline, plan: Plan, checked: Header, approval: Approval
) -> tuple[dict[str, ClipSummary], list[Trial], set[str]]:
    """Gives their entries, their trials and the defects that they have."""

    def require_same(header: Header) -> None:
        if changed := sameness.differing(sameness.fingerprint(checked), sameness.fingerprint(header)):
            raise acceptance.refusal([f"The {' and '.join(changed)} changed on the way. Run it again."])

    run, folder = record(job, suite, plan, approval.calls, old, require_same)
    count_use(suite, run.header)
    if run.header.downstream != old.downstream:  # a new fixture often comes with a new rule
        job.progress.say(
            f"These clips' tasks go by {run.header.downstream}, and the others' by {old.downstream}."
        )
    trials, tolerances = score_trials(run, suite), strictest_tolerances(suite.gates)
    acceptance.require_whole(run, score_every_trial(run, suite), folder, resumes=True)
    if doubt := next(fit.doubts(old, run, "accept these"), None):
        raise _needs_every_clip(job, suite, doubt)
    listeners = Evidence.each_listener(suite, run, trials, old)
    # A name can stay while what is behind it changes, so the unbroken sequence has to sound as it did.
    findings = replace(listeners[0], trials=()).sound(tolerances).findings
    if findings and checked.options.purpose != "check":  # whose own signal gate has judged that
        details = "; ".join(each.detail for each in findings)
        raise _failing(job, suite, f"This build does not sound like the baseline's: {details}.")
    defects = listeners[0].defects(tolerances)
    if objections := list(acceptance.against_defects(defects, approval)):
        raise acceptance.refusal(objections)
    summaries = with_edges(summary_of(suite, run, trials).clips, suite, run)
    for each in settings_of(suite, job.options):
        if any(each.name not in summaries[call].edges for call in each.calls if call in summaries):
            raise acceptance.refusal([f"No edge could be found in {each.name}. `rig run` says why."])
    entries = excused(summaries, approval.excuses(suite, listeners, job.options))
    return entries, trials, {each.fault for each in defects}


def _counts(suite: GatedSuite, baseline: Baseline) -> list[Trial]:
    """Trials that have nothing but its counts of errors."""
    found = []
    for name, clip in baseline.clips.items():
        for at in range(clip.repetitions - clip.added if Clip.named(name).fixture in suite.fixtures else 0):
            first, *others = (
                Trial(
                    *Clip.named(name), at + 1, "pass", transcript="", errors=own.errors[at], words=own.words
                )
                for own in clip.listeners
            )
            found.append(replace(first, reference=next(iter(others), None)))
    return found


def _failed_gates(
    suite: GatedSuite, baseline: Baseline, trials: Sequence[Trial], options: Options
) -> list[tuple[str, GateResult]]:
    """Gates on single clips get the new trials. A limit on WER is on all clips, so it gets every count."""
    failed = partial(acceptance.failed_gates, suite, baseline, options=options)
    return [
        *failed(trials, only=lambda traits: not traits.pooled),
        *failed(
            _counts(suite, baseline), only=lambda traits: traits.pooled and traits.reads == "word_errors"
        ),
    ]


def _joined(kept: Mapping[str, ClipSummary], new: Mapping[str, ClipSummary]) -> dict[str, ClipSummary]:
    """Never at the end, where JSON's comma would change the last clip's line too."""
    clips = [(name, new.get(name, clip)) for name, clip in kept.items()]
    if added := sorted(item for item in new.items() if item[0] not in kept):
        place = place_for(added[0][0], max(len(clips), 1))
        clips[place:place] = added
    return dict(clips)


def extend(job: Job, approval: Approval, *, as_update: bool = False) -> Accepted:
    """With `as_update`, only a change to the suite counts, and the build is always looked at."""
    as_read, suite = AsRead(baseline_files(job.root)), load_suite(job.root)
    suite.verify()
    old = _stored(job, suite)
    repetitions = max(old.runs_merged, usual_repetitions(suite))
    job = for_a_baseline(job.with_options(runs=repetitions, seed=old.seed), suite)
    approval = approval.in_suite(suite, job.options)
    wanted = {clip.name: clip for clip in baseline_clips(suite, job.options)}
    stimuli = Stimuli(suite, old.seed).identities(Key(*clip, 1) for clip in wanted.values())
    found = fit.suite_changes(old, stimuli, suite)
    # What cannot be played here is kept for the machines where it can.
    kept = {
        c: clip for c, clip in old.clips.items() if c in wanted or Clip.named(c).fixture in suite.unavailable
    }
    new = {clip for what, clips in found.items() if what != fit.REVISED for clip in clips if clip in wanted}
    # A call that was accepted, or is to be, is played again: its rate is not in its transcripts alone.
    calls = approval.calls | {clip for clip in found[fit.REVISED] if clip in old.accepted_calls}
    replayed = sorted(calls & wanted.keys() - new)
    # An edge is that of the words which were expected then.
    edges_due = calls_without_edges(suite, job.options, old) | {
        c for c in found[fit.REVISED] if old.clips[c].edges
    }
    edgeless = sorted(edges_due - {*new, *replayed})
    revised = [c for c in found[fit.REVISED] if c in wanted and c not in (*new, *replayed, *edgeless)]
    path, dropped = baseline_path(suite.root, old.system), [clip for clip in old.clips if clip not in kept]
    stale = new | set(found[fit.REVISED])
    if not (stale & wanted.keys() or edges_due or dropped or (replayed and not as_update)):
        return Accepted(path)
    canaries = old.canaries.only(kept.keys() - new)
    if not canaries.clips:
        raise _needs_every_clip(job, suite, "All of its canary clips are gone.")

    entries, trials = revise(job, suite, old, revised)
    for name, own in by_clip(trials).items():
        fixture, then = suite.fixtures[own[0].fixture], old.clips[name]
        fails = any(trial.outcome == "fail" for trial in own) and not fixture.waiver
        entries[name] = entries[name].replaced(
            hard=fails and (then.hard or approval.hard or own[0].device_decides)
        )
    again, defects = [clip for clip in revised if clip not in entries], set[str]()
    to_play = [clip for name, clip in wanted.items() if name in (*new, *again, *replayed, *edgeless)]
    through = old.system
    if to_play or as_update:
        job = built(job.with_options(purpose="extension"), suite).with_options(build=None)  # only once
        plan = Plan(trials_of(suite, job.options, to_play or wanted.values()), shuffled=True)
        through = (checked := _fit_to_extend(job, suite, old, plan, stale)).system
        if to_play:
            played, own, defects = _play_new(job, suite, old, plan, checked, approval)
            entries, trials = entries | played, [*trials, *own]

    mark = Extension(accepted=date.today(), by=approval.by, reason=approval.reason, of=old.identity)
    baseline = old.replaced(
        clips=_joined(kept, {name: clip.replaced(extension=mark) for name, clip in entries.items()}),
        canaries=canaries,
        accepted_defects=tuple(sorted({*old.accepted_defects, *defects})),
    )
    if failed := _failed_gates(suite, baseline, trials, job.options):
        raise acceptance.refusal(acceptance.against_failed_gates(suite, failed, by_clip(trials), {}))
    acceptance.store(suite, baseline, as_read, "Run it again.")
    played_trials = sum(
        own.repetitions + sum(each.trials for each in own.edges.values())
        for own in (entries[clip.name] for clip in to_play)
    )
    lists = {
        "Added": sorted(new),
        "Scored again": [clip for clip in revised if clip not in again],
        "Played again, since its words changed and its captures cannot be heard again": again,
        "Played again, to learn how often it is missed": replayed,
        "Played again, to find its edges": edgeless,
        "Dropped": dropped,
        **imperfect(suite, entries),
    }
    other = f"The build was {through.firmware}, which passes against the baseline"
    rest = f"The other clips keep their results, of {old.system.firmware or 'no device'}"
    return with_account(
        suite.root,
        path,
        approval,
        "the suite has changed",
        f"{count(len(baseline.clips), 'clip')}, after playing {count(played_trials, 'trial')}",
        *listed(lists),
        *never_missed(approval.calls, baseline.clips),
        *[other] * (through.firmware != old.system.firmware),
        f"{rest}. Only --all accepts another build for them",
    )
