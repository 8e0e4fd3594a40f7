"""A candidate's trials as columns of numbers, each beside the baseline of its clip."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rig.signal.frames import Flags
from rig.signal.measures import Measures, has_playback
from rig.signal.summary import SLOPE, spread_key

Values = NDArray[np.float64]  # one per trial; NaN where it could not be taken

# An AGC treats these differently, so a change to it may show in one alone. By `speech_dbfs`.
LOUDNESS = {"quiet": (-np.inf, -36.0), "soft": (-36.0, -27.0), "loud": (-27.0, np.inf)}
_ADAPTIVE_SHARE = 0.25  # of the clips
_STEADY_DB = 0.1  # a fixed filter repeats better than this


class TrialColumns:
    """`room` says that the audio crossed one. `steps` says that the clips are the unbroken sequence's."""

    def __init__(
        self,
        baseline: Mapping[str, Measures],
        candidate: Mapping[str, Sequence[Measures]],
        room: bool = False,
        steps: bool = False,
    ) -> None:
        self.room, self.steps = room, steps
        self.clips = [clip for clip, own in candidate.items() if own and clip in baseline]
        self._whole_baseline = list(baseline.values())
        self._baselines = [baseline[clip] for clip in self.clips]
        self._rows = [row for clip in self.clips for row in candidate[clip]]
        counts = [len(candidate[clip]) for clip in self.clips]
        self.clip_of = np.repeat(np.arange(len(counts)), counts)
        self.repetition_of = np.array([index for count in counts for index in range(count)], int)

    def now(self, name: str) -> Values:
        return np.array([row.get(name) for row in self._rows], float)

    def before(self, name: str) -> Values:
        return np.array([summary.get(name) for summary in self._baselines], float)[self.clip_of]

    def in_whole_baseline(self, name: str) -> Values:
        """One for each of its clips, played now or not. 0 where a clip has none."""
        return np.array([summary.get(name) or 0 for summary in self._whole_baseline], float)

    def in_like_clips(self, name: str) -> Values:
        """The same, without the clips that have playback if there are others: those lack most measures."""
        plain = np.array([not has_playback(summary) for summary in self._whole_baseline])
        return self.in_whole_baseline(name)[plain] if plain.any() else self.in_whole_baseline(name)

    def changes(self, name: str) -> Values:
        expected = self.before(name)
        if name == "level_db":
            louder = self.now("speech_dbfs") - self.before("speech_dbfs")
            expected = expected + np.nan_to_num(self.before(SLOPE) * louder)
        return (self.now(name) - expected).round(6)

    def clips_of(self, which: Flags) -> tuple[str, ...]:
        return tuple(self.clips[index] for index in np.unique(self.clip_of[which]))

    @cached_property
    def by_loudness(self) -> dict[str, Flags]:
        levels = self.before("speech_dbfs")
        groups = {name: (levels > low) & (levels <= high) for name, (low, high) in LOUDNESS.items()}
        return {name: which for name, which in groups.items() if which.any()}

    @cached_property
    def adaptive(self) -> bool:
        """Whether the path has an AGC or a noise suppressor. In a room, only an AGC can be told."""
        if all(map(has_playback, self._whole_baseline)):  # an echo canceller always adapts
            return True
        signs = self.in_like_clips(SLOPE) != 0
        if not self.room:
            signs |= self.in_like_clips(spread_key("soft_db")) > _STEADY_DB
        return bool(signs.mean() >= _ADAPTIVE_SHARE)
