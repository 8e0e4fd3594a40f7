"""How often the gates cry wolf, and what they catch."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from firmware_bridge.faults import CHANNEL_FAULTS, FAULTS, HARMLESS, parse_fault
from rig import sameness
from rig.audio.samples import read_wav
from rig.baseline import fit
from rig.baseline.acceptance import Approval, make_baseline
from rig.baseline.file import Baseline
from rig.baseline.recording import for_a_baseline
from rig.errors import FirmwareCrash, RigError
from rig.files import write_atomically
from rig.gates.device import device_failures
from rig.gates.gate import Gate
from rig.gates.registry import traits_of
from rig.gates.suite import GatedSuite, load_suite
from rig.gates.verdict import GateResult, findings_of
from rig.judging.assessment import Assessment, assess
from rig.judging.confirming import confirming
from rig.judging.deepening import Depths, deepening
from rig.judging.trials import score_trials
from rig.judging.word_loss import Simulation, dropping_words, stored_trials
from rig.options import FaultPlace, PlanOptions
from rig.paths.channel_faults import why_not
from rig.privacy.stored import load_guarded
from rig.recogniser_noise import measure_noise
from rig.recorded_run import Run
from rig.records import Key
from rig.reports.proof import FaultResult, Noise, Proof, RecogniserNoise, WordLoss
from rig.runs.job import Job
from rig.runs.plan import baseline_plan, chosen_clips, make_plan, trials_of
from rig.runs.resources import open_resources
from rig.runs.runner import perform
from rig.runs.under_test import built
from rig.signal.measures import DEFAULT_TOLERANCES
from rig.signal.traces import left_db
from rig.signal.wiring import used_microphones
from rig.store import directory
from rig.text import names
from rig.trial import Trial
from rig.workflows.judge import count_use

SIZES = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)  # of the words that are dropped
REPEATS = 30
_ON_WORDS = ("word_errors", "phrases")


@dataclass
class _Prover:
    job: Job
    suite: GatedSuite
    folder: Path
    _unchanged: dict[Key, Path] = field(default_factory=dict)

    def run(self, name: str, job: Job, like: Baseline | None = None) -> Run:
        """Against `like`, or else to make a baseline."""
        suite, options = self.suite, job.options
        plan = (
            confirming(make_plan(suite, options), suite, lambda _: like)
            if like
            else deepening(baseline_plan(suite, options), Depths(suite, options))
        )
        with directory.holding_afresh(folder := self.folder / name):
            return perform(job, self.suite, replace(plan, spare_sequences=0), folder, like=like)

    def whole_run(self, name: str, job: Job, like: Baseline | None = None) -> tuple[Run, list[Trial]]:
        """For one that no gate judges."""
        if failures := device_failures(run := self.run(name, job, like)):
            raise FirmwareCrash(f"The proof stopped at its {name}, since the device failed: {failures[0]}.")
        trials = score_trials(run, self.suite)
        if failed := [trial for trial in trials if trial.transcript is None]:
            raise RigError(f"The proof stopped at its {name}: {run.stopped or failed[0].reasons[0]}")
        return run, trials

    def baseline(self) -> tuple[Baseline, str]:
        """The stored one if it is of this very system. Otherwise one is recorded, and not stored."""
        with open_resources(self.job, self.suite, make_plan(self.suite, self.job.options)) as resources:
            header = resources.header
        count_use(self.suite, header)
        if resources.failed_step:
            raise FirmwareCrash(f"The device failed before the first trial: {resources.failed_step.problem}.")
        stored = load_guarded(self.suite, header.system)
        if (
            stored
            and (sameness.fingerprint(stored), stored.downstream)
            == (sameness.fingerprint(header), header.downstream)
            and not fit.misfit(stored, header, self.suite)
        ):
            return stored, f"the stored one, of {stored.accepted}"
        self.job.progress.say(
            "No stored baseline is of this system, so one is recorded for this proof alone."
        )
        run, trials = self.whole_run("baseline", for_a_baseline(self.job.with_options(runs=None), self.suite))
        # A suite that accepts hard clips, or a call, would do so for this system too.
        calls = frozenset(stored.accepted_calls if stored else ())
        approval = Approval("proof", hard=bool(stored and stored.hard), calls=calls)
        return make_baseline(self.suite, run, trials, approval), "recorded for this proof alone"

    def judged(self, name: str, baseline: Baseline, **changes: object) -> Assessment:
        found = assess(self.suite, self.run(name, self.job.with_options(**changes), baseline), baseline)
        self.job.progress.say(f"{name}: {found.verdict}")
        if found.verdict == "could_not_measure":
            raise RigError("\n".join([f"The proof stopped at {name}.", *found.problems]))
        return found

    def discard_captures(self, name: str) -> None:
        shutil.rmtree(self.folder / name / "captures", ignore_errors=True)

    def alike(self, step: int, baseline: Baseline) -> Sequence[GateResult]:
        found = self.judged(name := f"seed-{step}", baseline, seed=baseline.seed + step)
        if found.verdict == "pass":  # a false block is worth hearing
            self.discard_captures(name)
        return found.gates

    def recogniser_noise(self, baseline: Baseline, alike: Sequence[Sequence[GateResult]]) -> RecogniserNoise:
        _, trials = self.whole_run("recogniser", self.job.with_options(seed=baseline.seed), baseline)
        return measure_noise(
            self.job, self.suite, [t for t in trials if not t.is_added], self.folder / "recogniser", alike
        )

    def try_fault(self, fault: str, place: FaultPlace, baseline: Baseline) -> FaultResult:
        name = f"fault-{fault}" + "-at-input" * (place == "input")
        found = self.judged(name, baseline, fault=fault, fault_at=place, seed=baseline.seed + 1)
        finding, left_db = next(iter(findings_of(found.gates)), None), None
        if place == "input" and found.verdict == "pass" and fault in FAULTS:
            left_db = self._left_db(name, found.trials, baseline)
        if found.verdict == "pass" or fault not in HARMLESS:
            self.discard_captures(name)
        failed = (gate for gate in found.gates if gate.status == "fail")
        return FaultResult(
            fault=fault,
            at=place,
            harmless=fault in HARMLESS,
            verdict=found.verdict,
            finding=finding and f"{finding.fault}: {finding.detail}",
            named=finding is not None and finding.fault == fault,
            needs_name=not baseline.system.has_dsp or fault in CHANNEL_FAULTS,
            left_db=left_db,
            word_gates=tuple(g.name for g in failed if traits_of(g.kind).reads in (*_ON_WORDS, "tasks")),
        )

    def _left_db(self, name: str, trials: Sequence[Trial], baseline: Baseline) -> float:
        """Of a fault that passed, against the same trials without it."""
        if not self._unchanged:
            _, own = self.whole_run("unchanged", self.job.with_options(seed=baseline.seed + 1), baseline)
            self._unchanged = {trial.key: self.folder / "unchanged" / str(trial.capture) for trial in own}
        both = (t for t in trials if t.capture and t.key in self._unchanged)
        return left_db(
            (read_wav(self._unchanged[t.key]), read_wav(self.folder / name / str(t.capture))) for t in both
        )


def _largest(results: Sequence[GateResult]) -> str:
    def moves(name: str) -> list[float]:
        return [abs(value) for result in results if isinstance(value := result.figures.get(name), float)]

    if traits_of(results[0].kind).reads == "signal":
        moved = {name: max(moves(name), default=0) for name in DEFAULT_TOLERANCES}
        name = max(moved, key=lambda name: moved[name] / DEFAULT_TOLERANCES[name])
        return f"{name} moved {moved[name]:.2g}, of a default tolerance of {DEFAULT_TOLERANCES[name]:g}"
    if traits_of(results[0].kind).reads == "hearing" and moves("change"):
        return f"a change of {max(moves('change')):.3f}"
    for figure, form in (("change", "a change of {:.2%}"), ("wer", "WER {:.1%}"), ("p95_s", "p95 {:.2f} s")):
        if moves(figure):
            return form.format(max(moves(figure)))
    return names(sorted({problem.clip for result in results for problem in result.problems}))


def _noise(comparisons: Sequence[Sequence[GateResult]]) -> Iterator[Noise]:
    by_name = defaultdict(list)
    for result in chain.from_iterable(comparisons):
        by_name[result.name].append(result)
    for results in by_name.values():
        blocks = sum(result.status == "fail" for result in results)
        yield Noise(gate=results[0].name, false_blocks=blocks, largest=_largest(results))


def _is_on_wer(gate: Gate) -> bool:
    return gate.TRAITS.reads == "word_errors" and gate.TRAITS.pooled


def _chosen_slice(suite: GatedSuite) -> str | None:
    """The first that has a gate of its own on WER, or else the largest."""
    sizes = Counter(
        f.slice for f in suite.fixtures.values() if f.is_speech and not f.help_phrase and not f.waiver
    )
    gated = [name.casefold() for gate in filter(_is_on_wer, suite.gates) for name in gate.slices[:1]]
    return max(sizes, key=lambda name: (name.casefold() in gated, sizes[name])) if len(sizes) > 1 else None


def _word_losses(suite: GatedSuite, baseline: Baseline) -> Iterator[WordLoss]:
    for tier in ("smoke", "full"):
        options = PlanOptions(tier=tier, path=baseline.system.path)
        gates = [g for g in suite.gates_for(options) if g.TRAITS.reads in _ON_WORDS and g.severity == "block"]
        known = [clip for clip in chosen_clips(suite, options) if clip.name in baseline.clips]
        clips = [trials for clip in known if (trials := stored_trials(baseline, clip, suite))]
        planned = Counter(key.clip for key in trials_of(suite, options, known))
        simulation = Simulation(suite, gates, clips, planned, baseline)
        for part in dict.fromkeys([None, _chosen_slice(suite)]):
            damage = dropping_words(suite, part)
            for size in SIZES:
                rng = np.random.default_rng(0)
                failed = [[gate for gate, _ in simulation.after(damage, size, rng)] for _ in range(REPEATS)]
                on_wer = sum(any(map(_is_on_wer, each)) for each in failed)
                blocked = sum(map(bool, failed))
                yield WordLoss(
                    tier=tier, slice=part, size=size, repeats=REPEATS, blocked=blocked, blocked_on_wer=on_wer
                )


def _channel_faults(baseline: Baseline) -> list[str]:
    """A microphone that the firmware does not use can die unnoticed, and rightly so."""
    used, roles = used_microphones(baseline.channel_check), baseline.system.injected_channels
    possible = [name for name in CHANNEL_FAULTS if not why_not(parse_fault(name), roles)]
    return [name for name in possible if name != "dead_microphone" or (len(used) > 1 and 2 in used)]


def _catalogue(baseline: Baseline) -> Iterator[tuple[str, FaultPlace]]:
    """With no DSP, its two sides are one place. A DSP can make much of a change that is harmless after it."""
    yield from ((name, "output") for name in (*FAULTS, *HARMLESS))
    if baseline.system.has_dsp:
        yield from ((name, "input") for name in FAULTS)
    if baseline.system.injected_channels:
        yield from ((name, "input") for name in _channel_faults(baseline))


def prove(job: Job, *, repeats: int, faults: bool) -> tuple[Proof, Path]:
    suite = load_suite(job.root)
    job = built(job, suite)
    options = job.options
    folder, notes = job.folder("proof"), []
    if faults and options.path != "loopback":
        faults = False
        notes.append("The fault catalogue was not tried: it needs a software device, over loopback.")
    with directory.holding(folder):
        prover = _Prover(job, suite, folder)
        baseline, origin = prover.baseline()
        alike = [prover.alike(step, baseline) for step in range(1, repeats + 1)]
        proof = Proof(
            command=options.command(),
            baseline=origin,
            notes=tuple(notes),
            comparisons=repeats,
            false_blocks=sum(any(gate.status == "fail" for gate in gates) for gates in alike),
            budget=suite.config.false_blocks,
            noise=tuple(_noise(alike)),
            recogniser_noise=None
            if baseline.recogniser.is_pinned
            else prover.recogniser_noise(baseline, alike),
            word_losses=tuple(_word_losses(suite, baseline)),
            faults=tuple(prover.try_fault(*each, baseline) for each in _catalogue(baseline) if faults),
        )
        write_atomically(folder / "proof.json", proof.model_dump_json(indent=1).encode())
    return proof, folder / "proof.json"
