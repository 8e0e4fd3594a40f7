"""One request from a command or from Python, which every workflow starts from."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from rig.asr.recogniser import MakeRecogniser
from rig.asr.whisper import Whisper
from rig.bench.bench import Bench, load_bench
from rig.errors import RigError
from rig.options import Options
from rig.privacy.keys import refusal_of
from rig.store import folders


class Progress:
    """How a job tells its caller where it is. This one says nothing."""

    def say(self, line: str) -> None:
        """One line worth reading."""

    def start(self, total: int, done: int) -> None:
        """A run of `total` trials begins, or goes on."""

    def advance(self) -> None:
        """One more trial is finished. Called from any thread."""

    def finish(self) -> None:
        """The run's trials are over."""


@dataclass(frozen=True)
class Job:
    root: Path  # of the suite
    options: Options = field(default_factory=Options)
    out: Path | None = None
    show_restricted: bool = False
    progress: Progress = field(default_factory=Progress)
    make_recogniser: MakeRecogniser = Whisper

    def __post_init__(self) -> None:
        for name in ("pipeline", "device", "build"):
            if refusal := refusal_of(f"--{name}", getattr(self.options, name)):
                raise RigError(refusal)

    def with_options(self, **changes: object) -> "Job":
        return replace(self, options=self.options.replaced(**changes))

    def folder(self, label: str) -> Path:
        """Where it writes: `out`, or else a new directory in runs/."""
        return self.out or folders.new_folder(self.root, label)

    def load_bench(self) -> Bench:
        return load_bench(self.root, self.options.bench)
