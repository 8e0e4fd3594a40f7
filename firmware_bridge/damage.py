"""The stages that damage audio. faults.py gives each a name and a size."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.protocol import RATE_HZ
from firmware_bridge.stage import NO_SAMPLES, Samples, Stage

_Wave = NDArray[np.float64]  # in steps of a sample
_Positions = NDArray[np.int64]  # samples since the stream began

FULL_SCALE = 32_768
_PERIOD = RATE_HZ // 2  # of the faults that recur
_BEACON = 1_638  # samples in Wi-Fi's usual beacon interval, 102.4 ms
_HAMMING = 0.54  # the constant term of that window


def samples_in(ms: float) -> int:
    return round(ms * RATE_HZ / 1000)


def _amplitude(dbfs: float) -> float:
    return float(FULL_SCALE * 10 ** (dbfs / 20))


def _rounded(wave: _Wave) -> Samples:
    return np.clip(np.rint(wave), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


class Map:
    """Output that depends only on each sample and its position."""

    def __init__(self, change: Callable[[_Wave, _Positions], _Wave]) -> None:
        self._change, self._seen = change, 0

    def push(self, samples: Samples) -> Samples:
        positions = np.arange(self._seen, self._seen + len(samples))
        self._seen += len(samples)
        return _rounded(self._change(samples.astype(np.float64), positions))

    def finish(self) -> Samples:
        return NO_SAMPLES


class Blocks:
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


class Delay:
    def __init__(self, lead: int) -> None:
        self._waiting: Samples = np.zeros(lead, np.int16)

    def push(self, samples: Samples) -> Samples:
        ready, self._waiting = np.concatenate([self._waiting, samples]), NO_SAMPLES
        return ready

    def finish(self) -> Samples:
        return self.push(NO_SAMPLES)


class CutEnd:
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


class Resampler:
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
    ringing = np.zeros(len(taps) - 1)  # what the blocks so far add to those that follow

    def change(block: Samples) -> Samples:
        nonlocal ringing
        wave = np.convolve(taps, block.astype(np.float64))
        wave[: len(ringing)] += ringing
        ringing = wave[len(block) :]
        return _rounded(wave[: len(block)])

    return Blocks(256, change)


def _passing(length: int, *bands_hz: tuple[float, float]) -> _Wave:
    """A Hamming-windowed sinc with a gain of 1 at 0 Hz: scipy's `firwin`, without its slow import."""
    places, taps = np.arange(length) - (length - 1) / 2, np.zeros(length)
    for low, high in np.array(bands_hz) / (RATE_HZ / 2):
        taps += high * np.sinc(high * places)
        taps -= low * np.sinc(low * places)
    taps *= _HAMMING + (1 - _HAMMING) * np.cos(np.linspace(-np.pi, np.pi, length))
    return taps / float(taps.sum())


def low_pass(hz: float) -> Stage:
    return _filter(_passing(65, (0, min(hz, np.nextafter(RATE_HZ / 2, 0)))))


def high_pass(hz: float) -> Stage:
    """First order, as a DC blocker is."""
    pole = math.exp(-2 * math.pi * hz / RATE_HZ)
    decay = pole ** np.arange(math.ceil(-10 / math.log(pole)))
    return _filter(np.convolve(decay, [1.0, -1.0]) * (1 + pole) / 2)


def gain(db: float) -> Stage:
    return Map(lambda wave, _: wave * 10 ** (db / 20))


def clipping(dbfs: float) -> Stage:
    return Map(lambda wave, _: np.clip(wave, -_amplitude(dbfs), _amplitude(dbfs)))


def noise(dbfs: float, stream: int) -> Stage:
    random = np.random.default_rng([1, stream])
    return Map(lambda wave, _: wave + random.normal(0, _amplitude(dbfs), len(wave)))


def dither(steps: float, stream: int) -> Stage:
    random = np.random.default_rng([2, stream])
    return Map(lambda wave, _: wave + steps * random.triangular(-1, 0, 1, len(wave)))


def hum(dbfs: float) -> Stage:
    def change(wave: _Wave, positions: _Positions) -> _Wave:
        phase = 2 * np.pi * 50 * positions / RATE_HZ
        buzz = np.sin(phase) + 0.4 * np.sin(2 * phase) + 0.3 * np.sin(3 * phase)
        hum: _Wave = buzz * _amplitude(dbfs) / math.sqrt((1 + 0.4**2 + 0.3**2) / 2)
        return wave + hum

    return Map(change)


def lost(ms: float) -> Stage:
    return Map(lambda wave, at: wave[at % _PERIOD < _PERIOD - samples_in(ms)])


def dropout(ms: float) -> Stage:
    return Map(lambda wave, at: wave * (at % _PERIOD < _PERIOD - samples_in(ms)))


def repeated(ms: float) -> Stage:
    return Blocks(_PERIOD, lambda block: np.concatenate([block, block[_PERIOD - samples_in(ms) :]]))


def stuck(ms: float) -> Stage:
    last_live = _PERIOD - samples_in(ms) - 1
    return Blocks(_PERIOD, lambda block: block[np.minimum(np.arange(len(block)), last_live)])


def gated(dbfs: float) -> Stage:
    return Blocks(160, lambda block: block if block.std() >= _amplitude(dbfs) else np.zeros_like(block))


def bit_depth(bits: float) -> Stage:
    step = 2 ** (16 - round(bits))
    return Map(lambda wave, _: wave // step * step)


def notch(hz: float) -> Stage:
    return _filter(_passing(129, (0, hz), (2.13 * hz, RATE_HZ / 2)))


def overflow(dbfs: float) -> Stage:
    ceiling = _amplitude(dbfs)
    return Map(lambda wave, _: (wave + ceiling) % (2 * ceiling) - ceiling)


def static(dbfs: float, stream: int) -> Stage:
    random = np.random.default_rng([3, stream])

    def change(wave: _Wave, at: _Positions) -> _Wave:
        transmitting: NDArray[np.bool_] = (at + _BEACON // 2) % _BEACON < samples_in(3)
        return wave + random.normal(0, _amplitude(dbfs), len(wave)) * transmitting

    return Map(change)


def clicks(dbfs: float, stream: int) -> Stage:
    random = np.random.default_rng([4, stream])
    return Map(lambda wave, _: wave + _amplitude(dbfs) * (random.random(len(wave)) < 2 / RATE_HZ))


def pop(dbfs: float) -> Stage:
    """A coupling capacitor charges."""
    return Map(lambda wave, at: wave + _amplitude(dbfs) * np.exp(-at / samples_in(30)))


def whine(dbfs: float) -> Stage:
    return Map(lambda wave, at: wave + math.sqrt(2) * _amplitude(dbfs) * np.sin(2 * np.pi * at / 3))


def frozen(ms: float) -> Stage:
    """The DMA buffer is not refilled, and is read again and again."""
    seen, last = 0, NO_SAMPLES

    def change(block: Samples) -> Samples:
        nonlocal seen, last
        last = block if seen <= samples_in(ms) else last
        seen += len(block)
        return last[: len(block)]

    return Blocks(256, change)


def pairs(first: int, second: int) -> Stage:
    """Each two samples become the two at these places among them."""

    def change(block: Samples) -> Samples:
        return block[: len(block) // 2 * 2].reshape(-1, 2)[:, [first, second]].ravel()

    return Blocks(256, change)


def decay(seconds: float) -> Stage:
    return Map(lambda wave, at: wave * np.where(at < seconds * RATE_HZ, 1, 10 ** (-25 / 20)))


def failing(ms: float, error: Exception) -> Stage:
    """Passes the first `ms` whole, and fails when given more."""
    seen = 0

    def change(block: Samples) -> Samples:
        nonlocal seen
        seen += len(block)
        if seen > samples_in(ms):
            raise error
        return block

    return Blocks(16, change)
