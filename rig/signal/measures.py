"""Every measure of the signal, declared once. The gate, the trend and docs/signal.md take them from here.

Baselines hold measures by name, so a measure never changes its meaning. A better one gets a new name.
"""

from collections.abc import Iterator
from dataclasses import dataclass

VERSION = 1  # raise it when a measure is added: baselines, journals and caches hold it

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


BANDS = {"bass_db": "125-300 Hz", "treble_db": "3.5-5.5 kHz", "top_db": "5.5-7.5 kHz"}


def _band(name: str, tolerance: float) -> Measure:
    meaning = f"Gain at {BANDS[name]}, relative to the level"
    return Measure(name, "dB", tolerance, meaning, either_way=True, ambient=True)


def _events(kind: str, meaning: str, *, needs_match: bool = False) -> Iterator[Measure]:
    yield Measure(f"{kind}_ms", "ms", 2.0, meaning, needs_match=needs_match)
    for part, what in (("each", "Usual size of one event"), ("every", "Period, if any, of the events")):
        yield Measure(f"{kind}_{part}_ms", "ms", None, f"{what} in `{kind}_ms`", needs_match=needs_match)


MEASURES = (
    Measure("level_db", "dB", 1.5, "Gain in the clip's loudest sixth, 125 Hz to 3.5 kHz", either_way=True),
    _band("bass_db", 3.0),
    _band("treble_db", 3.0),
    _band("top_db", 4.0),
    Measure("noise_dbfs", "dBFS", 4.0, "Noise floor in the pauses", ambient=True),
    Measure("hum_dbfs", "dBFS", 6.0, "Mains hum and two harmonics; reads -70 at the least", ambient=True),
    Measure("hum_hz", "Hz", None, "The hum's frequency, 50 or 60"),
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
    Measure("silenced_percent", "% of the time", 3.0, "Silence, dithered or not, only where audio is quiet"),
    *_events("stuck", "Live audio interrupted by one value, for 1.5 ms or more"),
    *_events("dropout", "Live audio interrupted by zeros, for 1.5 ms or more"),
    *_events("lost", "Audio missing, so that the rest comes earlier", needs_match=True),
    *_events("repeated", "Audio added, so that the rest comes later", needs_match=True),
    *_events("replayed", "Audio that is bit for bit what came in the second before"),
    Measure("rate_ppm", "ppm", 500.0, "Sample-rate error", either_way=True, needs_match=True),
    Measure("delay_ms", "ms", 40.0, "Delay of the stimulus", either_way=True, needs_match=True),
    Measure("cut_start_ms", "ms", 40.0, "Stimulus missing at the start", needs_match=True),
    Measure("cut_end_ms", "ms", 40.0, "Stimulus missing at the end", needs_match=True),
    Measure("swapped_percent", "% of the time", 5.0, "Audio that is far smoother with its bytes exchanged"),
    Measure("unused_bits", "bits", 3.0, "Low bits that are always zero"),
    Measure("stimulus_dbfs", "dBFS", None, "RMS level of the stimulus"),
    Measure("capture_dbfs", "dBFS", None, "RMS level of the capture"),
    Measure("peak_dbfs", "dBFS", None, "The capture's largest sample"),
    Measure("match_db", "dB", None, "How far above chance the stimulus is found", needs_match=True),
    Measure("rate_match_db", "dB", None, "How far above chance the sample rate is found", needs_match=True),
)

DEFAULT_TOLERANCES = {each.name: each.tolerance for each in MEASURES if each.tolerance is not None}
GATED = {each.name: each for each in MEASURES if each.name in DEFAULT_TOLERANCES}
