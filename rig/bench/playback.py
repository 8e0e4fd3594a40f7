"""Making the product itself speak or play music, with the commands of bench.yaml."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from firmware_bridge import shell
from firmware_bridge.child import Child, ChildFailed
from rig.audio.samples import RATE_HZ, Samples, Wave, to_samples, to_wave, write_wav
from rig.bench.bench import PlaybackSettings
from rig.errors import RigError
from rig.privacy.keys import quotable

_STOP_TIMEOUT_S = 20
_MOMENT = RATE_HZ // 5


def loudest_dbfs(samples: Samples) -> float:
    """Of any fifth of a second, so that a pause in a prompt does not read as its end."""
    moments = to_wave(samples[: len(samples) // _MOMENT * _MOMENT]).reshape(-1, _MOMENT)
    return float(10 * np.log10(moments.var(axis=1).max(initial=1e-10)))


def _require_success(key: str, child: Child, timeout_s: float) -> None:
    try:
        child.require_success(timeout_s)
    except ChildFailed as failure:
        errors = quotable(failure.errors).strip().rpartition("\n")[2]
        raise RigError(
            f"playback.{key} in bench.yaml {failure}{errors and ': '}{errors}",
            "Mend it, then use `rig run --resume`.",
        ) from None


@contextmanager
def player_of(
    settings: PlaybackSettings, folder: Path, name: str, sound: Wave
) -> Iterator[Callable[[], Child]]:
    """Yields what starts the playing. However this is left, the product is then told to stop.

    The commands run in `folder`. Raises RigError if either has failed.
    """

    def run(command: str) -> Child:
        return Child(shell.fill(command, {"audio": str(file), "sound": name}), folder, b"")

    def start() -> Child:
        ending.callback(stop, playing := run(settings.command))
        return playing

    def stop(playing: Child) -> None:
        playing_failed = playing.wait(0)
        playing.close()
        try:
            if settings.stop:
                with closing(run(settings.stop)) as stopper:
                    _require_success("stop", stopper, _STOP_TIMEOUT_S)
        finally:
            if playing_failed:  # the first failure is the one to mend
                _require_success("command", playing, 0)

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as ending:
        write_wav(file := Path(scratch, "playback.wav"), to_samples(sound), durable=False)
        yield start
