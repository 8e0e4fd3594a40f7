"""Commands that decide a release."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli import flags
from rig.cli.flags import Given, group, option, switch, taking
from rig.invocation import from_here

app = group()


@app.command()
@taking(flags.SEED, *flags.PLAYING, flags.SCHEDULER, flags.SHOW_RESTRICTED)
def qualify(
    given: Given,
    firmware: Annotated[
        Path | None, typer.Argument(metavar="[BUILD]", help="The bench's build directory, or its image.")
    ] = None,
    ships: Path | None = option("The same release, built for residents with the bridge off.", "FIRMWARE"),
    soak: list[Path] | None = option("A finished soak of this image. May be repeated.", "RUN_DIR"),
    tester: str = option("Who runs it, for the record.", "CODE", default=""),
    rehearsal: bool = switch("Practise: over loopback with no BUILD, or on a virtual device.", "--rehearsal"),
    resume: bool = switch("Carry on with one that could not measure.", "--resume"),
) -> None:
    """Test a release on the bench, and seal the evidence.

    It flashes the bench build, runs the doctor, and runs the full tier over both hardware paths.

    \b
    Examples:
      rig qualify --rehearsal
      rig qualify build/bench --ships build/residents --decision 'release 2.4' --tester QA-7
    """
    from rig.invocation import advice
    from rig.qualification.progress import Request
    from rig.reports.files import add_to_step_summary
    from rig.reports.screen import say, say_each
    from rig.reports.terminal import show_conclusion, show_report
    from rig.store.directory import QUALIFICATION_PAGE
    from rig.workflows.qualify import qualify

    request = Request(firmware=firmware, ships=ships, soaks=soak or (), tester=tester, rehearsal=rehearsal)
    sealed = qualify(job := given.job(), request, resume=resume)
    add_to_step_summary(sealed.bundle.parent)
    for done in sealed.results:
        show_report(done.report, done.folder, show_restricted=job.show_restricted)
    say("")
    say_each(sealed.summary)
    say(f"Sealed {from_here(sealed.bundle)}. Read {from_here(sealed.bundle.with_name(QUALIFICATION_PAGE))}.")
    say_each(
        f"Commit {from_here(file)}, so that later releases are compared with this." for file in sealed.kept
    )
    found = sealed.conclusion
    if found.verdict == "could_not_measure":
        say(advice("Once the bench is mended, `rig qualify --resume` carries on."))
    raise typer.Exit(show_conclusion(found.reasons, found.verdict, str(found), digest=sealed.digest))


@app.command()
def verify(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE")],
    digest: str | None = option("The digest that was signed. Any other fails.", "SHA256"),
) -> None:
    """Check a sealed bundle of evidence, offline. It derives the verdict again, and exits 2 on any change.

    \b
    Example:
      rig verify evidence.zip --digest sha256:9f2c...
    """
    from rig.reports.screen import say, say_each
    from rig.reports.terminal import show_conclusion
    from rig.workflows.verify import verify

    verified = verify(bundle, digest)
    say_each(verified.summary())
    if digest is None:
        say("Anyone can seal a bundle, so compare this digest with the one that was signed.")
    found = verified.conclusion
    raise typer.Exit(show_conclusion(found.reasons, found.verdict, str(found), digest=verified.digest))


@app.command()
@taking(flags.PATH, flags.SEED, *flags.FAULT, *flags.PLAYING)
def soak(
    given: Given,
    hours: float = option("Of audio to play.", "H", min=0.001, max=1000, default=...),
    call_every: float = option(
        "Mean time between calls for help. Default: 300.", "SECONDS", min=1, default=300
    ),
    background: list[Path] | None = option("A recording, in place of the suite. May be repeated.", "FILE"),
) -> None:
    """Play hours of background with occasional calls for help. The device is not reset.

    Exits 1 on any missed call, false alarm, crash or damage to the signal, and if an alert, event,
    frame_time or heap gate fails. An accepted call is held to its own rate.

    \b
    Example:
      rig soak --hours 8 --path acoustic --background day-room.flac
    """
    from rig.gates.suite import load_suite
    from rig.reports.files import add_to_step_summary
    from rig.reports.screen import say_each
    from rig.reports.terminal import show_conclusion
    from rig.reports.wording import HEADLINES
    from rig.workflows.soak import soak

    job = given.job()
    done, file = soak(job, load_suite(job.root), hours=hours, every_s=call_every, background=background or [])
    say_each(done.summary())
    add_to_step_summary(file.parent)
    raise typer.Exit(
        show_conclusion(
            done.reasons(), done.verdict, HEADLINES[done.verdict], after=f"  Report: {from_here(file)}"
        )
    )
