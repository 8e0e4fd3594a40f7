"""Each audit, with its problem planted."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.running import append, edit, pipeline, rig, run

from rig.audio.noise import noise_at_snr, pink
from rig.audio.samples import read_wav, to_samples, to_wave, write_wav


def run_once(*arguments, code=None):
    return run("--path", "direct", "--runs", 1, *arguments, code=code)


def audit(*arguments, code=0):
    return json.loads(rig("audit", "--json", *arguments, code=code).out)


def test_with_nothing_to_compare_against_no_audit_is_clean(suite):
    found = audit()
    del found["format"]
    assert {each["status"] for each in found.values()} == {"not checked"}


def test_skipped_accounts_for_every_fixture(plain_suite):
    found = run_once(code=0).report["audit"]["skipped"]
    assert (found["status"], found["details"]["reasons"]) == ("clean", {"not in the smoke tier": ["light"]})
    assert found["details"]["share_by_count"] == 0.2 > found["details"]["share_by_duration"] > 0
    edit("fixtures/fixtures.yaml", "intent: toilet", "consent_expires: 2020-01-31")
    done = run_once(code=0)
    found = done.report["audit"]["skipped"]
    assert (found["status"], found["details"]["scored"]) == ("found", 3)
    assert "toilet was not run: its consent expired on 2020-01-31" in done.out


def test_overlap_finds_text_samples_and_a_lossy_copy(plain_suite):
    Path("tuning").mkdir()
    Path("tuning/prompts.txt").write_text("Later she said, I NEED TO GO\nto the shops. Please turn the.\n")
    shutil.copy("fixtures/hum.wav", "tuning/renamed.wav")
    soundfile.write("tuning/a.ogg", to_wave(read_wav(Path("fixtures/susan.wav"))), 16_000)
    Path("tuning/list.csv").write_text("path;sentence\na.ogg;can you call my daughter susan\n")
    edit("fixtures/fixtures.yaml", "go to the toilet", "go to the garden")
    append("gates.yaml", "audit: {training: tuning}\n")
    done = run_once("--tier", "full")
    details = done.report["audit"]["overlap"]["details"]
    assert {name: sorted(kinds) for name, kinds in details["fixtures"].items()} == {
        "toilet": ["text"], "hum": ["samples"], "susan": ["duration and text", "text"],
    }  # fmt: skip
    assert details["wer_with"] > details["wer_without"] == 0
    assert "Warning: 3 fixtures also in the training material" in done.out


@pytest.mark.parametrize(("shared", "status"), [(12, "clean"), (13, "found")])
def test_a_long_text_needs_13_tokens_in_common(plain_suite, shared, status):
    words = [letter * 3 for letter in "bcdfgjklnpqrstv"]
    edit("fixtures/fixtures.yaml", "Please turn the light off.", " ".join(words))
    Path("corpus.txt").write_text(" ".join(["before", *words[1 : 1 + shared], "after"]))
    assert audit("--training", "corpus.txt")["overlap"]["status"] == status


def test_material_that_cannot_be_read_is_never_clean(plain_suite):
    Path("tuning").mkdir()
    Path("tuning/a.txt").write_text("nothing alike")
    Path("tuning/b.parquet").write_bytes(b"PAR1")
    assert audit("--training", "tuning")["overlap"]["status"] == "not checked"
    append("gates.yaml", "audit: {training: elsewhere}\n")
    assert "An audit was not made: elsewhere does not exist" in run_once("--only", "hum", code=0).out


def test_duplicates_within_the_suite_are_found(plain_suite):
    rig(
        "fixtures",
        "add",
        "fixtures/hum.wav",
        "--id",
        "twin",
        "--text",
        "",
        "--speaker",
        "s",
        "--consent",
        "c",
        "--public",
        code=0,
    )
    assert audit()["overlap"]["details"]["duplicates"] == [["hum", "twin"]]


def test_a_locked_set_needs_a_decision_and_warns_when_its_budget_is_spent(plain_suite):
    append("gates.yaml", "audit: {locked: true, budget: 2}\n")
    assert "--decision" in run_once("--only", "hum", code=2).out
    assert "--decision" in rig("locate", "call", code=2).err
    assert "is spent" not in run_once("--only", "hum", "--decision", "ship 2.4?", code=0).out
    rig("judge", "out", code=0)  # not a use
    assert (
        "run 2 times: its budget of 2 is spent"
        in run_once("--only", "susan", "--decision", "ship 2.5?", code=0).out
    )
    assert [each[12:] for each in audit()["evaluation_count"]["details"]["decisions"]] == [
        "ship 2.4?",
        "ship 2.5?",
    ]


def test_an_expected_text_revised_after_transcription_makes_the_run_invalid(plain_suite):
    run_once("--only", "toilet", code=0)
    edit("fixtures/fixtures.yaml", "go to the toilet", "go to the garden")
    assert "expected answer changed after it was transcribed: toilet" in rig("judge", "out", code=2).out
    assert audit("out", code=2)["reference_hash"]["details"]["changed"] == ["toilet"]


def test_an_expected_text_revised_during_the_run_makes_it_invalid(plain_suite):
    revising = "sed -i.bak 's/the toilet/the garden/' fixtures/fixtures.yaml; " + pipeline("x")
    done = run("--only", "toilet", "--runs", 1, "--pipeline", revising, code=2)
    assert done.report["audit"]["reference_hash"]["status"] == "found"


def test_expected_texts_are_joined_on_ids_not_by_position(plain_suite):
    run_once("--tier", "full", code=0)
    head, *entries = Path("fixtures/fixtures.yaml").read_text().split("  - id:")
    Path("fixtures/fixtures.yaml").write_text("  - id:".join([head, *reversed(entries)]))
    rig("judge", "out", code=0)


@pytest.mark.parametrize(("snr_db", "status"), [(3, "found"), (90, "clean")])
def test_a_suite_easier_than_the_field_is_an_upper_bound(plain_suite, snr_db, status):
    rng = np.random.default_rng(0)
    for number, name in enumerate(["toilet", "susan", "light", "call"] * 2):
        wave = to_wave(read_wav(Path(f"fixtures/{name}.wav")))
        write_wav(
            Path(f"field/{number}.wav"),
            to_samples(wave + noise_at_snr(wave, pink(99_999, rng), snr_db, len(wave), rng)),
        )
    append("gates.yaml", "audit: {field_audio: field}\n")
    done = run_once("--only", "hum", code=0)
    assert done.report["audit"]["distribution"]["status"] == status
    assert ("this score is an upper bound" in done.out) == (status == "found")
    assert "snr_db: field" in rig("audit", code=0).out


def test_synthetic_speech_is_an_upper_bound_without_field_audio(plain_suite):
    edit("fixtures/fixtures.yaml", "intent: toilet", "synthetic: true")
    done = run_once("--only", "hum", code=0)
    assert "this score is an upper bound" in done.out
    assert done.report["audit"]["distribution"]["status"] == "not checked"
