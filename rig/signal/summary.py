"""What a baseline keeps of one clip's trials."""

from collections.abc import Sequence
from math import sqrt
from statistics import linear_regression, median, stdev

from rig.signal.measures import DEFAULT_TOLERANCES, DEFECTS, PLAYBACK_TOLERANCES, Measures, has_playback

SLOPE = "level_db_slope"  # dB of gain for each dB of input: near -1 behind an AGC
_LEAST_SLOPE = 0.2


def spread_key(measure: str) -> str:
    return f"{measure}_sd"


def most_key(defect_measure: str) -> str:
    return f"{defect_measure}_most"


def share_key(defect_measure: str) -> str:
    return f"{defect_measure}_share"


def summarise(trials: Sequence[Measures]) -> Measures:
    """The median of each gated measure, and its standard deviation where that is not negligible.

    Also the weakest match, which says how sure another trial is to find the stimulus, and how large and how
    common each defect was. A measure is None unless every trial could take it.
    """
    summary: Measures = {}
    for name, digits in (("stimulus_dbfs", 1), ("capture_dbfs", 1), ("speech_dbfs", 2)):
        values = _in_every_trial(trials, name)
        summary[name] = round(median(values), digits) if values else None
    for name in ("match_db", "rate_match_db"):
        values = _in_every_trial(trials, name)
        summary[name] = round(min(values), 1) if values else None
    of_playback = PLAYBACK_TOLERANCES if any(map(has_playback, trials)) else {}
    for name, tolerance in (DEFAULT_TOLERANCES | of_playback).items():
        values = _in_every_trial(trials, name)
        summary[name] = round(median(values), 2) + 0.0 if values else None
        if len(values) > 1 and (spread := stdev(values)) >= tolerance / 100:
            summary[spread_key(name)] = float(f"{spread:.2g}")
    for name in DEFECTS:
        if sizes := [size for trial in trials if (size := trial.get(name) or 0) > DEFAULT_TOLERANCES[name]]:
            summary |= {most_key(name): max(sizes), share_key(name): round(len(sizes) / len(trials), 2)}
    return summary | _level_line(trials, summary)


def _level_line(trials: Sequence[Measures], summary: Measures) -> Measures:
    """Each repetition is a little louder or softer, and an AGC undoes that. It is not scatter."""
    inputs, gains = _in_every_trial(trials, "speech_dbfs"), _in_every_trial(trials, "level_db")
    middle = summary["speech_dbfs"]
    if middle is None or len(gains) < 4 or max(inputs) - min(inputs) < 0.5:
        return {}
    slope = min(max(linear_regression(inputs, gains).slope, -1), 1)
    at_middle = [gain - slope * (level - middle) for level, gain in zip(inputs, gains, strict=True)]
    spread = stdev(at_middle) * sqrt((len(gains) - 1) / (len(gains) - 2))
    if abs(slope) < _LEAST_SLOPE or spread >= stdev(gains):
        return {}
    line = {"level_db": median(at_middle), SLOPE: slope, spread_key("level_db"): spread}
    return {name: round(value, 2) + 0.0 for name, value in line.items()}


def _in_every_trial(trials: Sequence[Measures], name: str) -> list[float]:
    values = [value for trial in trials if (value := trial.get(name)) is not None]
    return values if len(values) == len(trials) else []
