"""The command on the example table, from start to exit, as a process of its own."""

import tempfile
from pathlib import Path

from benchmarks.commands import run_command
from benchmarks.harness import Row, duration

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "german-credit.csv"


def run(scale):
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "run"

        def seconds(*arguments):
            return run_command(*arguments, NUMBA_CACHE_DIR=str(Path(name) / "cache")).seconds

        fit = "fit", EXAMPLE, "--target", "risk", "--model", "tree", "--out", out
        cold, *warm = (seconds(*fit) for _ in range(3))
        extra = cold - min(warm)
        yield Row("`fit --model tree`", "", duration(min(warm)), "", "")
        yield Row("Compiling on its first run", "", duration(extra), "", "", "≤ 15 s", extra <= 15)
        for label, arguments in (
            ("`predict` with that tree", ("predict", out, EXAMPLE)),
            ("`inspect`", ("inspect", EXAMPLE)),
            ("`--help`", ("--help",)),
        ):
            yield Row(label, "", duration(min(seconds(*arguments) for _ in range(4))), "", "")
