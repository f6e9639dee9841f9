"""Notes which fits warn that they did not converge, though several threads are fitting."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning


class _ThreadState(threading.local):
    caught: list[str] | None = None


class _Hook:
    """Warning filters are global, so the first user in sets them and the last one out restores."""

    def __init__(self) -> None:
        self.users = 0
        self.installed = ExitStack()
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()

    def install(self) -> None:
        self.installed.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", ConvergenceWarning)
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if _state.caught is not None and issubclass(category, ConvergenceWarning):
                _state.caught.append(str(message))
            else:
                show(message, category, *place, **more)

        warnings.showwarning = divert  # type: ignore[assignment]


_state = _ThreadState()
_hook = _Hook()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hook.renew_lock)


@contextmanager
def watch_convergence() -> Iterator[list[str]]:
    """Collect this thread's convergence warnings instead of showing them.

    Enter it around a set of threads too: scikit-learn saves and restores the filters on each of
    them, in any order, and that leaves a mess unless the filters are restored once all are done.
    """
    with _hook.lock:
        if _hook.users == 0:
            _hook.install()
        _hook.users += 1
    outer = _state.caught
    _state.caught = []
    try:
        yield _state.caught
    finally:
        _state.caught = outer
        with _hook.lock:
            _hook.users -= 1
            if _hook.users == 0:
                _hook.installed.close()
