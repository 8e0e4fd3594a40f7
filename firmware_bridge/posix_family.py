"""A process and all that it starts, held in a process group."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

assert sys.platform != "win32"


class Family:
    """Runs `command` in sh. `settings` are those of subprocess.Popen."""

    def __init__(self, command: str, **settings: Any) -> None:
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            command, shell=True, start_new_session=True, **settings
        )

    def end(self, grace_s: float) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if grace_s:
                os.killpg(self.process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(grace_s)
            os.killpg(self.process.pid, signal.SIGKILL)
