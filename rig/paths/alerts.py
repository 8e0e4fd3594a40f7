"""Crediting each of the product's own help alerts to the trial that caused it."""

import time
from dataclasses import replace

from rig.bench.alerts import Watcher
from rig.bench.bench import Bench
from rig.bench.broker import BrokerError
from rig.capture import Capture, Stimulus
from rig.paths.path import AudioPath
from rig.records import Alert


class AlertPath:
    """Another path, with a wait after each stimulus. Trials never overlap, so neither do their alerts."""

    def __init__(self, path: AudioPath, bench: Bench, deadline_s: float) -> None:
        self._path, self._deadline_s = path, deadline_s
        self._watcher = Watcher(bench)
        try:
            self._watcher.require_reception()
        except BaseException:
            self.close()
            raise
        self._owed = False  # a call has had no alert, and it may yet come

    def capture(self, stimulus: Stimulus) -> Capture:
        watcher = self._watcher
        if not watcher.subscribed():
            raise BrokerError(
                "The MQTT broker is lost, so alerts cannot be watched. "
                "Use `rig run --resume` once it is back."
            )
        losses, began = watcher.losses, time.monotonic()
        capture = self._path.capture(stimulus)
        ended, opened = time.monotonic(), began
        if stimulus.calls_for_help:  # an alert that came before the call began is no answer to it
            spoken = len(stimulus.before) + len(stimulus.speech) - stimulus.tail_samples
            began += ((capture.spoken_at or ended) - began) * len(stimulus.before) / spoken
        self._wait(began, ended, stimulus.calls_for_help)
        first = next((at for at in list(watcher.arrivals) if at >= began), None)
        early = (
            None if self._owed else next((at for at in list(watcher.arrivals) if opened <= at < began), None)
        )
        doubtful = self._owed and first is not None
        self._owed = (self._owed or stimulus.calls_for_help) and first is None
        if capture.status != "captured":
            return capture
        if not watcher.subscribed() or watcher.losses != losses:
            return Capture("invalid", problem="the MQTT broker was lost", log=capture.log)
        if stimulus.calls_for_help and first is None and watcher.is_deaf():
            return Capture("invalid", problem="the MQTT broker stopped delivering alerts", log=capture.log)
        if doubtful:
            problem = "an alert came that may be the late one for an earlier call"
            return Capture("invalid", problem=problem, log=capture.log)
        after_s, early_s = (at and round(at - (capture.spoken_at or ended), 3) for at in (first, early))
        alert = Alert(after_s=after_s, early_s=early_s, reception_proven=watcher.has_received)
        return replace(capture, alert=alert)

    def _wait(self, began: float, ended: float, calls_for_help: bool) -> None:
        """To the deadline, and past a late alert or the copies of one. A flood cannot hold it for ever."""
        arrivals, settle_s = self._watcher.arrivals, self._watcher.settings.settle_s
        while True:
            until = ended + self._deadline_s + settle_s * calls_for_help
            if arrivals and arrivals[-1] >= began:
                until = min(max(arrivals[-1], ended), ended + self._deadline_s + 5 * settle_s) + settle_s
            if time.monotonic() >= until:
                return
            time.sleep(0.02)

    def close(self) -> None:
        self._watcher.close()
