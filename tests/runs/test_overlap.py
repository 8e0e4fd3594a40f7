"""Work between trials is done while audio plays, and costs a run neither its order nor its records."""

import errno
import itertools
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from support.running import append, journal, run

from benchmarks.real_time import played_s
from rig.audio.samples import RATE_HZ, sample_hash
from rig.capture import Capture
from rig.errors import RigError
from rig.gates.suite import load_suite
from rig.paths.injection import InjectionPath
from rig.paths.path import DirectPath
from rig.paths.state import OpenPath
from rig.records import Start, System
from rig.runs import resources
from rig.runs.sequence import SequencePlayer
from rig.runs.stimulus import Stimuli
from rig.store.journal import read_journal

THREE = ("--path", "direct", "--only", "toilet", "--only", "light", "--only", "susan", "--runs", 1)
PATIENCE_S = 30  # only a failing test waits this long


@pytest.fixture
def playing(plain_suite, monkeypatch):
    """Takes a function of each playing's number, from 0, and its capture. It runs as that audio plays."""

    def install(during):
        numbers = itertools.count()
        monkeypatch.setattr(
            DirectPath, "capture", lambda _, sent: during(next(numbers), Capture("captured", sent.samples))
        )

    return install


def attempts():
    return [(entry["key"], entry["status"]) for entry in journal() if entry["type"] == "attempt"]


def plan():
    return journal()[0]["plan"]


def test_a_capture_is_finished_while_the_next_plays_and_retries_keep_their_place(playing):
    next_plays = threading.Event()

    def finish(capture):
        return replace(capture, log=f"overlapped: {next_plays.wait(PATIENCE_S)}")

    def during(number, capture):
        if number == 1:
            next_plays.set()
            return Capture("invalid", problem="a frame was lost")
        return replace(capture, finishing=finish)

    playing(during)
    run(*THREE, code=0)
    first, second, third = plan()
    assert attempts() == [(first, "captured"), (second, "invalid"), (second, "captured"), (third, "captured")]
    assert {e["log"] for e in journal() if e.get("status") == "captured"} == {"overlapped: True"}


def test_a_crash_is_in_the_journal_before_anything_else_plays(playing):
    seen = []

    def during(number, capture):
        seen.append([status for _, status in attempts()])
        return Capture("fault", fault="crash", problem="it crashed") if number == 1 else capture

    playing(during)
    run(*THREE, code=1)
    assert seen[2] == ["captured", "fault"]


@pytest.mark.parametrize("ending", [KeyboardInterrupt(), RigError("The device is gone.")])
def test_a_run_that_ends_in_a_trial_keeps_the_capture_that_was_being_finished(playing, ending):
    ended = threading.Event()

    def during(number, capture):
        if number == 1:
            ended.set()
            raise ending
        return replace(capture, finishing=lambda same: ended.wait(PATIENCE_S) and same)

    playing(during)
    run(*THREE, code=2)
    assert attempts() == [(plan()[0], "captured")]
    run("--resume", code=0)
    assert attempts() == [(key, "captured") for key in plan()]


@pytest.mark.parametrize("failing", [0, 2], ids=["first", "last"])
def test_an_error_in_finishing_a_capture_stops_the_run_and_is_named(playing, failing):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    playing(lambda number, capture: replace(capture, finishing=full_disk) if number == failing else capture)
    assert "No space left on device" in run(*THREE, code=2).out
    assert plan()[failing] not in [key for key, _ in attempts()]
    run("--resume", code=0)


def test_a_stimulus_that_cannot_be_made_stops_the_run_only_at_its_turn(plain_suite, monkeypatch):
    make = Stimuli.make

    def failing_second(stimuli, key):
        if list(key) == plan()[1]:
            raise RigError("noise.wav is silent.")
        return make(stimuli, key)

    monkeypatch.setattr(Stimuli, "make", failing_second)
    assert "noise.wav is silent" in run(*THREE, code=2).out
    assert attempts() == [(plan()[0], "captured")]


def test_a_step_of_the_sequence_is_finished_while_the_next_plays(tmp_path):
    next_plays, numbers = threading.Event(), itertools.count()

    def finish(capture):
        return replace(capture, log=f"overlapped: {next_plays.wait(PATIENCE_S)}")

    def capture(stimulus):
        if next(numbers):
            next_plays.set()
        return Capture("captured", stimulus.samples, finishing=finish)

    bare = SimpleNamespace(capture=capture)
    stored = SimpleNamespace(store=sample_hash, add=lambda _: None, run=Mock(**{"header.options.seed": 0}))
    player = SequencePlayer(OpenPath(System(path="direct"), bare, bare), None, stored, lambda *_: {})
    logs = [(step.name, step.log) for step in player.play(1, ["first", "last"]).steps]
    assert logs == [("first", "overlapped: True"), ("last", "overlapped: True")]


def test_the_real_time_benchmark_counts_the_audio_that_was_played_and_no_more(plain_suite, monkeypatch):
    sent, capture = [], InjectionPath.capture

    def counting(path, stimulus):
        sent.append(len(stimulus.before) + len(stimulus.speech))
        return capture(path, stimulus)

    monkeypatch.setattr(InjectionPath, "capture", counting)
    monkeypatch.setattr(resources, "choose_start", lambda *_: (Start(method="none", lead_in_s=2), None))
    append("gates.yaml", "conditions: [{name: later, slices: family, pause_s: 1}]\n")
    run("--only", "susan", "--runs", 1, code=0)
    made = read_journal(Path("out"))
    assert made.steps
    assert played_s(made, Stimuli(load_suite(plain_suite), made.header.options.seed)) == sum(sent) / RATE_HZ
