"""Reaching a device, real or virtual, and turning one of its streams into a capture."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from firmware_bridge import shell
from firmware_bridge.board import Board, BoardLost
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
from firmware_bridge.virtual import LOOPBACK_WINDOW_SAMPLES, WINDOW_SAMPLES, Build, StageMaker, VirtualDevice
from rig.audio.samples import RATE_HZ, Samples
from rig.bench import ports
from rig.bench.bench import BenchSettings
from rig.capture import Capture
from rig.errors import FirmwareCrash, RigError
from rig.files import command_sha256
from rig.options import PathOptions
from rig.privacy.quotes import message_of
from rig.records import Firmware, FrameTimes


def read_faults(options: PathOptions) -> list[Fault]:
    if options.fault_at == "input" and not options.fault:
        raise RigError("--fault-at says where a fault goes. Name one with --fault.")
    try:
        return parse_faults(options.fault) if options.fault else []
    except ValueError as error:
        raise RigError(f"--fault {shell.quote(options.fault or '')}: {error}") from None


def virtual_device(
    options: PathOptions,
    microphone: Callable[[], Samples] | None = None,
    listener: StageMaker | None = None,
    window_samples: int = WINDOW_SAMPLES,
    cwd: Path = Path(),
) -> VirtualDevice:
    """The listener comes last."""
    stages: list[StageMaker] = []
    labels, identity = [], hashlib.sha256(b"virtual-device")
    if pipeline := options.pipeline:
        labels.append("pipeline")
        identity.update(command_sha256(pipeline, cwd).encode())
    for parsed in read_faults(options):
        if parsed.name in CHANNEL_FAULTS:
            raise RigError(f'The fault "{parsed.name}" needs a --device that declares input channels.')
        stages.append(parsed.stage)
        labels.append(f"fault:{parsed.name}")
        identity.update(f"{parsed.name}:{parsed.size}".encode())
    if pipeline:
        place = len(stages) if options.fault_at == "input" else 0
        stages.insert(place, lambda _: Pipeline(pipeline, device.log, device.raise_event, cwd=cwd))
    stages += [listener] if listener else []
    build = Build(version="+".join(labels) or "transparent", elf_sha256=identity.digest())
    device = VirtualDevice(
        stages, build=build, microphone=microphone, window_samples=window_samples, reports=bool(pipeline)
    )
    return device


def _unsuitable(where: str, error: Unsuitable) -> RigError:
    return RigError(f"Cannot use {where}: {error}{'' if error.remedy else '.'}", error.remedy)


def _connect(connect: Callable[[], Board], where: str, remedy: Callable[[Obstacle], str]) -> Board:
    try:
        return connect()
    except BoardLost as lost:
        if lost.obstacle == "crashing":
            raise FirmwareCrash(
                f"No answer from {where}: " + message_of(lost), remedy(lost.obstacle)
            ) from None
        raise RigError(f"Could not reach {where}: " + message_of(lost), remedy(lost.obstacle)) from None
    except Unsuitable as error:
        raise _unsuitable(where, error) from None


def _program_remedy(obstacle: Obstacle) -> str:
    if obstacle == "crashing":
        return "Mend that, and build it again."
    return "--device takes a program that speaks the rig's protocol, such as the native build."


def connect_software(options: PathOptions, cwd: Path = Path()) -> Board:
    if command := options.device:
        return _connect(
            lambda: Board(lambda console: ProcessTransport(command, console, cwd), just_booted=True),
            f'the device program "{command}"',
            _program_remedy,
        )
    device = virtual_device(options, window_samples=LOOPBACK_WINDOW_SAMPLES, cwd=cwd)
    return Board(lambda _: LoopbackTransport(device), timeout_s=1)


def connect_board(port: str | None, bench: BenchSettings, *, just_booted: bool = False) -> Board:
    """The port is looked for again on every reconnection, since a reset can renumber it."""
    port = port or bench.port

    def connect() -> Board:
        return Board(
            lambda _: SerialTransport(port or find_board(bench.serial_number), bench.baud),
            timeout_s=bench.timeout_s,
            reconnect_s=bench.reconnect_s,
            power_cycle=bench.power_cycle,
            absent_s=ports.absent_s(bench),
            just_booted=just_booted,
        )

    where = f"the device on {port}" if port else "the board"
    return _connect(connect, where, lambda obstacle: ports.remedy(obstacle, port, bench))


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
        return Capture("fault", fault=fault.kind, problem=message_of(fault), log=board.console.text)
    except LinkDamage as damage:
        return Capture("invalid", problem=str(damage), log=board.console.text)
    except BoardLost as lost:
        if lost.obstacle in ("crashing", "brownout", "other_usb", "no_permission"):
            raise RigError(
                "The device does not come back: " + message_of(lost), ports.REMEDIES[lost.obstacle]
            ) from None
        raise RigError(
            "The device is gone: " + message_of(lost), "Reconnect it, then go on with `rig run --resume`."
        ) from None
    except Unsuitable as error:
        raise _unsuitable("the device", error) from None
    except PipelineNotFound as error:
        raise RigError(message_of(error) + "\nCheck the command given to --pipeline.") from None
    capture = Capture("captured", samples, log=board.console.text, free_heap_bytes=board.free_heap_bytes)
    if not (reports := board.reports):
        return capture
    return replace(capture, reported=reports.events, frame_times=_frame_times(reports.frames))


def _frame_times(frames: Sequence[tuple[int, int]]) -> FrameTimes | None:
    if not frames:
        return None
    shares = Counter(math.ceil(busy_us * RATE_HZ / (10_000 * samples)) for busy_us, samples in frames)
    busy_us, samples = map(sum, zip(*frames, strict=True))
    overtimes_s = (busy_us / 1e6 - samples / RATE_HZ for busy_us, samples in frames)
    behind_s = max(accumulate(overtimes_s, lambda behind_s, more_s: max(behind_s + more_s, 0), initial=0.0))
    return FrameTimes(
        by_percent=dict(sorted(shares.items())),
        busy_s=busy_us / 1e6,
        audio_s=samples / RATE_HZ,
        behind_s=round(behind_s, 4),
    )
