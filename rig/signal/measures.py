"""Every measure of the signal, declared once. The gate, the trend and docs/signal.md take them from here.

Baselines hold measures by name, so a measure never changes its meaning. A better one gets a new name.
"""

from collections.abc import Iterator
from dataclasses import dataclass

VERSION = 3  # raise it when a measure is added: baselines, journals and caches hold it

Measures = dict[str, float | None]  # by name; None where it could not be taken


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    tolerance: float | None  # how far it may move from the baseline; None if it only describes
    meaning: str
    either_way: bool = False  # otherwise only a rise is a fault
    needs_match: bool = False  # cannot be taken unless the stimulus is found in the capture
    ambient: bool = False  # a passing sound in the room can raise it
    defect: str | None = None  # the name of what it counts, if a sound path has none of that
    all_or_none: bool = False  # it jumps from its floor to a sound's whole level, however little that rose
    optional: bool = False  # a clip may have it in one trial and not in the next, so its absence is no fault
    from_rounding: bool = False  # a very faint pause raises it, in the trials where that rounds to silence
    like: str = ""  # what can make it rise, where nothing tells those causes apart

    @property
    def adapts(self) -> bool:
        """Whether an AGC or a noise suppressor has a say in it."""
        return not self.defect and self.unit.startswith(("dB", "% of the"))


BANDS_HZ = {
    "bass_db": (125, 300),
    "band_300_db": (300, 625),
    "band_625_db": (625, 1000),
    "band_1000_db": (1000, 1500),
    "band_1500_db": (1500, 2000),
    "band_2000_db": (2000, 2750),
    "band_2750_db": (2750, 3500),
    "treble_db": (3500, 5500),
    "top_db": (5500, 7500),
}
MIDDLE_BANDS = tuple(name for name in BANDS_HZ if name.startswith("band_"))


def frequencies(low_hz: int, high_hz: int) -> str:
    return f"{low_hz}-{high_hz} Hz" if low_hz < 1000 else f"{low_hz / 1000:g}-{high_hz / 1000:g} kHz"


def _band(name: str) -> Measure:
    relative_to = "the gain at that moment" if name in MIDDLE_BANDS else "the level"
    meaning = f"Gain at {frequencies(*BANDS_HZ[name])}, relative to {relative_to}"
    return Measure(name, "dB", 4.0 if name == "top_db" else 3.0, meaning, either_way=True, ambient=True)


def _part_of_clip(name: str, meaning: str) -> Measure:
    return Measure(name, "dB", 3.0, meaning, either_way=True, needs_match=True, ambient=True, optional=True)


def time_of(measure: str) -> str:
    """The measure that says when a defect first comes: `lost_at_s` for `lost_ms`."""
    return f"{measure.rpartition('_')[0]}_at_s"


def _defect(measure: Measure) -> Iterator[Measure]:
    yield measure
    meaning = f"Where in the capture `{measure.name}` begins"
    yield Measure(time_of(measure.name), "s", None, meaning, needs_match=measure.needs_match)


def _events(kind: str, meaning: str, defect: str = "", *, needs_match: bool = False) -> Iterator[Measure]:
    yield from _defect(
        Measure(f"{kind}_ms", "ms", 2.0, meaning, needs_match=needs_match, defect=defect or kind)
    )
    for part, what in (("each", "Usual size of one event"), ("every", "Period, if any, of the events")):
        yield Measure(f"{kind}_{part}_ms", "ms", None, f"{what} in `{kind}_ms`", needs_match=needs_match)


def _share(kind: str, meaning: str, defect: str) -> Iterator[Measure]:
    return _defect(Measure(f"{kind}_percent", "% of the time", 5.0, meaning, defect=defect))


def _count(kind: str, unit: str, meaning: str, defect: str, *, ambient: bool = False) -> Iterator[Measure]:
    return _defect(Measure(f"{kind}_count", unit, 0.5, meaning, ambient=ambient, defect=defect))


MEASURES = (
    Measure("level_db", "dB", 1.5, "Gain in the clip's loudest sixth, 125 Hz to 3.5 kHz", either_way=True),
    _part_of_clip(
        "soft_db", "Gain of sound that is 8 to 18 dB under the loudest sixth, relative to the level"
    ),
    _part_of_clip("fade_db", "Gain in the last quarter of the loud sound, relative to the first quarter"),
    *map(_band, BANDS_HZ),
    Measure("noise_dbfs", "dBFS", 4.0, "Level of the noise in the pauses", ambient=True),
    Measure("hum_dbfs", "dBFS", 6.0, "Mains hum and two harmonics; reads -70 at the least", ambient=True),
    Measure("hum_hz", "Hz", None, "The hum's frequency, 50 or 60"),
    Measure(
        "whine_dbfs",
        "dBFS",
        6.0,
        "A steady tone over 400 Hz that was not sent; reads -70 at the least",
        ambient=True,
        all_or_none=True,
    ),
    Measure("whine_hz", "Hz", None, "That tone's frequency"),
    Measure("dc_percent", "% of full scale", 0.5, "DC offset"),
    Measure("clipped_percent", "% of samples", 0.1, "Samples piled up on a ceiling, at any level"),
    Measure("distortion_db", "dB", 6.0, "Share of the power that no fixed filter explains", needs_match=True),
    Measure(
        "gated_percent",
        "% of the sound",
        3.0,
        "Sound that comes back 15 dB or more too quiet",
        needs_match=True,
    ),
    Measure(
        "silenced_percent",
        "% of the time",
        3.0,
        "Silence, dithered or not, only where audio is quiet",
        from_rounding=True,
    ),
    Measure(
        "disturbance_db",
        "dB",
        3.0,
        "How far added sound has scattered the phase. It outlasts a suppressor, and reads -25 at the least",
        needs_match=True,
        ambient=True,
        optional=True,
    ),
    Measure(
        "faint_percent",
        "% of the sound",
        0.25,
        "Loud sound in which the gain drops by 13 dB for a few milliseconds",
        needs_match=True,
        optional=True,
        like="short holes, as when samples are zeroed or stuck before the DSP",
    ),
    Measure(
        "flattened_percent",
        "% of the peaks",
        15.0,
        "Peaks that were cut off, told by phase. 100 is a ceiling at half their height",
        needs_match=True,
        optional=True,
        like="peaks cut off, as by saturation or an overflow before the DSP",
    ),
    *_events("stuck", "Live audio interrupted by one value, for 1.5 ms or more"),
    *_events("dropout", "Live audio interrupted by zeros, for 1.5 ms or more"),
    *_events("lost", "Audio missing, so that the rest comes earlier", needs_match=True),
    *_events("repeated", "Audio added, so that the rest comes later", needs_match=True),
    *_events("replayed", "Audio that is bit for bit what came in the second before", "repeated"),
    Measure("rate_ppm", "ppm", 500.0, "Sample-rate error", either_way=True, needs_match=True),
    Measure("delay_ms", "ms", 40.0, "How late the audio comes back", either_way=True, needs_match=True),
    Measure("cut_start_ms", "ms", 40.0, "Audio missing at the start", needs_match=True, from_rounding=True),
    Measure("cut_end_ms", "ms", 40.0, "Audio missing at the end", needs_match=True, from_rounding=True),
    *_share("swapped", "Audio that is far smoother with its bytes exchanged", "swapped_bytes"),
    *_share("reordered", "Audio that is far smoother with each two samples exchanged", "swapped_samples"),
    *_share("doubled", "Audio in which every sample comes twice", "doubled_samples"),
    *_count("wrap", "jumps", "Jumps from one extreme to the other, as when a number overflows", "overflow"),
    *_count("click", "clicks", "Bursts of under 8 ms that were not sent", "clicks", ambient=True),
    Measure("click_every_ms", "ms", None, "Period, if any, of the clicks"),
    *_count("pop", "pops", "A one-sided thump in the first 0.3 s", "pop", ambient=True),
    Measure("unused_bits", "bits", 3.0, "Low bits that are always zero"),
    Measure("stimulus_dbfs", "dBFS", None, "RMS level of the stimulus"),
    Measure(
        "speech_dbfs", "dBFS", None, "Level of the stimulus in its loudest sixth: the input to `level_db`"
    ),
    Measure(
        "constant_percent", "% of full scale", None, "The value of a capture that has only one, if not 0"
    ),
    Measure("capture_dbfs", "dBFS", None, "RMS level of the capture"),
    Measure("pause_dbfs", "dBFS", None, "RMS level that a tenth of the capture is under"),
    Measure("peak_dbfs", "dBFS", None, "The capture's largest sample"),
    Measure("match_db", "dB", None, "How far above chance the stimulus is found", needs_match=True),
    Measure("rate_match_db", "dB", None, "How far above chance the sample rate is found", needs_match=True),
)

FAINTEST_ECHO_DBFS, NO_TALK_DB = -65.0, -30.0

# Only a trial with playback has these, and only such a clip of a baseline.
PLAYBACK_MEASURES = (
    Measure(
        "echo_dbfs",
        "dBFS",
        6.0,
        f"Level while only the device plays; reads {FAINTEST_ECHO_DBFS:g} at the least",
        ambient=True,
    ),
    Measure(
        "talk_db",
        "dB",
        3.0,
        f"Gain of the resident's speech in double talk; reads {NO_TALK_DB:g} at the least",
        either_way=True,
    ),
    Measure(
        "talk_lost_percent",
        "% of the speech",
        10.0,
        "Speech 10 dB under both what went in and its best fifth",
    ),
)
PLAYBACK_TOLERANCES = {each.name: each.tolerance or 0 for each in PLAYBACK_MEASURES}


def has_playback(measures: Measures) -> bool:
    return "talk_db" in measures


DEFAULT_TOLERANCES = {each.name: each.tolerance for each in MEASURES if each.tolerance is not None}
GATED = {each.name: each for each in MEASURES if each.name in DEFAULT_TOLERANCES}
COMPARED = GATED | {each.name: each for each in PLAYBACK_MEASURES}
TRACES = tuple(each.name for each in MEASURES if each.like)
SINCE_0_2 = (*TRACES, "disturbance_db")  # an older baseline has none of these
DEFECTS = {each.name: each.defect for each in MEASURES if each.defect}  # by measure
