"""Judging a run before its end."""

from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.gates.verdict import findings_of
from rig.judging.assessment import assess
from rig.judging.trials import Scorer
from rig.recorded_run import Run


class EarlyJudge:
    """For one run, as it grows."""

    def __init__(self, suite: GatedSuite, baseline: Baseline | RigError | None) -> None:
        self._suite, self._baseline = suite, baseline
        self._scorer = Scorer(suite)

    def certain_failure(self, run: Run) -> str | None:
        """What `rig judge` would fail if the run stopped now. It quotes nobody's words."""
        # Between two parts of its plan a run looks whole, but it will have grown by the time that it stops.
        found = assess(self._suite, run, self._baseline, self._scorer.every_trial(run), early=True)
        if found.verdict != "fail":
            return None
        failed = [gate for gate in found.gates if gate.status == "fail"]
        causes = [each.fault for each in findings_of(failed)] or [p.clip for p in failed[0].problems]
        return ", ".join(gate.name for gate in failed) + (f" ({causes[0]})" if causes else "")
