"""Commands for the bench and its board."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rig.cli import flags
from rig.cli.flags import FirmwareFile, Given, group, option, switch, taking

app = group()


@app.command()
@taking(flags.PORT, flags.BENCH)
def doctor(
    given: Given,
    path: Literal["inject", "acoustic"] | None = option("Check for this path. Default: all there is."),
) -> None:
    """Check that the bench works: port, link, microphones, loudspeaker and broker.

    \b
    Example:
      rig doctor --port /dev/ttyACM0
    """
    from rig.reports.bench import show_checks
    from rig.workflows.doctor import doctor

    raise typer.Exit(show_checks(doctor(given.job(), path)))


@app.command()
@taking(flags.BENCH)
def calibrate(
    given: Given,
    distance: float = option(
        "From the loudspeaker to the device and the meter. Default: 1.", "METRES", min=0.01, default=1
    ),
    weighting: Literal["A", "C", "Z"] = option("The meter's. Default: A.", case_sensitive=False, default="A"),
    reading: str | None = option("The meter's reading. Default: ask while the noise plays.", "DB"),
    days: int = option("How long it holds. Default: 90.", "N", min=1, max=3650, default=90),
) -> None:
    """Set the loudspeaker's level with a sound meter. It plays pink noise, and asks for the reading.

    \b
    Example:
      rig calibrate --distance 2 --weighting A
    """
    from rig.bench import calibration
    from rig.reports.screen import say_each

    job = given.job()
    say_each(calibration.calibrate(job.load_bench(), reading, weighting, distance, days, job.progress.say))


@app.command()
@taking(flags.PORT, flags.BENCH)
def flash(given: Given, firmware: FirmwareFile) -> None:
    """Flash firmware, and confirm that the board runs it.

    \b
    Example:
      rig flash firmware/build
    """
    from rig.reports.screen import say
    from rig.workflows.doctor import flash

    say(f"The device now runs {flash(given.job(), firmware)}.")


@app.command()
@taking(*flags.FAULT, flags.PIPELINE, flags.DEVICE, flags.BENCH)
def device(
    given: Given,
    listen: str = option(
        "pty, or socket://HOST:PORT. Default: a free port on 127.0.0.1.",
        "WHERE",
        default="socket://127.0.0.1:0",
    ),
    mic: str | None = option('A sound input as its microphone: part of its name, or "default".', "NAME"),
    alert: bool = switch("Publish the alert of bench.yaml on hearing a help phrase.", "--alert"),
    faults: bool = switch("List the faults, and exit.", "--faults"),
) -> None:
    """Serve a virtual device, a pipeline or a native build, to try a bench with no board.

    It prints its port, and runs until Ctrl-C. It can be flashed, and then takes the image's name.

    \b
    Example:
      rig device --listen socket://127.0.0.1:7777 &
      rig run --path inject --port socket://127.0.0.1:7777
    """
    from rig.reports.bench import show_faults
    from rig.workflows.device import serve_device

    def announce(port: str) -> None:
        print(port, flush=True)
        print(f"A virtual device is listening. Try: rig doctor --port {port}", file=sys.stderr)

    if faults:
        show_faults()
    else:
        serve_device(given.job(), listen, mic, alert=alert, announce=announce)


@app.command()
def export(
    what: Literal["firmware", "host"], directory: Annotated[Path, typer.Argument(metavar="DIR")]
) -> None:
    """Copy out the C sources, or the bench's files and workflows.

    \b
    Example:
      rig export firmware rig-bridge && make -C rig-bridge/native
    """
    from rig.suite import creating

    creating.export(what, directory)
    print(f"Wrote {directory}")
