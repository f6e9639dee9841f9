"""Fits other libraries' estimators so that Ctrl-C works, and collects their warnings."""

import contextvars
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from foldwise.core.convergence import collect_unconverged, collected
from foldwise.runtime.blas import openmp
from foldwise.runtime.shared import SharedContext, kept_warning_filters
from foldwise.runtime.threads import resolve_jobs, thread_limit

T = TypeVar("T")


def in_background(work: Callable[[], T], config: Mapping[str, Any]) -> Future[T]:
    """Start work on a thread that does not delay Python's exit, with scikit-learn's `config`."""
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
    return bool(wait([future], timeout=0.1).done)


def wait_for(future: Future[T]) -> T:
    while not has_ended(future):
        pass
    return future.result()


def interruptibly(work: Callable[[], T], config: Mapping[str, Any]) -> T:
    """Keep the main thread free for Ctrl-C. Interrupted work goes on in the background."""
    if threading.current_thread() is not threading.main_thread():
        with config_context(**config):
            return work()
    return wait_for(in_background(work, config))


def call_third_party(work: Callable[[], T], config: Mapping[str, Any]) -> T:
    """Do one job's work interruptibly, and without OpenMP's threads on top of ours."""

    def serially() -> T:
        with openmp().limit(limits=1):
            return work()

    return interruptibly(serially, config)


@contextmanager
def _divert_convergence_warnings() -> Iterator[None]:
    with kept_warning_filters, warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if not (issubclass(category, ConvergenceWarning) and collected(str(message))):
                show(message, category, *place, **more)

        warnings.showwarning = divert
        yield


# Enter this around a whole set of threads too. scikit-learn saves and restores the global warning
# filters on each thread, in any order, so they must be restored once more at the end.
redirected_warnings = SharedContext(_divert_convergence_warnings)


@contextmanager
def watch_convergence() -> Iterator[list[str]]:
    """Collect this thread's convergence warnings instead of showing them."""
    with redirected_warnings, collect_unconverged() as messages:
        yield messages
