"""Files that a decoder would read wrongly, and in silence."""

import io

import numpy as np
import pytest
import soundfile
from support.needs import need_data
from support.stand_in import STARTER

from rig.audio.decode import read_recording, stream_recording
from rig.audio.samples import RATE_HZ, read_wav, to_wave
from rig.audio.sources import Layout
from rig.errors import RigError

SPEECH = read_wav(STARTER / "everyday-02.wav")


def case(name):
    return need_data().parent / "cases/files" / name


def encoded(samples, kind, rate_hz=RATE_HZ):
    soundfile.write(file := io.BytesIO(), samples, rate_hz, format=kind)
    return file.getvalue()


def test_a_second_track_has_to_be_chosen():
    for track in (None, 3):
        with pytest.raises(RigError, match=r"has 2 audio tracks\. Choose one with --track"):
            read_recording(case("two-tracks.mp4"), track=track)
    hiss, speech = (to_wave(read_recording(case("two-tracks.mp4"), track=n).samples) for n in (1, 2))
    assert np.diff(speech).var() / speech.var() < 0.5 * np.diff(hiss).var() / hiss.var()


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("chunks.wav", {}),
        ("hot-float.wav", {}),
        ("i2s-32.raw", {"raw_rate_hz": RATE_HZ, "raw_format": "s32le"}),
    ],
)
def test_the_shared_files_come_whole_and_with_no_warning(name, given):
    found = read_recording(case(name), **given)
    assert (round(len(found.samples) / RATE_HZ, 1), found.warnings) == (2.2, ())


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG"])
def test_files_end_to_end_are_all_read(tmp_path, kind):
    (file := tmp_path / "chunks").write_bytes(
        b"".join(encoded(each, kind) for each in np.array_split(SPEECH, 3))
    )
    assert len(read_recording(file).samples) == len(read_recording(file, track=1).samples) == len(SPEECH)
    assert np.array_equal(read_recording(file, start_s=1).samples, read_recording(file).samples[RATE_HZ:])


def test_chunks_that_state_no_size_are_read_and_wrong_ones_are_named(tmp_path):
    first, second = (encoded(each, "WAV") for each in np.array_split(SPEECH, 2))
    (file := tmp_path / "chunks.wav").write_bytes(first + second[:40] + bytes(4) + second[44:])
    assert np.array_equal(read_recording(file).samples, SPEECH)
    file.write_bytes(first + second[:5_000])
    assert "truncated" in read_recording(file).warnings[0]
    file.write_bytes(first + encoded(SPEECH, "WAV", 8_000))
    with pytest.raises(RigError, match="several files end to end"):
        read_recording(file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s32le", (SPEECH.astype("<i4") << 16).tobytes()),
        ("s32le", (np.r_[SPEECH, np.zeros(900_000, int), SPEECH].astype("<i4") << 16).tobytes()),
        ("s24le", (SPEECH.astype("<i4") << 8).view("u1").reshape(-1, 4)[:, :3].tobytes()),
        ("f32le", to_wave(SPEECH).astype("<f4").tobytes()),
        ("s16be", SPEECH.astype(">i2").tobytes()),
    ],
    ids=["32-bit", "32-bit and mostly silent", "24-bit", "float", "big-endian"],
)
def test_a_raw_dump_of_another_format_is_named_and_then_read(tmp_path, name, content):
    (file := tmp_path / "dump.raw").write_bytes(content)
    with pytest.raises(RigError, match=f"Give --raw-format {name}"):
        read_recording(file, raw_rate_hz=RATE_HZ)
    assert np.array_equal(
        read_recording(file, raw_rate_hz=RATE_HZ, raw_format=name).samples[: len(SPEECH)], SPEECH
    )


def test_plain_16_bit_hiss_is_not_taken_for_another_format(tmp_path):
    (file := tmp_path / "hiss.raw").write_bytes(
        np.random.default_rng(0).normal(0, 900, 9_000).astype("<i2").tobytes()
    )
    assert len(read_recording(file, raw_rate_hz=RATE_HZ).samples) == 9_000


def test_a_float_file_with_flat_tops_is_still_called_clipped(tmp_path):
    soundfile.write(file := tmp_path / "hot.wav", np.clip(to_wave(SPEECH) * 40, -2, 2), RATE_HZ, "FLOAT")
    assert "clipped" in read_recording(file).warnings[0]


def test_a_stream_is_the_same_audio_a_little_at_a_time(tmp_path):
    (file := tmp_path / "long.flac").write_bytes(encoded(SPEECH, "FLAC"))
    with stream_recording(file, Layout(), None, 0.5, None, warnings := []) as (length_s, waves):
        pieces = list(waves)
    assert len(pieces) > 1
    assert np.allclose(np.concatenate(pieces), to_wave(SPEECH[8_000:]), atol=1e-6)
    assert (length_s, warnings) == (pytest.approx(len(SPEECH) / RATE_HZ - 0.5), [])
