"""A device in software. It speaks the wire protocol, and crashes and reboots as a board does."""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from firmware_bridge import protocol as wire
from firmware_bridge.pipeline import Pipeline
from firmware_bridge.protocol import Flags, Source, State
from firmware_bridge.stage import NO_SAMPLES, DeviceCrash, DeviceHang, Samples, Stage

WINDOW_SAMPLES = 2048  # as a board's
LOOPBACK_WINDOW_SAMPLES = 32_768  # in the host's own process, where each Status only costs time
FREE_HEAP_BYTES = 262_144
HOST_TIMEOUT_S = 5.0
RESET_POWERON, RESET_PANIC, RESET_USB = 1, 4, 11
_RESET_CODES = {RESET_POWERON: "0x1 (POWERON)", RESET_PANIC: "0xc (RTC_SW_CPU_RST)", RESET_USB: "0x15 (USB)"}

# Makes a stage for one stream, given how many streams the DSP has carried since boot.
StageMaker = Callable[[int], Stage]


@dataclass(frozen=True)
class Build:
    """What the device says that its firmware is."""

    project: str = "virtual-device"
    version: str = "transparent"
    elf_sha256: bytes = hashlib.sha256(b"virtual-device").digest()


@dataclass
class _Stream:
    id: int = 0
    source: int = Source.INJECT
    state: State = State.IDLE
    stages: list[Stage] = field(default_factory=list)
    received: int = 0
    reported: int = 0
    produced: int = 0
    bad_frames: int = 0
    wants_reports: bool = False
    reports: int = 0


class VirtualDevice:
    """Give it the host's bytes with `receive`, and collect its own with `transmit`.

    `microphone` returns the samples heard since it was last called. With `reports`, a stage may call
    `raise_event`.
    """

    def __init__(
        self,
        stages: Sequence[StageMaker] = (),
        *,
        build: Build | None = None,
        microphone: Callable[[], Samples] | None = None,
        window_samples: int = WINDOW_SAMPLES,
        reports: bool = False,
    ) -> None:
        self._window_samples = window_samples
        self._flags = Flags.VIRTUAL | Flags.MICROPHONE * bool(microphone) | Flags.REPORTS * reports
        self._makers, self._build, self._microphone = stages, build or Build(), microphone
        self._outgoing = bytearray()
        self._stream = _Stream()
        self.boot(RESET_POWERON)

    def boot(self, reason: int) -> None:
        self.close()
        self._parser = wire.Parser(joined_samples=self._window_samples // 4)  # so that no Status is late
        self._boot_id, self._reset_reason = secrets.randbits(32), reason
        self._streams_since_boot, self._hung = 0, False
        self._last_heard_from_host = time.monotonic()
        self.log(f"ESP-ROM:esp32s3-virtual\nrst:{_RESET_CODES[reason]}\nCalling app_main()")

    def close(self) -> None:
        self._drop_stages()
        self._stream = _Stream()

    def log(self, text: str) -> None:
        self._outgoing += text.rstrip().replace("\0", "").encode() + b"\r\n"

    def raise_event(self, label: str, position: int) -> None:
        if (stream := self._stream).wants_reports:
            stream.reports += 1
            self._send(wire.DeviceEvent(stream.id, position, label))

    def receive(self, data: bytes) -> None:
        for event in self._parser.feed(data):
            self._guarded(self._handle, event)

    def transmit(self) -> bytes:
        self._guarded(self._tick, self._microphone() if self._microphone else NO_SAMPLES)
        data = bytes(self._outgoing)
        self._outgoing.clear()
        return data

    def _guarded(self, step: Callable[..., None], argument: object) -> None:
        if self._hung:
            return
        try:
            step(argument)
        except DeviceCrash as crash:
            self.log(str(crash))
            self.boot(RESET_PANIC)
        except DeviceHang as hang:
            self.log(str(hang))
            self._drop_stages()
            self._hung = True

    def _tick(self, heard: Samples) -> None:
        stream = self._stream
        if stream.state != State.RUNNING:
            return
        if time.monotonic() - self._last_heard_from_host > HOST_TIMEOUT_S:
            self._leave(State.BROKEN)
        elif stream.source == Source.MICROPHONE:
            self._process(heard)

    def _handle(self, event: wire.Event) -> None:
        stream = self._stream
        match event:
            case wire.AudioIn() | wire.End() | wire.Stop():
                if event.stream == stream.id and stream.state == State.RUNNING:
                    self._continue(event)
            case wire.Damaged():
                stream.bad_frames += 1
            case wire.Foreign(type=wire.HelloRequest.TYPE):
                self._hello(0)
            case wire.HelloRequest():
                self._hello(event.token)
            case wire.Poll():
                self._status(event.token)
            case wire.Start() if event.stream:
                self._start(event)
        # A new host's hellos must not keep a dead one's stream alive.
        if isinstance(event, wire.Message) and not isinstance(event, wire.HelloRequest):
            self._last_heard_from_host = time.monotonic()

    def _start(self, start: wire.Start) -> None:
        self._drop_stages()
        offered = [Source.INJECT, Source.ECHO, *([Source.MICROPHONE] if self._microphone else [])]
        state = State.RUNNING if start.source in offered else State.REFUSED
        self._stream = _Stream(start.stream, start.source, state, wants_reports=start.reports)
        self._status()
        if state == State.RUNNING and start.source != Source.ECHO:
            self._streams_since_boot += 1
            for make in self._makers:
                self._stream.stages.append(make(self._streams_since_boot - 1))

    def _continue(self, message: wire.Message) -> None:
        stream = self._stream
        injecting = stream.source != Source.MICROPHONE
        match message:
            case wire.AudioIn() if injecting and message.first_sample == stream.received:
                samples = np.frombuffer(message.pcm, "<i2")
                stream.received += len(samples)
                self._process(samples)
                if stream.received - stream.reported >= self._window_samples // 4:
                    self._status()
            case wire.Stop():
                if not injecting:
                    self._flush()
                self._leave(State.DONE)
            case wire.End() if injecting and message.total_samples == stream.received:
                self._flush()
                self._leave(State.DONE)
            case wire.AudioIn() | wire.End() if injecting:
                self._leave(State.BROKEN)

    def _process(self, samples: Samples) -> None:
        for stage in self._stream.stages:
            if len(samples):
                samples = stage.push(samples)
        self._send_audio(samples)

    def _flush(self) -> None:
        samples = NO_SAMPLES
        for stage in self._stream.stages:
            samples = np.concatenate([stage.push(samples) if len(samples) else samples, stage.finish()])
        self._send_audio(samples)

    def _send_audio(self, samples: Samples) -> None:
        stream, pcm = self._stream, samples.astype("<i2", copy=False).tobytes()
        self._outgoing += wire.encode_audio(wire.AudioOut, stream.id, stream.produced, pcm)
        stream.produced += len(samples)

    def _leave(self, state: State) -> None:
        self._drop_stages()
        self._stream.state = state
        self._status()

    def _drop_stages(self) -> None:
        for stage in self._stream.stages:
            if isinstance(stage, Pipeline):
                stage.close()
        self._stream.stages.clear()

    def _send(self, message: wire.Message) -> None:
        self._outgoing += wire.encode(message)

    def _status(self, token: int = 0) -> None:
        stream = self._stream
        stream.reported = stream.received
        self._send(
            wire.Status(
                stream.id,
                token,
                self._boot_id,
                stream.state,
                received=stream.received,
                consumed=stream.received,
                produced=stream.produced,
                bad_frames=stream.bad_frames,
                overruns=0,
                free_heap_bytes=FREE_HEAP_BYTES,
                reports=stream.reports,
            )
        )

    def _hello(self, token: int) -> None:
        self._send(
            wire.Hello(
                0,
                token,
                self._boot_id,
                wire.RATE_HZ,
                self._window_samples,
                flags=self._flags,
                reset_reason=self._reset_reason,
                mic_gain_centi_db=0,
                mic_mask=1 if self._microphone else 0,
                elf_sha256=self._build.elf_sha256,
                project=self._build.project,
                version=self._build.version,
                board="virtual",
            )
        )
