"""The C core in this process, one call at a time, with a clock and a port that the test controls."""

import ctypes

from firmware_bridge import protocol as wire
from support.peer import to_bytes

USE_MICROPHONE, INJECTED, WAIT = range(3)
HEARD = b"\x55\x55"  # every sample from the probe's microphone
_Write = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class Probe:
    def __init__(self, library, window_samples=2048):
        self._library, self._callback, self._writes = library, _Write(self._write), []
        self._bridge = ctypes.byref(ctypes.c_char.in_dll(library, "bridge"))
        self.clock_ms = ctypes.c_uint32.in_dll(library, "clock_ms")
        self.clock_ms.value = 2**32 - 1000  # about to wrap
        self.port_full, self._channels = False, 1
        library.probe_boot.restype = ctypes.c_bool
        self.booted = library.probe_boot(self._callback, window_samples)

    def _write(self, _context, frame, size):
        if not self.port_full:
            self._writes.append(ctypes.string_at(frame, size))
        return not self.port_full

    def sent(self):
        """The messages since last asked. Each write must have held exactly one."""
        writes, self._writes = self._writes, []
        return [message for (message,) in (wire.Parser().feed(write) for write in writes)]

    def receive(self, *items):
        data = to_bytes(items)
        self._library.rig_bridge_receive(self._bridge, data, ctypes.c_size_t(len(data)))
        return self.sent()

    def status(self):
        return self.receive(wire.Poll(0, 1))[-1]

    def declare(self, layout):
        self._library.rig_bridge_declare_channels.restype = ctypes.c_bool
        if taken := self._library.rig_bridge_declare_channels(self._bridge, layout.encode()):
            self._channels = len(layout)
        return taken

    def input(self, count, heard=None):
        heard = heard or HEARD * count * self._channels
        samples = ctypes.create_string_buffer(heard, len(heard))
        return self._library.rig_bridge_input(self._bridge, samples, ctypes.c_size_t(count)), samples.raw

    def output(self, pcm):
        self._library.rig_bridge_output(self._bridge, pcm, ctypes.c_size_t(len(pcm) // 2))

    def offer_reset(self, reset):
        self._reset = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _context: reset())
        self._library.rig_bridge_offer_reset(self._bridge, self._reset, None)

    def event(self, label):
        self._library.rig_bridge_event(self._bridge, label)

    def frame_time(self, busy_us, count):
        self._library.rig_bridge_frame_time(self._bridge, busy_us, ctypes.c_size_t(count))

    def overruns(self, count):
        self._library.rig_bridge_overruns(self._bridge, count)
