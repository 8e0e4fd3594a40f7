"""Real recognisers of other makers, on loopback, beside the real Whisper."""

import json
import shutil
import sys

import pytest
from support.needs import need_library, need_program
from support.running import append, run
from support.whisper_cpp import whisper_server, write_model

from benchmarks.real_suite import build_front_end
from rig.asr.whisper import Whisper

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("whisper_models")]


def test_whisper_cpps_server_hears_a_call_and_the_reference_blames_a_dead_microphone(plain_suite, tmp_path):
    need_program("whisper-server")
    with whisper_server(write_model("openai/whisper-tiny.en", tmp_path / "tiny.bin")) as url:
        settings = {"url": url, "model": "tiny.en", "parallel": 1, "timeout_s": 300, "reference": "whisper"}
        append("gates.yaml", f"recogniser: {json.dumps(settings | {'parameters': {'audio_ctx': 768}})}\n")
        (trial,) = run("--only", "call", "--runs", 1, code=0, recogniser=Whisper).report["trials"]
        muted = run("--only", "call", "--runs", 1, "--fault", "mute", code=1, recogniser=Whisper)
    assert (trial["errors"], trial["hearing"], trial["reference"]["hearing"] > 0.8) == (0, None, True)
    assert trial["latency_s"] > 0
    assert muted.report["reference"]["worse"] == "audio"
    assert "could not be reached" in run("--only", "call", code=2, recogniser=Whisper).out


def test_pocketsphinx_works_as_a_command(plain_suite):
    line = "pocketsphinx_continuous -infile {audio}"
    if not shutil.which("pocketsphinx_continuous"):  # version 5 has one program, which prints JSON
        words = "import json, sys; print(json.load(sys.stdin)['t'])"
        line = f'{need_program("pocketsphinx")} single {{audio}} | {sys.executable} -c "{words}"'
    append("gates.yaml", f"recogniser: {json.dumps({'command': line})}\n")
    (trial,) = run("--only", "susan", "--runs", 1).report["trials"]
    assert "daughter susan" in trial["transcript"]


def test_a_change_that_whisper_reads_through_and_that_deafens_the_spotter_blocks(plain_suite, tmp_path):
    need_library("pocketsphinx")
    append(
        "gates.yaml", "gates: [{name: wake, kind: event, label: help, deadline_s: 1, why: It calls staff.}]\n"
    )
    for name, settings, code in (("before", (), 0), ("after", ("OPUS_BPS=6000",), 1)):
        program = build_front_end("speex", tmp_path / name, "KEYWORDS=keywords.txt", *settings)
        done = run("--only", "call", "--device", program, code=code, recogniser=Whisper)
    assert [gate["name"] for gate in done.report["gates"] if gate["status"] == "fail"] == ["wake"]
    assert done.gate("help_phrase")["status"] == "pass"
