"""The device's own playback, and firmware with several channels, from gates.yaml to a verdict."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support import stand_in
from support.native import build_native
from support.needs import need_library
from support.peer import C_DIR
from support.running import append, edit, journal, rig, run

from benchmarks.real_suite import build_front_end, with_channels
from rig.audio import prompt
from rig.audio.samples import read_wav, sample_hash, to_samples, write_wav
from rig.gates.suite import load_suite
from rig.paths.channels import render
from rig.records import Key
from rig.runs.channel_check import check_stimuli
from rig.runs.stimulus import Stimuli
from rig.signal.defects import new_defects

SIGNAL = "gates:\n  - {name: signal, kind: signal, why: Words hide a broken signal.}\n"
ONE_CALL = "--only", "call", "--help-runs", 1


def stimulus(condition):
    append("gates.yaml", f"conditions: [{{name: c, {condition}}}]\n")
    return Stimuli(load_suite(Path()), 0).make(Key("susan", "c", 1))


def own_prompt(more=""):
    """The device plays the very words of the call, which the stand-in recogniser knows."""
    write_wav(Path("prompt.wav"), np.pad(read_wav(stand_in.STARTER / "quiet_help-03.wav"), (0, 2_000)))
    append("gates.yaml", f"conditions: [{{name: prompt, slices: help, playback: prompt.wav{more}}}]\n")


def hears_any_loud_sound_as_the_call(text, samples):
    return stand_in.CLIPS[stand_in.HELP_CLIP] if samples[:16_000].std() > 500 else text


def test_the_first_microphone_hears_what_mono_firmware_does(plain_suite):
    made = stimulus("noise: pink, snr_db: 10, rt60_s: 0.5, after: music, after_s: 1")
    channels = render(made, "RMM", 0.04)
    assert np.array_equal(channels[:, 1], np.concatenate([to_samples(made.before), made.samples]))
    assert not channels[:, 0].any()
    assert 0.5 < np.corrcoef(channels[:, 1], channels[:, 2])[0, 1] < 0.99


def test_the_talker_and_the_noise_come_from_their_own_sides(plain_suite):
    made = stimulus("noise: white, snr_db: 20, talker_degrees: 90, noise_degrees: -90")
    first, second = np.diff(render(made, "MM", 0.086).T.astype(float))

    def lag(part):
        return max(range(-8, 9), key=lambda n: first[part] @ np.roll(second, -n)[part])

    assert (lag(slice(made.head_samples - 100)), lag(slice(made.head_samples, None))) == (-4, 4)


def test_playback_is_clean_on_the_reference_and_an_echo_on_each_microphone(plain_suite):
    made = stimulus("playback: Music, playback_dbfs: -26")
    alone = render(made, "MRM", 0.04)[: len(made.before) + made.head_samples].astype(float)
    assert np.array_equal(alone[:, 1], to_samples(made.playback.sound)[: len(alone)])
    assert alone[:, [0, 2]].std(axis=0) / alone[:, 1].std() == pytest.approx([0.85, 0.85], abs=0.2)
    assert not np.array_equal(alone[:, 0], alone[:, 2])


def test_what_baselines_are_made_from_is_frozen():
    rendered = render(check_stimuli("MRM")["channel check: echo 2"], "MRM", 0.04)
    assert (
        np.abs(
            rendered[[9_000, 40_000, 75_000]] - [[8112, -6868, 10451], [6, -36, 68], [6089, -664, 4162]]
        ).max()
        <= 1
    )
    assert sample_hash(soundfile.read(prompt.FILE, dtype="int16")[0]).startswith("e2d127e06bcc603b")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("playback: promt", 'the playback "promt" is no file. Did you mean "prompt"?'),
        ("playback_dbfs: -30", 'Name it with "playback"'),
        ("playback: music, playback_dbfs: 20", 'playback_dbfs is "20"'),
    ],
)
def test_a_wrong_playback_is_refused(plain_suite, condition, message):
    append("gates.yaml", f"conditions: [{{name: c, {condition}}}]\n")
    assert message in run(code=2).text


def test_the_devices_own_prompt_does_not_count_as_the_call(plain_suite):
    own_prompt(", level_db: -70")
    done = run(*ONE_CALL, code=1, recogniser=stand_in.hearing(hears_any_loud_sound_as_the_call))
    plain, prompted = done.report["trials"]
    assert "please help me" in prompted["transcript"]
    assert (plain["help_heard"], prompted["help_heard"]) == (True, False)
    assert (
        "could have come from the device's own playback" in done.gate("help_phrase")["problems"][0]["detail"]
    )
    assert done.gate("false_help")["status"] == "fail"
    assert Path("out/captures", prompted["prompt_check"]["capture"][:32] + ".wav").exists()
    assert "Came back in the prompt check" in Path("out/report.html").read_text()
    rig("judge", "out", code=1)

    lines = journal()
    for line in lines:
        line.pop("prompt_transcript", None)
    Path("out/journal.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert "disagree on whether there was a prompt check" in rig("judge", "out", code=2).text


def test_a_call_over_a_prompt_that_does_not_come_through_counts(plain_suite):
    own_prompt(", playback_dbfs: -70")
    done = run(*ONE_CALL, code=0)
    assert done.report["trials"][1]["prompt_check"]
    assert "The firmware declares no echo reference" in done.out
    assert not run(*ONE_CALL, "--path", "direct", code=0).report["trials"][1]["prompt_check"]


def test_a_withdrawal_takes_the_prompt_check_too(plain_suite):
    own_prompt(", playback_dbfs: -70")
    twin = run(*ONE_CALL, code=0).report["trials"][1]["prompt_check"]["capture"]
    rig("fixtures", "withdraw", "call", "--why", "Asked", code=0)
    assert not Path("out/captures", twin[:32] + ".wav").exists()
    assert twin not in Path("out/journal.jsonl").read_text()


def test_playback_is_swept_to_where_the_call_is_lost(plain_suite):
    sweep = "sweep", "call", "--vary", "playback", "--playback", "music", "--runs", 1, "--out", "sweep"
    assert "dBFS and is lost at" in rig(*sweep, "--values", "-70,-8", code=0).out
    assert json.loads(Path("sweep/sweep.json").read_text())["points"][0]["condition"]["playback"] == "music"
    assert "cannot hold the device's own playback" in rig(*sweep, "--save-as", "new", code=2).text


def test_echo_that_nothing_cancels_is_no_defect(plain_suite):
    append("gates.yaml", "conditions: [{name: talking, slices: help, playback: speech}]\n")
    done = judged("run", "--only", "call", "--help-runs", 5, "--out", "out", code=0)
    trials = [trial["measures"] for trial in done.report["trials"] if trial["condition"]]
    assert new_defects({}, {"call@talking": trials}, {}, room=False) == []


def test_a_fault_of_channels_needs_a_device_that_has_them(plain_suite):
    assert "needs a --device that declares" in run("--fault", "dead_reference", code=2).text


@pytest.mark.slow
def test_an_event_that_the_prompt_raises_is_a_false_one(plain_suite, tmp_path, late_calls):
    late_calls(0)
    own_prompt(", playback_dbfs: -70")
    append("gates.yaml", "gates: [{name: wake, kind: event, label: help, deadline_s: 9, why: It calls.}]\n")
    program = build_native(tmp_path / "scripted", pipeline=C_DIR / "scripted_pipeline.c")
    done = run(*ONE_CALL, "--device", f"env EVENTS='9000 help' {program}", code=1)
    (problem,) = done.gate("wake")["problems"]
    assert problem["clip"] == "call@prompt"
    assert "nobody called for, during the device's own playback" in problem["detail"]


@pytest.fixture(scope="module")
def front_end(made_once):
    need_library("speexdsp")

    def built(name, *defines):
        settings = "CFLAGS=-O0", *with_channels(*defines)
        folder = made_once(
            "-".join(("channels", name, *defines)), lambda out: build_front_end(name, out, *settings)
        )
        return "--device", folder / "rig-device"

    return built


@pytest.fixture
def accepted(plain_suite, front_end, made_once):
    """Gives the suite a front end's baseline, and returns what accepting it printed."""

    def accept(name):
        def record(folder):
            done = judged("baseline", "update", "--reason", "two microphones", *front_end(name), code=0)
            shutil.copytree("baseline", folder / "baseline")
            (folder / "printed").write_text(done.out)

        shutil.rmtree("baseline")
        for fixture in ("toilet", "light", "hum"):
            rig("fixtures", "withdraw", fixture, "--why", "Asked", code=0)
        append("gates.yaml", SIGNAL + "conditions: [{name: music, slices: help, playback: music}]\n")
        append("gates.yaml", "quorum: {runs: 2, need: 2, help_runs: 1}\n")  # for a short baseline
        folder = made_once(f"channels-baseline-{name}", record)
        shutil.copytree(folder / "baseline", "baseline", dirs_exist_ok=True)
        return (folder / "printed").read_text()

    return accept


class Perfect(stand_in.StandIn):
    """The stand-in goes by the waveform, which a real front end changes, so here words have no say."""

    def transcribe(self, samples, expected=(), language="en"):
        return stand_in.Transcript(" ".join(expected), -0.2, 0.01, [1.0] * len(expected))


def judged(*words, code):
    return rig(*words, code=code, recogniser=Perfect)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["speex", "webrtc"])
def test_each_fault_of_the_channels_blocks_and_is_named(accepted, front_end, name):
    sound = front_end(name)
    assert "Channels MRMN: microphone 1 reaches the output" in accepted(name)
    short = "run", "--only", "call", "--help-runs", 1, "--seed", 7, "--out", "out"
    passed = judged(*short, *sound, code=0)
    assert 'under "music", the echo that is left is at' in passed.out
    assert passed.report["warnings"] == []
    edit("gates.yaml", "kind: signal,", "kind: signal, changes: allow_if_no_worse,")
    for define, fault, words in (
        ("REFERENCE_PERCENT=0", "dead_reference", "the echo reference is dead"),
        ("LATE_MS=60", "late_reference", "sending it 80 ms early mends that"),
        ("SWAPPED=MIC2", "swapped_reference", "microphone 2 is swapped with the echo reference"),
        ("MIC2_PERCENT=0", "dead_microphone", "microphone 2 is dead"),
    ):
        done = judged(*short, *front_end(name, define), code=1)
        assert done.report["findings"][0]["fault"] == fault
        assert words in done.gate("signal")["summary"]
    assert "Check the firmware's channels: microphone 2 is declared" in done.text

    Path("baseline/loopback.json").unlink()
    for define, fault in (("REFERENCE_PERCENT=0", "dead_reference"), ("SWAPPED=MIC2", "swapped_reference")):
        assert judged(*short, *front_end(name, define), code=1).report["findings"][0]["fault"] == fault


@pytest.mark.slow
@pytest.mark.longest
def test_a_run_with_channels_is_resumed_sharded_compared_and_proved(accepted, front_end, monkeypatch):
    for catalogue in ("FAULTS", "HARMLESS"):  # another test has those
        monkeypatch.setattr(f"rig.workflows.prove.{catalogue}", {})
    accepted("speex")
    sound = front_end("speex")
    short = "--runs", 1, "--help-runs", 1, *sound
    judged("run", *short, "--out", "a", code=0)
    lines = Path("a/journal.jsonl").read_text().splitlines(keepends=True)
    Path("a/journal.jsonl").write_text("".join(line for line in lines if '"type":"unbroken"' not in line))
    assert "no longer declares" not in judged("judge", "a", code=2).text
    judged("run", *short, "--resume", "--out", "a", code=0)

    for shard in ("1/2", "2/2"):
        judged("run", *short, "--fault", "late_reference", "--shard", shard, "--out", shard[0], code=0)
    assert judged("judge", "1", "2", "--out", "b", code=1).report["findings"][0]["fault"] == "late_reference"
    assert "the echo reference comes late" in judged("compare", "a", "b", code=None).out

    judged("prove", "--runs", 1, *sound, "--repeats", 1, "--out", "proof", code=0)
    proof = json.loads(Path("proof/proof.json").read_text())
    assert [(each["verdict"], each["named"]) for each in proof["faults"]] == [("fail", True)] * 4

    update = "baseline", "update", "--reason", "a new fixture", *front_end("speex", "MIC2_PERCENT=0")
    assert "--accept-defect dead_microphone" in judged(*update, "--out", "dead", code=2).text
    accepted = "--reason", "one microphone", "--from", "dead", "--accept-defect", "dead_microphone"
    judged("baseline", "update", *accepted, code=0)
    judged("prove", "--runs", 1, *update[-2:], "--repeats", 1, "--out", "proof", code=0)
    assert len(json.loads(Path("proof/proof.json").read_text())["faults"]) == 3

    append("gates.yaml", "microphone_spacing_m: 0.06\n")
    assert "its microphone spacing is 0.04 m" in judged("run", *short, code=2).text
