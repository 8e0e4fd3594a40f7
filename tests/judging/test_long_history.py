"""Of a long history, only the heads of the lines are read, and the releases whole."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from support.running import append, rig

from rig.gates.suite import load_suite
from rig.judging import trend
from rig.records import Firmware, System
from rig.store import history
from rig.store.history_entry import HistoryEntry, Tally

START = datetime(2027, 1, 1, tzinfo=UTC)
FILE = Path(".rig/history.jsonl")
DAMAGE = (b"\xff\xfe", b"[]", b'{"format":2}', b'{"format":1,"id":"cut sh', b"<<<<<<< HEAD")
pytestmark = pytest.mark.usefixtures("plain_suite")


def tally(passed=20, **changes):
    return Tally(passed=passed, runs=20, stimulus="s", answer_hash="a", max_wer=0.1).replaced(**changes)


def made_up(passed=20, version="1", **changes):
    """A labelled run of the full tier, in which `light` passed so often."""
    firmware = Firmware(
        project="p", version=version, elf_sha256="e", board="b", virtual=True, mic_gain_db=0, mic_mask=1
    )
    entry = HistoryEntry(
        id="",
        date=START,
        system=System(path="loopback", firmware=firmware),
        tier="full",
        purpose="run",
        fault=None,
        recogniser="r",
        normaliser_version=1,
        signal_version=1,
        verdict="pass",
        decision="a release",
        samples=("of light", "of hum"),
        clips={"light": tally(passed), "hum": tally()},
        signal={"level_db": 0},
    )
    return entry.replaced(**changes)


def write(*runs):
    """An hour apart. Gives them as they were written."""
    runs = [run.replaced(id=str(n), date=START + timedelta(hours=n)) for n, run in enumerate(runs)]
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_bytes(b"".join(run.model_dump_json().encode() + b"\n" for run in runs))
    return runs


def shown():
    return json.loads(rig("trend", "--json", code=0).out)


def warnings():
    return [warning for each in shown()["trends"] for warning in each["warnings"]]


SLIDE = "light passes 8/20, and passed 20/20 in a release"


def test_only_the_last_releases_are_read_whole_and_every_run_counts_as_a_use():
    sample = load_suite(Path()).fixtures["light"].sha256[:8]
    runs = write(*[made_up()] * 20, *[made_up(samples=(sample,), decision=None)] * 200)
    read = history.read_history(load_suite(Path()), partial(trend.before, runs[-1]))
    assert read.entries == runs[20 - trend.SHOWN : 20]
    assert json.loads(rig("audit", "--json", code=0).out)["evaluation_count"]["details"]["runs"] == 200


@pytest.mark.parametrize(
    "other",
    [
        made_up(0, decision=None),
        made_up(clips={}, signal={}),
        made_up(0, fault="level"),
        made_up(0, version="fault:level"),
        made_up(0, purpose="proof"),
        made_up(0, purpose="rehearsal"),
        made_up(0, recogniser="other"),
        made_up(0, normaliser_version=2),
        made_up(0, hearing_version=2),
        made_up(0, system=System(path="direct")),
    ],
)
def test_many_runs_of_another_kind_neither_hide_a_slide_nor_make_one(other):
    crowd = [other] * 2 * trend.SHOWN
    write(made_up(20), *crowd, made_up(15), *crowd, made_up(8), *crowd)
    assert warnings() == [SLIDE]


@pytest.mark.parametrize("change", [{"max_wer": 0.5}, {"stimulus": "other"}, {"answer_hash": "other"}])
def test_a_release_in_which_the_clip_was_another_is_no_part_of_its_slide(change):
    write(made_up(clips={"light": tally(**change)}), made_up(8))
    assert warnings() == []


def test_steps_down_that_chance_explains_do_not_warn():
    write(*map(made_up, (20, 19, 18, 17)))
    assert warnings() == []


def test_a_run_that_is_judged_again_has_the_trend_of_its_own_day():
    runs = write(*[made_up()] * 5)
    assert trend.before(runs[2], runs) == runs[:2]


def test_a_resumed_run_counts_once_as_it_last_stood_unless_that_line_is_torn():
    [run] = write(made_up(3))
    history.append(FILE, run.replaced(clips={"light": tally(4)}))
    append(FILE, run.model_dump_json()[:-40])
    [release] = shown()["trends"][0]["releases"]
    assert (release["runs"], release["passed"]) == (1, 4)


@pytest.mark.parametrize(
    "saved",
    [
        lambda run: json.dumps(run) + "\r\n",
        lambda run: json.dumps(run, sort_keys=True, separators=(",", ":")) + "\n\n",
        lambda run: json.dumps({"id": 0, "clips": 0} | run, separators=(",", ":")) + "\n",
    ],
)
def test_a_history_that_another_program_has_sorted_and_saved_reads_the_same(saved):
    write(made_up(20), made_up(15), made_up(clips={}), made_up(8))
    before = shown()
    lines = FILE.read_bytes().splitlines()
    FILE.write_bytes("".join(saved(json.loads(line)) for line in reversed(lines)).encode())
    assert shown() == before
    assert (before["trends"][0]["warnings"], before["warnings"]) == ([SLIDE], [])


def test_unreadable_lines_are_counted_and_spoil_no_other():
    write(made_up(20), made_up(15), made_up(0), made_up(8))
    whole = FILE.read_bytes().replace(b'"passed":0', b'"passed":"none"')
    FILE.write_bytes(b"\n".join([*DAMAGE, b"  ", whole]))
    found = shown()
    assert (found["trends"][0]["warnings"], found["warnings"]) == (
        [SLIDE],
        [f"{FILE} has 6 unreadable lines."],
    )


def test_a_history_that_is_emptied_while_it_is_read_gives_a_warning():
    def emptying(heads):
        FILE.write_bytes(b"")
        return heads

    write(made_up())
    assert "1 unreadable line" in history.read_history(load_suite(Path()), emptying).warnings[0]
