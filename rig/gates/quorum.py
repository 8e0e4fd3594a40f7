"""Each clip passes in enough of its repetitions."""

from collections.abc import Sequence
from typing import Literal

from rig.gates.gate import Evidence, Gate, Outcome, Traits, Trial, by_clip
from rig.suite.config import Quorum
from rig.text import count


def decide(trials: Sequence[Trial], quorum: Quorum) -> Literal["pass", "fail", "unmeasured"]:
    needed, outcomes = quorum.needed_of(len(trials)), [trial.outcome for trial in trials]
    if outcomes.count("pass") >= needed:
        return "pass"
    return "fail" if outcomes.count("pass") + outcomes.count("invalid") < needed else "unmeasured"


class QuorumGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        standing_why="Each fixture has to be heard correctly in most of its runs.",
        needs_all_repetitions=True,
        suggests_waiver=True,
    )
    kind: Literal["quorum"]

    def judge(self, evidence: Evidence) -> Outcome:
        quorum, clips = evidence.suite.config.quorum, by_clip(evidence.unwaived)
        if not clips:
            return evidence.nothing_to_judge()
        decisions = {clip: decide(trials, quorum) for clip, trials in clips.items()}
        problems, judged = [], count(len(clips), "clip")
        for clip, trials in clips.items():
            if decisions[clip] == "fail":
                failed = next(trial for trial in trials if trial.outcome == "fail")
                passes = sum(trial.outcome == "pass" for trial in trials)
                tally = f"{passes} of {len(trials)} runs passed, {quorum.needed_of(len(trials))} needed"
                problems.append(evidence.problem(failed, f"{tally}: {'; '.join(failed.reasons)}"))
        if problems:
            return Outcome("fail", f"{len(problems)} of {judged} missed the quorum", problems)
        if undecided := list(decisions.values()).count("unmeasured"):
            return Outcome("unmeasured", f"too few valid trials for {count(undecided, 'clip')}")
        return Outcome("pass", f"{judged} met the quorum")
