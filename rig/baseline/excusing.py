"""Hard clips and accepted calls: what fails now and then in a baseline, and is held to its own record."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rig.baseline.summary import ClipScores, ClipSummary
from rig.errors import RigError, did_you_mean
from rig.gates.decision import DecisionGate, late_trials
from rig.gates.gate import Evidence, Gate
from rig.gates.quorum import meets_when_heard
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, apply_gate
from rig.options import Options
from rig.runs.plan import baseline_clips
from rig.trial import Trial, by_clip


def named_calls(typed: Collection[str], suite: GatedSuite, options: Options) -> frozenset[str]:
    """The clips that --accept-call names, in any letter case."""
    clips = {clip.name.casefold(): clip for clip in baseline_clips(suite, options)}
    for name in sorted(typed):
        start = f'--accept-call "{name}"'
        if not (clip := clips.get(name.casefold())):
            hint = did_you_mean(name, [each.name for each in clips.values()])
            raise RigError(
                f"{start} is not a clip. Name each call by itself, as FIXTURE or FIXTURE@CONDITION. {hint}"
            )
        fixture = suite.fixtures[clip.fixture]
        if not (fixture.help_phrase or fixture.expected_event):
            raise RigError(f"{start} is not a call: it has no help phrase or event. Use --accept-hard.")
        if fixture.waiver:
            raise RigError(f"{start} is waived. Lift that first: rig fixtures waive {fixture.id} --lift")
    return frozenset(clips[name.casefold()].name for name in typed)


def _asking(trials: Sequence[Trial], suite: GatedSuite) -> list[Gate]:
    fixture = suite.fixtures[trials[0].fixture]
    return [gate for gate in suite.gates if gate.TRAITS.is_the_answer and gate.selects(fixture)]


def times_missed(trials: Sequence[Trial], suite: GatedSuite) -> int:
    """In how many of one call's trials its phrase, its event or its alert was."""
    gates = [gate for gate in _asking(trials, suite) if gate.severity == "block"]
    return sum(any(gate.missed(trial, suite) for gate in gates) for trial in trials)


@dataclass(frozen=True)
class Excuses:
    """For one listener. `evidence` has the new trials against the last baseline, if there is one."""

    suite: GatedSuite
    evidence: Evidence
    options: Options
    hard: bool  # a person accepts hard clips
    calls: Collection[str]  # and these calls

    @cached_property
    def _as_accepted(self) -> dict[str, ClipSummary]:
        return {clip: own for clip, own in self.evidence.known.items() if own.hard or own.call_missed}

    def results(self) -> list[GateResult]:
        """Of the clips that were accepted before, judged as a run would judge them."""
        own = [trial for trial in self.evidence.trials if trial.clip in self._as_accepted]
        evidence = replace(
            self.evidence,
            trials=own,
            baseline=None,
            steps=(),
            spare_steps=(),
            header=None,
            still_known=self._as_accepted,
        )
        return [apply_gate(gate, evidence, self.options) for gate in self.suite.gates if gate.TRAITS.confirms]

    def worse(self) -> dict[str, str]:
        """Those of them that now do worse, or were not cleared of it, each with how."""
        then, suspects = self._as_accepted, (each for result in self.results() for each in result.suspects)
        found = {each.name: each.detail for each in suspects if each.result != "cleared"}
        together = [detail for name, detail in found.items() if name not in then]
        return {clip: together[0] for clip in then if together and then[clip].call_missed} | found

    def marks(self) -> Iterator[tuple[str, Mapping[str, object]]]:
        """Each clip that fails now and then, with the fields that excuse it. No waived clip is one."""
        worse, known = self.worse(), self.evidence.known
        late = by_clip(late_trials(self.evidence.every_step, self.suite))
        for clip, own in by_clip(self.evidence.unwaived).items():
            kept = known.get(clip) if clip not in worse else None
            call = self._as_a_call(own, late.get(clip, ()), kept, named=clip in self.calls)
            fails = any(trial.outcome == "fail" for trial in own)
            # Accepting a call excuses its misses, and not the loss of its other words.
            is_missed = any(trial.help_heard is False for trial in own) and meets_when_heard(
                own, self.suite.config.quorum
            )
            may_fail = self.hard or own[0].device_decides or (kept and kept.hard) or (call and is_missed)
            yield clip, {"hard": fails and bool(may_fail), **call}

    def _as_a_call(
        self, trials: Sequence[Trial], late: Sequence[Trial], then: ClipScores | None, *, named: bool
    ) -> dict[str, object]:
        """Nothing for one that is always heard, which one miss has to block, or for one that never is."""
        suite, missed = self.suite, times_missed([*trials, *late], self.suite)
        if not (0 < missed < len(trials) and (named or (then and then.call_missed))):
            return {}
        answers: dict[str, tuple[float | None, ...]] = {}
        for gate in (gate for gate in _asking(trials, suite) if isinstance(gate, DecisionGate)):
            own = [gate.answers_s(trial, suite) for trial in (*trials, *late)]
            answers |= {name: tuple(each.get(name) for each in own) for name in own[0]}
        return {"call_missed": missed, "answers_s": answers}


def excused(clips: Mapping[str, ClipSummary], listeners: Sequence[Excuses]) -> dict[str, ClipSummary]:
    marks = [dict(each.marks()) for each in listeners]
    return {
        name: clip.with_listeners(
            [own.replaced(**marked.get(name, {})) for own, marked in zip(clip.listeners, marks, strict=True)]
        )
        for name, clip in clips.items()
    }
