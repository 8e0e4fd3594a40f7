"""The one value that every report renders. report.json is this, field for field."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from rig.asr.settings import RecogniserIdentity
from rig.baseline.hearing import Change, Hearing
from rig.baseline.margins import Margin
from rig.baseline.summary import ClipScores
from rig.errors import FirmwareCrash, describe
from rig.gates.device import DeviceGate
from rig.gates.verdict import EXIT_CODES, GateResult, Verdict
from rig.options import Options
from rig.records import System
from rig.schema import Record
from rig.scoring.language import ENGLISH
from rig.scoring.statistics import Estimate
from rig.signal.figures import SignalFigures
from rig.signal.findings import Finding
from rig.trial import Trial

Worse = Literal["audio", "recogniser", "both", "neither", "unknown"]  # the last is only in stored reports
AUDITS = ("skipped", "overlap", "evaluation_count", "reference_hash", "distribution")


class BaselineMetrics(Record):
    """What the baseline had in the same clips, each weighted as this run's trials of it are."""

    passed_share: float
    wer: float | None
    hearing: float | None
    asr_ifr: float | None


class Metrics(Record):
    """Over all trials of a group, waived ones too. WER leaves non-speech out. None is not measured."""

    trials: int = 0
    passed: int = 0
    failed: int = 0
    invalid: int = 0
    errors: int = 0
    words: int = 0
    wer: float | None = None
    wer_interval: Estimate | None = None  # 95%, resampling clips
    hearing: float | None = None  # the mean over clips
    asr_ifr: float | None = None
    text_control_accuracy: float | None = None
    ceer: float | None = None
    cier: float | None = None
    baseline: BaselineMetrics | None = None


class ClipResult(Record):
    clip: str
    fixture: str
    condition: str
    slice: str
    text: str
    help_phrase: str | None
    language: str = ENGLISH
    by_event: bool = False  # a call that only the device's event answers: a cry, or a wake word
    synthetic: bool
    restricted: bool
    waiver: str | None
    passed: int
    runs: int
    added: int = 0  # of those runs, to confirm or clear it as a suspect
    needed: int
    status: Literal["pass", "fail", "unmeasured"]
    hard: bool = False  # held to no worse than the baseline, and not to the quorum
    hearing: float | None = None
    help_hearing: float | None = None


class AcceptedCall(Record):
    """One that the accepted build sometimes misses, by its phrase, its event or its alert."""

    clip: str
    missed: int  # in the baseline
    trials: int

    @classmethod
    def of(cls, name: str, clip: ClipScores) -> Self:
        return cls(clip=name, missed=clip.call_missed, trials=clip.repetitions)

    @classmethod
    def listed(cls, calls: Sequence[Self]) -> str:
        rates = (f"the call {each.clip} in {each.missed} of {each.trials} trials" for each in calls)
        return f"the accepted build misses {', '.join(rates)}" if calls else ""


class Misheard(Record):
    """An entity that the accepted build loses."""

    clip: str
    words: str
    lost: int  # in the baseline
    trials: int


class Audit(Record):
    status: Literal["clean", "found", "not checked"]
    summary: str
    details: dict[str, Any] = Field(default_factory=dict)


class Release(Record):
    """One row of a trend."""

    firmware: str
    date: datetime
    runs: int = 1
    clips: int
    passed: int
    trials: int
    passed_share: float = 0  # each clip counts once, however often it was played
    level_db: float | None
    verdict: str  # or "accepted"
    decision: str | None
    by: str = ""
    hearing: float | None = None
    help_hearing: float | None = None  # of its weakest help phrase
    margins: dict[str, float] = Field(default_factory=dict)  # in dB, by scene


class Drift(Record):
    """The total change since an earlier build, on the clips that both have."""

    since: str
    date: datetime
    clips: int
    hearing: Change | None
    wer: Change | None
    margins: dict[str, Estimate]  # in dB, by scene. Negative for a loss
    signal: dict[str, float]  # the measures that have moved past their tolerances
    losses: tuple[str, ...]  # those that are beyond chance


class Trend(Record):
    title: str
    releases: tuple[Release, ...]
    warnings: tuple[str, ...] = ()
    drift: Drift | None = None


@dataclass(frozen=True)
class Route:
    to: str  # a short name for where to look
    detail: str


@dataclass(frozen=True)
class ClipMoves:
    """The clips in which another recogniser makes fewer word errors than the baseline's, and more."""

    better: tuple[str, ...]
    worse: tuple[str, ...]


class SecondOpinion(Record):
    """The pinned Whisper on the same captures."""

    recogniser: RecogniserIdentity
    worse: Worse  # what got worse
    detail: str
    metrics: Metrics
    comparison: Hearing | None


class Report(Record):
    format: Literal[1] = 1
    verdict: Verdict
    tier: str
    path: str
    options: Options
    problems: tuple[str, ...] = ()  # what kept the rig from measuring, each with what to do
    notes: tuple[str, ...] = ()  # what a reader has to know before trusting the verdict
    warnings: tuple[str, ...] = ()
    sensitivity: str = ""
    not_covered: tuple[str, ...] = ()  # what a pass says nothing about. Some are among the notes too
    started: datetime | None = None
    system: System | None = None
    recogniser: RecogniserIdentity | None = None
    baseline: str | None = None
    metrics: Metrics = Metrics()
    slices: dict[str, Metrics] = Field(default_factory=dict)
    conditions: dict[str, Metrics] = Field(default_factory=dict)
    margins: tuple[Margin, ...] = ()  # the one to lead with first
    comparison: Hearing | None = None  # how it hears against the baseline
    clip_moves: ClipMoves | None = None
    reference: SecondOpinion | None = None
    route: Route | None = None
    gates: tuple[GateResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    signal: dict[str, SignalFigures] = Field(default_factory=dict)  # by signal gate
    audit: dict[str, Audit] = Field(
        default_factory=lambda: dict.fromkeys(
            AUDITS, Audit(status="not checked", summary="the run did not start")
        )
    )
    trend: Trend | None = None
    waived_calls: tuple[str, ...] = ()  # of the whole suite
    accepted_calls: tuple[AcceptedCall, ...] = ()  # likewise
    misheard: tuple[Misheard, ...] = ()  # likewise, the gravest first
    false_blocks: float | None = None  # the budget that its statistical checks shared
    repeated_attempts: int = 0  # that were invalid, in trials that were made in the end
    stopped_early: bool = False  # by --fail-fast. Its invalid trials are those that it left out
    not_run: dict[str, str] = Field(default_factory=dict)  # fixture: why it is unavailable
    clips: tuple[ClipResult, ...] = ()
    trials: tuple[Trial, ...] = ()

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @classmethod
    def of_procedure(
        cls,
        options: Options,
        why: str,
        verdict: Verdict,
        reasons: Sequence[str],
        notes: Sequence[str],
        failure: str = "",
    ) -> "Report":
        """For a qualification or a soak, which has a verdict of its own and keeps its trials elsewhere."""
        what = options.purpose
        gate = GateResult(
            what,
            what,
            "block",
            "fail",
            why,
            "; ".join(reasons),
            figures={"reasons": list(reasons)},
            failure=failure or f"The {what} failed",
        )
        return cls(
            verdict=verdict,
            tier=options.tier,
            path=options.path,
            options=options,
            problems=tuple(reasons) if verdict == "could_not_measure" else (),
            gates=(gate,) if verdict == "fail" else (),
            notes=tuple(notes),
        )

    @classmethod
    def unmeasured(cls, options: Options, problem: str) -> "Report":
        return cls.of_procedure(options, "", "could_not_measure", [problem], [])

    @classmethod
    def stopped_by(cls, options: Options, error: BaseException) -> "Report":
        """For a command that ended with no trials to judge."""
        report = cls.unmeasured(options, describe(error))
        if not isinstance(error, FirmwareCrash):
            return report
        why, again = DeviceGate.TRAITS.standing_why or "", options.command()
        failure = "The firmware crashes as it starts"
        gate = GateResult(
            "device", "device", "block", "fail", why, str(error.cause), reproduce=again, failure=failure
        )
        return report.replaced(verdict="fail", gates=(gate,))
