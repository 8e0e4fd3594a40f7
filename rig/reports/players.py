"""Sounds side by side on a page, each with its pictures, its marks and a time axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from rig.audio.samples import RATE_HZ, Samples
from rig.reports import pictures
from rig.reports.charts import ticks
from rig.signal.marks import Mark

_SHORTEST_AXIS_S = 0.1
_MOST_TICKS = 4.5  # steps on a time axis, so that their labels stay apart on a phone


@dataclass(frozen=True)
class Sound:
    name: str
    samples: Samples | None = None
    marks: Sequence[Mark] = ()
    why_none: str = ""  # if it has no samples
    call_s: tuple[float, float] | None = None  # where the help phrase starts and ends


@lru_cache(maxsize=16)
def _drawn(pcm: bytes, peak: int, small: bool) -> dict[str, str]:
    """Remembered, since a transparent device's capture is its stimulus over again."""
    samples = np.frombuffer(pcm, np.int16)
    return {
        "audio": pictures.audio_uri(samples, small=small),
        "spectrogram": "" if small else pictures.spectrogram_uri(samples),
        "waveform": pictures.waveform_points(samples, peak),
    }


def players(sounds: Sequence[Sound], *, small: bool = False) -> Iterator[dict[str, Any]]:
    """All on one scale of time and of amplitude. Places are in percent of the longest sound's length."""
    present = [sound.samples for sound in sounds if sound.samples is not None]
    longest_s = max([_SHORTEST_AXIS_S, *(len(samples) / RATE_HZ for samples in present)])
    peak = max((int(np.abs(samples.astype(int)).max(initial=0)) for samples in present), default=0)
    per_s = 100 / longest_s
    for sound in sounds:
        if sound.samples is None:
            yield {"name": sound.name, "why_none": sound.why_none}
            continue
        seconds, call_s = len(sound.samples) / RATE_HZ, sound.call_s
        yield {
            "name": sound.name,
            "why_none": None if len(sound.samples) else "it holds no samples at all",
            "seconds": seconds,
            "small": small,
            "width": seconds * per_s,
            "columns": pictures.COLUMNS,
            **_drawn(sound.samples.tobytes(), peak, small),
            "ticks": [(at_s * per_s, f"{at_s:g} s") for at_s in ticks(0, longest_s, _MOST_TICKS)],
            "marks": [
                (each.start_s * per_s, (each.end_s - each.start_s) * per_s, each) for each in sound.marks
            ],
            "call": call_s and (call_s[0] * per_s, (call_s[1] - call_s[0]) * per_s),
            "call_is_marked": call_s
            and any(m.start_s < call_s[1] and m.end_s > call_s[0] for m in sound.marks),
            "faults": sorted({each.fault for each in sound.marks}),
        }
