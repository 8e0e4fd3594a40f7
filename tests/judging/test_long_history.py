"""A history is read in outline, and has to give what reading all of it would."""

import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import fmean

import pytest
from pydantic import ValidationError
from support.running import append, edit

from rig.gates.suite import load_suite
from rig.judging import trend
from rig.judging.audits.accounts import evaluation_count
from rig.judging.report import Release
from rig.records import Firmware, System
from rig.store import history
from rig.store.history_entry import HistoryEntry, Tally

START = datetime(2027, 1, 1, tzinfo=UTC)
CLIPS = ("call", "susan", "light", "light@hall", "hum")
DAMAGE = (b"", b"  ", b"\xff\xfe", b"[]", b'{"format":2}', b'{"format":1,"id":"cut sh', b"<<<<<<< HEAD")


@pytest.fixture
def loaded(plain_suite, monkeypatch):
    """With blocks of a few lines, and the decisions on show."""
    monkeypatch.setattr(history, "BLOCK_BYTES", 6000)
    append("gates.yaml", "audit: {locked: true, budget: 50}\n")
    return load_suite(plain_suite)


def made_up_runs(rng, samples, number):
    """Each setting holds for a while and may come back. Results drift, so that many of them slide."""
    choices = {
        "path": ("loopback", "inject"), "version": ("1", "2", "3", "fault:level"), "recogniser": ("a", "b"),
        "clips": (CLIPS, CLIPS, CLIPS[:1], CLIPS[1:3], CLIPS[::-1], ()), "stimulus": ("s", "t"),
        "reference": ("r", "q"), "max_wer": (0.1, 0.2), "hearing_version": (0, 1), "scored": (True, False),
    }  # fmt: skip
    now, unrest = {name: each[0] for name, each in choices.items()}, rng.choice((0.01, 0.05, 0.3))

    def drifting(step):
        return round(1 - step % 31 / 31 + rng.choice((0, 0, 0, 0.001)), 3)

    def tally(step, clip):
        scored = now["scored"] and clip != "hum"
        return Tally(
            passed=round(40 * drifting(step)),
            runs=40,
            stimulus=now["stimulus"] if "@" in clip else "s",
            answer_hash=now["reference"] if clip == "call" else "r",
            max_wer=now["max_wer"] if clip == "susan" else 0.1,
            hearing=drifting(step) if scored else None,
            help_hearing=drifting(step) if scored and clip == "call" else None,
            entity_hearing=(drifting(step), 0.9) if scored and clip == "susan" else (),
        )

    for step in range(number):
        now |= {name: rng.choice(each) for name, each in choices.items() if rng.random() < unrest}
        firmware = Firmware(
            project="p",
            version=now["version"],
            elf_sha256="e",
            board="b",
            virtual=True,
            mic_gain_db=0,
            mic_mask=1,
        )
        yield HistoryEntry(
            id=str(rng.randrange(step + 1) if rng.random() < 0.08 else step),  # a resumed run
            date=START + timedelta(hours=step - rng.choice([0] * 12 + [1, 40])),
            system=System(path=now["path"], firmware=firmware if now["version"] != "3" else None),
            tier="full",
            purpose=rng.choice(["run"] * 12 + ["baseline", "qualification", "proof"]),
            fault=rng.choice([None] * 20 + ["level"]),
            recogniser=now["recogniser"],
            normaliser_version=1,
            signal_version=1,
            hearing_version=now["hearing_version"],
            verdict=rng.choice(("pass", "fail")),
            decision=rng.choice((None, None, f"ship {step} \N{SNOWMAN}")),
            samples=tuple(rng.sample([*samples, "00000000", "11111111"], rng.randrange(3))),
            clips={clip: tally(step, clip) for clip in now["clips"]},
            signal={"level_db": 5 * drifting(step)},
        )


def as_written(rng, entry):
    """Mostly as the rig writes it, and at times as an editor, a kill or another program leaves it."""
    line = entry.model_dump_json().encode()
    if rng.random() < 0.9:
        return line + b"\n"
    wrong_inside = line.replace(b'"runs":40', b'"runs":"many"', 1)
    other = rng.choice((*DAMAGE, wrong_inside, json.dumps(json.loads(line), sort_keys=True).encode()))
    return line + rng.choice((b"\n", b"\r\n", b"\r")) + other + b"\n"


def read_whole(path):
    by_id, unreadable = {}, 0
    for line in path.read_bytes().splitlines():
        try:
            entry = HistoryEntry.model_validate_json(line)
            by_id[entry.id] = entry
        except ValidationError:
            unreadable += bool(line.strip())
    return sorted(by_id.values(), key=lambda entry: entry.date), unreadable


def series_of(entry):
    planted = entry.fault or "fault:" in str(entry.system.firmware)
    return (
        None
        if planted or not entry.clips or entry.purpose == "proof"
        else (entry.system.path, entry.recogniser)
    )


def plain_trend(entries):
    """The releases and the warnings, from every run of a series."""

    def mean(values):
        known = [value for value in values if value is not None]
        return round(fmean(known), 3) if known else None

    releases = []
    for _, group in groupby(entries, lambda entry: (entry.system.firmware, trend._selection(entry))):
        runs = list(group)
        last, tallies = runs[-1], [tally for run in runs for tally in run.clips.values()]
        releases.append(
            Release(
                str(last.system.firmware or "no device"), last.date, len(runs), len(last.clips),
                sum(t.passed for t in tallies), sum(t.runs for t in tallies), last.signal["level_db"],
                last.verdict, last.decision, mean(t.hearing for t in tallies),
                mean(t.help_hearing for t in tallies),
            )
        )  # fmt: skip
    checks = (trend._sliding_clips, trend._sliding_phrases, trend._creeping_measures)
    return tuple(releases[-trend.SHOWN_RELEASES :]), tuple(w for check in checks for w in check(entries))


@pytest.mark.parametrize("seed", range(12))
def test_a_run_reports_what_it_would_with_every_line_parsed(loaded, seed):
    rng, path = random.Random(seed), history.history_path(loaded)
    samples, warned = [fixture.sha256[:8] for fixture in loaded.fixtures.values()], []
    for step, made in enumerate(made_up_runs(rng, samples, 150)):
        with path.open("ab") as file:
            file.write(as_written(rng, made))
        if step % 15 != 14:
            continue
        entries, unreadable = read_whole(path)
        for entry in (made, rng.choice(entries)):  # a new run, and an old one that is judged again
            read = history.read_history(loaded, partial(trend.needed_up_to, entry))
            found, series = trend.trend_up_to(read, entry), series_of(entry)
            earlier = [
                e for e in entries if series_of(e) == series and e.id != entry.id and e.date <= entry.date
            ]
            assert (found and (found.releases, found.warnings)) == (series and plain_trend([*earlier, entry]))
            warned += found.warnings if found else ()

        read = history.read_history(loaded, trend.needed_for_trends)
        every = dict.fromkeys(filter(None, map(series_of, entries)))
        assert [(each.releases, each.warnings) for each in trend.trends(read)] == [
            plain_trend([entry for entry in entries if series_of(entry) == series]) for series in every
        ]
        uses = [entry for entry in entries if set(samples) & set(entry.samples)]
        details = evaluation_count(loaded, read.outlines).details
        assert details["runs"] == len(uses)
        assert details["decisions"] == [f"{e.date:%Y-%m-%d}: {e.decision}" for e in uses if e.decision]
        plural = "" if unreadable == 1 else "s"
        assert read.warnings == [f"{path} has {unreadable} unreadable line{plural}."] * bool(unreadable)
    assert warned


@pytest.fixture
def steady(loaded):
    """A history of 200 runs that are alike, and the last of them."""
    [first] = made_up_runs(random.Random(1), [], 1)
    first = first.replaced(purpose="run", fault=None, decision="as planned")
    runs = [first.replaced(id=f"run {n}", date=START + timedelta(hours=n)) for n in range(200)]
    history.history_path(loaded).write_text("".join(run.model_dump_json() + "\n" for run in runs))
    return runs[-1]


def test_old_lines_are_parsed_once_even_when_a_clip_is_new(loaded, steady, monkeypatch):
    history.read_history(loaded)
    parsed, parse = [], HistoryEntry.model_validate_json
    monkeypatch.setattr(HistoryEntry, "model_validate_json", lambda line: parsed.append(line) or parse(line))
    new = steady.replaced(id="new", clips=steady.clips | {"added": steady.clips["hum"]})
    assert len(history.add_to_history(loaded, new, partial(trend.needed_up_to, new)).outlines) == 201
    assert trend.RECENT_RUNS <= len(parsed) <= trend.RECENT_RUNS + 6


def test_an_edit_that_keeps_the_length_of_an_old_line_shows(loaded, steady):
    history.read_history(loaded)
    edit(history.history_path(loaded), '"id":"run 2"', '"id":"run 1"')
    assert len(history.read_history(loaded).outlines) == 199


def test_a_damaged_or_unwritable_cache_changes_nothing(loaded, steady, tmp_path, monkeypatch):
    expected = history.read_history(loaded)
    cached = list(tmp_path.glob("cache/results-1/history/*/*"))
    assert cached
    for file in cached:
        file.write_bytes(file.read_bytes().replace(b"as planned", b"by mistake"))
    assert history.read_history(loaded) == expected
    monkeypatch.setenv("RIG_CACHE", str(Path("gates.yaml").resolve()))
    assert history.read_history(loaded) == expected


def test_a_history_that_is_emptied_while_it_is_read_gives_a_warning(loaded, steady):
    def emptying(outlines):
        history.history_path(loaded).write_bytes(b"")
        return outlines

    [warning] = history.read_history(loaded, emptying).warnings
    assert "rewritten while it was read" in warning


@pytest.mark.parametrize("change", [{"max_wer": 0.5}, {"stimulus": "other"}, {"answer_hash": "other"}])
def test_a_slide_is_seen_across_many_runs_in_which_the_clip_was_another(loaded, steady, change):
    tally, path = steady.clips["light"], history.history_path(loaded)
    tallies = [tally.replaced(passed=30), *[tally.replaced(**change)] * 30, tally.replaced(passed=20)]
    for number, each in enumerate(tallies):
        history.append(path, steady.replaced(id=str(number), clips=steady.clips | {"light": each}))
    [found] = trend.trends(history.read_history(loaded, trend.needed_for_trends))
    assert found.warnings == ("light is sliding: 40/40, 30/40, 20/40",)
