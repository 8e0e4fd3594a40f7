"""Declared input channels, in the C core and over the link."""

import ctypes
import subprocess
from functools import partial

import numpy as np
import pytest
from support.native import build_native
from support.peer import C_DIR
from support.probe import INJECTED, WAIT, Probe

from firmware_bridge import protocol as wire
from firmware_bridge.board import Board
from firmware_bridge.protocol import AudioIn, End, Source, Start, State
from firmware_bridge.transport import ProcessTransport

LAYOUTS = ["M", "MM", "RM", "MRMN", "NMMMMMMR", "", "R", "N", "MRR", "mmr", "MM R", "M" * 9, "MX"]


@pytest.fixture
def core(probe_library):
    probe = Probe(probe_library)
    assert probe.declare("MRMN")
    return probe


def pcm(*samples):
    return np.array(samples, "<i2").tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_ends_agree_on_what_a_layout_is(probe_library, layout):
    probe = Probe(probe_library)
    assert probe.declare(layout) == wire.is_layout(layout) == (LAYOUTS.index(layout) < 5)
    (hello,) = probe.receive(wire.HelloRequest(0, 1))
    assert hello.channels == (layout if wire.is_layout(layout) else "")
    probe_library.rig_bridge_injected_channels.restype = ctypes.c_size_t
    injected = probe_library.rig_bridge_injected_channels(layout.encode())
    assert injected == (len(hello.injected_channels) if wire.is_layout(layout) else 0)


def test_channels_stay_in_step_wherever_a_frame_ends(core):
    core.receive(Start(1, Source.INJECT, interleaved=True), AudioIn(1, 0, pcm(1, 2, 3, 4)))
    assert core.input(2)[0] == WAIT
    core.receive(AudioIn(1, 4, pcm(5, 6, 7, 8, 9)), End(1, 9))
    assert core.input(2) == (INJECTED, pcm(1, 2, 3, 0, 4, 5, 6, 0))
    assert core.input(2) == (INJECTED, pcm(7, 8, 9, 0, 0, 0, 0, 0))


def test_a_host_that_sends_mono_reaches_every_microphone_and_not_the_echo_reference(probe_library):
    core = Probe(probe_library)
    core.declare("RMNM")
    core.receive(Start(1, Source.INJECT), AudioIn(1, 0, pcm(7, -8)), End(1, 2))
    assert core.input(3) == (INJECTED, pcm(0, 7, 0, 7, 0, -8, 0, -8, 0, 0, 0, 0))


def test_a_chunk_whose_channels_overfill_the_window_breaks_the_stream(core):
    core.receive(Start(1, Source.INJECT, interleaved=True))
    assert core.input(682)[0] == WAIT
    core.input(683)
    assert core.status().state == State.BROKEN


def test_a_raw_stream_carries_the_chosen_channels_and_not_the_output(core):
    heard = np.arange(4 * 200, dtype="<i2").reshape(-1, 4)
    core.receive(Start(1, Source.RAW, raw_channels=0b101))
    assert core.input(200, heard.tobytes())[1] == heard.tobytes()
    core.output(pcm(1, 2, 3))
    core.overruns(2)
    frames = core.sent()
    assert b"".join(frame.pcm for frame in frames) == heard[:, [0, 2]].tobytes()
    assert [frame.first_sample for frame in frames] == [0, 128, 256, 384]
    assert (core.status().produced, core.status().overruns) == (400, 2)


@pytest.mark.parametrize(("layout", "chosen"), [("", 1), ("MM", 0), ("MM", 0b100)])
def test_a_raw_stream_of_channels_that_the_device_lacks_is_refused(probe_library, layout, chosen):
    core = Probe(probe_library)
    core.declare(layout)
    (status,) = core.receive(Start(1, Source.RAW, raw_channels=chosen))
    assert status.state == State.REFUSED


@pytest.fixture(scope="module")
def program(made_once):
    build = partial(build_native, sanitize=True, pipeline=C_DIR / "weigh_pipeline.c")
    return made_once("weighing-device", build) / "rig-device"


def test_the_link_injects_each_channel_and_counts_time_by_one(program):
    sent = np.random.default_rng(0).integers(-1000, 1000, (8_000, 3), np.int16)
    sent[4_100, 1] = 2_000
    board, progress = Board(lambda log: ProcessTransport(f"LAYOUT=MRMN {program}", log)), []
    try:
        heard = board.run(lambda link: link.inject(sent, on_progress=progress.append))
        assert [event.position for event in board.reports.events] == [6_000]
        with pytest.raises(ValueError, match="2 channels do not fit a device with MRM"):
            board.run(lambda link: link.inject(sent[:, :2]))
    finally:
        board.close()
    assert np.array_equal(heard, sent @ [1, 2, 3])
    assert progress[-1] == len(sent)


def test_a_pipeline_with_a_wrong_layout_says_what_a_layout_is(program):
    done = subprocess.run([program], env={"LAYOUT": "mmr"}, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'the channels are "mmr". Give up to 8 of the capitals M, R and N' in done.stderr
