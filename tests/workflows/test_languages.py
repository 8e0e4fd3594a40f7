"""From an empty suite to a caught regression, on real voices. whisper-base is quicker than the default."""

import json
from pathlib import Path

import pytest
from support.needs import need_data
from support.running import edit, rig

from rig.asr.whisper import Whisper

pytestmark = pytest.mark.slow
MODEL = "openai/whisper-base"


@pytest.mark.parametrize(
    ("language", "clip", "text", "phrase"),
    [
        ("de", "emodb-11a07Ta", "In sieben Stunden wird es soweit sein.", "in 7 Stunden"),
        ("ja", "cv-ja-21765982", "朝起きたときには「おはようございます」と言います。", "おはよう"),
    ],
    ids=["de", "ja"],
)
def test_a_suite_in_another_language_catches_a_regression(
    whisper_models, tmp_path, monkeypatch, language, clip, text, phrase
):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    rig("init", tmp_path / "suite", "--empty", code=0)
    monkeypatch.chdir(tmp_path / "suite")
    edit(gates := Path("gates.yaml"), "language: en", f"language: {language}")
    # Few trials, and no margin, to keep the test short.
    gates.write_text(
        gates.read_text().split("quorum:")[0]
        + f"recogniser: {{model: {MODEL}}}\nquorum: {{runs: 1, need: 1, help_runs: 1}}\n"
    )
    who, words = ("--speaker", "s", "--consent", "c"), ("--text", text, "--help-phrase", phrase)
    rig("fixtures", "add", need_data() / f"voices/{clip}.flac", "--id", "call", *words, *who, code=0)
    rig("baseline", "update", "--reason", "first", "--accept-hard", recogniser=Whisper, code=0)
    rig("run", "--out", "same", recogniser=Whisper, code=0)
    report = json.loads(Path("same/report.json").read_text("utf-8"))
    assert report["recogniser"]["model"] == MODEL
    assert report["trials"][0]["help_hearing"] > 0.05
    assert "call for help was missed" in rig("run", "--fault", "gated:-5", recogniser=Whisper, code=1).text
