"""The unbroken sequence: it shows what a reset before each trial would hide."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from rig.audio.samples import RATE_HZ, Samples, gain
from rig.audio.wordless import ORDINARY_DBFS, talk
from rig.capture import Capture, Stimulus, retried
from rig.paths.state import OpenPath
from rig.records import LATE_CALL_STEP, Step, System, Unbroken, observed
from rig.runs.channel_check import check_measures, check_stimuli
from rig.runs.late_calls import play_late_calls
from rig.runs.stimulus import FLOOR_DBFS, LEAD_S, OFFSET_S, TAIL_S, Stimuli, generator
from rig.signal.measures import Measures
from rig.store.journal import Journal

# Seconds, level and starting point of the wordless speech. Baselines are made from these, so they are frozen.
STEPS = {
    "first": (4, ORDINARY_DBFS, -4),
    "hushed": (12, -48.0, 4),  # gives an AGC time to rise
    "quiet": (4, -48.0, 16),  # shows how far it has risen
    "long": (22, ORDINARY_DBFS, 0),  # for faults that come late in a stream. It also settles an AGC again
    "last": (4, ORDINARY_DBFS, -4),
}


def steps_for(system: System) -> dict[str, float]:
    """The seconds of each: the sequence if the rig makes the path forget, and then any channel check."""
    lead_in_s = system.start.lead_in_s if system.start else 0
    steps: dict[str, float] = {}
    if system.start and system.start.forgets:
        steps = {name: seconds + lead_in_s * (name == "first") for name, (seconds, _, _) in STEPS.items()}
    for name, stimulus in check_stimuli(system.injected_channels).items():
        steps[name] = lead_in_s + (len(stimulus.before) + len(stimulus.speech)) / RATE_HZ
    return steps


def step_stimulus(name: str, seed: int, number: int, system: System) -> Stimulus:
    if name not in STEPS:
        return check_stimuli(system.injected_channels)[name]
    rng = generator(seed, "sequence", name, number)
    lead = round((LEAD_S + rng.uniform(0, OFFSET_S)) * RATE_HZ)
    wave = np.pad(talk(*STEPS[name]), (lead, round(TAIL_S * RATE_HZ)))
    return Stimulus(wave + rng.normal(0, gain(rng.uniform(*FLOOR_DBFS)), len(wave)))


@dataclass(frozen=True)
class SequencePlayer:
    path: OpenPath
    stimuli: Stimuli
    journal: Journal
    measure: Callable[[Samples, Samples], Measures]
    before_step: Callable[[], None] = lambda: None  # may raise, and the playing is then not recorded

    def play(
        self,
        number: int,
        names: Iterable[str],
        late_calls: Sequence[str] = (),
        *,
        from_start: bool = True,
        spare: bool = False,
    ) -> Unbroken:
        """A lost frame on the link breaks the sequence, so all of it is then played again."""

        def attempt() -> Unbroken:
            steps = self._play_steps(number, names, from_start)
            if late_calls and all(step.status == "captured" for step in steps):
                steps += self._play_late_calls(number, late_calls)
            self.journal.add(played := Unbroken(steps=steps, spare=spare))
            return played

        return retried(attempt)

    @property
    def _seed(self) -> int:
        return self.journal.run.header.options.seed

    def _play_late_calls(self, number: int, fixtures: Sequence[str]) -> tuple[Step, ...]:
        """Their audio is not stored, so a step never holds a resident's voice."""
        steps = []
        captures = play_late_calls(self.path, self.stimuli, fixtures, self._seed, number)
        for fixture, capture in zip(fixtures, captures, strict=False):
            self.before_step()
            made = {"status": capture.status, "problem": self.path.problem_of(capture), **observed(capture)}
            steps.append(Step(name=LATE_CALL_STEP, fixture=fixture, **made))
        return tuple(steps)

    def _play_steps(self, number: int, names: Iterable[str], from_start: bool) -> tuple[Step, ...]:
        """Up to the first that gives no capture. Each is measured and stored while the next one plays."""
        steps: list[Future[Step]] = []
        with ThreadPoolExecutor(1, "steps") as recorder:
            for name in names:
                self.before_step()
                stimulus = step_stimulus(name, self._seed, number, self.path.system)
                afresh = from_start and not (steps and name in STEPS)
                capture = self.path.play(stimulus, from_start=afresh, watched=False)
                steps.append(recorder.submit(self._record, name, stimulus, capture))
                if capture.status != "captured":
                    break
        return tuple(step.result() for step in steps)

    def _record(self, name: str, stimulus: Stimulus, capture: Capture) -> Step:
        capture, measures = capture.finished(), Measures()
        if (heard := capture.samples) is not None:
            measures = (
                self.measure(stimulus.samples, heard) if name in STEPS else check_measures(stimulus, heard)
            )
        return Step(
            name=name,
            status=capture.status,
            problem=self.path.problem_of(capture),
            capture=self.journal.store(capture.samples),
            measures=measures,
            **observed(capture),
        )
