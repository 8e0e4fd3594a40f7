import json
import shutil
from pathlib import Path

import pytest
from support.running import append, edit, forget, pipeline, rig, run
from support.stand_in import STARTER

BASELINE = Path("baseline/loopback.json")


def update(*arguments, code, **more):
    return rig("baseline", "update", "--reason", "a test", *arguments, code=code, **more)


def test_a_baseline_holds_what_it_was_made_from_and_reads_in_a_diff(suite):
    baseline = json.loads(BASELINE.read_text())
    assert (baseline["format"], baseline["reason"], baseline["runs_merged"]) == (1, "first", 10)
    assert baseline["clips"]["susan"]["transcripts"] == ["Can you call my daughter Susan?"] * 10
    assert baseline["clips"]["susan"]["signal"]["level_db"] == 0
    assert baseline["suite_fingerprint"] in rig("fixtures", "verify", code=0).out
    assert baseline["canaries"]["machine"]
    assert baseline["downstream"].startswith("intents.yaml")
    assert '   "errors": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0],' in BASELINE.read_text().splitlines()


@pytest.mark.slow
def test_an_update_says_what_is_being_accepted(suite):
    halved = pipeline("[v//2 for v in x]")
    assert "level down 6.0 dB" in update("--pipeline", halved, code=0).out
    run("--pipeline", halved, "--runs", 1, code=0)
    assert run("--pipeline", "cat", code=1).report["findings"][0]["detail"].startswith("level up 6.0 dB")


def test_an_update_is_refused_in_ci_and_with_too_few_runs(suite, monkeypatch):
    before = BASELINE.read_bytes()
    assert "at least 5 runs" in update("--runs", 4, code=2).err
    assert "--reason is empty" in rig("baseline", "update", "--reason", " ", code=2).err
    monkeypatch.setenv("CI", "true")
    assert "CI is set" in update(code=2).err
    assert BASELINE.read_bytes() == before


def test_a_baseline_that_fails_its_own_gates_is_refused(suite):
    before = BASELINE.read_bytes()
    edit("fixtures/fixtures.yaml", "go to the toilet", "go to the garden now")
    assert "--accept-hard: toilet" in update(code=2).err
    assert BASELINE.read_bytes() == before


def add_a_fixture():
    rig(
        "fixtures",
        "add",
        STARTER / "non_speech-03.wav",
        "--id",
        "new",
        "--text",
        "",
        "--speaker",
        "s",
        "--consent",
        "c",
        code=0,
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (BASELINE.unlink, "There is no baseline at baseline/loopback.json"),
        (add_a_fixture, "added since: new"),
        (lambda: edit("fixtures/fixtures.yaml", "light off", "light on"), "expected answer changed: light"),
        (
            lambda: edit(BASELINE, '"normaliser_version": ', '"normaliser_version": 9'),
            "from a newer rig",
        ),
        (lambda: edit(BASELINE, '"signal_version": ', '"signal_version": 9'), "from a newer rig"),
        (lambda: edit(BASELINE, '"hearing_version": ', '"hearing_version": 9'), "from a newer rig"),
        (lambda: edit(BASELINE, '"path": "loopback"', '"path": "direct"'), "its path is direct"),
        (lambda: edit(BASELINE, '"bench": null', '"bench": "other"'), "its bench is other"),
        (lambda: edit(BASELINE, '"virtual": true', '"virtual": false'), "its device is a board"),
        (lambda: edit(BASELINE, '"stimulus": "', '"stimulus": "0'), "audio changed: call"),
        (
            lambda: edit(BASELINE, '"light": {\n   "stimulus"', '"gone": {\n   "stimulus"'),
            "removed since: gone",
        ),
        (lambda: edit(BASELINE, '"format": 1', '"format": 2'), "Upgrade the rig"),
        (lambda: append(BASELINE, "<<<<<<< HEAD"), "not a readable baseline"),
        (
            lambda: edit(BASELINE, '"logprob": -0.2', '"logprob": -0.3'),
            "does not transcribe as",
        ),
        (lambda: edit(BASELINE, '"text_sha256": "', '"text_sha256": "0'), "and other words"),
    ],
)
def test_a_baseline_that_does_not_fit_exits_2_even_for_a_changed_device(suite, change, message):
    change()
    done = run("--only", "call", "--runs", 1, "--fault", "level", code=2)
    assert message in done.out
    assert done.gate("signal")["status"] == "unmeasured"
    assert 'failures="0"' in (done.folder / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("change", "fault", "code"),
    [
        (BASELINE.unlink, "mute", 1),
        (add_a_fixture, "mute", 1),
        (add_a_fixture, "crash", 1),
        (lambda: edit(BASELINE, '"logprob": -0.2', '"logprob": -0.3'), "crash", 1),
        (lambda: edit(BASELINE, '"logprob": -0.2', '"logprob": -0.3'), "mute", 2),  # this machine may be deaf
    ],
)
def test_a_crash_or_a_missed_call_needs_no_baseline(suite, change, fault, code):
    change()
    done = run("--only", "call", "--runs", 1, "--fault", fault, code=code)
    assert done.gate("help_phrase")["status"] == "fail"
    assert "baseline" in done.report["problems"][0]


def test_a_baseline_copied_from_another_path_is_refused(suite):
    shutil.copy(BASELINE, "baseline/direct.json")
    assert "its path is loopback" in run("--path", "direct", "--only", "hum", code=2).out


def test_another_model_is_a_candidate_and_is_judged(suite, monkeypatch):
    append("gates.yaml", "recogniser: {model: another}\n")
    monkeypatch.setenv("STAND_IN_LOGPROB", "-0.9")
    assert "judged as a candidate" in run("--runs", 1, code=0).out


def test_a_proof_tables_noise_and_word_losses(suite):
    done = rig("prove", "--repeats", 2, "--no-faults", "--out", "proof", code=0)
    proof = json.loads((done.folder / "proof.json").read_text())
    assert (proof["comparisons"], proof["false_blocks"]) == (2, 0)
    blocks = {(each["tier"], each["slice"], each["size"]): each["blocked"] for each in proof["word_losses"]}
    assert blocks["full", None, 0] == 0 < blocks["full", None, 0.02] < blocks["full", None, 0.2] == 30
    assert blocks["smoke", "everyday", 0.05] < blocks["full", None, 0.05]
    assert "A/A: 0 false blocks in 2 comparisons" in done.out


def test_a_proof_needs_no_stored_baseline_and_fails_when_a_fault_is_missed(plain_suite, monkeypatch):
    from firmware_bridge.faults import FAULTS, HARMLESS
    from rig.workflows import prove

    append(
        "gates.yaml",
        "gates: [{name: signal, kind: signal, severity: warn, why: x}]\n",
    )
    monkeypatch.setattr(prove, "FAULTS", {name: FAULTS[name] for name in ("level", "crash")})
    monkeypatch.setattr(prove, "HARMLESS", {"dither": HARMLESS["dither"]})
    done = rig("prove", "--repeats", 0, "--runs", 1, "--out", "proof", code=1)
    faults = json.loads((done.folder / "proof.json").read_text())["faults"]
    assert [(each["verdict"], each["named"]) for each in faults] == [
        ("pass", True),
        ("fail", True),
        ("pass", False),
    ]
    assert not BASELINE.exists()


def test_a_baseline_covers_a_condition_of_the_smoke_tier_alone(suite):
    append("gates.yaml", "conditions: [{name: soft, level_db: -3, tiers: smoke, slices: family}]\n")
    update(code=0)
    assert "soft" in run("--only", "susan", code=0).report["conditions"]


def test_an_unreadable_baseline_is_named_even_when_the_suite_has_changed_too(suite):
    run("--only", "light", code=0)
    append(BASELINE, "<<<<<<< HEAD")
    edit("fixtures/fixtures.yaml", "light off", "light on")
    out = rig("judge", "out", code=2).out
    assert "not a readable baseline" in out
    assert "The suite has changed" in out


@pytest.mark.slow
def test_a_proof_tries_both_sides_of_a_dsp_and_knows_a_fault_that_it_removes(
    plain_suite, native_device, monkeypatch
):
    """The example pipeline is a DC blocker."""
    monkeypatch.setattr("rig.workflows.prove.FAULTS", dict.fromkeys(["dc:0.6", "clipping"]))
    monkeypatch.setattr("rig.workflows.prove.HARMLESS", {})
    for name in ("susan", "light", "hum"):
        forget(name)
    append("gates.yaml", "quorum: {runs: 2, need: 2, help_runs: 2}\n")
    done = rig("prove", "--repeats", 0, "--runs", 2, "--device", native_device, "--out", "proof", code=0)
    found = json.loads(Path("proof/proof.json").read_text())["faults"]
    assert [(each["fault"], each["at"], each["verdict"]) for each in found] == [
        ("dc:0.6", "output", "fail"),
        ("clipping", "output", "fail"),
        ("dc:0.6", "input", "pass"),
        ("clipping", "input", "fail"),
    ]
    assert "the DSP removes it" in done.out
