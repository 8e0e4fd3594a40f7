"""Whisper itself. The first run downloads the models."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.needs import need_data
from support.running import started, wait_until
from support.stand_in import STARTER

from benchmarks import coverage
from rig.asr import decoder, models
from rig.asr.greedy import Decoded, Greedy
from rig.asr.settings import RecogniserSettings
from rig.asr.whisper import Whisper
from rig.asr.windows import Windows
from rig.audio.decode import read_recording
from rig.audio.samples import read_wav
from rig.gates.suite import load_suite
from rig.records import Key
from rig.runs.stimulus import Stimuli
from rig.scoring.align import align
from rig.scoring.normalise import spoken

pytestmark = pytest.mark.slow
TINY = RecogniserSettings(model="openai/whisper-tiny.en")


def clip(name):
    return read_wav(STARTER / f"{name}.wav")


def test_the_default_model_hears_a_quiet_call_and_makes_nothing_of_noise():
    recogniser = Whisper(RecogniserSettings(), 1, print)
    assert "I think I need help" in recogniser.transcribe(clip("quiet_help-04")).text
    assert recogniser.transcribe(clip("non_speech-03")).text == ""
    assert recogniser.transcribe(np.zeros(16_000, np.int16)).text == ""


def test_a_transcript_does_not_depend_on_workers_order_or_neighbours(monkeypatch):
    settings, expected = TINY, spoken("please help me")
    clips = [clip(f"{name}-0{n}") for name in ("tv", "whistle", "medicines") for n in (1, 2, 4)]
    lone, sizes, generate = Whisper(settings, 1, print), [], Greedy.generate
    alone = [lone.transcribe(each, expected) for each in clips]

    def counted(self, encodings, *arguments, **more):
        sizes.append(len(encodings))
        return generate(self, encodings, *arguments, **more)

    monkeypatch.setattr(Greedy, "generate", counted)
    monkeypatch.setattr("rig.asr.greedy._GROWTH_CAPTURES", 1)
    with ThreadPoolExecutor(len(clips)) as pool:
        shared = Whisper(settings, 2, print)
        together = list(pool.map(lambda each: shared.transcribe(each, expected), clips[::-1]))[::-1]
    assert max(sizes) > 1
    assert [(each.text, each.hearing) for each in together] == [(each.text, each.hearing) for each in alone]
    # Only the canaries read this, and they allow a hundred times as much.
    assert [each.logprob for each in together] == pytest.approx([each.logprob for each in alone], abs=1.5e-4)


def test_a_fitted_window_does_not_loop_where_a_plain_one_of_its_length_does(monkeypatch):
    noise = np.random.default_rng(0).normal(0, 600, 100_000).astype(np.int16)
    clips = [each + noise[: len(each)] for each in map(clip, (f"everyday-0{n}" for n in range(1, 7)))]
    frames, encode = [], Windows._encode
    monkeypatch.setattr(Windows, "_encode", lambda s, f, n: frames.append(n) or encode(s, f, n))

    def longer_windows():
        (recogniser := Whisper(TINY, 1, print)).load()
        frames.clear()
        for each in clips:
            recogniser.transcribe(each)
        return sum(n >= 1500 for n in frames)

    assert longer_windows() == 0
    monkeypatch.setattr(Windows, "_with_empty_room", lambda _, encoded: encoded)
    assert longer_windows() > 0


def test_a_capture_over_30_s_is_heard_to_its_end():
    long = np.concatenate([clip("everyday-03"), *[clip("non_speech-01")] * 10, clip("everyday-09")])
    text = "I need to go to the toilet. Please turn the light off."
    heard = Whisper(TINY, 1, print).transcribe(long, spoken(text))
    assert align(text, heard.text).errors <= 1
    assert len(heard.hearing) == 12
    assert min(np.mean(heard.hearing[:7]), np.mean(heard.hearing[7:])) > 0.6


def in_turn(names, pause_s=1.0):
    wave = np.concatenate([np.pad(clip(name), (round(pause_s * 16_000), 0)) for name in names])
    return (wave + np.random.default_rng(0).normal(0, 12, len(wave))).astype(np.int16)


@pytest.mark.parametrize("name", ["everyday-09", "quiet_help-04"])
def test_a_resident_who_calls_three_times_is_heard_three_times(name):
    recogniser = Whisper(RecogniserSettings(), 1, print)
    once = spoken(recogniser.transcribe(clip(name)).text)
    assert spoken(recogniser.transcribe(in_turn([name] * 3)).text) == once * 3


def test_a_word_that_is_said_again_and_again_does_not_run_on_without_end():
    case = list(coverage.sentences(need_data(), repeated=True, seed=2))[4]  # "five five", three times
    assert align(case.text, Whisper(RecogniserSettings(), 1, print).transcribe(case.samples).text).errors <= 6


def test_no_sentence_of_a_long_capture_is_dropped():
    fixtures = load_suite(STARTER.parent).fixtures
    names = [*(f"everyday-{number:02}" for number in range(1, 15)), "quiet_help-03"]
    heard = Whisper(RecogniserSettings(), 1, print).transcribe(in_turn(names, 0.8))
    assert align(" ".join(fixtures[name].text for name in names), heard.text).errors <= 3  # a sentence has 5


def test_slow_speech_is_not_cut_up_for_the_sake_of_one_more_word():
    suite = load_suite(STARTER.parent)
    (name,) = (name for name, f in suite.fixtures.items() if f.slice == "slow" and "send the nurse" in f.text)
    samples = Stimuli(suite, 0).make(Key(name, "", 1)).samples
    assert Whisper(RecogniserSettings(), 1, print).transcribe(samples).text == "Please send the nurse to me."


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("long-capture", {"another blanket for my bed": 1, "any orange juice left": 1, "please help me": 1}),
        ("thrice", {"turn the light off": 3}),
        ("no-then-call", {"i feel rather dizzy": 1, "please help me": 1, "no, " * 8: 0}),
        ("stutter-bring", {"please bring me the commode": 1, "d-" * 8: 0}),
    ],
)
def test_captures_in_which_whisper_skips_sentences_are_heard_whole(name, phrases):
    if not (file := need_data().parent / f"cases/files/{name}.flac").exists():
        pytest.skip(f"RIG_TEST_DATA has no cases/files/{name}.flac beside it")
    text = Whisper(RecogniserSettings(), 1, print).transcribe(read_recording(file).samples).text.lower()
    assert {phrase: text.count(phrase) for phrase in phrases} == phrases


def test_the_hearing_score_is_of_each_golden_word_and_never_steers_the_transcript():
    recogniser, samples = Whisper(TINY, 1, print), clip("everyday-09")
    texts = ("", "Please turn the light off.", "Please turn the nurse off.", "", "on and " * 400)
    plain, right, wrong, again, endless = (recogniser.transcribe(samples, spoken(text)) for text in texts)
    assert len({(each.text, each.logprob) for each in (plain, right, wrong, again, endless)}) == 1
    assert (plain.hearing, wrong.hearing[:3]) == ([], pytest.approx(right.hearing[:3], abs=1e-3))
    assert wrong.hearing[3] < 0.01 < 0.7 < right.hearing[3]
    assert (len(endless.hearing), endless.hearing[-1]) == (800, 0)
    noisy = samples + np.random.default_rng(0).normal(0, 1500, len(samples)).astype(np.int16)
    assert np.mean(recogniser.transcribe(noisy, spoken(texts[1])).hearing) < np.mean(right.hearing)
    assert recogniser.transcribe(0 * samples, spoken(texts[1])).hearing == [0] * 5


@pytest.mark.parametrize(
    ("text", "looped"), [("go to the to the shop", True), ("no no no", True), ("no no thank you", False)]
)
def test_a_loop_is_recognised(text, looped):
    assert decoder.loops(text) == looped


SURE, LOOP = Decoded("tea", -0.1, 0, True), Decoded("a b a b", -0.1, 0, True)
ENDLESS, NOISE = Decoded("tea", -0.1, 0, False), Decoded("thank you", -1.5, 0.5, True)


@pytest.mark.parametrize(
    ("window", "heard", "windows_s"),
    [
        ("short", [SURE], [3]),
        ("short", [LOOP, SURE], [3, 15]),
        ("short", [NOISE, NOISE], [3, 15]),
        ("short", [Decoded("all right", -1.2, 0.1, True), SURE], [3, 15]),
        ("short", [Decoded("a long and doubtful sentence", -1.2, 0.1, True)], [3]),
        ("short", [ENDLESS, LOOP, LOOP], [3, 15, 30]),
        ("full", [LOOP], [30]),
    ],
)
def test_a_short_window_that_leaves_doubt_is_followed_by_a_longer_one(monkeypatch, window, heard, windows_s):
    used, answers = [], iter(heard)
    monkeypatch.setattr(
        Windows, "_encode", lambda _, __, frames: used.append(frames / 100) or np.zeros((1, 1))
    )
    monkeypatch.setattr(Windows, "empty_room", lambda _: np.zeros((750, 1)))
    monkeypatch.setattr(Greedy, "decode", lambda *_: next(answers))
    recogniser = Whisper(TINY.replaced(window=window), 1, print)
    assert recogniser.transcribe(np.resize(clip("non_speech-01"), 32_000)).text == heard[-1].text
    assert used == windows_s


def test_a_ctranslate2_folder_works_and_is_mended_when_its_copy_is_damaged(tmp_path, monkeypatch):
    local = RecogniserSettings(model=str(models.find_model(TINY, print, check=False).folder))
    monkeypatch.setenv("RIG_CACHE", str(tmp_path))
    with (models.find_model(local, print, check=False).folder / "model.bin").open("r+b") as file:
        file.seek(50_000_000)
        file.write(b"\xff" * 4096)
    assert "toilet" in Whisper(local, 1, print).transcribe(clip("everyday-03")).text


def offline(tmp_path, **more):
    """In a process of its own, whose hub is a closed port on this machine."""
    from support.servers import free_port

    script = "from rig.cli import main; main()"
    (tmp_path / "gates.yaml").write_text(f"recogniser: {{model: {TINY.model}}}")
    arguments = [
        "fixtures",
        "add",
        STARTER / "everyday-03.wav",
        "--id",
        "a",
        "--speaker",
        "s",
        "--consent",
        "c",
    ]
    hub = {
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "no_proxy": "127.0.0.1",
    }
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, env=os.environ | hub | more,
        stdin=subprocess.DEVNULL, capture_output=True, text=True,
    )  # fmt: skip


def test_with_no_network_a_cached_model_works_and_a_missing_one_is_explained(tmp_path):
    models.find_model(TINY, print, check=False)
    assert "toilet" in offline(tmp_path).stderr
    done = offline(tmp_path, RIG_CACHE=str(tmp_path / "new"))
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "run once with a network" in done.stderr


def test_a_conversion_that_is_killed_is_done_again_and_needs_no_pytorch(tmp_path, monkeypatch):
    whole = models.find_model(TINY, print, check=False)
    source = RecogniserSettings(model=str(models._download(TINY, print)))
    monkeypatch.setenv("RIG_CACHE", str(tmp_path))
    script = tmp_path / "script.py"  # a file with no guard on `__main__`, as users write them
    script.write_text(
        f"from rig.asr.models import *; find_model(RecogniserSettings(model={source.model!r}), "
        f"print, check=False)"
    )
    with started([sys.executable, script]):
        partial = wait_until(lambda: next(tmp_path.glob("models/*/model.bin"), None))
    record = Path(partial.parent, "rig-model-1.json")
    record.unlink(missing_ok=True)  # in case the kill came too late
    assert models.find_model(source, print, check=True).folder_sha256 == whole.folder_sha256
    assert json.loads(record.read_text())["weights_sha256"] == whole.weights_sha256
    assert "torch" not in sys.modules


@pytest.mark.parametrize(("again", "text"), [(SURE, "tea"), (ENDLESS, "")])
@pytest.mark.parametrize("first", [ENDLESS, Decoded("no, " * 20, -0.1, 0, True)])
def test_a_loop_is_never_a_transcript(monkeypatch, first, again, text):
    monkeypatch.setattr(Windows, "_encode", lambda *_: np.zeros((1, 1)))
    monkeypatch.setattr(Greedy, "decode", lambda *_: first)
    monkeypatch.setattr(Greedy, "without_loops", lambda *_: again)
    recogniser = Whisper(TINY.replaced(window="full"), 1, print)
    assert recogniser.transcribe(np.resize(clip("non_speech-01"), 32_000)).text == text
