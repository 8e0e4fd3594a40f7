"""What size of regression a run could have seen, as a sentence."""

from collections.abc import Iterator, Sequence

from rig.baseline.file import Baseline
from rig.gates.signal import SignalGate
from rig.gates.suite import GatedSuite
from rig.gates.verdict import GateResult
from rig.judging.word_loss import smallest_word_loss
from rig.options import PlanOptions
from rig.signal.columns import TrialColumns
from rig.signal.measures import DEFAULT_TOLERANCES
from rig.signal.sensitivity import smallest_level_change
from rig.trial import Trial, by_clip


def _level_limits(
    suite: GatedSuite, trials: Sequence[Trial], gate: SignalGate, baseline: Baseline
) -> Iterator[tuple[float, float | None]]:
    """In all of the gate's clips, and in the quiet ones alone. Nothing if it could see no change."""
    clips = by_clip(t for t in trials if t.measures and gate.selects(suite.fixtures[t.fixture]))
    measured = {clip: [trial.measures for trial in own] for clip, own in clips.items()}
    columns = TrialColumns(baseline.signals, measured, baseline.system.room)
    tolerance, quiet = (DEFAULT_TOLERANCES | gate.tolerances)["level_db"], columns.by_loudness.get("quiet")
    if overall := smallest_level_change(columns, tolerance):
        yield overall, None if quiet is None else smallest_level_change(columns, tolerance, quiet)


def sensitivity(
    suite: GatedSuite,
    trials: Sequence[Trial],
    results: Sequence[GateResult],
    options: PlanOptions,
    baseline: Baseline | None,
) -> str:
    measured = {r.name for r in results if r.severity == "block" and r.was_applied}
    gates = [g for g in suite.gates if g.name in measured and not (options.only and g.TRAITS.is_rate)]
    what = "This selection" if options.only or options.shard else f"The {options.tier} tier"
    words, signal = "no loss of words reliably", "no fault in the signal alone"
    if size := smallest_word_loss(suite, trials, gates, baseline):
        words = f"a loss of {100 * size:g}% of words (9 times in 10, simulated)"
    if baseline and (on_signal := [gate for gate in gates if isinstance(gate, SignalGate)]):
        limits = [limit for gate in on_signal for limit in _level_limits(suite, trials, gate, baseline)]
        signal = "no change in level reliably"
        if limits:
            overall, quiet = min(limits, key=lambda limit: limit[0])
            signal = f"a change in level of over {overall:g} dB"
            signal += f", or {quiet:g} dB in quiet speech alone" if quiet and quiet > overall else ""
    return f"{what} can see {words}, and {signal}."
