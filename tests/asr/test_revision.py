"""A model on the hub can change under its name. A baseline keeps it from doing so."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
from support.running import append, edit

from rig.asr import models
from rig.asr.settings import RecogniserSettings
from rig.gates.suite import load_suite
from rig.runs.job import Job
from rig.runs.transcriber import Transcriber

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Its branches, which a test may move. Snapshots are laid out as the hub's own client does."""
    branches = {"main": OLD}

    def download(settings, say):
        commit = branches.get(asked := models._revision(settings), asked)
        (snapshot := tmp_path / "snapshots" / commit).mkdir(parents=True, exist_ok=True)
        for name in ("model.bin", "tokenizer.json"):
            (snapshot / name).write_text(commit)
        (snapshot / "config.json").write_text("{}")
        return snapshot

    monkeypatch.setattr(models, "_download", download)
    return branches


def identity():
    suite = load_suite(Path())
    return Transcriber(Job(Path()), suite, suite.recogniser).recogniser.identity


def test_a_baseline_pins_the_commit_of_a_model_that_has_no_revision(suite, hub, tmp_path, monkeypatch):
    append("gates.yaml", "recogniser: {model: team/ours}\n")
    first, file = identity(), Path("baseline/loopback.json")
    assert first.revision == OLD
    file.write_text(json.dumps(json.loads(file.read_text()) | {"recogniser": asdict(first)}))
    with monkeypatch.context() as offline:
        offline.setattr(models, "_download", None)
        assert identity() == first
    hub["main"] = NEW
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "a new machine"))
    assert identity() == first
    edit("gates.yaml", "team/ours", "team/ours, revision: main")
    assert (identity().revision, identity().has_name_of(first)) == (NEW, True)


@pytest.mark.parametrize(("listed", "used"), [([[1, 0]], [[1, 0]]), ([[1, 0], [11, 1]], [[1, 0], [1, 1]])])
def test_a_distilled_model_does_not_keep_alignment_heads_in_layers_that_it_lacks(
    tmp_path, monkeypatch, listed, used
):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    (source := tmp_path / "distilled").mkdir()
    (source / "model.bin").write_text("decoder/layer_0/ffn decoder/layer_1/ffn encoder/layer_11/ffn")
    (source / "tokenizer.json").write_text("{}")
    (source / "config.json").write_text(json.dumps({"alignment_heads": listed}))
    folder = models.find_model(RecogniserSettings(model=str(source)), print, check=True).folder
    assert json.loads((folder / "config.json").read_text())["alignment_heads"] == used
