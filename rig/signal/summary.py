"""What a baseline keeps of one clip's trials."""

from collections.abc import Sequence
from statistics import median, stdev

from rig.signal.measures import DEFAULT_TOLERANCES, Measures


def spread_key(measure: str) -> str:
    return f"{measure}_sd"


def summarise(trials: Sequence[Measures]) -> Measures:
    """The median of each gated measure, and its standard deviation where that is not negligible.

    Also the weakest match, which says how sure another trial is to find the stimulus. A measure is None
    unless every trial could take it.
    """
    summary: Measures = {}
    for name in ("stimulus_dbfs", "capture_dbfs"):
        values = _in_every_trial(trials, name)
        summary[name] = round(median(values), 1) if values else None
    for name in ("match_db", "rate_match_db"):
        values = _in_every_trial(trials, name)
        summary[name] = round(min(values), 1) if values else None
    for name, tolerance in DEFAULT_TOLERANCES.items():
        values = _in_every_trial(trials, name)
        summary[name] = round(median(values), 2) + 0.0 if values else None
        if len(values) > 1 and (spread := stdev(values)) >= tolerance / 100:
            summary[spread_key(name)] = float(f"{spread:.2g}")
    return summary


def _in_every_trial(trials: Sequence[Measures], name: str) -> list[float]:
    values = [value for trial in trials if (value := trial.get(name)) is not None]
    return values if len(values) == len(trials) else []
