"""Commands that make a suite, run it and accept its results."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from rig.cli import flags
from rig.cli.flags import Given, group, option, switch, taking
from rig.errors import RigError
from rig.invocation import from_here

app = group()


@app.command()
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    empty: bool = switch("Leave out the starter fixtures and their baseline.", "--empty"),
) -> None:
    """Make a test suite. Unless --empty, it starts with 120 synthetic care-home recordings.

    \b
    Example:
      rig init demo
    """
    from firmware_bridge.shell import quote
    from rig.reports.screen import say
    from rig.suite.creating import create_suite

    create_suite(directory, empty=empty)
    then = "fixtures import MANIFEST.csv --consent REF" if empty else "run"
    say(f"Made {'an empty suite' if empty else 'a suite of synthetic starter clips'} in {directory}.")
    say(f"Next: rig -C {quote(str(directory))} {then}")


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise RigError(f'--shard is "{text}". Write I/N with I from 1 to N, such as 2/4.')
    return int(parts[1]), int(parts[2])


@app.command()
@taking(*flags.PLANNING, *flags.FAULT, *flags.PLAYING, flags.NO_CACHE, flags.SCHEDULER, flags.SHOW_RESTRICTED)
def run(
    given: Given,
    tier: Literal["smoke", "full"] | None = option("Default: smoke."),
    only: list[str] | None = option("Fixtures by id, from any tier. May be repeated.", "GLOB"),
    help_runs: int | None = option("Repetitions of each call for help.", "N"),
    build: str | None = option("Run this first. If it fails, nothing is measured.", "CMD"),
    resume: bool = switch("Go on with the run in --out, else the last unfinished.", "--resume"),
    fail_fast: bool = switch("Stop as soon as a failure is certain.", "--fail-fast"),
    shard: str | None = option("Run part I of N. `rig judge` joins the parts.", "I/N"),
    bisect: bool = switch(
        "For `git bisect run`: exit 125 in place of 2, and ask of a call only whether it is heard.",
        "--bisect",
    ),
) -> None:
    """Play the suite through a build, and give a verdict.

    \b
    Examples:
      rig run
      rig run --tier full --path acoustic
      rig run --only 'quiet_help-*' --pipeline ./my_dsp
    """
    from rig.reports.terminal import show_report
    from rig.workflows.run import execute, refuse

    try:
        job = given.job(
            tier=tier, only=only, help_runs=help_runs, build=build, shard=_shard(shard), bisect=bisect or None
        )
    except RigError as error:
        done = refuse(given.job(with_options=False), error)
        show_report(done.report, done.folder, show_restricted=False)
        raise typer.Exit(2) from None
    done = execute(job, resume=resume, fail_fast=fail_fast)
    show_report(done.report, done.folder, show_restricted=job.show_restricted)
    if bisect and done.interrupted:
        raise typer.Exit(130)  # ends the bisection
    raise typer.Exit(125 if bisect and done.report.exit_code == 2 else done.report.exit_code)


@app.command()
@taking(flags.SHOW_RESTRICTED)
def judge(
    given: Given,
    folders: Annotated[list[Path], typer.Argument(metavar="RUN_DIR...")],
    out: Path | None = option("Default: the run's own directory, or a new one for shards.", "DIR"),
) -> None:
    """Apply the gates to a stored run again, or join shards. It plays and transcribes nothing.

    \b
    Example:
      rig judge shard-1 shard-2 --out merged
    """
    from dataclasses import replace

    from rig.reports.terminal import show_report
    from rig.workflows.judge import judge_again

    done = judge_again(job := replace(given.job(), out=out), folders)
    show_report(done.report, done.folder, show_restricted=job.show_restricted)
    raise typer.Exit(done.report.exit_code)


@app.command()
@taking(flags.PATH, flags.RUNS, *flags.PLAYING, flags.SCHEDULER)
def prove(
    given: Given,
    repeats: int = option("Runs of the unchanged build. Default: 20.", "N", min=0, max=1000, default=20),
    faults: bool = option(
        "Try the fault catalogue. Default: on the virtual device.", None, "--faults/--no-faults", default=True
    ),
    tier: Literal["smoke", "full"] | None = option("For A/A and faults. Default: smoke."),
) -> None:
    """Check that the gates pass a good build and catch faults.

    Exits 1 on a false block, or on a fault that is missed or misnamed.

    \b
    Examples:
      rig prove
      rig prove --repeats 0 --no-faults    # word losses only: no model calls
    """
    from rig.reports.proof import show_proof
    from rig.reports.screen import say
    from rig.workflows.prove import prove

    proof, file = prove(given.job(tier=tier, purpose="proof"), repeats=repeats, faults=faults)
    show_proof(proof)
    say(f"Wrote {from_here(file)}")
    raise typer.Exit(0 if proof.holds else 1)
