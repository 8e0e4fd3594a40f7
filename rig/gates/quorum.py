"""Each clip passes in enough of its repetitions, or is a hard clip and has become no worse."""

from collections.abc import Sequence
from typing import Literal

from rig.gates.gate import Evidence, Gate, Outcome, Traits
from rig.gates.hard import how_worse
from rig.suite.config import Quorum
from rig.text import count, was
from rig.trial import Trial, by_clip

Decision = Literal["pass", "fail", "unmeasured"]


def _by_count(trials: Sequence[Trial], quorum: Quorum) -> Decision:
    needed, outcomes = quorum.needed_of(len(trials)), [trial.outcome for trial in trials]
    if outcomes.count("pass") >= needed:
        return "pass"
    return "fail" if outcomes.count("pass") + outcomes.count("invalid") < needed else "unmeasured"


def decide(trials: Sequence[Trial], evidence: Evidence) -> tuple[Decision, str]:
    """For one clip, with what is wrong if it fails."""
    quorum, before = evidence.suite.config.quorum, evidence.hard.get(trials[0].clip)
    if (decision := _by_count(trials, quorum)) != "fail":
        return decision, ""
    if before and not any(trial.fault for trial in trials):
        heard = [trial for trial in trials if trial.transcript is not None]
        if worse := how_worse(
            heard, before, quorum, among=len(evidence.hard), same_listener=not evidence.other_listener
        ):
            return "fail", f"a hard clip has become worse: {worse}"
        return "pass" if len(heard) == len(trials) else "unmeasured", ""
    failed = next(trial for trial in trials if trial.outcome == "fail")
    passes = sum(trial.outcome == "pass" for trial in trials)
    tally = f"{passes} of {len(trials)} runs passed, {quorum.needed_of(len(trials))} needed"
    return "fail", f"{tally}: {'; '.join(failed.reasons)}"


class QuorumGate(Gate):
    TRAITS = Traits(
        reads="word_errors",
        failure="Clips were misheard too often",
        standing_why="Each fixture has to be heard correctly in most of its runs.",
        needs_all_repetitions=True,
        suggests_hard=True,
        fails_early=True,
    )
    kind: Literal["quorum"]

    def judge(self, evidence: Evidence) -> Outcome:
        if not (clips := by_clip(evidence.unwaived)):
            return evidence.nothing_to_judge()
        decisions = {clip: decide(trials, evidence) for clip, trials in clips.items()}
        problems = [
            evidence.problem(next(trial for trial in clips[clip] if trial.outcome == "fail"), wrong)
            for clip, (decision, wrong) in decisions.items()
            if decision == "fail"
        ]
        if problems:
            share = f"{len(problems)} of {count(len(clips), 'clip')}"
            how = "lost or misheard" if any(trial.fault for trial in evidence.unwaived) else "misheard"
            failure = f"{share} {was(len(problems))} {how} too often"
            return Outcome("fail", f"{share} missed the quorum", problems, failure=failure)
        if undecided := sum(decision == "unmeasured" for decision, _ in decisions.values()):
            return Outcome("unmeasured", f"too few valid trials for {count(undecided, 'clip')}")
        hard = len(clips.keys() & evidence.hard.keys())
        held = f", and {count(hard, 'hard clip')} did no worse than in the baseline" if hard else ""
        return Outcome("pass", f"{count(len(clips) - hard, 'clip')} met the quorum{held}")

    def stays_failed(self, evidence: Evidence) -> bool:
        """A hard clip is held to its means, so it needs all of its repetitions."""
        return any(
            decide(trials, evidence)[0] == "fail"
            for clip, trials in by_clip(evidence.unwaived).items()
            if clip not in evidence.hard or all(trial.outcome != "invalid" for trial in trials)
        )
