"""Which state a run's trials start from: the baseline's, so that they compare, or else a measured one."""

from contextlib import suppress

from rig.baseline.file import Baseline, load_baseline
from rig.errors import RigError
from rig.options import WITHOUT_GATES
from rig.paths.memory import Mishap
from rig.paths.state import OpenPath
from rig.records import MEMORY_STEP, Start, Step, System, observed
from rig.runs.job import Job
from rig.store.cache import Cache


def held_to(job: Job, system: System) -> Baseline | None:
    """The stored baseline, unless the run is to replace it."""
    if job.options.purpose != "baseline":
        with suppress(RigError):  # judging says what is wrong with it
            return load_baseline(job.root, system)
    return None


def _baseline_system(job: Job, baseline: Baseline | None) -> System | None:
    # An older baseline's trials followed on from each other, and a run that is held to it does the same.
    if baseline and (baseline.system.start or job.options.purpose not in WITHOUT_GATES):
        return baseline.system
    return None


def choose_start(
    job: Job, path: OpenPath, baseline: Baseline | None, like: System | None
) -> tuple[Start | None, Step | None]:
    """`like` stands in for the baseline's system. The step, if any, is a fault of the device's on the way."""
    if not (device := path.device) or not (firmware := path.system.firmware):
        return None, None
    like = like or _baseline_system(job, baseline)
    if like and not (like.start and like.start.afresh):
        return like.start, None
    wanted = like.start if like else None
    try:
        method = path.offered()
    except Mishap as mishap:  # it crashed as it was restarted
        return (wanted or Start(method="restart")).replaced(method="restart"), failed_step(path, mishap)
    if wanted:
        return wanted.replaced(method=method), None

    def measure() -> dict[str, object]:
        if method != "restart":
            job.progress.say("Measuring how long the audio path remembers.")
        return device.memory(method).model_dump()

    cache = Cache("memory", enabled=job.options.cache and not firmware.virtual)
    try:
        return Start.model_validate(cache.remember(firmware.elf_sha256, method, measure)), None
    except Mishap as mishap:
        return Start(method=method), failed_step(path, mishap)


def failed_step(path: OpenPath, mishap: Mishap, name: str = MEMORY_STEP) -> Step:
    """A fault of the device's is never passed over. Raises RigError if it was the link that failed."""
    if (capture := mishap.capture).status == "invalid":
        what = "measure how long the audio path remembers" if name == MEMORY_STEP else "check the device"
        raise RigError(f"Could not {what}: {mishap}", "Run `rig doctor`.")
    return Step(name=name, status="fault", problem=path.problem_of(capture), **observed(capture))
