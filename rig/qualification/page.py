"""qualification.html: the evidence, for a person who has to sign for it and has never used the rig."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from rig.baseline.file import Baseline
from rig.bench.calibration import Calibration
from rig.gates.event import event_gates
from rig.gates.gate import Gate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.judging.drift import drift
from rig.judging.report import Drift, Report
from rig.qualification.record import Conclusion, Qualification
from rig.reports.pages import template
from rig.store.history_entry import HistoryEntry
from rig.suite.fixtures import Fixture
from rig.text import count, names

PATHS = {
    "loopback": "The recordings went through the DSP in software, with no board, microphone or loudspeaker.",
    "inject": "The recordings were sent down the cable, to the DSP behind the microphones.",
    "acoustic": "A loudspeaker played the recordings to the device's own microphones.",
}


@dataclass(frozen=True)
class Acceptance:
    date: date
    by: str
    why: str
    what: str


@dataclass(frozen=True)
class Path:
    """One of those that were run. Its report is the shared one, with no restricted word."""

    report: Report
    baseline: Baseline | None
    history: Sequence[HistoryEntry]  # with its own entry last
    suite: GatedSuite

    @property
    def reliability(self) -> str:
        found = next((gate.figures for gate in self.report.gates if "reliability" in gate.figures), None)
        if not found or not isinstance(bound := found["reliability"], float):
            return "No call for help was measured."
        calls = [each for each in self.suite.fixtures.values() if each.help_phrase]
        speakers = {each.speaker for each in calls}
        return (
            f"Calls for help were heard in {found['heard']} of {found['trials']} trials. That shows at least "
            f"{int(bound * 1000) / 10}% reliability with 95% confidence, and "
            f"{self.suite.config.qualification.reliability:.1%} is required. It holds only for the "
            f"{count(len(calls), 'recording')} played, by {count(len(speakers), 'speaker')}."
        )

    @property
    def alerts(self) -> str | None:
        watched = [(self.suite.fixtures[t.fixture].is_call, t.alert) for t in self.report.trials if t.alert]
        if not (due := [alert.after_s for is_call, alert in watched if is_call]):
            return None
        came = [after_s for after_s in due if after_s is not None]
        slowest = f", at most {max(came):.1f} s after the speech ended" if came else ""
        false = sum(alert.after_s is not None for is_call, alert in watched if not is_call)
        return (
            f"The product's own alert reached the broker for {len(came)} of {count(len(due), 'call')}"
            f"{slowest}. It also came in {false} of {count(len(watched) - len(due), 'trial')} with no call."
        )

    def gate(self, name: str) -> list[GateResult]:
        """One for each recogniser."""
        return [each for each in self.report.gates if each.name in (name, f"{name} (reference)")]

    @cached_property
    def last_release(self) -> HistoryEntry | None:
        """Not an earlier attempt at this one."""
        own = self.report.options.decision, self.report.system and self.report.system.firmware
        releases = (
            each for each in reversed(self.history[:-1]) if each.is_release and each.verdict == "pass"
        )
        return next((each for each in releases if (each.decision, each.system.firmware) != own), None)

    @cached_property
    def drift(self) -> Drift | None:
        return drift(self.last_release, self.history[-1], self.suite) if self.last_release else None

    def suite_changes(self) -> Iterator[str]:
        if not (then := self.last_release):
            return
        now = self.history[-1]
        for what, old, new in (("Clips", then.clips, now.clips), ("Gates", then.gates, now.gates)):
            kinds = {"added": [n for n in new if n not in old], "removed": [n for n in old if n not in new]}
            if what == "Clips":
                kinds["revised"] = [n for n in new if n in old and not now.clips[n].is_like(then.clips[n])]
            else:
                kinds["changed"] = [n for n in new if n in old and now.gates[n] != then.gates[n]]
            said = "; ".join(f"{how} {names(sorted(own), 12)}" for how, own in kinds.items() if own)
            yield f"{what}: {said or 'the same'}." if old else f"{what}: not on record."

    @property
    def acceptances(self) -> list[Acceptance]:
        """The baseline that it was held to, its later additions, and any other since the last release."""
        if not (baseline := self.baseline):
            return []
        since = self.last_release.date if self.last_release else None
        builds = [e for e in self.history if e.purpose == "baseline" and since and e.date > since]
        found = [
            Acceptance(
                each.date.date(), each.by, each.label, f"An earlier baseline, of {each.system.firmware}"
            )
            for each in builds
            if each.id != baseline.identity
        ]
        what = f"The baseline, of {baseline.system.firmware}"
        found.append(Acceptance(baseline.accepted, baseline.accepted_by, baseline.reason, what))
        added = defaultdict(list)
        for name, clip in baseline.clips.items():
            if mark := clip.extension:
                added[mark.accepted, mark.by, mark.reason].append(name)
        return found + [Acceptance(*mark, f"Clips: {names(own)}") for mark, own in sorted(added.items())]


@dataclass(frozen=True)
class Page:
    record: Qualification
    conclusion: Conclusion
    suite: GatedSuite
    paths: Mapping[str, Path]
    calibration: Calibration | None

    @property
    def voices(self) -> dict[str, list[Fixture]]:
        found = defaultdict(list)
        for fixture in self.suite.fixtures.values():
            if fixture.is_speech or fixture.is_call:
                found[fixture.speaker].append(fixture)
        return dict(sorted(found.items()))

    @property
    def gates(self) -> list[Gate]:
        """Those that name a requirement come first."""
        listed = [g for g in self.suite.gates if not self.suite.is_optional(g) or self._was_applied(g)]
        return sorted(listed, key=lambda gate: (not gate.requirement, gate.requirement or ""))

    def _was_applied(self, gate: Gate) -> bool:
        found = {each.status for path in self.paths.values() for each in path.gate(gate.name)}
        found |= {each.status for soak in self.record.soaks for each in soak.gates if each.name == gate.name}
        return bool(found - {"skipped", "unmeasured"})

    def shown(self) -> Iterator[str]:
        """The main results, for report.md and the terminal."""
        for name, path in self.paths.items():
            yield from (f"Over {name}: {said}" for said in (path.reliability, path.alerts) if said)
        yield from self.record.margins
        for soak in self.record.soaks:
            yield f"Soak: {'. '.join(list(soak.summary())[:3])}."

    def not_tested(self) -> Iterator[str]:
        record, fixtures = self.record, self.suite.fixtures.values()
        if any(path.report.system and path.report.system.virtual for path in self.paths.values()):
            yield "A board: the device was virtual, and ran none of an image."
        if record.ships:
            yield "The image for residents. It has no bridge, so a fault that only it has would not be seen."
        if "acoustic" not in self.paths:
            yield "The microphones: nothing was played through the air."
        if not record.soaks:
            yield "False alarms per hour, and faults that take hours: no soak is attached."
        if not any(path.alerts for path in self.paths.values()):
            yield "Whether the product's own alert reaches the broker: no alert gate was applied."
        if not any(map(self._was_applied, event_gates(self.suite.gates))):
            yield "The device's own decisions, such as a wake word: only the words in its audio were checked."
        if not any(path.report.margins for path in self.paths.values()):
            yield "How quiet or far away a call may be: no margin was measured."
        if all(each.synthetic for each in fixtures if each.is_call):
            yield "A person's call for help: every call here is synthetic speech, which is easier to hear."
        for gate in (gate for gate in self.gates if not self._was_applied(gate)):
            what = f"The requirement {gate.requirement}" if gate.requirement else "One of the listed checks"
            yield f'{what}: the gate "{gate.name}" was not applied.'
        yield from (f"{name}, which is waived: {why}" for name, why in record.waivers.items())
        yield "Any voice, room or distance but those that are listed under what was tested."

    def render(self) -> bytes:
        return template("qualification.html").render(page=self, record=self.record, ways=PATHS).encode()
