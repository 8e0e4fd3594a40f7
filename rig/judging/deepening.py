"""The trials that a baseline adds to its plan, where its planned repetitions tell too little."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log
from statistics import fmean, pstdev

from rig.baseline import budget
from rig.gates.device import device_failures
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.judging.confirming import announced, trials_wanted
from rig.judging.trials import Scorer
from rig.options import PlanOptions
from rig.recorded_run import Run
from rig.records import Key
from rig.runs.plan import More, Plan, added_trials, baseline_clips, trials_of
from rig.trial import Trial, by_clip

TIMES_A_RUN = 3  # a baseline's trials, against those of a run of the full tier
# In multiples of quorum.help_runs:
_IF_MISSED = 4, 10  # of a call: whatever the allowance, and within it
_AT_MOST_FOR_CERTAIN, _DEEPEST = 10, 30  # likewise, of one that has not been missed
_FOUND_FOR_CERTAIN = 0.1  # a call that is missed this often is found out, but for its share of the budget
# On real speech, 3 in 38 phrases that scored this surely were sometimes missed, and many under 0.5.
# A call whose other words vary can be missed at any score.
_SURE, _SIGMAS = 0.8, 3
_STEP, _AT_A_TIME = 10, 8  # trials of a clip, and clips


def _was_missed(trials: Sequence[Trial], suite: GatedSuite) -> list[bool]:
    """For each of one clip's trials, if a single miss of that clip would block. Otherwise empty."""
    fixture = suite.fixtures[trials[0].fixture]
    gates = [g for g in suite.gates if g.severity == "block" and g.selects(fixture) and not fixture.waiver]
    found = [[g.missed(each, suite) for g in gates for each in trial.listeners] for trial in trials]
    return list(map(any, found)) if any(each is not None for each in found[0]) else []


def _varies(trials: Sequence[Trial]) -> bool:
    results = {tuple((t.errors, t.entities_missing, t.outcome) for t in trial.listeners) for trial in trials}
    return len(results) > 1


def _is_sure(trials: Sequence[Trial]) -> bool:
    scores = [trial.help_hearing or 0 for trial in trials]
    return fmean(scores) - _SIGMAS * pstdev(scores) > _SURE


@dataclass(frozen=True)
class Depths:
    """`named` are the calls that a person has asked to accept. Each is played until it is missed."""

    suite: GatedSuite
    options: PlanOptions
    named: Collection[str] = ()

    @cached_property
    def _allowance(self) -> int:
        """Of added trials. It is the whole suite's, so one new call can be played as deeply as it needs."""
        clips = baseline_clips(self.suite, self.options)
        usual = len(trials_of(self.suite, PlanOptions(), clips))
        return TIMES_A_RUN * usual - len(trials_of(self.suite, self.options, clips))

    @cached_property
    def _for_certain(self) -> int:
        """The more calls, the more chances that one hides. The allowance may not cover them all."""
        calls = sum(self.suite.fixtures[c.fixture].is_call for c in baseline_clips(self.suite, self.options))
        risk, calls = self.suite.budget.for_gate(budget.AT_ONCE), max(calls, 1)
        for_one, for_all = (ceil(log(share) / log(1 - _FOUND_FOR_CERTAIN)) for share in (risk, risk / calls))
        affordable = (self.options.help_runs or 0) + self._allowance // calls
        return min(
            max(for_one, min(for_all, affordable)), _AT_MOST_FOR_CERTAIN * self.suite.config.quorum.help_runs
        )

    def _of(self, trials: Sequence[Trial]) -> tuple[int, int]:
        """How many trials of a clip are needed, and how many are worth having."""
        help_runs, planned = self.suite.config.quorum.help_runs, sum(not trial.is_added for trial in trials)
        if not (missed := _was_missed(trials, self.suite)):
            is_held = _varies(trials) and not self.suite.fixtures[trials[0].fixture].waiver
            return 0, 2 * planned if is_held else 0
        if any(missed):
            return _IF_MISSED[0] * help_runs, _IF_MISSED[1] * help_runs
        if trials[0].clip in self.named:
            return _DEEPEST * help_runs, 0
        return self._for_certain, 0 if _is_sure(trials) and not _varies(trials) else _DEEPEST * help_runs

    def next_trials(self, clips: Mapping[str, Sequence[Trial]]) -> list[Key]:
        """What is needed comes first. The allowance then goes to the clips that lack most."""
        depths = {clip: self._of(own) for clip, own in clips.items()}
        needed = {c: min(need, 2 * len(clips[c])) for c, (need, _) in depths.items() if need > len(clips[c])}
        if needed:
            return added_trials(clips, needed)
        left = self._allowance - sum(trial.is_added for own in clips.values() for trial in own)
        short = {clip: depth for clip, (_, depth) in depths.items() if depth > len(clips[clip])}
        chosen = sorted(short, key=lambda clip: len(clips[clip]) / short[clip])
        most = min(max(left // _STEP, 0), max(_AT_A_TIME, len(clips) // _STEP))
        return added_trials(
            clips, {clip: min(len(clips[clip]) + _STEP, short[clip]) for clip in chosen[:most]}
        )


def deepening(
    plan: Plan, depths: Depths, judged: Callable[[Run, Sequence[Trial]], Sequence[GateResult]] = lambda *_: ()
) -> Plan:
    """`judged` holds the trials to the last baseline. Its suspects come first."""

    def grow(run: Run) -> Iterator[More]:
        scorer = Scorer(depths.suite)
        while run.is_whole and not device_failures(run):
            clips = by_clip(trials := scorer.trials(run))
            if not (keys := trials_wanted(judged(run, trials), clips) or depths.next_trials(clips)):
                return
            yield announced(keys, "Learning how steady they are")

    return replace(plan, grow=grow)
