"""The command on large Parquet and CSV files, as a process of its own."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.commands import run_command
from benchmarks.harness import Row, duration, footprint

COLUMNS = 20


def write_table(path, rows, seed=0):
    """Standard normal columns, and a label from a noisy linear score with one interaction."""
    random = np.random.default_rng(seed)
    x = {f"x{number}": random.standard_normal(rows) for number in range(COLUMNS)}
    score = sum(x[f"x{number}"] / (1 + number) for number in range(10)) + x["x10"] * x["x11"] / 2
    pl.DataFrame(x | {"y": (score > random.logistic(size=rows)).astype(np.int8)}).write_parquet(
        path
    )


def fit(table, out, *flags):
    usage = run_command("fit", table, "--target", "y", "--out", out, *flags)
    assert json.loads((out / "summary.json").read_bytes())["test"]["roc_auc"]["value"] > 0.7
    return usage


def run(scale):
    small, large = int(1_000_000 * scale), int(10_000_000 * scale)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables, model = (
            {rows: folder / f"{rows}.parquet" for rows in (20_000, small, large)},
            folder / "run",
        )
        for rows, path in tables.items():
            write_table(path, rows)
        fit(tables[20_000], model)  # Compiles, if anything is still to be compiled.

        seconds = fit(tables[small], model).seconds
        yield Row(f"The default study, {small:,} × {COLUMNS}", "", duration(seconds), "", "")
        first, second = (
            fit(tables[rows], model, "--model", "tree,logistic") for rows in (small, large)
        )
        work, growth = (
            f"`fit --model tree,logistic`, {large:,} × {COLUMNS}",
            second.seconds / first.seconds,
        )
        times = duration(second.seconds), duration(first.seconds)
        yield Row(work, f"{small:,} rows", *times, f"{growth:.1f}× as long", "≤ 14×", growth <= 14)
        yield footprint(f"{work}, peak memory", second.peak_bytes, large * COLUMNS * 8, 6)

        for suffix in (".parquet", ".csv"):
            peaks = []
            for rows in (small, large):
                source = tables[rows].with_suffix(suffix)
                if not source.exists():
                    pl.scan_parquet(tables[rows]).sink_csv(source, float_precision=4)
                usage = run_command("predict", model, source, "--out", folder / f"scored{suffix}")
                peaks.append(usage.peak_bytes)
            work = (
                f"`predict`, {large:,} rows of {suffix} in {duration(usage.seconds)}, peak memory"
            )
            sizes, growth = (
                [f"{peak / 2**20:,.0f} MiB" for peak in reversed(peaks)],
                peaks[1] / peaks[0],
            )
            yield Row(work, f"{small:,} rows", *sizes, f"{growth:.2f}×", "≤ 1.25×", growth <= 1.25)
