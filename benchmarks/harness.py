"""Timing and reporting, shared by the suites."""

import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Row:
    """One line of results. `met` is None where there is no target."""

    work: str
    against: str
    ours: str
    theirs: str
    result: str
    target: str = ""
    met: bool | None = None


def best_time(run, budget=3.0, most=30):
    """The shortest of the runs that fit in `budget` seconds, and the last run's answer.

    The first run warms caches and compiled code. It counts only when it alone exceeds the budget,
    so warm the code on a small input before timing such work.
    """
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return min(times[1:] or times), answer


def peak_bytes(run):
    """The most memory that NumPy and Numba held at once during `run`, beyond what they had."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def speedup(work, against, ours, theirs, at_least=None):
    """A row for two times in seconds."""
    ratio = theirs / ours
    target, met = ("", None) if at_least is None else (f"≥ {at_least:g}×", ratio >= at_least)
    return Row(work, against, duration(ours), duration(theirs), f"{ratio:.3g}×", target, met)


def footprint(work, peak, data_bytes, at_most):
    """A row for peak memory as a multiple of the data's size."""
    ratio = peak / data_bytes
    sizes = f"{peak / 2**20:,.0f} MiB", f"{data_bytes / 2**20:,.0f} MiB"
    target, met = ("", None) if at_most is None else (f"≤ {at_most:g}×", ratio <= at_most)
    return Row(work, "the float64 input", *sizes, f"{ratio:.2f}×", target, met)
