"""A trial starts from a stated state, behind real noise suppressors and AGCs."""

import json
import shlex
from functools import cache
from pathlib import Path

import pytest
from support.needs import need_data, need_library
from support.running import append, device, journal, rig, run
from support.stand_in import STARTER

from benchmarks.real_suite import as_a_board, build_front_end, real_clips, with_faults
from rig.audio.samples import gain, read_wav, to_samples, to_wave, write_wav
from rig.runs.sequence import SequencePlayer

pytestmark = pytest.mark.slow

GATES = "quorum: {runs: 1, need: 1}\ncalls_for_help: none\ngates: [{name: signal, kind: signal, why: x}]\n"
FULL = ("--tier", "full")
BASELINE = Path("baseline/loopback.json")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def build(name, *settings):
        need_library({"speex": "speexdsp", "webrtc": "webrtc-audio-processing"}[name])
        return build_front_end(name, tmp_path_factory.mktemp("front-end"), "CFLAGS=-O0", *settings)

    return build


def make_suite(clips):
    """The stand-in hears no words in these, and none are expected, so the signal alone decides."""
    rig("init", "suite", "--empty", code=0)
    for name, samples in clips.items():
        write_wav(Path(f"{name}.wav"), samples)
    Path("clips.csv").write_text("id,audio,reference,speaker\n" + "".join(f"{n},{n}.wav,,a\n" for n in clips))
    rig("-C", "suite", "fixtures", "import", "../clips.csv", "--consent", "test", "--public", code=0)
    Path("suite/gates.yaml").write_text(GATES)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def two_levels(scratch, monkeypatch):
    loud, quiet = (to_wave(read_wav(STARTER / f"everyday-0{number}.wav")) for number in (1, 2))
    make_suite({"loud": to_samples(loud * gain(6)), "quiet": to_samples(quiet * gain(-22))})
    monkeypatch.chdir("suite")


def captures(*reports):
    return {(t["fixture"], t["run"]): t["capture"] for done in reports for t in done.report["trials"]}


def faults(done):
    return [finding["fault"] for finding in done.report["findings"]]


def accept(*words, code=0):
    return rig("baseline", "update", "--reason", "x", *words, code=code).text


def assert_the_same_whatever_is_planned(through, alone="quiet", before_the_break="loud"):
    options = (*through, *FULL, "--runs", 2, "--seed", 3)
    whole = run(*options, code=0, out="whole")
    assert captures(run(*options, "--only", alone, code=0)).items() < captures(whole).items()
    shards = [run(*options, "--shard", f"{index}/2", code=0, out=f"shard-{index}") for index in (2, 1)]
    assert captures(*shards) == captures(whole)
    rig("judge", "shard-1", "shard-2", "--out", "joined", code=0)
    lines = [
        line
        for line in journal("whole")
        if line["type"] == "run" or line.get("key") == [before_the_break, "", 1]
    ]
    Path("whole/journal.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert captures(run("--resume", code=0, out="whole")) == captures(whole)
    return whole.report["system"]["start"]


def assert_each_line_reproduces(done):
    gate = done.gate("signal")
    for line in {each["reproduce"] for each in (gate, *gate["problems"])}:
        again = rig(*shlex.split(line)[1:], "--out", "again", code=1)
        assert again.report["findings"] == done.report["findings"]


@pytest.mark.parametrize("name", ["speex", pytest.param("webrtc", marks=pytest.mark.slow)])
def test_a_device_program_gives_the_same_captures_whatever_is_planned(two_levels, build, name):
    through = ("--device", build(name, "RESET=0"))
    assert "a restart of the device" in accept(*through)
    assert assert_the_same_whatever_is_planned(through)["method"] == "restart"


@pytest.mark.parametrize("settings", [("speex",), ("webrtc", "OPUS_BPS=16000")])
def test_a_board_that_offers_a_reset_gives_the_same_captures_whatever_is_planned(two_levels, build, settings):
    with as_a_board(build(*settings)) as port:
        accept(*(through := ("--path", "inject", "--port", port)))
        assert assert_the_same_whatever_is_planned(through) == {
            "method": "reset",
            "lead_in_s": 0,
            "settles": True,
        }
    with as_a_board(build(settings[0], "RESET=0")) as port:
        assert "its start of each trial is a reset" in run("--path", "inject", "--port", port, code=2).out


def test_a_board_with_no_reset_is_settled_for_as_long_as_it_remembers(two_levels, build):
    with as_a_board(build("speex", "RESET=0")) as port:
        through = ("--path", "inject", "--port", port)
        assert "a lead-in of" in accept(*through)
        alone, whole = (run(*through, *FULL, *words, code=0) for words in (("--only", "quiet"), ()))
    assert 8 <= whole.report["system"]["start"]["lead_in_s"] <= 20
    levels = [done.report["trials"][-1]["measures"]["level_db"] for done in (alone, whole)]
    assert levels[0] == pytest.approx(levels[1], abs=0.3)
    with as_a_board(build("speex", "RESET=0", "MAX_GAIN_DB=15")) as port:
        assert faults(run("--path", "inject", "--port", port, *FULL, code=1)) == ["level"]


def test_a_path_with_no_memory_pays_nothing(two_levels):
    with device() as port:
        through = ("--path", "inject", "--port", port)
        assert "the path has no memory" in accept(*through)
        done = run(*through, *FULL, code=0)
    assert "Measuring" not in done.text
    assert [line["began_s"] for line in journal() if "began_s" in line] == [0, pytest.approx(2.8, abs=0.15)]
    assert "unbroken" not in {line["type"] for line in journal()}


def test_a_crash_while_memory_is_measured_fails_the_run(plain_suite):
    with device("--fault", "crash:6000") as port:
        done = run("--path", "inject", "--port", port, "--only", "light", code=1)
    assert "while its memory was measured" in done.gate("device")["summary"]


@pytest.mark.parametrize("fault", ["once_per_boot", "decay"])
def test_a_restart_hides_no_late_fault_even_with_no_baseline(plain_suite, fault):
    done = run("--fault", fault, "--only", "light", "--runs", 1, code=1)
    assert (faults(done), done.report["metrics"]["failed"]) == ([fault], 0)
    assert faults(rig(*shlex.split(done.gate("device")["reproduce"])[1:], "--out", "again", code=1)) == [
        fault
    ]


def test_a_run_without_its_unbroken_sequence_is_no_pass_until_it_is_resumed(plain_suite):
    run("--only", "light", code=0)
    lines = [json.dumps(line) + "\n" for line in journal() if line["type"] != "unbroken"]
    Path("out/journal.jsonl").write_text("".join(lines))
    assert "The unbroken sequence was not played" in rig("judge", "out", code=2).out
    rig("run", "--resume", code=0)


def test_a_lost_frame_beside_less_gain_is_found_and_accepted_only_by_its_name(two_levels, build):
    accept("--device", build("speex", "RESET=0"))
    worse = ("--device", build("speex", *with_faults("PERCENT=50", "LOSE_EVERY_S=20")))
    done, before = run(*worse, *FULL, "--runs", 4, code=1), BASELINE.read_text()
    assert [fault for fault in faults(done) if fault != "changed"] == ["level", "lost"]
    assert_each_line_reproduces(done)
    assert "--accept-defect lost" in accept(*worse, "--accept-defect", "stuck", code=2)
    assert 'Did you mean "lost"' in accept(*worse, "--accept-defect", "lots", code=2)
    assert BASELINE.read_text() == before
    assert "Accepted defects: lost" in accept(*worse, "--accept-defect", "Lost")
    assert "accepted into the baseline: lost" in run(*worse, *FULL, "--seed", 5, code=0).out
    accept(*worse)  # it is no longer new


def test_what_came_before_is_a_condition_and_stays_out_of_the_capture(two_levels, build):
    Path("gates.yaml").write_text(
        "conditions: [{name: tv, after: Television}, {name: later, after: fixtures/loud.wav, pause_s: 3}]"
    )
    trials = run("--device", build("speex", "RESET=0"), "--only", "quiet", "--runs", 1, code=0).report[
        "trials"
    ]
    alone, after_tv, later = (trial["measures"] for trial in trials)
    assert max(after_tv["level_db"], later["level_db"]) < alone["level_db"] - 6
    assert after_tv["delay_ms"] == later["delay_ms"] == alone["delay_ms"]
    transparent = run("--only", "quiet", "--runs", 1, code=0).report["trials"]
    assert len({trial["capture"] for trial in transparent}) == 1


@pytest.mark.parametrize(
    ("condition", "words"),
    [("after: tellyvision", 'Did you mean "television"'), ("after_dbfs: -10", 'Name it with "after"'),
     ("pause_s: 601", "600")],
)  # fmt: skip
def test_a_wrong_history_is_explained(plain_suite, condition, words):
    append("gates.yaml", f"conditions: [{{name: x, {condition}}}]\n")
    assert words in run(code=2).out


@pytest.mark.parametrize("name", ["speex", "webrtc"])
def test_on_real_speech_other_seeds_pass_and_each_regression_is_named(scratch, build, monkeypatch, name):
    make_suite(clips := real_clips(need_data(), 10, held_out=False))
    monkeypatch.chdir("suite")
    accept(*(sound := ("--device", build(name, "RESET=0"))))
    for seed in (1, 2):
        done = run(*sound, *FULL, "--seed", seed, code=0)
    assert "over 1.5 dB" not in done.report["sensitivity"]
    halved = build(name, "RESET=0", f"MAX_GAIN_DB={15 if name == 'speex' else 9}")
    done = run("--device", halved, *FULL, "--seed", 1, code=1)
    assert faults(done)[0] == "level"
    assert_each_line_reproduces(done)
    assert_the_same_whatever_is_planned(sound, *list(clips)[:2])
    for fault in ("notch", "level:12,overflow", "level:-6,static", "pop", "swapped_samples"):
        assert faults(run(*sound, *FULL, "--fault", fault, code=1))[0] == fault.split(",")[-1]


def test_a_baseline_is_not_written_without_all_five_of_its_sequences(suite, monkeypatch):
    before, play = BASELINE.read_text(), SequencePlayer.play

    def interrupted(player, number, names, calls, spare):
        if number == 2:
            raise KeyboardInterrupt
        return play(player, number, names, calls, spare=spare)

    monkeypatch.setattr(SequencePlayer, "play", interrupted)
    assert "Interrupted" in accept(code=2)
    assert BASELINE.read_text() == before
