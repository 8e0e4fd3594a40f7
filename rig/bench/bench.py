"""bench.yaml, which describes one bench, and the lock that keeps two jobs off it."""

import getpass
import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BeforeValidator, Field, model_validator

from firmware_bridge.transport import DEFAULT_BAUD
from rig import yamlfile
from rig.errors import RigError
from rig.schema import FilePath, Name, Section, Text
from rig.text import Say

Seconds = Annotated[float, Field(gt=0)]
Channel = Annotated[int, Field(ge=1, le=64)]


def _without_separators(value: object) -> object:
    """As in 921,600 and 2 000 000. A baud rate has no fraction, so neither can mean anything else."""
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", value.strip()):
        return re.sub(r"\D", "", value)
    return value


# The ESP32-S3's UART goes up to 5 Mbit/s.
Baud = Annotated[int, BeforeValidator(_without_separators), Field(ge=9_600, le=5_000_000)]


class SpeakerSettings(Section):
    device: Text | None = None  # part of its name; by default the system's output
    channel: Channel = 1
    noise_channel: Channel | None = None
    speech_db_spl: Annotated[float, Field(ge=20, le=100)] = 60

    @model_validator(mode="after")
    def _two_channels(self) -> Self:
        if self.channel == self.noise_channel:
            raise ValueError("noise_channel is the speech channel. Leave it out to mix the two.")
        return self


class PlaybackSettings(Section):
    """Commands that make the product itself play, for a condition with `playback`."""

    command: Text
    stop: Text | None = None  # for playback that does not end when `command` is ended


class AlertSettings(Section):
    """How the product's own help alert looks on the broker."""

    topic: Text
    match: Annotated[tuple[Text, ...], Field(min_length=1)]
    id_key: Text | None = None
    settle_s: Annotated[float, Field(ge=0, le=300)] = 2
    probe: bool = False  # whether the rig may publish on the topic, where any message may page a nurse

    @model_validator(mode="after")
    def _one_topic(self) -> Self:
        if {"+", "#"} & set(self.topic):
            raise ValueError("a wildcard would take other devices' alerts. Give this device's own topic.")
        return self


class BrokerSettings(Section):
    host: Text
    port: Annotated[int, Field(ge=1, le=65_535)] | None = None
    tls: bool = False
    ca_file: FilePath | None = None
    prefix: Annotated[Text, Field(pattern=r"^[^+#]+$")] = "cores3-rig"
    alert: AlertSettings | None = None


class BenchSettings(Section):
    format: Literal[1] = 1
    name: Name = "default"
    port: Text | None = None
    serial_number: Text | None = None
    baud: Baud = DEFAULT_BAUD
    power_cycle: Text | None = None
    timeout_s: Seconds = 5
    reconnect_s: Seconds = 15
    lag_s: Annotated[float, Field(ge=0, le=10)] = 0.2
    lock_wait_s: Annotated[float, Field(ge=0)] = 600
    speaker: SpeakerSettings = SpeakerSettings()
    reference_microphone: Text | None = None
    playback: PlaybackSettings | None = None
    mqtt: BrokerSettings | None = None


@dataclass(frozen=True)
class Bench:
    settings: BenchSettings
    folder: Path  # where its calibration is kept

    @contextmanager
    def lock(self, job: str, say: Say) -> Iterator[None]:
        """Keeps other jobs off it. The system holds the lock, so it ends however this process does."""
        name, wait_s = self.settings.name, self.settings.lock_wait_s
        path = Path(os.environ.get("RIG_LOCK_DIR") or tempfile.gettempdir()) / f"cores3-rig-{name}.lock"
        note = path.with_suffix(".holder")
        lock = FileLock(path, mode=0o666, is_singleton=True)  # one process may take it again

        def holder() -> str:
            return note.read_text("utf-8", "replace") if note.exists() else "another job"

        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f'Bench "{name}" is held by {holder()}. Waiting up to {wait_s:g} s.')
            try:
                lock.acquire(timeout=wait_s)
            except Timeout:
                raise RigError(
                    f'Bench "{name}" is still held by {holder()}. '
                    "Try later, or raise lock_wait_s in bench.yaml."
                ) from None
        try:
            # The note may be another user's, and a container's user nameless.
            with suppress(OSError, KeyError):
                who = f"{getpass.getuser()}@{socket.gethostname()}, process {os.getpid()}"
                note.write_text(f"{job} ({who}, since {datetime.now(UTC):%Y-%m-%d %H:%M} UTC)", "utf-8")
                note.chmod(0o666)
            yield
        finally:
            lock.release()


def load_bench(root: Path, named: Path | None = None) -> Bench:
    """From --bench, else RIG_BENCH, else the suite's bench.yaml, else the defaults."""
    path = named or Path(os.environ.get("RIG_BENCH") or root / "bench.yaml")
    if path == root / "bench.yaml" and not named and not path.exists():
        return Bench(BenchSettings(), root)
    return Bench(yamlfile.load(path, BenchSettings)[0], path.parent)
