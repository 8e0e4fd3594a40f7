"""Real speech through a measured room with recorded noise, and through a product's own processing."""

import subprocess

import numpy as np
import pytest
import soundfile
from support.needs import need_data, need_program

from firmware_bridge.faults import FAULTS, HARMLESS
from rig.audio.noise import noise_at_snr
from rig.audio.rooms import reverberate
from rig.audio.samples import RATE_HZ, to_samples, to_wave


def read(name):
    return soundfile.read(need_data() / name)[0]


@pytest.fixture(scope="module")
def speech():
    paths = sorted((need_data() / "speech").glob("ls-*.flac"))[::30]
    return {path.stem: read(path)[: 3 * RATE_HZ] for path in paths}


@pytest.fixture(scope="module")
def room(make_bench, speech):
    response, noise = read("rir/living-room-far.flac"), read("noise/oven.flac")

    def path(samples, rng):
        wave = reverberate(to_wave(samples), response)
        return to_samples(wave + noise_at_snr(wave, noise, 15, len(wave), rng))

    return make_bench(speech, path)


@pytest.fixture(scope="module")
def product(make_bench, speech):
    raw = "-t raw -r 16000 -e signed -b 16 -c 1 -"
    effects = "highpass 120 lowpass 7000 compand 0.02,0.3 6:-70,-64,-45,-33,-20,-18,0,-10 -2 -60 0.02"
    command = [need_program("sox"), *f"-R -V0 {raw} {raw} {effects}".split()]

    def path(samples, _):
        return np.frombuffer(subprocess.check_output(command, input=samples.tobytes()), "<i2")

    return make_bench(speech, path)


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"crash", "hang", "decay"}))
@pytest.mark.slow
def test_a_catalogue_fault_is_named_through_a_noisy_room(room, fault):
    # This oven hums at -37 dBFS, which hides the default hum and holds the default gate open.
    above_the_oven = {"hum": "hum:-22", "gated": "gated:-32"}
    assert room.faults(above_the_oven.get(fault, fault))[:1] == [fault]


def test_a_gate_that_the_rooms_noise_mostly_holds_open_still_blocks(room):
    assert room.findings("gated")


@pytest.mark.parametrize(("seed", "change"), list(enumerate([None, None, None, *HARMLESS], 200)))
def test_a_noisy_room_does_not_block_by_itself(room, seed, change):
    assert room.findings(change, seed) == ()


@pytest.mark.parametrize("fault", [None, "lost", "level", "gated", "bandwidth"])
@pytest.mark.slow
def test_filters_and_agc_pass_and_a_fault_on_top_is_named(product, fault):
    assert product.faults(fault) == ([fault] if fault else [])
