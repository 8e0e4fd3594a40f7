"""How often an unchanged build is blocked, and what is caught, with simulated listeners.

python -m benchmarks.verdict simulated [--clips N...] [--seed N]
python -m benchmarks.verdict power [--seed N]
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

from benchmarks import simulated
from benchmarks.simulated import Judged, Listener, Rates
from rig.gates.suite import GatedSuite
from rig.runs.plan import make_plan

HELD_OUT_SEED = 7_000  # lower seeds were free for setting thresholds
RUNS = {16: 1_000, 120: 1_000, 1_200: 300}
RUNS_OF_A_BASELINE = 5
POWER_RUNS = 100

Change = Callable[[dict[str, Rates], GatedSuite], dict[str, Rates]]


@dataclass(frozen=True)
class Unchanged:
    runs: int
    blocked: int
    by_gate: dict[str, int]
    undecided: int  # runs that name a suspect as such
    run_cost: float  # its trials, in times the planned ones of a run
    baseline_cost: float


def unchanged(suite: GatedSuite, next_build: Callable[[], Listener], runs: int) -> Unchanged:
    """Every few runs there is a new build, with a baseline of its own."""
    blocks, blocked, undecided, played, recorded = Counter[str](), 0, 0, [], []
    planned = len(make_plan(suite, simulated.FULL).trials)
    for _ in range(runs // RUNS_OF_A_BASELINE):
        baseline = simulated.accepted(suite, listener := next_build())
        recorded.append(sum(clip.repetitions for clip in baseline.clips.values()) / planned)
        # A call that the baseline never heard has to be waived.
        never = {name for name, clip in baseline.clips.items() if clip.help_missed == clip.repetitions}
        fixtures = {
            name: f.replaced(waiver="never heard") if name in never else f
            for name, f in suite.fixtures.items()
        }
        for _ in range(RUNS_OF_A_BASELINE):
            found = simulated.run(replace(suite, fixtures=fixtures), baseline, listener)
            blocks.update(found.blocked_by)
            blocked += bool(found.blocked_by)
            undecided += any(each.result == "undecided" for gate in found.gates for each in gate.suspects)
            played.append(len(found.trials) / planned)
    return Unchanged(
        runs, blocked, dict(blocks), undecided, round(fmean(played), 2), round(fmean(recorded), 2)
    )


def made_up(clips: int, runs: int, seed: int, *, scored: bool) -> Unchanged:
    suite, rng = simulated.made_up_suite(clips), random.Random(f"{seed} {clips} {scored}")
    listener = simulated.listener_of(suite, rng, scored=scored)
    return unchanged(suite, lambda: listener(simulated.usual_rates(suite, rng)), runs)


def _one(name: str, rates: Rates) -> Change:
    return lambda usual, _: usual | {name: rates}


STEADY, CALL = "clip-0001", "clip-0000"  # the first has an entity
REGRESSIONS: Mapping[str, Change] = {
    "one clip loses every word": _one(STEADY, Rates(silent=1)),
    "one clip loses its entity every time": _one(STEADY, Rates(loses_entity=1)),
    "one steady clip fails 4 times in 5": _one(STEADY, Rates(errs=0.8)),
    "one steady clip fails half of the time": _one(STEADY, Rates(errs=0.5)),
    "a steady call is missed half of the time": _one(CALL, Rates(misses=0.5)),
    "1 call in 10 is lost at random": lambda usual, suite: {
        name: replace(own, silent=0.1) if suite.fixtures[name].help_phrase else own
        for name, own in usual.items()
    },
}


def regressed(
    change: Change, seed: object, *, scored: bool, before: Mapping[str, Rates] = {}, runs: int | None = None
) -> Iterator[Judged]:
    """Run after run of 120 clips, against one baseline. `runs` is its --runs."""
    suite, rng = simulated.made_up_suite(120), random.Random(str(seed))
    listener = simulated.listener_of(suite, rng, scored=scored)
    rates = simulated.usual_rates(suite, rng) | {STEADY: Rates(), CALL: Rates(), **before}
    baseline = simulated.accepted(suite, listener(rates), simulated.FULL.replaced(runs=runs))
    while True:
        yield simulated.run(suite, baseline, listener(change(rates, suite)))


def power(seed: int, *, scored: bool) -> Iterator[str]:
    cases: list[tuple[str, Change, dict[str, Rates], int | None]] = [
        *((name, change, {}, None) for name, change in REGRESSIONS.items()),
        (
            "an accepted call goes from 1 miss in 10 to 5",
            _one(CALL, Rates(misses=0.5)),
            {CALL: Rates(misses=0.1)},
            None,
        ),
        *((f"with five repetitions, {name}", REGRESSIONS[name], {}, 5) for name in list(REGRESSIONS)[:3]),
        (
            "unchanged, with a call that is missed once in 60",
            lambda usual, _: usual,
            {CALL: Rates(misses=1 / 60)},
            None,
        ),
    ]
    for name, change, before, runs in cases:
        builds = (
            regressed(change, (seed, name, number), scored=scored, before=before, runs=runs)
            for number in range(POWER_RUNS // RUNS_OF_A_BASELINE)
        )
        found = [each for build in builds for each in islice(build, RUNS_OF_A_BASELINE)]
        yield f"{name}: {sum(bool(each.blocked_by) for each in found)} of {POWER_RUNS} blocked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("simulated", "power"))
    parser.add_argument("--clips", type=int, nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--seed", type=int, default=HELD_OUT_SEED)
    given = parser.parse_args()
    for scored in (False, True):
        sizes = (f"{n} clips: {made_up(n, RUNS[n], given.seed, scored=scored)}" for n in given.clips)
        for line in sizes if given.part == "simulated" else power(given.seed, scored=scored):
            print(f"{'with a' if scored else 'no'} score, {line}", flush=True)


if __name__ == "__main__":
    main()
