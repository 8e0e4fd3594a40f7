"""Hours of background with an occasional call for help, and no reset. Memory does not grow with time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from rig.audio.samples import RATE_HZ
from rig.baseline import fit
from rig.baseline.file import load_baseline
from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.alert import UNPROVEN
from rig.gates.signal import SignalGate, strictest_tolerances
from rig.gates.suite import GatedSuite
from rig.judging.assessment import mute_recogniser
from rig.judging.repeats import Repeats
from rig.judging.report import Report
from rig.judging.trials import score_trial
from rig.privacy.consent import read_backdrop
from rig.probing import loose_fixture
from rig.recorded_run import Run
from rig.records import MEMORY_STEP, Header, Key
from rig.reports.files import write_reports
from rig.reports.soak import Soak
from rig.runs.job import Job
from rig.runs.plan import soak_plan
from rig.runs.runner import Stream, perform
from rig.runs.sequence import SequencePlayer
from rig.runs.under_test import built, with_under_test
from rig.scoring.statistics import poisson_rate, proportion
from rig.store import directory
from rig.trial import Trial
from rig.workflows.judge import count_use
from rig.workflows.soak_device import DeviceWatch
from rig.workflows.soak_signal import SignalWatch

PIECE_S = 20
LONGEST_BACKGROUND_S = 3_600
_KEPT_EVENTS = 50


@dataclass
class _Heap:
    """A straight line through free heap against time, fitted within each boot, from running sums."""

    ends: tuple[int, int] | None = None
    points: int = 0
    mean: tuple[float, float] = (0, 0)
    spread: float = 0
    lean: float = 0

    def add(self, hours: float, free: int) -> None:
        self.ends, self.points = (self.ends[0] if self.ends else free, free), self.points + 1
        step = hours - self.mean[0]
        self.mean = (self.mean[0] + step / self.points, self.mean[1] + (free - self.mean[1]) / self.points)
        self.spread += step * (hours - self.mean[0])
        self.lean += step * (free - self.mean[1])

    def reboot(self) -> None:
        self.points, self.mean = 0, (0, 0)


@dataclass
class _Tally:
    suite: GatedSuite
    deadline_s: float | None
    device: DeviceWatch
    counts: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    called: set[str] = field(default_factory=set)
    events: list[str] = field(default_factory=list)
    heap: _Heap = field(default_factory=_Heap)
    repeats: Repeats = field(default_factory=Repeats)
    gave_words: bool = False
    played_s: float = 0
    background_s: float = 0
    watch: SignalWatch | None = None

    def begin(self, header: Header) -> None:
        count_use(self.suite, header)
        if header.system.firmware:
            self.watch = _watch(self.suite, header, self.repeats)

    def around(self, keys: Iterable[Key], player: SequencePlayer) -> Iterable[Key]:
        return self.watch.around(keys, player) if self.watch else keys

    def take(self, key: Key, run: Run) -> bool:
        """Whether the trial's capture is worth keeping."""
        trial = score_trial(key, run, self.suite)
        self.gave_words |= bool(trial.transcript)
        self.repeats.add_trial(run.attempts[key])
        damaged = self.watch is not None and self.watch.take(trial)
        wrong = self.device.take(trial) if trial.transcript is not None else None
        noted = bool(wrong and self._note(trial, wrong))
        return self._count(trial) or damaged or noted

    def _count(self, trial: Trial) -> bool:
        fixture = self.suite.fixtures[trial.fixture]
        if trial.outcome == "invalid":
            self.counts["invalid"] += 1
            return False
        self.played_s += fixture.duration_s
        self.counts["calls"] += bool(fixture.help_phrase)
        self.called |= {fixture.id} if fixture.help_phrase else set()
        if trial.fault:
            self.faults[trial.fault] += 1
            self.counts["missed"] += bool(fixture.help_phrase)
            self.heap.reboot()
            return self._note(trial, trial.reasons[0])
        if trial.free_heap_bytes:
            self.heap.add(trial.began_s / 3600, trial.free_heap_bytes)
        after_s = trial.alert.after_s if trial.alert else None
        if trial.alert and trial.alert.reception_proven:  # so those that did not come were missed
            self.counts["missed"] += self.counts.pop("in doubt", 0)
        elif trial.alert and fixture.help_phrase and trial.help_heard:
            self.counts["in doubt"] += 1
            return self._note(trial, "no alert, and no proof yet that one could reach the rig")
        if fixture.help_phrase:
            unraised = self.deadline_s is not None and (after_s is None or after_s > self.deadline_s)
            kind = "missed" if unraised or not trial.help_heard else None
        else:
            self.background_s += fixture.duration_s
            kind = "false" if trial.false_help or after_s is not None else None
        self.counts[kind or "quiet"] += 1
        what = "a missed call" if kind == "missed" else "a false alarm"
        return kind is not None and self._note(trial, what)

    def _note(self, trial: Trial, what: str) -> bool:
        where = f" ({trial.capture})" if trial.capture else ""
        if len(self.events) < _KEPT_EVENTS:
            self.events.append(f"at {trial.began_s / 60:.1f} min, {trial.fixture}: {what}{where}")
        return True


def _watch(suite: GatedSuite, header: Header, repeats: Repeats) -> SignalWatch:
    """With no baseline of this system, it goes by the soak's own start."""
    baseline = load_baseline(suite.root, header.system)
    baseline = baseline if baseline and fit.same_setting(baseline.system, header.system) else None
    made = baseline.clips.items() if baseline else ()
    same = {name for name, clip in made if header.stimuli.get(name) == clip.stimulus}
    return SignalWatch(header.system, baseline, same, strictest_tolerances(suite.gates), repeats)


def _with_background(suite: GatedSuite, files: Sequence[Path]) -> tuple[GatedSuite, list[str]]:
    """Recordings are cut into fixtures for this soak alone. With none, the suite is its own background."""
    pieces = {}
    for number, file in enumerate(files, 1):
        samples = read_backdrop(suite.root, file, LONGEST_BACKGROUND_S)
        for index, piece in enumerate(np.array_split(samples, -(-len(samples) // (PIECE_S * RATE_HZ)))):
            pieces[f"background.{number}.{index}"] = piece
    added = {name: loose_fixture(name, piece) for name, piece in pieces.items()}
    own = [f.id for f in suite.fixtures.values() if not (f.help_phrase or f.waiver or f.unavailable)]
    fixtures, audio = suite.fixtures | added, suite.loose_audio | pieces
    suite = replace(suite.with_config(downstream=None), fixtures=fixtures, loose_audio=audio)
    return suite, list(added) or own


def soak(
    job: Job, suite: GatedSuite, *, hours: float, every_s: float, background: Sequence[Path]
) -> tuple[Soak, Path]:
    job = job.with_options(tier="full", runs=1, cache=False, purpose="soak")
    options = with_under_test(job, suite).options
    with directory.holding_afresh(folder := job.folder("soak")):
        try:
            job = built(job, suite)
            suite, ids = _with_background(suite, background)
            keys = partial(soak_plan, suite, ids, 3600 * hours, every_s, options.seed)
            device = DeviceWatch(suite, options, frozenset(suite.loose_audio))
            tally = _Tally(suite, suite.alert_deadline_s(options), device)
            stream = Stream(partial(tally.around, keys()), sum(1 for _ in keys()), tally.take)
            run = perform(job, suite, folder, stream=stream, on_start=tally.begin)
        except RigError as error:
            write_reports(folder, Report.stopped_by(options, error))
            raise
        result = _result(tally, run)
        write_atomically(folder / "soak.json", result.model_dump_json(indent=1).encode())
        why = "A device has to hear every call, and raise no false one, for as long as it stays switched on."
        report = Report.of_procedure(
            options, why, result.verdict, result.reasons(), list(result.summary()), result.failure()
        )
        write_reports(folder, report)
    return result, folder / "soak.json"


def _result(tally: _Tally, run: Run) -> Soak:
    counts, heap, quiet_hours = tally.counts, tally.heap, tally.background_s / 3600
    watch, damage = tally.watch, tuple(tally.watch.damage.values()) if tally.watch else ()
    for step in (*(watch.failed_steps if watch else ()), *(s for s in run.steps if s.name == MEMORY_STEP)):
        counts["invalid"] += step.status == "invalid"
        if step.fault:
            tally.faults[step.fault] += 1
            tally.events.append(f"at {step.began_s / 60:.1f} min, in a check of the signal: {step.problem}")
    severities = {gate.severity for gate in tally.suite.gates if isinstance(gate, SignalGate)}
    mute = next(mute_recogniser(tally.suite, run, gave_words=tally.gave_words), None)
    failed = (
        (counts["missed"] and not mute)
        or counts["false"]
        or tally.faults
        or (damage and severities != {"warn"})
    )
    stopped = run.stopped or mute or (f"Alerts: {UNPROVEN}." if counts["in doubt"] else None)
    unmeasured = stopped or counts["invalid"] or not counts["calls"] or tally.repeats.problems
    gates = tuple(tally.device.results(run.header.system))
    failed = failed or any(gate.status == "fail" for gate in gates)
    unmeasured = unmeasured or any(gate.status == "unmeasured" for gate in gates)
    return Soak(
        gates=gates,
        verdict="fail" if failed else "could_not_measure" if unmeasured else "pass",
        system=run.header.system,
        hours=tally.played_s / 3600,
        background_hours=quiet_hours,
        false_alarms=counts["false"],
        false_alarms_per_hour=poisson_rate(counts["false"], quiet_hours) if quiet_hours else None,
        calls=counts["calls"],
        call_recordings=len(tally.called),
        call_speakers=len({tally.suite.fixtures[name].speaker for name in tally.called}),
        missed_calls=counts["missed"],
        missed_share=proportion(counts["missed"], counts["calls"]) if counts["calls"] else None,
        device_faults=dict(tally.faults),
        reboots=tally.faults["reboot"] + tally.faults["crash"] + tally.faults["hang"],
        invalid_trials=counts["invalid"],
        repeated_attempts=tally.repeats.reasons.total(),
        too_many_repeats=next(iter(tally.repeats.problems), None),
        alerts_watched=tally.deadline_s is not None,
        free_heap_bytes=heap.ends,
        free_heap_bytes_per_hour=round(heap.lean / heap.spread, 1) if heap.spread else None,
        signal_checks=watch.checks if watch else 0,
        signal_against=watch.against if watch else None,
        signal_damage=damage,
        events=tuple(tally.events),
        stopped=stopped,
    )
