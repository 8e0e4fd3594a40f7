"""Threads that take turns on a few cores."""

import random
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest
from support.running import wait_until

from rig.asr import turns as turns_module
from rig.asr.turns import Turns


def queued(turns, pool, works):
    """Submits them while the one core is held, so that all are waiting when it is free."""
    with turns.turn():
        futures = []
        for work in works:
            futures.append(pool.submit(work))
            wait_until(lambda: len(turns._alone) == len(futures))
    return futures


def batcher(turns, kind, item, batches, size):
    def double(items):
        batches.append(list(items))
        return [2 * each for each in items]

    def work():
        with turns.turn():
            return turns.in_batch(kind, item, double, size)

    return work


def test_a_thread_on_its_own_does_not_wait_for_a_batch_to_fill():
    batches = []
    assert batcher(Turns(1), "a", 21, batches, 8)() == 42
    assert batches == [[21]]


def test_waiting_threads_share_batches_of_their_own_kind_and_each_gets_its_own_result():
    turns, batches = Turns(1), []
    with ThreadPoolExecutor(8) as pool:
        futures = queued(turns, pool, [batcher(turns, item % 2, item, batches, 3) for item in range(8)])
    assert [each.result() for each in futures] == [2 * item for item in range(8)]
    assert batches == [[0, 2, 4], [1, 3, 5], [6], [7]]


def test_a_rare_kind_is_not_kept_waiting_behind_the_others(monkeypatch):
    monkeypatch.setattr(turns_module, "PATIENCE_S", 0)
    turns, batches = Turns(1), []
    with ThreadPoolExecutor(4) as pool:
        queued(turns, pool, [batcher(turns, item > 0, item, batches, 3) for item in range(4)])
    assert batches[0] == [0]


def test_an_error_in_a_batch_reaches_each_of_its_threads_and_frees_the_core():
    turns = Turns(1)

    def work():
        with turns.turn():
            turns.in_batch("a", 1, lambda _: 1 / 0, 2)

    with ThreadPoolExecutor(2) as pool:
        futures = queued(turns, pool, [work, work])
    assert [type(each.exception()) for each in futures] == [ZeroDivisionError] * 2
    assert batcher(turns, "a", 1, [], 2)() == 2


def test_abandoning_ends_every_wait():
    turns = Turns(1)
    with ThreadPoolExecutor(2) as pool, turns.turn():
        futures = [pool.submit(batcher(turns, "a", 1, [], 2)) for _ in range(2)]
        wait_until(lambda: len(turns._alone) == 2)
        turns.abandon()
        assert [type(each.exception()) for each in futures] == [CancelledError] * 2


@pytest.mark.parametrize("cores", [1, 2, 3])
def test_no_more_threads_work_at_once_than_there_are_cores(cores):
    turns, lock, working, most = Turns(cores), threading.Lock(), set(), [0]

    def busy(items=()):
        with lock:
            working.add(threading.get_ident())
            most[0] = max(most[0], len(working))
        time.sleep(0.0005)
        with lock:
            working.remove(threading.get_ident())
        return [-item for item in items]

    def work(number):
        rng = random.Random(number)
        with turns.turn():
            busy()
            found = [turns.in_batch(rng.randrange(3), number, busy, rng.randint(1, 5)) for _ in range(2)]
            busy()
        return found

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(100))) == [[-number] * 2 for number in range(100)]
    assert most[0] <= cores


def test_a_thread_that_joins_the_queue_wakes_the_batch_that_it_makes_next():
    """With nobody waiting alone the oldest batch is next, and otherwise the first that is full."""
    turns, batches = Turns(1), []

    def wait_in_batch(kind, size):
        turns._own.has_core = False
        turns.in_batch(kind, kind, lambda items: batches.append(kind) or items, size)
        with turns._changed:
            turns._give_core_back()

    with ThreadPoolExecutor(2) as pool:
        turns._batches["old"] = [turns_module._Waiting("old", 5)]  # its thread has just looked, and sleeps
        pool.submit(wait_in_batch, "full", 1)
        wait_until(lambda: "full" in turns._batches)
        pool.submit(batcher(turns, "other", 1, [], 1))
        try:
            wait_until(lambda: batches == ["full"], timeout_s=10)
        finally:
            turns.abandon()
