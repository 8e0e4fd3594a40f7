"""`rig trend`."""

from pathlib import Path

from rig.baseline.file import baseline_files, read_baseline
from rig.baseline.recounting import recounted
from rig.gates.suite import load_suite
from rig.judging.history_entries import entry_of_baseline
from rig.judging.report import Trend
from rig.judging.trend import narrowed, trends
from rig.privacy.stored import guarded_baseline
from rig.store.history import read_history


def read_trends(
    root: Path, since: str | None, fixture: str | None, *, every_run: bool
) -> tuple[list[Trend], list[str]]:
    """With any warnings about the history's files."""
    suite = load_suite(root)
    history = read_history(suite, lambda heads: [head for head in heads if every_run or head.counts])
    baselines = (guarded_baseline(recounted(read_baseline(f), suite), suite) for f in baseline_files(root))
    accepted = (entry_of_baseline(baseline, suite) for baseline in baselines)
    entries = {entry.id: entry for entry in (*history.entries, *accepted)}.values()
    found = trends(narrowed(entries, fixture) if fixture else entries, suite, since, every_run=every_run)
    return found, history.warnings
