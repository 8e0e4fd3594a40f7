"""The signal gate, all through a soak.

Every trial is searched for defects. But an AGC's gain depends on what it has just heard, so changes are
sought in a check every few minutes: enough wordless speech to settle the path, and then the same step.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rig.baseline.file import Baseline
from rig.judging.repeats import Repeats
from rig.recorded_run import measures_by_step
from rig.records import Key, Step, System, capture_name
from rig.reports.soak import SignalDamage
from rig.runs.sequence import SequencePlayer
from rig.signal import defects, endurance
from rig.signal.columns import TrialColumns
from rig.signal.comparison import compare
from rig.signal.findings import Finding
from rig.signal.measures import COMPARED, Measures
from rig.signal.shifts import ACCEPTED_TIMES
from rig.signal.summary import summarise
from rig.trial import Trial

CHECK_EVERY_S = 300
_CHECK = ("long", "last")
_IN_A_ROW = 3  # trials: over hours, a passing sound in the room will upset one or two
_UNSETTLED_TIMES = 2  # the tolerances of a check, since it has had another past than its reference


@dataclass
class SignalWatch:
    """Times are seconds of audio that have gone into the device."""

    system: System
    baseline: Baseline | None  # only if it is of this system
    same_audio: set[str]  # the clips that it has as they are played now
    tolerances: Mapping[str, float]
    repeats: Repeats  # of the whole soak
    damage: dict[str, SignalDamage] = field(default_factory=dict)
    failed_steps: list[Step] = field(default_factory=list)
    checks: int = 0
    _allowed: dict[str, float] = field(default_factory=dict)  # tolerances for accepted defects
    _reference: Measures | None = None
    _sound_at_s: float = 0  # the last time at which a check passed
    _changed_s: list[float] = field(
        default_factory=list
    )  # when the last few trials began, if each had changed
    _doubted: dict[str, float] = field(default_factory=dict)

    def around(self, keys: Iterable[Key], player: SequencePlayer) -> Iterator[Key]:
        """The soak's trials, with the unbroken sequence before them, and checks among and after them."""
        path = player.path
        self._open(player)
        checked_at_s = path.played_s
        for key in keys:
            if path.played_s - checked_at_s >= CHECK_EVERY_S:
                self._check(player)
                self._forget(player)
                checked_at_s = path.played_s
            yield key
        self._check(player)
        self._forget(player)

    def _forget(self, player: SequencePlayer) -> None:
        player.forget(keep={each.capture for each in self.damage.values()})

    def take(self, trial: Trial) -> bool:
        """Whether the trial shows damage that is new."""
        began_s, known = trial.began_s, len(self.damage)
        if trial.measures:
            self._seek_defects({trial.clip: [trial.measures]}, began_s, trial.capture)
            if trial.clip in self._comparable:
                self._seek_changes(trial, began_s)
        return len(self.damage) > known

    @property
    def _held_to(self) -> Baseline | None:
        fits = self.baseline and self.baseline.system.start == self.system.start
        return self.baseline if fits else None

    @property
    def against(self) -> str:
        return "the baseline" if self._held_to else "its own start"

    @cached_property
    def _comparable(self) -> set[str]:
        """The clips that the baseline speaks for. It has nothing to say of an AGC with another past."""
        baseline = self._held_to
        if not baseline or not baseline.system.start or baseline.system.start.lead_in_s:
            return set()
        return set() if TrialColumns(baseline.signals, {}, self.system.room).adaptive else self.same_audio

    def _allow_accepted(self, opening: Iterable[Step]) -> None:
        """A defect of the baseline may be as large as in a run. So may one that it could not measure."""
        if not (baseline := self.baseline):
            return
        largest = defects.largest_accepted([*baseline.signals.values(), *baseline.unbroken.values()])
        for name, size in defects.largest_accepted(summarise([step.measures]) for step in opening).items():
            # With no sequence, it says nothing of how much a stream as long as a soak's has.
            if name in baseline.newer_measures or (name in largest and not baseline.unbroken):
                largest[name] = max(size, largest.get(name, 0))
        self._allowed = {
            name: self.tolerances[name] + ACCEPTED_TIMES * size for name, size in largest.items()
        }

    def _seek_changes(self, trial: Trial, began_s: float) -> None:
        assert self.baseline
        found = compare(
            self.baseline.signals, {trial.clip: [trial.measures]}, self.tolerances, room=self.system.room
        )
        self._changed_s = [*self._changed_s[1 - _IN_A_ROW :], began_s] if found.blocks else []
        if len(self._changed_s) == _IN_A_ROW and not self.damage:
            self._note(found.findings[0], (self._changed_s[0], self._changed_s[0]), trial.capture)

    def _seek_defects(
        self, measured: Mapping[str, Sequence[Measures]], began_s: float, capture: str | None
    ) -> None:
        for found in defects.new_defects(
            {}, measured, {**self.tolerances, **self._allowed}, room=self.system.room
        ):
            at_s = began_s + (found.at_s or 0)
            if self.system.room and found.fault not in self._doubted:  # once may be the sound card
                self._doubted[found.fault] = at_s
            else:
                at_s = self._doubted.get(found.fault, at_s)
                self._note(found, (at_s, at_s), capture)

    def _note(self, found: Finding, span: tuple[float, float], capture: str | None) -> None:
        if found.fault not in self.damage:
            self.damage[found.fault] = SignalDamage(
                fault=found.fault,
                detail=found.detail,
                after_s=round(span[0], 1),
                by_s=round(span[1], 1),
                capture=capture,
            )

    def _play(self, player: SequencePlayer, *, opening: bool) -> dict[str, Step]:
        """Its steps by name, or nothing unless each gave a capture."""
        self.checks += 1
        before = len(playings := player.journal.run.unbroken)
        played = player.play(1) if opening else player.play(self.checks, _CHECK, from_start=False)
        self.repeats.add_sequences(playings[before:])
        if opening:
            self._allow_accepted(played.steps)
        for step in played.steps:
            if step.capture:
                self._seek_defects({step.name: [step.measures]}, step.began_s, capture_name(step.capture))
            else:
                self.failed_steps.append(step)
        return {step.name: step for step in played.steps} if played.steps[-1].capture else {}

    def _open(self, player: SequencePlayer) -> None:
        if not (steps := self._play(player, opening=True)):
            return
        measured, span = measures_by_step(steps.values()), (0, player.path.played_s)
        stored = self._held_to.unbroken if self._held_to else {}
        worn = endurance.worn_out(measured)
        against = compare(stored, measured, self.tolerances, room=self.system.room, steps=True)
        for found in [worn] if worn else endurance.late_findings(against, [])[:1]:
            self._note(found, span, capture_name(str(steps["last"].capture)))
        self._reference, self._sound_at_s = stored.get("last") or summarise(measured["last"]), span[1]

    def _check(self, player: SequencePlayer) -> None:
        """One that fails is made again at once, which gives a slow path longer to settle."""
        loose = {
            n: limit * (_UNSETTLED_TIMES if COMPARED[n].adapts else 1) for n, limit in self.tolerances.items()
        }
        loose |= self._allowed
        ends_s = []
        for last_try in (False, True):
            if not (steps := self._play(player, opening=False)):
                return
            ends_s.append(player.path.played_s)
            self._reference = self._reference or summarise([steps["last"].measures])
            measured = measures_by_step([steps["last"]])
            found = compare({"last": self._reference}, measured, loose, room=self.system.room, steps=True)
            if not found.blocks:
                self._sound_at_s = player.path.played_s
                return
            if last_try and not self.damage:
                self._note(
                    found.findings[0], (self._sound_at_s, ends_s[0]), capture_name(str(steps["last"].capture))
                )
