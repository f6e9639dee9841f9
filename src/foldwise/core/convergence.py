"""Tells the user that a solver stopped short, or tells whoever is watching instead."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class _ThreadState(threading.local):
    messages: list[str] | None = None


_state = _ThreadState()


@contextmanager
def collect_unconverged() -> Iterator[list[str]]:
    """Collect this thread's messages instead of warning of them."""
    outer = _state.messages
    _state.messages = []
    try:
        yield _state.messages
    finally:
        _state.messages = outer


def collected(message: str) -> bool:
    """Hand the message to this thread's collector, if it has one."""
    if _state.messages is not None:
        _state.messages.append(message)
    return _state.messages is not None


def warn_unconverged(message: str, stacklevel: int = 2) -> None:
    if not collected(message):
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)
