"""Making the product itself speak or play music, with the commands of bench.yaml."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from firmware_bridge import shell
from firmware_bridge.child import Child
from firmware_bridge.exits import describe_exit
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


class Player:
    """One playing. The commands run in `folder`."""

    def __init__(self, settings: PlaybackSettings, folder: Path, values: dict[str, str]) -> None:
        self._settings, self._folder, self._values = settings, folder, values
        self._child: Child | None = None

    def _run(self, command: str) -> Child:
        child = Child(shell.fill(command, self._values), self._folder)
        child.end_input()
        return child

    def start(self) -> None:
        self._child = self._run(self._settings.command)

    def stop(self) -> None:
        """Raises RigError if either command failed."""
        child, self._child = self._child, None
        if not child:
            return
        with closing(child):
            failure = _failure("command", child, status) if (status := child.wait(0)) else None
        if self._settings.stop:
            with closing(self._run(self._settings.stop)) as stopper:
                if (status := stopper.wait(_STOP_TIMEOUT_S)) != 0:
                    failure = failure or _failure("stop", stopper, status)
        if failure:
            raise failure


def _failure(key: str, child: Child, status: int | None) -> RigError:
    errors = quotable(child.take_errors()).strip().rpartition("\n")[2]
    how = "did not finish" if status is None else describe_exit(status)
    return RigError(
        f"playback.{key} in bench.yaml {how}{errors and ': '}{errors}",
        "Mend it, then use `rig run --resume`.",
    )


@contextmanager
def player_of(settings: PlaybackSettings, folder: Path, name: str, sound: Wave) -> Iterator[Player]:
    """However this is left, the product is told to stop."""
    with tempfile.TemporaryDirectory() as scratch:
        write_wav(file := Path(scratch, "playback.wav"), to_samples(sound), durable=False)
        player = Player(settings, folder, {"audio": str(file), "sound": name})
        try:
            yield player
        finally:
            player.stop()
