"""The device stays up, and goes on hearing. No quorum and no waiver excuses a crash."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits
from rig.options import HARDWARE_PATHS
from rig.recorded_run import Run, measures_by_step
from rig.records import MEMORY_STEP, SAMENESS_STEP, Step
from rig.signal import endurance, wiring
from rig.signal.findings import Finding
from rig.text import count
from rig.trial import Trial, by_clip

_BEFORE_TRIALS = {
    MEMORY_STEP: "while its memory was measured, ",
    SAMENESS_STEP: "while it was probed, to be known again, ",
}


class DeviceGate(SafetyGate):
    TRAITS = Traits(
        reads="device",
        during="both",
        failure="The device crashed, hung or stopped hearing",
        paths=("loopback", *HARDWARE_PATHS),
        standing_why="A device that crashes, hangs or reboots hears nobody.",
        stands_alone=True,
        fails_early=True,
    )
    kind: Literal["device"]

    def judge(self, evidence: Evidence) -> Outcome:
        made = [trial for trial in evidence.trials if trial.outcome != "invalid"]
        faulty = [trial for trial in made if trial.fault]
        findings = [
            *_of_trials(faulty, len(made)),
            *_of_steps(evidence.every_step, known={t.fault for t in faulty}),
        ]
        problems = [evidence.problem(own[0], own[0].reasons[0]) for own in by_clip(faulty).values()]
        if findings:
            summary = (
                f"the device failed in {len(faulty)} of {len(made)} trials" if faulty else findings[0].detail
            )
            return Outcome("fail", summary, problems, findings=findings)
        if not made:
            return Outcome("unmeasured", "no trial could be made")
        return Outcome("pass", f"no crash, hang or reboot in {count(len(made), 'trial')}")


def _of_trials(faulty: Sequence[Trial], made: int) -> Iterator[Finding]:
    for kind in dict.fromkeys(trial.fault for trial in faulty if trial.fault):
        own = [trial for trial in faulty if trial.fault == kind]
        yield Finding(kind, f"in {len(own)} of {made} trials {own[0].reasons[0]}", tuple(by_clip(own)))


def device_failures(run: Run) -> list[str]:
    """For a command that applies no gates: each failure in a trial, and then any between the trials."""
    attempts = (attempt for own in run.attempts.values() for attempt in own if attempt.fault)
    between = (each.detail for each in _of_steps(run.steps, known=()))
    return [*(f"on {each.key.clip}, {each.problem}" for each in attempts), *between]


def _of_steps(steps: Sequence[Step], known: Collection[str | None]) -> Iterator[Finding]:
    for kind, step in {step.fault: step for step in steps if step.fault and step.fault not in known}.items():
        when = _BEFORE_TRIALS.get(step.name, endurance.PREFIX)
        when = "in the channel check, " if step.name.startswith(wiring.PREFIX) else when
        yield Finding(kind, f"{when}{step.problem}", ())
    if found := endurance.worn_out(measures_by_step(steps)):
        yield found
