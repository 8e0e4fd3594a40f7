"""What a gate is, what it is given, and what it gives back.

A new kind is a subclass of `Gate` in a file of its own, and a line in registry.py.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from rig.baseline.comparison import Comparison
from rig.baseline.margins import Margin
from rig.baseline.suspects import Suspect
from rig.options import PlanOptions
from rig.schema import PathName, Text
from rig.scoring.align import align
from rig.signal.findings import Finding
from rig.suite.config import Selection
from rig.suite.fixtures import Fixture
from rig.suite.suite import Suite
from rig.trial import Trial, by_clip

NO_BASELINE = "it needs a baseline that fits this run"
GateStatus = Literal["pass", "warn", "fail", "unmeasured", "skipped"]
Figures = Mapping[str, float | int | str | list[str] | None]


@dataclass(frozen=True)
class Traits:
    """What planning, judging and reports need to know of a kind of gate, so that none lists the kinds."""

    reads: (
        Literal[
            "device", "word_errors", "hearing", "phrases", "tasks", "signal", "time", "decisions", "margin"
        ]
        | None
    ) = None
    failure: str = ""  # what it means when it fails, as a sentence that needs no knowledge of the rig
    paths: tuple[PathName, ...] = ("direct", "loopback", "inject", "acoustic")
    standing_why: str | None = None  # it then holds even when gates.yaml does not list it, for this reason
    # If set, the unlisted gate has these keys, and takes part only in runs that give it something to check.
    where_it_can: Mapping[str, object] | None = None
    during: Literal["runs", "soaks", "both"] = "runs"  # a soak has no repetitions from a stated start
    needs_baseline: bool = False
    stands_alone: bool = False  # its failure is the verdict even when the baseline is out of date
    fails_early: bool = False  # some trials can fail it before the others are made
    pooled: bool = False  # it judges its clips together, so one shard or one fixture cannot decide it
    is_rate: bool = False  # its limit is on a rate over all of its clips, and says nothing of a few
    spends: int = 0  # its parts of the budget for false blocks, if it has a statistical check
    confirms: bool = False  # it can ask for more trials of a clip
    suggests_hard: bool = False  # a baseline that fails it is refused with the flag that accepts hard clips
    is_the_answer: bool = False  # to "was the call heard?". A person may accept a call that fails it
    about_calls: bool = False  # a report shows its clips even when an earlier gate has

    @property
    def judges_each_call(self) -> bool:
        """Whether one call for help that is lost, or false, fails it."""
        return self.about_calls and not self.pooled

    @property
    def reads_words(self) -> bool:
        """Whether its result depends on which recogniser listens."""
        return self.reads in ("word_errors", "hearing", "phrases", "tasks")


Wrong = Callable[[Trial], str | None]  # says what is wrong in a trial, if anything is


@dataclass(frozen=True)
class Problem:
    """One clip that a gate holds against the system."""

    fixture: str
    clip: str
    detail: str
    diff: str | None = None
    reproduce: str = ""
    run: int | None = None  # the repetition that shows it, if one does


@dataclass(frozen=True)
class Outcome:
    status: GateStatus
    summary: str
    problems: Sequence[Problem] = ()
    figures: Figures = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    failure: str = ""  # in place of the sentence in its traits, where it can be more exact
    suspects: Sequence[Suspect] = ()
    margins: Sequence[Margin] = ()


class Evidence(Comparison):
    """The comparison of the trials that one gate selects."""

    @property
    def unwaived(self) -> list[Trial]:
        return [trial for trial in self.trials if not self.suite.fixtures[trial.fixture].waiver]

    @property
    def transcribed(self) -> list[Trial]:
        """What gates with a limit of their own count."""
        return [trial for trial in self.unwaived if trial.transcript is not None]

    def is_accepted_call(self, clip: str) -> bool:
        return clip in self.known and bool(self.known[clip].call_missed)

    def phrase_in(self, trial: Trial) -> str | None:
        """The help phrase, if the trial is of a call for help."""
        return self.suite.fixtures[trial.fixture].help_phrase

    def problem(self, trial: Trial, detail: str) -> Problem:
        fixture, heard = self.suite.fixtures[trial.fixture], trial.transcript
        diff = None if heard is None else align(fixture.text, heard, fixture.language).diff()
        return Problem(trial.fixture, trial.clip, detail, diff, run=trial.run)

    def problems(self, trials: Iterable[Trial], wrong: Wrong, more: str = "") -> list[Problem]:
        """One for each clip with a trial in which something is wrong."""
        return [
            self.problem(bad[0], f"{wrong(bad[0])} in {len(bad)} of {len(own)} runs{more}")
            for own in by_clip(trials).values()
            if (bad := [trial for trial in own if wrong(trial)])
        ]

    def nothing_to_judge(self) -> Outcome:
        if self.unwaived:
            return Outcome("unmeasured", "none of its trials gave a transcript")
        return Outcome("skipped", "every fixture that it selects is waived")


class Gate(Selection):
    """Its fields are its keys in gates.yaml."""

    TRAITS: ClassVar[Traits] = Traits()
    name: Text
    kind: str
    severity: Literal["block", "warn"] = "block"
    why: Text
    requirement: Text | None = None  # the team's own name for what it proves, such as SRS-12

    @abstractmethod
    def judge(self, evidence: Evidence) -> Outcome:
        """Called with at least one trial, and with a baseline if the traits ask for one."""

    def without_baseline(self, evidence: Evidence) -> Outcome:
        """In place of `judge`, if the traits ask for a baseline and none fits."""
        return Outcome("unmeasured", NO_BASELINE)

    def stays_failed(self, evidence: Evidence) -> bool:
        """Whether its failure holds whatever the missing trials bring. Asked only if it `fails_early`."""
        return True

    def missed(self, trial: Trial, suite: Suite) -> bool | None:
        """Whether the trial lost what this gate needs every time. None if it needs no such thing here."""
        return None

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        """What its keys ask that the suite cannot meet. `where(*keys)` gives the file, line and gate."""
        return iter(())

    def why_not_applied(self, options: PlanOptions) -> str | None:
        if options.path not in self.TRAITS.paths:
            return f"it does not apply over {options.path}, only over {', '.join(self.TRAITS.paths)}"
        if not self.in_tier(options.tier):
            return f"it applies only to the {' and '.join(self.tiers)} tier"
        if self.TRAITS.pooled and options.shard:
            return "it needs all of its clips, so `rig judge` applies it to the shards together"
        return None

    def insists_on(self, fixture: Fixture) -> bool:
        """Whether the fixture is played in each tier of this gate, even one that it is not in."""
        return False

    @property
    def alert_deadline_s(self) -> float:
        """How long each trial has to wait for the product's own alert."""
        return 0


class SafetyGate(Gate):
    """Listing one in gates.yaml only gives it a name, a why and a requirement."""

    @model_validator(mode="after")
    def _always_blocks(self) -> Self:
        if self.severity != "block" or self.slices or self.tiers:
            raise ValueError(
                f"a {self.kind} gate always blocks, on every slice and tier. Waive a fixture instead."
            )
        return self


class OnPaths(Gate):
    """For what only some devices report, so that a suite can leave out the path that has none."""

    paths: tuple[PathName, ...] = ()

    @model_validator(mode="after")
    def _can_apply(self) -> Self:
        if not set(self.paths) <= set(self.TRAITS.paths):
            raise ValueError(
                f"a {self.kind} gate needs a device: choose from {', '.join(self.TRAITS.paths)}."
            )
        return self

    def why_not_applied(self, options: PlanOptions) -> str | None:
        if self.paths and options.path not in self.paths:
            return f"it applies only over {', '.join(self.paths)}"
        return super().why_not_applied(options)
