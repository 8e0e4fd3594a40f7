"""Reaching a device, real or virtual, and turning one of its streams into a capture."""

import hashlib
import math
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from firmware_bridge.board import Board, BoardLost, Opener
from firmware_bridge.faults import CHANNEL_FAULTS, Fault, parse_faults
from firmware_bridge.link import DeviceFault, Link, LinkDamage, Unsuitable
from firmware_bridge.pipeline import Pipeline, PipelineNotFound
from firmware_bridge.protocol import Flags, Hello
from firmware_bridge.transport import (
    LoopbackTransport,
    Obstacle,
    ProcessTransport,
    SerialTransport,
    find_board,
)
from firmware_bridge.virtual import Build, StageMaker, VirtualDevice
from rig.audio.samples import RATE_HZ, Samples
from rig.bench.bench import BenchSettings
from rig.capture import Capture
from rig.errors import RigError
from rig.files import command_sha256
from rig.options import PathOptions
from rig.records import Firmware, FrameTimes

_REMEDIES: dict[Obstacle, str] = {
    "no_permission": "Join the port's group (dialout), or install host/70-cores3-rig.rules.",
    "in_use": "Close the serial monitor, or whatever else has the port open.",
    "download_mode": "The chip is in download mode: press RST, or run `rig flash`.",
    "silent": "Check that its firmware has the rig bridge compiled in, or run `rig flash`.",
    "unknown": "Check the cable and the port (--port, or bench.yaml). `rig doctor` checks each step.",
}


def read_faults(text: str | None) -> list[Fault]:
    try:
        faults = parse_faults(text) if text else []
    except ValueError as error:
        raise RigError(f"--fault {shlex.quote(text or '')}: {error}") from None
    for fault in faults:
        fault.stage(0)  # a filter takes a second to import, which in mid-stream would look like a hang
    return faults


def virtual_device(
    pipeline: str | None,
    fault: str | None,
    microphone: Callable[[], Samples] | None = None,
    listener: StageMaker | None = None,
) -> VirtualDevice:
    """The fault comes after the pipeline, and the listener last."""
    stages: list[StageMaker] = []
    labels, identity = [], hashlib.sha256(b"virtual-device")
    if pipeline:
        stages.append(lambda _: Pipeline(pipeline, device.log))
        labels.append("pipeline")
        identity.update(command_sha256(pipeline, Path()).encode())
    for parsed in read_faults(fault):
        if parsed.name in CHANNEL_FAULTS:
            raise RigError(f'The fault "{parsed.name}" needs a --device that declares input channels.')
        stages.append(parsed.stage)
        labels.append(f"fault:{parsed.name}")
        identity.update(f"{parsed.name}:{parsed.size}".encode())
    stages += [listener] if listener else []
    build = Build(version="+".join(labels) or "transparent", elf_sha256=identity.digest())
    device = VirtualDevice(stages, build=build, microphone=microphone)
    return device


def _unsuitable(where: str, error: Unsuitable) -> RigError:
    return RigError(f"Cannot use {where}: {error}{'' if error.remedy else '.'}", error.remedy)


def _connect(opener: Opener, bench: BenchSettings, where: str, remedy: str | None = None) -> Board:
    try:
        return Board(
            opener, timeout_s=bench.timeout_s, reconnect_s=bench.reconnect_s, power_cycle=bench.power_cycle
        )
    except BoardLost as lost:
        raise RigError(f"Could not reach {where}: {lost}", remedy or _REMEDIES[lost.obstacle]) from None
    except Unsuitable as error:
        raise _unsuitable(where, error) from None


def connect_software(options: PathOptions) -> Board:
    if command := options.device:
        remedy = "--device takes a program that speaks the rig's protocol, such as the native build."
        where = f'the device program "{command}"'
        return _connect(lambda console: ProcessTransport(command, console), BenchSettings(), where, remedy)
    device = virtual_device(options.pipeline, options.fault)
    return Board(lambda _: LoopbackTransport(device), timeout_s=1)


def connect_board(port: str | None, bench: BenchSettings) -> Board:
    """The port is looked for again on every reconnection, since a reset can renumber it."""
    port = port or bench.port
    where = f"the device on {port}" if port else "the board"
    return _connect(lambda _: SerialTransport(port or find_board(bench.serial_number)), bench, where)


def firmware_of(hello: Hello) -> Firmware:
    return Firmware(
        project=hello.project,
        version=hello.version,
        elf_sha256=hello.elf_sha256.hex(),
        board=hello.board,
        virtual=bool(hello.flags & Flags.VIRTUAL),
        mic_gain_db=hello.mic_gain_centi_db / 100,
        mic_mask=hello.mic_mask,
        channels=hello.channels,
    )


def capture_stream(board: Board, stream: Callable[[Link], Samples]) -> Capture:
    try:
        samples = board.run(stream)
    except DeviceFault as fault:
        return Capture("fault", fault=fault.kind, problem=str(fault), log=board.console.text)
    except LinkDamage as damage:
        return Capture("invalid", problem=str(damage), log=board.console.text)
    except BoardLost as lost:
        raise RigError(
            f"The device is gone: {lost}", "Reconnect it, then go on with `rig run --resume`."
        ) from None
    except Unsuitable as error:
        raise _unsuitable("the device", error) from None
    except PipelineNotFound as error:
        raise RigError(f"{error}\nCheck the command given to --pipeline.") from None
    capture = Capture("captured", samples, log=board.console.text, free_heap_bytes=board.free_heap_bytes)
    if not (reports := board.reports):
        return capture
    return replace(capture, reported=reports.events, frame_times=_frame_times(reports.frames))


def _frame_times(frames: Sequence[tuple[int, int]]) -> FrameTimes | None:
    if not frames:
        return None
    shares = Counter(math.ceil(busy_us * RATE_HZ / (10_000 * samples)) for busy_us, samples in frames)
    busy_us, samples = map(sum, zip(*frames, strict=True))
    return FrameTimes(
        by_percent=dict(sorted(shares.items())), busy_s=busy_us / 1e6, audio_s=samples / RATE_HZ
    )
