"""A bare host for tests: it sends what it is told to, and hides nothing that comes back."""

import os
import random
import select
import subprocess
import time
import zlib
from collections import deque
from pathlib import Path

from cobs import cobs

from firmware_bridge import protocol as wire
from support.native import DEVICE, WARNINGS, run_tool

C_DIR = Path(__file__).parent / "c"
CORE = DEVICE / "rig_bridge" / "core"
PATIENCE_S = 30  # reached only when a test fails


def compile_with_core(out, *arguments, compiler="cc", libraries=()):
    core = [f"-I{CORE}", f"-I{DEVICE / 'native'}", *CORE.glob("*.c")]
    run_tool(compiler, "-std=c11", *WARNINGS, *core, *arguments, *libraries, "-o", out)
    return out


def noise(samples, seed=0):
    return random.Random(seed).randbytes(2 * samples)


def frame(kind, payload=b"", *, stream=0, version=wire.VERSION):
    """Any frame with a sound CRC, whether or not it is a valid message."""
    body = bytes([version, kind]) + stream.to_bytes(2, "little") + payload
    return b"\0\xf5" + cobs.encode(body + zlib.crc32(body).to_bytes(4, "little")) + b"\0"


def to_bytes(items):
    return b"".join(item if isinstance(item, bytes) else wire.encode(item) for item in items)


def joined_audio(messages):
    """The PCM of the AudioOut messages, which must leave no gap."""
    pcm = b""
    for message in messages:
        if isinstance(message, wire.AudioOut):
            assert message.first_sample == len(pcm) // 2
            pcm += message.pcm
    return pcm


class Program:
    """A device on a child's stdin and stdout. It must exit cleanly when its input ends."""

    def __init__(self, *command):
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def write(self, data):
        self._process.stdin.write(data)

    def read(self, timeout_s):
        if not select.select([self._process.stdout], [], [], timeout_s)[0]:
            return b""
        data = os.read(self._process.stdout.fileno(), 65536)
        assert data, f"the device exited with status {self._process.wait()}"
        return data

    def close(self):
        try:
            self._process.communicate(timeout=PATIENCE_S)
        finally:
            self._process.kill()
        assert self._process.returncode == 0


class Peer:
    def __init__(self, transport):
        self.transport, self._parser, self._unread = transport, wire.Parser(), deque()
        self._serial = random.randrange(1, 30_000)  # a board may still hold frames from an earlier run
        self._in_step = False
        self.hello = self.ask_hello()
        self._in_step = True

    def fresh_number(self):
        self._serial += 1
        return self._serial

    def send(self, *items):
        """Items are messages, or raw bytes."""
        self.transport.write(to_bytes(items))

    def until(self, wanted):
        """Every message up to and including the first that is wanted."""
        messages, deadline = [], time.monotonic() + PATIENCE_S
        while not (messages and wanted(messages[-1])):
            assert time.monotonic() < deadline, f"the device sent only {str(messages[-5:])[:2000]}"
            if not self._unread:
                self._unread += self._parser.feed(self.transport.read(0.5))
            elif isinstance(event := self._unread.popleft(), wire.Message):
                messages.append(event)
            elif self._in_step:
                assert isinstance(event, wire.Text)
        return messages

    def until_state(self, state):
        return self.until(lambda message: isinstance(message, wire.Status) and message.state == state)

    def ask_hello(self):
        token = self.fresh_number()
        self.send(wire.HelloRequest(0, token))
        return self.until(lambda message: isinstance(message, wire.Hello) and message.token == token)[-1]

    def exchange(self, *items):
        """Send the items and a Poll. Return what came before the Poll's answer, and the answer."""
        token = self.fresh_number()
        self.send(*items, wire.Poll(0, token))
        *before, status = self.until(lambda reply: isinstance(reply, wire.Status) and reply.token == token)
        return before, status

    def start(self, source):
        """Returns the Status that answers the Start."""
        stream = self.fresh_number()
        self.send(wire.Start(stream, source))
        return self.until(lambda message: message.stream == stream)[-1]

    def inject(self, stream, pcm, frame_samples=wire.MAX_FRAME_SAMPLES):
        """Send all of `pcm` within the credit, never polling. Return the messages that came meanwhile."""
        messages, sent, consumed = [], 0, 0
        while sent < len(pcm) // 2:
            count = min(frame_samples, consumed + self.hello.window_samples - sent)
            if count:
                self.send(message := wire.AudioIn(stream, sent, pcm[2 * sent : 2 * (sent + count)]))
                sent += len(message.pcm) // 2
            else:
                messages += self.until(lambda message: isinstance(message, wire.Status))
                assert messages[-1].state == wire.State.RUNNING
                consumed = messages[-1].consumed
        return messages

    def play(self, source, pcm, frame_samples=wire.MAX_FRAME_SAMPLES):
        """A whole stream. Returns the audio that came back, and the last Status."""
        stream = self.start(source).stream
        messages = self.inject(stream, pcm, frame_samples)
        self.send(wire.End(stream, len(pcm) // 2))
        messages += self.until_state(wire.State.DONE)
        assert {message.stream for message in messages} == {stream}
        return joined_audio(messages), messages[-1]
