"""The inject path and the bench, over real ptys and sockets."""

import os
import subprocess
import sys
import time
import tty
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.native import DEVICE
from support.needs import need_program
from support.rom_loader import RomLoader, flashed_identity, loader_on_socket, make_app_image
from support.running import REPOSITORY, command, device, journal, rig, run, started, wait_until
from support.servers import free_port, over_rfc2217
from support.stand_in import StandIn

from benchmarks.real_suite import as_a_board
from firmware_bridge.board import Board
from firmware_bridge.serve import serve_stream
from firmware_bridge.transport import LoopbackTransport
from firmware_bridge.virtual import Build, VirtualDevice
from rig.bench.bench import load_bench
from rig.gates.suite import load_suite
from rig.paths import injection
from rig.paths.injection import InjectionPath
from rig.records import Key
from rig.runs.stimulus import Stimuli


@pytest.mark.slow
def test_the_native_c_build_passes_over_a_real_pty(suite, native_device):
    with as_a_board(native_device) as port:
        assert "bit for bit" in rig("doctor", "--port", port, "--path", "inject", code=0).out
        rig("baseline", "update", "--path", "inject", "--port", port, "--reason", "first", code=0)
        done = run("--path", "inject", "--port", port, "--seed", 1, "--runs", 1, code=0)
    assert done.report["system"]["firmware"]["project"] == "example_pipeline"
    assert Path("baseline/inject-default.json").exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial.rfc2217")
@pytest.mark.slow
def test_a_remote_serial_port_carries_the_audio_unchanged(plain_suite):
    trial = ("--only", "susan", "--runs", 1, "--seed", 1)
    with device() as port, over_rfc2217(port) as remote:
        run("--path", "inject", "--port", remote, *trial, code=0, out="remote")
    run(*trial, code=0, out="local")
    remote, local = ({file.read_bytes() for file in Path(out).rglob("*.wav")} for out in ("remote", "local"))
    assert len(remote) == 1
    assert remote < local


def test_the_model_is_loaded_before_any_audio_moves(plain_suite, monkeypatch):
    events, capture = [], InjectionPath.capture

    class Slow(StandIn):
        def load(self):
            time.sleep(0.3)
            events.append("loaded")

    monkeypatch.setattr(InjectionPath, "capture", lambda *given: events.append("trial") or capture(*given))
    trial = ("--only", "susan", "--runs", 1, "--no-cache")
    with device() as port:
        run("--path", "inject", "--port", port, *trial, code=0, recogniser=Slow)
    assert (events[0], set(events[1:])) == ("loaded", {"trial"})


def test_a_call_has_ended_once_the_device_has_taken_its_last_word(plain_suite, monkeypatch):
    class Clock:
        """Tells the time by the audio that it has been given."""

        seconds = 0

        def push(self, samples):
            Clock.seconds += len(samples) / 16_000
            return samples

        def finish(self):
            return []

    suite = load_suite(Path())
    padded = np.pad(suite.samples("call"), (0, 5 * 16_000))
    stimulus = Stimuli(replace(suite, loose_audio={"call": padded}), 0).make(Key("call", "", 1))
    monkeypatch.setattr(injection, "time", SimpleNamespace(monotonic=lambda: Clock.seconds))
    board = Board(lambda _: LoopbackTransport(VirtualDevice([lambda _: Clock()])))
    assert np.abs(stimulus.samples[-stimulus.tail_samples :]).max() < 100
    assert stimulus.tail_samples >= 5.3 * 16_000
    last_word_s = (len(stimulus.samples) - stimulus.tail_samples) / 16_000
    assert 0 <= InjectionPath(board, 0.2).capture(stimulus).spoken_at - last_word_s <= 2_048 / 16_000


def test_exported_sources_build_a_device_that_loopback_can_launch(plain_suite):
    rig("export", "firmware", "bridge", code=0)
    assert (Path("bridge/rig_bridge/core/rig_bridge.c")).read_bytes() == (
        DEVICE / "rig_bridge/core/rig_bridge.c"
    ).read_bytes()
    need_program("cc")
    built = ("--build", "make -s -C bridge/native CFLAGS=-O0", "--device", "bridge/native/build/rig-device")
    run(*built, "--only", "call", "--runs", 1, code=0)


@pytest.mark.parametrize("where", ["pty", "socket://127.0.0.1:0"])
def test_a_served_device_says_that_it_is_virtual_and_a_crash_is_recovered_from(plain_suite, where):
    with device("--listen", where, "--fault", "crash:4000") as port:  # only the call is that long
        done = run(
            "--path", "inject", "--port", port, "--only", "call", "--only", "toilet", "--runs", 2, code=1
        )
    assert [trial["outcome"] for trial in done.report["trials"]] == ["pass", "fail"] * 2
    assert "Guru Meditation" in done.report["trials"][1]["log"]
    assert "The device is virtual" in done.out
    assert "expect about" in done.err


@pytest.mark.slow
def test_a_pulled_cable_is_not_the_firmwares_fault_and_the_run_resumes(plain_suite):
    Path("bench.yaml").write_text(f"port: socket://127.0.0.1:{(port := free_port())}\nreconnect_s: 0.3\n")
    slow = ("--listen", f"socket://127.0.0.1:{port}", "--pipeline", "sleep 0.2; cat")
    with started(command("device", *slow)) as board:
        board.stdout.readline()
        with started(command("run", "--path", "inject", "--runs", 2, "--out", "out")) as process:
            wait_until(lambda: sum(entry["type"] == "attempt" for entry in journal()) >= 2)
            board.kill()
            assert "The device is gone" in process.communicate(timeout=60)[0]
            assert process.returncode == 2
    with device(*slow):
        trials = run("--resume", code=0).report["trials"]
    assert sorted(trial["attempts"] for trial in trials) == [1] * 7 + [2]


def test_the_bench_lock_names_its_holder_waits_a_bounded_time_and_dies_with_it(plain_suite):
    Path("bench.yaml").write_text("name: ward\nport: nowhere\nlock_wait_s: 0.2\n")
    holder = (
        "import pathlib, time; from rig.bench.bench import *\n"
        "with load_bench(pathlib.Path()).lock('the nightly run', "
        "print): print(flush=True); time.sleep(99)"
    )
    with started([sys.executable, "-c", holder]) as process:
        process.stdout.readline()
        message = run("--path", "inject", code=2).out
        assert 'Bench "ward" is still held by the nightly run' in message
        assert f"process {process.pid}" in message
    said = []
    with load_bench(Path()).lock("the next", said.append):
        assert not said


def test_the_doctor_gives_a_remedy_for_no_port_and_for_no_answer(plain_suite):
    Path("bench.yaml").write_text("timeout_s: 0.3\nreconnect_s: 0.1\n")
    assert "Use a cable that carries data" in rig("doctor", "--port", "/dev/no-such-port", code=2).out
    with as_a_board("yes") as port:
        assert "rig flash" in rig("doctor", "--port", port, code=2).out


def test_the_doctor_sees_an_echo_that_is_not_exact(plain_suite, monkeypatch):
    import threading

    send = VirtualDevice._send_audio
    monkeypatch.setattr(VirtualDevice, "_send_audio", lambda self, samples: send(self, samples & ~1))
    device_end, host_end = os.openpty()
    tty.setraw(host_end)
    threading.Thread(target=serve_stream, args=(VirtualDevice(), device_end, device_end), daemon=True).start()
    out = rig("doctor", "--port", os.ttyname(host_end), code=2).out
    os.close(host_end)
    assert "came back changed" in out
    assert "not checked microphone" in out


@pytest.mark.parametrize(
    ("corrupt_at", "runs", "code", "message"),
    [
        (None, bytes(range(32)), 0, "The device now runs nurse_call 2.4"),
        (None, bytes(32), 2, "but the device runs"),
        (0x10100, None, 2, "Flash again with another cable"),
    ],
)
def test_flashing_confirms_the_identity_of_what_then_runs(plain_suite, corrupt_at, runs, code, message):
    def application(connection, flash):
        served = VirtualDevice(build=Build(*flashed_identity(flash)[:2], runs))
        serve_stream(served, connection.fileno(), connection.fileno())

    Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", bytes(range(32))))
    with loader_on_socket(RomLoader(corrupt_at=corrupt_at), application) as port:
        assert message in rig("flash", "app.bin", "--port", port, code=code).text


def test_without_portaudio_only_the_acoustic_path_is_lost(plain_suite, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    path = os.pathsep.join([str(tmp_path), str(REPOSITORY)])
    without = {"env": os.environ | {"PYTHONPATH": path}, "capture_output": True, "text": True}
    with device(env=without["env"]) as port:
        words = command("run", "--path", "inject", "--port", port, "--only", "hum", "--runs", 1)
        assert subprocess.run(words, **without).returncode == 0
    assert "needs PortAudio" in subprocess.run(command("calibrate"), **without).stderr
