import time

import numpy as np
import pytest
import soxr

from firmware_bridge.faults import FAULTS, HARMLESS, parse_fault
from rig.audio.samples import gain, to_samples, to_wave
from rig.signal.comparison import compare
from rig.signal.examination import measure
from rig.signal.summary import summarise


def struck(samples):
    """3% of the 20 ms frames, at random."""
    return np.repeat(np.random.default_rng(len(samples)).random(len(samples)) < 0.03, 320)[: len(samples)]


def by_way_of_8_khz(samples):
    return to_samples(soxr.resample(soxr.resample(to_wave(samples), 16_000, 8000), 8000, 16_000))


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"crash", "hang", "decay"}))
def test_a_catalogue_fault_is_the_one_cause(starter, fault):
    assert [name for name in starter.faults(fault) if name != "changed"] == [fault]


def test_a_gain_that_falls_within_a_clip_is_decay(starter):
    assert starter.faults("decay:1.7")[0] == "decay"


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda samples: samples[~struck(samples)], "lost"),
        (lambda samples: samples * ~struck(samples), "dropout"),
        (lambda samples: np.where(struck(samples), np.roll(samples, 320), samples), "repeated"),
        (lambda samples: to_samples(to_wave(samples) * gain(-30)), "level"),
        (lambda samples: to_samples(to_wave(samples) * gain(20)), "clipping"),
        (by_way_of_8_khz, "bandwidth"),
        (lambda samples: np.random.default_rng(0).permutation(samples), "garbled"),
    ],
)
def test_a_fault_from_outside_the_catalogue_is_named(starter, damage, fault):
    assert starter.faults(damage) == [fault]


@pytest.mark.parametrize(
    ("fault", "detail"), [("lost", "15 ms lost every 500 ms"), ("level:-12.1", "level down 12.1 dB")]
)
def test_a_finding_gives_the_size(starter, fault, detail):
    assert starter.findings(fault)[0].detail == detail


def test_two_faults_are_two_findings(starter):
    assert starter.faults(lambda samples: np.pad(samples // 4, (3200, 0))) == ["delay", "level"]


@pytest.mark.parametrize("change", [None, *HARMLESS])
def test_a_harmless_change_blocks_neither_the_suite_nor_one_fixture(starter, change):
    results = starter.run(200, change)
    for candidate in (results, *({clip: trials} for clip, trials in results.items())):
        assert compare(starter.baseline, candidate).findings == ()


@pytest.mark.parametrize("fault", ["lost", "dropout", "mute", "level"])
def test_a_fault_in_one_trial_of_many_blocks(starter, fault):
    results = {clip: trials * 20 for clip, trials in starter.run(200).items()}
    results["medicines-01"][7] = measure(*starter.trial("medicines-01", 1, fault))
    [finding] = compare(starter.baseline, results).findings
    assert (finding.fault, finding.clips) == (fault, ("medicines-01",))


def test_a_products_own_noise_gate_passes_and_a_dropout_behind_it_blocks(starter, make_bench):
    def gate(samples, _):
        stage = parse_fault("gated:-55").stage(0)
        return np.concatenate([stage.push(samples), stage.finish()])

    bench = make_bench({clip: starter.clips[clip] for clip in ("everyday-01", "medicines-01")}, gate)
    assert bench.faults() == bench.faults("dither") == []
    assert bench.faults("dropout") == ["dropout"]


def test_a_tolerance_can_be_tightened(starter):
    results = starter.run(200, "slight_gain")
    assert compare(starter.baseline, results, {"level_db": 0.2}).findings[0].fault == "level"


def test_a_baseline_keeps_a_measure_only_if_every_run_took_it():
    summary = summarise([{"level_db": 1.0, "delay_ms": 5.0}, {"level_db": 3.0, "delay_ms": None}])
    assert (summary["level_db"], summary["level_db_sd"], summary["delay_ms"]) == (2.0, 1.4, None)


def test_six_thousand_trials_are_compared_within_a_second(starter):
    results = starter.run(200, "lost")
    baseline = {f"{clip}/{n}": starter.baseline[clip] for clip in results for n in range(240)}
    candidate = {f"{clip}/{n}": results[clip] * 5 for clip in results for n in range(240)}
    started = time.process_time()
    assert compare(baseline, candidate).findings[0].fault == "lost"
    assert time.process_time() - started < 1
