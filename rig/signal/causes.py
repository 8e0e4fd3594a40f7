"""The faults that can be named: what shows each, what else it moves, and how to say it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rig.audio.samples import RATE_HZ
from rig.signal.columns import TrialColumns, Values
from rig.signal.frames import Flags
from rig.signal.measures import BANDS_HZ, DEFAULT_TOLERANCES, MIDDLE_BANDS, frequencies
from rig.signal.shifts import Shift, middle

TONE = tuple(BANDS_HZ)
FLOORS = ("noise_dbfs", "hum_dbfs", "whine_dbfs")
IMPURE = ("distortion_db", "disturbance_db")  # nearly every fault moves these
_CURVE = ("level_db", "soft_db", "fade_db")
_CUTS = ("cut_start_ms", "cut_end_ms")
_QUIETENED = ("gated_percent", "silenced_percent")
_SLIPS = ("lost_ms", "repeated_ms")
_SOUND = (*_CURVE, *TONE, *FLOORS, "gated_percent")  # nearly any damage upsets these in some clips
_FROZEN_MS = 500  # of replayed audio in one piece
_NEARLY_ALL = 0.95  # of the trials
_WRECKED, _WRECKED_FLOOR_DB = 9, 18  # measures that have each moved in most trials; and the noise's rise
_DECAY_DB = 12  # more than an AGC that is still settling gives


@dataclass(frozen=True)
class Case:
    trials: TrialColumns
    shifts: Mapping[str, Shift]

    def up(self, name: str, by: float = 0) -> Flags:
        rose: Flags = self.shifts[name].beyond & (self.shifts[name].changes > by)
        return rose

    def down(self, name: str, by: float = 0) -> Flags:
        fell: Flags = self.shifts[name].beyond & (self.shifts[name].changes < -by)
        return fell

    def moved(self, *names: str) -> Flags:
        which: Flags = np.logical_or.reduce([self.shifts[name].beyond for name in names])
        return which

    def change(self, name: str, which: Flags) -> float:
        """The median over those of the trials in which it moved."""
        return middle(self.shifts[name].changes[which & self.shifts[name].beyond]) or 0.0

    def usual(self, name: str, which: Flags) -> float:
        """The median of a measure over the trials; NaN unless many of them have it."""
        values = self.trials.now(name)[which]
        taken = np.sort(values[~np.isnan(values)])
        return float(taken[len(taken) // 2]) if len(taken) > 0.4 * len(values) else np.nan

    @property
    def is_wrecked(self) -> bool:
        """Whether nearly everything has moved, the pauses too. An overflow leaves those alone."""
        moved = sum(self.share(name) > 0.5 for name in self.shifts if name not in IMPURE)
        return moved >= _WRECKED and bool(self.up("noise_dbfs", _WRECKED_FLOOR_DB).mean() > 0.5)

    def share(self, name: str) -> float:
        """Of the trials that have the measure: those in which it moved."""
        shift = self.shifts[name]
        return np.count_nonzero(shift.beyond) / max(int(np.count_nonzero(~np.isnan(shift.changes))), 1)


@dataclass(frozen=True)
class Cause:
    name: str
    shown_by: tuple[str, ...]  # measures
    symptoms: tuple[str, ...]  # others that it can move, in the trials in which it shows
    describe: Callable[[Case, Flags], str]
    only_where: Callable[[Case], Flags | bool] = lambda _: True
    # The symptoms that are a second defect, unless they are under half its size.
    if_smaller: tuple[str, ...] = ()
    # A DSP can make its measures move for many reasons. Behind one, it is named only if this holds too.
    is_plain: Callable[[Case, Flags], bool] = lambda _case, _which: True


def _ms(value: float) -> str:
    return f"{value:.0f} ms" if value >= 10 else f"{value:.2g} ms"


def _up_or_down(change_db: float) -> str:
    return f"{'up' if change_db > 0 else 'down'} {abs(change_db):.1f} dB"


def _events(kind: str, what: str) -> Callable[[Case, Flags], str]:
    def describe(case: Case, which: Flags) -> str:
        each, every = (case.usual(f"{kind}_{part}_ms", which) for part in ("each", "every"))
        total = case.change(f"{kind}_ms", which)
        if not np.isnan(every):
            return f"{_ms(each)} {what} every {_ms(float(f'{every:.2g}'))}"
        return (
            f"{_ms(each)} {what} at a time, {_ms(total)} in a trial"
            if total > 1.5 * each
            else f"{_ms(total)} {what}"
        )

    return describe


def _saying(words: str) -> Callable[[Case, Flags], str]:
    return lambda _case, _which: words


def _sample_rate(case: Case, which: Flags) -> str:
    ppm = case.change("rate_ppm", which)
    size = f"{abs(ppm):.0f} ppm" if abs(ppm) < 5000 else f"{abs(ppm) / 1e4:.1f}%"
    rate = f"{RATE_HZ * (1 + ppm / 1e6):.0f} Hz for {RATE_HZ}"
    return f"sample rate {size} {'high' if ppm > 0 else 'low'} ({rate})"


def _gated(case: Case, which: Flags) -> str:
    if missing := case.change("gated_percent", which):
        return f"quiet audio is gated away: {missing:.0f}% of the sound is missing"
    silenced = case.change("silenced_percent", which)
    return "quiet audio is gated to silence" + (f" for {silenced:.0f}% of the time" if silenced else "")


def _clipping(case: Case, which: Flags) -> str:
    ceiling, louder = case.usual("peak_dbfs", which), case.change("level_db", which)
    where = "full scale" if ceiling > -0.1 else f"{ceiling:.1f} dBFS"
    detail = f"{case.change('clipped_percent', which):.1f}% of samples clipped at {where}"
    return f"level {_up_or_down(louder)}, and {detail}" if louder > 0 else detail


def _tone(case: Case, which: Flags) -> str:
    """Neighbours that moved the same way are one range, with the largest of their changes."""
    counts = {name: int(np.count_nonzero(case.moved(name) & which)) for name in TONE}
    ranges: list[tuple[int, int, float]] = []
    for name in (name for name in TONE if counts[name] >= max(counts.values()) / 3):
        (low, high), change = BANDS_HZ[name], case.change(name, which)
        if ranges and ranges[-1][1] == low and ranges[-1][2] * change > 0:
            low, _, before = ranges.pop()
            change = max(before, change, key=abs)
        ranges.append((low, high, change))
    return " and ".join(f"{frequencies(low, high)} {_up_or_down(change)}" for low, high, change in ranges)


def _is_notch(case: Case) -> Flags:
    """The middle of speech has fallen further than either end."""
    deepest = np.fmin.reduce(
        [np.where(case.down(name), case.shifts[name].changes, 0) for name in MIDDLE_BANDS]
    )
    ends = np.fmin(*(case.shifts[name].changes for name in ("bass_db", "top_db")))
    notched: Flags = (deepest < 0) & (deepest < 2 * ends)
    return notched & _is_filter(case)


def _level(case: Case, which: Flags) -> str:
    """With the level curve, where quiet and loud speech have not moved alike."""
    changes, tolerance = case.shifts["level_db"].changes, DEFAULT_TOLERANCES["level_db"]
    by_loudness = {}
    for name, group in case.trials.by_loudness.items():
        mostly = np.count_nonzero(group & which) >= np.count_nonzero(group) / 4
        if (change := middle(changes[group & (which if mostly else ~np.isnan(changes))])) is not None:
            by_loudness[name] = change
    if len(by_loudness) < 2 or np.ptp(list(by_loudness.values())) < tolerance:
        return f"level {_up_or_down(case.change('level_db', which))}"
    return ", ".join(
        f"{name} speech is {_up_or_down(change) if abs(change) > tolerance / 2 else 'unchanged'}"
        for name, change in by_loudness.items()
    )


def _distortion(case: Case, which: Flags) -> str:
    share = 100 * 10 ** (case.usual("distortion_db", which) / 10)
    return f"{share:.2g}% of the capture's power is not in the stimulus"


def _has_beat(case: Case) -> bool:
    return not np.isnan(case.usual("click_every_ms", case.moved("click_count")))


def _has_tone(case: Case) -> bool:
    """In a pause that a suppressor has silenced, a steady tone repeats bit for bit."""
    return max(case.share("hum_dbfs"), case.share("whine_dbfs")) >= _NEARLY_ALL


def _is_frozen(case: Case) -> bool:
    """Behind a DSP it comes in many short pieces, and in place of the stimulus."""
    each, total, added = (
        case.usual(name, case.moved("replayed_ms"))
        for name in ("replayed_each_ms", "replayed_ms", "repeated_ms")
    )
    in_pieces = total > 2 * _FROZEN_MS and not added > total / 2
    return (each > _FROZEN_MS or in_pieces) and not _has_tone(case)


def _throughout(*names: str, share: float = _NEARLY_ALL) -> Callable[[Case, Flags], bool]:
    """For a fault that is there whatever is said."""
    return lambda case, _: max(map(case.share, names)) >= share


def _middle_half(values: Values) -> float:
    return float(np.ptp(np.quantile(values, (0.25, 0.75)))) if len(values) else 0


def _has_one_floor(case: Case, which: Flags) -> bool:
    """Or else a suppressor may be doing less, an AGC more, or the microphone may have lost its low bits."""
    return case.share("noise_dbfs") >= _NEARLY_ALL and _middle_half(case.trials.now("noise_dbfs")[which]) < 1


def _leaves_tone(case: Case, which: Flags) -> bool:
    return bool(np.count_nonzero(case.moved(*TONE) & which) <= which.sum() / 2)


def _has_one_gain(case: Case, which: Flags) -> bool:
    """For most speech of one loudness."""
    changes, groups = case.shifts["level_db"].changes, case.trials.by_loudness.values()
    is_even = all(_middle_half(changes[which & group]) < 6 for group in groups)
    is_usual = case.trials.steps or any(which[group].mean() >= 0.5 for group in groups)
    return is_even and is_usual and _leaves_tone(case, which)


def _is_hum(case: Case) -> Flags:
    """Broadband noise has some power at the mains frequency too, and so has a voice in place of a pause."""
    stands_out: Flags = case.trials.now("hum_dbfs") > case.trials.now("noise_dbfs") - 12
    has_gaps: Flags = case.trials.now("pause_dbfs") < case.trials.now("hum_dbfs") - 6
    return (stands_out | ~case.up("noise_dbfs")) & ~has_gaps


def _is_noise(case: Case) -> Flags:
    """A tone raises the floor too, by no more than its own level. So does more gain."""
    floor = case.trials.now("noise_dbfs")
    tones = [case.up(name) & (case.trials.now(name) > floor - 3) for name in ("hum_dbfs", "whine_dbfs")]
    by_gain = case.up("level_db") & (case.shifts["noise_dbfs"].changes < case.shifts["level_db"].changes + 3)
    noisy: Flags = ~(tones[0] | tones[1] | by_gain)
    return noisy


def _is_clock(case: Case) -> bool:
    """Audio that is lost at an even pace can read as a wrong rate in a few clips."""
    return bool(np.count_nonzero(case.moved("rate_ppm")) >= np.count_nonzero(case.moved(*_SLIPS)) / 2)


def _is_filter(case: Case) -> Flags:
    """A filter moves a band the same way in most clips. A change to an adaptive path does so in a few."""
    most = max(np.count_nonzero(way(name)) for name in TONE for way in (case.up, case.down))
    return ~case.moved("wrap_count") & bool(most >= np.count_nonzero(case.moved(*case.shifts)) / 2)


def _is_only_distortion(case: Case) -> bool:
    """Nearly every fault distorts, so that is a cause only where little else has moved."""
    others = case.moved(*(name for name in case.shifts if name not in (*IMPURE, "level_db")))
    return bool(np.count_nonzero(others) < np.count_nonzero(case.moved("distortion_db")) / 3)


def _is_gate(case: Case) -> Flags:
    """A gate reads as dropouts in a clip with no pauses. Less gain can round a faint hiss to silence."""
    silenced = case.moved("silenced_percent")
    softer = case.moved(*TONE) | (case.shifts["level_db"].changes < -DEFAULT_TOLERANCES["level_db"])
    rounded = softer & ~case.moved("gated_percent", *_CUTS)
    common = silenced.any() and np.count_nonzero(silenced) >= np.count_nonzero(case.moved("dropout_ms")) / 3
    at_the_edges = case.moved("cut_start_ms") & case.moved("cut_end_ms")
    holes = (case.moved("dropout_ms") & case.moved("gated_percent", *_CUTS) & common) | at_the_edges
    return (silenced & ~rounded) | (holes & np.isnan(case.trials.now("dropout_every_ms")))


def _bits(case: Case, which: Flags) -> str:
    return f"only the top {16 - case.usual('unused_bits', which):.0f} bits of each sample are used"


def _overflow(case: Case, which: Flags) -> str:
    return f"samples wrap round to the other sign at {case.usual('peak_dbfs', which):z.0f} dBFS"


def _static(case: Case, which: Flags) -> str:
    return f"bursts of static every {_ms(case.usual('click_every_ms', which))}"


def _clicks(case: Case, which: Flags) -> str:
    return f"clicks, {case.change('click_count', which):.0f} in a trial"


def _cut(end: str, measure: str) -> Callable[[Case, Flags], str]:
    return lambda case, which: f"the {end} {_ms(case.change(measure, which))} are missing"


def _delay(case: Case, which: Flags) -> str:
    change = case.change("delay_ms", which)
    return f"{_ms(abs(change))} {'more' if change > 0 else 'less'} delay"


def _dc(case: Case, which: Flags) -> str:
    return f"DC offset of {case.usual('dc_percent', which):.1f}% of full scale"


def _decay(case: Case, which: Flags) -> str:
    return f"the gain falls by {-case.change('fade_db', which):.0f} dB as a stream goes on"


def _whine(case: Case, which: Flags) -> str:
    return (
        f"a {case.usual('whine_hz', which) / 1000:.1f} kHz tone at {case.usual('whine_dbfs', which):.0f} dBFS"
    )


def _hum(case: Case, which: Flags) -> str:
    return f"{case.usual('hum_hz', which):.0f} Hz hum at {case.usual('hum_dbfs', which):.0f} dBFS"


def _noise(case: Case, which: Flags) -> str:
    change, level = case.change("noise_dbfs", which), case.usual("noise_dbfs", which)
    return f"noise floor {_up_or_down(change)}, to {level:.0f} dBFS"


_ROUGH = (*_SOUND, "click_count", "faint_percent")  # an edge in the waveform is a click too
_JAGGED = (*_ROUGH, "wrap_count", "flattened_percent")
_SHIFTED = (*_ROUGH, "flattened_percent", *_SLIPS, *_CUTS, "rate_ppm", "delay_ms")
_HELD = (*_ROUGH, "flattened_percent", "dc_percent", "clipped_percent")
_TONAL = (*_SOUND, "replayed_ms", "faint_percent")
_FLATS = ("silenced_percent", "dropout_ms", "stuck_ms")
_FILTERED = (*_CURVE, *TONE, *_QUIETENED, "faint_percent")

LEVEL = Cause("level", ("level_db",), (*_CURVE, *TONE, "gated_percent"), _level, is_plain=_has_one_gain)

# Of two that account for as much, the earlier is named.
CAUSES = (
    Cause(
        "bit_depth",
        ("unused_bits",),
        (*_HELD, *_FLATS, *_CUTS, *_SLIPS, "replayed_ms"),
        _bits,
        lambda case: ~case.up("level_db", 12),
    ),
    Cause("swapped_samples", ("reordered_percent",), _JAGGED, _saying("each two samples are exchanged")),
    Cause("doubled_samples", ("doubled_percent",), _JAGGED, _saying("every other sample comes twice")),
    Cause(
        "frozen",
        ("replayed_ms",),
        (*_SHIFTED, *_HELD),
        _saying("one buffer comes again and again"),
        _is_frozen,
    ),
    Cause("sample_rate", ("rate_ppm",), _SHIFTED, _sample_rate, _is_clock),
    Cause(
        "repeated",
        ("replayed_ms",),
        _SHIFTED,
        _events("replayed", "repeated"),
        lambda case: not _has_tone(case),
    ),
    Cause("gated", ("silenced_percent", "dropout_ms", *_CUTS), _ROUGH, _gated, _is_gate),
    Cause(
        "stuck",
        ("stuck_ms",),
        (*_HELD, *_FLATS),
        _events("stuck", "stuck on one value"),
        if_smaller=("dropout_ms",),
    ),
    Cause(
        "dropout",
        ("dropout_ms",),
        (*_ROUGH, *_CUTS, "silenced_percent", "repeated_ms", "delay_ms"),
        _events("dropout", "of zeros"),
    ),
    Cause("lost", ("lost_ms",), _SHIFTED, _events("lost", "lost"), if_smaller=("repeated_ms",)),
    Cause("repeated", ("repeated_ms",), _SHIFTED, _events("repeated", "repeated")),
    Cause("overflow", ("wrap_count",), _HELD, _overflow, is_plain=lambda case, _: not case.is_wrecked),
    Cause("pop", ("pop_count",), (*_ROUGH, "dc_percent"), _saying("a thump as the capture starts")),
    Cause("clipping", ("clipped_percent",), (*_HELD, "unused_bits"), _clipping),
    Cause("static", ("click_count",), (*TONE, *FLOORS, "soft_db"), _static, _has_beat),
    Cause(
        "clicks",
        ("click_count",),
        (*TONE, *FLOORS, "soft_db"),
        _clicks,
        is_plain=_throughout("click_count", share=0.5),
    ),
    Cause(
        "cut_start",
        ("cut_start_ms",),
        (*_SOUND, "delay_ms", "dc_percent"),
        _cut("first", "cut_start_ms"),
        lambda case: ~case.up("delay_ms"),
        is_plain=_throughout("cut_start_ms"),
    ),
    Cause(
        "cut_end",
        ("cut_end_ms",),
        (*_SOUND, "dc_percent"),
        _cut("last", "cut_end_ms"),
        is_plain=_throughout("cut_end_ms"),
    ),
    Cause("delay", ("delay_ms",), ("cut_start_ms",), _delay, is_plain=_throughout("delay_ms")),
    Cause("dc", ("dc_percent",), (), _dc),
    Cause(
        "decay",
        ("fade_db",),
        (*_SOUND, *_QUIETENED),
        _decay,
        lambda case: case.down("fade_db", _DECAY_DB),
        is_plain=_leaves_tone,
    ),
    Cause("whine", ("whine_dbfs",), _TONAL, _whine, is_plain=_throughout("whine_dbfs")),
    Cause("hum", ("hum_dbfs",), _TONAL, _hum, _is_hum, is_plain=_throughout("hum_dbfs")),
    Cause("noise", ("noise_dbfs",), _SOUND, _noise, _is_noise, is_plain=_has_one_floor),
    Cause("notch", MIDDLE_BANDS, _FILTERED, _tone, _is_notch, is_plain=_throughout(*MIDDLE_BANDS)),
    Cause("bandwidth", TONE, _FILTERED, _tone, _is_filter, is_plain=_throughout(*TONE)),
    Cause(
        "gated",
        ("gated_percent",),
        (*_CURVE, *_CUTS, "faint_percent"),
        _gated,
        is_plain=_throughout("gated_percent", share=0.5),
    ),
    LEVEL,
    Cause(
        "distortion",
        ("distortion_db",),
        (),
        _distortion,
        _is_only_distortion,
        is_plain=_throughout("distortion_db", share=0.5),
    ),
)
