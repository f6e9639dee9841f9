"""One pool of threads for all work, nested or not.

A batch is one call of `map_threads`. The calling thread works on its own batch. When no item is
left, it helps with batches nested in that one, so the last fold of a search still uses every core.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from foldwise.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Cancelled(BaseException):
    """Ends a thread's work after Ctrl-C."""


@dataclass(eq=False)
class _Batch:
    task: Callable[[Any], Any]
    items: list[Any]
    jobs: int
    parent: "_Batch | None"
    results: list[Any]
    errors: dict[int, BaseException] = field(default_factory=dict)
    n_started: int = 0
    active: int = 1  # The threads that work on it now.
    pool_threads: int = 0  # For an outermost batch: the pool's threads in it or in nested batches.
    cancelled: bool = False

    def ancestors(self) -> list["_Batch"]:
        """This batch, then each one that it is nested in."""
        return [self, *self.parent.ancestors()] if self.parent else [self]

    def has_items(self) -> bool:
        return self.n_started < len(self.items) and not (self.errors or self.cancelled)

    def wants_help(self) -> bool:
        return self.active < self.jobs and self.has_items()


class _ThreadState(threading.local):
    batch: _Batch | None = None
    limit: int | None = None


_state = _ThreadState()


class _Pool:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.batches: list[_Batch] = []
        self.size = 0

    def run(self, batch: _Batch) -> None:
        try:
            with self.changed:
                self.batches.append(batch)
                while self.size < batch.jobs - 1:
                    self.size += 1
                    threading.Thread(target=self._work, name="foldwise", daemon=True).start()
                self.changed.notify_all()
            work: _Batch | None = batch
            while work is not None:
                self._run_items(work)
                work = self._await_nested_work(batch)
        except BaseException:
            batch.cancelled = True
            raise
        finally:
            with self.changed:
                self.batches.remove(batch)

    def _await_nested_work(self, batch: _Batch) -> _Batch | None:
        with self.changed:
            while batch.active:
                for nested in self.batches:
                    if nested.wants_help() and batch in nested.ancestors():
                        nested.active += 1
                        return nested
                # Windows delivers Ctrl-C only between waits.
                self.changed.wait(0.2)
        return None

    def _work(self) -> None:
        while True:
            self._help_once()

    def _help_once(self) -> None:
        with self.changed:
            while (batch := self._batch_for_pool_thread()) is None:
                self.changed.wait()
            root = batch.ancestors()[-1]
            batch.active += 1
            root.pool_threads += 1
        self._run_items(batch, root)

    def _batch_for_pool_thread(self) -> _Batch | None:
        for batch in self.batches:
            root = batch.ancestors()[-1]
            if batch.wants_help() and root.pool_threads < root.jobs - 1:
                return batch
        return None

    def _run_items(self, batch: _Batch, root: _Batch | None = None) -> None:
        outer = _state.batch, _state.limit
        _state.batch, _state.limit = batch, batch.jobs
        try:
            while True:
                with self.changed:
                    if not batch.has_items():
                        return
                    index = batch.n_started
                    batch.n_started += 1
                try:
                    raise_if_cancelled()
                    batch.results[index] = batch.task(batch.items[index])
                except KeyboardInterrupt:
                    batch.errors[index] = Cancelled()
                    raise
                except BaseException as error:
                    batch.errors[index] = error
        finally:
            _state.batch, _state.limit = outer
            with self.changed:
                batch.active -= 1
                if root is not None:
                    root.pool_threads -= 1
                self.changed.notify_all()


_pool = _Pool()


def _replace_pool() -> None:
    global _pool
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool's lock and size, but none of its threads.
    os.register_at_fork(after_in_child=_replace_pool)


@cache
def _cores() -> int:
    import joblib  # Slow to import, and small jobs never ask.

    return joblib.cpu_count()


def resolve_jobs(n_jobs: int | None) -> int:
    """Threads to use. None is the enclosing limit or else all cores; -1 is all, -2 all but one."""
    if n_jobs is None:
        return _state.limit or _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"n_jobs is {n_jobs!r}. Give a number of threads, or None or -1 for all cores."
        )
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Within the block, `n_jobs=None` means this many threads."""
    outer = _state.limit
    _state.limit = resolve_jobs(n_jobs)
    try:
        yield
    finally:
        _state.limit = outer


def raise_if_cancelled() -> None:
    """Call between kernel calls: Ctrl-C reaches only the main thread, and this passes it on."""
    if _state.batch is not None and any(batch.cancelled for batch in _state.batch.ancestors()):
        raise Cancelled


def map_threads(
    task: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None = None
) -> list[_Result]:
    """`[task(item) for item in items]` on several threads. The earliest item's error is raised."""
    queue = list(items)
    raise_if_cancelled()
    if len(queue) <= 1 and n_jobs is None:
        return [task(item) for item in queue]
    batch = _Batch(task, queue, resolve_jobs(n_jobs), _state.batch, [None] * len(queue))
    _pool.run(batch)
    if batch.errors:
        raise batch.errors[min(batch.errors)]
    return batch.results


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result, from several threads."""
    return map_threads(lambda task: task(), tasks)
