"""The rendering for several microphones, against the physics that it stands for."""

import numpy as np
import pytest
from scipy.signal import csd, welch

from rig.audio.microphones import SOUND_M_PER_S, echo_of, spread
from rig.audio.samples import RATE_HZ, level_dbfs

NOISE = np.random.default_rng(0).normal(0, 0.05, 8 * RATE_HZ)


def coherence(a, b):
    """Complex, in bands wide enough to average over a room's reflections."""
    hz, cross = csd(a, b, RATE_HZ, nperseg=16)
    return hz[1:-1], (
        cross / np.sqrt(welch(a, nperseg=16, fs=RATE_HZ)[1] * welch(b, nperseg=16, fs=RATE_HZ)[1])
    )[1:-1]


@pytest.mark.parametrize("direct_share", [0, 0.5, 1])
def test_the_first_microphone_hears_the_sound_itself_and_the_others_as_much(direct_share):
    heard = spread(NOISE, 4, 0.04, 30, direct_share)
    assert np.array_equal(heard[:, 0], NOISE)
    assert [level_dbfs(each) for each in heard.T] == pytest.approx([level_dbfs(NOISE)] * 4, abs=1)


@pytest.mark.parametrize(("degrees", "samples"), [(0, 0), (30, 2), (90, 4), (-90, -4)])
def test_direct_sound_arrives_later_by_the_further_distance(degrees, samples):
    heard = spread(NOISE, 3, 4 * SOUND_M_PER_S / RATE_HZ, degrees, 1)
    for index in (1, 2):
        assert np.allclose(heard[100:-100, index], np.roll(NOISE, index * samples)[100:-100], atol=1e-4)


def test_diffuse_sound_is_alike_only_at_wavelengths_longer_than_the_spacing():
    hz, found = coherence(*spread(NOISE, 2, 0.04, 0, 0).T)
    assert np.abs(found - np.sinc(2 * hz * 0.04 / SOUND_M_PER_S)).max() < 0.25
    assert abs(found[0]) > 0.8 > 0.3 > np.abs(found[3:]).max()


def test_no_microphone_hears_the_echo_before_the_echo_reference_has_it():
    click = np.zeros(RATE_HZ)
    click[4_000:4_005] = 0.1 * np.hanning(7)[1:-1]  # with nothing at 8 kHz, as in speech
    heard = spread(echo_of(click, None), 2, 0.04, 90, 0.9) ** 2
    assert (heard[:4_000].sum(axis=0) < 1e-5 * heard.sum(axis=0)).all()


def test_the_loudspeaker_distorts_more_as_it_gets_louder():
    def third_harmonic_db(size):
        tone = size * np.sin(2 * np.pi * 1_000 * np.arange(2 * RATE_HZ) / RATE_HZ)
        spectrum = np.abs(np.fft.rfft(echo_of(tone, None)[RATE_HZ:]))
        return 20 * np.log10(spectrum[3_000] / spectrum[1_000])

    assert third_harmonic_db(0.1) < -55 < -40 < third_harmonic_db(0.5)
