"""`rig baseline extend`: bringing a baseline up to date with its suite, by playing only what is new."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from rig.baseline import acceptance, fit
from rig.baseline.acceptance import Accepted, Approval
from rig.baseline.changes import imperfect, listed
from rig.baseline.file import (
    Baseline,
    BaselineClip,
    Extension,
    baseline_files,
    baseline_path,
    load_baseline,
)
from rig.baseline.revising import revise
from rig.errors import RigError
from rig.files import AsRead
from rig.gates.hard import is_hard
from rig.gates.registry import traits_of
from rig.gates.signal import strictest_tolerances
from rig.gates.suite import GatedSuite, load_suite
from rig.gates.verdict import GateResult, apply_gates
from rig.judging.trials import score_trials
from rig.options import HARDWARE_PATHS, Options
from rig.privacy.stored import guarded_baseline
from rig.recorded_run import Run, measures_by_step
from rig.records import Clip, Header, Key, System
from rig.runs.job import Job
from rig.runs.plan import chosen_clips
from rig.runs.stimulus import Stimuli
from rig.signal import endurance
from rig.signal.wiring import compare_wiring
from rig.suite.editing import place_for
from rig.text import count
from rig.trial import Trial, by_clip
from rig.workflows.baseline import baseline_clips, for_a_baseline, play
from rig.workflows.judge import count_use


def _stored(job: Job) -> Baseline:
    bench = job.load_bench().settings.name if job.options.path in HARDWARE_PATHS else None
    if not (baseline := load_baseline(job.root, system := System(path=job.options.path, bench=bench))):
        raise RigError(fit.missing(system))
    if not fit.can_be_extended(baseline):
        raise RigError(
            f"{baseline_path(job.root, system)} is from another version of the rig, so new results cannot "
            f"join it. Record it again, once: {fit.update_advice(system)}."
        )
    return baseline


def _require_same_system(old: Baseline, header: Header) -> None:
    """Before anything is played."""
    found = fit.other_circumstances(old, header)
    then, now = (each.system.firmware and each.system.firmware.replaced(board="") for each in (old, header))
    if then != now:
        found.append(
            f"its firmware is {then}, and this is {now}"
            + " with other microphone settings" * (str(then) == str(now))
        )
    if not fit.same_recognisers(old, header):
        reference = f" with the reference {old.reference.model}" if old.reference else ""
        found.append(f"its recogniser is {old.recogniser.model}{reference}, and this one differs")
    if found:
        raise acceptance.refusal([f"It is of another system: {'; '.join(found)}.", _either(old)])


def _either(old: Baseline) -> str:
    return f"Go back to that system, or accept this one for every clip: {fit.update_advice(old.system)}."


def _sounds_different(suite: GatedSuite, old: Baseline, run: Run) -> Iterator[str]:
    """A name can stay while what is behind it changes, so the unbroken sequence has to sound as it did."""
    steps, tolerances = measures_by_step(run.steps), strictest_tolerances(suite.gates)
    found = endurance.compare_steps(old.unbroken, steps, tolerances, room=old.system.room)
    if findings := [
        *compare_wiring(old.channel_check, run.channel_check),
        *endurance.late_findings(found, ()),
    ]:
        details = "; ".join(each.detail for each in findings)
        yield f"The device has the baseline's name, but does not sound like it: {details}."
        yield _either(old)


def _play_new(
    job: Job, suite: GatedSuite, old: Baseline, clips: Sequence[Clip], approval: Approval
) -> tuple[dict[str, BaselineClip], list[Trial], set[str]]:
    """Gives their entries, their trials and the defects that they have."""
    job = job.with_options(purpose="extension")
    run, folder = play(job, suite, clips, old, partial(_require_same_system, old))
    count_use(suite, run.header)
    if run.header.downstream != old.downstream:  # a new fixture often comes with a new rule
        job.progress.say(
            f"These clips' tasks go by {run.header.downstream}, and the others' by {old.downstream}."
        )
    trials = score_trials(run, suite)
    acceptance.require_whole(run, trials, folder, resumes=True)
    defects = acceptance.defects(suite, run, trials, old)
    if objections := (
        [*fit.doubts(old, run), *_sounds_different(suite, old, run)]
        or list(acceptance.against_defects(defects, approval))
    ):
        raise acceptance.refusal(objections)
    hard = acceptance.hard_clips(suite, run, trials, old, approval)
    return dict(baseline_clips(suite, run.header, trials, hard)), trials, {each.fault for each in defects}


def _counts(suite: GatedSuite, baseline: Baseline) -> list[Trial]:
    """Trials that have nothing but its counts of errors."""

    def trial(name: str, at: int, of: Baseline) -> Trial:
        clip = of.clips[name]
        return Trial(
            *Clip.named(name), at + 1, "pass", transcript="", errors=clip.errors[at], words=clip.words
        )

    theirs = baseline.of_reference() if baseline.reference else None
    return [
        replace(trial(name, at, baseline), reference=trial(name, at, theirs) if theirs else None)
        for name, clip in baseline.clips.items()
        if Clip.named(name).fixture in suite.fixtures
        for at in range(len(clip.errors))
    ]


def _failed_gates(
    suite: GatedSuite, baseline: Baseline, trials: Sequence[Trial], options: Options
) -> Iterator[tuple[str, GateResult]]:
    """Gates on single clips get the new trials. A limit on WER is on all clips, so it gets every count."""
    counts = _counts(suite, baseline)
    failed: dict[str, tuple[str, GateResult]] = {}
    for tier in ("full", "smoke"):
        for given, pooled in ((trials, False), (counts, True)):
            own = [trial for trial in given if suite.fixtures[trial.fixture].in_tier(tier)]
            evidence = acceptance.evidence_of(suite, own, baseline)
            for gate in apply_gates(suite, evidence, options.replaced(tier=tier)):
                traits = traits_of(gate.kind)
                if (
                    gate.status == "fail"
                    and traits.pooled == pooled
                    and (traits.reads == "word_errors" or not pooled)
                ):
                    failed.setdefault(gate.name, (f" in the {tier} tier" * pooled, gate))
    return iter(failed.values())


def _joined(kept: Mapping[str, BaselineClip], new: Mapping[str, BaselineClip]) -> dict[str, BaselineClip]:
    """Never at the end, where JSON's comma would change the last clip's line too."""
    clips = [(name, new.get(name, clip)) for name, clip in kept.items()]
    if added := sorted(item for item in new.items() if item[0] not in kept):
        place = place_for(added[0][0], max(len(clips), 1))
        clips[place:place] = added
    return dict(clips)


def extend(job: Job, approval: Approval) -> Accepted:
    as_read, suite = AsRead(baseline_files(job.root)), load_suite(job.root)
    suite.verify()
    old = guarded_baseline(_stored(job), suite)
    repetitions = max(old.runs_merged, suite.config.quorum.runs)
    job = for_a_baseline(job.with_options(runs=repetitions, seed=old.seed), suite)
    wanted = {clip.name: clip for clip in chosen_clips(suite, job.options)}
    stimuli = Stimuli(suite, old.seed)
    found = fit.suite_changes(
        old, {name: stimuli.identity(Key(*clip, 1)) for name, clip in wanted.items()}, suite
    )
    # What cannot be played here is kept for the machines where it can.
    kept = {
        c: clip for c, clip in old.clips.items() if c in wanted or Clip.named(c).fixture in suite.unavailable
    }
    new = {clip for what, clips in found.items() if what != fit.REVISED for clip in clips if clip in wanted}
    revised = [clip for clip in found[fit.REVISED] if clip in wanted and clip not in new]
    path, dropped = baseline_path(suite.root, old.system), [clip for clip in old.clips if clip not in kept]
    if not (new or revised or dropped):
        return Accepted(path, ())
    canaries = old.canaries.only(kept.keys() - new)
    if not canaries.clips:
        raise acceptance.refusal(
            [f"All of its canary clips are gone. Record it again: {fit.update_advice(old.system)}."]
        )

    entries, trials = revise(job, suite, old, revised)
    for name, own in by_clip(trials).items():
        fixture, then = suite.fixtures[own[0].fixture], old.clips[name]
        still = then.hard and then.hearing_hash == fixture.hearing_hash
        now = (then.hard or approval.hard) and is_hard(own, fixture) and not fixture.waiver
        entries[name] = entries[name].replaced(hard=still or now)
    again, defects = [clip for clip in revised if clip not in entries], set[str]()
    if to_play := [clip for name, clip in wanted.items() if name in new or name in again]:
        played, own, defects = _play_new(job, suite, old, to_play, approval)
        entries, trials = entries | played, [*trials, *own]

    mark = Extension(accepted=date.today(), reason=approval.reason, of=old.identity)
    baseline = old.replaced(
        clips=_joined(kept, {name: clip.replaced(extension=mark) for name, clip in entries.items()}),
        canaries=canaries,
        accepted_defects=tuple(sorted({*old.accepted_defects, *defects})),
    )
    if failed := list(_failed_gates(suite, baseline, trials, job.options)):
        raise acceptance.refusal(acceptance.against_failed_gates(failed))
    acceptance.store(suite, baseline, as_read, "Run it again.")
    played_trials = sum(entries[clip.name].repetitions for clip in to_play)
    lists = {
        "Added": sorted(new),
        "Scored again": [clip for clip in revised if clip not in again],
        "Played again, since its words changed and its captures cannot be heard again": again,
        "Dropped": dropped,
        **imperfect(suite, entries),
    }
    return Accepted(
        path,
        (
            f"{count(len(baseline.clips), 'clip')}, after playing {count(played_trials, 'trial')}",
            *listed(lists),
        ),
    )
