"""What a run tests: the program that its options name, or else the one in gates.yaml."""

import subprocess
from contextlib import suppress
from pathlib import Path

from firmware_bridge import child
from firmware_bridge.exits import describe_exit
from rig.baseline.file import baseline_path, load_baseline
from rig.errors import RigError
from rig.records import Setup, System
from rig.runs.job import Job
from rig.suite.fixtures import GATES
from rig.suite.suite import Suite

_BUILD_GRACE_S = 3  # make then deletes a half-written target


class NothingUnderTest(RigError):
    """The team's DSP was left out, so a pass would say nothing of it."""


def with_under_test(job: Job, suite: Suite) -> Job:
    """--pipeline or --device replaces all that gates.yaml names, and --build only its build."""
    named, options = suite.config.under_test, job.options
    if not named or options.path != "loopback" or (options.pipeline, options.device) != (None, None):
        return job
    return job.with_options(device=named.device, pipeline=named.pipeline, build=options.build or named.build)


def folder_for(command: str | None, suite: Suite) -> Path:
    """A command of gates.yaml runs in the suite's directory, and any other in the current one."""
    named = suite.config.under_test
    return suite.root if named and command in (named.build, named.device, named.pipeline) else Path()


def built(job: Job, suite: Suite) -> Job:
    """Every command calls this once before it plays, so that none tests yesterday's program."""
    job = with_under_test(job, suite)
    if not (command := job.options.build):
        return job
    job.progress.say(f"Building: {command}")
    process = child.start(command, cwd=folder_for(command, suite), stdin=subprocess.DEVNULL)
    try:
        status = child.wait(process)
    except KeyboardInterrupt:
        child.end(process, _BUILD_GRACE_S)
        raise
    if status:
        raise RigError(f'The build "{command}" {describe_exit(status)}, so there is nothing to measure.')
    return job


def why_no_dsp(system: System, suite: Suite, baseline: Setup | None) -> str | None:
    """None unless the team is known to have a DSP, and `system` is the virtual device without one."""
    if not system.firmware or system.has_dsp:
        return None
    if suite.config.under_test and system.path == "loopback":
        return f"This run tested no DSP, and {GATES} names one with under_test. Run again."
    if not (baseline and baseline.system.has_dsp):
        return None
    return (
        f"No DSP is under test, and the baseline is of {baseline.system.firmware}. "
        f"Give its --pipeline or --device, or name it once with under_test in {GATES}. "
        f"If the product no longer has one, delete {baseline_path(Path(), system).as_posix()}."
    )


def require_dsp(suite: Suite, system: System) -> None:
    baseline = None
    with suppress(RigError):  # judging says what is wrong with it
        baseline = None if system.has_dsp else load_baseline(suite.root, system)
    if why := why_no_dsp(system, suite, baseline):
        raise NothingUnderTest(why)
