"""The ordinary gates over a soak, one window of it at a time. Memory does not grow with time.

Times are seconds of audio that have gone into the device.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from rig import sameness
from rig.baseline.fit import unchanged_clips
from rig.baseline.results import summary_of
from rig.baseline.summary import ClipSummary, Summary
from rig.gates.decision import DecisionGate
from rig.gates.gate import Evidence, Gate, GateStatus
from rig.gates.signal import SignalGate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, apply_gate
from rig.recorded_run import Run
from rig.records import Header, Key, Step, capture_name
from rig.schema import Record
from rig.scoring.statistics import Estimate, poisson_rate
from rig.signal.columns import TrialColumns
from rig.signal.findings import Finding
from rig.signal.measures import DEFAULT_TOLERANCES, DEFECTS
from rig.signal.shifts import ACCEPTED_TIMES
from rig.signal.summary import most_key
from rig.text import count
from rig.trial import Trial

COMPARED_STEP = "last"  # of each check. The steps before it give an AGC time to settle
_GRAVITY = ("skipped", "pass", "warn", "unmeasured", "fail")
_IN_A_ROW = 3  # trials: over hours, a passing sound in the room will upset one or two
_KEPT_INCIDENTS, _KEPT_POINTS = 50, 2_000  # the points are of the heap, and of accepted calls


def moment(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.1f} min"


class SignalDamage(Record):
    """It began between the two times."""

    fault: str
    detail: str
    after_s: float
    by_s: float
    capture: str | None

    def __str__(self) -> str:
        after, by = moment(self.after_s), moment(self.by_s)
        when = f"at {by}" if after == by else f"between {after} and {by}"
        where = f" ({self.capture})" if self.capture else ""
        return f"signal damage began {when} ({self.fault}): {self.detail}{where}"


class EventCounts(Record):
    due: int
    missed: int
    late: int
    false: int
    false_per_hour: Estimate | None  # of background

    def __str__(self) -> str:
        false = count(self.false, "false event")
        if rate := self.false_per_hour:
            false += f", or {rate.value:.2f} an hour of background (95%: {rate.low:.2f} to {rate.high:.2f})"
        return f"{false}; of {self.due} due, {self.missed} missed and {self.late} late"


class SoakGate(Record):
    """A gate's worst window, or for the device's own decisions, their counts over all windows."""

    name: str
    kind: str
    status: GateStatus
    summary: str
    events: EventCounts | None = None


def _what_holds(baseline: Summary, header: Header, suite: GatedSuite) -> Summary:
    """A baseline has nothing to say of a clip that a DSP with a memory has heard after another past."""
    start = baseline.system.start
    adapts = not start or start.lead_in_s or TrialColumns(baseline.signals, {}, header.system.room).adaptive
    clips = {} if adapts else unchanged_clips(baseline, header.stimuli, suite)
    return baseline.replaced(clips=clips, channel_check={})


def _only(evidence: Evidence, trials: Sequence[Trial] = (), steps: Sequence[Step] = ()) -> Evidence:
    return replace(evidence, trials=trials, steps=steps, spare_steps=())


def _change_lasts(gate: SignalGate, evidence: Evidence) -> bool:
    """Whether it shows in the check, which is made twice if it has changed, or in trials in a row."""

    def changed(trials: Sequence[Trial] = (), steps: Sequence[Step] = ()) -> bool:
        return any(
            each.at_s is None for each in _only(evidence, trials, steps).sound(gate.tolerances).findings
        )

    compared = (t for t in evidence.trials if evidence.baseline and t.clip in evidence.baseline.clips)
    in_a_row = (len(list(own)) for shows, own in groupby(changed([t]) for t in compared) if shows)
    return changed(steps=evidence.steps) or max(in_a_row, default=0) >= _IN_A_ROW


@dataclass
class SoakWindows:
    suite: GatedSuite
    header: Header
    stored: Summary | None  # the baseline, whose defects were accepted
    worst: dict[str, GateResult] = field(default_factory=dict)  # by gate
    incidents: dict[str, float] = field(default_factory=dict)  # each with its time
    damage: dict[str, SignalDamage] = field(default_factory=dict)  # by fault
    wrong: Counter[str] = field(default_factory=Counter)  # "missed" calls, and "false" ones
    kept: set[str | None] = field(default_factory=set)  # the captures of this window that are worth hearing
    _before: Summary | None = None
    _sound_at_s: float = 0  # when the last window with a sound signal ended
    _seen_once: dict[str, SignalDamage] = field(default_factory=dict)
    _responses: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by gate
    _in_doubt: dict[str, list[Trial]] = field(default_factory=dict)  # by gate
    _heap: list[Trial] = field(default_factory=list)
    _of_accepted: deque[Trial] = field(default_factory=lambda: deque(maxlen=_KEPT_POINTS))

    @property
    def has_baseline(self) -> bool:
        """Or else changes are told from the soak's own start."""
        then = self.stored and sameness.circumstances(self.stored.system)
        return bool(then) and then == sameness.circumstances(self.header.system)

    @cached_property
    def accepted(self) -> dict[str, ClipSummary]:
        """The calls that the baseline sometimes misses, or whose phrase is left to the device.

        Each is held to its rate over the whole soak.
        """
        if not (self.stored and self.has_baseline):
            return {}
        calls = (self.suite.fixtures[name] for name in self.header.fixtures if name in self.suite.fixtures)
        left = {f.id for f in calls if f.help_phrase and self.suite.device_decides(f, self.header.options)}
        clips = unchanged_clips(self.stored, self.header.stimuli, self.suite)
        return {
            name: clip
            for name, clip in clips.items()
            if (clip.call_missed or name in left) and name in self.header.fixtures
        }

    def _gates(self, *during: str) -> list[Gate]:
        gates = (gate for gate in self.suite.gates if gate.TRAITS.during in during)
        return [self._allowing_accepted(gate) if isinstance(gate, SignalGate) else gate for gate in gates]

    def _allowing_accepted(self, gate: SignalGate) -> SignalGate:
        """A defect that took the baseline a long stream to show may come in any trial of a soak."""
        known = [*self.stored.signals.values(), *self.stored.unbroken.values()] if self.stored else []
        limits = DEFAULT_TOLERANCES | gate.tolerances
        for name in DEFECTS:
            limits[name] += ACCEPTED_TIMES * max((each.get(most_key(name)) or 0 for each in known), default=0)
        return gate.replaced(tolerances=limits)

    def evidence(self, run: Run, trials: Sequence[Trial]) -> Evidence:
        """The first window has the whole unbroken sequence. A later one has a check, perhaps made twice."""
        *earlier, steps = [each.steps for each in run.unbroken if each.valid] or [()]
        spare, room = [step for each in earlier for step in each], run.header.system.room
        found = Evidence(self.suite, trials, self._before, steps, spare, stored=self.stored, room=room)
        found = replace(found, still_known=self.accepted, grows=False, is_part=True)
        if self._before:
            return replace(found, followed_on=True)
        own = summary_of(self.suite, run, ()).replaced(channel_check={})
        before = (
            _what_holds(self.stored, run.header, self.suite) if self.stored and self.has_baseline else own
        )
        known = before.unbroken or own.unbroken
        self._before = before.replaced(unbroken={k: v for k, v in known.items() if k == COMPARED_STEP})
        # The soak's own start may serve as the baseline of a change, but never of a defect.
        return replace(found, baseline=before if before is not own else own.replaced(unbroken={}))

    def doubts_check(self, evidence: Evidence) -> bool:
        """Whether the check has changed. Another at once gives a slow DSP longer to settle."""
        signal = (gate for gate in self._gates("both") if isinstance(gate, SignalGate))
        return not self.damage and any(
            replace(evidence, trials=()).sound(g.tolerances).blocks for g in signal
        )

    def judge(self, evidence: Evidence, ended_s: float) -> None:
        self.kept, wrong, options = set(), set[tuple[Key, str]](), self.header.options
        for gate in self._gates("both"):
            own = replace(evidence, trials=[*self._in_doubt.pop(gate.name, ()), *evidence.trials])
            result = apply_gate(gate, own, options)
            if isinstance(gate, DecisionGate) and result.status != "skipped":
                self._count_responses(gate, evidence)
                if not result.failure:
                    self._hold_in_doubt(gate, own)
            if isinstance(gate, SignalGate):
                result = self._of_signal(gate, result, evidence, ended_s)
            elif result.failure:
                wrong |= set(self._incidents(gate, own))
            self._keep_if_worst(result)
        of_accepted = [trial for trial in evidence.trials if trial.clip in self.accepted]
        self._of_accepted += (replace(trial, measures={}, log="") for trial in of_accepted)
        wrong |= {(trial.key, "missed") for trial in of_accepted if evidence.suite.call_heard(trial) is False}
        self.wrong.update(how for _, how in wrong)
        self._heap += (
            Trial(*t.key, "pass", began_s=t.began_s, free_heap_bytes=t.free_heap_bytes)
            for t in evidence.trials
        )
        self._heap = self._heap[:: 2 if len(self._heap) > _KEPT_POINTS else 1]

    def _keep_if_worst(self, result: GateResult) -> None:
        both = filter(None, [self.worst.get(result.name), result])
        self.worst[result.name] = max(
            both, key=lambda r: (_GRAVITY.index(r.status), r.figures.get("share", 0))
        )

    def note(self, at_s: float, what: str, capture: str | None = None) -> None:
        self.kept.add(capture)
        line = f"at {moment(at_s)}, {what}" + (f" ({capture})" if capture else "")
        if len(self.incidents) < _KEPT_INCIDENTS:
            self.incidents.setdefault(line, at_s)

    def _incidents(self, gate: Gate, evidence: Evidence) -> Iterator[tuple[Key, str]]:
        """Notes each trial that fails the gate alone, and yields those that are a missed or false call."""
        # The device's events have counts of their own.
        counts = gate.severity == "block" and (gate.TRAITS.reads == "phrases" or gate.alert_deadline_s)
        for trial in (t for t in evidence.trials if gate.selects(self.suite.fixtures[t.fixture])):
            if isinstance(gate, DecisionGate):
                why = gate.wrong(trial, self.suite)
            else:
                why = (
                    gate.TRAITS.failure
                    if gate.judge(_only(evidence, trials=[trial])).status == "fail"
                    else None
                )
            if why:
                why = trial.reasons[0] if trial.fault else why[0].lower() + why[1:]
                self.note(trial.began_s, f"{trial.fixture}: {why}", trial.capture)
            if why and counts:
                yield trial.key, "missed" if evidence.phrase_in(trial) else "false"

    def _listened_to(self, gate: Gate, evidence: Evidence) -> Iterator[Trial]:
        return (trial for trial in evidence.unwaived if gate.selects(self.suite.fixtures[trial.fixture]))

    def _hold_in_doubt(self, gate: DecisionGate, evidence: Evidence) -> None:
        """A later window may prove that a missing alert would have come through."""
        wrong = [trial for trial in self._listened_to(gate, evidence) if gate.blocking(trial, evidence)]
        self._in_doubt[gate.name] = wrong
        self.kept.update(trial.capture for trial in wrong)

    def _count_responses(self, gate: DecisionGate, evidence: Evidence) -> None:
        counts = self._responses[gate.name]
        for trial in self._listened_to(gate, evidence):
            if gate.made(trial, self.suite):
                fixture = self.suite.fixtures[trial.fixture]
                results = [each.result for each in gate.responses(trial, self.suite)]
                counts.update(results)
                if not gate.due(fixture):
                    counts.update(
                        {"in background": len(results), "background_ms": round(1000 * fixture.duration_s)}
                    )

    def _of_signal(
        self, gate: SignalGate, result: GateResult, evidence: Evidence, ended_s: float
    ) -> GateResult:
        """Through the air, a defect has to come twice: once may be the sound card."""
        was_sound = not self.damage  # damage upsets much else, so after it only another defect is news
        findings = result.findings
        if evidence.room and findings and not _change_lasts(gate, evidence):
            findings = tuple(found for found in findings if found.at_s is not None)
        for found in findings:
            if found.fault not in self.damage and (found.at_s is not None or was_sound):
                first, *others = self._places(gate, found, evidence, ended_s)
                if (
                    evidence.room
                    and found.at_s is not None
                    and not (others or found.fault in self._seen_once)
                ):
                    self._seen_once[found.fault] = first
                else:
                    self.damage[found.fault] = self._seen_once.get(found.fault, first)
                self.kept.add(first.capture)
        self._sound_at_s = self._sound_at_s if self.damage else ended_s
        return replace(result, status="warn") if result.findings and not self.damage else result

    def _places(
        self, gate: SignalGate, found: Finding, evidence: Evidence, ended_s: float
    ) -> list[SignalDamage]:
        """The trials and steps that show it alone. With none, it began some time in this window."""

        def place(after_s: float, by_s: float, capture: str | None) -> SignalDamage:
            times = {"after_s": round(after_s, 1), "by_s": round(by_s, 1)}
            return SignalDamage(fault=found.fault, detail=found.detail, capture=capture, **times)

        places = []
        steps = [step for step in (*evidence.spare_steps, *evidence.steps) if step.capture]
        parts: list[Trial | Step] = [*evidence.trials, *(steps if found.at_s is not None else ())]
        for part in sorted(parts, key=lambda each: each.began_s):
            alone = _only(evidence, [part]) if isinstance(part, Trial) else _only(evidence, (), [part])
            name = part.capture if isinstance(part, Trial) else capture_name(str(part.capture))
            for each in alone.sound(gate.tolerances).findings:
                if found.at_s is None:  # a change has no moment, and an earlier trial may not have shown it
                    later_s = (other.began_s for other in parts if other.began_s > part.began_s)
                    places.append(place(self._sound_at_s, min(later_s, default=ended_s), name))
                elif each.fault == found.fault:
                    at_s = part.began_s + (each.at_s or 0)
                    places.append(place(at_s, at_s, name))
        capture = capture_name(str(steps[-1].capture)) if steps else None
        return places or [place(self._sound_at_s, ended_s, capture)]

    def results(self) -> list[GateResult]:
        """A leak shows only over all of the windows. The virtual device's heap is a constant."""
        # A score depends on what the device heard before, so only the rates are compared.
        calls = Evidence(
            self.suite,
            [*self._of_accepted],
            None,
            still_known=self.accepted,
            grows=False,
            other_listener="a soak",
        )
        for gate in (gate for gate in self._gates("both") if gate.TRAITS.is_the_answer):
            if (result := apply_gate(gate, calls, self.header.options)).suspects:
                self._keep_if_worst(result)
        firmware = self.header.system.firmware
        constant = firmware and firmware.board == "virtual"
        points = [replace(point, free_heap_bytes=None) for point in self._heap] if constant else self._heap
        whole = Evidence(self.suite, points, None, followed_on=True)
        found = self.worst | {g.name: apply_gate(g, whole, self.header.options) for g in self._gates("soaks")}
        gates = (gate for gate in self.suite.gates if gate.name in found)
        return [found[g.name] for g in gates if found[g.name].was_applied or not self.suite.is_optional(g)]

    def as_shown(self, result: GateResult) -> SoakGate:
        shown = SoakGate(name=result.name, kind=result.kind, status=result.status, summary=result.summary)
        if not (result.was_applied and result.name in self._responses):
            return shown
        counts = self._responses[result.name]
        hours = counts["background_ms"] / 3_600_000
        events = EventCounts(
            due=counts["in time"] + counts["late"] + counts["missed"],
            false_per_hour=poisson_rate(counts["in background"], hours) if hours else None,
            **{name: counts[name] for name in ("missed", "late", "false")},
        )
        return shown.replaced(summary=str(events), events=events)
