"""The DSP keeps within its share of real time."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rig.gates.gate import Evidence, OnPaths, Outcome, Problem, Traits
from rig.options import DEVICE_PATHS
from rig.records import FrameTimes, Observation
from rig.schema import Fraction
from rig.text import count
from rig.trial import by_clip

NOT_A_CHIP = "A native build's frame times and heap are this computer's, not a chip's."


def pooled(records: Iterable[Observation]) -> FrameTimes | None:
    if not (each := [record.frame_times for record in records if record.frame_times]):
        return None
    return FrameTimes(
        by_percent=sum((Counter(times.by_percent) for times in each), Counter()),
        busy_s=sum(times.busy_s for times in each),
        audio_s=sum(times.audio_s for times in each),
        behind_s=max(times.behind_s for times in each),
    )


def share_at(times: FrameTimes, percentile: float) -> float:
    """Of real time. Never under the mean, since a few long stalls can also put a path behind."""
    percents, counts = zip(*sorted(times.by_percent.items()), strict=True)
    wanted = round(sum(counts) * percentile / 100, 6)
    high = next(
        percent for percent, total in zip(percents, accumulate(counts), strict=True) if total >= wanted
    )
    return max(float(high) / 100, round(times.busy_s / times.audio_s, 4))


class FrameTimeGate(OnPaths):
    TRAITS = Traits(
        reads="time",
        during="both",
        failure="The audio processing is too slow",
        paths=DEVICE_PATHS,
        standing_why="Audio processing that cannot keep up with the microphone loses what is said.",
        # Unasked, it blocks only what no buffer would survive, and no busy computer would cause.
        where_it_can={"max_share": 0.99, "percentile": 50, "max_stall_ms": 250},
    )
    kind: Literal["frame_time"]
    max_share: Annotated[Fraction, Field(gt=0)] = 0.8
    percentile: Annotated[
        float, BeforeValidator(lambda given: str(given).rstrip("% ")), Field(ge=50, le=100)
    ] = 99
    # M5Unified's buffers hold 64 ms of audio, and ESP-IDF's default ones 75.
    max_stall_ms: Annotated[float, Field(gt=0)] = 60

    def judge(self, evidence: Evidence) -> Outcome:
        """Clip by clip, since a path may be slow only on some sounds, such as while a command is decoded."""
        clips = by_clip(evidence.trials)
        parts = {clip: pooled(own) for clip, own in clips.items()} | {"": pooled(evidence.steps)}
        shares = {clip: share_at(times, self.percentile) for clip, times in parts.items() if times}
        untimed = sum(bool(trial.capture) and not trial.frame_times for trial in evidence.trials)
        if not shares:
            return Outcome(
                "unmeasured",
                "the device reports no frame times: use a native build, or firmware that times its frames",
            )
        worst = max(shares, key=lambda clip: shares[clip])
        summary = (
            f"frames take {shares[worst]:.0%} of real time at percentile {self.percentile:g}, "
            f"in {worst or 'the unbroken sequence'}; limit {self.max_share:.0%}"
        )

        def over(limit: float, values: dict[str, float], what: str) -> list[Problem]:
            ranked = sorted(values.items(), key=lambda item: -item[1])
            return [
                Problem(clips[clip][0].fixture, clip, what.format(value))
                for clip, value in ranked
                if clip and value > limit
            ]

        stalls_ms = {clip: 1000 * times.behind_s for clip, times in parts.items() if times}
        longest = max(stalls_ms, key=lambda clip: stalls_ms[clip])
        figures = {"share": shares[worst], "stall_ms": round(stalls_ms[longest], 1)}
        if shares[worst] > self.max_share:
            problems = over(self.max_share, shares, "frames take {:.0%} of real time")
            return Outcome("fail", summary, problems, figures)
        if stalls_ms[longest] > self.max_stall_ms:
            summary = (
                f"a stall leaves {stalls_ms[longest]:.0f} ms of audio waiting, "
                f"in {longest or 'the unbroken sequence'}; limit {self.max_stall_ms:g} ms"
            )
            problems = over(self.max_stall_ms, stalls_ms, "a stall leaves {:.0f} ms of audio waiting")
            return Outcome("fail", summary, problems, figures, failure="The audio processing stalls")
        if untimed:
            return Outcome("unmeasured", f"{count(untimed, 'trial')} had no frame times", figures=figures)
        return Outcome("pass", summary, figures=figures)
