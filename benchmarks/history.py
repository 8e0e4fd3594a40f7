"""What a long history adds to a run."""

import random
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median

from benchmarks.timing import RIG, Rows, Timed, timed
from rig.gates.suite import load_suite
from rig.store.history import read_history
from rig.store.history_entry import Tally

LINES = 2_000
PAIRS = 5  # of runs with and without the history, in turn


def full_tier_lines(suite_root: Path) -> Iterator[str]:
    """Like the suite's one run, but of every clip, and each with scores of its own."""
    suite, rng = load_suite(suite_root), random.Random(0)
    [real] = read_history(suite).entries
    samples = tuple(sorted(fixture.sha256[:8] for fixture in suite.fixtures.values()))

    def score() -> float:
        return round(rng.uniform(0.8, 1), 3)

    for number in range(LINES):
        clips = {
            name: Tally(
                passed=rng.choice((4, 5, 5, 5)),
                runs=5,
                stimulus=fixture.sha256[:16],
                answer_hash=fixture.answer_hash,
                max_wer=fixture.max_wer,
                hearing=score() if fixture.text else None,
                help_hearing=score() if fixture.help_phrase else None,
                entity_hearing=tuple(score() for _ in fixture.entities),
            )
            for name, fixture in suite.fixtures.items()
        }
        date = real.date - timedelta(hours=LINES - number)
        entry = real.replaced(id=f"{number:032x}", date=date, tier="full")
        yield entry.replaced(samples=samples, clips=clips).model_dump_json() + "\n"


def history(work: Path) -> Rows:
    """A cached run of the starter suite's quiet calls, after 2,000 runs of its full tier and after none."""

    def run(history_file: Path) -> Timed:
        words = [*RIG, "-C", work, "run", "--only", "quiet_help-*", "--runs", 1, "--out", "out"]
        return timed(*words, environment={"RIG_HISTORY": str(history_file)})

    timed(*RIG, "init", work)
    run(work / ".rig/history.jsonl")
    with (long := work / "long.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(full_tier_lines(work))
    pairs = [(run(work / f"empty-{number}.jsonl"), run(long)) for number in range(PAIRS)]
    bare_s, bare_mb = median(a.seconds for a, _ in pairs), median(a.peak_mb for a, _ in pairs)
    more_s, more_mb = median(b.seconds - a.seconds for a, b in pairs), median(b.peak_mb for _, b in pairs)
    yield (
        f"A run with {LINES:,} lines of history ({long.stat().st_size / 1e6:.0f} MB)",
        f"{more_s:+.2f} s and {more_mb - bare_mb:+.0f} MB, on {bare_s:.1f} s and {bare_mb:.0f} MB",
        "under 0.4 s and 28 MB more",
    )
