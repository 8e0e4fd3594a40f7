"""Which alerts are answers to a call, on a clock that the test winds."""

from types import SimpleNamespace

import numpy as np
import pytest

from rig.audio.samples import RATE_HZ
from rig.capture import Capture, Stimulus
from rig.paths import alerts

BEFORE_S, CALL_S = 4, 2


@pytest.mark.parametrize("speed", [1, 20])
@pytest.mark.parametrize(("raised_at_s", "counts"), [(BEFORE_S - 1, False), (BEFORE_S + CALL_S, True)])
def test_what_a_path_waits_for_after_a_call_does_not_move_its_start(monkeypatch, speed, raised_at_s, counts):
    clock = SimpleNamespace(now_s=100.0, monotonic=lambda: clock.now_s)
    clock.sleep = lambda seconds: setattr(clock, "now_s", clock.now_s + seconds)
    watcher = SimpleNamespace(
        arrivals=[], losses=0, has_received=True, settings=SimpleNamespace(settle_s=0),
        subscribed=lambda: True, is_deaf=lambda: False, require_reception=lambda: None,
    )  # fmt: skip

    def capture(_stimulus):
        watcher.arrivals.append(clock.now_s + raised_at_s / speed)
        clock.sleep((BEFORE_S + CALL_S) / speed)
        spoken_at = clock.now_s
        clock.sleep(9)  # for events, and for playback to stop
        return Capture("captured", np.zeros(1, np.int16), spoken_at=spoken_at)

    monkeypatch.setattr(alerts, "time", clock)
    monkeypatch.setattr(alerts, "Watcher", lambda _: watcher)
    call = Stimulus(np.zeros(CALL_S * RATE_HZ), calls_for_help=True, before=np.zeros(BEFORE_S * RATE_HZ))
    found = alerts.AlertPath(SimpleNamespace(capture=capture), None, 1).capture(call)
    assert found.alert.after_s == (0 if counts else None)
