"""From the channel check's levels to a named fault, and the measures of double talk."""

import numpy as np
import pytest
from support.stand_in import STARTER

from rig.audio.prompt import prompt
from rig.audio.samples import RATE_HZ, gain, level_dbfs, read_wav, to_samples, to_wave
from rig.runs.channel_check import check_stimuli
from rig.signal import wiring
from rig.signal.playback import measure_echo, measure_talk


def levels(first=0, second=0, reference=-30, without=-20, early=(-22, -50, -60), on_time=(-60, -58, -62)):
    """`early` is by 160, 80 and 40 ms."""
    return dict(zip(wiring.steps("MRM"), (first, second, reference, without, *early, *on_time), strict=True))


def faults(now, before=None):
    return [each.fault for each in wiring.compare_wiring(before or levels(), now)]


@pytest.mark.parametrize("roles", ["", "M", "MM", "RM", "MRM", "MMMMR"])
def test_what_is_played_is_what_is_judged(roles):
    assert [name.removeprefix(wiring.PREFIX) for name in check_stimuli(roles)] == wiring.steps(roles)


@pytest.mark.parametrize(
    ("now", "named"),
    [
        (levels(), []),
        (levels(first=-8, second=-8.5), []),  # a change of gain is for the trials to find
        (levels(on_time=(-35, -33, -60)), []),  # an AGC that has taken hold of two
        (levels(reference=-14), []),  # a canceller that still expected an echo
        (levels(first=-30, second=-30), []),
        (levels(second=-30), ["dead_microphone"]),
        (levels(first=6, second=-30), ["dead_microphone"]),
        (levels(second=-6), ["weak_microphone"]),
        (levels(second=-30, reference=0, on_time=(-25,) * 3), ["swapped_reference"]),
        (levels(early=(-20,) * 3, on_time=(-20,) * 3), ["dead_reference"]),
        (levels(on_time=(-20, -21, -60)), ["dead_reference"]),  # at two starts in three
        (levels(early=(-50, -60, -22), on_time=(-21,) * 3), ["late_reference"]),
        (levels(early=(-25, -65, -45), on_time=(-21, -28, -20)), ["late_reference"]),
        (levels(early=(-22, -35, -40), on_time=(-40,) * 3), ["echo"]),
        (levels(second=-30, early=(-20,) * 3, on_time=(-20,) * 3), ["dead_microphone", "dead_reference"]),
        ({"microphone 1": 0, "microphone 2": 0}, ["dead_reference"]),
        ({}, ["dead_microphone", "dead_reference"]),
        (None, []),
    ],
)
def test_a_fault_is_named(now, named):
    assert faults(now) == named


def test_a_weak_canceller_that_stops_is_a_dead_reference():
    assert faults(levels(early=(-20,) * 3, on_time=(-20,) * 3), levels(on_time=(-28,) * 3)) == [
        "dead_reference"
    ]


def test_a_microphone_that_the_baseline_did_not_use_is_only_a_suspicion():
    assert faults(levels(second=-30), levels(second=-30)) == []
    assert list(wiring.suspicions(levels())) == []
    for wrong in (levels(second=-30), levels(reference=0), levels(on_time=(-21,) * 3)):
        assert len(list(wiring.suspicions(wrong))) == 1


@pytest.fixture(scope="module")
def speech():
    return np.pad(to_wave(read_wav(STARTER / "everyday-05.wav")), (2 * RATE_HZ, RATE_HZ // 2))


def test_echo_does_not_count_as_the_residents_speech(speech):
    echo = prompt(len(speech), np.random.default_rng(0))
    capture = to_samples(np.roll(speech, 300) * gain(-6) + echo * gain(-6))
    assert measure_talk(to_samples(speech), capture)["talk_db"] == pytest.approx(-6, abs=1)
    assert measure_echo(capture, RATE_HZ * 3 // 2)["echo_dbfs"] == pytest.approx(
        level_dbfs(echo[4_000:24_000]) - 6, abs=0.1
    )
    assert measure_talk(to_samples(speech), to_samples(echo)) == {"talk_db": -30, "talk_lost_percent": 100}


def test_speech_that_a_suppressor_ducks_is_counted_as_lost(speech):
    sent = to_samples(speech)
    ducked = speech * np.where(np.arange(len(speech)) // 8_000 % 2, 0.05, 1)
    assert measure_talk(sent, sent) == {"talk_db": 0, "talk_lost_percent": 0}
    settling = speech * np.where(np.arange(len(speech)) < 2.7 * RATE_HZ, 4, 1)
    assert measure_talk(sent, to_samples(settling))["talk_lost_percent"] == 0
    assert 25 < measure_talk(sent, to_samples(ducked))["talk_lost_percent"] < 60


@pytest.mark.parametrize("length", [0, 100, RATE_HZ])
def test_a_capture_with_nothing_in_it_has_lost_everything(speech, length):
    nothing = np.zeros(length, np.int16)
    assert measure_talk(to_samples(speech), nothing)["talk_lost_percent"] == 100
    assert measure_echo(nothing, RATE_HZ) == {"echo_dbfs": -65}
