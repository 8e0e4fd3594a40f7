"""The help phrase is heard every time that it is said, or for an accepted call, as often as it was."""

from collections.abc import Container, Sequence
from typing import Literal

from rig.baseline import budget, losses
from rig.baseline.fit import advice_for
from rig.baseline.hearing import CALLS_TOLERANCE
from rig.baseline.results import scores_of
from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits
from rig.gates.suspects import of_accepted_calls, with_suspects
from rig.options import PathOptions
from rig.scoring.statistics import lower_bound
from rig.suite.suite import Suite
from rig.text import all_of, count, was
from rig.trial import Trial, by_clip

_WORSE = "A call for help is heard worse than when it was accepted"


def _miss(trial: Trial, phrase: str | None) -> str | None:
    how = "could have come from the device's own playback" if trial.false_help == phrase else "missed"
    return None if trial.help_heard else f'"{phrase}" {how}'


def _missed(calls: Sequence[Trial], missed: set[str], *, some_waived: bool) -> str:
    """It counts fixtures, since ten trials of one recording in three rooms are still one call."""
    total = len({trial.fixture for trial in calls})
    always = missed.isdisjoint(trial.fixture for trial in calls if trial.help_heard)
    if total == 1 or any(trial.outcome == "invalid" for trial in calls):  # no total is worth giving
        return (
            f"{len(missed):,} calls for help were missed" if len(missed) > 1 else "A call for help was missed"
        )
    which = "calls for help" + " that count" * some_waived
    if always and len(missed) == total:
        return f"{all_of(total, which)} were missed"
    how_often = "" if always else " at least once"
    return f"{len(missed):,} of {total:,} {which} {was(len(missed))} missed{how_often}"


def _if_seldom(calls: Sequence[Trial], evidence: Evidence) -> str:
    """No baseline is long enough to find every call that is seldom missed. It blocks all the same."""
    missed, *others = (trial for trial in calls if trial.outcome != "invalid" and not trial.help_heard)
    then = evidence.known.get(missed.clip)
    if others or missed.fault or missed.false_help or not then or then.help_missed:
        return ""
    options = evidence.header.options if evidence.header else PathOptions()
    advice = advice_for(options, evidence.suite, "--accept-call", missed.clip, command="extend")
    return (
        f"; the baseline heard {missed.clip} in all {then.repetitions} of its trials. To learn whether the "
        f"accepted build misses it too, give that {advice}"
    )


class HelpPhraseGate(SafetyGate):
    TRAITS = Traits(
        reads="phrases",
        during="both",
        failure="A call for help was missed",
        standing_why="A missed call for help is a resident not reached.",
        spends=budget.CALLS,
        confirms=True,
        is_the_answer=True,
        about_calls=True,
        stands_alone=True,
        fails_early=True,
    )
    kind: Literal["help_phrase"]

    def missed(self, trial: Trial, suite: Suite) -> bool | None:
        """A late call, whose `run` is 0, is not transcribed."""
        is_due = suite.fixtures[trial.fixture].help_phrase and trial.run and not trial.device_decides
        return not trial.help_heard if is_due else None

    def judge(self, evidence: Evidence) -> Outcome:
        def lost(clip: str, trials: Sequence[Trial]) -> list[losses.Loss]:
            return list(
                losses.of_call(evidence.known[clip], scores_of(trials), scored=not evidence.other_listener)
            )

        calls = [trial for trial in evidence.unwaived if evidence.phrase_in(trial)]
        # One that was accepted for its event alone has always had its phrase heard.
        accepted = {
            clip: own
            for clip, own in by_clip(calls).items()
            if (evidence.is_accepted_call(clip) and evidence.known[clip].help_missed)
            or (clip in evidence.known and any(t.device_decides and not t.help_heard for t in own))
        }
        suspects = of_accepted_calls(accepted, lost, evidence, budget.CALLS, CALLS_TOLERANCE)
        return with_suspects(self._at_once(calls, accepted, evidence), suspects, accepted, evidence, _WORSE)

    def _at_once(self, calls: Sequence[Trial], accepted: Container[str], evidence: Evidence) -> Outcome:
        """The misses of an accepted call count in the reliability, and do not block by themselves."""
        if not calls:
            waived = any(map(evidence.phrase_in, evidence.trials))
            why = "every call for help in this run is waived" if waived else "this run has no call for help"
            return Outcome("skipped", why)
        made = [trial for trial in calls if trial.outcome != "invalid"]
        # Identical audio decoded twice is one trial. A call that met a device fault is a miss of its own.
        distinct = {trial.capture or trial.key: bool(evidence.suite.call_heard(trial)) for trial in made}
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
        if overruled := sum(trial.device_decides and not trial.help_heard for trial in made):
            summary += f", and the device's own event decides {overruled} of the rest"
        strict = [t for t in calls if not (t.clip in accepted or t.device_decides) or t.fault or t.false_help]
        held = (trial for trial in strict if trial.outcome != "invalid")
        if missed := evidence.problems(held, lambda trial: _miss(trial, evidence.phrase_in(trial))):
            summary += _if_seldom(strict, evidence)
            some_waived = sum(bool(evidence.phrase_in(trial)) for trial in evidence.trials) > len(calls)
            failure = _missed(calls, {p.fixture for p in missed}, some_waived=some_waived)
            return Outcome("fail", summary, missed, figures, failure=failure)
        if unmade := len(calls) - len(made):
            return Outcome("unmeasured", f"{summary}; no result for {unmade} more", figures=figures)
        support = f"{count(len(distinct), 'distinct capture')} show at least {int(bound * 1000) / 10}%"
        basis = f"on {count(sources, 'recording')} by {count(voices, 'speaker')}"
        return Outcome("pass", f"{summary}; {support} reliability (95% confidence) {basis}", figures=figures)
