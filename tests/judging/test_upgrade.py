"""A baseline or a bundle from an older rig still counts, and the upgrade alone turns nothing red."""

import json
import zipfile
from pathlib import Path

import pytest
from released.bridge import PINNED
from support.running import append, rig, run
from support.stand_in import hearing

from rig.scoring import normalise
from rig.signal.measures import GATED
from rig.store import bundle

BASELINE = Path("baseline/loopback.json")


def make_older(version, change):
    baseline = json.loads(BASELINE.read_text())
    baseline[version] -= 1
    for name, clip in baseline["clips"].items():
        change(name, clip)
    BASELINE.write_text(json.dumps(baseline))


def run_hearing_thanks():
    append("gates.yaml", "recogniser: {model: another}\n")
    return run("--tier", "full", recogniser=hearing(lambda text, _: text and f"{text} thanks"))


def upgrade_notes(done):
    return [note for note in done.report["notes"] if "older rig" in note]


def test_errors_that_only_todays_rules_count_are_not_held_against_the_firmware(suite):
    def forgiven(name, clip):
        if clip["words"]:
            clip["transcripts"] = [f"{text} thanks" for text in clip["transcripts"]]

    make_older("normaliser_version", forgiven)
    done = run_hearing_thanks()
    assert (done.gate("wer")["status"], done.gate("wer")["figures"]["change"]) == ("pass", 0)
    assert done.report["metrics"]["wer"] > 0.1
    assert upgrade_notes(done) == []


def test_errors_that_only_the_older_rules_counted_hide_no_regression(suite):
    make_older("normaliser_version", lambda _, clip: clip.update(errors=[3 * bool(clip["words"])] * 5))
    assert run_hearing_thanks().gate("wer")["status"] == "fail"


def test_a_clip_with_no_stored_words_keeps_its_counts_and_is_named(suite):
    make_older("normaliser_version", lambda name, clip: name == "susan" and clip.update(transcripts=[]))
    (note,) = upgrade_notes(run("--tier", "full", code=0))
    assert "the newer scoring of susan" in note


def without(*measures):
    def forget(_, clip):
        clip["signal"] = {key: value for key, value in clip["signal"].items() if not key.startswith(measures)}

    return forget


def test_the_older_measures_still_gate_and_the_newer_ones_are_named_once(suite):
    make_older("signal_version", without("hum_dbfs", "top_db"))
    done = run("--runs", 1, code=0)
    (note,) = upgrade_notes(done)
    assert note.endswith("--reason TEXT`: the signal measure top_db; the signal measure hum_dbfs.")
    assert done.out.count("top_db") == 1
    assert run("--runs", 1, "--fault", "level", code=1).report["findings"][0]["fault"] == "level"
    rig("baseline", "update", "--reason", "with the newer measures", code=0)
    assert upgrade_notes(run("--runs", 1, code=0)) == []


def test_no_measure_blocks_a_sound_run_by_being_new(suite):
    run("--runs", 1, code=0)
    whole = BASELINE.read_text()
    for measure in GATED:
        BASELINE.write_text(whole)
        make_older("signal_version", without(measure))
        assert measure in upgrade_notes(rig("judge", "out", "--out", "again", code=0))[0]


@pytest.mark.parametrize(
    ("verdict", "code", "words"),
    [("pass", 0, "the evidence gives the recorded verdict"), ("fail", 2, "other rules. Verify it with")],
)
def test_a_bundle_that_older_rules_scored_verifies_if_todays_agree(tmp_path, verdict, code, words):
    with zipfile.ZipFile(PINNED / "ad07036" / "rehearsal.zip") as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if name != "manifest.json"}
    record = json.loads(entries["qualification.json"])
    record |= {"normaliser_version": normalise.VERSION - 1, "verdict": verdict}
    bundle.seal(tmp_path / "b.zip", entries | {"qualification.json": json.dumps(record).encode()})
    assert words in rig("verify", tmp_path / "b.zip", code=code).text
