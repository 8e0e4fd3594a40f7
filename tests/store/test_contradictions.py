"""A record that the rig could never have written is not trusted."""

import json
from pathlib import Path

import pytest
from support.running import edit, journal, rig, run

BASELINE = Path("baseline/loopback.json")


def first(entries, kind):
    return next(entry for entry in entries if entry["type"] == kind)


def test_a_journal_that_contradicts_itself_is_refused(plain_suite):
    run("--only", "call", "--runs", 1, "--pipeline", "head -c 9000", code=1)
    whole = Path("out/journal.jsonl").read_text()
    for said, change in {
        "has two readings": lambda e: e.append(first(e, "reading") | {"transcript": "please help me"}),
        "was made twice": lambda e: e.append(first(e, "attempt")),
        "has a reading, and no capture": lambda e: e.remove(first(e, "attempt")),
        "a reading has no measures": lambda e: first(e, "reading").update(measures={}),
        'status is "fault"': lambda e: first(e, "attempt").update(status="fault", capture=None),
        'status is "captured"': lambda e: first(e, "attempt").update(fault="crash"),
        "sequence has no measures": lambda e: first(e, "unbroken")["steps"][0].update(measures={}),
        "has no canary clip": lambda e: first(e, "canaries").update(clips={}),
    }.items():
        Path("out/journal.jsonl").write_text(whole)
        change(entries := journal())
        Path("out/journal.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        assert said in " ".join(rig("judge", "out", code=2).out.split())


def test_a_baseline_that_contradicts_itself_passes_nothing(suite):
    run("--only", "light", "--runs", 1, "--fault", "level:-20", code=1)
    whole = BASELINE.read_text()
    for said, change in {
        "light has no level_db, which": lambda b: b["clips"]["light"]["signal"].update(level_db=None),
        "light has no top_db": lambda b: b["clips"]["light"]["signal"].pop("top_db"),
        "light has a level_db of nan": lambda b: b["clips"]["light"]["signal"].update(level_db=float("nan")),
        "light has no stimulus_dbfs": lambda b: b["clips"]["light"].update(signal={}),
        '"quiet" has no level_db': lambda b: b["unbroken"]["quiet"].update(level_db=None),
        "no unbroken sequence": lambda b: b.update(unbroken={}),
        "no canary clip": lambda b: b["canaries"].update(clips={}),
        "has errors for 0 repetitions": lambda b: b["clips"]["light"].update(errors=[]),
        "different numbers of repetitions": lambda b: b["clips"]["light"].update(hearing=[0.1]),
        "more trials than its 10": lambda b: b["clips"]["light"].update(invented_text=11),
        "negative count": lambda b: b["clips"]["light"].update(words=-1),
        "errors in light is not what": lambda b: b["clips"]["light"].update(errors=[5] * 10),
        "errors in susan is not what": lambda b: b["clips"]["susan"].update(words=0),
    }.items():
        change(baseline := json.loads(whole))
        BASELINE.write_text(json.dumps(baseline))
        assert said in " ".join(rig("judge", "out", code=2).out.split())


@pytest.mark.parametrize("command", [("run", "--runs", 1), ("judge", "earlier")])
def test_a_corrupt_baseline_is_named_even_when_the_suite_has_changed_too(suite, command):
    run("--runs", 1, out="earlier", code=0)
    BASELINE.write_text(BASELINE.read_text()[:500])
    edit("fixtures/fixtures.yaml", "light off", "light on")
    done = rig(*command, "--out", "out", code=2)
    assert "is not a readable baseline" in done.out
    assert "no baseline" not in done.text + Path("out/report.html").read_text()
