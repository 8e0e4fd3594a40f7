"""Faults that a DSP smooths over, and faults whose evidence is too thin for a name."""

import subprocess

import numpy as np
import pytest
from support.needs import need_library
from support.running import pipeline, rig, run
from support.stand_in import STARTER

from benchmarks.real_suite import as_pipeline, build_front_end
from firmware_bridge.faults import parse_fault
from rig.audio.samples import read_wav, to_wave
from rig.paths.channel_faults import at_microphones
from rig.signal.comparison import compare
from rig.signal.defects import flaws, new_defects


def through(fault, samples):
    stage = parse_fault(fault).stage(0)
    return np.concatenate([stage.push(samples), stage.finish()])


@pytest.fixture(scope="module")
def gated(make_bench, starter):
    return make_bench(starter.clips, lambda samples, _: through("gated:-60", samples))


def test_stale_audio_at_the_start_is_no_hum(starter):
    stale = (starter.clips["medicines-01"][8_000:12_000] * 32_767).astype(np.int16)
    assert starter.faults(lambda samples: np.concatenate([stale, samples[4_000:]])) == ["changed"]


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_a_logical_shift_is_no_swap_of_bytes_and_blocks_with_no_baseline(starter, bits):
    def shifted(samples):
        return (samples.view(np.uint16) >> bits).astype(np.int16)

    assert starter.faults(shifted)[0] in ("scrambled", "changed")
    alone = [each.fault for each in new_defects({}, starter.run(100, shifted), {}, room=False)]
    assert (bool(alone), "swapped_bytes" in alone) == (True, False)


@pytest.mark.parametrize("dbfs", [-52, -45, -38])
def test_a_raised_noise_gate_has_cut_nothing_off(gated, dbfs):
    assert gated.faults(f"gated:{dbfs}")[0] in ("gated", "changed")


def test_what_is_already_wrong_is_said_and_so_is_its_going(starter, gated):
    assert not list(flaws(starter.baseline))
    assert next(flaws(gated.baseline)).startswith("silenced_percent is ")
    mended = compare(gated.baseline, starter.run(100))
    assert any(each.startswith("silenced_percent down") for each in mended.lessened({}))
    assert compare(gated.baseline, gated.run(100)).lessened({}) == []


@pytest.mark.parametrize(("fault", "on_reference"), [("level:-6", False), ("lost", True)])
def test_a_fault_at_the_input_reaches_the_echo_reference_only_if_it_moves_audio_in_time(fault, on_reference):
    sound = np.random.default_rng(0).integers(-9_000, 9_000, 20_000).astype(np.int16)
    got = at_microphones(np.stack([sound] * 3, axis=1), "MRM", lambda own: through(fault, own))
    damaged = through(fault, sound).tolist()
    assert got.T.tolist() == [damaged, damaged if on_reference else sound.tolist(), damaged]


@pytest.mark.slow
def test_holes_and_saturation_ahead_of_rnnoise_block_and_are_not_misnamed(make_bench, tmp_path):
    need_library("speexdsp")
    program, ahead = build_front_end("rnnoise", tmp_path, *as_pipeline()), []

    def path(samples, _):
        given = through(ahead[0], samples) if ahead else samples
        return np.frombuffer(subprocess.check_output([program], input=given.tobytes()), "<i2")

    clips = {f"everyday-0{n}": to_wave(read_wav(STARTER / f"everyday-0{n}.wav")) for n in (1, 2, 3, 5, 9)}
    bench = make_bench(clips, path)
    assert bench.findings() == ()
    for seed, (fault, said) in enumerate(
        [("dropout:10", "short holes"), ("clipping:-26", "peaks cut off")], 7
    ):
        ahead[:] = [fault]
        first, *_ = bench.findings(seed=seed)
        assert (first.fault, first.detail[: len(said)]) == ("changed", said)


def test_a_fault_at_the_input_goes_before_a_pipeline(plain_suite):
    muffled = "--only", "call", "--runs", 1, "--pipeline", pipeline("[s or 99 for s in x]"), "--fault", "mute"
    before, after = (run(*muffled, "--fault-at", place, code=1) for place in ("input", "output"))
    assert [each.report["trials"][0]["measures"]["constant_percent"] for each in (before, after)] == [
        0.3,
        None,
    ]
    assert '"mute" was put in on purpose, before the DSP' in before.out
    assert "Name one with --fault" in run("--fault-at", "input", code=2).text


@pytest.mark.slow
def test_acceptance_says_what_is_already_wrong_and_a_run_says_when_it_has_gone(plain_suite):
    gate = "--pipeline", pipeline("[s * (abs(s) > 60) for s in x]")
    accept = "baseline", "update", "--reason", "r", "--runs", 5, *gate, "--accept-defect", "dropout"
    assert "Already wrong with the audio: silenced_percent is" in rig(*accept, code=0).out
    signal = run(
        "--runs", 1, "--pipeline", pipeline("[s if abs(s) > 60 else round(s / 9) for s in x]"), code=0
    ).gate("signal")
    assert (signal["status"], "silenced_percent down" in signal["summary"]) == ("warn", True)


def test_faint_pauses_do_not_excuse_a_start_that_is_cut_into_the_speech(make_bench, starter):
    def faint(samples, _):
        loud = np.convolve(np.abs(samples.astype(float)), np.ones(400) / 400, "same") > 40
        return np.where(loud, samples, np.round(samples / 8)).astype(np.int16)

    bench = make_bench(starter.clips, faint)
    assert bench.baseline["everyday-01"]["noise_dbfs"] < -80

    def moved(cut_ms, more_gated=0):
        (trial,) = (run := bench.run(100))["everyday-01"]
        trial.update(cut_start_ms=cut_ms, gated_percent=trial["gated_percent"] + more_gated)
        return compare(bench.baseline, run).all_shifts["cut_start_ms"].exceeded

    assert (moved(600), moved(600, 10), moved(1_200)) == (False, True, True)
