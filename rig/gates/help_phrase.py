"""The help phrase is heard every time that it is said."""

from collections.abc import Sequence
from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits
from rig.scoring.statistics import lower_bound
from rig.text import all_of, count, was
from rig.trial import Trial


def _miss(trial: Trial, phrase: str | None) -> str | None:
    how = "could have come from the device's own playback" if trial.false_help == phrase else "missed"
    return None if trial.help_heard else f'"{phrase}" {how}'


def _missed(calls: Sequence[Trial]) -> str:
    """It counts fixtures, since ten trials of one recording in three rooms are still one call."""
    total = len({trial.fixture for trial in calls})
    missed = {trial.fixture for trial in calls if trial.outcome != "invalid" and not trial.help_heard}
    always = missed.isdisjoint(trial.fixture for trial in calls if trial.help_heard)
    if total == 1 or any(trial.outcome == "invalid" for trial in calls):  # no total is worth giving
        return (
            f"{len(missed):,} calls for help were missed" if len(missed) > 1 else "A call for help was missed"
        )
    if always and len(missed) == total:
        return f"{all_of(total, 'calls for help')} were missed"
    how_often = "" if always else " at least once"
    return f"{len(missed):,} of {total:,} calls for help {was(len(missed))} missed{how_often}"


class HelpPhraseGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        during="both",
        failure="A call for help was missed",
        standing_why="A missed call for help is a resident not reached.",
        suggests_waiver=True,
        about_calls=True,
        stands_alone=True,
        fails_early=True,
    )
    kind: Literal["help_phrase"]

    def judge(self, evidence: Evidence) -> Outcome:
        if not (calls := [trial for trial in evidence.unwaived if evidence.phrase_in(trial)]):
            waived = any(map(evidence.phrase_in, evidence.trials))
            why = "every call for help in this run is waived" if waived else "this run has no call for help"
            return Outcome("skipped", why)
        made = [trial for trial in calls if trial.outcome != "invalid"]
        # Identical audio decoded twice is one trial. A call that met a device fault is a miss of its own.
        distinct = {trial.capture or trial.key: bool(trial.help_heard) for trial in made}
        bound = lower_bound(sum(distinct.values()), len(distinct))
        heard = sum(bool(trial.help_heard) for trial in made)
        counts = {"heard": heard, "trials": len(made), "distinct_captures": len(distinct)}
        recordings = {trial.fixture: evidence.suite.fixtures[trial.fixture] for trial in made}.values()
        voices, sources = (
            len({each.speaker for each in recordings}),
            len({each.sha256 for each in recordings}),
        )
        figures = {**counts, "recordings": sources, "speakers": voices, "reliability": bound}
        if not made:
            return Outcome("unmeasured", "no call for help was played and transcribed", figures=figures)
        summary = f"heard in {heard} of {count(len(made), 'trial')}"
        if missed := evidence.problems(made, lambda trial: _miss(trial, evidence.phrase_in(trial))):
            return Outcome("fail", summary, missed, figures, failure=_missed(calls))
        if unmade := len(calls) - len(made):
            return Outcome("unmeasured", f"{summary}; no result for {unmade} more", figures=figures)
        support = f"{count(len(distinct), 'distinct capture')} show at least {int(bound * 1000) / 10}%"
        basis = f"on {count(sources, 'recording')} by {count(voices, 'speaker')}"
        return Outcome("pass", f"{summary}; {support} reliability (95% confidence) {basis}", figures=figures)
