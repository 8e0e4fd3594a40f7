"""Looking at a run while it goes on, for a failure that no later trial could undo."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from rig.recorded_run import Run

# The least pause between two looks, and how many times the last look's own work it has to be.
_PACE_TO_STOP, _PACE_TO_TELL = (0.1, 3), (2.0, 50)
_SHARE_OF_RUN = 0.03  # of the time so far, that a failure may go unseen


@dataclass(frozen=True)
class FailureWatch:
    """The pipeline judges nothing itself, so a workflow brings `certain_failure`."""

    certain_failure: Callable[[Run], str | None]  # of the run so far, in a few words that may be shown
    stops: bool  # the run, which otherwise goes on to its end

    def until_failure(self, so_far: Callable[[], Run], over: threading.Event) -> str | None:
        """Returns the failure, or None once the run is `over`."""
        least_s, times = _PACE_TO_STOP if self.stops else _PACE_TO_TELL
        pause_s, seen, since = least_s, None, time.monotonic()
        while not over.wait(max(pause_s, _SHARE_OF_RUN * (time.monotonic() - since))):
            run, began = so_far(), time.thread_time()
            sizes = [
                len(each) for each in (run.attempts, run.measured, run.analyses, run.unbroken, run.canaries)
            ]
            if sizes != seen:
                if failure := self.certain_failure(run):
                    return failure
                pause_s, seen = max(least_s, times * (time.thread_time() - began)), sizes
        return None
