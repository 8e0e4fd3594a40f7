"""Settings of the whole process, which suit a command that works through minutes of audio and then ends."""

import atexit
import ctypes
import gc
import platform

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, collecting is a tenth of a cached run
_LARGEST_REUSED_BYTES = 16 << 20  # two minutes of audio in floating point
_M_ARENA_MAX, _ARENAS = -8, 2  # see mallopt(3)


def tune_process() -> None:
    """For the command only. A program that imports the rig keeps its own settings."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the last collection would walk every object, only to free it sooner
    # glibc hands big blocks back to the kernel, so that each new array of audio faults its pages in again.
    # Once it has freed a block of some size, it keeps those up to that size for reuse: see mallopt(3).
    bytes(_LARGEST_REUSED_BYTES)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each of the recogniser's many threads keeps memory of its own, 300 MB in all.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
