"""Keeps BLAS to one thread while ours run, so that sums do not depend on the number of cores."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which is found only once loaded.)

    return ThreadpoolController()


class _Users:
    """BLAS's setting is global, so the first user in sets it and the last one out restores it."""

    def __init__(self) -> None:
        self.count = 0
        self.limit = ExitStack()
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()


_users = _Users()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_users.renew_lock)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on the calling thread alone. Safe to nest, and to enter from several threads."""
    with _users.lock:
        if _users.count == 0:
            _users.limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users.count += 1
    try:
        yield
    finally:
        with _users.lock:
            _users.count -= 1
            if _users.count == 0:
                _users.limit.close()
