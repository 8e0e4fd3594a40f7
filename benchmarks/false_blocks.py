"""On real speech: how often all gates block an unchanged build, and the margin's precision.

RIG_TEST_DATA=DIR python -m benchmarks.false_blocks speex|webrtc [--seed N] [--baselines N]

A pool of trials is really played. Its records are then dealt out, with replacement, to the rig's own plans
for a baseline and for runs of the full tier. Transcripts are cached, so a second time is much quicker.
"""

import argparse
import os
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from statistics import fmean

from benchmarks.margin import SWEPT_DB, Bench, cells_of
from benchmarks.real_suite import build_front_end, residents
from rig.baseline.acceptance import Approval, make_baseline
from rig.baseline.file import Baseline
from rig.baseline.recording import for_a_baseline
from rig.gates.margin import MarginGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.assessment import assess
from rig.judging.climbing import climbing
from rig.judging.confirming import confirming
from rig.judging.deepening import Depths, deepening
from rig.judging.trials import score_every_trial, score_trials
from rig.options import Options
from rig.recorded_run import Run
from rig.records import Addition, Key, Rung
from rig.runs.job import Job
from rig.runs.plan import Plan, baseline_plan, make_plan
from rig.runs.runner import perform
from rig.runs.stimulus import Stimuli
from rig.trial import by_clip
from rig.yamlfile import Source

HELD_OUT_SEED = 8_000
CLIPS, RUNS_OF_A_BASELINE = 60, 10
OF_A_CLIP, OF_A_CALL, ON_A_RUNG, SEQUENCES = 12, 150, 3, 20  # in the pool


def suite_of(data: Path, root: Path) -> GatedSuite:
    """With the gates that hold unlisted, and the margin as a new suite lists it."""
    clips, margin = residents(data, CLIPS), MarginGate(name="margin", kind="margin", why="As in a new suite.")
    (root / "gates.yaml").touch()
    fixtures, audio = {f.id: f for f, _ in clips}, {f.id: samples for f, samples in clips}
    return GatedSuite(root, GatesFile(gates=(margin,)), fixtures, Source(root), audio)


def play_pool(suite: GatedSuite, front_end: str, seed: int) -> Run:
    device = str(build_front_end(front_end, suite.root / "build", "OPUS_BPS=16000"))
    rungs = [Rung(scene, level_db).name for scene, levels in SWEPT_DB.items() for level_db in levels]
    keys = []
    for name, fixture in suite.fixtures.items():
        times = {"": OF_A_CALL} | dict.fromkeys(rungs, ON_A_RUNG) if fixture.is_call else {"": OF_A_CLIP}
        keys += [Key(name, condition, n + 1) for condition in times for n in range(times[condition])]
    job = Job(suite.root, Options(tier="full", seed=seed, device=device))
    run = perform(job, suite, Plan(tuple(keys), sequences=SEQUENCES, own_start=True), suite.root / "pool")
    assert run.is_whole, run.stopped
    return run


@dataclass
class Dealer:
    suite: GatedSuite
    pool: Run
    rng: random.Random

    def __post_init__(self) -> None:
        self._stimuli, self._cells = Stimuli(self.suite, 0), defaultdict[str, list[Key]](list)
        for key in self.pool.header.plan:
            self._cells[key.clip].append(key)

    def _deal(self, run: Run, keys: Sequence[Key]) -> None:
        for key in keys:
            cell = key
            if rung := key.rung:  # past the levels that were played, the last stands in
                swept = SWEPT_DB[rung.scene]
                level_db = min(max(rung.level_db, swept[0]), swept[-1])
                cell = key._replace(condition=Rung(rung.scene, level_db).name)
            source = self.rng.choice(self._cells[cell.clip])
            run.add(replace(self.pool.attempts[source][-1], key=key))
            run.add(self.pool.analyses[source].replaced(key=key))

    def perform(self, plan: Plan, options: Options) -> Run:
        sequences, stimuli = plan.sequences + plan.spare_sequences, self._stimuli.identities(plan.keys)
        header = self.pool.header.replaced(
            options=options, plan=plan.trials, stimuli=stimuli, sequences=sequences
        )
        run = Run(header, self.pool.canaries)
        for number, played in enumerate(self.rng.choices(self.pool.unbroken, k=sequences)):
            run.add(played.replaced(spare=number >= plan.sequences))
        self._deal(run, plan.trials)
        for more in plan.grow(run):
            made, scenes = self._stimuli.identities(more.trials), tuple(more.finished_scenes)
            run.add(Addition(stimuli=made, plan=tuple(more.trials), finished_scenes=scenes))
            self._deal(run, more.trials)
        return run

    def baseline(self) -> Baseline:
        """With its hard clips, and each call that it missed, accepted."""
        suite = self.suite
        options = for_a_baseline(Job(suite.root, self.pool.header.options), suite).options
        plan = climbing(
            deepening(baseline_plan(suite, options), Depths(suite, options)), suite, options, None
        )
        run, approval = self.perform(plan, options), Approval("x", hard=True, calls=frozenset(suite.fixtures))
        return make_baseline(suite, run, score_trials(run, suite), approval)


def dealt_out(suite: GatedSuite, pool: Run, baselines: int) -> Iterator[str]:
    calls = by_clip(trial for trial in score_trials(pool, suite) if trial.help_heard is not None).values()
    yield f"{len(pool.header.plan)} trials; calls missed {[sum(not t.help_heard for t in c) for c in calls]}"
    dealer, options = Dealer(suite, pool, random.Random(pool.header.options.seed)), pool.header.options
    verdicts, blocks, trials = Counter[str](), Counter[str](), []
    for _ in range(baselines):
        baseline = dealer.baseline()
        never = {name for name, clip in baseline.clips.items() if clip.help_missed == clip.repetitions}
        waived = {name: suite.fixtures[name].replaced(waiver="never heard") for name in never}
        own = replace(suite, fixtures=suite.fixtures | waived)
        plan = confirming(make_plan(own, options), own, lambda _, stored=baseline: stored)  # type: ignore[misc]
        plan = climbing(plan, own, options, lambda _, stored=baseline: stored)  # type: ignore[misc]
        for _ in range(RUNS_OF_A_BASELINE):
            found = assess(own, run := dealer.perform(plan, options), baseline)
            verdicts[found.verdict] += 1
            blocks.update(gate.name for gate in found.gates if gate.status == "fail")
            trials.append(len(run.header.plan))
        yield f"{dict(verdicts)}, by gate {dict(blocks)}, {fmean(trials):.0f} trials in a run"


def known_shifts(suite: GatedSuite, pool: Run) -> Iterator[str]:
    bench = Bench(suite, suite.root, pool.header.options.seed, ON_A_RUNG)
    bench.pool = cells_of(trial for trial in score_every_trial(pool, suite) if trial.is_on_rung)
    return bench.shifts()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("front_end", choices=("speex", "webrtc"))
    parser.add_argument("--seed", type=int, default=HELD_OUT_SEED)
    parser.add_argument("--baselines", type=int, default=30)
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds voices/, speech/ and noise/")
    with tempfile.TemporaryDirectory() as folder:
        suite = suite_of(Path(os.environ["RIG_TEST_DATA"]), Path(folder))
        pool = play_pool(suite, given.front_end, given.seed)
        for line in chain(dealt_out(suite, pool, given.baselines), known_shifts(suite, pool)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
