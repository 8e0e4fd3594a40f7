"""The signal gate on real speech, behind a real front end.

RIG_TEST_DATA=DIR python -m benchmarks.front_ends speex|webrtc|rnnoise [--parts PART...] [--seed N] [--tuning]

Every run goes through the rig's own pipeline and gates, and no recogniser listens. Each miss, wrong
name and false block is listed on stderr.
"""

import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

from benchmarks.real_suite import as_a_board, build_front_end, real_clips, with_faults
from firmware_bridge.faults import FAULTS, HARMLESS
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity, RecogniserSettings
from rig.audio.samples import Samples
from rig.baseline.acceptance import Approval, make_baseline
from rig.baseline.comparison import Comparison
from rig.baseline.file import Baseline, baseline_path, write_baseline
from rig.baseline.recording import for_a_baseline
from rig.gates.signal import SignalGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.gates.verdict import findings_of
from rig.judging.assessment import Assessment, assess
from rig.judging.sensitivity import sensitivity
from rig.judging.trials import score_trials
from rig.options import Options
from rig.paths.opening import open_path
from rig.probing import loose_fixture
from rig.recorded_run import Run
from rig.records import Key
from rig.runs.job import Job
from rig.runs.plan import baseline_plan, make_plan
from rig.runs.runner import perform
from rig.runs.stimulus import Stimuli
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words
from rig.signal.findings import UNNAMED
from rig.signal.traces import left_db
from rig.text import Say
from rig.trial import Trial
from rig.workflows.soak import soak as run_soak
from rig.yamlfile import Source

GATE = SignalGate(name="signal", kind="signal", why="It is what is measured here.")
HELD_OUT_SEED = 2_000  # seeds under this were free for setting thresholds; with Opus, under 3,000
HALF_THE_GAIN = {"speex": "MAX_GAIN_DB=15", "webrtc": "MAX_GAIN_DB=9"}
CALL = "call"


class Deaf:
    """Its one phrase is in every capture, so that a soak has calls, and no gate on words has a say."""

    def __init__(self, settings: RecogniserSettings, workers: int, say: Say) -> None:
        self.identity, self.workers = RecogniserIdentity("none", "none", settings.window, 1, "", ""), 1

    def load(self) -> None:
        """It has no model."""

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        return Transcript(CALL, 0, 0)


@dataclass(frozen=True)
class Bench:
    """One build, reached in one way, with its baseline."""

    suite: GatedSuite
    options: Options

    def job(self, **changes: object) -> Job:
        return Job(self.suite.root, self.options.replaced(**changes), make_recogniser=Deaf)

    def _perform(self, job: Job, like: Baseline | None = None, sequences: int = 1) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            plan = (make_plan if like else baseline_plan)(self.suite, job.options)
            plan = replace(plan, sequences=plan.sequences * sequences)
            return perform(job, self.suite, plan, Path(folder), like=like)

    @cached_property
    def baseline(self) -> Baseline:
        run = self._perform(for_a_baseline(self.job(runs=5), self.suite))
        return make_baseline(self.suite, run, score_trials(run, self.suite), Approval("benchmark"))

    def judge(self, step: int = 1, sequences: int = 1, **changes: object) -> Assessment:
        job = self.job(seed=self.options.seed + step, **changes)
        found = assess(self.suite, self._perform(job, self.baseline, sequences), self.baseline)
        assert found.verdict != "could_not_measure", found.problems
        return found

    def blocks(self, what: str, trials: Sequence[Trial]) -> bool:
        """On trials alone, with no unbroken sequence."""
        if (found := Comparison(self.suite, trials, self.baseline).in_trials({})).blocks:
            print(f"  {what}: {found.moved}", file=sys.stderr)
        return found.blocks


def names(what: str, found: Assessment, due: str | None) -> list[str]:
    findings = findings_of(found.gates)
    if [finding.fault for finding in findings[:1]] != ([due] if due else []):
        print(f"  {what}: {[(each.fault, each.detail) for each in findings] or 'passed'}", file=sys.stderr)
    return [finding.fault for finding in findings]


def alike(bench: Bench, repeats: int) -> str:
    """The same trials are also judged five runs at a time, and each clip's five alone."""
    runs = [bench.judge(step) for step in range(1, repeats + 1)]
    blocked = sum(bool(names(f"A/A {step}", found, None)) for step, found in enumerate(runs, 1))
    fives = [[t for run in runs[at : at + 5] for t in run.trials] for at in range(0, repeats - 4, 5)]
    pooled = sum(bench.blocks("five runs", trials) for trials in fives)
    alone = [
        bench.blocks(name, [t for t in five if t.fixture == name])
        for five in fives
        for name in bench.suite.fixtures
    ]
    return (
        f"{blocked} of {repeats} blocked; with five repetitions {pooled} of {len(fives)}; "
        f"one clip alone {sum(alone)} of {len(alone)}; from {bench.baseline.system.start}"
    )


def catalogue(bench: Bench) -> Iterator[str]:
    for gain in ("", "level:-6,", "level:6,"):
        found = {name: names(gain + name, bench.judge(fault=gain + name), name) for name in FAULTS}
        first, at_all = sum(f[:1] == [n] for n, f in found.items()), sum(n in f for n, f in found.items())
        blocked, unnamed = sum(map(bool, found.values())), sum(f[:1] == [UNNAMED] for f in found.values())
        tally = f"{blocked} block, {first} named first, {at_all} named, {unnamed} with no cause first"
        yield f"{gain or 'alone,'} of {len(found)}: {tally}"
    blocked = sum(bool(names(name, bench.judge(fault=name), None)) for name in HARMLESS)
    yield f"harmless: {blocked} of {len(HARMLESS)} block"


def _left_db(bench: Bench, fault: str) -> float:
    stimuli, captures = Stimuli(bench.suite, bench.options.seed), []
    for changes in ({}, {"fault": fault, "fault_at": "input"}):
        with open_path(bench.suite.root, bench.options.replaced(**changes), "", print, None) as path:
            path.system = bench.baseline.system
            made = (path.capture(stimuli.make(Key(name, "", 1))) for name in bench.suite.fixtures)
            captures.append([each.samples for each in made if each.samples is not None])
    return left_db(zip(*captures, strict=True))


def from_the_input(bench: Bench, seeds: int) -> Iterator[str]:
    """The unbroken sequence is played only where the trials pass. It would come second in any finding."""
    tally, passed = Counter[str](), Counter[str]()
    for step, name in product(range(1, seeds + 1), [*FAULTS, *HARMLESS]):
        if name in HARMLESS and step > 1:
            continue
        for sequences in (0, 1):
            found = bench.judge(step, sequences, fault=name, fault_at="input")
            if found.verdict == "fail":
                break
        first = next(iter(names(f"{name} {step}", found, None if name in HARMLESS else name)), None)
        if name in HARMLESS:
            tally["harmless blocked"] += bool(first)
        elif first:
            tally[
                "rightly named" if first == name else "unnamed" if first == UNNAMED else "wrongly named"
            ] += 1
        else:
            passed[name] += 1
    yield f"of {seeds * len(FAULTS)}: {dict(tally)}"
    for name, times in passed.items():
        yield f"{name} passed on {times} seeds, and {_left_db(bench, name)} dB of it gets through"


def stated_sensitivity(bench: Bench, repeats: int) -> str:
    """A loss of just over the size that the report states."""
    found = bench.judge()
    stated = sensitivity(bench.suite, found.trials, found.gates, bench.options, bench.baseline)
    loss_db = float(re.findall(r"over ([\d.]+) dB", stated)[0]) + 0.05
    runs = (bench.judge(step, fault=f"level:{-loss_db}") for step in range(2, repeats + 2))
    seen = sum(run.evidence.in_trials({}).blocks for run in runs)
    return f"{stated.partition(', and ')[2]} The trials alone block that in {seen} of {repeats}"


def soak(bench: Bench, device: Path, hours: float, step: int = 1) -> str:
    call, *_ = bench.suite.fixtures.values()
    fixtures = bench.suite.fixtures | {call.id: call.replaced(help_phrase=CALL)}
    write_baseline(baseline_path(bench.suite.root, bench.baseline.system), bench.baseline)
    job = bench.job(device=str(device), seed=bench.options.seed + step)
    done, _ = run_soak(job, replace(bench.suite, fixtures=fixtures), hours=hours, every_s=300, background=[])
    return f"{done.verdict}, {done.signal_checks} checks; " + "; ".join(map(str, done.signal_damage))


def arguments(
    about: str, parts: Sequence[str], *, clips: int, repeats: int, fewer: str
) -> tuple[argparse.Namespace, Options]:
    """`fewer` says which parts take fewer than `repeats` A/A runs."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("front_end", choices=[*HALF_THE_GAIN, "rnnoise"])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=repeats, help=f"A/A runs. {fewer}")
    parser.add_argument("--clips", type=int, default=clips)
    parser.add_argument(
        "--tuning", action="store_true", help="use the clips and seeds that set the thresholds"
    )
    parser.add_argument(
        "--seed", type=int, default=HELD_OUT_SEED, help="the baseline's. Runs take the next ones"
    )
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds speech/, noise/ and rir/")
    given.data = Path(os.environ["RIG_TEST_DATA"])
    return given, Options(tier="full", runs=1, cache=False, seed=0 if given.tuning else given.seed)


def main() -> None:
    parts = ("regressions", "catalogue", "input", "sensitivity", "soak", "opus", "restart", "board")
    given, options = arguments(
        __doc__, parts, clips=24, repeats=200, fewer="A board gets half, and Opus a fifth"
    )
    clips = real_clips(given.data, given.clips, held_out=not given.tuning)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["RIG_LOCK_DIR"], root = folder, Path(folder)
        (root / "gates.yaml").touch()
        fixtures = {name: loose_fixture(name, samples, text=CALL) for name, samples in clips.items()}
        suite = GatedSuite(
            root, GatesFile(gates=(GATE,), calls_for_help="none"), fixtures, Source(root), clips
        )

        def build(*settings: str) -> Path:
            return build_front_end(given.front_end, Path(tempfile.mkdtemp(dir=root)), *settings)

        def show(label: str, result: object) -> None:
            print(f"{given.front_end}, {label}: {result}", flush=True)

        bench = Bench(suite, options.replaced(device=str(sound := build("RESET=0"))))
        halved = HALF_THE_GAIN.get(given.front_end)  # RNNoise has no AGC
        regressions = {
            **({"half the highest gain": build("RESET=0", halved)} if halved else {}),
            "an int16 overflow": build("RESET=0", *with_faults("PERCENT=400")),
            "less gain, and a frame lost every 20 s": build(
                "RESET=0", *with_faults("PERCENT=50", "LOSE_EVERY_S=20")
            ),
            "25 dB lost after 15 s": build("RESET=0", *with_faults("FAINT_AFTER_S=15")),
        }
        if "regressions" in given.parts:
            for what, device in regressions.items():
                found = bench.judge(device=str(device))
                show(what, (found.verdict, [each.detail for gate in found.gates for each in gate.findings]))
        if "catalogue" in given.parts:
            for line in catalogue(bench):
                show("catalogue", line)
        if "input" in given.parts:
            for line in from_the_input(bench, 5):
                show("faults at the input", line)
        if "sensitivity" in given.parts:
            show("sensitivity", stated_sensitivity(bench, 20))
        if "soak" in given.parts:
            show("soak of 1 h, sound", soak(bench, sound, 1))
            for define in ("ZEROS_AFTER_S=600", "FAINT_AFTER_S=15", "FAINT_AFTER_S=600 FAINT_PERCENT=50"):
                show(f"soak, {define}", soak(bench, build(*with_faults(*define.split())), 0.17))
        if "opus" in given.parts:
            opus = Bench(suite, options.replaced(device=str(build("OPUS_BPS=16000"))))
            show("A/A with Opus", alike(opus, given.repeats // 5))
        if "restart" in given.parts:
            show("A/A", alike(bench, given.repeats))
        if "board" in given.parts:
            with as_a_board(sound) as port:
                board = Bench(suite, options.replaced(path="inject", port=port))
                show("A/A as a board", alike(board, given.repeats // 2))
            for what, device in regressions.items():
                with as_a_board(device) as port:
                    found = board.judge(port=port)
                show(
                    f"as a board, {what}", (found.verdict, [f.fault for g in found.gates for f in g.findings])
                )


if __name__ == "__main__":
    main()
