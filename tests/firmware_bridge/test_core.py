"""What firmware sees of the C core, and what a host cannot arrange from outside."""

import platform
import re

import pytest
from support.native import run_tool
from support.needs import need_program
from support.peer import C_DIR, CORE, Peer, Program, compile_with_core, joined_audio, noise
from support.probe import HEARD, INJECTED, USE_MICROPHONE, WAIT, Probe

from firmware_bridge import protocol as wire
from firmware_bridge.image import BRIDGE_MARKER
from firmware_bridge.protocol import AudioIn, End, Source, Start, State, Stop


@pytest.fixture
def core(probe_library):
    return Probe(probe_library)


def audio_in(pcm, first_sample=0):
    return [AudioIn(1, first_sample + at // 2, pcm[at : at + 1024]) for at in range(0, len(pcm), 1024)]


def test_hello_and_status_carry_what_the_firmware_gave(core):
    project = "a name of more than thirty-two b"
    flags = wire.Flags.MICROPHONE | wire.Flags.REPORTS
    hello = wire.Hello(0, 9, 7, 16_000, 2048, flags, 11, -150, 3, bytes(32), project, "", "probe")
    assert core.receive(wire.HelloRequest(5, 9)) == [hello]
    assert core.status().free_heap_bytes == 123_456


def test_a_window_smaller_than_a_frame_is_refused(probe_library):
    assert not Probe(probe_library, 511).booted
    assert Probe(probe_library, 512).booted


@pytest.mark.parametrize("before", [[], [Start(1, Source.ECHO)], [Start(1, Source.MICROPHONE), Stop(1)]])
def test_outside_a_stream_the_microphone_is_untouched_and_nothing_leaves(core, before):
    core.receive(*before)
    assert core.input(256) == (USE_MICROPHONE, HEARD * 256)
    core.output(noise(256))
    assert core.sent() == []


def test_input_waits_for_a_whole_chunk_and_pads_only_the_last(core):
    pcm = noise(300)
    core.receive(Start(1, Source.INJECT), *audio_in(pcm))
    assert core.input(256) == (INJECTED, pcm[:512])
    assert core.input(256) == (WAIT, HEARD * 256)
    core.receive(End(1, 300))
    assert core.input(256) == (INJECTED, pcm[512:] + bytes(2 * 212))
    core.output(noise(256))
    assert core.status().state == State.RUNNING

    assert core.input(256) == (USE_MICROPHONE, HEARD * 256)
    (status,) = core.sent()
    assert (status.state, status.consumed, status.produced) == (State.DONE, 300, 256)


def test_a_new_stream_gets_none_of_the_last_ones_audio(core):
    core.receive(Start(1, Source.INJECT), *audio_in(noise(700)), End(1, 700))
    core.input(100)
    core.receive(Start(1, Source.INJECT), *audio_in(noise(100, seed=1)))
    assert core.input(100) == (INJECTED, noise(100, seed=1))
    assert core.input(100)[0] == WAIT


def test_credit_is_given_every_quarter_window(core):
    core.receive(Start(1, Source.INJECT), *audio_in(noise(2048)))
    for _ in range(8):
        core.input(256)
    assert [status.consumed for status in core.sent()] == [512, 1024, 1536, 2048]


def test_a_wait_gives_credit_once_and_again_if_the_port_was_full(core):
    core.receive(Start(1, Source.INJECT), *audio_in(noise(150)))
    core.input(100)
    core.port_full = True
    core.input(100)
    core.port_full = False
    core.input(100)
    core.input(100)
    assert [status.consumed for status in core.sent()] == [100]


def test_one_sample_beyond_the_credit_breaks_the_stream(core):
    core.receive(Start(1, Source.INJECT), *audio_in(noise(2048)))
    core.input(10)
    assert core.receive(*audio_in(noise(10), 2048)) == []
    (status,) = core.receive(*audio_in(noise(1), 2058))
    assert (status.state, status.received) == (State.BROKEN, 2058)
    assert core.input(10) == (USE_MICROPHONE, HEARD * 10)


def test_audio_after_the_end_breaks_the_stream(core):
    replies = core.receive(Start(1, Source.INJECT), *audio_in(noise(9)), End(1, 9), *audio_in(noise(9), 9))
    assert replies[-1].state == State.BROKEN


def test_a_chunk_larger_than_the_window_breaks_the_stream_instead_of_waiting(core):
    core.receive(Start(1, Source.INJECT))
    assert core.input(2049)[0] == USE_MICROPHONE
    assert core.status().state == State.BROKEN


def test_a_window_of_any_size_wraps(probe_library):
    core, pcm = Probe(probe_library, 777), noise(5000)
    core.receive(Start(1, Source.INJECT))
    for at in range(0, 10_000, 1000):
        core.receive(*audio_in(pcm[at : at + 1000], at // 2))
        assert core.input(500) == (INJECTED, pcm[at : at + 1000])


def test_microphone_output_is_forwarded_in_frames_until_stopped(core):
    core.receive(Start(1, Source.MICROPHONE), *audio_in(noise(9)), End(1, 5))
    assert core.input(256) == (USE_MICROPHONE, HEARD * 256)
    core.output(noise(1100))
    messages = core.sent()
    assert [len(message.pcm) // 2 for message in messages] == [512, 512, 76]
    assert joined_audio(messages) == noise(1100)
    (status,) = core.receive(Stop(1))
    assert (status.state, status.received, status.produced) == (State.DONE, 0, 1100)


@pytest.mark.parametrize("source", [Source.INJECT, Source.MICROPHONE])
def test_a_reset_comes_once_before_the_first_chunk_and_nothing_older_is_sent(core, source):
    resets = []
    core.offer_reset(lambda: resets.append(core.status().consumed) or core.output(noise(9)))
    assert core.receive(wire.HelloRequest(0, 1))[0].flags & wire.Flags.RESET
    core.receive(Start(1, source, reset=True))
    core.output(noise(100))  # of a chunk that was in the DSP already
    core.overruns(1)
    if source == Source.INJECT:
        assert (core.input(256)[0], resets) == (WAIT, [])
    core.receive(*audio_in(noise(512)))
    core.input(256), core.overruns(1), core.input(256)
    core.output(noise(50, seed=1))
    assert (len(resets), joined_audio(core.sent()), core.status().overruns) == (1, noise(50, seed=1), 0)
    core.overruns(1)
    assert core.status().overruns == (source == Source.MICROPHONE)


@pytest.mark.parametrize(("offered", "asked"), [(True, False), (False, True)])
def test_without_both_an_offer_and_a_request_there_is_no_reset(core, offered, asked):
    resets = []
    if offered:
        core.offer_reset(lambda: resets.append(1))
    core.receive(Start(1, Source.MICROPHONE, reset=asked))
    core.output(noise(50))
    core.input(256)
    assert (resets, joined_audio(core.sent())) == ([], noise(50))


def test_a_frame_that_cannot_be_written_leaves_a_gap(core):
    core.receive(Start(1, Source.MICROPHONE))
    core.port_full = True
    core.output(noise(100))
    core.port_full = False
    core.output(noise(50))
    assert core.sent() == [wire.AudioOut(1, 100, noise(50))]


@pytest.mark.parametrize(("source", "counted"), [(Source.MICROPHONE, 3), (Source.INJECT, 0)])
def test_overruns_count_only_during_a_microphone_stream(core, source, counted):
    core.overruns(10)
    core.receive(Start(1, source))
    core.overruns(1)
    core.overruns(2)
    core.receive(Stop(1))
    core.overruns(10)
    assert core.status().overruns == counted


@pytest.mark.parametrize(("source", "running"), [(Source.INJECT, WAIT), (Source.MICROPHONE, USE_MICROPHONE)])
def test_five_seconds_without_a_host_frame_give_the_microphone_back(core, source, running):
    core.receive(Start(1, source))
    core.clock_ms.value += 4999
    core.status()
    core.clock_ms.value += 4999
    core.receive(b"text\0\xf5junk\0", wire.AudioOut(1, 0, noise(1)))
    assert (core.input(256)[0], core.sent()) == (running, [])

    core.clock_ms.value += 1
    assert core.input(256) == (USE_MICROPHONE, HEARD * 256)
    core.output(noise(256))
    assert [status.state for status in core.sent()] == [State.BROKEN]


def test_a_new_hosts_hellos_do_not_keep_an_abandoned_injection_from_the_microphone(core):
    core.receive(Start(1, Source.INJECT))
    for _ in range(5):
        assert core.input(256)[0] == WAIT
        core.clock_ms.value += 1000
        core.receive(wire.HelloRequest(0, 1))
    assert core.input(256) == (USE_MICROPHONE, HEARD * 256)


def test_receive_input_and_output_run_on_three_threads_without_a_race(tmp_path):
    program = compile_with_core(
        tmp_path / "threads", "-g", "-pthread", "-fsanitize=thread", C_DIR / "threads.c"
    )
    # GCC's ThreadSanitizer cannot start under the widest address randomisation.
    fixed_layout = [need_program("setarch"), platform.machine(), "--addr-no-randomize"]
    device, pcm = Peer(Program(*fixed_layout, program)), noise(256 * 200)
    messages = device.inject(device.start(Source.INJECT).stream, pcm)
    if len(joined_audio(messages)) < len(pcm):
        messages += device.until(lambda reply: isinstance(reply, wire.AudioOut) and pcm.endswith(reply.pcm))
    device.transport.close()
    assert joined_audio(messages) == pcm


def test_on_xtensa_the_core_takes_under_8_kb_with_no_heap_and_no_sdk(tmp_path):
    instance = tmp_path / "instance.c"
    instance.write_text('#include "rig_bridge.h"\nrig_bridge b;\nint16_t w[RIG_BRIDGE_WINDOW_SAMPLES];\n')
    flags = ["-Os", "-r", "-nostdlib", "-fstack-usage", instance]
    linked = compile_with_core(tmp_path / "core.o", *flags, compiler="xtensa-lx106-elf-gcc")

    _, data, bss = map(int, run_tool("xtensa-lx106-elf-size", linked).splitlines()[1].split()[:3])
    # Nothing recurses, so all stack frames together bound the stack.
    frames = re.findall(r"\t(\d+)\tstatic", "".join(path.read_text() for path in tmp_path.glob("*.su")))
    assert frames
    assert data + bss + sum(map(int, frames)) < 8000
    assert set(run_tool("xtensa-lx106-elf-nm", "-u", linked).split()) <= {"U", "memcpy", "memset"}


def test_the_header_compiles_as_cpp():
    assert run_tool("c++", "-x", "c++", "-fsyntax-only", "-Wall", "-Werror", CORE / "rig_bridge.h") == ""


@pytest.mark.parametrize("compiler", ["cc", "xtensa-lx106-elf-gcc"])
@pytest.mark.parametrize("starts", [True, False])
def test_the_marker_survives_linking_if_the_bridge_does(tmp_path, compiler, starts):
    call = "rig_bridge_init(&bridge, &config)" if starts else "0"
    source = '#include "rig_bridge.h"\nrig_bridge bridge;\nrig_bridge_config config;\n'
    (main := tmp_path / "main.c").write_text(f"{source}int main(void) {{ return {call}; }}\n")
    flags = ["-Os", "-flto", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-s", main]
    if compiler != "cc":
        flags += ["-nostdlib", "-Wl,--entry=main,--defsym=memset=main,--defsym=memcpy=main"]
    assert (
        BRIDGE_MARKER in compile_with_core(tmp_path / "image", *flags, compiler=compiler).read_bytes()
    ) == starts
