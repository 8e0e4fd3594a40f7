import subprocess
import sys

import numpy as np
import pytest

from rig.audio.samples import RATE_HZ, to_samples
from rig.signal.alignment import find_lag
from rig.signal.examination import damage_spans, measure

CLIP = "medicines-01"


@pytest.mark.parametrize(
    ("fault", "name", "value", "within"),
    [
        ("level:-12", "level_db", -12, 0.1),
        ("dc:5", "dc_percent", 5, 0.1),
        ("noise:-45", "noise_dbfs", -45, 2),
        ("hum:-40", "hum_dbfs", -40, 1.5),
        ("clipping:-20", "peak_dbfs", -20, 0.1),
        ("lost:15", "lost_each_ms", 15, 0.2),
        ("lost:15", "lost_every_ms", 500, 20),
        ("repeated:15", "repeated_each_ms", 15, 0.2),
        ("stuck:15", "stuck_each_ms", 15, 0.2),
        ("dropout:15", "dropout_every_ms", 500, 1),
        ("sample_rate:2", "rate_ppm", 20_000, 50),
        ("delay:200", "delay_ms", 200, 0.1),
        ("cut_start:600", "cut_start_ms", 600, 1),
        ("cut_end:600", "cut_end_ms", 600, 1),
        ("bit_depth:8", "unused_bits", 8, 0),
        ("notch:1500", "band_2000_db", -30, 1),
        ("notch:1500", "band_625_db", 0, 0.5),
        ("whine:-40", "whine_dbfs", -40, 1),
        ("whine:-40", "whine_hz", 5333, 32),
        ("static", "click_every_ms", 102.4, 0.5),
        ("decay:2", "fade_db", -25, 0.5),
        ("doubled_samples", "doubled_percent", 100, 10),
        ("dropout:15", "dropout_at_s", 0.485, 0.01),
        ("lost:15", "lost_at_s", 0.485, 0.03),
        ("pop", "pop_at_s", 0, 0.001),
    ],
)
def test_a_measure_reads_the_size_of_its_fault(starter, fault, name, value, within):
    assert measure(*starter.trial(CLIP, 1, fault))[name] == pytest.approx(value, abs=within)


@pytest.mark.parametrize("capture", [[], [7], [0] * RATE_HZ, [-32768] * RATE_HZ])
def test_a_capture_with_no_sound_is_unmeasured_not_zero(starter, capture):
    stimulus, _ = starter.trial(CLIP, 1)
    measures = measure(stimulus, np.array(capture, np.int16))
    assert measures.keys() == measure(stimulus, stimulus).keys()
    taken = {name for name, value in measures.items() if value is not None}
    assert taken - {"constant_percent"} == {"stimulus_dbfs"}
    assert measures["constant_percent"] == (-100 if capture[:2] == [-32768] * 2 else None)


@pytest.mark.parametrize("length", [1023, 1024, 1300, 3000, 13_000])
def test_short_audio_gives_finite_numbers_or_none(length):
    one, other = np.random.default_rng(length).integers(-32768, 32768, (2, length), dtype=np.int16)
    for capture in (one, other, np.tile(other, 20)):
        assert all(value is None or np.isfinite(value) for value in measure(one, capture).values())


@pytest.mark.parametrize("lag", [0, 1, 4321, 40_000, -3000])
def test_the_lag_is_found_to_the_sample_even_with_inverted_polarity(starter, lag):
    stimulus, _ = starter.trial(CLIP, 1)
    assert find_lag(stimulus, -np.pad(stimulus, (max(lag, 0), 0))[max(-lag, 0) :]) == lag


def test_another_clip_is_not_taken_for_the_stimulus(starter):
    assert find_lag(starter.trial(CLIP, 1)[0], starter.trial("everyday-01", 2)[0]) is None


def test_a_transparent_path_has_no_damage(starter):
    assert damage_spans(*starter.trial(CLIP, 1)) == []


def test_damage_is_marked_where_it_happened(starter):
    stimulus, capture = starter.trial(CLIP, 1)
    capture[RATE_HZ : RATE_HZ + 800] = 0
    assert damage_spans(stimulus, capture) == [
        (pytest.approx(1, abs=0.001), pytest.approx(1.05, abs=0.001), "dropout")
    ]


@pytest.mark.parametrize(("kind", "spoil"), [("click", [9000]), ("wrap", [32000, -32000, -32000, 32000])])
def test_a_moments_damage_is_timed_in_the_capture_whatever_the_delay(starter, kind, spoil):
    stimulus = to_samples(
        0.97 * np.sin(np.arange(40_000) / 20) + np.random.default_rng(0).normal(0, 0.003, 40_000)
    )
    stimulus = stimulus if kind == "wrap" else starter.trial(CLIP, 1)[0]
    capture = np.pad(stimulus, (1600, 0))
    capture[4270 : 4270 + len(spoil)] = spoil
    measures = measure(stimulus, capture)
    assert measures[f"{kind}_at_s"] == pytest.approx(4270 / RATE_HZ, abs=0.01)


def test_a_faint_rumble_that_stands_still_for_a_moment_is_not_stuck():
    stimulus = to_samples(np.random.default_rng(0).normal(0, 0.01, 2 * RATE_HZ))
    capture = stimulus.copy()
    capture[8000:16_000] = np.rint(25 * np.sin(np.arange(8000) / 75))
    assert measure(stimulus, capture)["stuck_ms"] == 0


@pytest.mark.parametrize(
    ("steps_around", "dithered", "found"), [(5, True, False), (5, False, True), (20, True, True)]
)
def test_dithered_silence_is_a_dropout_only_in_sound_that_is_well_over_the_dither(
    steps_around, dithered, found
):
    rng = np.random.default_rng(0)
    stimulus = np.rint(rng.normal(0, steps_around, 2 * RATE_HZ)).astype(np.int16)
    capture = stimulus.copy()
    capture[8000:8160] = rng.integers(-1, 2, 160) * dithered
    assert measure(stimulus, capture)["dropout_ms"] == pytest.approx(10 * found, abs=0.3)


def test_a_plosive_that_meets_an_agcs_full_gain_is_no_click():
    rng = np.random.default_rng(0)
    sizes = np.repeat([0.0005, 0.02, 0.002, 0.1], [8000, 48, 300, 16_000])
    stimulus = rng.normal(0, 1, len(sizes)) * sizes
    gains = np.repeat([0.5, 8, 1, 1], [8000, 48, 300, 16_000])
    assert measure(to_samples(stimulus), to_samples(stimulus * gains))["click_count"] == 0


def test_start_up_does_not_pay_for_scipy():
    code = "import sys, rig.workflows.run; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
