"""Faults that the virtual device can be given, as `--fault NAME` or `--fault NAME:SIZE`."""

import difflib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.stage import NO_SAMPLES, DeviceCrash, DeviceHang, Samples, Stage

_Wave = NDArray[np.float64]  # in steps of a sample
_Positions = NDArray[np.int64]  # samples since the stream began

_RATE_HZ = 16_000
_FULL_SCALE = 32_768
_PERIOD = _RATE_HZ // 2  # of the faults that recur

_PANIC = """\
Guru Meditation Error: Core  1 panic'ed (LoadProhibited). Exception was unhandled.

Core  1 register dump:
PC      : 0x4200a3f6  PS      : 0x00060830  A0      : 0x8200a51c  A1      : 0x3fca4e70
EXCCAUSE: 0x0000001c  EXCVADDR: 0x00000004

Backtrace: 0x4200a3f3:0x3fca4e70 0x4200a519:0x3fca4ea0 0x4037d1c2:0x3fca4ed0

Rebooting...
"""


def _samples(ms: float) -> int:
    return round(ms * _RATE_HZ / 1000)


def _amplitude(dbfs: float) -> float:
    return float(_FULL_SCALE * 10 ** (dbfs / 20))


def _rounded(wave: _Wave) -> Samples:
    return np.clip(np.rint(wave), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)


class _Map:
    """Output that depends only on each sample and its position."""

    def __init__(self, change: Callable[[_Wave, _Positions], _Wave]) -> None:
        self._change, self._seen = change, 0

    def push(self, samples: Samples) -> Samples:
        positions = np.arange(self._seen, self._seen + len(samples))
        self._seen += len(samples)
        return _rounded(self._change(samples.astype(np.float64), positions))

    def finish(self) -> Samples:
        return NO_SAMPLES


class _Blocks:
    """Works on whole blocks of a fixed size, however the input arrives."""

    def __init__(self, size: int, change: Callable[[Samples], Samples]) -> None:
        self._size, self._change, self._waiting = size, change, NO_SAMPLES

    def push(self, samples: Samples) -> Samples:
        waiting = np.concatenate([self._waiting, samples])
        whole = len(waiting) - len(waiting) % self._size
        self._waiting = waiting[whole:]
        return np.concatenate([NO_SAMPLES, *map(self._change, waiting[:whole].reshape(-1, self._size))])

    def finish(self) -> Samples:
        return self._change(self._waiting) if len(self._waiting) else NO_SAMPLES


class _Delay:
    def __init__(self, lead: int) -> None:
        self._waiting: Samples = np.zeros(lead, np.int16)

    def push(self, samples: Samples) -> Samples:
        ready, self._waiting = np.concatenate([self._waiting, samples]), NO_SAMPLES
        return ready

    def finish(self) -> Samples:
        return self.push(NO_SAMPLES)


class _CutEnd:
    """Never sends the last `size` samples of sound, however much silence the host sends after them."""

    def __init__(self, size: int) -> None:
        self._size, self._waiting = size, NO_SAMPLES

    def push(self, samples: Samples) -> Samples:
        waiting = np.concatenate([self._waiting, samples])
        ready = max(len(np.trim_zeros(waiting, "b")) - self._size, 0)
        self._waiting = waiting[ready:]
        return waiting[:ready]

    def finish(self) -> Samples:
        return NO_SAMPLES


class _Resampler:
    """Windowed-sinc interpolation to `stretch` samples of output per sample of input."""

    _REACH, _PHASES = 12, 512

    def __init__(self, stretch: float) -> None:
        self._stretch, self._made = stretch, 0
        self._held, self._first = np.zeros(self._REACH), -self._REACH
        self._taps = np.arange(1 - self._REACH, self._REACH + 1)
        distance = self._taps - np.arange(self._PHASES + 1)[:, None] / self._PHASES
        cutoff = min(stretch, 1.0)
        self._kernels = cutoff * np.sinc(cutoff * distance) * np.cos(np.pi * distance / self._REACH / 2) ** 2

    def push(self, samples: Samples) -> Samples:
        self._held = np.concatenate([self._held, samples])
        limit = self._first + len(self._held) - self._REACH
        times = np.arange(self._made, int(limit * self._stretch) + 2) / self._stretch
        times = times[times < limit]
        whole = times.astype(np.int64)
        kernels = self._kernels[np.rint((times - whole) * self._PHASES).astype(np.int64)]
        output = (self._held[(whole - self._first)[:, None] + self._taps] * kernels).sum(axis=1)
        self._made += len(times)
        spent = max(len(self._held) - 2 * self._REACH, 0)
        self._held, self._first = self._held[spent:], self._first + spent
        return _rounded(output)

    def finish(self) -> Samples:
        return self.push(np.zeros(self._REACH, np.int16))


def _filter(taps: _Wave) -> Stage:
    from scipy.signal import lfilter

    state = np.zeros(len(taps) - 1)

    def change(block: Samples) -> Samples:
        nonlocal state
        wave, state = lfilter(taps, 1.0, block, zi=state)
        return _rounded(wave)

    return _Blocks(256, change)


def _low_pass(hz: float) -> Stage:
    from scipy.signal import firwin

    return _filter(firwin(65, min(hz, np.nextafter(_RATE_HZ / 2, 0)), fs=_RATE_HZ))


def _high_pass(hz: float) -> Stage:
    """First order, as a DC blocker is."""
    pole = math.exp(-2 * math.pi * hz / _RATE_HZ)
    decay = pole ** np.arange(math.ceil(-10 / math.log(pole)))
    return _filter(np.convolve(decay, [1.0, -1.0]) * (1 + pole) / 2)


def _gain(db: float) -> Stage:
    return _Map(lambda wave, _: wave * 10 ** (db / 20))


def _clipping(dbfs: float) -> Stage:
    return _Map(lambda wave, _: np.clip(wave, -_amplitude(dbfs), _amplitude(dbfs)))


def _noise(dbfs: float, stream: int) -> Stage:
    random = np.random.default_rng([1, stream])
    return _Map(lambda wave, _: wave + random.normal(0, _amplitude(dbfs), len(wave)))


def _dither(steps: float, stream: int) -> Stage:
    random = np.random.default_rng([2, stream])
    return _Map(lambda wave, _: wave + steps * random.triangular(-1, 0, 1, len(wave)))


def _hum(dbfs: float) -> Stage:
    def change(wave: _Wave, positions: _Positions) -> _Wave:
        phase = 2 * np.pi * 50 * positions / _RATE_HZ
        buzz = np.sin(phase) + 0.4 * np.sin(2 * phase) + 0.3 * np.sin(3 * phase)
        hum: _Wave = buzz * _amplitude(dbfs) / math.sqrt((1 + 0.4**2 + 0.3**2) / 2)
        return wave + hum

    return _Map(change)


def _lost(ms: float) -> Stage:
    return _Map(lambda wave, at: wave[at % _PERIOD < _PERIOD - _samples(ms)])


def _dropout(ms: float) -> Stage:
    return _Map(lambda wave, at: wave * (at % _PERIOD < _PERIOD - _samples(ms)))


def _repeated(ms: float) -> Stage:
    return _Blocks(_PERIOD, lambda block: np.concatenate([block, block[_PERIOD - _samples(ms) :]]))


def _stuck(ms: float) -> Stage:
    last_live = _PERIOD - _samples(ms) - 1
    return _Blocks(_PERIOD, lambda block: block[np.minimum(np.arange(len(block)), last_live)])


def _gated(dbfs: float) -> Stage:
    return _Blocks(160, lambda block: block if block.std() >= _amplitude(dbfs) else np.zeros_like(block))


def _bit_depth(bits: float) -> Stage:
    step = 2 ** (16 - round(bits))
    return _Map(lambda wave, _: wave // step * step)


def _failing(ms: float, error: Exception) -> Stage:
    """Passes the first `ms` whole, and fails when given more."""
    seen = 0

    def change(block: Samples) -> Samples:
        nonlocal seen
        seen += len(block)
        if seen > _samples(ms):
            raise error
        return block

    return _Blocks(16, change)


@dataclass(frozen=True)
class FaultKind:
    name: str
    summary: str  # says what SIZE means
    unit: str  # empty if it has no size
    default: float
    limits: tuple[float, float]
    build: Callable[[float, int], Stage]  # from the size and the number of earlier streams since boot


@dataclass(frozen=True)
class Fault:
    name: str
    size: float

    def stage(self, streams_since_boot: int) -> Stage:
        """A fresh stage for one stream. The first stream after a boot is number 0."""
        return _KINDS[self.name].build(self.size, streams_since_boot)


def _kind(
    name: str,
    summary: str,
    unit: str,
    default: float,
    low: float,
    high: float,
    build: Callable[[float], Stage],
) -> FaultKind:
    return FaultKind(name, summary, unit, default, (low, high), lambda size, _: build(size))


# fmt: off
FAULTS: dict[str, FaultKind] = {kind.name: kind for kind in (
    _kind("level", "gain changed by SIZE", "dB", -12, -96, 60, _gain),
    _kind("clipping", "samples limited to SIZE", "dBFS", -20, -60, 0, _clipping),
    _kind("dc", "an offset of SIZE", "% of full scale", 5, -100, 100,
          lambda percent: _Map(lambda wave, _: wave + percent / 100 * _FULL_SCALE)),
    FaultKind("noise", "white noise at SIZE", "dBFS", -35, (-96, 0), _noise),
    _kind("hum", "50 Hz and its harmonics at SIZE", "dBFS", -35, -96, 0, _hum),
    _kind("bandwidth", "nothing passes above SIZE", "Hz", 3400, 200, 8000, _low_pass),
    _kind("lost", "SIZE lost every 500 ms", "ms", 15, 0, 400, _lost),
    _kind("repeated", "SIZE played twice every 500 ms", "ms", 15, 0, 400, _repeated),
    _kind("stuck", "one value held for SIZE every 500 ms", "ms", 15, 0, 400, _stuck),
    _kind("dropout", "SIZE of zeros every 500 ms", "ms", 15, 0, 400, _dropout),
    _kind("sample_rate", "the clock is fast by SIZE", "%", 2, -60, 200,
          lambda percent: _Resampler(1 + percent / 100)),
    _kind("delay", "SIZE more delay", "ms", 200, 0, 10_000, lambda ms: _Delay(_samples(ms))),
    _kind("cut_start", "the first SIZE never arrives", "ms", 600, 0, 60_000,
          lambda ms: _Map(lambda wave, at: wave[at >= _samples(ms)])),
    _kind("cut_end", "the last SIZE of sound never arrives", "ms", 600, 0, 60_000,
          lambda ms: _CutEnd(_samples(ms))),
    _kind("gated", "silence wherever the level is below SIZE", "dBFS", -40, -96, 0, _gated),
    _kind("bit_depth", "only the top SIZE of each sample", "bits", 8, 1, 16, _bit_depth),
    _kind("swapped_bytes", "the two bytes of each sample exchanged", "", 0, 0, 0,
          lambda _: _Blocks(16, lambda block: block.byteswap())),
    _kind("mute", "only zeros", "", 0, 0, 0, lambda _: _Map(lambda wave, _: 0 * wave)),
    _kind("crash", "a panic and a reboot, SIZE into the stream", "ms", 1000, 0, 600_000,
          lambda ms: _failing(ms, DeviceCrash(_PANIC))),
    _kind("hang", "no answer from SIZE into the stream", "ms", 1000, 0, 600_000,
          lambda ms: _failing(ms, DeviceHang())),
    FaultKind("once_per_boot", "only zeros after the first SIZE since boot", "streams", 1, (1, 1e6),
              lambda streams, earlier: _Map(lambda wave, _: wave * (earlier < streams))),
)}

_HARMLESS_KINDS = (
    _kind("slight_gain", "gain changed by SIZE", "dB", 0.5, -1, 1, _gain),
    FaultKind("dither", "triangular dither of SIZE", "steps", 1, (0, 4), _dither),
    _kind("high_pass", "a DC blocker at SIZE", "Hz", 20, 5, 50, _high_pass),
    _kind("slight_delay", "SIZE more delay", "ms", 10, 0, 20, lambda ms: _Delay(_samples(ms))),
)
# fmt: on

# Changes that the gates must let through.
HARMLESS: dict[str, Fault] = {kind.name: Fault(kind.name, kind.default) for kind in _HARMLESS_KINDS}

_KINDS = FAULTS | {kind.name: kind for kind in _HARMLESS_KINDS}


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
    low, high = kind.limits
    try:
        size = float(size_text)
    except ValueError:
        size = math.nan
    if not low <= size <= high:
        raise ValueError(
            f'The size of "{name}" is a number from {low:g} to {high:g} ({kind.unit}), not "{size_text}". '
            f'For example, "{name}:{kind.default:g}".'
        )
    return Fault(name, size)
