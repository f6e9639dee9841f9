"""Runs other people's estimators on our threads: interruptibly, and noting their warnings."""

import contextvars
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from foldwise.runtime.shared import SharedContext
from foldwise.runtime.threads import resolve_jobs, thread_limit

T = TypeVar("T")


def in_background(work: Callable[[], T], config: Mapping[str, Any]) -> Future[T]:
    """Start work on a thread that does not hold up an exit, with scikit-learn's `config`."""
    future: Future[T] = Future()
    n_jobs = resolve_jobs(None)

    def run() -> None:
        try:
            with config_context(**config), thread_limit(n_jobs):
                future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="foldwise", daemon=True).start()
    return future


def has_ended(future: Future[Any]) -> bool:
    """Wait for a moment. Windows delivers Ctrl-C only between waits."""
    try:
        future.exception(timeout=0.1)
    except TimeoutError:
        return False
    return True


def interruptibly(work: Callable[[], T], config: Mapping[str, Any]) -> T:
    """Do work that may stay in compiled code for long. Ctrl-C leaves it to end by itself."""
    if threading.current_thread() is not threading.main_thread():
        with config_context(**config):
            return work()
    future = in_background(work, config)
    while not has_ended(future):
        pass
    return future.result()


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def call_foreign(work: Callable[[], T], config: Mapping[str, Any]) -> T:
    """Do one job's work interruptibly, and without OpenMP's threads on top of ours."""

    def serially() -> T:
        with _openmp().limit(limits=1):  # Unlike BLAS's limit, this one is the thread's own.
            return work()

    return interruptibly(serially, config)


class _ThreadState(threading.local):
    complaints: list[str] | None = None


_state = _ThreadState()


@contextmanager
def _divert_convergence_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if _state.complaints is not None and issubclass(category, ConvergenceWarning):
                _state.complaints.append(str(message))
            else:
                show(message, category, *place, **more)

        warnings.showwarning = divert
        yield


# Hold this around a set of threads too. scikit-learn saves and restores the global filters on each
# of them, in any order, which leaves a mess unless they are restored once more at the end.
guarded_warnings = SharedContext(_divert_convergence_warnings)


@contextmanager
def watch_convergence() -> Iterator[list[str]]:
    """Collect this thread's convergence warnings instead of showing them."""
    outer = _state.complaints
    _state.complaints = []
    try:
        with guarded_warnings:
            yield _state.complaints
    finally:
        _state.complaints = outer
