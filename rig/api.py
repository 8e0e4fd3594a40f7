"""The Python interface: what `rig run` and `rig judge` do. docs/python.md describes it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from rig.errors import RigError
from rig.judging.report import Report
from rig.options import Options
from rig.privacy.settling import settle
from rig.runs.job import Job
from rig.schema import validated
from rig.workflows.judge import judge_again
from rig.workflows.run import execute

__all__ = ["Report", "Result", "RigError", "judge", "run"]

Place = str | PathLike[str]


@dataclass(frozen=True)
class Result:
    report: Report
    folder: Path | None  # None if no report could be written


def _settle(root: Path) -> None:
    for line in settle(root):
        logging.getLogger("rig").warning(line)


def run(
    suite: Place = ".",
    *,
    out: Place | None = None,
    resume: bool = False,
    fail_fast: bool = False,
    **options: object,
) -> Result:
    """Run a suite. `options` are the flags of `rig run`, such as `tier="full"` or `only=["tv-*"]`.

    Raises RigError only for a wrong option. Any other trouble is a report that could not measure.
    """
    if isinstance(options.get("only"), str):
        options["only"] = [options["only"]]
    chosen = validated(Options, **{name: value for name, value in options.items() if value is not None})
    _settle(Path(suite))
    done = execute(Job(Path(suite), chosen, Path(out) if out else None), resume=resume, fail_fast=fail_fast)
    return Result(done.report, done.folder)


def judge(runs: Place | Sequence[Place], suite: Place = ".", *, out: Place | None = None) -> Result:
    """Gate a stored run again, or join its shards."""
    folders = [Path(each) for each in ([runs] if isinstance(runs, str | PathLike) else runs)]
    if not folders:
        raise RigError("There is no run to judge.")
    _settle(Path(suite))
    done = judge_again(Job(Path(suite), out=Path(out) if out else None), folders)
    return Result(done.report, done.folder)
