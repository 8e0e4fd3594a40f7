import numpy as np
import pytest
import soundfile
from support.needs import need_data

from rig.audio.difficulty import estimate_snr_db, speaking_rate_hz
from rig.audio.noise import noise_at_snr
from rig.audio.samples import RATE_HZ

HISS = np.random.default_rng(0).normal(0, 0.01, 3 * RATE_HZ)


def syllables(per_second):
    time_s = np.arange(3 * RATE_HZ) / RATE_HZ
    return 0.1 * np.sin(2 * np.pi * 500 * time_s) * np.sin(np.pi * per_second * time_s) ** 2


@pytest.mark.parametrize("snr_db", [5, 10, 20])
def test_the_snr_of_real_speech_in_steady_noise_is_within_two_decibels_on_average(snr_db):
    rng, errors = np.random.default_rng(snr_db), []
    for path in sorted((need_data() / "speech").glob("ls-*.flac"))[::10]:
        speech = soundfile.read(path)[0]
        for name in ("computer-fan", "rain", "washing-machine"):
            noise = soundfile.read(need_data() / "noise" / f"{name}.flac")[0]
            errors.append(
                estimate_snr_db(speech + noise_at_snr(speech, noise, snr_db, len(speech), rng)) - snr_db
            )
    assert np.mean(np.abs(errors)) < 2


def test_neither_gain_nor_padding_with_zeros_changes_the_snr():
    wave = syllables(3) + HISS
    assert estimate_snr_db(np.pad(wave / 10, RATE_HZ)) == pytest.approx(estimate_snr_db(wave), abs=1)


@pytest.mark.parametrize("per_second", [2.5, 4, 6])
def test_the_speaking_rate_counts_syllables_and_leaves_out_pauses(per_second):
    wave = np.concatenate([syllables(per_second), HISS / 100, syllables(per_second)])
    assert speaking_rate_hz(wave) == pytest.approx(per_second, rel=0.05)


@pytest.mark.parametrize(
    "wave", [np.zeros(0), np.zeros(RATE_HZ), np.ones(RATE_HZ), HISS, syllables(4)[:2000]]
)
def test_audio_with_no_speech_is_unmeasured(wave):
    assert estimate_snr_db(wave) is None
    assert speaking_rate_hz(wave) is None
