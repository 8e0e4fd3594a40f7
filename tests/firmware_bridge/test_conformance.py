"""What every device must do, as docs/protocol.md specifies it. A board must run the stock app or sketch."""

import os
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from released.bridge import RELEASES
from support.peer import frame, joined_audio, noise

from firmware_bridge import protocol as wire
from firmware_bridge.protocol import AudioIn, AudioOut, End, Flags, Poll, Source, Start, State, Stop

RELEASED = [f"released-{release}-{form}" for release in RELEASES for form in ("python", "native")]
VIRTUAL = ["python", "native", "xtensa", *RELEASED]
PORTS = ["app", "shared", "uart", "arduino"]  # on stand-ins for their SDKs
BOARD = ["board"] if os.environ.get("RIG_TEST_PORT") else []  # without one, the last test says so
SILENCE = bytes(2 * 1024)  # flushes a lagging DSP
INJECTING = pytest.mark.parametrize("source", [Source.INJECT, Source.ECHO], ids=["inject", "echo"])


@pytest.fixture(scope="class", params=[*VIRTUAL, *PORTS, *BOARD])
def device(request, connect):
    peer = connect(request.param)
    yield peer
    peer.transport.close()


class TestDevice:
    """The tests share one boot, as trials do."""

    def test_hello_identifies_the_device(self, device, request):
        hello = device.hello
        assert (hello.stream, hello.rate_hz) == (0, 16_000)
        assert hello.window_samples >= wire.MAX_FRAME_SAMPLES
        assert hello.project
        assert hello.board
        assert any(hello.elf_sha256)
        assert hello.flags & Flags.VIRTUAL or request.node.callspec.params["device"] not in VIRTUAL

    def test_hello_changes_nothing(self, device):
        started = device.start(Source.ECHO)
        assert replace(device.ask_hello(), token=0) == replace(device.hello, token=0)
        _, status = device.exchange()
        assert (status.stream, status.state) == (started.stream, State.RUNNING)

    def test_another_version_gets_a_hello_and_nothing_else(self, device):
        stream = device.start(Source.ECHO).stream
        foreign = [Start(stream + 1, Source.ECHO), Stop(stream), Poll(0, 5)]
        replies, status = device.exchange(frame(0x01, version=9), *(wire.encode(m, 9) for m in foreign))
        assert replies == [replace(device.hello, token=0)]
        assert (status.stream, status.state, status.bad_frames) == (stream, State.RUNNING, 0)

    def test_start_abandons_the_stream_and_zeroes_the_counters(self, device):
        stream = device.start(Source.INJECT).stream
        device.exchange(AudioIn(stream, 0, noise(300)), b"\0\xf5junk\0")
        status = device.start(Source.ECHO)
        expected = wire.Status(status.stream, 0, device.hello.boot_id, State.RUNNING, 0, 0, 0, 0, 0, 0)
        assert replace(status, free_heap_bytes=0) == expected

    def test_a_start_for_stream_zero_is_ignored(self, device):
        stream = device.start(Source.ECHO).stream
        replies, status = device.exchange(Start(0, Source.INJECT))
        assert (replies, status.stream) == ([], stream)

    def test_an_unknown_source_is_refused(self, device):
        assert device.start(0x7F).state == State.REFUSED

    def test_the_microphone_plays_until_stopped_or_is_refused(self, device):
        started = device.start(Source.MICROPHONE)
        if not device.hello.flags & Flags.MICROPHONE:
            assert started.state == State.REFUSED
            return
        messages = device.until(lambda reply: isinstance(reply, AudioOut) and reply.first_sample >= 8000)
        device.send(Stop(started.stream))
        messages += device.until_state(State.DONE)
        assert (messages[-1].produced, messages[-1].overruns) == (len(joined_audio(messages)) // 2, 0)

    @pytest.mark.parametrize(
        "pcm",
        [b"", noise(1), noise(5000), bytes(3000), b"\xff" * 3000, b"\0\xf5" * 1500, b"\r\n\x11\x13" * 700],
        ids=["nothing", "one sample", "noise", "zeros", "no zeros", "markers", "terminal controls"],
    )
    def test_echo_is_bit_exact(self, device, pcm):
        audio, status = device.play(Source.ECHO, pcm)
        assert audio == pcm
        assert status.received == status.consumed == status.produced == len(pcm) // 2

    @pytest.mark.parametrize("frame_samples", [512, 333, 37])
    def test_injected_audio_comes_through_whole_without_any_poll(self, device, frame_samples):
        pcm = noise(7001, seed=frame_samples)
        audio, status = device.play(Source.INJECT, pcm + SILENCE, frame_samples)
        assert pcm in audio
        assert (status.received, status.consumed) == (8025, 8025)
        assert (status.produced, status.bad_frames) == (len(audio) // 2, 0)

    def test_declared_channels_are_injected_in_step_and_the_first_comes_through(self, device):
        channels = len(device.hello.injected_channels)
        sent = np.frombuffer(noise(5001 * channels) + SILENCE * channels, "<i2").reshape(-1, channels)
        device.send(Start(stream := device.fresh_number(), Source.INJECT, interleaved=channels > 1))
        device.until(lambda message: message.stream == stream)
        messages = device.inject(stream, sent.tobytes(), 333)
        device.send(End(stream, sent.size))
        messages += device.until_state(State.DONE)
        assert sent[:5001, 0].tobytes() in joined_audio(messages)
        assert (messages[-1].consumed, messages[-1].bad_frames) == (sent.size, 0)

    def test_every_declared_channel_plays_raw_until_stopped_or_is_refused(self, device):
        channels = len(device.hello.channels)
        device.send(Start(stream := device.fresh_number(), Source.RAW, raw_channels=2**channels - 1))
        started = device.until(lambda message: message.stream == stream)[-1]
        if not (channels and device.hello.flags & Flags.MICROPHONE):
            assert started.state == State.REFUSED
            return
        messages = device.until(lambda reply: isinstance(reply, AudioOut) and reply.first_sample >= 8000)
        device.send(Stop(stream))
        messages += device.until_state(State.DONE)
        assert (messages[-1].produced, messages[-1].overruns) == (len(joined_audio(messages)) // 2, 0)
        assert messages[-1].produced % channels == 0

    def test_an_empty_injection_finishes(self, device):
        assert device.play(Source.INJECT, b"")[1].consumed == 0

    @INJECTING
    @pytest.mark.parametrize("first_sample", [101, 0], ids=["gap", "repeat"])
    def test_audio_out_of_sequence_breaks_the_stream(self, device, source, first_sample):
        stream = device.start(source).stream
        device.send(AudioIn(stream, 0, noise(100)), AudioIn(stream, first_sample, noise(100)))
        assert device.until_state(State.BROKEN)[-1].received == 100
        replies, status = device.exchange(AudioIn(stream, 100, noise(100)), End(stream, 100), Stop(stream))
        assert (replies, status.state, status.received) == ([], State.BROKEN, 100)

    @INJECTING
    def test_an_end_with_the_wrong_total_breaks_the_stream(self, device, source):
        stream = device.start(source).stream
        device.send(AudioIn(stream, 0, noise(100)), End(stream, 101))
        assert device.until_state(State.BROKEN)[-1].stream == stream

    @INJECTING
    def test_a_repeated_end_is_harmless(self, device, source):
        stream = device.start(source).stream
        device.send(AudioIn(stream, 0, noise(100)), End(stream, 100), End(stream, 100))
        device.until_state(State.DONE)
        replies, status = device.exchange(End(stream, 100))
        assert (replies, status.state) == ([], State.DONE)

    @INJECTING
    def test_stop_finishes_a_running_stream(self, device, source):
        stream = device.start(source).stream
        device.send(Stop(stream))
        assert device.until_state(State.DONE)[-1].token == 0

    def test_messages_for_another_stream_are_ignored(self, device):
        stream = device.start(Source.ECHO).stream
        other = stream + 0x100
        replies, status = device.exchange(AudioIn(other, 0, noise(9)), End(other, 0), Stop(other))
        assert (replies, status.stream, status.state, status.received) == ([], stream, State.RUNNING, 0)

    def test_trailing_payload_bytes_are_ignored(self, device):
        device.start(Source.ECHO)
        (reply,), status = device.exchange(frame(Poll.TYPE, b"\x2a\0\0\0 and more"))
        assert (reply.token, status.bad_frames) == (42, 0)

    def test_text_and_unknown_types_are_ignored_and_not_counted(self, device):
        device.start(Source.ECHO)
        replies, status = device.exchange(
            b"AT+CGMI\r\n\xf5\0\0", frame(0x7F, b"later"), frame(0), b"x" * 1500
        )
        assert (replies, status.bad_frames) == ([], 0)

    BAD_FRAMES = (
        pytest.param(wire.encode(Poll(1, 0x41414141)).replace(b"AAAA", b"AAAB"), id="wrong crc"),
        pytest.param(wire.encode(Poll(1, 1))[:-4], id="cut short"),
        pytest.param(b"\0\xf5\0", id="only a marker"),
        pytest.param(b"\0\xf5\xff\1\1\0", id="block past the end"),
        pytest.param(b"\0\xf5\1\1\1\1\1\0", id="crc of no header"),
        pytest.param(frame(Poll.TYPE, bytes(1039)), id="one byte overlong"),
        pytest.param(b"\0" + b"\xf5" * 3000, id="endless"),
        pytest.param(frame(wire.HelloRequest.TYPE, b"abc"), id="short hello request"),
        pytest.param(frame(Start.TYPE, stream=1), id="short start"),
        pytest.param(frame(End.TYPE, b"abc"), id="short end"),
        pytest.param(frame(AudioIn.TYPE, bytes(4)), id="no samples"),
        pytest.param(frame(AudioIn.TYPE, bytes(7)), id="half a sample"),
        pytest.param(frame(AudioIn.TYPE, bytes(4 + 2 * 513)), id="too many samples"),
    )

    @pytest.mark.parametrize("data", BAD_FRAMES)
    def test_a_bad_frame_counts_once_and_the_next_is_read(self, device, data):
        device.start(Source.ECHO)
        replies, status = device.exchange(data)
        assert (replies, status.state, status.bad_frames) == ([], State.RUNNING, 1)

    def test_the_longest_frame_is_read(self, device):
        longest = frame(Poll.TYPE, bytes(1038))
        assert len(longest) == wire.MAX_SEGMENT_BYTES + 2
        device.start(Source.ECHO)
        replies, status = device.exchange(longest)
        assert (len(replies), status.bad_frames) == (1, 0)


@pytest.mark.parametrize("kind", ["python", "native"])
def test_each_boot_is_idle_and_has_its_own_id(connect, kind):
    boot_ids = set()
    for _ in range(2):
        device = connect(kind)
        _, status = device.exchange()
        device.transport.close()
        assert (status.stream, status.state) == (0, State.IDLE)
        boot_ids.add(status.boot_id)
    assert len(boot_ids) == 2


# Side by side, because each takes the real five seconds.
@pytest.mark.parametrize("kinds", [("python", "native", *PORTS, *RELEASED), ("board",)], ids="+".join)
def test_a_stream_whose_host_falls_silent_is_broken(connect, kinds):
    with ExitStack() as stack:
        streams = {}
        for kind in kinds:
            device = connect(kind)
            stack.callback(device.transport.close)
            streams[device] = device.start(Source.INJECT).stream
        for device, stream in streams.items():
            assert device.until_state(State.BROKEN)[-1].stream == stream
