"""Process-wide settings that several threads may want at once."""

import os
import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class SharedContext:
    """A context that is entered for its first user and exited after its last. Safe to nest."""

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make = make
        self._users = 0
        self._stack = ExitStack()
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._stack.enter_context(self._make())
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._stack.close()


# Libraries save and restore the global warning filters, which is unsafe on several threads at once.
# Around such work, this restores them once more at the end.
kept_warning_filters = SharedContext(warnings.catch_warnings)
