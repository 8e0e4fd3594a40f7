"""A private PulseAudio daemon that stands in for a room, for the tests and the benchmark."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ALSA = """\
pcm.room_speaker { type pulse device room hint { show on } }
pcm.room_microphone { type pulse device room.monitor hint { show on } }
pcm.dead_microphone { type pulse device elsewhere.monitor hint { show on } }
pcm.dead_speaker { type pulse device elsewhere hint { show on } }
"""
_START_S = 30


@contextmanager
def sound_server() -> Iterator[dict[str, str]]:
    """Yields the variables with which room_microphone hears room_speaker, and not dead_speaker."""
    with tempfile.TemporaryDirectory(prefix="pulse") as home:
        Path(home, ".asoundrc").write_text(_ALSA)
        variables = {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/socket"}
        modules = [
            f"module-null-sink sink_name={name} rate=48000 norewinds=1" for name in ("room", "elsewhere")
        ]
        modules.append(f"module-native-protocol-unix auth-anonymous=1 socket={home}/socket")
        words = [
            "pulseaudio",
            "-n",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            *(f"--load={m}" for m in modules),
        ]
        with subprocess.Popen(words, env=os.environ | variables, stderr=subprocess.DEVNULL) as daemon:
            try:
                deadline = time.monotonic() + _START_S
                while not Path(home, "socket").exists():
                    if daemon.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"PulseAudio did not start: {' '.join(words)}")
                    time.sleep(0.05)
                yield variables
            finally:
                daemon.kill()
