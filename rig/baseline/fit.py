"""Whether a run may be held against a baseline. If not, that is never the firmware's fault."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median

from rig.baseline.file import Baseline, baseline_path
from rig.recorded_run import Run
from rig.records import Clip, Header, System
from rig.scoring import hearing, normalise
from rig.scoring.align import align
from rig.signal import measures
from rig.suite.suite import Suite
from rig.text import names

SPEAKER_DRIFT_DB = 2.0
REVISED = "expected answer changed"


def update_advice(system: System, command: str = "update") -> str:
    path = "" if system.path == "loopback" else f" --path {system.path}"
    return f"`rig baseline {command}{path} --reason TEXT`"


def missing(system: System) -> str:
    return (
        f"There is no baseline at {baseline_path(Path(), system).as_posix()}. "
        f"Record one on a system known to be good: {update_advice(system)}."
    )


def reference_level_db(run: Run) -> float | None:
    attempts = (run.valid_attempt(key) for key in run.header.plan)
    levels = [a.reference_level_db for a in attempts if a and a.reference_level_db is not None]
    return round(median(levels), 2) if levels else None


def doubts(baseline: Baseline, run: Run) -> list[str]:
    """Where this machine or loudspeaker is not as the baseline's was."""
    then, now = baseline.of_reference(), run.of_reference()
    of_reference = _canary_problems(then, now) if then and now else ()
    return [*_canary_problems(baseline, run), *of_reference, *_speaker_problems(baseline, run)]


def other_listener(one: Baseline | Header, other: Header) -> str | None:
    """Why their hearing scores mean different things, if they do."""
    if not other.recogniser.is_pinned:
        return "the recogniser gives no probabilities"
    if not one.recogniser.should_agree_with(other.recogniser):
        return "the recognisers differ"
    both = one.hearing_version and other.hearing_version
    return (
        "the versions of the score differ" if both and one.hearing_version != other.hearing_version else None
    )


def same_recognisers(one: Baseline | Header, other: Baseline | Header) -> bool:
    """By name, and the reference too."""
    ours, theirs = one.reference, other.reference
    references = ours.should_agree_with(theirs) if ours and theirs else ours == theirs
    return references and one.recogniser.should_agree_with(other.recogniser)


def other_canary_words(baseline: Baseline, run: Run) -> list[str]:
    """The canary clips in which a team's own recogniser, under the same name, now hears other words."""
    if baseline.recogniser.is_pinned or not run.header.recogniser.should_agree_with(baseline.recogniser):
        return []
    now = ((name, canary) for each in run.canaries for name, canary in each.clips.items())
    return sorted({name for name, canary in now if baseline.canaries.clips.get(name, canary) != canary})


def _setting(system: System) -> dict[str, str | None]:
    device = "virtual" if system.virtual else "a board"
    level = f"{system.speech_db_spl:g} dB" if system.speech_db_spl else "uncalibrated"
    start = "the state that the last one left"
    if system.start:  # a reset and a restart give the same state
        start = str(system.start.replaced(method="reset") if system.start.afresh else system.start)
    return {
        "path": system.path,
        "bench": system.bench,
        "device": device,
        "loudspeaker level": level,
        "start of each trial": start,
    }


def same_setting(one: System, other: System) -> bool:
    """Whatever state their trials started from."""
    return _setting(one.replaced(start=None)) == _setting(other.replaced(start=None))


def misfit(baseline: Baseline, header: Header, suite: Suite) -> str | None:
    """What can be told before the first trial. Another model or firmware fits: it is the candidate."""
    others = [*other_circumstances(baseline, header), *_miscounted(baseline, suite)]
    if baseline.canaries.clips.keys().isdisjoint(baseline.clips):  # withdrawals can take them all
        others.append("it has no canary clip, so no machine can be checked against it")
    theirs = baseline.of_reference()
    if header.reference and not (theirs and theirs.recogniser.should_agree_with(header.reference)):
        others.append(f"it has no results of the reference recogniser, {header.reference}")
    elif baseline.reference and theirs:
        others += _miscounted(theirs, suite)
    changes = suite_changes(baseline, header.stimuli, suite)
    if not (found := [*(f"{what}: {names(clips)}" for what, clips in changes.items() if clips), *others]):
        return None
    advice = update_advice(header.system, "update" if others or not can_be_extended(baseline) else "extend")
    return (
        f"{baseline_path(Path(), header.system).as_posix()} does not fit this run: {'; '.join(found)}. "
        f"If the change is meant, accept it with {advice}."
    )


def _miscounted(baseline: Baseline, suite: Suite) -> Iterator[str]:
    if baseline.normaliser_version != normalise.VERSION:  # its transcripts are scored again anyway
        return
    for name, clip in baseline.clips.items():
        fixture = suite.fixtures.get(Clip.named(name).fixture)
        if fixture and clip.transcripts and clip.answer_hash == fixture.answer_hash:
            errors = {text: align(fixture.text, text).errors for text in set(clip.transcripts)}
            recounted = tuple(errors[text] for text in clip.transcripts)
            if (recounted, align(fixture.text, "").words) != (clip.errors, clip.words):
                yield f"its count of words or errors in {name} is not what its own transcripts give"
                return


def can_be_extended(baseline: Baseline) -> bool:
    """New results can join only those that were taken by the same rules."""
    versions = baseline.normaliser_version, baseline.signal_version, baseline.hearing_version
    return versions == (normalise.VERSION, measures.VERSION, hearing.VERSION)


def other_circumstances(baseline: Baseline, header: Header) -> list[str]:
    then, now = _setting(baseline.system), _setting(header.system)
    spacings = baseline.system.microphone_spacing_m, header.system.microphone_spacing_m
    if all(spacings):
        then["microphone spacing"], now["microphone spacing"] = (f"{each} m" for each in spacings)
    found = [f"its {k} is {then[k]}, and this run's is {now[k]}" for k in now if then[k] != now[k]]
    for what, version, ours in (
        ("normaliser version", baseline.normaliser_version, normalise.VERSION),
        ("version of the signal measures", baseline.signal_version, header.signal_version),
        ("version of the hearing score", baseline.hearing_version, hearing.VERSION),
    ):
        if version > ours:  # an older baseline still gates on all that it holds
            found.append(f"its {what} is {version}, and this run's is {ours}")
    return found


def suite_changes(baseline: Baseline, stimuli: Mapping[str, str], suite: Suite) -> dict[str, list[str]]:
    """The clips in which the suite has left the baseline behind, by what happened to them."""
    known, identity = baseline.clips, baseline.identity
    here = {name: fixture for name, fixture in suite.fixtures.items() if not fixture.unavailable}
    made_from = {name: fixture.sha256[:16] for name, fixture in here.items()} | dict(stimuli)
    made_from = {clip: made for clip, made in made_from.items() if Clip.named(clip).fixture in here}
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


def _canary_problems(baseline: Baseline, run: Run) -> Iterator[str]:
    accepted, here = baseline.recogniser, run.header.recogniser
    if here.has_name_of(accepted) and here.weights_sha256 != accepted.weights_sha256:
        yield (
            f"{here.model} has other weights here ({here.weights_sha256[:9]}) than it had for the baseline "
            f"({accepted.weights_sha256[:9]}). Put those back, by recogniser.revision if the model is on "
            f"the hub, or accept these with {update_advice(run.header.system)}."
        )
    if not (baseline.recogniser.is_pinned and run.header.recogniser.should_agree_with(baseline.recogniser)):
        return
    if not run.canaries and (run.analyses or not run.stopped_early):  # the signal needs no recogniser
        yield "The canary clips were not transcribed, so this machine is unchecked. Use `rig run --resume`."
    for canaries in run.canaries:
        for fixture, then in baseline.canaries.clips.items():
            now = canaries.clips.get(fixture)
            if now and not now.agrees_with(then):
                yield (
                    f"{canaries.machine} does not transcribe as the baseline's machine did "
                    f"({baseline.canaries.machine}): the canary {fixture} has score {now.logprob}, "
                    f"against {then.logprob}"
                    f"{', and other words' if now.text_sha256 != then.text_sha256 else ''}. "
                    "Install the versions in constraints.txt, pin recogniser.instruction_set everywhere, "
                    "or record the baseline here."
                )
                return


def _speaker_problems(baseline: Baseline, run: Run) -> Iterator[str]:
    then, now = baseline.reference_level_db, reference_level_db(run)
    if then is not None and now is not None and abs(now - then) > SPEAKER_DRIFT_DB:
        yield (
            f"The reference microphone hears the loudspeaker {now - then:+.1f} dB from the baseline. "
            "The bench has changed, not the firmware: put the volume back, or run `rig calibrate`."
        )
