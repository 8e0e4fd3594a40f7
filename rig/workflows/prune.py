"""`rig prune`: brings runs/ within limits of age, number and size, the oldest first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from filelock import Timeout

from rig.errors import RigError, describe
from rig.store import disposal
from rig.store.directory import KEEP
from rig.store.retention import Stored, survey
from rig.store.sizes import parse_size
from rig.suite.suite import require_suite

_HOURS = {"h": 1, "hour": 1, "d": 24, "day": 24, "w": 168, "week": 168}


@dataclass(frozen=True)
class Limits:
    """A run goes if it is beyond any of them."""

    age: timedelta | None = None
    runs: int | None = None
    size_bytes: int | None = None

    @classmethod
    def given(cls, age: str | None, runs: int | None, size: str | None) -> "Limits":
        if age is None and runs is None and size is None:
            raise RigError("Say what may stay, with --max-age 30d, --max-runs 50 or --max-size 20GB.")
        if runs is not None and runs < 0:
            raise RigError(f"--max-runs is {runs}. Give 0 or more.")
        return cls(
            None if age is None else _parse_age(age),
            runs,
            None if size is None else parse_size(size, "--max-size"),
        )


@dataclass
class Pruned:
    kept: dict[Path, str]  # whatever the limits, each with the reason
    removed: dict[Path, int] = field(default_factory=dict)  # with their bytes, the oldest first
    within_limits: dict[Path, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def _parse_age(text: str) -> timedelta:
    """
    >>> _parse_age("2 weeks").days
    14
    """
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([a-z]+?)s?", text.strip().lower())
    if not found or found[2] not in _HOURS:
        raise RigError(f'--max-age is "{text}". Write hours, days or weeks, such as 12h, 30d or 8w.')
    return timedelta(hours=float(found[1]) * _HOURS[found[2]])


def _beyond(limits: Limits, newest_first: Sequence[Stored]) -> Iterator[Stored]:
    now, size_bytes = datetime.now(), 0
    for number, run in enumerate(newest_first, 1):
        size_bytes += run.contents.size_bytes
        if (
            (limits.age is not None and now - run.began > limits.age)
            or (limits.runs is not None and number > limits.runs)
            or (limits.size_bytes is not None and size_bytes > limits.size_bytes)
        ):
            yield run


def prune(root: Path, limits: Limits, *, dry_run: bool) -> Pruned:
    """What has to be kept counts towards no limit. A run that cannot be removed does not spare the rest."""
    require_suite(root)
    stored, kept = survey(root)
    done = Pruned(kept, within_limits={run.folder: run.contents.size_bytes for run in stored})
    for run in reversed(list(_beyond(limits, stored))):
        size_bytes = done.within_limits.pop(run.folder)
        try:
            if (run.folder / KEEP).exists():  # since the survey
                kept[run.folder] = "it is marked as kept"
                continue
            if dry_run:
                disposal.require_idle(run.contents)
            else:
                disposal.remove(run.contents)
            done.removed[run.folder] = size_bytes
        except Timeout:
            kept[run.folder] = "a command is writing to it"
        except OSError as error:
            done.problems.append(f"{run.folder} was not removed. {describe(error)}")
    return done
