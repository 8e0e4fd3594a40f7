"""The help phrase is heard every time that it is said."""

from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits, by_clip
from rig.scoring.statistics import lower_bound
from rig.text import count


class HelpPhraseGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        standing_why="A missed call for help is a resident not reached.",
        suggests_waiver=True,
        about_calls=True,
        shown_problems=12,
    )
    kind: Literal["help_phrase"]

    def judge(self, evidence: Evidence) -> Outcome:
        fixtures = evidence.suite.fixtures
        calls = [trial for trial in evidence.unwaived if fixtures[trial.fixture].help_phrase]
        if not calls:
            return Outcome("warn", "this run tests no call for help")
        made = [trial for trial in calls if trial.outcome != "invalid"]
        # Identical audio decoded twice is one trial. A call that met a device fault is a miss of its own.
        distinct = {trial.capture or trial.key: bool(trial.help_heard) for trial in made}
        bound = lower_bound(sum(distinct.values()), len(distinct))
        heard = sum(bool(trial.help_heard) for trial in made)
        figures = {
            "heard": heard,
            "trials": len(made),
            "distinct_captures": len(distinct),
            "reliability": bound,
        }
        problems = []
        for trials in by_clip(made).values():
            if missed := [trial for trial in trials if not trial.help_heard]:
                phrase = fixtures[missed[0].fixture].help_phrase
                problems.append(evidence.problem_in(missed, trials, f'"{phrase}" missed'))
        summary = f"heard in {heard} of {count(len(made), 'trial')}"
        if problems:
            return Outcome("fail", summary, tuple(problems), figures)
        if len(made) < len(calls):
            return Outcome(
                "unmeasured", f"{summary}; {len(calls) - len(made)} could not be made", figures=figures
            )
        support = (
            f"{count(len(distinct), 'distinct capture')} show at least {int(bound * 1000) / 10}% reliability"
        )
        return Outcome("pass", f"{summary}; {support} (95% confidence)", figures=figures)
