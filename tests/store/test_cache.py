import os
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.running import files_holding, rig, run

from rig.store import cache
from rig.store.cache import Cache

LIMIT_BYTES = 100_000  # some 60 results


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path))
    monkeypatch.setenv("RIG_CACHE_LIMIT", f"{LIMIT_BYTES // 1000}kB")
    return tmp_path / "results-2"


def was_cached(number, name="transcripts"):
    computed, value = [], f"result {number} " * 100
    assert Cache(name, enabled=True).remember(str(number), "", lambda: computed.append(1) or value) == value
    return not computed


def size_of(results):
    return sum(file.stat().st_size for file in results.glob("*.sqlite"))


def test_the_cache_stays_under_its_limit_and_keeps_what_is_in_use(results):
    for number in range(1, 150):
        was_cached(number, "measures" if number % 2 else "transcripts")
        assert was_cached(0) == (number > 1)
        assert size_of(results) <= LIMIT_BYTES
    assert all(map(was_cached, range(130, 150, 2)))
    assert not was_cached(2)


def test_a_lower_limit_shrinks_every_kind_at_the_next_write(results, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("RIG_CACHE_LIMIT", "1TB")
        assert not any(map(was_cached, range(200)))
    was_cached(-1, "measures")
    assert 0.8 * LIMIT_BYTES < size_of(results) <= LIMIT_BYTES
    assert was_cached(-1, "measures")


def test_a_limit_of_nothing_keeps_no_result_and_removes_nothing_else(results, tmp_path, monkeypatch):
    others = [
        tmp_path / "models/whisper/model.bin",
        Cache("transcripts", enabled=True).scratch / "in-use.wav",
    ]
    for file in others:
        file.parent.mkdir(parents=True)
        file.write_text("x")
    monkeypatch.setenv("RIG_CACHE_LIMIT", "0MB")
    assert [was_cached(1), was_cached(1), size_of(results)] == [False, False, 0]
    assert all(file.exists() for file in others)


def test_each_variant_and_kind_has_its_own_result(results):
    asked = [("transcripts", "a"), ("transcripts", "b"), ("measures", "a")]
    for name, variant in asked:
        Cache(name, enabled=True).remember("same", variant, lambda: [name, variant])  # noqa: B023
    assert [tuple(Cache(n, enabled=True).remember("same", v, list)) for n, v in asked] == asked


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole.replace(b"result 1 ", b"result 7 "),
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole.replace(b"seal BLOB", b"se\xffl BLOB"),
        lambda whole: b"not a database" * 100,
    ],
)
def test_a_damaged_cache_is_a_miss_and_then_works_again(results, damage):
    was_cached(1)
    (file := results / "transcripts.sqlite").write_bytes(damage(file.read_bytes()))
    assert [was_cached(1), was_cached(1)] == [False, True]


def test_no_damaged_byte_gives_an_error_or_a_wrong_result(results):
    assert not any(map(was_cached, range(3)))
    whole, rng = (file := results / "transcripts.sqlite").read_bytes(), random.Random(0)
    for at in rng.sample(
        [at for at, byte in enumerate(whole) if byte and chr(byte) not in "result 012"], 150
    ):
        file.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + 1 :])
        for number in range(4):
            was_cached(number)  # which checks the result


@pytest.mark.parametrize(("hold", "can_be_read"), [("IMMEDIATE", True), ("EXCLUSIVE", False)])
def test_a_busy_cache_is_done_without_and_loses_nothing(results, monkeypatch, hold, can_be_read):
    monkeypatch.setattr(cache, "_BUSY_S", 0)
    was_cached(1)
    with closing(sqlite3.connect(results / "transcripts.sqlite")) as other:
        other.execute(f"BEGIN {hold}")
        assert [was_cached(1), was_cached(2), was_cached(2)] == [can_be_read, False, False]
    assert was_cached(1)


@pytest.mark.parametrize("state", ["query_only = ON", "max_page_count = 1"])
def test_a_read_only_or_full_cache_still_gives_what_it_has(results, monkeypatch, state):
    """Root may write to any file, so SQLite is told to refuse."""
    was_cached(0)
    monkeypatch.setattr(cache, "_SET_UP", f"{cache._SET_UP} PRAGMA {state};")
    assert not any(map(was_cached, range(1, 9)))
    assert [was_cached(8), was_cached(0)] == [False, True]


def test_threads_and_processes_share_a_new_cache(results):
    script = (
        "from rig.store.cache import Cache; print(flush=True)\n"
        "for n in range(40): assert Cache('transcripts', enabled=True).remember(f'{n}!', '', lambda: n) == n"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(was_cached, [*range(20)] * 3))
    assert other.returncode == 0
    assert all(map(was_cached, range(20)))
    assert Cache("transcripts", enabled=True).remember("39!", "", int) == 39


@pytest.mark.skipif(sys.platform == "win32", reason="it has no umask")
def test_a_group_may_share_the_cache(results):
    before = os.umask(0o002)
    try:
        was_cached(1)
    finally:
        os.umask(before)
    assert (results / "transcripts.sqlite").stat().st_mode & 0o777 == 0o664


def leave_as_an_earlier_release_did(cache_folder):
    for name in ("transcripts/ab/abcd-0123", "transcripts/scratch/left.wav"):
        (file := cache_folder / "results-1" / name).parent.mkdir(parents=True)
        file.write_text("Can you call my daughter Susan?")


def test_the_first_use_removes_an_earlier_releases_results(results, tmp_path):
    leave_as_an_earlier_release_did(tmp_path)
    was_cached(1)
    assert list(tmp_path.iterdir()) == [results]


def test_a_withdrawal_removes_this_and_an_earlier_releases_transcripts(plain_suite, tmp_path):
    leave_as_an_earlier_release_did(tmp_path / "cache")
    (scratch := Cache("transcripts", enabled=True).scratch).mkdir()
    (scratch / "killed.wav").write_text("my daughter")
    assert len(files_holding("my daughter", tmp_path / "cache")) == 4
    rig("fixtures", "withdraw", "susan", "--why", "asked", code=0)
    assert files_holding("my daughter", tmp_path / "cache") == []


def test_a_wrong_limit_is_explained_and_does_not_stop_a_withdrawal(plain_suite, monkeypatch):
    monkeypatch.setenv("RIG_CACHE_LIMIT", "500")
    assert 'RIG_CACHE_LIMIT is "500". Write a size with its unit' in run("--only", "hum", code=2).out
    assert "every cached transcript" in rig("fixtures", "withdraw", "susan", "--why", "asked", code=0).out
