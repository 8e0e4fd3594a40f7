"""From the end of speech to its text: the DSP's delay plus the time that a team's own recogniser takes."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rig.gates.gate import Evidence, Gate, GateStatus, Outcome, Traits


class LatencyGate(Gate):
    TRAITS = Traits(reads="time", failure="The words took too long to come", pooled=True, is_rate=True)
    kind: Literal["latency"]
    severity: Literal["block", "warn"] = "warn"
    max_p95_s: Annotated[float, Field(gt=0)]

    def judge(self, evidence: Evidence) -> Outcome:
        if not (latencies := [trial.latency_s for trial in evidence.unwaived if trial.latency_s is not None]):
            return evidence.nothing_to_judge()
        p95_s = round(float(np.quantile(latencies, 0.95)), 3)
        status: GateStatus = "pass" if p95_s <= self.max_p95_s else "fail"
        summary = f"p95 {p95_s:.2f} s, limit {self.max_p95_s:g} s"
        if evidence.header and evidence.header.recogniser.is_pinned:
            summary += "; that is the path's delay alone, since the rig's own Whisper is not timed"
        return Outcome(status, summary, figures={"p95_s": p95_s})
