"""Which state a run's trials start from: the baseline's, so that they compare, or else a measured one."""

from rig.errors import RigError
from rig.paths.memory import NoCapture
from rig.paths.state import OpenPath
from rig.records import MEMORY_STEP, Start, Step, observed
from rig.runs.job import Job
from rig.store.cache import Cache


def choose_start(job: Job, path: OpenPath, wanted: Start | None) -> tuple[Start | None, Step | None]:
    """The step, if any, is a fault of the device's on the way."""
    if not (device := path.device) or not (firmware := path.system.firmware):
        return None, None
    if wanted and not wanted.afresh:
        return wanted, None
    try:
        method = path.offered()
    except NoCapture as crash:  # as it was restarted
        return (wanted or Start(method="restart")).replaced(method="restart"), failed_step(path, crash)
    if wanted:
        return wanted.replaced(method=method), None

    def measure() -> dict[str, object]:
        if method != "restart":
            job.progress.say("Measuring how long the DSP remembers.")
        return device.memory(method).model_dump()

    cache = Cache("memory", enabled=job.options.cache and not firmware.virtual)
    try:
        return Start.model_validate(cache.remember(firmware.elf_sha256, method, measure)), None
    except NoCapture as failure:
        return Start(method=method), failed_step(path, failure)


def failed_step(path: OpenPath, failure: NoCapture, name: str = MEMORY_STEP) -> Step:
    """A fault of the device's is never passed over. Raises RigError if it was the link that failed."""
    if (capture := failure.capture).status == "invalid":
        what = "measure how long the DSP remembers" if name == MEMORY_STEP else "probe the device"
        raise RigError(f"Could not {what}: {failure}", "Run `rig doctor`.")
    return Step(name=name, status="fault", problem=path.problem_of(capture), **observed(capture))
