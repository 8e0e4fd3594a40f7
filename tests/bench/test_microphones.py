"""The doctor on firmware that declares channels: the real C core, behind a simulated codec."""

import os
import subprocess
import tty
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.needs import need_program
from support.peer import C_DIR, compile_with_core
from support.running import append, command, rig

from firmware_bridge.board import Board
from firmware_bridge.link import Link
from firmware_bridge.transport import ProcessTransport
from rig.audio.samples import to_samples
from rig.bench import microphones
from rig.bench.calibration import calibration_noise
from rig.bench.checks import exit_code
from rig.capture import Capture, Stimulus


@pytest.fixture(scope="module")
def program(made_once):
    return (
        made_once("wired-board", lambda out: compile_with_core(out / "board", C_DIR / "wired_board.c"))
        / "board"
    )


@pytest.fixture
def examine(program, monkeypatch):
    monkeypatch.setattr(microphones, "QUIET_SAMPLES", 1_600)

    def examine(arguments, room=None):
        sound = Stimulus(np.pad(calibration_noise(1), 4_000))
        with closing(Board(lambda log: ProcessTransport(f"{program} {arguments}", log))) as board:
            return list(microphones.examine_channels(board, room, sound, audible=False))

    return examine


def remarks_of(checks):
    return [f"{each.status} {each.name}: {each.detail}" for each in checks if each.status != "pass"]


@pytest.fixture
def on_a_port(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @contextmanager
    def serve(arguments, *, in_room=False):
        with ExitStack() as stack:
            ends, room = os.openpty(), {}
            for end in ends:
                stack.callback(os.close, end)
            tty.setraw(ends[1])
            if in_room:
                words = "-d room.monitor --raw --format=s16le --rate=16000 --channels=1 --latency-msec=20"
                air = subprocess.Popen([need_program("parec"), *words.split()], stdout=subprocess.PIPE)
                stack.enter_context(air)
                stack.callback(air.kill)
                room = {"pass_fds": [fd := air.stdout.fileno()], "env": {"ROOM": f"/dev/fd/{fd}"}}
            board = subprocess.Popen([program, *arguments.split()], stdin=ends[0], stdout=ends[0], **room)
            stack.enter_context(board)
            stack.callback(board.kill)
            yield os.ttyname(ends[1])

    return serve


@pytest.mark.parametrize(
    ("arguments", "code", "remarks"),
    [
        ("MM mm", 0, []),
        ("MRMN m0m0", 0, []),
        ("MRMN m000", 2, ["fail channel 3: this microphone is dead: every sample is zero"]),
        ("MM sm", 2, ["fail channel 1: this microphone is stuck at -1"]),
        ("MM mq", 0, ["warn channel 2: this microphone is 21 dB quieter than channel 1, in quiet"]),
        ("MMM mmc", 1, ["fail copies: channels 1 and 3 are the same, bit for bit"]),
        ("MM mm narrow", 0, ["warn copies: not looked for: the link lost two channels at once"]),
        ("MM 00", 2, [f"fail channel {n}: this microphone is dead: every sample is zero" for n in (1, 2)]),
    ],
)
def test_without_a_loudspeaker_each_fault_is_named_and_the_order_is_not_vouched_for(
    examine, arguments, code, remarks
):
    *checks, order = examine(arguments)
    assert remarks_of(checks) == remarks
    assert (exit_code(checks), order.name, order.status) == (code, "order", "not checked")


def test_no_more_than_two_channels_are_asked_for_at_once(examine, monkeypatch):
    asked, listen = [], Link.listen_raw
    monkeypatch.setattr(Link, "listen_raw", lambda *given: asked.append(given[1]) or listen(*given))
    examine("MRMM m0mm")
    assert asked == [(0, 2), (0, 3), (2, 3)]


def lines(out):
    return [" ".join(line.split()) for line in out.splitlines()]


@pytest.mark.slow
def test_the_layout_is_shown_and_slow_interleaved_injection_only_warns(on_a_port):
    with on_a_port("MRMN m0m0 slow") as port:
        shown = lines(rig("doctor", "--path", "inject", "--port", port, code=0).out)
    assert "pass channels MRMN: 1 microphone, 2 echo reference, 3 microphone, 4 unused" in shown
    assert any(line.startswith("warn throughput 3 channels are injected at 0.") for line in shown)


@pytest.mark.parametrize("layout", ["-", "M"])  # the core refuses the first, which leaves none declared
def test_mono_firmware_gets_no_new_check(on_a_port, layout):
    with on_a_port(f"{layout} m") as port:
        shown = lines(rig("doctor", "--path", "inject", "--port", port, code=0).out)
    assert [line.split()[1] for line in shown[:-1]] == ["port", "permissions", "hello", "echo", "throughput"]


@pytest.mark.slow
@pytest.mark.xdist_group("sound")
def test_a_loudspeaker_shows_the_real_order_through_crosstalk(on_a_port, sound):
    Path("bench.yaml").write_text("speaker: {device: room_speaker}\n")
    with on_a_port("MRMN mxm0", in_room=True) as port:  # PortAudio lists its devices once in a process
        done = subprocess.run(command("doctor", "--port", port), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "pass order the loudspeaker is on channel 1 and 3" in lines(done.stdout)
    assert any(line.startswith("pass throughput 3 channels") for line in lines(done.stdout))


@pytest.mark.parametrize(
    ("arguments", "gains", "code", "remarks"),
    [
        (
            "MMRN mnm0",
            (1, 0, 1, 0),
            1,
            [
                "fail channel 2: this microphone does not hear the loudspeaker",
                "fail order: channel 3 is declared as the echo reference, and is a microphone: "
                "the loudspeaker is on channel 1 and 3",
            ],
        ),
        (
            "MM mn",
            (1, 0),
            2,
            [
                "fail channel 2: this microphone does not hear the loudspeaker",
                "fail order: the loudspeaker is on channel 1",
            ],
        ),
        ("MM qm", (0.1, 1), 2, ["fail channel 1: this microphone is 20 dB quieter than channel 2"]),
        ("MR m0", (0, 0), 0, ["not checked order: no channel heard a loudspeaker"]),
    ],
)
def test_a_loudspeaker_shows_a_wrong_order_and_a_deaf_microphone(examine, arguments, gains, code, remarks):
    def play_to_channels(sound, channels):
        heard = np.outer(sound.speech, [gains[at] for at in channels])
        return Capture("captured", to_samples(heard + np.random.default_rng(0).normal(0, 1e-4, heard.shape)))

    checks = examine(arguments, SimpleNamespace(play_to_channels=play_to_channels))
    assert (remarks_of(checks), exit_code(checks)) == (remarks, code)


@pytest.mark.slow
@pytest.mark.xdist_group("sound")
def test_the_products_own_playback_is_overheard_by_its_raw_microphone(plain_suite, sound, on_a_port):
    os.chdir(plain_suite)
    append("gates.yaml", "conditions: [{name: radio, slices: family, playback: music, playback_dbfs: -45}]\n")
    with on_a_port("M m", in_room=True) as port:
        playback = "playback: {command: 'paplay -d room {audio}'}"
        Path("bench.yaml").write_text(f"port: {port}\nspeaker: {{device: room_speaker}}\n{playback}\n")
        words = command("run", "--path", "acoustic", "--only", "susan", "--runs", 1)
        done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert 'under "radio", the echo that is left is at -' in done.stdout
