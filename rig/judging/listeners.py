"""What changed with the recogniser, and whether a loss is the audio's or the recogniser's."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from rig.baseline import fit
from rig.baseline.hearing import Hearing
from rig.baseline.summary import Summary
from rig.gates.gate import Evidence
from rig.gates.registry import traits_of
from rig.gates.verdict import GateResult
from rig.judging.assessment import Assessment
from rig.judging.metrics import metrics_of
from rig.judging.report import ClipMoves, SecondOpinion, Worse
from rig.recorded_run import Run
from rig.text import count, names
from rig.trial import Trial

_MOVED_ERRORS = 0.5  # a run


def _recogniser_changed(run: Run, baseline: Summary) -> bool:
    renamed = not run.header.recogniser.should_agree_with(baseline.recogniser)
    return renamed or bool(fit.other_canary_words(baseline, run))


def _other_words_for_same_audio(trials: Sequence[Trial], baseline: Summary) -> tuple[int, int]:
    """How many captures came out otherwise, of those that are the baseline's sample for sample."""
    then = {
        capture: text
        for clip in baseline.clips.values()
        for capture, text in zip(clip.captures, clip.transcripts, strict=False)
    }
    same = [t for t in trials if t.transcript is not None and Path(t.capture or "").stem in then]
    return sum(then[Path(t.capture or "").stem] != t.transcript for t in same), len(same)


def warnings(run: Run, trials: Sequence[Trial], baseline: Summary | None) -> Iterator[str]:
    own = run.header.recogniser
    if retries := sum(analysis.retries for analysis in run.analyses.values()):
        yield f"{count(retries, 'request')} to the recogniser failed, and had to be made again."
    if own.is_pinned or not (baseline and own.should_agree_with(baseline.recogniser)):
        return
    other, same = _other_words_for_same_audio(trials, baseline)
    found = [f"{other} of {count(same, 'capture')}"] if other else []
    found += [f"the canary {names(clips)}"] if (clips := fit.other_canary_words(baseline, run)) else []
    if found:
        yield (
            f"The recogniser hears other words than it did for the baseline in the very same audio "
            f"({' and '.join(found)}). It has changed behind its name, or it varies. "
            "`rig prove` measures that."
        )


def clip_moves(run: Run, evidence: Evidence) -> ClipMoves | None:
    """Only where the recogniser is the candidate. The largest move comes first."""
    if not (evidence.baseline and _recogniser_changed(run, evidence.baseline)):
        return None
    sides = evidence.words
    moves = {clip: fmean(sides.after[clip].errors) - fmean(sides.before[clip].errors) for clip in sides.clips}
    moved = sorted(
        (clip for clip in moves if abs(moves[clip]) >= _MOVED_ERRORS), key=lambda c: -abs(moves[c])
    )
    return ClipMoves(tuple(c for c in moved if moves[c] < 0), tuple(c for c in moved if moves[c] > 0))


def _audio_changed(run: Run, gates: Sequence[GateResult], evidence: Evidence) -> bool:
    """Captures also differ by seed, by dither and through the air, so the signal gate decides."""
    if not (baseline := evidence.baseline):
        return False
    known = {capture for clip in baseline.clips.values() for capture in clip.captures}
    if all(Path(trial.capture or "").stem in known for trial in evidence.trials):
        return False
    then, now = (
        each.firmware and each.firmware.replaced(board="") for each in (baseline.system, run.header.system)
    )
    return then != now or bool(run.header.options.fault) or any(gate.findings for gate in gates)


def _whose_loss(
    run: Run, gates: Sequence[GateResult], evidence: Evidence, comparison: Hearing | None
) -> tuple[Worse, str]:
    on_words = [gate for gate in gates if traits_of(gate.kind).reads_words]
    own, whisper = (
        any(g.status == "fail" and g.of_reference == side for g in on_words) for side in (False, True)
    )
    whisper = whisper or bool(comparison and comparison.result in ("worse", "mixed"))
    changed = bool(evidence.baseline and _recogniser_changed(run, evidence.baseline))
    if not (own or whisper):
        return "neither", ""
    if not evidence.baseline:
        if whisper:
            return "audio", "Look at the audio: the reference Whisper does not hear it rightly."
        return "recogniser", "Look at the recogniser: the reference Whisper hears the same captures rightly."
    if not whisper and not _audio_changed(run, gates, evidence):
        return (
            "recogniser",
            "The recogniser got worse, not the audio: the reference Whisper hears it as before.",
        )
    if whisper:
        what = "The audio got worse: the reference Whisper hears it worse"
        what += " too" if own else ", though the recogniser copes"
    else:
        what = "The audio changed: the reference Whisper reads through that, and the recogniser does not"
    return (
        ("both", f"{what}. The recogniser has changed as well.") if own and changed else ("audio", f"{what}.")
    )


def second_opinion(run: Run, found: Assessment, hears: Hearing | None) -> SecondOpinion | None:
    """That of the last listener, if there are two. `hears` is against its own part of the baseline."""
    if len(found.listeners) == 1:
        return None
    worse, detail = _whose_loss(run, found.gates, found.evidence, hears)
    metrics = metrics_of(found.listeners[-1].trials)
    return SecondOpinion(
        recogniser=run.header.listeners[-1], worse=worse, detail=detail, metrics=metrics, comparison=hears
    )
