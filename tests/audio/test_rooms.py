import numpy as np
import pytest
from scipy.signal import fftconvolve
from support.needs import need_data

from rig.audio.decode import read_recording
from rig.audio.rooms import reverberate, simulated_room
from rig.audio.samples import RATE_HZ, level_dbfs, to_wave


def room(rt60_s, seed=0):
    return simulated_room(rt60_s, np.random.default_rng(seed))


def click(at=4000):
    wave = np.zeros(RATE_HZ)
    wave[at] = 0.5
    return wave


@pytest.mark.parametrize("rt60_s", [0.2, 0.5, 1.2])
def test_a_simulated_room_decays_in_the_time_asked_for(rt60_s):
    remaining = np.cumsum(room(rt60_s)[:0:-1] ** 2)[::-1]
    decay_db = 10 * np.log10(remaining / remaining[0])
    t30_s = 2 * np.count_nonzero((decay_db < -5) & (decay_db > -35)) / RATE_HZ
    assert t30_s == pytest.approx(rt60_s, rel=0.15)


def test_a_room_depends_on_its_seed_alone():
    assert np.array_equal(room(0.4), room(0.4))
    assert not np.array_equal(room(0.4), room(0.4, seed=1))


def test_a_room_with_no_reverberation_changes_nothing():
    assert np.allclose(reverberate(click(), room(0)), click())


def test_a_late_and_faint_response_keeps_the_timing_length_and_level():
    heard = reverberate(click(), np.pad(room(0.5), (1328, 0)) / 100)
    assert (len(heard), np.argmax(np.abs(heard))) == (RATE_HZ, 4000)
    assert level_dbfs(heard) == pytest.approx(level_dbfs(click()))


def test_a_reflection_louder_than_the_direct_sound_is_not_taken_for_it():
    response = np.zeros(1000)
    response[[100, 500]] = 0.7, 1
    assert list(np.flatnonzero(np.abs(reverberate(click(), response)) > 0.01)) == [4000, 4400]


def test_measured_homes_leave_the_direct_sound_in_place():
    paths = sorted((need_data() / "rir").glob("*.flac"))
    assert paths
    for path in paths:
        heard = np.abs(reverberate(click(), to_wave(read_recording(path).samples)))
        assert abs(np.argmax(heard > 0.3 * heard.max()) - 4000) < RATE_HZ * 0.005, path.name


def test_silence_stays_silent_and_a_silent_response_is_refused():
    assert not reverberate(np.zeros(100), room(0.3)).any()
    with pytest.raises(ValueError, match="silent"):
        reverberate(click(), np.zeros(100))


@pytest.mark.parametrize("length", [1, 700, 20_001])
def test_a_room_gives_to_the_bit_what_scipy_does_since_baselines_were_made_with_that(length):
    response, wave = room(0.3), np.random.default_rng(0).normal(size=length)
    response[0] = 10  # so that the direct sound is the first sample
    heard = fftconvolve(wave, response)[:length]
    assert np.array_equal(reverberate(wave, response), heard * np.sqrt(np.sum(wave**2) / np.sum(heard**2)))
