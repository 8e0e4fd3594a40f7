"""Of a long history, only the heads of the lines are read, and the recent runs whole."""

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


def tally(passed=5, **changes):
    return Tally(passed=passed, runs=5, stimulus="s", answer_hash="a", max_wer=0.1).replaced(**changes)


def made_up(passed=5, version="1", **changes):
    """A run of the full tier, in which `light` passed so often."""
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
        decision=None,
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


def read(entry):
    return history.read_history(load_suite(Path()), partial(trend.needed_up_to, entry))


def trend_of(entry):
    return trend.trend_up_to(read(entry), entry)


def shown():
    return json.loads(rig("trend", "--json", code=0).out)


OF_HUM = {"samples": ("of hum",), "clips": {"hum": tally()}}
SLIDE = "light is sliding: 5/5, 4/5, 3/5"


def test_only_the_recent_runs_are_read_whole_and_every_run_counts_as_a_use():
    sample = load_suite(Path()).fixtures["light"].sha256[:8]
    runs = write(made_up(), *[made_up(samples=(sample,))] * 200)
    assert [*read(runs[-1]).entries] == runs[-trend.RECENT_RUNS :]
    assert json.loads(rig("audit", "--json", code=0).out)["evaluation_count"]["details"]["runs"] == 200


@pytest.mark.parametrize(
    "between",
    [
        made_up(tier="smoke", **OF_HUM),
        made_up(**OF_HUM),
        made_up(clips={}, signal={}),
        made_up(0, fault="level"),
        made_up(0, version="fault:level"),
        made_up(0, purpose="proof"),
        made_up(0, recogniser="other"),
        made_up(0, normaliser_version=2),
        made_up(0, hearing_version=2),
        made_up(0, system=System(path="direct")),
    ],
)
def test_many_runs_of_another_kind_do_not_hide_a_slide(between):
    crowd = [between] * 2 * trend.RECENT_RUNS
    runs = write(made_up(5), *crowd, made_up(4), *crowd, made_up(3))
    assert trend_of(runs[-1]).warnings == (SLIDE,)
    assert [warning for each in shown()["trends"] for warning in each["warnings"]] == [SLIDE]


def test_a_slide_is_seen_across_smoke_runs_though_the_suite_has_grown():
    crowd = [made_up(tier="smoke", **OF_HUM)] * 2 * trend.RECENT_RUNS
    runs = write(made_up(5), made_up(4), *crowd, made_up(3, samples=("of light", "of hum", "new")))
    assert trend_of(runs[-1]).warnings == (SLIDE,)


@pytest.mark.parametrize("change", [{"max_wer": 0.5}, {"stimulus": "other"}, {"answer_hash": "other"}])
def test_a_run_in_which_the_clip_was_another_is_no_part_of_its_slide(change):
    runs = write(made_up(5), made_up(4), made_up(clips={"light": tally(**change)}), made_up(3))
    assert trend_of(runs[-1]).warnings == (SLIDE,)


def test_a_single_unlucky_run_does_not_warn():
    assert [trend_of(run).warnings for run in write(*map(made_up, (5, 5, 3, 5, 4)))] == [()] * 5


def test_a_run_that_is_judged_again_has_the_trend_of_its_own_day():
    runs = write(made_up(5), made_up(4), made_up(3), *[made_up()] * 2 * trend.RECENT_RUNS)
    assert (trend_of(runs[2]).warnings, trend_of(runs[-1]).warnings) == ((SLIDE,), ())


def test_an_entity_that_is_heard_ever_less_well_warns():
    write(*(made_up(clips={"susan": tally(hearing=1, entity_hearing=(1, s))}) for s in (0.9, 0.8, 0.7)))
    assert shown()["trends"][0]["warnings"] == ["susan: entity 2 is sliding: hearing 0.90, 0.80, 0.70"]


def test_a_release_sums_its_recent_runs_and_an_older_one_shows_its_last():
    calls = (
        {"call": tally(4, hearing=h, help_hearing=h), "cry": tally(help_hearing=0.9)} for h in (0.5, 0.7)
    )
    latest = [made_up(version="2", clips=clips) for clips in calls] * trend.RECENT_RUNS
    write(made_up(1), made_up(2, decision="ship 1"), *latest)
    old, new = shown()["trends"][0]["releases"]
    assert (old["runs"], old["passed"], old["trials"], old["decision"]) == (1, 7, 10, "ship 1")
    assert (new["runs"], new["clips"], new["passed"], new["trials"]) == (20, 2, 180, 200)
    assert (new["hearing"], new["help_hearing"]) == (0.6, 0.6)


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
    write(made_up(5), made_up(4), made_up(clips={}), made_up(3))
    before = shown()
    lines = FILE.read_bytes().splitlines()
    FILE.write_bytes("".join(saved(json.loads(line)) for line in reversed(lines)).encode())
    assert shown() == before
    assert (before["trends"][0]["warnings"], before["warnings"]) == ([SLIDE], [])


def test_unreadable_lines_are_counted_and_spoil_no_other():
    write(made_up(5), made_up(4), made_up(0), made_up(3))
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
