"""The device stays up. No quorum and no waiver excuses a crash."""

from typing import Literal

from rig.gates.gate import Evidence, Outcome, SafetyGate, Traits, by_clip
from rig.options import HARDWARE_PATHS
from rig.signal.causes import Finding
from rig.text import count


class DeviceGate(SafetyGate):
    TRAITS = Traits(
        reads="device",
        paths=("loopback", *HARDWARE_PATHS),
        standing_why="A device that crashes, hangs or reboots hears nobody.",
    )
    kind: Literal["device"]

    def judge(self, evidence: Evidence) -> Outcome:
        made = [trial for trial in evidence.trials if trial.outcome != "invalid"]
        faulty = [trial for trial in made if trial.fault]
        if not made:
            return Outcome("unmeasured", "no trial could be made")
        if not faulty:
            return Outcome("pass", f"no crash, hang or reboot in {count(len(made), 'trial')}")
        findings = []
        for kind in dict.fromkeys(trial.fault for trial in faulty if trial.fault):
            own = [trial for trial in faulty if trial.fault == kind]
            detail = f"in {len(own)} of {len(made)} trials {own[0].reasons[0]}"
            findings.append(Finding(kind, detail, tuple(by_clip(own))))
        problems = [evidence.problem(own[0], own[0].reasons[0]) for own in by_clip(faulty).values()]
        summary = f"the device failed in {len(faulty)} of {len(made)} trials"
        return Outcome("fail", summary, problems, findings=findings)
