"""Real recognisers of other makers, on loopback, beside the real Whisper."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.needs import need_library, need_program
from support.running import append, forget, run
from support.whisper_cpp import whisper_server, write_model

from benchmarks.real_suite import build_front_end
from rig.asr.whisper import Whisper
from rig.suite.fixtures import load_fixtures

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("whisper_models")]

TINY = "openai/whisper-tiny.en"


def keep_only(kept):
    """Each other fixture would be a canary, which takes a real recogniser as long as a trial does."""
    for name in load_fixtures(Path()).keys() - {kept}:
        forget(name)


def test_whisper_cpps_server_hears_a_call_and_a_dead_microphone_is_blamed_on_the_audio(
    plain_suite, tmp_path, monkeypatch
):
    need_program("whisper-server")
    keep_only("call")
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")  # on a busy machine, its threads spin while they wait
    with whisper_server(write_model(TINY, tmp_path / "tiny.bin")) as url:
        settings = {"url": url, "model": "tiny.en", "parallel": 1, "timeout_s": 300, "retries": 0}
        settings |= {"reference": TINY, "parameters": {"audio_ctx": 512}}
        append("gates.yaml", f"recogniser: {json.dumps(settings)}\n")
        (trial,) = run("--runs", 1, code=0, recogniser=Whisper).report["trials"]
        muted = run("--runs", 1, "--fault", "mute", code=1, recogniser=Whisper)
    assert (trial["errors"], trial["hearing"], trial["reference"]["hearing"] > 0.8) == (0, None, True)
    assert trial["latency_s"] > 0
    assert muted.report["reference"]["worse"] == "audio"
    assert "could not be reached" in run("--runs", 1, code=2, recogniser=Whisper).out


def test_pocketsphinx_works_as_a_command(plain_suite):
    line = "pocketsphinx_continuous -infile {audio}"
    if not shutil.which("pocketsphinx_continuous"):  # version 5 has one program, which prints JSON
        words = "import json, sys; print(json.load(sys.stdin)['t'])"
        line = f'{need_program("pocketsphinx")} single {{audio}} | {sys.executable} -c "{words}"'
    append("gates.yaml", f"recogniser: {json.dumps({'command': line})}\n")
    keep_only("susan")
    trial, *_ = run("--runs", 1).report["trials"]
    assert "daughter susan" in trial["transcript"]


def test_a_change_that_whisper_reads_through_and_that_deafens_the_spotter_blocks(plain_suite, tmp_path):
    need_library("pocketsphinx")
    append(
        "gates.yaml", "gates: [{name: wake, kind: event, label: help, deadline_s: 1, why: It calls staff.}]\n"
    )
    keep_only("call")
    before = build_front_end("speex", tmp_path / "before", "KEYWORDS=keywords.txt")
    assert run("--runs", 1, "--device", before).gate("wake")["status"] == "pass"
    after = build_front_end("speex", tmp_path / "after", "KEYWORDS=keywords.txt", "OPUS_BPS=6000")
    done = run("--runs", 1, "--device", after, code=1, recogniser=Whisper)
    assert [gate["name"] for gate in done.report["gates"] if gate["status"] == "fail"] == ["wake"]
    assert done.gate("help_phrase")["status"] == "pass"
