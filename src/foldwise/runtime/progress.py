"""Progress on standard error, for work that turns out to be long."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS = 1.0

# Only the outermost piece of work reports.
_display = threading.Lock()
# The command puts notices into its user's language.
wording: Callable[[str], str] = str
# With this variable set, each step is a line on standard error, for the program that started ours.
LINES_VARIABLE, LINE_START = "FOLDWISE_PROGRESS_LINES", "progress "


class Progress:
    """A bar on a terminal, and nothing in a pipe or a notebook. Any thread may advance it."""

    def __init__(self, description: str, total: float, visible: bool) -> None:
        self._description = wording(description)
        self._total = total
        self._visible = visible
        self._done = 0.0
        self._due = time.monotonic() + _QUIET_SECONDS
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, steps: float = 1, description: str | None = None) -> None:
        """Count finished steps, and optionally change the description."""
        with self._lock:
            self._done += steps
            self._description = description or self._description
            if self._visible and LINES_VARIABLE in os.environ:
                line = f"{LINE_START}{self._done / self._total:.3f} {self._description}\n"
                print(line, end="", file=sys.stderr, flush=True)
            elif self._visible and time.monotonic() >= self._due:
                self._show()

    def _show(self) -> None:
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(self._description, total=self._total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done, description=self._description)

    def _close(self) -> None:
        with self._lock:
            self._visible = False
            if self._bar is not None:
                self._bar.stop()


@contextmanager
def progress(description: str, total: float) -> Iterator[Progress]:
    """Report on `total` steps of work, once it has taken more than a second."""
    outermost = _display.acquire(blocking=False)
    # A program with no console, such as one under pythonw, has no standard error.
    is_watched = sys.stderr is not None and (sys.stderr.isatty() or LINES_VARIABLE in os.environ)
    tracker = Progress(description, total, visible=outermost and is_watched)
    try:
        yield tracker
    finally:
        tracker._close()
        if outermost:
            _display.release()
