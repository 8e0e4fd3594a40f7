"""What `rig prune` says."""

from collections.abc import Mapping
from pathlib import Path

from rig.reports.screen import say
from rig.store.sizes import show_size
from rig.text import count


def show_pruning(
    removed: Mapping[Path, int], left: Mapping[Path, int], kept: Mapping[Path, str], *, dry_run: bool
) -> None:
    """`removed` and `left` give each run's bytes, and `kept` the reason."""
    verb = "Would remove" if dry_run else "Removed"
    for folder, size_bytes in removed.items():
        say(f"{verb} {folder} ({show_size(size_bytes)})")
    for folder, why in sorted(kept.items()):
        say(f"Keeping {folder}: {why}.", "dim")
    freed = f"{verb} {count(len(removed), 'run')}, freeing {show_size(sum(removed.values()))}."
    rest = f"Within the limits: {count(len(left), 'run')}, {show_size(sum(left.values()))}."
    also = f" Kept besides: {len(kept):,}." if kept else ""
    say(f"{freed if removed else 'Nothing to remove.'} {rest}{also}", "bold")
