"""Every measure of one capture against its stimulus, and where in the capture the damage lies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples, gain
from rig.signal import impulses, traces, waveform
from rig.signal.alignment import SHORTEST, Alignment, align
from rig.signal.frames import FRAME, HOP, Flags, Reals, Span, decibels, milliseconds, runs, to_reals
from rig.signal.measures import DEFAULT_TOLERANCES, MEASURES, Measures, time_of
from rig.signal.response import hum, response

_JOIN = RATE_HZ // 20  # damage this close together is marked as one span
_JOIN_DOUBT = RATE_HZ // 25  # how far from its true place a slip may be found
_SHORTEST_CUT = RATE_HZ // 50


@dataclass
class _Examination:
    values: dict[str, float] = field(default_factory=dict)
    damage: dict[str, list[Span]] = field(default_factory=dict)
    offset: int = 0  # in the capture, of the part that is being examined

    def mark(self, kind: str, spans: list[Span]) -> None:
        """`spans` are in samples from `offset`."""
        self.damage[kind] = [(start + self.offset, stop + self.offset) for start, stop in spans]

    def add_defect(self, measure: str, size: float, spans: list[Span]) -> None:
        self.values[measure] = size
        self.mark(measure.rpartition("_")[0], spans)
        if size and spans:
            self.values[time_of(measure)] = max(spans[0][0] + self.offset, 0) / RATE_HZ

    def add_blocks(self, measure: str, found: Flags, sent_share: float, stride: int = HOP) -> None:
        """`sent_share` of the stimulus was like that already."""
        share = max(float(found.mean()) - sent_share, 0) if len(found) else 0
        spans = [(start * stride, stop * stride) for start, stop in runs(found)]
        self.add_defect(measure, 100 * share, spans if 100 * share > DEFAULT_TOLERANCES[measure] else [])

    def add_events(self, kind: str, events: Sequence[tuple[int, int]], spans: list[Span]) -> None:
        """Record events, each a position and a size in samples: their total, usual size and period."""
        self.add_defect(f"{kind}_ms", milliseconds(sum(size for _, size in events)), spans)
        if events:
            self.values[f"{kind}_each_ms"] = milliseconds(
                sorted(s for _, s in events)[(len(events) - 1) // 2]
            )
        gaps = np.diff([at for at, _ in events])
        if len(gaps) >= 2:
            usual = float(np.median(gaps))
            if np.mean(np.abs(gaps - usual) <= 0.15 * usual) > 0.6:
                self.values[f"{kind}_every_ms"] = milliseconds(usual)


def measure(stimulus: Samples, capture: Samples) -> Measures:
    """The same keys for any input. A measure that cannot be taken is None."""
    taken = {name: round(float(value), 2) + 0.0 for name, value in _examine(stimulus, capture).values.items()}
    return dict.fromkeys(each.name for each in MEASURES) | taken


def damage_spans(stimulus: Samples, capture: Samples) -> list[tuple[float, float, str]]:
    """Start and end in seconds of the capture, and a label, in order of time.

    A label is the first word of a defect's measure, or `clipped`, `gated` or `cut`. Lost audio takes no
    time in the capture, so its span starts at the join and is as long as what is missing.
    """
    damage = _examine(stimulus, capture).damage
    # A replayed buffer may push the rest back, which moves the lag, or take another's place.
    damage["repeated"] = damage.get("repeated", []) + damage.pop("replayed", [])
    found = []
    for label, spans in damage.items():
        for start, stop in _joined(spans):
            first, last = (min(max(edge, 0), len(capture)) / RATE_HZ for edge in (start, stop))
            found.append((first, last, label))
    return sorted(found)


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, stop in sorted(spans):
        if joined and start - joined[-1][1] <= _JOIN:
            joined[-1] = (joined[-1][0], max(stop, joined[-1][1]))
        else:
            joined.append((start, stop))
    return joined


def _examine(stimulus: Samples, capture: Samples) -> _Examination:
    result = _Examination()
    values = result.values
    sent, heard = to_reals(stimulus), to_reals(capture)
    for name, wave in (("stimulus_dbfs", sent), ("capture_dbfs", heard)):
        if len(wave) and np.ptp(wave):
            values[name] = decibels(float(wave.var()))
    measurable = len(values) == 2 and min(len(sent), len(heard)) >= SHORTEST
    if len(heard) >= SHORTEST and not np.ptp(heard) and heard[0]:
        values["constant_percent"] = 100 * float(heard[0])
    if not measurable:
        return result

    alignment = align(sent, heard)
    result.add_blocks("swapped_percent", waveform.swapped_blocks(capture[: len(stimulus)]), 0, 2 * HOP)
    for name, find in (("reordered", waveform.reordered_blocks), ("doubled", waveform.doubled_blocks)):
        result.add_blocks(f"{name}_percent", find(capture[: len(stimulus)]), float(find(stimulus).mean()))
    values["unused_bits"] = max(waveform.unused_bits(capture) - waveform.unused_bits(stimulus), 0)
    values["peak_dbfs"] = decibels(float(np.abs(heard).max()) ** 2)

    # From here on, only the part of the capture that answers the stimulus.
    start = max(alignment.pieces[0].lag, 0)
    stop = min(len(alignment.sent) + alignment.pieces[-1].lag, len(capture))
    if stop - start >= SHORTEST:
        expected = alignment.expected(len(capture))
        thump = impulses.pop(expected, heard)
        result.add_defect("pop_count", bool(thump), [thump] if thump else [])
        result.offset = start
        _examine_sound(result, stimulus, capture[start:stop], expected[start:stop], alignment)
        result.offset = 0
    if alignment.found:
        _examine_timing(result, alignment, capture)
    return result


def _examine_sound(
    result: _Examination,
    stimulus: Samples,
    capture: Samples,
    expected: Reals,
    alignment: Alignment,
) -> None:
    values, heard, found = result.values, to_reals(capture), alignment.found
    sound = response(expected, heard, np.abs(heard) >= 1 - 2 / FULL_SCALE)
    if sound is None:
        return
    values.update(sound.levels)
    values["whine_dbfs"], values["whine_hz"] = sound.whine
    expected = expected * np.float32(gain(values["level_db"]))
    values["hum_dbfs"], values["hum_hz"] = hum(expected, heard)
    blocks = heard[: len(heard) // FRAME * FRAME].reshape(-1, FRAME)
    values["pause_dbfs"] = decibels(float(np.quantile(blocks.var(axis=1), 0.1)))
    values["dc_percent"] = 100 * max(abs(float(heard.mean())) - abs(float(expected.mean())), 0.0)

    at_rail = waveform.clipped(capture)
    excess = np.count_nonzero(at_rail) - np.count_nonzero(waveform.clipped(stimulus))
    values["clipped_percent"] = 100 * max(int(excess), 0) / len(capture)
    result.mark("clipped", runs(at_rail) if excess > 0 else [])

    flats, replays = waveform.flats(capture, expected, at_rail), waveform.replays(capture)
    for kind, spans in (("stuck", flats.stuck), ("dropout", flats.dropouts), ("replayed", replays)):
        result.add_events(kind, [(start, stop - start) for start, stop in spans], spans)
    values["silenced_percent"] = 100 * sum(stop - start for start, stop in flats.gated) / len(capture)
    if found:
        values["distortion_db"] = sound.distortion_db
        values["gated_percent"] = 100 * sound.gated_share
        values["faint_percent"] = 100 * traces.holes(expected, heard)
        values.update(traces.in_phase(expected, heard))
        result.mark("gated", flats.gated or ([] if flats.stuck or flats.dropouts else sound.gated))

    # Without the stimulus in step with the capture, any sharp sound of its own would pass for one of these.
    wraps = impulses.wraps(expected, heard, at_rail) if found else []
    result.add_defect("wrap_count", len(wraps), wraps)
    known = at_rail.copy()
    places = [(jump.capture_at - result.offset, abs(jump.samples)) for jump in alignment.jumps]
    joins = [(max(at - size - _JOIN_DOUBT, 0), at + size + _JOIN_DOUBT) for at, size in places]
    for start, stop in (*wraps, *flats.stuck, *flats.dropouts, *flats.gated, *replays, *joins):
        known[start:stop] = True
    clicks = impulses.clicks(expected, heard, known) if found else []
    result.add_defect("click_count", len(clicks), clicks)
    if period_ms := impulses.period_ms(clicks):
        values["click_every_ms"] = period_ms


def _examine_timing(result: _Examination, alignment: Alignment, capture: Samples) -> None:
    values, first_lag, last_lag = result.values, alignment.pieces[0].lag, alignment.pieces[-1].lag
    values["match_db"] = decibels(alignment.match)
    values["delay_ms"] = milliseconds(first_lag)
    if alignment.stretch is not None:
        values["rate_ppm"] = round(1e6 * (alignment.stretch - 1))
        values["rate_match_db"] = decibels(alignment.stretch_match)

    for kind, sign in (("lost", -1), ("repeated", 1)):
        jumps = [jump for jump in alignment.jumps if sign * jump.samples > 0]
        spans = [(jump.capture_at, jump.capture_at + abs(jump.samples)) for jump in jumps]
        result.add_events(kind, [(jump.at, abs(jump.samples)) for jump in jumps], spans)

    live = capture != 0
    first, last = int(live.argmax()), len(capture) - int(live[::-1].argmax())
    sent = np.flatnonzero(np.abs(alignment.sent) >= 0.5 / FULL_SCALE)
    cut_start = max(first - first_lag - int(sent[0]), 0)
    cut_end = max(int(sent[-1]) + 1 + last_lag - last, 0)
    values["cut_start_ms"], values["cut_end_ms"] = milliseconds(cut_start), milliseconds(cut_end)
    ends = (
        (cut_start, (max(first_lag, 0), max(first, _SHORTEST_CUT))),
        (cut_end, (min(last, len(capture) - _SHORTEST_CUT), last + cut_end)),
    )
    if not values.get("silenced_percent"):
        result.damage["cut"] = [span for size, span in ends if size >= _SHORTEST_CUT]
