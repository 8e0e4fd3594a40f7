"""The one comparison: a run's results against a summary of others. Gates, `rig compare`, acceptance and
soaks all make it, so they cannot disagree.

The later side stays as trials, since a cause in the signal is named from how single trials differ.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from rig.baseline import fit
from rig.baseline.hearing import Sides
from rig.baseline.results import scores_by_clip
from rig.baseline.summary import ClipSummary, Summary
from rig.recorded_run import Run, measures_by_step
from rig.records import Header, Step
from rig.signal import endurance, wiring
from rig.signal.comparison import SignalChanges, compare
from rig.signal.defects import new_defects
from rig.signal.findings import Finding, with_time
from rig.signal.measures import COMPARED, DEFAULT_TOLERANCES, Measures
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip, heard_by

_OTHER_PAST_TIMES = 2  # the tolerances on what a DSP adapts, where it has had another past than before


@dataclass(frozen=True)
class SoundComparison:
    """The signal's half of a comparison."""

    trials: SignalChanges
    sequence: SignalChanges
    miswired: Sequence[Finding]
    worn_out: Finding | None
    defects: Sequence[Finding]  # in what the earlier side does not have

    @property
    def blocks(self) -> bool:
        return self.trials.blocks or self.sequence.blocks or bool(self.miswired or self.defects)

    @property
    def broken(self) -> bool:
        """Whether audio is damaged or missing, and has not merely changed."""
        return self.trials.broken or self.sequence.broken or bool(self.miswired or self.defects)

    @property
    def findings(self) -> list[Finding]:
        """The main cause first. There is at least one if it blocks, and none if not."""
        found = [*self.miswired, *self.trials.findings]
        late = [self.worn_out] if self.worn_out else endurance.late_findings(self.sequence, found)
        return list(map(with_time, (*found, *late, *self.defects))) if self.blocks else []


def _measures_by_clip(trials: Iterable[Trial]) -> dict[str, list[Measures]]:
    clips = by_clip(trial for trial in trials if trial.measures)
    return {clip: [t.measures | {"began_s": t.began_s} for t in own] for clip, own in clips.items()}


@dataclass(frozen=True)
class Comparison:
    """For one listener."""

    suite: Suite
    trials: Sequence[Trial]
    baseline: Summary | None  # None if there is none that fits
    steps: Sequence[Step] = ()  # of the unbroken sequence
    spare_steps: Sequence[Step] = ()  # its further playings, in which only what is broken counts
    channel_check: Mapping[str, float] | None = None  # as `Run` gives it
    stored: Summary | None = None  # even if it does not fit. The defects that it has were accepted
    still_known: Mapping[str, ClipSummary] | None = None  # what single clips are held to, if not `baseline`
    room: bool = False  # the audio went through the air
    grows: bool = True  # suspects can be played further. Otherwise they are judged on what there is
    is_part: bool = False  # of a run, so nothing is judged together
    other_listener: str | None = None  # why its hearing scores and the baseline's mean different things
    followed_on: bool = False  # the device was not started afresh for these trials and steps
    header: Header | None = None  # if the trials are those of a whole run
    on_rungs: Sequence[Trial] = ()  # those that measure a margin. They are not among `trials`

    @property
    def every_step(self) -> list[Step]:
        return [*self.steps, *self.spare_steps]

    @classmethod
    def each_listener(
        cls, suite: Suite, run: Run, trials: Sequence[Trial], before: Summary | None, *, fits: bool = True
    ) -> list[Self]:
        """A clip whose audio or expected answer has changed since `before` is not compared."""
        header, steps = run.header, (run.steps_played(spare=False), run.steps_played(spare=True))
        found, on_rungs = [], [trial for trial in trials if trial.is_on_rung]
        trials = [trial for trial in trials if not trial.is_on_rung]
        for number, listener in enumerate(header.listeners):
            own = cls(
                suite,
                heard_by(number, trials),
                None,
                *steps,
                run.channel_check,
                room=header.system.room,
                header=header,
                on_rungs=on_rungs,
            )
            if before:
                stored = before.heard_by(number)
                still = stored.replaced(clips=fit.unchanged_clips(stored, header.stimuli, suite))
                own = replace(
                    own,
                    baseline=still if fits else None,
                    stored=stored,
                    still_known=still.clips,
                    room=own.room or before.system.room,
                    other_listener=fit.other_listener(stored, header, listener),
                )
            found.append(own)
        return found

    @property
    def _before(self) -> Summary:
        assert self.baseline, "only a comparison that has a baseline is asked this"
        return self.baseline

    @cached_property
    def known(self) -> Mapping[str, ClipSummary]:
        """The clips that have earlier results. Some may, even in a baseline that no longer fits."""
        if self.still_known is not None:
            return self.still_known
        return self.baseline.clips if self.baseline else {}

    def is_hard(self, clip: str) -> bool:
        return clip in self.known and self.known[clip].hard

    @property
    def paired(self) -> list[Trial]:
        """What is held to its own baseline. That includes waived clips: a known failure can get worse."""
        return [trial for trial in self.trials if trial.transcript is not None]

    def before(self, clip: str) -> ClipSummary:
        return self._before.clips[clip]

    @cached_property
    def words(self) -> Sides:
        suite, after = self.suite, scores_by_clip(self.paired, self.suite)
        return Sides(suite.fixtures, self._before.clips, after, not self.other_listener, suite.budget)

    def in_trials(self, tolerances: Mapping[str, float]) -> SignalChanges:
        return compare(self._before.signals, _measures_by_clip(self.trials), tolerances, room=self.room)

    def _in_sequence(self, tolerances: Mapping[str, float]) -> SignalChanges:
        limits = {
            name: limit * (_OTHER_PAST_TIMES if self.followed_on and COMPARED[name].adapts else 1)
            for name, limit in (DEFAULT_TOLERANCES | dict(tolerances)).items()
        }
        counted, spare = (
            endurance.compare_steps(self._before.unbroken, measures_by_step(each), limits, room=self.room)
            for each in (self.steps, self.spare_steps)
        )
        return spare if spare.broken and not counted.broken else counted

    def sound(self, tolerances: Mapping[str, float]) -> SoundComparison:
        before = self._before
        unknown = replace(
            self,
            trials=[trial for trial in self.trials if trial.clip not in before.clips],
            steps=[step for step in self.every_step if step.name not in before.unbroken],
            spare_steps=(),
            channel_check=None,
        )
        return SoundComparison(
            self.in_trials(tolerances),
            self._in_sequence(tolerances),
            wiring.compare_wiring(before.channel_check, self.channel_check),
            endurance.worn_out(measures_by_step(self.steps)),
            unknown.defects(tolerances),
        )

    def defects(self, tolerances: Mapping[str, float]) -> list[Finding]:
        """Those that `stored` lacks, in the channel check, the trials or the sequence."""
        old, limits = self.stored, DEFAULT_TOLERANCES | dict(tolerances)
        known = old.signals if old else {}
        miswired = wiring.compare_wiring(old.channel_check if old else None, self.channel_check)
        found = [each for each in miswired if each.fault in wiring.FAULTS]
        if not (old and wiring.REFERENCE in old.channel_check):
            found += wiring.defects_of(self.channel_check or {})
        if measured := _measures_by_clip(self.trials):
            found += new_defects(known, measured, limits, room=self.room)
        steps = measures_by_step(self.every_step)
        known_steps = (old.unbroken or known) if old else {}
        for each in new_defects(known_steps, steps, limits, room=self.room) if steps else ():
            if each.fault not in {earlier.fault for earlier in found}:
                found.append(endurance.of_sequence(each))
        return found
