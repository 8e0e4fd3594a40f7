import hashlib
import os
from pathlib import Path

import pytest
from support.running import rig, run

from rig.store.cache import Cache
from rig.store.sizes import BLOCK_BYTES

ROOM = 40  # entries


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("RIG_CACHE", str(tmp_path))
    monkeypatch.setenv("RIG_CACHE_LIMIT", f"{ROOM * BLOCK_BYTES // 1024} KiB")
    return tmp_path / "results-1"


def was_cached(number, name="transcripts"):
    computed = []
    key = hashlib.sha256(str(number).encode()).hexdigest()
    assert Cache(name, enabled=True).remember(key, "", lambda: computed.append(1) or number) == number
    return not computed


def age(results):
    """As if a second had passed, since a file's time is coarse."""
    for file in results.glob("*/*/*"):
        os.utime(file, ns=(0, file.stat().st_mtime_ns - 10**9))


def test_the_cache_stays_under_its_limit_and_keeps_what_is_in_use(results):
    for number in range(1, 3 * ROOM):
        was_cached(number, "measures" if number % 2 else "transcripts")
        assert was_cached(0) == (number > 1)
        assert len(list(results.glob("*/*/*"))) <= ROOM
        age(results)
    assert all(was_cached(number) for number in range(2 * ROOM + 10, 3 * ROOM, 2))
    assert not was_cached(2)


def test_a_cache_that_grew_without_a_limit_shrinks_at_the_next_write(results, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("RIG_CACHE_LIMIT", "1TB")
        assert not any(map(was_cached, range(2 * ROOM)))
    (results / "added").unlink()
    was_cached(-1)
    assert 0.8 * ROOM < len(list(results.glob("*/*/*"))) <= ROOM


def test_making_room_removes_only_entries_and_follows_no_link(results, tmp_path, monkeypatch):
    others = [
        tmp_path / "models/whisper/model.bin",
        tmp_path / "withdrawn" / ("0" * 32),
        Cache("transcripts", enabled=True).scratch / "in-use.wav",
        tmp_path / "elsewhere" / f"like-{'0' * 24}",
    ]
    for file in others:
        file.parent.mkdir(parents=True)
        file.write_text("x")
    (results / "linked").symlink_to(tmp_path / "elsewhere")
    monkeypatch.setenv("RIG_CACHE_LIMIT", "0MB")
    assert [was_cached(1), was_cached(1)] == [False, False]
    assert all(map(Path.exists, others))


def test_a_wrong_limit_is_explained_and_does_not_stop_a_withdrawal(plain_suite, monkeypatch):
    monkeypatch.setenv("RIG_CACHE_LIMIT", "500")
    assert 'RIG_CACHE_LIMIT is "500". Write a size with its unit' in run("--only", "hum", code=2).out
    assert "every cached transcript" in rig("fixtures", "withdraw", "susan", "--why", "asked", code=0).out
