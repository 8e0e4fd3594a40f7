"""The catalogue: faults that a software device can be given, as `--fault NAME` or `--fault NAME:SIZE`."""

import difflib
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from firmware_bridge import damage
from firmware_bridge.stage import DeviceCrash, DeviceHang, Stage

_PANIC = """\
Guru Meditation Error: Core  1 panic'ed (LoadProhibited). Exception was unhandled.

Core  1 register dump:
PC      : 0x4200a3f6  PS      : 0x00060830  A0      : 0x8200a51c  A1      : 0x3fca4e70
EXCCAUSE: 0x0000001c  EXCVADDR: 0x00000004

Backtrace: 0x4200a3f3:0x3fca4e70 0x4200a519:0x3fca4ea0 0x4037d1c2:0x3fca4ed0

Rebooting...
"""


@dataclass(frozen=True)
class FaultKind:
    name: str
    summary: str  # says what SIZE means
    unit: str  # empty if it has no size
    default: float
    low: float
    high: float
    build: Callable[..., Stage] | None = None  # from the size
    by_stream: bool = False  # `build` also takes the number of earlier streams since boot


@dataclass(frozen=True)
class Fault:
    name: str
    size: float

    def stage(self, streams_since_boot: int) -> Stage:
        """A fresh stage for one stream. The first stream after a boot is number 0."""
        kind = _KINDS[self.name]
        assert kind.build, "a fault of a channel is no stage"
        return kind.build(self.size, streams_since_boot) if kind.by_stream else kind.build(self.size)


# fmt: off
FAULTS: dict[str, FaultKind] = {kind.name: kind for kind in (
    FaultKind("level", "gain changed by SIZE", "dB", -12, -96, 60, damage.gain),
    FaultKind("clipping", "samples limited to SIZE", "dBFS", -20, -60, 0, damage.clipping),
    FaultKind("dc", "an offset of SIZE", "% of full scale", 5, -100, 100,
              lambda percent: damage.Map(lambda wave, _: wave + percent / 100 * damage.FULL_SCALE)),
    FaultKind("noise", "white noise at SIZE", "dBFS", -35, -96, 0, damage.noise, by_stream=True),
    FaultKind("hum", "50 Hz and its harmonics at SIZE", "dBFS", -35, -96, 0, damage.hum),
    FaultKind("bandwidth", "nothing passes above SIZE", "Hz", 3400, 200, 8000, damage.low_pass),
    FaultKind("notch", "nothing passes from SIZE to 2.13 times that", "Hz", 1500, 300, 3500, damage.notch),
    FaultKind("whine", "a 5333 Hz tone at SIZE", "dBFS", -35, -96, 0, damage.whine),
    FaultKind("lost", "SIZE lost every 500 ms", "ms", 15, 0, 400, damage.lost),
    FaultKind("repeated", "SIZE played twice every 500 ms", "ms", 15, 0, 400, damage.repeated),
    FaultKind("stuck", "one value held for SIZE every 500 ms", "ms", 15, 0, 400, damage.stuck),
    FaultKind("dropout", "SIZE of zeros every 500 ms", "ms", 15, 0, 400, damage.dropout),
    FaultKind("frozen", "one 16 ms buffer again and again, from SIZE into the stream", "ms", 1500, 0, 600_000,
              damage.frozen),
    FaultKind("overflow", "samples beyond SIZE wrap round", "dBFS", -14, -60, 0, damage.overflow),
    FaultKind("static", "3 ms of noise at SIZE every 102.4 ms, as from Wi-Fi", "dBFS", -30, -96, 0,
              damage.static, by_stream=True),
    FaultKind("clicks", "about two samples a second are out by SIZE", "dBFS", -12, -96, 0, damage.clicks,
              by_stream=True),
    FaultKind("pop", "each stream starts with a thump of SIZE", "dBFS", -12, -96, 0, damage.pop),
    FaultKind("sample_rate", "the clock is fast by SIZE", "%", 2, -60, 200,
              lambda percent: damage.Resampler(1 + percent / 100)),
    FaultKind("delay", "SIZE more delay", "ms", 200, 0, 10_000,
              lambda ms: damage.Delay(damage.samples_in(ms))),
    FaultKind("cut_start", "the first SIZE never arrives", "ms", 600, 0, 60_000,
              lambda ms: damage.Map(lambda wave, at: wave[at >= damage.samples_in(ms)])),
    FaultKind("cut_end", "the last SIZE of sound never arrives", "ms", 600, 0, 60_000,
              lambda ms: damage.CutEnd(damage.samples_in(ms))),
    FaultKind("gated", "silence wherever the level is below SIZE", "dBFS", -40, -96, 0, damage.gated),
    FaultKind("bit_depth", "only the top SIZE of each sample", "bits", 8, 1, 16, damage.bit_depth),
    FaultKind("swapped_bytes", "the two bytes of each sample exchanged", "", 0, 0, 0,
              lambda _: damage.Blocks(16, lambda block: block.byteswap())),
    FaultKind("swapped_samples", "each two samples exchanged", "", 0, 0, 0, lambda _: damage.pairs(1, 0)),
    FaultKind("doubled_samples", "every other sample, twice", "", 0, 0, 0, lambda _: damage.pairs(0, 0)),
    FaultKind("constant", "only one value, SIZE", "% of full scale", 94, -100, 100,
              lambda percent: damage.Map(lambda wave, _: 0 * wave + percent / 100 * damage.FULL_SCALE)),
    FaultKind("mute", "only zeros", "", 0, 0, 0, lambda _: damage.Map(lambda wave, _: 0 * wave)),
    FaultKind("crash", "a panic and a reboot, SIZE into the stream", "ms", 1000, 0, 600_000,
              lambda ms: damage.failing(ms, DeviceCrash(_PANIC))),
    FaultKind("hang", "no answer from SIZE into the stream", "ms", 1000, 0, 600_000,
              lambda ms: damage.failing(ms, DeviceHang())),
    FaultKind("decay", "25 dB less gain from SIZE into a stream", "s", 15, 0, 600, damage.decay),
    FaultKind("once_per_boot", "only zeros after the first SIZE since boot", "streams", 1, 1, 1e6,
              lambda streams, earlier: damage.Map(lambda wave, _: wave * (earlier < streams)),
              by_stream=True),
)}

_HARMLESS_KINDS = (
    FaultKind("slight_gain", "gain changed by SIZE", "dB", 0.5, -1, 1, damage.gain),
    FaultKind("dither", "triangular dither of SIZE", "steps", 1, 0, 4, damage.dither, by_stream=True),
    FaultKind("high_pass", "a DC blocker at SIZE", "Hz", 20, 5, 50, damage.high_pass),
    FaultKind("slight_delay", "SIZE more delay", "ms", 10, 0, 20,
              lambda ms: damage.Delay(damage.samples_in(ms))),
)

# For firmware that declares input channels. The host puts these in before the DSP, so they are no stage.
CHANNEL_FAULTS: dict[str, FaultKind] = {kind.name: kind for kind in (
    FaultKind("dead_microphone", "only zeros from microphone SIZE", "number", 2, 1, 8),
    FaultKind("dead_reference", "only zeros on the echo reference", "", 0, 0, 0),
    FaultKind("late_reference", "the echo reference comes SIZE late", "ms", 60, 0, 1000),
    FaultKind("swapped_reference", "microphone SIZE and the echo reference exchanged", "number", 1, 1, 8),
)}
# fmt: on

# Changes that the gates must let through.
HARMLESS: dict[str, Fault] = {kind.name: Fault(kind.name, kind.default) for kind in _HARMLESS_KINDS}

_KINDS = FAULTS | CHANNEL_FAULTS | {kind.name: kind for kind in _HARMLESS_KINDS}


def parse_fault(text: str) -> Fault:
    """Read `NAME` or `NAME:SIZE`, such as `level:-6`."""
    name, colon, size_text = text.strip().partition(":")
    kind = _KINDS.get(name)
    if kind is None:
        close = difflib.get_close_matches(name.lower(), _KINDS, n=1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise ValueError(f'There is no fault "{name}".{hint} The faults are: {", ".join(_KINDS)}.')
    if not colon:
        return Fault(name, kind.default)
    if not kind.unit:
        raise ValueError(f'The fault "{name}" has no size. Write just "{name}".')
    try:
        size = float(size_text)
    except ValueError:
        size = math.nan
    if not kind.low <= size <= kind.high:
        raise ValueError(
            f'The size of "{name}" is a number from {kind.low:g} to {kind.high:g} ({kind.unit}), '
            f'not "{size_text}". For example, "{name}:{kind.default:g}".'
        )
    return Fault(name, size)


def parse_faults(text: str) -> list[Fault]:
    """Several have commas between them, and act in that order: `level:-6,lost`."""
    return [parse_fault(part) for part in re.split(r",(?!\d)", text)]  # "level:1,5" is a misspelt size
