"""A rehearsal against `rig device`, which the real esptool flashes, and its bundle."""

import hashlib
import json
import os
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import running
from support.priority import ahead_of_other_tests
from support.rom_loader import make_app_image
from support.running import command, started
from support.stand_in import CLIPS, STARTER

from firmware_bridge.image import BRIDGE_MARKER
from rig.qualification.planning import help_runs_needed
from rig.store import bundle

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sound")]

IMAGES = ("app.bin", "--ships", "ships.bin")


def write_images(folder=Path()):
    (folder / "app.bin").write_bytes(
        make_app_image("nurse_call", "2.4", bytes(range(32)), text=BRIDGE_MARKER)
    )
    (folder / "ships.bin").write_bytes(make_app_image("nurse_call", "2.4", "5a" * 32))


def qualify(folder, environment, *arguments):
    with running.device("--mic", "room_microphone", env=environment) as port:
        words = command("-C", folder, "qualify", *IMAGES, "--port", port, *arguments)
        with started(words, env=environment) as process:
            out, err = process.communicate(timeout=200)
    return process.returncode, out + err


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory, _sound_server):
    folder = tmp_path_factory.mktemp("qualify")
    running.rig("init", folder, "--empty", code=0)
    for name, source, more in (
        ("call", "everyday-03", ["--help-phrase", "I need to go", "--public"]),
        ("private", "everyday-05", []),
    ):
        words = ["--id", name, "--text", CLIPS[source], "--speaker", "s", "--consent", "c", *more]
        running.rig("-C", folder, "fixtures", "add", STARTER / f"{source}.wav", *words, code=0)
    (folder / "gates.yaml").write_text(
        "quorum: {runs: 1, need: 1, help_runs: 1}\nqualification: {reliability: 20%}\n"
    )
    (folder / "bench.yaml").write_text("speaker: {device: room_speaker}\n")
    write_images(folder)
    environment = (
        os.environ | _sound_server | {"RIG_CACHE": str(folder / "cache"), "RIG_LOCK_DIR": str(folder)}
    )
    with ahead_of_other_tests():
        code, out = qualify(folder, environment, "--rehearsal", "--out", "q")
    assert code == 0, out
    return folder, environment, out


@pytest.fixture
def entries(rehearsed):
    with zipfile.ZipFile(rehearsed[0] / "q" / "rehearsal.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def verify(tmp_path, entries, code, *more):
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return running.rig("-C", tmp_path, "verify", "b.zip", *more, code=code).text


def test_a_rehearsal_verifies_offline_and_is_marked_in_every_output(rehearsed, entries, tmp_path):
    digest = re.search(r"sha256:\w+", rehearsed[2])[0]
    assert "REHEARSAL" in verify(tmp_path, entries, 0, "--digest", digest)
    assert "not the bundle that was signed" in verify(tmp_path, entries, 2, "--digest", "0" * 64)
    reports = [content for name, content in entries.items() if "report." in name or "junit" in name]
    assert len(reports) == 8
    assert all(b"rehearsal" in content.lower() for content in reports)
    record = json.loads(entries["qualification.json"])
    assert record["image_files"] == {
        "0x10000 app.bin": hashlib.sha256((rehearsed[0] / "app.bin").read_bytes()).hexdigest()
    }
    assert record["ships"]["files"] == {
        "0x10000 ships.bin": hashlib.sha256((rehearsed[0] / "ships.bin").read_bytes()).hexdigest()
    }
    for said in (rehearsed[2], verify(tmp_path, entries, 0), (rehearsed[0] / "q/report.md").read_text()):
        assert re.search(r"000102030.*MUST NOT SHIP.*for residents.*5a5a5a5a5", said, re.DOTALL)
    assert len(record["self_tests"]) == 2
    page = entries["qualification.html"].decode()
    assert page == (rehearsed[0] / "q/qualification.html").read_text()
    for fact in ("REHEARSAL", "5a" * 32, "uncalibrated", "Self-test after", "Over acoustic", "no alert gate"):
        assert fact in page
    assert (
        json.loads(entries["acoustic/report.json"])["options"]["help_runs"] == help_runs_needed([0], 0.2) == 2
    )


def test_a_restricted_fixture_leaves_no_word_and_no_capture_in_the_bundle(entries):
    assert not [name for name, content in entries.items() if b"daughter" in content.lower()]
    assert sum("/captures/" in name for name in entries) == 4  # the call's two runs, on two paths


def test_a_withdrawal_cleans_the_runs_of_a_qualification(rehearsed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(rehearsed[0], tmp_path / "suite"))
    monkeypatch.setenv("RIG_CACHE", "cache")
    assert any(name.startswith("q/") for name in running.files_holding("daughter"))
    running.rig("fixtures", "withdraw", "private", "--why", "asked", code=0)
    assert running.files_holding("daughter") == []


def test_any_altered_missing_or_added_file_fails(entries, tmp_path):
    for name in entries.keys() - {"manifest.json"}:
        assert f"altered: {name}" in verify(tmp_path, entries | {name: entries[name] + b" "}, 2)
    for name in ("suite.json", "inject/report.md", "manifest.json"):
        assert name in verify(tmp_path, {key: value for key, value in entries.items() if key != name}, 2)
    assert "added: note.txt" in verify(tmp_path, entries | {"note.txt": b""}, 2)


@pytest.mark.parametrize("name", ["../up", "/etc/x", "a/../../b", "C:\\x", "..\\up"])
def test_an_entry_that_points_outside_is_refused(entries, tmp_path, name):
    assert "points outside" in verify(tmp_path, entries | {name: b""}, 2)


@pytest.mark.parametrize(
    ("name", "old", "new", "derived"),
    [
        ("inject/journal.jsonl", b"I need to go", b"I want to go", "fail"),
        ("qualification.json", b'"rehearsal": true', b'"rehearsal": false', "could_not_measure"),
        ("qualification.json", b'"image_elf_sha256": "00', b'"image_elf_sha256": "ff', "could_not_measure"),
        ("qualification.json", b'"status": "pass"', b'"status": "fail"', "could_not_measure"),
        ("suite.json", b'"reliability": 0.2', b'"reliability": 0.3', "could_not_measure"),
        ("acoustic/journal.jsonl", b'"cache":false', b'"cache":true', "could_not_measure"),
    ],
)
def test_the_verdict_is_derived_again_even_from_a_bundle_sealed_anew(
    entries, tmp_path, name, old, new, derived
):
    del entries["manifest.json"]
    bundle.seal(tmp_path / "b.zip", entries | {name: entries[name].replace(old, new, 1)})
    assert f"its evidence gives {derived}" in running.rig("verify", tmp_path / "b.zip", code=2).err


def test_a_file_that_is_no_bundle_is_refused(tmp_path):
    (tmp_path / "b.zip").write_text("hello")
    assert "not a whole bundle" in running.rig("verify", tmp_path / "b.zip", code=2).err


@pytest.mark.parametrize(
    ("name", "version", "text", "said"),
    [
        ("ships.bin", "2.4", BRIDGE_MARKER, "--ships has the bridge"),
        ("ships.bin", "2.4", b"this build is for the bench only", "--ships has the bridge"),
        ("ships.bin", "2.3", b"", "the one that ships is nurse_call 2.3"),
        ("app.bin", "2.4", b"this build is for the bench only", "lacks the bridge's marker"),
        ("app.bin", "2.4-bench", BRIDGE_MARKER, "no baseline"),  # which is the next check
    ],
)
def test_the_image_that_ships_is_the_same_release_without_the_bridge(suite, name, version, text, said):
    write_images()
    assert "give that with --ships" in running.rig("qualify", "app.bin", "--port", "none", code=2).err
    Path(name).write_bytes(make_app_image("nurse_call", version, "77" * 32, text=text))
    assert said in running.rig("qualify", *IMAGES, "--port", "none", code=2).err


def test_a_virtual_device_never_qualifies_firmware(rehearsed, suite):
    write_images()
    for path in ("inject", "acoustic"):
        Path(f"baseline/{path}-default.json").write_text(
            Path("baseline/loopback.json").read_text().replace('"loopback"', f'"{path}"')
        )
    code, out = qualify(suite, rehearsed[1], "--out", "real")
    assert (code, "never qualifies" in out) == (2, True)
    assert "COULD NOT MEASURE" in running.rig("verify", "real/evidence.zip", code=2).out


def test_a_suite_that_could_not_qualify_is_refused_before_flashing(suite):
    write_images()
    assert (
        "no baseline at baseline/inject-default.json"
        in running.rig("qualify", *IMAGES, "--port", "none", code=2).err
    )
    running.edit("fixtures/fixtures.yaml", "    help_phrase: please help me\n", "")
    assert "no call for help" in running.rig("qualify", *IMAGES, "--port", "none", code=2).err
    assert help_runs_needed([0], 0.95) == 59


def test_a_waived_call_fails_a_qualification_and_its_bundle_says_so(suite):
    write_images()
    running.rig("fixtures", "waive", "call", "--why", "x", code=0)
    for words in (("qualify", *IMAGES, "--port", "none", "--out", "q"), ("verify", "q/evidence.zip")):
        out = running.rig(*words, code=1).out
        assert ("The call for help call is waived" in out, "NOT QUALIFIED" in out) == (True, True)


def test_a_suite_that_is_edited_on_the_way_qualifies_nothing(rehearsed, tmp_path):
    folder = shutil.copytree(rehearsed[0], tmp_path / "suite", ignore=shutil.ignore_patterns("q", "real"))

    def loosen():
        running.wait_until((folder / "q/inject/journal.jsonl").exists, 150)
        running.edit(folder / "gates.yaml", "20%", "10%")

    with ThreadPoolExecutor() as pool:
        edited = pool.submit(loosen)
        code, out = qualify(folder, rehearsed[1], "--rehearsal", "--out", "q")
        edited.result()
    assert (code, "the suite changed" in out) == (2, True), out
    assert "could not measure" in running.rig("verify", folder / "q/rehearsal.zip", code=2).out
