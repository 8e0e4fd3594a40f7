"""Judging a run before its end."""

from dataclasses import replace

from rig.baseline.file import Baseline
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.gates.verdict import findings_of
from rig.judging.assessment import assess
from rig.judging.trials import score_trial
from rig.recorded_run import Run
from rig.records import Key
from rig.trial import Trial


class EarlyJudge:
    """For one run, as it grows. A finished trial is scored only once."""

    def __init__(self, suite: GatedSuite, baseline: Baseline | RigError | None) -> None:
        self._suite, self._baseline = suite, baseline
        self._finished: dict[Key, Trial] = {}

    def certain_failure(self, run: Run) -> str | None:
        """What `rig judge` would fail if the run stopped now. It quotes nobody's words."""
        trials = [self._trial(key, run) for key in run.header.plan]
        found = assess(self._suite, replace(run, stopped_early=True), self._baseline, trials)
        if found.verdict != "fail":
            return None
        failed = [gate for gate in found.gates if gate.status == "fail"]
        causes = [each.fault for each in findings_of(failed)] or [p.clip for p in failed[0].problems]
        return ", ".join(gate.name for gate in failed) + (f" ({causes[0]})" if causes else "")

    def _trial(self, key: Key, run: Run) -> Trial:
        trial = self._finished.get(key) or score_trial(key, run, self._suite)
        if run.finished(key):
            self._finished[key] = trial
        return trial
