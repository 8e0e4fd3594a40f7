"""Languages, alternatives, cries, a suite's gaps and long recordings, with the stand-in recogniser."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.running import edit, rig
from support.stand_in import CLIPS, HELP_CLIP, STARTER, StandIn, hearing

from rig.asr.settings import DEFAULT_MODEL, MULTILINGUAL_MODEL
from rig.audio.samples import RATE_HZ, read_wav, write_wav
from rig.baseline.file import read_baseline
from rig.baseline.recounting import recounted
from rig.gates.suite import load_suite
from rig.judging.candidates import Heard, best_first

GERMAN = "Bitte helfen Sie mir, ich bin in Zimmer einundzwanzig"
BASELINE = Path("baseline/loopback.json")


def add(name, text, *more, source="everyday-02", code=0):
    who = ("--speaker", "s", "--consent", "c", "--public")
    return rig(
        "fixtures", "add", STARTER / f"{source}.wav", "--id", name, "--text", text, *who, *more, code=code
    )


def test_a_fixture_takes_the_suites_language_unless_it_has_its_own(plain_suite):
    assert load_suite(Path()).recogniser.model == DEFAULT_MODEL
    assert "looks like German" in add("r1", GERMAN).text
    english = load_suite(Path()).fixtures["r1"]
    Path("gates.yaml").write_text("language: German\n")
    assert (
        "looks like"
        not in add("r2", "I would like some water", "--language", "EN-gb", source="everyday-04").text
    )
    found = load_suite(Path())
    assert [found.fixtures[name].language for name in ("r1", "r2")] == ["de", "en"]
    assert found.recogniser.model == MULTILINGUAL_MODEL
    assert found.fixtures["r1"].answer_hash != english.answer_hash


def test_a_wrong_language_or_a_model_without_it_is_refused(plain_suite):
    assert "such as en, de or ja" in add("r1", GERMAN, "--language", "Klingon", code=2).text
    Path("gates.yaml").write_text(f"language: de\nrecogniser: {{model: {DEFAULT_MODEL}}}\n")
    assert "gates.yaml:2: this model knows only English" in rig("run", code=2).text


def test_each_fixture_is_heard_and_scored_in_its_own_language(plain_suite):
    class Bilingual(StandIn):
        def transcribe(self, samples, expected=(), language="en"):
            heard = super().transcribe(samples, expected)
            return (
                replace(heard, text="Bitte helfen Sie mir, ich bin in Zimmer 21.")
                if language == "de"
                else heard
            )

    add("r1", GERMAN, "--language", "de", "--help-phrase", "Hilfe|helfen Sie mir")
    rig("run", "--only", "r1", "--only", "call", "--runs", 1, "--out", "o", recogniser=Bilingual, code=0)
    trials = json.loads(Path("o/report.json").read_text())["trials"]
    assert [(t["errors"], t["help_heard"], t["non_english"]) for t in trials] == [(0, True, False)] * 2


def test_each_alternative_is_a_false_call_elsewhere(plain_suite):
    add("r1", "Nurse, come here", "--help-phrase", "help me|nurse")
    mishearing = hearing(lambda text, _: text.replace("light", "nurse"))
    done = rig("run", "--only", "light", "--runs", 1, "--no-cache", recogniser=mishearing, code=1)
    assert '"nurse" heard' in done.text


def test_a_baseline_that_counted_a_spelling_as_an_error_is_counted_again(suite):
    stored = json.loads(BASELINE.read_text())
    clip = stored["clips"]["toilet"]
    times = len(clip["errors"])
    clip |= {"errors": [2] * times, "passed": 0, "hard": True}
    BASELINE.write_text(json.dumps(stored))
    assert "not what its own transcripts give" in rig("run", "--runs", 1, code=2).text
    BASELINE.write_text(json.dumps(stored | {"normaliser_version": 2}))
    before = read_baseline(BASELINE)
    now = recounted(before, load_suite(Path()))
    assert (now.clips["toilet"].errors, now.clips["toilet"].passed) == ((0,) * times, times)
    assert now.identity == before.identity
    rig("run", code=0)


@pytest.fixture
def cry(plain_suite):
    Path("gates.yaml").write_text(
        "gates: [{name: cry, kind: event, label: help, deadline_s: 1, why: A scream.}]\n"
    )
    Path("bench.yaml").write_text("reconnect_s: 0.01\n")
    add("scream", "[screams]", "--expected-event", "help")


def test_a_cry_is_a_call_that_only_an_event_can_verify(cry):
    assert load_suite(Path()).fixtures["scream"].in_tier("smoke")
    rig("fixtures", "waive", "call", "--why", "So that only the cry is left.", code=0)
    done = rig(
        "run", "--path", "direct", "--runs", 1, recogniser=hearing(lambda text, _: text or "Aah"), code=2
    )
    assert "scream (only an event answers it, and no gate blocks on that here)" in done.text


def test_a_cry_does_not_survive_a_mute_device(cry):
    done = rig("locate", "scream", "--runs", 1, "--fault", "mute", code=1)
    assert "First lost at loopback" in done.text
    assert "Cannot tell: a cry needs" in rig("locate", "scream", "--runs", 1, code=2).text
    rig("locate", STARTER / "everyday-04.wav", "--text", "", "--runs", 1, "--fault", "mute", code=1)


def test_the_gaps_of_a_suite_are_named_until_they_are_filled(tmp_path, monkeypatch):
    rig("init", tmp_path, "--empty", code=0)
    monkeypatch.chdir(tmp_path)
    Path("m.csv").write_text(f"id,audio,reference,speaker\na,{STARTER / 'everyday-02.wav'},Some water,s\n")
    said = rig("fixtures", "import", "m.csv", "--consent", "c", code=0).out
    kinds = ["Speakers", "Calls for help", "Quiet speech", "Television", "Near misses", "Silence"]
    assert [kind for kind in kinds if f"  {kind}" in said] == kinds
    conditions = re.findall(r"`(\{.*?\})`", said)
    edit(Path("gates.yaml"), "quorum:", f"conditions: [{', '.join(conditions)}]\nquorum:")
    add("near", "That was helpful", "--near-miss", source="everyday-04")
    add("still", "", source="non_speech-01")
    gaps = json.loads(rig("audit", "--json", code=0).out)["distribution"]["details"]["gaps"]
    assert [gap.split(":")[0] for gap in gaps] == kinds[:2]


def test_candidates_are_ranked_by_their_words_and_by_standing_apart():
    def heard(at_s, text, under_db=0):
        return Heard(at_s, at_s + 2, text, -0.3, under_db, alone=False)

    every = [
        heard(0, "And now the weather"),
        heard(10, "She held me close"),
        heard(20, "I have dropped my stick", 15),
        heard(30, "Please help"),
        heard(33, "me up"),
        heard(40, "Oh, help me", 15),
        heard(50, "", 20),
    ]
    assert [each.heard.start_s for each in best_first(every, ["help me"], "en")] == [40, 30, 20, 10]


@pytest.fixture
def night(plain_suite):
    """Over two minutes, with the call at 125 s. The stand-in knows it by its words alone."""
    hiss = np.random.default_rng(0).normal(0, 3, 140 * RATE_HZ).astype(np.int16)
    call = read_wav(STARTER / "quiet_help-04.wav")
    hiss[125 * RATE_HZ :][: len(call)] += call
    write_wav(Path("night.wav"), hiss)
    return hearing(lambda _, samples: "zebra, please help me" * bool(samples.any()))


def test_a_search_finds_the_call_tries_the_device_and_gives_a_command_that_works(night, monkeypatch):
    monkeypatch.setenv("CI", "true")
    done = rig("locate", "night.wav", "--fault", "mute", "--out", "found", recogniser=night, code=0)
    assert "zebra" not in done.text
    first = json.loads(Path("found/locate.json").read_text())["candidates"][0]
    assert 124 < first["start_s"] < first["end_s"] < 133
    assert (first["text"], first["device"]["help_heard"]) == ("zebra, please help me", False)
    assert "phrase lost" in done.out
    words = shlex.split(first["command"])
    rig(*words[words.index("fixtures") :], code=0)
    added = list(load_suite(Path()).fixtures.values())
    assert [(f.restricted, f.help_phrase) for f in added if f.id.startswith("call-")] == [
        (True, "please help me")
    ]


def test_a_withdrawal_erases_every_search_wherever_it_is(night, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    rig("locate", "night.wav", "--text", CLIPS[HELP_CLIP], "--out", elsewhere, recogniser=night, code=0)
    rig(
        "locate",
        "night.wav",
        "--start",
        120,
        "--fault",
        "mute",
        "--out",
        "found",
        recogniser=night,
        code=0,
    )
    assert "zebra" in (elsewhere / "locate-private.html").read_text()
    rig(
        "fixtures",
        "add",
        "night.wav",
        "--start",
        125,
        "--id",
        "r",
        "--text",
        "a b",
        "--speaker",
        "z",
        "--consent",
        "z",
        code=0,
    )
    rig("fixtures", "withdraw", "r", "--why", "asked", code=0)
    left = {file.name for folder in (elsewhere, Path("found")) for file in folder.rglob("*")}
    assert left <= {".gitignore", ".lock", "KEEP"}
    assert "withdrawn" in rig("locate", "night.wav", recogniser=night, code=2).text


@pytest.mark.parametrize(
    ("device", "code"), [(("--fault", "crash"), 1), (("--device", "./no-such-program"), 2)]
)
def test_a_search_lists_its_candidates_and_is_no_pass_if_the_device_fails(night, device, code):
    rig("locate", "night.wav", "--start", 120, *device, "--out", "found", recogniser=night, code=code)
    assert json.loads(Path("found/locate.json").read_text())["candidates"]


def test_a_must_pass_phrase_has_no_alternatives(plain_suite):
    clips = "[{fixture: light, phrases: ['light|nurse']}]"
    Path("gates.yaml").write_text(
        f"gates: [{{name: urgent, kind: must_pass, clips: {clips}, why: It matters.}}]"
    )
    assert 'does not hold "light|nurse"' in rig("fixtures", "verify", code=2).text
