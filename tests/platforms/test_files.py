"""Files as Windows treats them, and as they travel between systems."""

import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from support import stand_in
from support.programs import WINDOWS
from support.running import append, rig, run

from rig import files
from rig.errors import describe
from rig.records import capture_name
from rig.store.journal import Journal, read_journal


def test_a_file_is_replaced_once_a_reader_lets_go_of_it(tmp_path):
    (file := tmp_path / "report.json").write_bytes(b"old")
    with file.open("rb") as reader:
        (scanner := threading.Timer(0.1, reader.close)).start()
        files.write_atomically(file, b"new")
        scanner.join()
    assert file.read_bytes() == b"new"


def test_a_file_that_cannot_be_replaced_is_the_one_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "HELD_OPEN_S", 0.05)
    (tmp_path / "report.json" / "in the way").mkdir(parents=True)
    with pytest.raises(OSError, match=r"report\.json") as raised:
        files.write_atomically(tmp_path / "report.json", b"new")
    assert describe(raised.value).startswith(f"{tmp_path / 'report.json'}: ")
    assert list(tmp_path.glob(files.PARTIAL)) == []


def test_a_capture_that_comes_twice_is_left_to_its_reader_unless_it_is_damaged(plain_suite):
    run("--only", "hum", "--runs", 1, code=0)
    journal, silence = Journal(Path("out"), read_journal(Path("out"))), np.zeros(800, np.int16)
    file = Path("out", capture_name(journal.store(silence)))
    whole, number = file.read_bytes(), file.stat().st_ino
    with file.open("rb"):
        journal.store(silence)
        assert file.stat().st_ino == number
    file.write_bytes(whole[:-2])
    journal.store(silence)
    assert file.read_bytes() == whole


def test_a_checkout_with_crlf_passes_against_the_same_baseline(suite):
    texts = [file for pattern in ("*.yaml", "*.json") for file in suite.rglob(pattern)]
    assert len(texts) >= 4
    for file in texts:
        file.write_bytes(file.read_text("utf-8").replace("\n", "\r\n").encode())
    assert run(code=0).report["verdict"] == "pass"


def test_a_path_in_gates_yaml_means_the_same_with_either_slash(plain_suite):
    Path("sounds").mkdir()
    shutil.copy(stand_in.STARTER / "non_speech-02.wav", "sounds/hum.wav")
    gates, stimuli = Path("gates.yaml").read_text("utf-8"), []
    for name in ("sounds/hum.wav", r"sounds\hum.wav"):
        Path("gates.yaml").write_text(gates, "utf-8")
        append("gates.yaml", f"conditions:\n  - name: humming\n    noise: {name}\n    snr_db: 30\n")
        run("--only", "light", "--runs", 1, code=0)
        stimuli.append(read_journal(Path("out")).header.stimuli)
    assert len(stimuli[0]) == 2
    assert stimuli[0] == stimuli[1]


def test_a_run_stores_its_paths_as_every_system_reads_them(plain_suite):
    Path("benches").mkdir()
    (bench := Path("benches", "ward.yaml")).write_text("name: ward", "utf-8")
    done = run("--only", "hum", "--runs", 1, "--bench", bench, out=Path("kept", "monday"), code=0)
    assert json.loads(Path("kept/monday/journal.jsonl").read_bytes().split(b"\n")[0])["options"]["bench"] == (
        "benches/ward.yaml"
    )
    assert done.report["trials"][0]["capture"].startswith("captures/")
    assert "kept/monday" in Path(".rig/run-folders.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(("name", "reserved"), [("aux", True), ("COM1.night", True), ("console", False)])
def test_an_id_that_names_a_device_is_refused_on_windows_and_warned_of_elsewhere(plain_suite, name, reserved):
    about = ("--id", name, "--speaker", "a", "--consent", "synthetic", "--text", "")
    code = 2 if reserved and WINDOWS else 0
    done = rig("fixtures", "add", stand_in.STARTER / "non_speech-01.wav", *about, code=code)
    assert (f"Windows can have no file named {name}.wav" in done.text) == reserved


def test_a_pattern_is_never_taken_for_the_files_that_it_matches(plain_suite):
    Path("light").touch()
    done = run("--only", "*t", "--runs", 1, code=0)
    assert {trial["fixture"] for trial in done.report["trials"]} == {"toilet", "light"}
