"""Events and frame times, from the C core to the host."""

from contextlib import closing

import numpy as np
import pytest
from support.native import build_native
from support.peer import C_DIR, noise
from support.probe import Probe

from firmware_bridge import protocol as wire
from firmware_bridge.board import Board
from firmware_bridge.link import LinkDamage
from firmware_bridge.protocol import Source, State
from firmware_bridge.transport import ProcessTransport


@pytest.fixture
def probe(probe_library):
    return Probe(probe_library)


def test_an_injected_event_has_the_place_of_the_input_and_an_acoustic_one_that_of_the_output(probe):
    probe.receive(wire.Start(1, Source.INJECT, reports=True), wire.AudioIn(1, 0, noise(300)))
    probe.input(200)
    probe.event(b"a label of far more than thirty-two bytes")
    assert probe.sent() == [wire.DeviceEvent(1, 200, "a label of far more than thirty-")]
    probe.receive(wire.Start(2, Source.MICROPHONE, reports=True))
    probe.output(noise(70))
    probe.event(None)
    assert probe.sent()[-1] == wire.DeviceEvent(2, 70, "")


@pytest.mark.parametrize(
    "start",
    [
        [],
        [wire.Start(1, Source.MICROPHONE)],  # as a released host starts it
        [wire.Start(1, Source.ECHO, reports=True)],
        [wire.Start(1, Source.MICROPHONE, reset=True, reports=True)],  # and the reset has not come yet
        [wire.Start(1, Source.MICROPHONE, reports=True), wire.Stop(1)],
    ],
)
def test_nothing_is_reported_outside_a_stream_that_asked_for_it(probe, start):
    probe.offer_reset(lambda: None)
    probe.receive(*start)
    probe.event(b"help")
    for _ in range(40):
        probe.frame_time(5, 160)
    assert (probe.sent(), probe.status().reports) == ([], 0)


def test_frame_times_go_in_batches_and_the_last_comes_before_the_end(probe):
    probe.receive(wire.Start(1, Source.MICROPHONE, reports=True))
    for number in range(20):
        probe.frame_time(number, 160)
    probe.frame_time(9, 0)
    *batches, status = probe.receive(wire.Stop(1))
    assert [len(batch.frames) for batch in batches] == [16, 4]
    assert [frame for batch in batches for frame in batch.frames] == [(number, 160) for number in range(20)]
    assert (status.state, status.reports) == (State.DONE, 2)


def test_a_report_that_could_not_be_written_is_still_counted(probe):
    probe.receive(wire.Start(1, Source.MICROPHONE, reports=True))
    probe.port_full = True
    probe.event(b"help")
    probe.port_full = False
    assert probe.status().reports == 1


def test_an_event_that_is_lost_on_the_link_spoils_the_trial_and_is_no_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")  # which is quicker to build
    program = build_native(tmp_path, pipeline=C_DIR / "scripted_pipeline.c")

    class Lossy(ProcessTransport):
        parser = wire.Parser()

        def read(self, timeout_s):
            messages = self.parser.feed(super().read(timeout_s))
            return b"".join(wire.encode(m) for m in messages if not isinstance(m, wire.DeviceEvent))

    board = Board(lambda console: Lossy(f"EVENTS='100 help' {program}", console))
    with closing(board), pytest.raises(LinkDamage, match="from the device was lost"):
        board.run(lambda link: link.inject(np.zeros(4000, np.int16)))
