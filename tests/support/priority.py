"""Sound that has to wait for a core runs dry, so it goes ahead of the other tests where that is allowed."""

import os
from contextlib import contextmanager, suppress


@contextmanager
def ahead_of_other_tests():
    """Processes that start meanwhile stay ahead."""
    before = os.getpriority(os.PRIO_PROCESS, 0)
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, before - 5)
    try:
        yield
    finally:
        os.setpriority(os.PRIO_PROCESS, 0, before)
