"""Each clip passes in enough of its repetitions. One that does not is a suspect."""

from collections.abc import Iterator, Sequence
from typing import Literal

from rig.baseline import budget, losses
from rig.baseline.results import scores_of
from rig.baseline.summary import ClipScores
from rig.baseline.suspects import CLIP_SCREEN, Suspect, against_quorum, at_one_look, in_looks
from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.gates.suspects import with_suspects
from rig.suite.config import Quorum
from rig.suite.fixtures import Fixture
from rig.text import count, was
from rig.trial import Trial, by_clip


def _passes(trials: Sequence[Trial]) -> int:
    return sum(trial.outcome == "pass" for trial in trials)


def meets(trials: Sequence[Trial], quorum: Quorum) -> bool:
    return _passes(trials) >= quorum.needed_of(len(trials))


def meets_when_heard(trials: Sequence[Trial], quorum: Quorum) -> bool:
    """For a call: in the trials that had its help phrase."""
    return meets([trial for trial in trials if trial.help_heard is not False], quorum)


def _accepted(before: ClipScores | None, fixture: Fixture, quorum: Quorum) -> ClipScores | None:
    """Failures that nobody accepted excuse nothing, as when a waiver is lifted or max_wer is lowered."""
    if not before or before.hard:
        return before
    within = sum(errors <= fixture.max_wer * before.words + 1e-9 for errors in before.errors)
    return before if min(before.passed, within) >= quorum.needed_of(before.repetitions) else None


def _blocks_anyway(trials: Sequence[Trial], evidence: Evidence) -> bool:
    """The run has then failed on this very clip, so nothing is left to confirm."""
    is_steady = not evidence.is_accepted_call(trials[0].clip)
    return any(
        t.fault or t.false_help or (t.help_heard is False and is_steady and not t.device_decides)
        for t in trials
    )


def suspect_of(trials: Sequence[Trial], evidence: Evidence) -> Suspect | None:
    """For one clip."""
    suite, clip = evidence.suite, trials[0].clip
    quorum, risk, fixture = (
        suite.config.quorum,
        suite.budget.for_clip(budget.CLIPS),
        suite.fixtures[trials[0].fixture],
    )
    screened = [trial for trial in trials if not (evidence.grows and trial.is_added)]
    missing = sum(trial.outcome == "invalid" for trial in screened)
    if _passes(screened) + missing >= (needed := quorum.needed_of(len(screened))):
        return None
    before = _accepted(evidence.known.get(clip), fixture, quorum)
    if not before and any(t.device_decides for t in trials) and not _blocks_anyway(screened, evidence):
        return None
    if _blocks_anyway(screened, evidence) or not (before or evidence.grows):
        tally = f"{_passes(screened)} of {len(screened)} runs passed, {needed} needed"
        return Suspect(clip, "worse", tally, len(screened))
    if not before:
        return against_quorum(trials, quorum, risk)

    def lost(own: Sequence[Trial]) -> Iterator[losses.Loss]:
        after = scores_of(own, fixture.entities)
        return losses.of_words(before, after, fixture, scored=not evidence.other_listener)

    if evidence.grows:
        return in_looks(trials, lost, risk, CLIP_SCREEN, lambda own: not (before.hard or meets(own, quorum)))
    return None if missing else at_one_look(clip, lost(trials), risk, 0)


def status_of(trials: Sequence[Trial], evidence: Evidence) -> Literal["pass", "fail", "unmeasured"]:
    """For one clip. A waived one is never played further, so its count decides."""
    is_whole = all(trial.outcome != "invalid" for trial in trials)
    if meets(trials, evidence.suite.config.quorum) and not any(trial.is_added for trial in trials):
        return "pass"
    if evidence.suite.fixtures[trials[0].fixture].waiver and is_whole:
        return "fail"
    result = suspect.result if (suspect := suspect_of(trials, evidence)) else None
    return "fail" if result == "worse" else "pass" if is_whole and result != "open" else "unmeasured"


class QuorumGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        failure="Clips were misheard too often",
        standing_why="Each fixture has to be heard correctly in most of its runs.",
        spends=budget.CLIPS,
        confirms=True,
        suggests_hard=True,
        fails_early=True,
    )
    kind: Literal["quorum"]

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.unwaived)):
            return evidence.nothing_to_judge()
        suspects = [found for trials in clips.values() if (found := suspect_of(trials, evidence))]
        worse = sum(each.result == "worse" for each in suspects)
        how = "lost or misheard" if any(trial.fault for trial in evidence.unwaived) else "misheard"
        at_least = "At least " if any(each.result == "open" for each in suspects) else ""
        failure = f"{at_least}{worse} of {count(len(clips), 'clip')} {was(worse)} {how} too often"
        hard, quorum = sum(map(evidence.is_hard, clips)), evidence.suite.config.quorum
        short = [own for own in clips.values() if not meets(own, quorum)]
        met = len(clips) - hard - sum(not evidence.is_hard(own[0].clip) for own in short)
        held = f", and {count(hard, 'hard clip')} {was(hard)} held to the baseline" if hard else ""
        if left := sum(own[0].device_decides and not evidence.is_hard(own[0].clip) for own in short):
            held += f"; the device's own event decides {left} more"
        outcome = Outcome("pass", f"{count(met, 'clip')} met the quorum{held}")
        if lacking := sum(any(trial.outcome == "invalid" for trial in own) for own in short):
            outcome = Outcome("unmeasured", f"too few valid trials for {count(lacking, 'clip')}")
        return with_suspects(outcome, suspects, clips, evidence, failure)
