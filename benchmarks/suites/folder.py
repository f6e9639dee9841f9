"""`fit` and `evaluate` on a folder of Parquet files, each as a process of its own."""

import json
import tempfile
from pathlib import Path

from benchmarks.commands import run_command
from benchmarks.harness import Row, duration, footprint
from benchmarks.suites.scale import COLUMNS, fit, write_table

FILE_ROWS = 1_000_000


def write_folder(folder, files):
    folder.mkdir()
    for number in range(files):
        write_table(folder / f"{number:02}.parquet", FILE_ROWS, seed=number)
    return folder


def run(scale):
    counts = 3, max(round(30 * scale), 3)
    with tempfile.TemporaryDirectory() as name:
        out, rows = Path(name, "run"), [count * FILE_ROWS for count in counts]
        folders = [write_folder(Path(name, str(at)), count) for at, count in enumerate(counts)]
        shape, size = f"{rows[1]:,} × {COLUMNS}", rows[1] * COLUMNS * 8
        write_table(warm_up := Path(name, "small.parquet"), 20_000)
        fit(warm_up, out, "--model", "logistic,additive,boosting")

        small, large = (fit(each, out, "--model", "logistic,additive") for each in folders)
        work, tenth = f"`--model logistic,additive`, {shape}", f"{rows[0]:,} rows"
        growth, times = large.seconds / small.seconds, map(duration, (large.seconds, small.seconds))
        yield Row(work, tenth, *times, f"{growth:.1f}× as long", "≤ 11×", growth <= 11)
        yield footprint(f"{work}, peak memory", large.peak_bytes, size, 0.33)
        growth = large.peak_bytes / small.peak_bytes
        sizes = (f"{each.peak_bytes / 2**20:,.0f} MiB" for each in (large, small))
        yield Row(
            f"{work}, peak memory", tenth, *sizes, f"{growth:.2f}×", "≤ 1.25×", growth <= 1.25
        )

        usage = run_command("evaluate", out, folders[1])
        work = f"`evaluate`, {shape}, in {duration(usage.seconds)}, peak memory"
        yield footprint(work, usage.peak_bytes, size, None)

        usage = fit(folders[1], out, "--model", "boosting")
        rounds = json.loads((out / "summary.json").read_bytes())["params"]["max_iter"]
        work = f"`--model boosting`, {shape}, {rounds} rounds in {duration(usage.seconds)}"
        yield footprint(f"{work}, peak memory", usage.peak_bytes, size, 0.5)
