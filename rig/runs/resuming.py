"""Whether a stored run may go on: all that it was made with has to be as it was."""

from collections.abc import Sequence
from pathlib import Path

from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.paths.memory import Mishap
from rig.recorded_run import Run
from rig.records import OTHER_SOUND, OTHER_WORDS, SAMENESS_STEP, Step
from rig.runs import sameness
from rig.runs.analyser import hear_canaries
from rig.runs.resources import Resources
from rig.runs.start import failed_step


class CannotResume(RigError):
    def __init__(self, folder: Path, changed: Sequence[str]) -> None:
        self.changes = f"the {' and the '.join(changed)} changed"
        super().__init__(f"Cannot resume {folder}: {self.changes}. Start a new run.")


def require_unchanged(earlier: Run, suite: GatedSuite, resources: Resources, folder: Path) -> Step | None:
    """The step, if any, is a fault of the device's on the way. It fails the run as any other does."""
    header = resources.header
    if changed := earlier.header.differences(header):
        raise CannotResume(folder, changed)
    may_have_changed = earlier.canaries and not header.recogniser.is_pinned
    if may_have_changed and earlier.canaries[0].mostly_differ_from(hear_canaries(suite, resources)):
        raise CannotResume(folder, [OTHER_WORDS])
    if not sameness.needs_check(header.options, header.system):
        return None
    path, stimuli = resources.path, resources.stimuli
    gated = any(gate.TRAITS.reads in ("decisions", "time") for gate in suite.required_for(header.options))
    try:
        if not sameness.sounds_as_before(path, earlier, stimuli, folder):
            raise CannotResume(folder, [OTHER_SOUND])
        if gated and not sameness.reports_as_before(path, earlier, stimuli):
            raise CannotResume(folder, ["device's events or frame times"])
    except Mishap as mishap:
        return failed_step(path, mishap, SAMENESS_STEP)
    return None
