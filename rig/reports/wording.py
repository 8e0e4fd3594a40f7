"""Words that every view of a report shares."""

from collections.abc import Iterator

from rig.gates.gate import Problem
from rig.gates.registry import traits_of
from rig.gates.verdict import GateResult
from rig.judging.report import Metrics, Report
from rig.signal.findings import UNNAMED, Finding
from rig.text import count

HEADLINES = {"pass": "PASS", "fail": "FAIL", "could_not_measure": "COULD NOT MEASURE"}
REHEARSAL = "REHEARSAL, qualifies nothing"


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.1%}"


def headline(report: Report) -> str:
    failed = [gate.name for gate in report.gates if gate.status == "fail" and report.verdict == "fail"]
    words = HEADLINES[report.verdict] + (f": {', '.join(failed)}" if failed else "")
    words += " (one shard)" if report.options.shard else ""
    return f"{words} ({REHEARSAL})" if report.options.purpose == "rehearsal" else words


def lead_of(finding: Finding) -> str:
    return "What moved" if finding.fault == UNNAMED else f"Likely cause ({finding.fault})"


def what_ran(report: Report) -> str:
    options, system = report.options, report.system
    chosen = f"--only {' '.join(options.only)}" if options.only else f"{report.tier} tier"
    chosen = "soak" if options.purpose == "soak" else chosen
    bench = f' on bench "{system.bench}"' if system and system.bench else ""
    parts = [f"{chosen} over {report.path}{bench}"]
    parts += [f"shard {options.shard[0]} of {options.shard[1]}"] if options.shard else []
    parts += [count(len({clip.fixture for clip in report.clips}), "fixture")] if report.clips else []
    parts += [str(system.firmware)] if system and system.firmware else []
    return ", ".join(parts)


def failures(report: Report, *statuses: str) -> Iterator[tuple[GateResult, list[Problem], list[str]]]:
    """Each gate with the problems that are worth reading, and the clips that an earlier gate has shown."""
    shown: set[str] = set()
    for gate in sorted(report.gates, key=lambda gate: gate.status != "fail"):
        traits = traits_of(gate.kind)
        own = () if traits.reads == "signal" else gate.problems  # a signal gate's only repeat its findings
        fresh = [problem for problem in own if problem.clip not in shown or traits.about_calls]
        if gate.status in statuses and (gate.status == "fail" or fresh):
            yield gate, fresh, list(dict.fromkeys(p.clip for p in own if p not in fresh))
        shown |= {problem.clip for problem in own}


def groups(report: Report) -> list[tuple[str, Metrics]]:
    """Slices, conditions, then everything."""
    parts = [*report.slices.items(), *((f"@{name}", each) for name, each in report.conditions.items())]
    return [*(parts if len(parts) > 1 else []), ("all", report.metrics)]


def figures(report: Report) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the table of groups."""
    tasks = report.metrics.asr_ifr is not None

    def row(name: str, metrics: Metrics) -> list[str]:
        rates = (metrics.asr_ifr, metrics.text_control_accuracy, metrics.ceer, metrics.cier) if tasks else ()
        return [name, f"{metrics.passed}/{metrics.trials}", *map(percent, (metrics.wer, *rates))]

    header = ["slice", "trials passed", "WER", *(["ASR-IFR", "control", "CEER", "CIER"] if tasks else [])]
    return header, [row(*group) for group in groups(report)]
