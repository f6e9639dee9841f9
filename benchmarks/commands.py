"""Times the real command, and reads its peak memory from the operating system."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int


# Linux counts a parent's memory toward a new child's peak, so a small process does the starting.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments, **environment):
    command = [sys.executable, "-S", "-c", _WATCHER, sys.executable, "-m", "foldwise"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(time.perf_counter() - start, int(done.stdout) * unit)
