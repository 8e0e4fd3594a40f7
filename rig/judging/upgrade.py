"""An older baseline under a newer rig. It still gates on all that it holds."""

from rig.baseline.file import Baseline, RescoredBaseline
from rig.baseline.fit import update_advice
from rig.baseline.results import word_counts
from rig.judging.trials import with_transcript
from rig.records import Clip
from rig.scoring import normalise
from rig.suite.suite import Suite
from rig.text import names
from rig.trial import Trial


def stored_trials(baseline: Baseline, clip: Clip, suite: Suite) -> list[Trial]:
    """The baseline's transcripts of a clip, scored by today's rules. It has none of a restricted fixture."""
    return [
        with_transcript(Trial(*clip, repetition, "invalid"), transcript, suite)
        for repetition, transcript in enumerate(baseline.clips[clip.name].transcripts, 1)
    ]


def _is_unmoved(baseline: Baseline, name: str, suite: Suite) -> bool:
    """For a clip with no transcripts. One that was heard perfectly can do without them."""
    fixture = suite.fixtures.get(Clip.named(name).fixture)
    if not fixture or fixture.absent or any(baseline.clips[name].errors):
        return False
    return normalise.scores_as_in(baseline.normaliser_version, fixture.text)


def rescored(baseline: Baseline, suite: Suite) -> Baseline:
    """So that a change in the rules is never taken for a change in the firmware.

    A baseline does not keep the downstream's answers, so tasks hold only where the words score as they did.
    """
    if baseline.normaliser_version == normalise.VERSION:
        return baseline
    clips, stale = dict(baseline.clips), {name for name, c in baseline.clips.items() if not c.transcripts}
    for clip in map(Clip.named, baseline.clips.keys() - stale):
        if clip.fixture in suite.fixtures:
            clips[clip.name] = clips[clip.name].replaced(**word_counts(stored_trials(baseline, clip, suite)))
    stale = {name for name in stale if not _is_unmoved(baseline, name, suite)}
    moved = {name for name, clip in baseline.clips.items() if clip.errors != clips[name].errors}
    tasks = {name for name in stale | moved if clips[name].control_passed is not None}
    return RescoredBaseline(**dict(baseline, clips=clips, stale_words=stale, stale_tasks=tasks))


def upgrade_note(baseline: Baseline) -> str | None:
    """Which newer checks need a fresh baseline."""
    newer = baseline.newer_measures
    waiting = [f"the signal measure{'s' * (len(newer) > 1)} {', '.join(newer)}"] if newer else []
    if baseline.system.firmware and not baseline.system.start:
        waiting.append(
            "a stated start for each trial, without which an AGC carries over from the trial before"
        )
    if not baseline.counts_waived:
        waiting.append("the hearing score, and waived clips in the paired gates")
    if baseline.recogniser.skips_speech:
        waiting.append("decoding again the speech that a transcript leaves out")
    if baseline.recogniser.pads_to_15_s:
        waiting.append("a window that fits each capture, which makes transcription quicker")
    if isinstance(baseline, RescoredBaseline):
        stale = {"word errors": baseline.stale_words, "tasks": baseline.stale_tasks}
        waiting += [f"a like-for-like count of {k} in {names(sorted(v))}" for k, v in stale.items() if v]
    if not waiting:
        return None
    return (
        "The baseline is from an older rig, and gates on all that it holds. "
        f"These wait for {update_advice(baseline.system)}: {'; '.join(waiting)}."
    )
