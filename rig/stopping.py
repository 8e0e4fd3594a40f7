"""A cancelled job and a closed terminal end the rig as Ctrl-C does, so that it tidies up after itself."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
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
