"""What the rig would never have written in a baseline. A gate that trusted it could pass anything."""

from collections.abc import Iterator, Sized
from math import isfinite

from rig.baseline.summary import ClipScores, Summary
from rig.signal import wiring
from rig.signal.measures import (
    BANDS_HZ,
    DEFAULT_TOLERANCES,
    PLAYBACK_TOLERANCES,
    SINCE_0_2,
    Measures,
    has_playback,
)

# A capture has all of a group or none of it.
_TAKEN_TOGETHER = (
    ("capture_dbfs", "swapped_percent", "reordered_percent", "doubled_percent", "unused_bits"),
    (
        "level_db", "speech_dbfs", *BANDS_HZ, "noise_dbfs", "hum_dbfs", "whine_dbfs", "dc_percent",
        "clipped_percent", "silenced_percent", "stuck_ms", "dropout_ms", "replayed_ms", "wrap_count",
        "click_count",
    ),
    ("match_db", "lost_ms", "repeated_ms", "cut_start_ms", "cut_end_ms"),
    ("distortion_db", "gated_percent"),
)  # fmt: skip


def contradictions(baseline: Summary, runs_merged: int) -> Iterator[str]:
    for name, clip in baseline.clips.items():
        wrong = [each for scores in clip.listeners for each in _in_counts(scores, runs_merged)]
        wrong += _in_measures(clip.signal)
        for scene, ladder in clip.edges.items():
            heard, scored = (
                {rung: len(own) for rung, own in each.items()} for each in (ladder.heard, ladder.scores)
            )
            if not heard or (scored and scored != heard):
                wrong.append(f"has no trials in {scene}, or scores for other trials than it has")
        if clip.words and clip.passed == clip.repetitions and clip.signal.get("capture_dbfs") is None:
            wrong.append("was heard every time in a capture that was silent")
        if len(clip.listeners) != len(baseline.listeners):
            wrong.append("and the baseline disagree on whether there is a reference recogniser")
        yield from (f"{name} {each}" for each in wrong)
    for name, measures in baseline.unbroken.items():
        yield from (f'the step "{name}" {each}' for each in _in_measures(measures))
    if (start := baseline.system.start) and start.forgets and not baseline.unbroken:
        yield "its trials start afresh, and it has no unbroken sequence"
    if set(baseline.channel_check) != set(wiring.steps(baseline.system.injected_channels)):
        yield "its channel check does not fit the channels that its firmware declares"


def _in_counts(clip: ClipScores, runs_merged: int) -> Iterator[str]:
    repetitions = clip.repetitions
    if repetitions < max(runs_merged, 1):
        yield f"has errors for {repetitions} repetitions, and the baseline merges {runs_merged}"
    lists: tuple[Sized, ...] = (
        clip.transcripts,
        clip.entities_lost,
        clip.hearing,
        clip.help_hearing,
        *clip.entity_hearing,
    )
    lists += (clip.task_lost, *(each[:repetitions] for each in clip.answers_s.values()))
    if any(len(each) not in (0, repetitions) for each in lists):
        yield "has lists for different numbers of repetitions"
    counts = (clip.passed, clip.invented_text, clip.non_english, clip.help_missed, clip.false_help)
    others = (clip.control_passed or 0, clip.speech_attributable or 0, clip.call_missed, *clip.entity_missed)
    if max(*counts, *others, clip.added + 1) > repetitions:
        yield f"counts more trials than its {repetitions}"
    if min(clip.words, *counts, *others, clip.added, *clip.errors, *clip.entities_lost) < 0:
        yield "has a negative count"


def _in_measures(measures: Measures) -> Iterator[str]:
    if any(name in measures for name in PLAYBACK_TOLERANCES):
        yield from (f"has no {name}" for name in PLAYBACK_TOLERANCES if measures.get(name) is None)
    if lacking := [
        name for name in ("stimulus_dbfs", *DEFAULT_TOLERANCES) if name not in (*measures, *SINCE_0_2)
    ]:
        yield f"has no {lacking[0]}"
    elif measures["stimulus_dbfs"] is None:
        yield "has no level for its stimulus"
    yield from (f"has a {name} of {value}" for name, value in measures.items() if not isfinite(value or 0))
    for group in _TAKEN_TOGETHER[:1] if has_playback(measures) else _TAKEN_TOGETHER:
        null = [name for name in group if name in measures and measures[name] is None]
        taken = [name for name in group if measures.get(name) is not None]
        if null and taken:
            yield f"has no {null[0]}, which is always measured with its {taken[0]}"
