"""The host's end of the protocol. A stream yields every sample that the device produced, or an error."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from firmware_bridge import protocol as wire
from firmware_bridge.console import Console, DeviceError, Failure
from firmware_bridge.protocol import Flags, Source, State
from firmware_bridge.stage import Samples
from firmware_bridge.transport import Transport

_POLLS_BEFORE_HANG = 20
_FLOOD_RATIO, _FLOOD_MARGIN_S = 5, 15


class DeviceFault(DeviceError):
    """The firmware crashed, hung, rebooted or lost audio. Trying again would hide it."""

    def __init__(self, kind: Failure, detail: str, words: str = "") -> None:
        super().__init__(detail, words)
        self.kind = kind


class LinkDamage(Exception):
    """Bytes were lost or changed between the two ends, so the stream says nothing about the firmware."""


class NoAnswer(Exception):
    """No hello came."""


class Unsuitable(Exception):
    """The device answers, and cannot do what is asked."""

    remedy = ""


class OtherProtocol(Unsuitable):
    remedy = "Build the firmware with this rig's bridge."


@dataclass
class Reports:
    """What the firmware said of itself during one stream."""

    events: list[wire.DeviceEvent] = field(default_factory=list)
    frames: list[tuple[int, int]] = field(default_factory=list)  # the microseconds of each, and its samples


@dataclass
class _Stream:
    id: int
    source: Source
    channels_in: int = 1  # interleaved. The protocol's counters count the samples of them all
    channels_out: int = 1
    sent: int = 0
    pcm: bytearray = field(default_factory=bytearray)
    received: int = 0
    reports: int = 0
    status: wire.Status | None = None
    damage: str | None = None
    polls: dict[int, int] = field(default_factory=dict)  # token: samples sent before it
    closing_token: int | None = None  # of the first poll behind End or Stop; 0 until it is sent
    began: float = field(default_factory=time.monotonic)
    # Silence is counted in empty waits, not by the clock: a host that stalls must not blame the device.
    since_progress_s: float = 0.0
    polled_at: float = 0.0
    unanswered: int = 0


class Link:
    """`timeout_s` is how long a device may be silent, or its DSP still, before it has hung."""

    def __init__(self, transport: Transport, console: Callable[[], Console], timeout_s: float) -> None:
        self.transport, self._console, self._timeout_s = transport, console, timeout_s
        self._parser = wire.Parser(joined_samples=wire.RATE_HZ)
        self._wait_s = min(timeout_s / _POLLS_BEFORE_HANG, 0.25)
        self._stream_id = secrets.randbelow(0xFFFF)  # random, so that stale frames are not taken for ours
        self._hello: wire.Hello | None = None
        self._reset_due = False
        self.free_heap_bytes: int | None = None
        self.reports: Reports | None = None  # of the last stream. None from a bridge that makes none

    def hello(self, timeout_s: float) -> wire.Hello:
        token, deadline, asked_at = _token(), time.monotonic() + timeout_s, 0.0
        while time.monotonic() < deadline:
            if time.monotonic() - asked_at > self._wait_s:
                self._write(wire.HelloRequest(0, token))
                asked_at = time.monotonic()
            for event in self._events():
                if isinstance(event, wire.Foreign) and event.version != wire.VERSION:
                    theirs = f"the device speaks protocol version {event.version}"
                    raise OtherProtocol(f"{theirs}, and the rig version {wire.VERSION}")
                if isinstance(event, wire.Hello) and event.token == token:
                    self._hello = event
                    return event
        self._keep_text(self._parser.abandon())
        raise NoAnswer

    def close(self) -> None:
        """A panic's text may be in a frame that will now never end."""
        self._keep_text(self._parser.abandon())
        self.transport.close()

    def reset_before_next_stream(self) -> None:
        """For a device whose hello offers a reset of its DSP."""
        self._reset_due = True

    def inject(
        self,
        samples: Samples,
        source: Source = Source.INJECT,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> Samples:
        """Send `samples` through the device as fast as it gives credit, and return what came out.

        `samples` is mono, or has a column for each of the hello's `injected_channels`.
        `on_progress` is told how many of them, or of its rows, the DSP has taken so far.
        """
        assert self._hello, "hello() comes first"
        channels = samples.shape[1] if samples.ndim > 1 else 1
        if channels not in (1, len(self._hello.injected_channels)):
            raise ValueError(f"{channels} channels do not fit a device with {self._hello.injected_channels}")
        samples = samples.reshape(-1)
        pcm, stream = samples.astype("<i2", copy=False).tobytes(), self._start(source, channels_in=channels)
        ended = False
        while not self._done(stream):
            credit = stream.status.consumed + self._hello.window_samples if stream.status else 0
            first, stream.sent = stream.sent, max(stream.sent, min(len(samples), credit))
            frames = wire.encode_audio(wire.AudioIn, stream.id, first, pcm[2 * first : 2 * stream.sent])
            if stream.status and stream.sent == len(samples) and not ended:
                ended = True
                stream.closing_token = 0
                frames += wire.encode(wire.End(stream.id, stream.sent))
            if frames:
                self.transport.write(frames)
            self._step(stream)
            on_progress(stream.status.consumed // channels if stream.status else 0)
        if not ended:
            raise LinkDamage("the device ended the stream early")
        return np.frombuffer(stream.pcm, "<i2")

    def listen(self, enough: Callable[[int], bool]) -> Samples:
        """Record the microphone's path until `enough`, given the samples so far, is true."""
        resets = self._reset_due
        return self._record(self._start(Source.MICROPHONE), enough, resets=resets)

    def listen_raw(self, channels: Sequence[int], enough: Callable[[int], bool]) -> Samples:
        """Likewise, but before the DSP. `channels` are rising places in the hello's layout.

        The result has a column for each.
        """
        stream = self._start(Source.RAW, raw_channels=channels)
        return self._record(stream, enough, resets=False).reshape(-1, len(channels))

    def _record(self, stream: _Stream, enough: Callable[[int], bool], *, resets: bool) -> Samples:
        while not self._done(stream):
            listening = stream.status and (stream.received or not resets)
            if stream.closing_token is None and listening and enough(stream.received // stream.channels_out):
                stream.closing_token = 0
                self._write(wire.Stop(stream.id))
            self._step(stream)
        return np.frombuffer(stream.pcm, "<i2")

    def _start(self, source: Source, channels_in: int = 1, raw_channels: Sequence[int] = ()) -> _Stream:
        self._stream_id = self._stream_id % 0xFFFF + 1
        self.reports = Reports() if self._hello and self._hello.flags & Flags.REPORTS else None
        asked = self._reset_due, self.reports is not None, channels_in > 1
        self._write(wire.Start(self._stream_id, source, *asked, sum(1 << each for each in raw_channels)))
        self._reset_due = False
        return _Stream(
            self._stream_id, source, channels_in, len(raw_channels) or 1, polled_at=time.monotonic()
        )

    def _write(self, message: wire.Message) -> None:
        self.transport.write(wire.encode(message))

    def _events(self) -> list[wire.Event]:
        events = self._parser.feed(self.transport.read(self._wait_s))
        self._keep_text(events)
        return events

    def _keep_text(self, events: list[wire.Event]) -> None:
        for event in events:
            if isinstance(event, wire.Text):
                self._console().add(event.data)
            elif isinstance(event, wire.Damaged):
                self._console().add_damaged(event.data)

    def _step(self, stream: _Stream) -> None:
        before = time.monotonic()
        events = self._events()
        stream.since_progress_s += min(time.monotonic() - before, 2 * self._wait_s)
        for event in events:
            self._take(stream, event)
        if stream.since_progress_s > self._timeout_s:
            self._keep_text(self._parser.abandon())
            if stream.unanswered > 2:
                raise DeviceFault("hang", f"the device hung: no answer for {self._timeout_s:g} s")
            if stream.damage:
                raise LinkDamage(stream.damage)
            raise DeviceFault("hang", f"the DSP hung: it moved no audio for {self._timeout_s:g} s")
        if time.monotonic() - stream.polled_at > self._wait_s:
            token = _token()
            stream.polls[token] = stream.sent
            stream.unanswered += 1
            if stream.closing_token == 0:
                stream.closing_token = token
            self._write(wire.Poll(stream.id, token))
            stream.polled_at = time.monotonic()

    def _take(self, stream: _Stream, event: wire.Event) -> None:
        if isinstance(event, wire.Damaged) and stream.status:
            stream.damage = stream.damage or "a frame from the device was damaged"
        elif isinstance(event, wire.AudioOut) and event.stream == stream.id:
            if event.first_sample != stream.received:
                stream.damage = stream.damage or "a frame from the device was lost"
            stream.pcm += event.pcm
            stream.received += len(event.pcm) // 2
            stream.since_progress_s = 0
            given_s = max(stream.sent / stream.channels_in / wire.RATE_HZ, time.monotonic() - stream.began)
            if (
                stream.received / stream.channels_out / wire.RATE_HZ
                > _FLOOD_RATIO * given_s + _FLOOD_MARGIN_S
            ):
                raise DeviceFault(
                    "flood", "the device flooded the link: far more audio came out than went in"
                )
        elif isinstance(event, wire.DeviceEvent) and event.stream == stream.id and self.reports:
            stream.reports += 1
            self.reports.events.append(replace(event, position=event.position // stream.channels_in))
        elif isinstance(event, wire.FrameTimes) and event.stream == stream.id and self.reports:
            stream.reports += 1
            self.reports.frames += event.frames
        elif isinstance(event, wire.Status) and (event.stream == stream.id or event.token in stream.polls):
            self._take_status(stream, event)

    def _take_status(self, stream: _Stream, status: wire.Status) -> None:
        assert self._hello
        if status.boot_id != self._hello.boot_id:
            raise DeviceFault("reboot", "the device rebooted")
        stream.unanswered = 0
        self.free_heap_bytes = status.free_heap_bytes
        if status.stream != stream.id:
            raise LinkDamage("the start of the stream did not reach the device")
        if status.state == State.REFUSED:
            raise Unsuitable(f"the device has no {stream.source.name.lower()} source")
        if status.overruns:
            raise DeviceFault("overrun", f"the firmware lost microphone audio: {status.overruns} overrun(s)")
        # The link keeps order, so the answer to a poll accounts for all that was sent before it.
        if (
            status.state == State.BROKEN
            or status.bad_frames
            or status.received < stream.polls.get(status.token, 0)
        ):
            stream.damage = stream.damage or "a frame to the device was lost or damaged"
        if status.produced != stream.received or (self.reports and status.reports != stream.reports):
            stream.damage = stream.damage or "a frame from the device was lost"
        # An answer on the same boot shows that the damage was not the first sign of a crash.
        if stream.damage:
            self._write(wire.Stop(stream.id))
            raise LinkDamage(stream.damage)
        if stream.status is None or status.consumed > stream.status.consumed:
            stream.since_progress_s = 0
        if status.state == State.RUNNING and status.token and status.token == stream.closing_token:
            # End or Stop may have vanished whole. Saying it again is harmless.
            listening = stream.source in (Source.MICROPHONE, Source.RAW)
            self._write(wire.Stop(stream.id) if listening else wire.End(stream.id, stream.sent))
            stream.closing_token = 0
        stream.status = status

    def _done(self, stream: _Stream) -> bool:
        return stream.status is not None and stream.status.state == State.DONE


def _token() -> int:
    return 1 + secrets.randbelow(0xFFFF_FFFF)
