"""The loudspeaker and microphones on the host's sound card. Each keeps one stream open."""

import math
import threading
import time
from collections import deque
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from rig.audio.samples import RATE_HZ, Samples, Wave, to_samples
from rig.bench.bench import SpeakerSettings
from rig.bench.cards import Card, identify
from rig.bench.sound_devices import SoundDevice, choose, names_to_offer
from rig.errors import RigError

_LATENCY_S = 0.1  # what the stream's thread may be held up by, with the recogniser on every core
# A sound server can run dry without saying so. So a callback that is late by this much of the
# buffer counts as an underrun.
_TOO_LATE = 0.9
_LATENESS_KEPT = 0.9  # from one callback to the next, so that two clocks' drift does not add up
_STALL_S = 5.0
_KEPT_BLOCKS = 20_000


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError:
        raise RigError(
            "The acoustic path needs PortAudio (on Debian: `apt install libportaudio2`)",
            "The other paths do not.",
        ) from None
    return sounddevice


def _open(kind: str, name: str | None, channels: int, callback: Any) -> tuple[Any, str]:
    """A started stream at the first rate that the card takes, and the device's full name."""
    sd = _portaudio()
    devices = [
        SoundDevice(each["index"], each["name"], sd.query_hostapis(each["hostapi"])["name"])
        for each in sd.query_devices()
        if each[f"max_{kind}_channels"]
    ]
    try:
        info = sd.query_devices(choose(name, devices).index if name else None, kind)
        if info[f"max_{kind}_channels"] < channels:
            raise ValueError(f"it has no channel {channels}")
        # A one-channel stream would be spread over both loudspeakers of a stereo card.
        channels = max(channels, min(2, info["max_output_channels"]) if kind == "output" else 1)
        for rate in (info["default_samplerate"], 48_000, 44_100, RATE_HZ):
            try:
                stream = (sd.OutputStream if kind == "output" else sd.InputStream)(
                    rate, 0, info["index"], channels, "float32", _LATENCY_S, callback=callback
                )
            except sd.PortAudioError as error:
                refusal = error
            else:
                stream.start()
                return stream, info["name"]
        raise refusal
    except (ValueError, sd.PortAudioError) as error:
        seen = ", ".join(f'"{each}"' for each in names_to_offer(devices))
        wanted = f'sound {kind} "{name}"' if name else f"default sound {kind}"
        raise RigError(
            f"Could not open the {wanted}: {str(error).splitlines()[0]}",
            f"Name one of these in bench.yaml: {seen}." if seen else f"This machine has no sound {kind}.",
        ) from None


class Speaker:
    """Plays silence between stimuli, since many cards and amplifiers swallow the start of a new stream."""

    def __init__(self, settings: SpeakerSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._waiting: NDArray[np.float32] = np.zeros((0, 1), np.float32)
        self._heard_by = self._due_by = 0.0
        self._next_at, self._late_s = math.inf, 0.0  # of the callbacks
        self.underran = False
        self._stream: Any = None
        channels = max(settings.channel, settings.noise_channel or 0)
        self._stream, self.name = _open("output", settings.device, channels, self._fill)

    @property
    def card(self) -> Card:
        outputs = (each["name"] for each in _portaudio().query_devices() if each["max_output_channels"])
        return identify(self.name, round(self._stream.samplerate), outputs)

    def _fill(self, out: NDArray[np.float32], frames: int, _time: Any, status: Any) -> None:
        out.fill(0)
        with self._lock:
            now, stream = time.monotonic(), self._stream
            if not stream:  # it is still being opened
                return
            self._late_s = max(_LATENESS_KEPT * self._late_s + now - self._next_at, 0)
            was_playing = len(self._waiting) or min(now, self._next_at) < self._heard_by
            self._next_at = now + frames / stream.samplerate
            if was_playing and (status.output_underflow or self._late_s > _TOO_LATE * stream.latency):
                self.underran = True
            if len(self._waiting):
                block, self._waiting = self._waiting[:frames], self._waiting[frames:]
                out[: len(block)] = block
                self._heard_by = now + stream.latency + len(block) / stream.samplerate

    def play(self, speech: Wave, noise: Wave | None = None) -> None:
        """Returns at once. Raises RigError rather than play something clipped."""
        channels = np.zeros((len(speech), self._stream.channels))
        channels[:, self._settings.channel - 1] = speech
        if noise is not None:
            channels[:, (self._settings.noise_channel or self._settings.channel) - 1] += noise
        if (peak := np.abs(channels).max()) > 1:
            raise RigError(
                f"At this level the sound card would clip by {20 * np.log10(peak):.1f} dB",
                "Turn the amplifier up and run `rig calibrate` again, or lower speech_db_spl in bench.yaml.",
            )
        resampled = soxr.resample(channels, RATE_HZ, self._stream.samplerate)
        with self._lock:
            self._waiting, self.underran = np.clip(resampled, -1, 1).astype(np.float32), False
            self._heard_by, self._due_by = 0.0, time.monotonic() + 1.5 * len(speech) / RATE_HZ + _STALL_S

    def silent_for_s(self) -> float:
        """How long ago the last sample left the loudspeaker; negative until then."""
        with self._lock:
            if not len(self._waiting):
                return time.monotonic() - self._heard_by
        if time.monotonic() > self._due_by:
            raise RigError(
                f'The sound output "{self.name}" has stopped', "Check its cable, then use `rig run --resume`."
            )
        return -1.0

    def hush(self) -> None:
        with self._lock:
            self._waiting = self._waiting[:0]

    def close(self) -> None:
        self._stream.close()


class Microphone:
    def __init__(self, device: str | None) -> None:
        self._blocks: deque[NDArray[np.float32]] = deque(maxlen=_KEPT_BLOCKS)
        self._stream, self.name = _open("input", device, 1, self._keep)
        self._resampler = soxr.ResampleStream(self._stream.samplerate, RATE_HZ, 1)

    def _keep(self, block: NDArray[np.float32], _frames: int, _time: Any, _status: Any) -> None:
        self._blocks.append(block[:, 0].copy())

    def take(self) -> Samples:
        """What it has heard since the last call."""
        blocks = [self._blocks.popleft() for _ in range(len(self._blocks))]
        return to_samples(self._resampler.resample_chunk(np.concatenate([np.zeros(0, np.float32), *blocks])))

    def close(self) -> None:
        self._stream.close()
