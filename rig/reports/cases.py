"""A report as test cases, for JUnit and pytest. The cases agree with the verdict: exit 2 shows no failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rig.errors import printable
from rig.gates.registry import traits_of
from rig.gates.verdict import GateResult
from rig.judging.report import Report
from rig.reports.wording import headline
from rig.trial import by_clip

CaseResult = Literal["pass", "failure", "error", "skipped"]


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    result: CaseResult
    message: str
    detail: str = ""


def _gate_detail(gate: GateResult) -> str:
    problems = (f"{p.clip}: {p.detail}" + (f"\n  {p.diff}" if p.diff else "") for p in gate.problems)
    return "\n".join([gate.why, *problems, *([f"Reproduce: {gate.reproduce}"] if gate.reproduce else [])])


def _cases(report: Report) -> Iterator[Case]:
    failure: CaseResult = "failure" if report.verdict == "fail" else "error"
    unmeasured = report.verdict == "could_not_measure"
    message = "\n".join(report.problems) if unmeasured else headline(report)
    warnings = (f"Warning: {warning}" for warning in report.warnings)
    yield Case("run", "measured", "error" if unmeasured else "pass", "\n".join([message, *warnings]))
    for gate in report.gates:
        unjudged: CaseResult = "error" if gate.severity == "block" else "skipped"
        results: dict[str, CaseResult] = {"fail": failure, "unmeasured": unjudged, "skipped": "skipped"}
        yield Case("gate", gate.name, results.get(gate.status, "pass"), gate.summary, _gate_detail(gate))
    yield from (Case("fixture", name, "skipped", f"not run: {why}") for name, why in report.not_run.items())
    trials = by_clip(report.trials)
    blocking = [gate for gate in report.gates if gate.status == "fail" and not traits_of(gate.kind).pooled]
    held = {problem.clip: (gate, problem) for gate in reversed(blocking) for problem in gate.problems}
    for clip in report.clips:
        tally = f"{clip.passed} of {clip.runs} runs passed"
        listed = "\n".join(
            f"run {t.run}: {'; '.join((t.outcome, *t.reasons))}: {t.transcript}" for t in trials[clip.clip]
        )
        if clip.clip in held:
            gate, problem = held[clip.clip]
            parts = gate.why, problem.diff, listed, f"Reproduce: {problem.reproduce}"
            detail = "\n".join(filter(None, parts))
            yield Case("fixture", clip.clip, failure, f"{gate.name}: {problem.detail}", detail)
        elif any(trial.outcome == "invalid" for trial in trials[clip.clip]):
            if report.stopped_early and not unmeasured:
                yield Case("fixture", clip.clip, "skipped", f"{tally} before the run stopped early", listed)
            else:
                yield Case("fixture", clip.clip, "error", f"{tally}, and some could not be made", listed)
        elif clip.waiver:
            yield Case("fixture", clip.clip, "skipped", f"waived, {tally}: {clip.waiver}")
        else:
            yield Case(
                "fixture", clip.clip, "pass", f"a hard clip, and no worse: {tally}" if clip.hard else tally
            )


def cases(report: Report) -> list[Case]:
    return [
        Case(c.group, printable(c.name), c.result, printable(c.message), printable(c.detail))
        for c in _cases(report)
    ]
