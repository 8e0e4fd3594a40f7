"""Attempts that came out invalid and were made again. Trying again can pick out a device's good moments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from rig.capture import ATTEMPTS
from rig.recorded_run import Run
from rig.text import count

_MANY, _MANY_SHARE = 3, 0.1  # of the trials; both have to be reached


def commonest(reasons: Counter[str]) -> str:
    """
    >>> commonest(Counter({"a frame was lost": 3, "the port closed": 1}))
    'a frame was lost (3 times); the port closed (once)'
    """
    return "; ".join(
        f"{reason.rstrip('.')} ({'once' if number == 1 else f'{number:,} times'})"
        for reason, number in reasons.most_common(3)
    )


@dataclass
class Repeats:
    """Each playing of the unbroken sequence counts as one trial."""

    made: int = 0
    repeated: int = 0  # trials
    reasons: Counter[str] = field(default_factory=Counter)  # of attempts

    def add(self, problems: Sequence[str | None]) -> None:
        """A trial that was made in the end, after attempts with these problems."""
        self.made += 1
        self.reasons.update(problem or "" for problem in problems)
        # One that was given up on has had its exit 2. It counts again only if it is still flaky on a resume.
        since_given_up = len(problems) % ATTEMPTS
        self.repeated += since_given_up > 0

    def add_run(self, run: Run) -> Self:
        for attempts in run.attempts.values():
            if any(attempt.status != "invalid" for attempt in attempts):
                self.add([attempt.problem for attempt in attempts if attempt.status == "invalid"])
        problems = list[str | None]()
        for played in run.unbroken:
            if played.valid:
                self.add(problems)
            problems = [] if played.valid else [*problems, played.steps[-1].problem]
        return self

    @classmethod
    def of(cls, run: Run) -> "Repeats":
        return cls().add_run(run)

    @property
    def warnings(self) -> list[str]:
        total = self.reasons.total()
        return (
            [f"{count(total, 'attempt')} had to be made again: {commonest(self.reasons)}."] if total else []
        )

    @property
    def problems(self) -> list[str]:
        if self.repeated < max(_MANY, _MANY_SHARE * self.made):
            return []
        return [
            f"{self.repeated:,} of {count(self.made, 'trial')} needed another attempt, which is too many to "
            f"trust the rest: {commonest(self.reasons)}. "
            "Run `rig doctor`, mend that, and start a new run."
        ]
