"""Whether a run may be held against a baseline. If not, that is never the firmware's fault."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from firmware_bridge import shell
from rig import sameness
from rig.asr.settings import RecogniserIdentity
from rig.baseline.file import Baseline, baseline_path
from rig.baseline.results import speaker_level_db
from rig.baseline.summary import ClipSummary, Summary
from rig.options import PathOptions
from rig.recorded_run import Run
from rig.records import Clip, Header, Rung, System
from rig.scoring.align import align
from rig.suite.suite import Suite
from rig.text import names

SPEAKER_DRIFT_DB = 2.0
REVISED = "expected answer changed"


def update_advice(system: System, *flags: str, command: str = "update") -> str:
    path = [] if system.path == "loopback" else ["--path", system.path]
    return f"`{shell.join(['rig', 'baseline', command, *path, *flags, '--reason', 'TEXT'])}`"


def advice_for(options: PathOptions, suite: Suite, *flags: str, command: str = "update") -> str:
    """With the options by which the run reached its device, unless gates.yaml names that."""
    given = {name: getattr(options, name) for name in ("pipeline", "device", "port", "bench")}
    own = {name: v for name, v in given.items() if v and v != getattr(suite.config.under_test, name, None)}
    words = (word for name in own for word in (f"--{name}", str(own[name])))
    locked = ("--decision", "TEXT") * suite.config.audit.locked
    return update_advice(System(path=options.path), *flags, *words, *locked, command=command)


def missing(system: System, options: PathOptions, suite: Suite) -> str:
    return (
        f"There is no baseline at {baseline_path(Path(), system).as_posix()}. "
        f"Record one on a system known to be good: {advice_for(options, suite)}."
    )


def from_other_rig(baseline: Baseline, advice: str) -> str | None:
    if not baseline.other_rig:
        return None
    return (
        f"{baseline_path(Path(), baseline.system).as_posix()} is from {baseline.other_rig}, whose figures "
        f"mean something else. Use that rig, or record it again on the accepted build: {advice}."
    )


def other_listener(before: Summary, header: Header, listener: RecogniserIdentity) -> str | None:
    """Why their hearing scores mean different things, if they do."""
    if not listener.is_pinned:
        return "the recogniser gives no probabilities"
    if before.other_rig or header.other_rig:
        return "another version of the rig made one of them"
    return None if before.recogniser.should_agree_with(listener) else "the recognisers differ"


def unchanged_clips(before: Summary, stimuli: Mapping[str, str], suite: Suite) -> dict[str, ClipSummary]:
    """All but those that are now played from other audio, or expect another answer."""
    return {
        name: clip
        for name, clip in before.clips.items()
        if not (name in stimuli and (fixture := suite.fixtures.get(Clip.named(name).fixture)))
        or (stimuli[name], fixture.answer_hash) == (clip.stimulus, clip.answer_hash)
    }


def other_canary_words(baseline: Summary, run: Run) -> list[str]:
    """The canary clips in which a team's own recogniser, under the same name, now hears other words."""
    if baseline.recogniser.is_pinned or not run.header.recogniser.should_agree_with(baseline.recogniser):
        return []
    return sorted(
        {n for each in run.canaries for n in sameness.differing(each.clips, baseline.canaries.clips)}
    )


def misfit(baseline: Baseline, header: Header, suite: Suite) -> str | None:
    """What can be told before the first trial. Another model or firmware fits: it is the candidate."""
    if outdated := from_other_rig(baseline, advice_for(header.options, suite)):
        return outdated
    if header.other_rig:
        return f"This run is from {header.other_rig}, whose figures mean something else. Run again."
    then, now = sameness.circumstances(baseline.system), sameness.circumstances(header.system)
    others = [f"its {k} is {then[k]}, and this run's is {now[k]}" for k in sameness.differing(then, now)]
    others += _miscounted(baseline, suite)
    if baseline.canaries.clips.keys().isdisjoint(baseline.clips):  # withdrawals can take them all
        others.append("it has no canary clip, so no machine can be checked against it")
    for listener in header.listeners[1:]:  # only the first may be a candidate
        if not baseline.listeners[-1].should_agree_with(listener):
            others.append(f"it has no results of the reference recogniser, {listener}")
    changes = suite_changes(baseline, header.stimuli, suite)
    if not (found := [*(f"{what}: {names(clips)}" for what, clips in changes.items() if clips), *others]):
        return None
    advice = advice_for(header.options, suite, *["--all"] * bool(others and any(changes.values())))
    return (
        f"{baseline_path(Path(), header.system).as_posix()} does not fit this run: {'; '.join(found)}. "
        f"If the change is meant, accept it with {advice}."
    )


def _miscounted(baseline: Baseline, suite: Suite) -> Iterator[str]:
    for name, clip in baseline.clips.items():
        fixture = suite.fixtures.get(Clip.named(name).fixture)
        for scores in clip.listeners:
            if fixture and scores.transcripts and clip.answer_hash == fixture.answer_hash:
                errors = {
                    text: align(fixture.text, text, fixture.language).errors
                    for text in set(scores.transcripts)
                }
                recounted = tuple(errors[text] for text in scores.transcripts)
                if (recounted, align(fixture.text, "", fixture.language).words) != (
                    scores.errors,
                    scores.words,
                ):
                    yield f"its count of words or errors in {name} is not what its own transcripts give"
                    return


def suite_changes(baseline: Baseline, stimuli: Mapping[str, str], suite: Suite) -> dict[str, list[str]]:
    """The clips in which the suite has left the baseline behind, by what happened to them."""
    known, identity = baseline.clips, baseline.identity
    here = {name: fixture for name, fixture in suite.fixtures.items() if not fixture.unavailable}
    made_from = {name: fixture.sha256[:16] for name, fixture in here.items()} | dict(stimuli)
    made_from = {
        name: made
        for name, made in made_from.items()
        if (clip := Clip.named(name)).fixture in here and not Rung.named(clip.condition)
    }
    answers = {clip: here[name].answer_hash for clip in known if (name := Clip.named(clip).fixture) in here}
    return {
        "added since": sorted(set(made_from) - set(known)),
        "removed since": [c for c in known if Clip.named(c).fixture not in suite.fixtures],
        "audio changed": [c for c, made in made_from.items() if c in known and known[c].stimulus != made],
        "merged in from another baseline": [
            clip
            for clip in made_from
            if clip in known and (by := known[clip].extension) and by.of != identity
        ],
        REVISED: [clip for clip, answer in answers.items() if known[clip].answer_hash != answer],
    }


def doubts(before: Summary, run: Run, remedy: str) -> Iterator[str]:
    """Where the recognisers or the loudspeaker are not as they were. `remedy` makes both sides anew."""
    for number, listener in enumerate(run.header.listeners):
        if doubt := _of_listener(before.heard_by(number), run, number, listener):
            yield f"{doubt}, or {remedy}."
    then, now = before.reference_level_db, speaker_level_db(run)
    if then is not None and now is not None and abs(now - then) > SPEAKER_DRIFT_DB:
        yield (
            f"The reference microphone hears the loudspeaker {now - then:+.1f} dB from before. "
            "The bench has changed, not the firmware: put the volume back, or run `rig calibrate`."
        )


def _of_listener(before: Summary, run: Run, number: int, here: RecogniserIdentity) -> str | None:
    then = before.recogniser
    if here.has_name_of(then) and here.weights_sha256 != then.weights_sha256:
        return (
            f"{here.model} has other weights here ({here.weights_sha256[:9]}) than it had before "
            f"({then.weights_sha256[:9]}). Put those back, by recogniser.revision if the model is on the hub"
        )
    for canaries in run.canaries if here.is_pinned and here.should_agree_with(then) else ():
        for fixture, was in before.canaries.clips.items():
            if (now := canaries.listeners[number].get(fixture)) and not now.agrees_with(was):
                return (
                    f"{canaries.machine} does not transcribe as {before.canaries.machine} did: "
                    f"the canary {fixture} has score {now.logprob}, against {was.logprob}"
                    f"{', and other words' if now.text_sha256 != was.text_sha256 else ''}. "
                    "Install the versions in constraints.txt, pin recogniser.instruction_set everywhere"
                )
    return None
