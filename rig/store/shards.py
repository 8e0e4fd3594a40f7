"""Joining the shards of a run into the run that they were cut from."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from rig import sameness
from rig.errors import RigError
from rig.privacy.stored import guarded_run
from rig.recorded_run import Run
from rig.records import Stop
from rig.store.journal import read_journal, write_journal
from rig.suite.suite import Suite


def merge(folders: Sequence[Path], suite: Suite) -> Run:
    runs = [guarded_run(read_journal(folder), suite) for folder in folders]
    first, seen = runs[0].header, dict[int, Path]()
    if len(runs) == 1 and not first.options.shard:
        return runs[0]
    shards = first.options.shard[1] if first.options.shard else 0
    for folder, run in zip(folders, runs, strict=True):
        if not (shard := run.header.options.shard):
            raise RigError(f"{folder} is a whole run, not a shard. Judge it on its own.")
        changed = sameness.between_parts(first, run.header, runs[0].canaries[:1] + run.canaries[:1])
        changed += ["number of shards"] if shard[1] != shards else []
        if changed:
            raise RigError(
                f"{folder} and {folders[0]} are not shards of one run: they differ in {', '.join(changed)}."
            )
        if shard[0] in seen:
            raise RigError(
                f"{folder} and {seen[shard[0]]} are both shard {shard[0]}/{shards}. Give each once."
            )
        seen[shard[0]] = folder
    if missing := [f"{index}/{shards}" for index in range(1, shards + 1) if index not in seen]:
        raise RigError(f"Missing shard {', '.join(missing)}. Give `rig judge` the directory of every shard.")
    position = {name: index for index, name in enumerate(suite.fixtures)}
    plan = sorted(
        (key for run in runs for key in run.header.plan),
        key=lambda k: (k.repetition, position.get(k.fixture, -1)),
    )
    whole = first.replaced(
        id=hashlib.sha256(repr(sorted(run.header.id for run in runs)).encode()).hexdigest()[:32],
        started=min(run.header.started for run in runs),
        options=first.options.replaced(shard=None),
        stimuli={clip: made for run in runs for clip, made in run.header.stimuli.items()},
        plan=tuple(plan),
        late_calls=tuple(name for run in runs for name in run.header.late_calls),
        finished_scenes=tuple(scene for run in runs for scene in run.header.finished_scenes),
    )
    merged = Run(whole)
    for folder, run in zip(folders, runs, strict=True):
        if not run.canaries and run.analyses:
            raise RigError(f"{folder} never checked its machine. Finish it with `rig run --resume`.")
        for entry in run.entries()[1:]:
            merged.add(
                entry.replaced(reason=f"{folder}: {entry.reason}") if isinstance(entry, Stop) else entry
            )
    return merged


def store(run: Run, sources: Sequence[Path], folder: Path) -> None:
    """Makes `folder` a run directory of its own. Captures are copied where the shards still have them."""
    captures = run.capture_names()
    (folder / "captures").mkdir(exist_ok=True)
    for source in sources:
        for name in captures:
            if (source / name).exists():
                shutil.copyfile(source / name, folder / name)
    write_journal(folder, run)
