"""Trying again never turns a failing device into a pass, and never goes unmentioned."""

import itertools
import json
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import create_server

import pytest
from support.running import append, rig, run

from firmware_bridge.link import Link, LinkDamage
from firmware_bridge.serve import serve_stream
from firmware_bridge.virtual import VirtualDevice

THREE = ("--only", "toilet", "--only", "light", "--only", "susan", "--runs", 1)


@contextmanager
def dying_board(dies):
    """On a socket. In a stream for which `dies` is true, it loses power and then boots again."""

    class Stage:
        def __init__(self, _):
            self.doomed = next(dies)

        def push(self, samples):
            if self.doomed:
                raise ConnectionAbortedError
            return samples

        def finish(self):
            return []

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection, suppress(OSError):
                    serve_stream(VirtualDevice([Stage]), connection.fileno(), connection.fileno())

    with create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


def test_a_board_that_loses_power_in_every_other_attempt_fails(plain_suite):
    before_the_trials = [False] * 6  # its memory is measured, and it is probed
    with dying_board(itertools.chain(before_the_trials, itertools.cycle([True, False]))) as port:
        done = run("--path", "inject", "--port", port, *THREE, code=1)
    assert done.gate("device")["summary"] == "the device failed in 2 of 3 trials"
    assert "rebooted (power-on)" in done.out


@pytest.mark.parametrize("start", [2, 4])  # the second finds out whether it can be restarted
@pytest.mark.slow
def test_a_device_program_that_sometimes_dies_as_it_starts_fails(plain_suite, start, native_device):
    flaky = f"echo >> starts; [ $(wc -l < starts) = {start} ] && kill -SEGV $$; exec {native_device}"
    done = run("--device", flaky, *THREE, code=1)
    assert "killed by signal 11 (Segmentation fault) as it started" in done.out


@pytest.fixture
def damage(monkeypatch):
    """Takes, for each stream in turn, whether the link damages it."""

    def install(pattern):
        pattern, inject = itertools.chain(pattern, itertools.repeat(False)), Link.inject

        def flaky(link, samples, **more):
            if next(pattern):
                raise LinkDamage("a frame from the device was lost")
            return inject(link, samples, **more)

        monkeypatch.setattr(Link, "inject", flaky)

    return install


def test_every_report_shows_an_attempt_that_was_made_again(plain_suite, damage):
    damage([True, True])
    done = run(*THREE, code=0)
    said = "2 attempts had to be made again: a frame from the device was lost"
    assert done.report["repeated_attempts"] == 2
    assert said in done.out
    for name in ("report.json", "report.md", "report.html", "junit.xml"):
        assert said in Path("out", name).read_text()
    rig("compare", "out", "out", "--out", "same", code=0)
    assert any(said in note for note in json.loads(Path("same/compare.json").read_text())["notes"])


def test_many_repeated_attempts_measure_nothing(plain_suite, damage):
    damage([True, False] * 3)
    assert "3 of 4 trials needed another attempt" in run(*THREE, code=2).out
    rig("judge", "out", code=2)
    rig("compare", "out", "out", "--out", "same", code=2)


def test_a_failure_stands_among_many_repeated_attempts(plain_suite, damage):
    damage([True, False] * 3)
    run(*THREE, "--fault", "mute", code=1)


def test_many_repeated_attempts_make_no_baseline_and_no_soak(plain_suite, damage):
    damage([True, False] * 4)
    append("gates.yaml", "quorum: {runs: 2, need: 2, help_runs: 1}\n")
    assert "needed another attempt" in rig("baseline", "update", "--reason", "again", code=2).err
    damage(itertools.chain([False] * 7, itertools.cycle([True, False])))
    assert "needed another attempt" in rig("soak", "--hours", 0.004, "--path", "loopback", code=2).out


def test_a_link_that_was_given_up_on_and_then_mended_can_resume_to_a_pass(plain_suite, damage):
    damage([True] * 9)
    assert "Mend that, then use `rig run --resume`" in run(*THREE, code=2).out
    assert run("--resume", code=0).report["repeated_attempts"] == 9


def test_a_soak_counts_a_check_of_the_signal_that_was_made_again(plain_suite, damage):
    damage([True])
    rig("soak", "--hours", 0.001, "--path", "loopback", "--out", "out", code=0)
    assert json.loads(Path("out/soak.json").read_text())["repeated_attempts"] == 1
