"""Whose fault a failed task is, and the rates that follow from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Attribution = Literal["HEALTHY", "SPEECH_ATTRIBUTABLE", "DOWNSTREAM_OR_TEST", "CONTEXT_OR_ORACLE"]
IMPACT_WEIGHTS = {"L0": 0.0, "L1": 0.0, "L2": 0.25, "L3": 0.65, "L4": 1.0}


@dataclass(frozen=True)
class Task:
    """One trial through the downstream: its expected text (the control), and its transcript."""

    control_passed: bool
    audio_passed: bool
    entities: int = 0  # expected values
    entity_errors: int = 0  # missing and spurious values
    impact: str | None = None

    @property
    def attribution(self) -> Attribution:
        if self.control_passed:
            return "HEALTHY" if self.audio_passed else "SPEECH_ATTRIBUTABLE"
        return "CONTEXT_OR_ORACLE" if self.audio_passed else "DOWNSTREAM_OR_TEST"


@dataclass(frozen=True)
class TaskRates:
    trials: int
    speech_attributable: int
    asr_ifr: float
    text_control_accuracy: float
    ceer: float | None
    cier: float | None


def entity_errors(expected: Iterable[object], found: Iterable[object]) -> int:
    wanted, got = Counter(expected), Counter(found)
    return (wanted - got).total() + (got - wanted).total()


def task_rates(tasks: Sequence[Task]) -> TaskRates:
    """ASR-IFR is over all trials, not over those whose control passed."""
    speech = sum(task.attribution == "SPEECH_ATTRIBUTABLE" for task in tasks)
    entities = sum(task.entities for task in tasks)
    harms = [0 if task.audio_passed else IMPACT_WEIGHTS[task.impact] for task in tasks if task.impact]
    return TaskRates(
        len(tasks),
        speech,
        speech / len(tasks),
        sum(task.control_passed for task in tasks) / len(tasks),
        sum(task.entity_errors for task in tasks if task.entities) / entities if entities else None,
        sum(harms) / len(harms) if harms else None,
    )
