"""From a run's options to an open path."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from rig.audio.microphones import SPACING_M
from rig.bench.bench import load_bench
from rig.bench.devices import connect_board, connect_software, firmware_of, read_faults
from rig.errors import RigError
from rig.options import HARDWARE_PATHS, PathOptions
from rig.paths.acoustic import AcousticPath
from rig.paths.alerts import AlertPath
from rig.paths.injection import InjectionPath
from rig.paths.path import DirectPath
from rig.paths.state import Device, OpenPath
from rig.records import System
from rig.text import Say

SOFTWARE_LAG_S = 1.0


def _refuse_unused(options: PathOptions) -> None:
    """An option that the path ignores would test something other than what was asked."""
    for name in ("pipeline", "fault", "device"):
        if getattr(options, name) is not None and options.path != "loopback":
            hint = "" if name == "device" else f" For the hardware paths, start `rig device --{name}`."
            raise RigError(f"--{name} works on --path loopback, not {options.path}.{hint}")
        if getattr(options, name) == "":
            raise RigError(f"--{name} is empty. Give it a value, or leave it out.")
    read_faults(options)
    if options.device and options.pipeline:
        raise RigError("--device replaces the virtual device, so it takes no --pipeline.")
    if options.port and options.path not in HARDWARE_PATHS:
        raise RigError(f"--path {options.path} uses no port. Add --path inject or --path acoustic.")


def _injected(system: System, spacing_m: float) -> System:
    """The spacing is recorded only where it shapes the audio."""
    several = system.injected_channels.count("M") > 1
    return system.replaced(microphone_spacing_m=spacing_m) if several else system


@contextmanager
def open_path(
    root: Path,
    options: PathOptions,
    job: str,
    say: Say,
    alert_deadline_s: float | None,
    spacing_m: float = SPACING_M,
    cwd: Path = Path(),
) -> Iterator[OpenPath]:
    """`job` names the bench's holder. With a deadline, a hardware path also watches for alerts.

    A pipeline or a device program runs in `cwd`.
    """
    _refuse_unused(options)
    with ExitStack() as stack:
        if options.path == "direct":
            yield OpenPath(System(path="direct"), DirectPath(), DirectPath())
        elif options.path == "loopback":
            faults = read_faults(options) if options.device else []
            board = stack.enter_context(closing(connect_software(options, cwd)))
            injection = InjectionPath(board, SOFTWARE_LAG_S, faults, options.fault_at, spacing_m)
            system = _injected(System(path="loopback", firmware=firmware_of(board.hello)), spacing_m)
            yield OpenPath(system, injection, injection, Device(board, injection, SOFTWARE_LAG_S))
        else:
            bench = load_bench(root, options.bench)
            if alert_deadline_s and not (bench.settings.mqtt and bench.settings.mqtt.alert):
                raise RigError("gates.yaml has an alert gate, so bench.yaml needs mqtt.host and mqtt.alert.")
            stack.enter_context(bench.lock(job, say))
            board = stack.enter_context(closing(connect_board(options.port, bench.settings)))
            system = System(path=options.path, bench=bench.settings.name, firmware=firmware_of(board.hello))
            system, lag_s = _injected(system, spacing_m), bench.settings.lag_s
            device = Device(board, InjectionPath(board, lag_s, spacing_m=spacing_m), lag_s)
            path, no_playback = device.injection, None
            if options.path == "acoustic":
                path = acoustic = stack.enter_context(closing(AcousticPath(board, bench)))
                system, no_playback = acoustic.describe(system), acoustic.why_no_playback()
            watched = path
            if alert_deadline_s:
                watched = stack.enter_context(closing(AlertPath(path, bench, alert_deadline_s)))
            yield OpenPath(system, path, watched, device, no_playback=no_playback)
