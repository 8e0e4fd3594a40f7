"""Small programs, as a team would write them on any system, and Ctrl-C as a keyboard sends it."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from firmware_bridge import shell
from support.running import started

WINDOWS = sys.platform == "win32"
# Windows sends Ctrl-C only from within a console, to all that share it. This shares one with its command.
_KEYBOARD = """
import ctypes, os, signal, subprocess, sys, threading
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a test runner may have switched it off
signal.signal(signal.SIGINT, lambda *_: None)
def press():
    if os.read(0, 1):
        ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
command = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stdout, stderr=sys.stderr)
threading.Thread(target=press, daemon=True).start()
os._exit(command.wait())
"""


def script(file, source):
    """Writes a Python script, and gives the command line that runs it."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(source, "utf-8")
    return shell.join([sys.executable, "-S", str(Path(file))])


@contextlib.contextmanager
def at_a_keyboard(words, **settings):
    """Yields the process, and a function that presses Ctrl-C in its terminal."""
    if WINDOWS:
        words = [sys.executable, "-S", "-c", _KEYBOARD, *words]
        settings |= {"creationflags": subprocess.CREATE_NO_WINDOW, "stdin": subprocess.PIPE}
    with started(words, start_new_session=True, **settings) as process:

        def press():
            if WINDOWS:
                print(file=process.stdin, flush=True)
            else:
                os.killpg(process.pid, signal.SIGINT)

        yield process, press
