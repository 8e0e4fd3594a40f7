"""How `false_blocks` is shared out. The shares follow from the suite alone, and never from a result.

So a clip is judged alike in a shard, under --only and in a whole run.
"""

from collections.abc import Iterable
from dataclasses import dataclass

# The parts that one gate gets. Single clips get most, since so many of them have to share it.
CLIPS, SCORES, CALLS, OTHER = 4, 2, 2, 1
# Kept for what blocks with no test: the first miss of a call, a false call, a change in the signal.
AT_ONCE = 2
STANDING = (CLIPS, SCORES, SCORES, CALLS)  # quorum, hearing, relative and help_phrase
_FOR_THE_WHOLE = 2 / 3  # of a gate that also looks at each slice and condition


@dataclass(frozen=True)
class Budget:
    """Each share is a risk: the most that one check may block an unchanged build."""

    part: float
    clips: int  # in the whole suite

    @classmethod
    def of(cls, false_blocks: float, gates: Iterable[int], clips: int) -> "Budget":
        """`gates` has the parts of each gate, once for each listener."""
        return cls(false_blocks / (AT_ONCE + sum(gates)), clips)

    def for_gate(self, parts: float) -> float:
        return self.part * parts

    def for_clip(self, parts: float) -> float:
        return self.for_gate(parts) / self.clips

    def for_groups(self, parts: int, others: int) -> tuple[float, float]:
        """For all clips together, and for each of the other groups."""
        risk = self.for_gate(parts)
        return (risk * _FOR_THE_WHOLE, risk * (1 - _FOR_THE_WHOLE) / others) if others else (risk, 0)
