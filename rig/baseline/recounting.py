"""A baseline whose errors were counted by rules that forgave less, counted again from its transcripts."""

import re

from rig.baseline.file import Baseline
from rig.baseline.results import scores_of
from rig.baseline.summary import ClipScores, ClipSummary
from rig.records import Clip
from rig.scoring import normalise
from rig.scoring.language import CHARACTER
from rig.suite.marking import with_transcript
from rig.suite.suite import Suite
from rig.trial import Trial

_OF_THE_WORDS = {
    "words", "errors", "passed", "help_missed", "false_help", "entities_lost", "entity_missed",
    "negation_changed", "invented_text", "non_english",
}  # fmt: skip


def _scores(clip: Clip, then: ClipScores, suite: Suite) -> ClipScores:
    if not (
        trials := [with_transcript(Trial(*clip, 1, "invalid"), text, suite) for text in then.transcripts]
    ):
        return then
    now = scores_of(trials, suite.fixtures[clip.fixture].entities)
    if (now.words, now.errors) == (then.words, then.errors):
        return then
    forgiven = max(then.help_missed - now.help_missed, 0)
    counts = now.model_dump(include=_OF_THE_WORDS)
    return then.replaced(**counts, call_missed=max(then.call_missed - forgiven, 0))


def _clip(clip: Clip, then: ClipSummary, suite: Suite) -> ClipSummary:
    """With no transcripts its counts stand, unless they are now of characters: `extend` then renews it."""
    fixture = suite.fixtures.get(clip.fixture)
    if not fixture or then.answer_hash not in (fixture.answer_hash, fixture.plain_answer_hash):
        return then
    now = then.with_listeners([_scores(clip, each, suite) for each in then.listeners])
    is_stale = re.search(CHARACTER, fixture.text) and not all(each.transcripts for each in now.listeners)
    return now.replaced(answer_hash="0" * 16) if is_stale else now


def recounted(baseline: Baseline, suite: Suite) -> Baseline:
    if not baseline.needs_recount:
        return baseline
    clips = {name: _clip(Clip.named(name), clip, suite) for name, clip in baseline.clips.items()}
    return baseline.replaced(clips=clips, normaliser_version=normalise.VERSION)
