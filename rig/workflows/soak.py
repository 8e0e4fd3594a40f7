"""`rig soak`: hours of background with an occasional call for help, and no reset."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rig.audio.samples import RATE_HZ
from rig.baseline import fit
from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.gate import Gate
from rig.gates.registry import traits_of
from rig.gates.signal import SignalGate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult, decide
from rig.judging.assessment import unchecked_recogniser
from rig.judging.repeats import Repeats
from rig.judging.report import AcceptedCall, Report
from rig.judging.trials import score_trials
from rig.judging.windows import COMPARED_STEP, SoakWindows, moment
from rig.paths.opening import SOFTWARE_LAG_S
from rig.privacy.consent import read_backdrop
from rig.privacy.stored import load_guarded
from rig.probing import loose_fixture
from rig.recorded_run import Run
from rig.records import Clip, Header, Key
from rig.reports.files import write_reports
from rig.reports.soak import Soak
from rig.reports.wording import gravest_first, meaning
from rig.runs.announcement import padding_s
from rig.runs.job import Job
from rig.runs.plan import More, Plan
from rig.runs.runner import perform
from rig.runs.sequence import STEPS
from rig.runs.under_test import built, with_under_test
from rig.scoring.statistics import poisson_rate, proportion
from rig.store import directory
from rig.text import count, was
from rig.trial import Trial
from rig.workflows.judge import count_use

PIECE_S, LONGEST_BACKGROUND_S = 20, 3_600
WINDOW_S = 300  # of trials, between two checks of the signal
_CHECK = ("long", COMPARED_STEP)
_CHECK_S = sum(STEPS[name][0] + 1 for name in _CHECK)  # with their padding
_LEAST_TRIALS_S = 60  # in a soak so short that its checks would take all of the time
_BACKGROUND = "(background)"  # the slice of recordings, in which every gate listens


@dataclass
class _Soak:
    job: Job
    suite: GatedSuite
    folder: Path
    background: Sequence[str]
    seconds: float
    every_s: float
    windows: SoakWindows = field(init=False)
    clock_s: float = 0
    played: Counter[str] = field(default_factory=Counter)  # by fixture
    faults: Counter[str] = field(default_factory=Counter)
    repeats: Repeats = field(default_factory=Repeats)
    heap: tuple[int, int] | None = None
    checks: int = 0
    invalid: int = 0
    gave_words: bool = False
    last_trials: Sequence[Trial] = ()

    @property
    def calls(self) -> list[str]:
        return [
            f.id for f in self.suite.fixtures.values() if f.help_phrase and not (f.waiver or f.unavailable)
        ]

    def begin(self, header: Header) -> None:
        baseline = load_guarded(self.suite, header.system)
        if outdated := baseline and fit.from_other_rig(baseline, fit.advice_for(header.options, self.suite)):
            raise RigError(outdated)
        count_use(self.suite, header)
        self.windows = SoakWindows(self.suite, header, baseline)
        self.job.progress.say(f"A soak of {moment(self.seconds)} over {header.system.path}")

    def _trials(self) -> Iterator[tuple[Key, float]]:
        """Background at random, with a call about `every_s` apart. Each comes with its rough length."""
        options = self.job.options
        rng, played_s = np.random.default_rng(options.seed), 0.0
        call_at_s = min(self.every_s, self.seconds) / 2
        lag_s = {"direct": 0, "loopback": SOFTWARE_LAG_S}.get(
            options.path, self.job.load_bench().settings.lag_s
        )
        more_s = padding_s(self.suite, options, lag_s)
        for number in itertools.count(1):
            name = str(rng.choice(self.calls if (due := played_s >= call_at_s) else self.background))
            played_s += (length_s := self.suite.fixtures[name].duration_s + more_s)
            call_at_s = played_s + self.every_s * rng.uniform(0.5, 1.5) if due else call_at_s
            yield Key(name, "", number), length_s

    def parts(self, run: Run) -> Iterator[More]:
        """The unbroken sequence and one trial, and then window after window, each with a check at its end."""
        trials, check = self._trials(), _CHECK if run.header.system.firmware else ()
        yield More(steps=list(STEPS) if check else ())
        yield More([next(trials)[0]], from_start=False)
        self.take(run)
        closing_s = _CHECK_S if check else 0
        end_s = max(self.seconds - closing_s, self.clock_s + min(self.seconds, _LEAST_TRIALS_S))
        while self.clock_s < end_s:
            keys, planned_s = list[Key](), 0.0
            # A last window that would be shorter than its check is joined to the one before.
            wanted_s = left_s if (left_s := end_s - self.clock_s) < WINDOW_S + 2 * closing_s else WINDOW_S
            while planned_s < wanted_s or not {*self.played, *(key.fixture for key in keys)} & {*self.calls}:
                key, length_s = next(trials)
                keys, planned_s = [*keys, key], planned_s + length_s
            yield More(keys, check, from_start=False)
            if check and self.windows.doubts_check(self.windows.evidence(run, ())):
                yield More(steps=check, from_start=False)
            self.take(run)
            if wanted_s == left_s:
                return
            self.job.progress.say(f"{moment(self.clock_s)} played")

    def take(self, run: Run) -> None:
        """Judges what the run has played since the last time, and forgets it."""
        trials = [trial for trial in score_trials(run, self.suite) if trial.key in run.attempts]
        made = [trial for trial in trials if trial.outcome != "invalid"]
        self.invalid += sum(not run.valid_attempt(trial.key) for trial in trials)
        self.invalid += bool(run.unbroken and not run.unbroken[-1].valid)
        self.played.update(trial.fixture for trial in made)
        self.faults.update(fault for each in (*made, *run.steps) if (fault := each.fault))
        self.repeats.add_run(run)
        self.checks += sum(each.valid for each in run.unbroken)
        self.gave_words |= any(trial.transcript for trial in made)
        for free in filter(None, (trial.free_heap_bytes for trial in made)):
            self.heap = self.heap[0] if self.heap else free, free
        ends_s = [trial.began_s + self.suite.fixtures[trial.fixture].duration_s for trial in made]
        ends_s += [step.began_s + STEPS[step.name][0] for step in run.steps if step.name in STEPS]
        self.clock_s = max([self.clock_s, *ends_s])
        if made:
            self.last_trials = made
            self.windows.judge(self.windows.evidence(run, made), self.clock_s)
        for step in (step for step in run.steps if step.fault):
            self.windows.note(step.began_s, f"in a check of the signal: {step.problem}")
        for name in run.capture_names() - self.windows.kept:
            (self.folder / name).unlink(missing_ok=True)
        run.forget()

    def result(self, run: Run, gates: Sequence[GateResult]) -> Soak:
        windows, fixtures = self.windows, self.suite.fixtures
        calls = {name: times for name, times in self.played.items() if fixtures[name].help_phrase}
        quiet_hours = sum(fixtures[n].duration_s * k for n, k in self.played.items() if n not in calls) / 3600
        missed, false, made = windows.wrong["missed"], windows.wrong["false"], sum(calls.values())
        mute = next(unchecked_recogniser(self.suite, run, gave_words=self.gave_words), None)
        verdict = decide(gates, self.last_trials, unfit="listening" if mute else None)
        gaps = run.stopped or self.invalid or not made or self.repeats.problems
        loss = next(
            (g.figures["loss_bytes_per_hour"] for g in gates if "loss_bytes_per_hour" in g.figures), None
        )
        against = "the baseline" if windows.has_baseline else "its own start"
        return Soak(
            verdict="fail" if self.faults else "could_not_measure" if verdict == "pass" and gaps else verdict,
            system=run.header.system,
            hours=self.clock_s / 3600,
            background_hours=quiet_hours,
            false_alarms=false,
            false_alarms_per_hour=poisson_rate(false, quiet_hours) if quiet_hours else None,
            calls=made,
            call_recordings=len(calls),
            call_speakers=len({fixtures[name].speaker for name in calls}),
            missed_calls=missed,
            accepted_calls=tuple(AcceptedCall.of(name, clip) for name, clip in windows.accepted.items()),
            missed_share=proportion(missed, made) if made else None,
            device_faults=dict(self.faults),
            reboots=self.faults["reboot"] + self.faults["crash"] + self.faults["hang"],
            invalid_trials=self.invalid,
            repeated_attempts=self.repeats.reasons.total(),
            too_many_repeats=next(iter(self.repeats.problems), None),
            alerts_watched=self.suite.alert_deadline_s(self.job.options) is not None,
            free_heap_bytes=self.heap,
            free_heap_bytes_per_hour=-loss if isinstance(loss, int) else None,
            signal_checks=self.checks,
            signal_against=against if run.header.system.firmware else None,
            signal_damage=tuple(sorted(windows.damage.values(), key=lambda each: each.by_s)),
            gates=tuple(map(windows.as_shown, gates)),
            events=tuple(sorted(windows.incidents, key=windows.incidents.__getitem__)),
            stopped=run.stopped or mute,
        )


def _in_a_soak(gate: Gate) -> Gate:
    """It listens in the background too. No hearing score can let a change in the signal through."""
    gate = gate.replaced(slices=(*gate.slices, _BACKGROUND)) if gate.slices else gate
    return gate.replaced(changes="block") if isinstance(gate, SignalGate) else gate


def _with_background(suite: GatedSuite, files: Sequence[Path]) -> tuple[GatedSuite, list[str]]:
    """Recordings are cut into fixtures for this soak alone. With none, the suite is its own background."""
    pieces = {}
    for number, file in enumerate(files, 1):
        samples = read_backdrop(suite.root, file, LONGEST_BACKGROUND_S)
        for index, piece in enumerate(np.array_split(samples, -(-len(samples) // (PIECE_S * RATE_HZ)))):
            pieces[f"background.{number}.{index}"] = piece
    added = {name: loose_fixture(name, piece, slice=_BACKGROUND) for name, piece in pieces.items()}
    own = [f.id for f in suite.fixtures.values() if not (f.is_call or f.waiver or f.unavailable)]
    suite = suite.with_config(downstream=None, gates=tuple(map(_in_a_soak, suite.config.gates)))
    suite = replace(suite, fixtures=suite.fixtures | added, loose_audio=suite.loose_audio | pieces)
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
            soaking = _Soak(job, suite, folder, ids, 3600 * hours, every_s)
            if not (soaking.calls and ids):
                raise RigError(
                    "A soak needs a fixture with a help phrase, and other fixtures or --background."
                )
            plan = Plan(
                (), sequences=0, gated=False, grow=soaking.parts, may_add=[*map(Clip, (*soaking.calls, *ids))]
            )
            run = perform(job, suite, plan, folder, on_start=soaking.begin)
        except RigError as error:
            write_reports(folder, Report.stopped_by(options, error))
            raise
        soaking.take(run)  # what a stop left of a window
        gates = soaking.windows.results()
        result = soaking.result(run, gates)
        write_atomically(folder / "soak.json", result.model_dump_json(indent=1).encode())
        why = "A device has to hear every call, and raise no false one, for as long as it stays switched on."
        failure = next((f"{meaning(g)} during the soak" for g in gravest_first(gates) if g.failure), "")
        if (
            result.missed_calls
            and not result.device_faults
            and any(g.failure and traits_of(g.kind).is_the_answer for g in gates)
        ):
            missed = f"{result.missed_calls} of {count(result.calls, 'call')} for help"
            failure = f"{missed} {was(result.missed_calls)} missed during the soak"
        notes = list(result.summary())
        write_reports(
            folder, Report.of_procedure(options, why, result.verdict, result.reasons(), notes, failure)
        )
    return result, folder / "soak.json"
