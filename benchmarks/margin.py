"""How well the margin is measured, on real calls behind speexdsp.

RIG_TEST_DATA=DIR python -m benchmarks.margin [--parts PART...] [--calls SET] [--pool N]

Transcripts are cached, so a run that was cut short soon catches up.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from benchmarks.dealt_margins import Play, baseline_of, run_against
from benchmarks.real_suite import CALLS, build_front_end, real_calls
from rig.audio.levels import STEP_DB
from rig.baseline.margins import Margin
from rig.gates.gate import Outcome
from rig.gates.margin import MarginGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.trials import score_every_trial
from rig.options import Options
from rig.records import Key, Rung
from rig.runs.job import Job
from rig.runs.plan import Plan
from rig.runs.runner import perform
from rig.scoring.edges import Values
from rig.scoring.statistics import Estimate
from rig.trial import Trial
from rig.yamlfile import Source

WHY = "It is what is measured here."
SWEPT_DB = {"quiet": range(9, 58, 3), "television": range(33, 73, 3), "day_room": range(39, 73, 3)}
DENSE = 12  # trials on each rung
DEALT_SHIFTS, DEALT_SMOKES, DEALT_UNCHANGED = 60, 100, 1_000
OTHER_CLIPS = 36  # of the smoke tier, so that it is as large as the starter suite's
SEED = 7_000
Cells = dict[tuple[str, str], list[Trial]]
Heard = dict[tuple[str, int], Values]  # by call and level: 1 or 0 for each trial


@dataclass(frozen=True)
class Change:
    name: str
    scene: str
    settings: tuple[str, ...] = ()
    fault: str | None = None
    front_end: str = "speex"


CHANGES = (
    Change("no noise suppressor", "quiet", ("SUPPRESS=0",)),
    Change("Opus at 12 kbit/s", "quiet", ("OPUS_BPS=12000",)),
    Change("a noise gate at -52 dBFS", "quiet", fault="gated:-52"),
    Change("Opus at 9 kbit/s", "television", ("OPUS_BPS=9000",)),
    Change("WebRTC in its place", "television", front_end="webrtc"),
    Change("low-pass at 3.4 kHz", "day_room", fault="bandwidth:3400"),
    Change("no noise suppressor", "day_room", ("SUPPRESS=0",)),
)
UNCHANGED = Change("unchanged", "quiet")


def _as(key: Key, trial: Trial) -> Trial:
    return replace(trial, condition=key.condition, run=key.repetition)


def cells_of(trials: Iterable[Trial]) -> Cells:
    cells = defaultdict(list)
    for trial in trials:
        cells[trial.fixture, trial.condition].append(trial)
    return dict(cells)


def _swept(calls: Iterable[str], scene: str, times: int) -> list[Key]:
    rungs = [Rung(scene, level_db).name for level_db in SWEPT_DB[scene]]
    return [Key(call, rung, number + 1) for call in calls for number in range(times) for rung in rungs]


def _covers(margin: Margin, truth_db: float) -> bool:
    return (
        margin.change_interval is not None
        and margin.change_interval[0] <= truth_db <= margin.change_interval[1]
    )


def _dense(play: Play, scene: str, edges_db: dict[str, float]) -> Heard:
    """Each call from its edge outwards, down to a rung where it is never heard and up to one where always."""
    swept, heard = SWEPT_DB[scene], Heard()
    wanted = {(call, level) for call, edge in edges_db.items() for level in swept if abs(level - edge) <= 4.5}
    while wanted:
        keys = [Key(call, Rung(scene, at).name, n + 1) for call, at in sorted(wanted) for n in range(DENSE)]
        for (call, _), trials in cells_of(play(keys)).items():
            rung = trials[0].key.rung
            assert rung
            heard[call, rung.level_db] = np.array([bool(trial.help_heard) for trial in trials], float)
        wanted = set()
        for call in edges_db:
            levels = [level for name, level in heard if name == call]
            if heard[call, min(levels)].any() and min(levels) > swept[0]:
                wanted.add((call, min(levels) - STEP_DB))
            if not heard[call, max(levels)].all() and max(levels) < swept[-1]:
                wanted.add((call, max(levels) + STEP_DB))
    for call in edges_db:
        lowest = min(level for name, level in heard if name == call)
        for level in swept:
            heard.setdefault((call, level), np.full(DENSE, float(level > lowest)))
    return heard


def _between_curves(before: Heard, after: Heard, scene: str) -> Estimate:
    """The area between two curves of calls heard, over their height. The rig's estimator has no part.

    Both builds heard the same noise, so their trials are taken in pairs.
    """
    ends = {SWEPT_DB[scene][0]: -1, SWEPT_DB[scene][-1]: 1}
    height = fmean(sum(ends.get(at, 0) * own.mean() for (_, at), own in s.items()) for s in (before, after))
    gains = [STEP_DB * (after[cell] - before[cell]) / height for cell in before]
    value, error = sum(map(np.mean, gains)), sum(each.var(ddof=1) / DENSE for each in gains) ** 0.5
    return Estimate(value, value - 1.96 * error, value + 1.96 * error)


@dataclass
class Bench:
    suite: GatedSuite
    folder: Path
    seed: int
    pooled: int = 8  # trials on each rung, of the unchanged build

    def in_scenes(self, scenes: Sequence[str]) -> GatedSuite:
        return self.suite.with_config(
            gates=(MarginGate(name="margin", kind="margin", why=WHY, scenes=scenes),)
        )

    def device(self, change: Change) -> str:
        return str(
            build_front_end(change.front_end, Path(tempfile.mkdtemp(dir=self.folder)), *change.settings)
        )

    def player(self, change: Change, seed: int) -> Play:
        options = Options(tier="full", seed=self.seed + seed, device=self.device(change), fault=change.fault)
        own = self.suite

        def play(keys: list[Key]) -> list[Trial]:
            plan = Plan(tuple(keys), sequences=0, gated=False)
            with tempfile.TemporaryDirectory() as out:
                run = perform(Job(own.root, options), own, plan, Path(out))
            assert run.is_whole, run.stopped
            return score_every_trial(run, own)

        return play

    @cached_property
    def calls(self) -> list[str]:
        return [name for name, fixture in self.suite.fixtures.items() if fixture.help_phrase]

    @cached_property
    def pool(self) -> Cells:
        play = self.player(UNCHANGED, 0)
        return cells_of(trial for scene in SWEPT_DB for trial in play(_swept(self.calls, scene, self.pooled)))

    def dealer(self, rng: np.random.Generator, by_db: dict[str, int]) -> Play:
        """Each scene's calls are `by_db` louder than the rig believes. Past the pool, its end stands in."""

        def dealt(key: Key) -> Trial:
            assert key.rung
            scene, swept = key.rung.scene, SWEPT_DB[key.rung.scene]
            level_db = min(max(key.rung.level_db + by_db.get(scene, 0), swept[0]), swept[-1])
            return _as(key, self.pool[key.fixture, Rung(scene, level_db).name][rng.integers(self.pooled)])

        return lambda keys: list(map(dealt, keys))

    def shifts(self) -> Iterator[str]:
        """Each run has a baseline of its own, whose error counts too."""
        rng, suite, found = (
            np.random.default_rng(self.seed),
            self.in_scenes(list(SWEPT_DB)),
            defaultdict(list),
        )
        for _ in range(DEALT_SHIFTS):
            baseline = baseline_of(suite, self.dealer(rng, {}))
            for by_db in (-3, 3):
                play = self.dealer(rng, dict.fromkeys(SWEPT_DB, by_db))
                for margin in run_against(suite, Options(tier="full"), play, baseline).margins:
                    found[margin.scene, by_db].append(margin)
        for (scene, by_db), margins in sorted(found.items()):
            yield f"{scene}, {by_db:+} dB, dealt: {_tally(margins, by_db)}"
            yield f"  {self._thresholds(margins, by_db)}"

    def _thresholds(self, margins: Sequence[Margin], by_db: int) -> str:
        """Against the level at which half of the pool's trials are heard."""
        scene = margins[0].scene
        rungs = [Rung(scene, level_db).name for level_db in SWEPT_DB[scene]]
        shares = [fmean(bool(t.help_heard) for c in self.calls for t in self.pool[c, rung]) for rung in rungs]
        half, most = (
            np.interp(each, np.maximum.accumulate(shares), SWEPT_DB[scene]) - by_db for each in (0.5, 0.9)
        )
        covered = sum(m.interval is not None and m.interval[0] <= 60 - half <= m.interval[1] for m in margins)
        read, sure = (
            [getattr(m, each) for m in margins if getattr(m, each)]
            for each in ("threshold_db", "nine_in_ten_db")
        )
        nine = f"{fmean(sure):.1f} in {len(sure)}" if sure else "never"
        return (
            f"threshold {fmean(read):.1f} for {half:.1f}, covered in {covered}; 9 in 10 {nine} for {most:.1f}"
        )

    def smoke(self) -> Iterator[str]:
        rng, suite = np.random.default_rng(self.seed + 1), self.in_scenes(list(SWEPT_DB))
        others = suite.config.quorum.help_runs * len(self.calls) + suite.config.quorum.runs * OTHER_CLIPS
        baselines = [baseline_of(suite, self.dealer(rng, {})) for _ in range(DEALT_SMOKES)]
        for scene in ("", *SWEPT_DB):
            play = self.dealer(rng, {scene: -3})
            outcomes = [
                run_against(suite, Options(seed=seed), play, baselines[seed % len(baselines)])
                for seed in range(DEALT_SMOKES if scene else DEALT_UNCHANGED)
            ]
            what = f"3 dB lost in {scene}" if scene else "unchanged"
            yield f"smoke, {what}: {_verdicts(outcomes)} on top of {others}"
        play, full = self.dealer(rng, {}), Options(tier="full")
        outcomes = [run_against(suite, full, play, each) for each in baselines * 2]
        yield f"full, unchanged: {_verdicts(outcomes)}"

    def changes(self) -> Iterator[str]:
        for scene in SWEPT_DB:
            suite, swept = self.in_scenes([scene]), SWEPT_DB[scene]
            baseline = baseline_of(suite, self.player(UNCHANGED, 1))
            found = {call: clip.edges[scene].edge_db for call, clip in baseline.clips.items()}
            edges_db = {call: min(max(edge, swept[0]), swept[-1]) for call, edge in found.items()}
            before = _dense(self.player(UNCHANGED, 400), scene, edges_db)
            for seed, change in enumerate(CHANGES, 300):
                if change.scene != scene:
                    continue
                outcome = run_against(suite, Options(tier="full"), self.player(change, seed), baseline)
                after = _dense(self.player(change, 400), scene, edges_db)
                (margin,), truth = outcome.margins, _between_curves(before, after, scene)
                yield (
                    f"{change.name}, {scene}: {margin.change_db} {margin.change_interval} in "
                    f"{margin.trials} trials, {outcome.status}; swept {truth.value:+.1f} ({truth.low:+.1f} "
                    f"to {truth.high:+.1f}), {'inside' if _covers(margin, truth.value) else 'OUTSIDE'}"
                )


def _verdicts(outcomes: Sequence[Outcome]) -> str:
    blocked, warned = (sum(each.status == status for each in outcomes) for status in ("fail", "warn"))
    trials = fmean(sum(margin.trials for margin in each.margins) for each in outcomes)
    return f"{blocked} of {len(outcomes)} blocked, {warned} warned, {trials:.0f} trials"


def _tally(margins: Sequence[Margin], by_db: int) -> str:
    read = [margin.change_db or 0 for margin in margins]
    close, covered = (
        sum(abs(each - by_db) <= 1 for each in read),
        sum(map(partial(_covers, truth_db=by_db), margins)),
    )
    return (
        f"{fmean(read):+.2f} (sd {stdev(read):.2f}), within 1 dB in {close} of {len(read)}, "
        f"covered in {covered}, {fmean(margin.trials for margin in margins):.0f} trials"
    )


def main() -> None:
    parts = ("shifts", "smoke", "changes")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--calls", choices=CALLS, default="older", help="only `fresh` has shaped no rule")
    parser.add_argument("--pool", type=int, default=8, help="trials on each rung, that are then dealt out")
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds speech/ and voices/")
    calls = real_calls(Path(os.environ["RIG_TEST_DATA"]), given.calls)
    ordinary = calls[0][0].replaced(help_phrase=None, smoke=True)
    clips = calls + [(ordinary.replaced(id=f"other-{number}"), calls[0][1]) for number in range(OTHER_CLIPS)]
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).joinpath("gates.yaml").touch()
        fixtures, audio = {f.id: f for f, _ in clips}, {f.id: samples for f, samples in clips}
        bench = Bench(GatedSuite(root, GatesFile(), fixtures, Source(root), audio), root, SEED, given.pool)
        for part in given.parts:
            for line in getattr(bench, part)():
                print(line, flush=True)


if __name__ == "__main__":
    main()
