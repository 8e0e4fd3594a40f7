"""A baseline or a bundle from an older rig still counts, and the upgrade alone turns nothing red."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from released.bridge import PINNED
from support.running import append, edit, rig, run
from support.stand_in import StandIn, hearing

from rig.baseline.file import read_baseline
from rig.gates.suite import load_suite
from rig.judging.assessment import assess
from rig.scoring import align, normalise
from rig.signal.measures import GATED
from rig.store import bundle
from rig.store.cache import Cache
from rig.store.journal import read_journal

pytestmark = pytest.mark.usefixtures("shared_measures")

BASELINE = Path("baseline/loopback.json")
MISSPELT = {"light": "lite", "floor": "flor", "daughter": "dauter", "toilet": "toylet"}  # one in each clip
WRONG = dict.fromkeys(MISSPELT, "night")
ONLY_LIGHT = {"light": "lite"}
ALONE = """\
downstream: {rules: intents.yaml}
gates:
  - {name: quorum, kind: quorum, severity: warn, why: x}
"""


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
    assert done.gate("signal")["status"] == "pass"
    assert "word errors" not in upgrade_notes(done)[0]


def test_errors_that_only_the_older_rules_counted_hide_no_regression(suite):
    make_older("normaliser_version", lambda _, clip: clip.update(errors=[3 * bool(clip["words"])] * 5))
    assert run_hearing_thanks().gate("wer")["status"] == "fail"


@pytest.fixture
def spelling(monkeypatch):
    """Sets the version of the scoring, and whether it forgives the misspelt words."""

    def forget():
        for module in (normalise, align):
            for each in vars(module).values():
                getattr(each, "cache_clear", lambda: None)()

    def change(version, *, forgiven):
        for word, misspelt in MISSPELT.items():
            monkeypatch.setitem(normalise._SAME_WORD, misspelt, word if forgiven else misspelt)
        monkeypatch.setattr(normalise, "VERSION", version)
        monkeypatch.setattr(normalise, "LAST_STRICTER_VERSION", 1 if forgiven else version)
        forget()

    yield change
    forget()


def route_by_words(**changes):
    intents = {"light": "comfort", "floor": "help", "daughter": "call_family", "toilet": "toilet"} | changes
    rules = [{"intent": intent, "any": word} for word, intent in intents.items()]
    Path("intents.yaml").write_text(json.dumps({"intents": rules, "entities": "Susan"}))


def mishearing(words):
    return hearing(lambda text, _: re.sub(r"\w+", lambda word: words.get(word[0], word[0]), text))


def make_baseline_mishearing(words):
    Cache("transcripts", enabled=True).clear()
    rig("baseline", "update", "--reason", "x", code=0, recogniser=mishearing(words))


@pytest.mark.parametrize("gate", ["relative, tolerance: 1%", "asr_ifr"])
@pytest.mark.parametrize(
    ("forgiven_now", "in_baseline", "now", "status"),
    [
        (False, MISSPELT, MISSPELT, "warn"),  # only the rules are worse
        (True, MISSPELT, WRONG, "warn"),  # the errors that are now forgiven hide these
        (True, {}, WRONG, "fail"),  # the rules cannot be the cause
        (True, ONLY_LIGHT, WRONG | ONLY_LIGHT, "fail"),  # a forgiven error pays for none in other clips
        (False, ONLY_LIGHT, WRONG | ONLY_LIGHT, "fail"),
    ],
)
@pytest.mark.slow
def test_counts_that_cannot_be_made_again_give_no_false_alarm_and_no_clean_pass(
    suite, spelling, gate, forgiven_now, in_baseline, now, status
):
    route_by_words()
    Path("gates.yaml").write_text(f"{ALONE}  - {{name: it, kind: {gate}, why: x}}\n")
    append("gates.yaml", "  - {name: wer, kind: relative, tolerance: 1%, severity: warn, why: x}\n")
    spelling(2, forgiven=not forgiven_now)
    make_baseline_mishearing(in_baseline)
    if "relative" in gate:  # as for restricted fixtures
        baseline = json.loads(BASELINE.read_text())
        for name in ["light"] if in_baseline == ONLY_LIGHT else baseline["clips"]:
            baseline["clips"][name]["transcripts"] = []
        BASELINE.write_text(json.dumps(baseline))
    append("gates.yaml", "recogniser: {model: another}\n")
    spelling(3, forgiven=forgiven_now)
    done = run("--tier", "full", "--runs", 1, recogniser=mishearing(now))
    assert (done.gate("it")["status"], done.code) == (status, int(status == "fail"))
    if status == "warn":
        assert "older rules" in done.gate("it")["summary"]
        assert "light, susan, toilet" in upgrade_notes(done)[0]


def test_a_control_that_fell_in_comparable_clips_is_not_excused_by_stricter_rules(suite, spelling):
    route_by_words()
    Path("gates.yaml").write_text(f"{ALONE}  - {{name: it, kind: asr_ifr, why: x}}\n")
    spelling(2, forgiven=True)
    make_baseline_mishearing(ONLY_LIGHT)
    route_by_words(toilet="comfort")
    spelling(3, forgiven=False)
    done = run("--tier", "full", "--runs", 1, recogniser=mishearing(ONLY_LIGHT))
    assert (done.gate("it")["status"], done.code) == ("unmeasured", 2)


def without(*measures):
    def forget(_, clip):
        clip["signal"] = {key: value for key, value in clip["signal"].items() if not key.startswith(measures)}

    return forget


def test_the_older_measures_still_gate_and_the_newer_ones_are_named_once(suite):
    make_older("signal_version", without("hum_dbfs", "top_db"))
    done = run("--runs", 1, code=0)
    (note,) = upgrade_notes(done)
    assert note.endswith("--reason TEXT`: the signal measures top_db, hum_dbfs.")
    assert (done.out.count("top_db"), done.gate("signal")["status"]) == (1, "pass")
    assert run("--runs", 1, "--fault", "level", code=1).report["findings"][0]["fault"] == "level"
    rig("baseline", "update", "--reason", "with the newer measures", code=0)
    assert upgrade_notes(run("--runs", 1, code=0)) == []


def test_no_measure_blocks_a_sound_run_by_being_new(suite):
    run("--runs", 1, code=0)
    loaded, stored, whole = load_suite(Path()), read_journal(Path("out")), BASELINE.read_text()
    for measure in GATED:
        BASELINE.write_text(whole)
        make_older("signal_version", without(measure))
        found = assess(loaded, stored, read_baseline(BASELINE))
        assert (found.verdict, found.baseline.newer_measures) == ("pass", [measure])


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


class RecoversSpeech(StandIn):
    """As the second decoder may hear a television that the first left out."""

    def transcribe(self, samples, expected=()):
        heard = super().transcribe(samples, expected)
        more = "" if self.identity.skips_speech or not heard.text else " and now the weather for tomorrow"
        return replace(heard, text=heard.text + more)


def test_a_run_is_decoded_as_its_baseline_was_until_that_is_updated(suite):
    edit(BASELINE, '"decoder": 3', '"decoder": 1')
    done = run(recogniser=RecoversSpeech, code=0)
    assert done.report["recogniser"]["decoder"] == 1
    assert "decoding again the speech" in upgrade_notes(done)[0]
    assert not any("candidate" in note for note in done.report["notes"])
    rig("baseline", "update", "--reason", "upgrade", code=0)
    done = run(code=0)
    assert (done.report["recogniser"]["decoder"], upgrade_notes(done)) == (3, [])


def test_another_model_gets_the_newest_decoder_whatever_the_baseline_had(suite):
    edit(BASELINE, '"decoder": 3', '"decoder": 1')
    append("gates.yaml", "recogniser: {model: another}\n")
    assert run(code=0).report["recogniser"]["decoder"] == 3
