"""The app's work: each piece is the command that the page shows, in a process of its own.

So the command does repeat the work, a fit can be cancelled, and its memory is given back.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from foldwise.report.commands import quoted
from foldwise.runtime.progress import LINE_START, LINES_VARIABLE

Flags = Sequence[tuple[str, str | None]]  # None for a flag that takes no value.


class Job:
    def __init__(self, folder: Path, words: Sequence[str], flags: Flags) -> None:
        arguments, is_windows = list(words), os.name == "nt"
        shown = ["foldwise", *(quoted(word, is_windows) for word in words)]
        for name, value in flags:
            # Joined to its flag, a value cannot be taken for another flag.
            arguments.append(f"--{name}" if value is None else f"--{name}={value}")
            if value is None:
                shown.append(f"--{name}")
            elif value.startswith("-"):
                shown.append(f"--{quoted(f'{name}={value}', is_windows)}")
            else:
                shown += [f"--{name}", quoted(value, is_windows)]
        self.command = " ".join(shown)
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.share, self.step, self.output = 0.0, "", ""
        self.messages: list[str] = []
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "foldwise", *arguments],  # -P: import nothing from there.
            cwd=folder,
            env=os.environ | {LINES_VARIABLE: "1", "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def wait(self) -> None:
        follower = threading.Thread(target=self._follow, daemon=True)
        follower.start()
        with self._process as process:
            assert process.stdout is not None
            self.output = process.stdout.read()
            follower.join()
        if process.returncode == 0:
            self.state = "done"
        elif self.state == "running":
            self.state = "failed"

    def cancel(self) -> None:
        if self.state == "running":
            self.state = "cancelled"
            self._process.terminate()

    def _follow(self) -> None:
        assert self._process.stderr is not None
        for line in map(str.rstrip, self._process.stderr):
            if line.startswith(LINE_START):
                share, _, self.step = line.removeprefix(LINE_START).partition(" ")
                self.share = float(share)
            elif line:
                self.messages.append(line)
