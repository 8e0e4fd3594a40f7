"""A journal, read: all the records of one run, and what follows from them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from rig.records import (
    Addition,
    Analysis,
    Attempt,
    Canaries,
    Entry,
    Header,
    Key,
    Measured,
    Step,
    Stop,
    Unbroken,
    capture_name,
)
from rig.signal import wiring
from rig.signal.measures import Measures


def measures_by_step(steps: Iterable[Step]) -> dict[str, list[Measures]]:
    """Of those in the unbroken sequence that gave a capture."""
    return _by_name(step for step in steps if not step.name.startswith(wiring.PREFIX))


def _by_name(steps: Iterable[Step]) -> dict[str, list[Measures]]:
    found = defaultdict(list)
    for step in steps:
        if step.measures:
            found[step.name].append(step.measures)
    return dict(found)


@dataclass
class Run:
    """A journal, read. Its header has the plan as far as that has grown."""

    header: Header
    canaries: list[Canaries] = field(default_factory=list)
    attempts: dict[Key, list[Attempt]] = field(default_factory=dict)
    analyses: dict[Key, Analysis] = field(default_factory=dict)
    unbroken: list[Unbroken] = field(default_factory=list)
    stopped: str | None = None
    interrupted: bool = False  # by a person, in this process
    measured: dict[Key, Measures] = field(default_factory=dict)  # the trials that have no analysis yet
    stopped_early: bool = False

    def add(self, entry: Entry) -> None:
        match entry:
            case Addition():
                plan, stimuli = self.header.plan + entry.plan, self.header.stimuli | entry.stimuli
                scenes = self.header.finished_scenes + entry.finished_scenes
                self.header = self.header.replaced(plan=plan, stimuli=stimuli, finished_scenes=scenes)
            case Canaries():
                self.canaries.append(entry)
            case Attempt():
                self.attempts.setdefault(entry.key, []).append(entry)
            case Measured():
                self.measured[entry.key] = entry.measures
            case Analysis():
                self.analyses[entry.key] = entry
                self.measured.pop(entry.key, None)
            case Unbroken():
                self.unbroken.append(entry)
            case Stop():
                self.stopped, self.stopped_early = entry.reason, entry.early

    def valid_attempt(self, key: Key) -> Attempt | None:
        """The first that was not invalid. No later one could replace it."""
        return next((attempt for attempt in self.attempts.get(key, ()) if attempt.status != "invalid"), None)

    def finished(self, key: Key) -> bool:
        attempt = self.valid_attempt(key)
        return key in self.analyses or (attempt is not None and attempt.status == "fault")

    @property
    def steps(self) -> list[Step]:
        return [step for played in self.unbroken if played.valid for step in played.steps]

    @property
    def channel_check(self) -> dict[str, float] | None:
        """By step. Empty for mono firmware, and None if the run cannot say how the channels are wired."""
        system = self.header.system
        played = _by_name(step for step in self.steps if step.name.startswith(wiring.PREFIX))
        levels = wiring.levels_of({name.removeprefix(wiring.PREFIX): own for name, own in played.items()})
        whole = set(levels) == set(wiring.steps(system.injected_channels))
        return levels if whole and system.firmware and not system.room else None

    def steps_played(self, *, spare: bool) -> list[Step]:
        return [step for each in self.unbroken if each.valid and each.spare == spare for step in each.steps]

    @property
    def sequences_due(self) -> int:
        """How often the unbroken sequence has yet to be played."""
        system = self.header.system
        has_one = (system.start and system.start.forgets) or len(system.injected_channels) > 1
        if not (has_one or self.header.late_calls) or any(step.fault for step in self.steps):
            return 0
        return max(self.header.sequences - sum(played.valid for played in self.unbroken), 0)

    @property
    def is_whole(self) -> bool:
        return bool(self.canaries) and not self.sequences_due and all(map(self.finished, self.header.plan))

    @property
    def is_cut_short(self) -> bool:
        """Whether it stopped early, and no resume has finished it since."""
        return self.stopped_early and not self.is_whole

    def forget(self) -> None:
        """For a soak, which must not grow: all that has been played goes from memory."""
        self.header = self.header.replaced(plan=())
        self.attempts, self.analyses, self.measured, self.unbroken = {}, {}, {}, []

    def capture_names(self) -> set[str]:
        attempts = (attempt for own in self.attempts.values() for attempt in own)
        steps = (step for played in self.unbroken for step in played.steps)
        hashes = [each for attempt in attempts for each in attempt.captures] + [
            step.capture for step in steps
        ]
        return {capture_name(sha256) for sha256 in hashes if sha256}

    def entries(self) -> list[Entry]:
        attempts = (attempt for own in self.attempts.values() for attempt in own)
        measured = (Measured(key=key, measures=measures) for key, measures in self.measured.items())
        stop = [Stop(reason=self.stopped, early=self.stopped_early)] if self.stopped else []
        of_trials: list[Entry] = [*attempts, *measured, *self.analyses.values()]
        return [self.header, *self.canaries, *of_trials, *self.unbroken, *stop]
