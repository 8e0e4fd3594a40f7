"""Many threads take turns on a few cores, and those that wait for the same kind of work share one turn."""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
PATIENCE_S = 20.0  # after this, a batch that is not full goes ahead of other work


@dataclass(eq=False)
class _Waiting:
    item: Any
    batch_size: int
    since: float = field(default_factory=time.monotonic)
    taken: bool = False  # into a batch
    result: Future[Any] = field(default_factory=Future)


class Turns:
    """A free core goes to a full batch, else to a thread that works alone, else to the oldest batch.

    So no core idles while a batch fills, and a thread that is on its own never waits.
    """

    def __init__(self, cores: int) -> None:
        self._free, self._abandoned = cores, False
        self._changed = threading.Condition()
        self._alone: deque[int] = deque()  # threads, in the order of their turns
        self._batches: dict[Hashable, list[_Waiting]] = {}
        self._own = threading.local()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Raises CancelledError once `abandon` has been called, as `in_batch` does."""
        self._own.has_core = False
        try:
            self._take_core(self._alone.append)
            yield
        finally:
            with self._changed:
                self._give_core_back()

    def in_batch(
        self, kind: Hashable, item: Item, work: Callable[[Sequence[Item]], Sequence[Result]], size: int
    ) -> Result:
        """In a turn. One thread does `work` for up to `size` items of the same `kind`, and the rest wait."""
        own = _Waiting(item, size)
        with self._changed:
            self._give_core_back()
            (queue := self._batches.setdefault(kind, [])).append(own)
            self._wait_for(
                lambda: own.taken or (self._free > 0 and queue[0] is own and self._next_batch() is queue)
            )
            batch = [] if own.taken else self._take_batch(kind)
        if batch:
            self._do(batch, work)
        result: Result = own.result.result()
        self._take_core(self._alone.appendleft)  # what is begun is finished first
        return result

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._changed.notify_all()

    def _wait_for(self, is_ready: Callable[[], bool]) -> None:
        self._changed.wait_for(lambda: self._abandoned or is_ready())
        if self._abandoned:
            raise CancelledError

    def _next_batch(self) -> list[_Waiting] | None:
        """The one that gets the next free core, if a batch does."""
        oldest_first = sorted(self._batches.values(), key=lambda queue: queue[0].since)
        # Measured between arrivals, so that the answer changes only when waiting threads are woken.
        latest = max((queue[-1].since for queue in oldest_first), default=0)
        due = (
            queue
            for queue in oldest_first
            if len(queue) >= queue[0].batch_size or latest - queue[0].since > PATIENCE_S or not self._alone
        )
        return next(due, None)

    def _take_core(self, join_queue: Callable[[int], None]) -> None:
        thread = threading.get_ident()
        with self._changed:
            join_queue(thread)
            self._changed.notify_all()  # which batch is next depends on whether anyone waits alone
            try:
                self._wait_for(lambda: self._free > 0 and self._alone[0] == thread and not self._next_batch())
                self._free -= 1
                self._own.has_core = True
            finally:
                self._alone.remove(thread)
                self._changed.notify_all()

    def _give_core_back(self) -> None:
        if self._own.has_core:
            self._own.has_core = False
            self._free += 1
            self._changed.notify_all()

    def _take_batch(self, kind: Hashable) -> list[_Waiting]:
        queue = self._batches[kind]
        batch = queue[: queue[0].batch_size]
        del queue[: len(batch)]
        if not queue:
            del self._batches[kind]
        for each in batch:
            each.taken = True
        self._free -= 1
        self._changed.notify_all()
        return batch

    def _do(self, batch: Sequence[_Waiting], work: Callable[[Sequence[Any]], Sequence[Any]]) -> None:
        try:
            for each, result in zip(batch, work([each.item for each in batch]), strict=True):
                each.result.set_result(result)
        except BaseException as error:  # each thread raises it for itself
            for each in batch:
                if not each.result.done():
                    each.result.set_exception(error)
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()
