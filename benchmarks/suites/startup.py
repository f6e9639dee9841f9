"""The command on the example table, from start to exit, as a process of its own."""

import tempfile
from pathlib import Path

from benchmarks.commands import run_command
from benchmarks.harness import Row, duration

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "german-credit.csv"


def run(scale):
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "run"

        def seconds(*arguments, cache="warm"):
            return run_command(*arguments, NUMBA_CACHE_DIR=str(Path(name) / cache)).seconds

        fit = "fit", EXAMPLE, "--target", "risk", "--out", out
        for label, arguments in ("`fit`", fit), ("`fit --model tree`", (*fit, "--model", "tree")):
            cold, *warm = (seconds(*arguments, cache=label) for _ in range(3))
            extra = cold - min(warm)
            yield Row(label, "", duration(min(warm)), "", "")
            yield Row(
                f"{label}, compiling on its first run",
                "",
                duration(extra),
                "",
                "",
                "≤ 15 s",
                extra <= 15,
            )
        for label, arguments in (
            ("`predict` with that tree", ("predict", out, EXAMPLE)),
            ("`inspect`", ("inspect", EXAMPLE)),
            ("`--help`", ("--help",)),
        ):
            yield Row(label, "", duration(min(seconds(*arguments) for _ in range(4))), "", "")
