import csv
import hashlib
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from support.needs import need_data

from rig.audio.decode import read_recording
from rig.audio.samples import RATE_HZ, level_dbfs, read_wav, to_samples, to_wave, wav_bytes
from rig.errors import RigError


def tone(seconds=1.0, hz=440, rate_hz=RATE_HZ):
    return 0.25 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)


def hiss(seconds=1):
    return to_samples(np.random.default_rng(0).normal(0, 0.1, seconds * RATE_HZ))


def written(path, audio, rate_hz=RATE_HZ, **options):
    soundfile.write(path, audio, rate_hz, **options)
    return path


def encoded(path, wave, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(to_samples(wave)[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def zero_the_sizes(path):
    with path.open("r+b") as file:
        for offset in (4, 40):
            file.seek(offset)
            file.write(bytes(4))


def test_every_format_people_bring_reads_to_its_true_length_and_is_not_called_truncated():
    folder = need_data() / "formats"
    rows = list(csv.DictReader((folder / "manifest.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) >= 28
    for row in rows:
        recording = read_recording(folder / row["file"])
        expected = int(row["frames"]) * RATE_HZ / int(row["rate"])
        assert abs(len(recording.samples) - expected) <= 0.5, row["file"]
        assert not [w for w in recording.warnings if "truncated" in w or "beyond" in w], row["file"]


def test_a_file_in_the_rigs_format_comes_through_bit_for_bit(tmp_path):
    samples = np.concatenate([hiss(), np.array([-32768, 32767], np.int16)])
    path = written(tmp_path / "Zoë's room.wav", samples)
    recording = read_recording(path)
    assert np.array_equal(recording.samples, samples)
    assert recording.original_sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert recording.steps == ("decoded WAV PCM_16, 16000 Hz, 1 channel(s)",)
    assert recording.warnings == ()


def test_a_wav_whose_sizes_are_zero_is_read_whole_with_a_warning(tmp_path):
    path = written(tmp_path / "a.wav", hiss())
    zero_the_sizes(path)
    recording = read_recording(path)
    assert np.array_equal(recording.samples, hiss())
    assert "interrupted" in recording.warnings[0]


def test_audio_beyond_a_stale_header_is_not_dropped_in_silence(tmp_path):
    path = written(tmp_path / "a.wav", hiss())
    path.write_bytes(path.read_bytes() + hiss().tobytes())
    assert "32,000 bytes lie beyond" in read_recording(path).warnings[0]


def test_resampling_keeps_the_speech_band_and_does_not_alias(tmp_path):
    audio = tone(rate_hz=48_000) + tone(hz=11_000, rate_hz=48_000)
    recording = read_recording(written(tmp_path / "a.wav", audio, 48_000, subtype="PCM_24"))
    assert level_dbfs((to_wave(recording.samples) - tone())[500:-500]) < -90


@pytest.mark.parametrize("name", ["a.wav", "zero-sizes.wav"])
def test_channels_count_from_one_and_mix_by_default(tmp_path, name):
    path = written(tmp_path / name, np.column_stack([hiss() // 2 * 2, 0 * hiss()]))
    if name != "a.wav":
        zero_the_sizes(path)
    assert np.array_equal(read_recording(path, channel=1).samples, hiss() // 2 * 2)
    assert not read_recording(path, channel=2).samples.any()
    assert np.array_equal(read_recording(path).samples, hiss() // 2)


def test_the_steps_say_all_that_was_done(tmp_path):
    path = written(tmp_path / "a.flac", np.column_stack([tone(rate_hz=8000)] * 2), 8000)
    assert read_recording(path, channel=2, start_s=0.25, end_s=0.75).steps == (
        "decoded FLAC PCM_16, 8000 Hz, 2 channel(s)",
        "cut 0.250 s to 0.750 s",
        "took channel 2",
        "resampled to 16000 Hz (soxr VHQ, float64)",
    )


def test_raw_pcm_is_read_at_the_stated_rate(tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes(hiss().astype("<i2").tobytes())
    assert np.array_equal(read_recording(path, raw_rate_hz=16_000).samples, hiss())
    assert len(read_recording(path, raw_rate_hz=8_000).samples) == 2 * RATE_HZ
    with pytest.raises(RigError, match="--raw-rate"):
        read_recording(path)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_second_late_in_an_hour_is_cut_exactly_without_loading_the_rest(tmp_path, interrupted):
    path = written(tmp_path / "night.wav", hiss())
    with path.open("r+b") as file:
        file.seek(44 + 2 * 3600 * RATE_HZ)
        size = file.tell() + file.write(hiss(2).astype("<i2").tobytes())
        for offset in (4, 40):
            file.seek(offset)
            file.write((0 if interrupted else size - offset - 4).to_bytes(4, "little"))
    tracemalloc.start()
    try:
        recording = read_recording(path, start_s=3600.5, end_s=3601.5)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.array_equal(recording.samples, hiss(2)[8_000:24_000])
    assert peak_bytes < size / 20
    with pytest.raises(RigError, match=r"More than 120 s .* --start and --end"):
        read_recording(path)
    path.unlink()


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp3", "mp3"), ("a.aac", "aac")])
def test_a_cut_from_a_phone_recording_matches_the_same_part_of_the_whole(tmp_path, name, codec):
    rising = 0.25 * np.sin(2 * np.pi * 100 * (np.arange(5 * RATE_HZ) / RATE_HZ + 1) ** 2)
    path = encoded(tmp_path / name, rising, codec)
    whole, cut = read_recording(path), read_recording(path, start_s=3, end_s=4)
    assert level_dbfs(to_wave(cut.samples) - to_wave(whole.samples)[3 * RATE_HZ : 4 * RATE_HZ]) < -50
    assert cut.warnings == ()
    with pytest.raises(RigError, match="earlier --start"):
        read_recording(path, start_s=60)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "ogg", "mp3", "rf64"])
def test_a_truncated_file_gives_what_it_has_with_a_warning(tmp_path, suffix):
    path = written(tmp_path / f"a.{suffix}", hiss(6))
    assert read_recording(path).warnings == ()
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    recording = read_recording(path)
    assert 2 < len(recording.samples) / RATE_HZ < 4.5
    assert "truncated" in " ".join(recording.warnings)


@pytest.mark.parametrize(
    ("audio", "warning"),
    [
        (np.clip(8 * tone(), -1, 1), "clipped"),
        (np.column_stack([np.clip(8 * tone(), -1, 1), 0 * tone()]), "clipped"),
        (0 * tone(), "every sample is zero"),
        (tone() / 1000, "silent: its peak is -7"),
        (np.column_stack([tone(), -tone()]), "cancel when mixed"),
    ],
)
def test_doubtful_audio_is_read_with_one_warning(tmp_path, audio, warning):
    (found,) = read_recording(written(tmp_path / "a.wav", audio)).warnings
    assert warning in found


def test_an_end_past_the_recording_gives_the_rest_with_a_warning(tmp_path):
    recording = read_recording(written(tmp_path / "a.wav", tone()), start_s=0.5, end_s=500)
    assert len(recording.samples) == RATE_HZ // 2
    assert "ends at 1.00 s" in recording.warnings[0]


def test_float_audio_over_full_scale_is_lowered_not_clipped(tmp_path):
    recording = read_recording(written(tmp_path / "a.wav", 8 * tone(), subtype="FLOAT"))
    assert np.allclose(to_wave(recording.samples), 4 * tone(), atol=1e-4)
    assert recording.steps[-1] == "lowered by 6.02 dB to fit 16 bits"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "is missing"),
        (lambda path: path.mkdir(), "is a directory"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("Room 118 was not heard.\n" * 50), "not audio"),
        (lambda path: written(path, np.zeros(0)), "holds no audio"),
        (lambda path: written(path, np.array([0, np.nan, 0]), subtype="FLOAT"), "NaN"),
        (lambda path: written(path, np.array([0, np.inf, 0]), subtype="FLOAT"), "infinite"),
    ],
)
def test_a_bad_file_is_refused_by_name_with_the_cause(tmp_path, make, message):
    make(tmp_path / "a.wav")
    with pytest.raises(RigError, match=rf"a\.wav.*{message}"):
        read_recording(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channel": 0}, "no channel 0"),
        ({"channel": 2}, "no channel 2"),
        ({"start_s": -1}, "--start is -1"),
        ({"start_s": float("nan")}, "--start is nan"),
        ({"start_s": 1}, "earlier --start"),
        ({"start_s": 0.5, "end_s": 0.5}, "after --start"),
        ({"end_s": 1e-6}, "shorter than one sample"),
        ({"raw_rate_hz": 16}, "in Hz"),
        ({"raw_rate_hz": 16_000}, "has a header"),
        ({"max_s": 0.5}, "--start and --end"),
    ],
)
def test_a_bad_request_is_refused_with_the_remedy(tmp_path, options, message):
    with pytest.raises(RigError, match=message):
        read_recording(written(tmp_path / "a.wav", tone()), **options)


def test_amr_with_silence_frames_keeps_its_length_and_its_speech_in_place():
    file = need_data() / "../cases/files/call-dtx.amr"
    whole, late = read_recording(file), read_recording(file, start_s=1.5)
    assert (len(whole.samples), len(late.samples)) == (2.2 * RATE_HZ, 0.7 * RATE_HZ)
    assert np.corrcoef(whole.samples[-len(late.samples) :], late.samples)[0, 1] > 0.9
    assert ["leaves out pauses" in warning for warning in whole.warnings] == [True]


def test_a_pause_that_a_container_leaves_out_is_silence(tmp_path):
    with av.open(str(tmp_path / "gap.mkv"), "w") as container:
        stream = container.add_stream("pcm_s16le", rate=RATE_HZ, layout="mono")
        for start_s in (0, 3):
            frame = av.AudioFrame.from_ndarray(hiss()[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE_HZ, start_s * RATE_HZ
            container.mux(stream.encode(frame))
    expected = np.concatenate([hiss(), np.zeros(2 * RATE_HZ), hiss()])
    assert np.array_equal(read_recording(tmp_path / "gap.mkv").samples, expected)


def test_a_gsm_wav_is_called_damaged_only_when_it_is(tmp_path):
    path = written(tmp_path / "voicemail.WAV", tone(2.19, rate_hz=8_000), 8_000, subtype="GSM610")
    for start_s in (0, 1):
        recording = read_recording(path, start_s=start_s)
        assert recording.warnings == ()
        assert len(recording.samples) / RATE_HZ == pytest.approx(2.19 - start_s, abs=0.015)
    path.write_bytes(path.read_bytes()[:2_000])
    assert "truncated" in read_recording(path).warnings[0]


def test_a_raw_dump_of_several_channels_gives_the_one_that_is_asked_for(tmp_path):
    channels = to_samples(np.stack([tone(hz=300), tone(hz=500), np.zeros(RATE_HZ)], axis=1))
    (path := tmp_path / "afe.pcm").write_bytes(channels.tobytes())
    found = read_recording(path, raw_rate_hz=RATE_HZ, raw_channels=3, channel=2)
    assert (np.array_equal(found.samples, channels[:, 1]), found.warnings) == (True, ())
    assert "looks like 3 interleaved channels" in read_recording(path, raw_rate_hz=RATE_HZ).warnings[0]
    with pytest.raises(RigError, match="goes with --raw-rate"):
        read_recording(path, raw_channels=3)


@pytest.mark.parametrize("seconds", [0, 0.1])
def test_the_rigs_own_wav_is_the_one_that_libsndfile_writes(tmp_path, seconds):
    samples = to_samples(tone(seconds))
    soundfile.write(file := tmp_path / "a.wav", samples, RATE_HZ)
    assert wav_bytes(samples) == file.read_bytes()
    assert np.array_equal(read_wav(file), samples)
