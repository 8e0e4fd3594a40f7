"""What was asked for, in three parts. Each stage of the pipeline takes only the part that concerns it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, PlainSerializer

from firmware_bridge import shell
from rig.schema import PathName, Record, Repetitions, Tier

HARDWARE_PATHS: tuple[PathName, ...] = ("inject", "acoustic")
DEVICE_PATHS: tuple[PathName, ...] = ("loopback", *HARDWARE_PATHS)
Purpose = Literal[
    "run", "baseline", "extension", "check", "qualification", "rehearsal", "proof", "locate", "sweep", "soak"
]
FaultPlace = Literal["input", "output"]  # of the DSP
PLAN_FLAGS = ("tier", "path", "runs", "help_runs", "seed")
_PortablePath = Annotated[Path, PlainSerializer(Path.as_posix, when_used="json")]  # which any system reads


def _a_part(shard: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= shard[0] <= shard[1]:
        raise ValueError("in I/N, I runs from 1 to N")
    return shard


class PlanOptions(Record):
    """What to play. With the suite, this fixes every stimulus and the gates that apply."""

    tier: Tier = "smoke"
    path: PathName = "loopback"  # a condition or a gate may be for some paths only
    only: tuple[str, ...] = ()
    runs: Repetitions | None = None
    help_runs: Repetitions | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    shard: Annotated[tuple[int, int], AfterValidator(_a_part)] | None = None
    bisect: bool = False
    purpose: Purpose = "run"  # a label for people and for finding runs. A `Plan` says what is played


class PathOptions(Record):
    """What to play it through."""

    path: PathName = "loopback"
    pipeline: str | None = None
    fault: str | None = None
    fault_at: FaultPlace = "output"
    device: str | None = None
    build: str | None = None
    port: str | None = None
    bench: _PortablePath | None = None

    @property
    def fault_note(self) -> str | None:
        where = ", before the DSP" if self.fault_at == "input" else ""
        return self.fault and f'The fault "{self.fault}" was put in on purpose{where}.'


class ExecutionOptions(Record):
    """How to do the work. None of this can change a result."""

    cache: bool = True
    scheduler: str | None = None
    decision: str | None = None


class Options(ExecutionOptions, PathOptions, PlanOptions):
    """All three parts, as a journal and a report store them."""

    model_config = ConfigDict(extra="forbid")

    def command(self, only: str | None = None) -> str:
        """The command that makes these trials again, or those of one fixture."""
        words = ["rig", "run"]
        for pattern in [only] if only else self.only:
            words += ["--only", pattern]
        for name in dict.fromkeys([*PLAN_FLAGS, *PathOptions.model_fields, "decision"]):
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shell.join(words + ["--bisect"] * self.bisect)
