"""A cancelled job and a closed terminal end the rig as Ctrl-C does, so that it tidies up after itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # the last is Ctrl-Break, on Windows
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_WAKE_S = 0.1
_held: list[int] = []


def _heeded() -> list[int]:
    """`nohup` and a shell's background jobs ask for one to be ignored."""
    return [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]


def hold_signals() -> None:
    """Until `interruptible`, which acts on any that came meanwhile."""
    for number in _heeded():
        signal.signal(number, lambda number, _: _held.append(number))


@contextmanager
def interruptible() -> Iterator[None]:
    before = {number: signal.signal(number, signal.default_int_handler) for number in _heeded()}
    try:
        if _held:
            raise KeyboardInterrupt
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def wait_heeding_signals(wait: Callable[[], object]) -> None:
    """For a long wait on other threads, until the end of which Windows would hold Ctrl-C back."""
    over = threading.Event()

    def aside() -> None:
        try:
            wait()
        finally:
            over.set()

    threading.Thread(target=aside, daemon=True).start()
    while not over.wait(_WAKE_S):
        pass
