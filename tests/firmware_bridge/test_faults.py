import numpy as np
import pytest
from scipy.signal import firwin, lfilter

from firmware_bridge.faults import FAULTS, HARMLESS, parse_fault
from firmware_bridge.stage import DeviceCrash, DeviceHang

AUDIO = np.random.default_rng(0).integers(1, 9000, 24_000, dtype=np.int16)


def through(fault, samples, chunk=10**6, stream=0):
    stage = parse_fault(fault).stage(stream)
    pushed = [stage.push(samples[at : at + chunk]) for at in range(0, len(samples), chunk)]
    return np.concatenate([*pushed, stage.finish()])


@pytest.mark.parametrize("fault", sorted({*FAULTS, *HARMLESS} - {"crash", "hang"}))
def test_a_fault_does_the_same_however_the_audio_is_chunked(fault):
    assert np.array_equal(through(fault, AUDIO, 333), through(fault, AUDIO))


@pytest.mark.parametrize("silence", [0, 3200, 32_000])
def test_a_cut_end_takes_the_same_sound_whatever_silence_follows(silence):
    assert np.array_equal(through("cut_end:500", np.pad(AUDIO, (0, silence)), 512), AUDIO[:-8000])


@pytest.mark.parametrize(("fault", "error"), [("crash", DeviceCrash), ("hang", DeviceHang)])
def test_a_crash_or_hang_comes_in_mid_stream(fault, error):
    stage = parse_fault(fault).stage(0)
    assert len(stage.push(AUDIO[:16_000])) == 16_000
    with pytest.raises(error):
        stage.push(AUDIO[16_000:])


def test_once_per_boot_passes_only_the_first_stream():
    assert np.array_equal(through("once_per_boot", AUDIO), AUDIO)
    assert not through("once_per_boot", AUDIO, stream=1).any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cliping", 'Did you mean "clipping"'),
        ("mute:3", "has no size"),
        ("level:loud", "a number from -96 to 60"),
        ("level:nan", "a number from"),
        ("lost:-1", "a number from 0 to 400"),
    ],
)
def test_a_wrong_fault_says_what_to_write(text, message):
    with pytest.raises(ValueError, match=message):
        parse_fault(text)


@pytest.mark.parametrize(
    ("fault", "length", "edges_hz"), [("bandwidth:3400", 65, 3400), ("notch:1000", 129, [1000, 2130])]
)
def test_a_filter_is_the_one_that_scipy_designs(fault, length, edges_hz):
    filtered = lfilter(firwin(length, edges_hz, fs=16_000), 1.0, AUDIO)
    assert np.array_equal(through(fault, AUDIO, chunk=300), np.rint(filtered))
