"""What the accepted build gets wrong. A pass means "no worse than that", so every report says what it is."""

from collections.abc import Mapping, Sequence

from rig.baseline.losses import entity_misses
from rig.baseline.summary import ClipSummary
from rig.gates.gate import Evidence
from rig.judging.report import AcceptedCall, Misheard
from rig.privacy.text import HIDDEN
from rig.records import Clip
from rig.suite.suite import Suite


def accepted_calls(listeners: Sequence[Evidence]) -> tuple[AcceptedCall, ...]:
    """The one that is missed most comes first. Each has the rate of the first listener that misses it."""
    found = {
        name: AcceptedCall.of(name, clip)
        for evidence in reversed(listeners)
        for name, clip in evidence.known.items()
        if clip.call_missed
    }
    return tuple(sorted(found.values(), key=lambda each: -each.missed / each.trials))


def misheard(suite: Suite, clips: Mapping[str, ClipSummary]) -> tuple[Misheard, ...]:
    """By the harm of losing the request, and then by how often. No restricted words are among them."""
    found = []
    for name, clip in clips.items():
        fixture = suite.fixtures.get(Clip.named(name).fixture)
        if fixture and any(clip.entities_lost) and fixture.answer_hash == clip.answer_hash:
            for entity, lost in zip(sorted(fixture.entities), entity_misses(clip, fixture), strict=True):
                words = HIDDEN if fixture.restricted else entity
                each = Misheard(clip=name, words=words, lost=lost, trials=clip.repetitions)
                found += [((fixture.impact or "", lost / clip.repetitions), each)] * bool(lost)
    return tuple(each for _, each in sorted(found, key=lambda item: item[0], reverse=True))
